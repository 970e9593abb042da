#include "host/checkup.h"

#include "base/json_writer.h"

#include <assert.h>
#include <stdarg.h>

static const char *const grade_names[] = {"ok", "advice", "problem"};

struct lyap_remark *lyap_remark(struct lyap_checkup *checkup, const char *subject,
                                const char *format, ...)
{
    assert(checkup->count < LYAP_MAX_REMARKS);
    struct lyap_remark *remark = &checkup->remark[checkup->count++];
    *remark = (struct lyap_remark){.subject = subject};
    va_list args;
    va_start(args, format);
    vsnprintf(remark->found, sizeof remark->found, format, args);
    va_end(args);
    return remark;
}

void lyap_remedy(struct lyap_remark *remark, enum lyap_grade grade, const char *format, ...)
{
    remark->grade = grade;
    va_list args;
    va_start(args, format);
    vsnprintf(remark->remedy, sizeof remark->remedy, format, args);
    va_end(args);
}

enum lyap_grade lyap_checkup_worst(const struct lyap_checkup *checkup)
{
    enum lyap_grade worst = LYAP_GRADE_OK;
    for (size_t i = 0; i < checkup->count; i++)
        if (checkup->remark[i].grade > worst)
            worst = checkup->remark[i].grade;
    return worst;
}

static void print_json(const struct lyap_remark *remark, FILE *out)
{
    struct lyap_writer writer = LYAP_GROWING_WRITER;
    lyap_write_open(&writer, NULL, '{');
    lyap_write_text(&writer, "subject", remark->subject);
    lyap_write_text(&writer, "grade", grade_names[remark->grade]);
    lyap_write_text(&writer, "found", remark->found);
    lyap_write_text(&writer, "remedy", remark->remedy[0] ? remark->remedy : NULL);
    lyap_write_close(&writer, '}');
    lyap_write_print(&writer, out);
}

static void print_text(const struct lyap_remark *remark, FILE *out)
{
    fprintf(out, "%-8s %-11s %s\n", grade_names[remark->grade], remark->subject, remark->found);
    if (remark->remedy[0])
        fprintf(out, "%20s %s\n", "->", remark->remedy);
}

void lyap_checkup_print(const struct lyap_checkup *checkup, bool as_json, FILE *out)
{
    for (size_t i = 0; i < checkup->count; i++)
        (as_json ? print_json : print_text)(&checkup->remark[i], out);
}
