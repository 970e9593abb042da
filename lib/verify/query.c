#include "verify/query.h"

#include "base/json_writer.h"
#include "base/memory.h"
#include "config/text.h"
#include "controller/query.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LINE_LIMIT (1 << 20)
#define BOM "\xef\xbb\xbf"

struct query_session {
    const struct lyap_controller *controller;
    struct lyap_query *query;
    double x[LYAP_MAX_STATES + LYAP_MAX_CONTEXTS], u[LYAP_MAX_INPUTS], setpoint[LYAP_MAX_INPUTS];
    struct lyap_question question;
};

/* What is no number becomes NaN, which the query refuses by its name. */
static void copy_numbers(json_t *array, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        json_t *entry = json_array_get(array, i);
        values[i] = json_is_number(entry) ? json_number_value(entry) : NAN;
    }
}

static int read_numbers(json_t *array, const char *key, size_t count, const char *meaning,
                        double *values, struct lyap_error *error)
{
    if (!json_is_array(array) || json_array_size(array) != count)
        return lyap_fail(error, "\"%s\" must be an array of %zu number%s: %s", key, count,
                         count == 1 ? "" : "s", meaning);
    copy_numbers(array, count, values);
    return 0;
}

static int check_keys(json_t *question, struct lyap_error *error)
{
    const char *key;
    json_t *value;
    if (!json_is_object(question))
        return lyap_fail(error, "a line must be one object, such as {\"x\": [...], \"u\": [...]}");
    json_object_foreach (question, key, value)
        if (lyap_text_choice(key, "x|u|setpoint|follows", "field", error) < 0)
            return -1;
    value = json_object_get(question, "follows");
    if (value && !json_is_boolean(value))
        return lyap_fail(error, "\"follows\" must be true or false");
    return 0;
}

static int read_question(struct query_session *session, json_t *question, struct lyap_error *error)
{
    const struct lyap_plant *plant = session->controller->plant;
    json_t *u = json_object_get(question, "u"), *setpoint = json_object_get(question, "setpoint");
    json_t *x = json_object_get(question, "x");
    session->question = (struct lyap_question){
        session->x, json_array_size(x), u ? session->u : NULL, setpoint ? session->setpoint : NULL,
        json_is_true(json_object_get(question, "follows"))};
    if (json_array_size(x) <= LYAP_COUNT(session->x))
        copy_numbers(x, json_array_size(x), session->x);
    return check_keys(question, error) ||
           (u && read_numbers(u, "u", plant->inputs, "the inputs", session->u, error)) ||
           (setpoint &&
            read_numbers(setpoint, "setpoint", plant->setpoints,
                         "one for each state that takes one", session->setpoint, error));
}

static int write_answer(struct query_session *session, FILE *out, struct lyap_error *error)
{
    const struct lyap_plant *plant = session->controller->plant;
    double policy[LYAP_MAX_INPUTS];
    struct lyap_answer answer;
    if (lyap_query_ask(session->query, &session->question, &answer, policy, error))
        return -1;
    struct lyap_writer writer = LYAP_GROWING_WRITER;
    lyap_write_open(&writer, NULL, '{');
    lyap_write_real(&writer, "V", answer.V);
    lyap_write_reals(&writer, "grad_z", answer.grad_z, plant->states);
    lyap_write_reals(&writer, "grad_c", answer.grad_c, plant->contexts);
    lyap_write_real(&writer, "decay", answer.decay);
    lyap_write_real(&writer, "drift", answer.drift);
    lyap_write_reals(&writer, "policy", policy, plant->inputs);
    lyap_write_close(&writer, '}');
    lyap_write_print(&writer, out);
    return 0;
}

static int answer_line(struct query_session *session, const char *text, struct lyap_place place,
                       FILE *out, struct lyap_error *error)
{
    if (strlen(text) > LINE_LIMIT)
        return lyap_fail_at(error, place, "the line is longer than %d bytes", LINE_LIMIT);
    if (!strncmp(text, BOM, strlen(BOM)))
        text += strlen(BOM);
    if (!text[strspn(text, " \t\r\n")])
        return 0;
    json_error_t mistake;
    json_t *question = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &mistake);
    if (!question)
        return lyap_fail_at(error, (struct lyap_place){place.file, place.line, mistake.column},
                            "%s", mistake.text);
    int status = read_question(session, question, error) || write_answer(session, out, error);
    json_decref(question);
    return status ? lyap_fail_at(error, place, "%s", error->text) : 0;
}

int lyap_query_lines(const struct lyap_controller *controller, FILE *in, const char *name,
                     FILE *out, struct lyap_error *error)
{
    struct query_session session = {.controller = controller, .query = lyap_query_new(controller)};
    char *text = lyap_alloc(LINE_LIMIT + 2, 1);
    /* Unless the input is a file, its writer may be waiting for each answer. */
    struct stat source;
    bool waits = fstat(fileno(in), &source) || !S_ISREG(source.st_mode);
    int status = 0;
    for (int line = 1; !status && !ferror(out) && fgets(text, LINE_LIMIT + 2, in); line++) {
        status = answer_line(&session, text, (struct lyap_place){name, line, 0}, out, error);
        if (waits)
            fflush(out);
    }
    if (!status && ferror(in))
        status = lyap_fail(error, "%s: %s", name, strerror(errno));
    if (!status && (fflush(out) || ferror(out)))
        status = lyap_fail(error, "cannot write the answers: %s", strerror(errno));
    lyap_query_free(session.query);
    free(text);
    return status;
}
