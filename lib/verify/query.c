#include "verify/query.h"

#include "base/json_writer.h"
#include "base/memory.h"
#include "base/number.h"
#include "config/text.h"
#include "controller/query.h"
#include "plant/curves.h"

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
    double *point, setpoint[LYAP_MAX_INPUTS];
    bool has_command;
};

static int read_numbers(json_t *array, const char *key, size_t count, const char *meaning,
                        double *values, struct lyap_error *error)
{
    if (!json_is_array(array) || json_array_size(array) != count)
        return lyap_fail(error, "\"%s\" must be an array of %zu number%s: %s", key, count,
                         count == 1 ? "" : "s", meaning);
    for (size_t i = 0; i < count; i++) {
        json_t *entry = json_array_get(array, i);
        values[i] = json_number_value(entry);
        if (!json_is_number(entry) || fabs(values[i]) > LYAP_MAX_MAGNITUDE)
            return lyap_fail(error, "%s[%zu] is not a number within %g", key, i,
                             LYAP_MAX_MAGNITUDE);
    }
    return 0;
}

static int check_keys(json_t *question, struct lyap_error *error)
{
    const char *key;
    json_t *value;
    if (!json_is_object(question))
        return lyap_fail(error, "a line must be one object, such as {\"x\": [...], \"u\": [...]}");
    json_object_foreach (question, key, value)
        if (lyap_text_choice(key, "x|u|setpoint", "field", error) < 0)
            return -1;
    return 0;
}

static int read_question(struct query_session *session, json_t *question, struct lyap_error *error)
{
    const struct lyap_plant *plant = session->controller->plant;
    size_t first_input = lyap_plant_order(plant);
    json_t *u = json_object_get(question, "u"), *setpoint = json_object_get(question, "setpoint");
    session->has_command = u;
    memcpy(session->setpoint, session->controller->setpoint, sizeof session->setpoint);
    size_t first_parameter = first_input - plant->parameters;
    json_t *x = json_object_get(question, "x");
    for (size_t v = first_parameter; v < first_input + plant->inputs; v++)
        session->point[v] = plant->variable[v].initial;
    return check_keys(question, error) ||
           read_numbers(
               x, "x", json_array_size(x) == first_parameter ? first_parameter : first_input,
               plant->parameters
                   ? "the states, the context, then all or none of the parameters with a tolerance"
                   : "the states, then the context",
               session->point, error) ||
           (u && read_numbers(u, "u", plant->inputs, "the inputs",
                              LYAP_INPUTS(plant, session->point), error)) ||
           (setpoint &&
            read_numbers(setpoint, "setpoint", plant->setpoints,
                         "one for each state that takes one", session->setpoint, error));
}

static void write_answer(struct query_session *session, FILE *out)
{
    const struct lyap_plant *plant = session->controller->plant;
    double policy[LYAP_MAX_INPUTS], *command = LYAP_INPUTS(plant, session->point);
    struct lyap_answer answer;
    lyap_query_set_previous(session->query, session->has_command ? command : NULL);
    if (session->has_command)
        lyap_drives_of(plant, command, command);
    lyap_query_policy(session->query, session->controller->config->policy_kind, session->point,
                      session->setpoint, policy, NULL);
    for (size_t j = 0; j < plant->inputs && !session->has_command; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        command[j] = lyap_clamp(policy[j], input->min, input->max);
    }
    if (!session->has_command)
        lyap_drives_of(plant, command, command);
    lyap_query_certificate(session->query, session->point, session->setpoint, &answer);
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
    int status = read_question(session, question, error);
    json_decref(question);
    if (status)
        return lyap_fail_at(error, place, "%s", error->text);
    write_answer(session, out);
    return 0;
}

int lyap_query_lines(const struct lyap_controller *controller, FILE *in, const char *name,
                     FILE *out, struct lyap_error *error)
{
    struct query_session session = {controller, lyap_query_new(controller),
                                    .point =
                                        lyap_doubles(lyap_plant_point_size(controller->plant))};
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
    free(session.point), free(text);
    return status;
}
