#include "report/report.h"

#include "report/digest.h"
#include "report/evaluation.h"
#include "report/fit_page.h"
#include "report/region.h"

#include <stdlib.h>
#include <string.h>

static bool take_finding(json_t *findings, const struct lyap_line *line)
{
    static const char prefix[] = "\"" LYAP_FINDING_PREFIX;
    return !strncmp(line->type.at, prefix, sizeof prefix - 1) &&
           !json_array_append_new(findings, json_loadb(line->text.at, line->text.size, 0, NULL));
}

/* Returns 1 where the file is a proof, which has a reader of its own. */
static int read_file(const char *path, struct lyap_results *results, struct lyap_digest *digest,
                     json_t *findings, struct lyap_error *error)
{
    struct lyap_reader *reader = lyap_reader_open(path, false, error);
    struct lyap_line line;
    int status;
    if (!reader)
        return -1;
    while ((status = lyap_reader_next(reader, &line, error)) > 0) {
        if (lyap_span_is(line.type, "proof"))
            break;
        if (take_finding(findings, &line))
            continue;
        status = lyap_span_is(line.type, "episode") ? lyap_results_take(results, &line, error)
                                                    : lyap_digest_take(digest, &line, error);
        if (!status && results->count && digest->timeline)
            status = lyap_fail_at(error, line.place, "episodes and telemetry need a report each");
        if (status)
            break;
    }
    digest->damages += lyap_reader_damages(reader);
    lyap_reader_close(reader);
    return status;
}

static int write_either(const struct lyap_report *report, struct lyap_results *results,
                        struct lyap_digest *digest, FILE *out, struct lyap_error *error)
{
    if (results->count) {
        if (lyap_results_summarise(results, error))
            return -1;
        (report->figure ? lyap_evaluation_figure : lyap_evaluation_page)(results, out);
    } else if (digest->timeline && digest->timeline->used) {
        (report->figure ? lyap_digest_figure : lyap_digest_page)(digest, out);
    } else {
        return lyap_fail(error, "%s: no episode and no tick to show; its times end at %g s",
                         report->paths[report->count - 1], digest->latest);
    }
    return 0;
}

static int write_region(const struct lyap_report *report, FILE *out, struct lyap_error *error)
{
    struct lyap_proof proof;
    if (report->count > 1 || !strcmp(report->paths[0], "-"))
        return lyap_fail(error, "a proof needs a report of its own, from a named file");
    if (lyap_proof_load(&proof, report->paths[0], error))
        return -1;
    if (!proof.ages)
        return lyap_fail(error, "%s: a plant with one state has no region to draw",
                         report->paths[0]);
    (report->figure ? lyap_region_figure : lyap_region_page)(&proof, out);
    return 0;
}

int lyap_report_write(const struct lyap_report *report, FILE *out, struct lyap_error *error)
{
    struct lyap_results results = {0};
    struct lyap_digest *digest = lyap_alloc(1, sizeof *digest);
    json_t *findings = json_array();
    int status = 0;
    digest->from = report->from;
    digest->to = report->to;
    for (size_t i = 0; i < report->count && !status; i++)
        status = read_file(report->paths[i], &results, digest, findings, error);
    if (status > 0)
        status = write_region(report, out, error);
    else if (!status && json_array_size(findings) && (results.count || digest->timeline))
        status = lyap_fail(error, "the results of a fit need a report of their own");
    else if (!status && json_array_size(findings))
        (report->figure ? lyap_fit_figure : lyap_fit_page)(findings, out);
    else if (!status)
        status = write_either(report, &results, digest, out, error);
    lyap_digest_clear(digest);
    free(digest);
    json_decref(findings);
    lyap_results_clear(&results);
    return status;
}
