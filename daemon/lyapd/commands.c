#include "lyapd/commands.h"

#include "base/clock.h"
#include "base/json.h"
#include "config/text.h"
#include "telemetry/life_lines.h"

#include <stdlib.h>
#include <string.h>

static int submit(const struct commands *commands, struct caller *caller,
                  const struct operator_request *request, const char *event, const char *message,
                  struct lyap_error *error)
{
    if (!shared_submit(commands->shared, request))
        return lyap_fail(error, "too many commands are waiting for a tick");
    telemetry_event(commands->telemetry, (struct event){event, .caller = caller}, "%s", message);
    control_await(caller, request->command);
    return 0;
}

static int find_setpoint(const struct lyap_plant *plant, const char *name, size_t *index,
                         struct lyap_error *error)
{
    char known[sizeof error->text / 2] = "";
    for (*index = 0; *index < plant->setpoints; ++*index) {
        const char *own = plant->variable[plant->setpoint_state[*index]].name;
        if (!strcmp(name, own))
            return 0;
        snprintf(known + strlen(known), sizeof known - strlen(known), " %s", own);
    }
    return lyap_fail(error, "'%s' has no setpoint; these do:%s", name, known);
}

/* Each word is NAME=VALUE, or the value for the setpoint at its own position. */
static int read_setpoint(const struct lyap_plant *plant, const json_t *words,
                         struct operator_request *request, struct lyap_error *error)
{
    size_t count = json_array_size(words);
    if (!count || count > plant->setpoints)
        return lyap_fail(error, "%zu values for a plant with %zu setpoints", count,
                         plant->setpoints);
    for (size_t i = 0; i < count; i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (!word)
            return lyap_fail(error, "each setpoint must be text, as NAME=VALUE");
        const char *equals = strchr(word, '=');
        size_t index = i;
        char *name = lyap_format("%.*s", equals ? (int)(equals - word) : 0, word);
        int status = equals ? find_setpoint(plant, name, &index, error) : 0;
        free(name);
        if (status || lyap_text_number(equals ? equals + 1 : word, "[-1e12, 1e12]",
                                       &request->setpoint[index], error))
            return -1;
        request->given |= 1U << index;
    }
    return 0;
}

/* With no estimate yet the context is unknown, and the step's own alarm must tell. */
static bool is_reachable(const struct latest *latest, const double *setpoint)
{
    const struct lyap_plant *plant = latest->loaded->setup.plant;
    if (!latest->tick.estimate && plant->contexts)
        return true;
    return lyap_controller_accepts(latest->loaded->setup.controller,
                                   LYAP_CONTEXT(plant, latest->estimate), setpoint);
}

static int read_pace(const json_t *order, struct ramp_pace *pace, struct lyap_error *error)
{
    *pace = (struct ramp_pace){json_number_value(json_object_get(order, "over")),
                               json_number_value(json_object_get(order, "rate"))};
    if (fmin(pace->over, pace->rate) != 0 || fmax(pace->over, pace->rate) > LYAP_MAX_MAGNITUDE)
        return lyap_fail(error, "a ramp takes either a time or a rate, from 0 to 1e12");
    return 0;
}

static int set(const struct commands *commands, struct caller *caller, const json_t *order,
               struct lyap_error *error)
{
    const struct lyap_plant *plant = commands->latest->loaded->setup.plant;
    struct operator_request request = {0};
    struct lyap_error text;
    struct ramp_pace pace;
    memcpy(request.setpoint, commands->latest->setpoint, sizeof request.setpoint);
    if (read_setpoint(plant, json_object_get(order, "operands"), &request, error) ||
        read_pace(order, &pace, error))
        return -1;
    for (size_t i = 0; i < plant->setpoints; i++)
        request.pace[i] = pace;
    lyap_fail(&text, "setpoint");
    for (size_t i = 0; i < plant->setpoints; i++)
        lyap_fail(&text, "%s %s=%s", text.text, plant->variable[plant->setpoint_state[i]].name,
                  lyap_text_digits(request.setpoint[i]).text);
    if (!is_reachable(commands->latest, request.setpoint))
        return lyap_fail(error,
                         "%s is unreachable: no equilibrium within the limits and constraints "
                         "holds it, or V and the LQR are not valid there",
                         text.text);
    if (pace.over > 0)
        lyap_fail(&text, "%s over %g s", text.text, pace.over);
    if (pace.rate > 0)
        lyap_fail(&text, "%s at %g a second", text.text, pace.rate);
    if (submit(commands, caller, &request, "set", text.text, error))
        return -1;
    memcpy(commands->latest->setpoint, request.setpoint, sizeof request.setpoint);
    return 0;
}

static void write_durations(struct lyap_writer *writer, const char *key,
                            const struct lyap_histogram *histogram)
{
    lyap_write_open(writer, key, '{');
    lyap_write_real(writer, "p50", (double)lyap_histogram_quantile(histogram, 0.5));
    lyap_write_real(writer, "p99", (double)lyap_histogram_quantile(histogram, 0.99));
    lyap_write_real(writer, "max", (double)histogram->max);
    lyap_write_close(writer, '}');
}

static int status(const struct commands *commands, struct caller *caller)
{
    const struct latest *latest = commands->latest;
    const struct lyap_tick *tick = &latest->tick;
    const struct lyap_plant *plant = latest->loaded->setup.plant;
    enum lyap_reason latch = commands->shared->latch;
    struct lyap_writer answer = control_begin_answer();
    lyap_write_type(&answer, "status", lyap_clock_now() - commands->shared->started_ns);
    lyap_write_text(&answer, "state",
                    latch                 ? "stopped"
                    : !tick->sent         ? "waiting"
                    : tick->record.enable ? "running"
                                          : "safe");
    lyap_write_text(&answer, "latch", lyap_reason_name(latch));
    alarms_write(commands->alarms, &answer);
    lyap_write_text(&answer, "bridge", tick->sent ? latest->bridge.text : NULL);
    lyap_write_text(&answer, "folder", commands->identity->folder);
    telemetry_describe(commands->telemetry, &answer);
    if (tick->sent) {
        lyap_write_open(&answer, "last", '{');
        lyap_write_tick(&answer, &latest->loaded->metadata, tick, NULL);
        lyap_write_reals(&answer, "context",
                         tick->estimate ? LYAP_CONTEXT(plant, tick->estimate) : NULL,
                         plant->contexts);
        lyap_write_constants(&answer, plant, &latest->constants);
        lyap_write_flag(&answer, "settled",
                        lyap_is_settled(&latest->loaded->metadata, &tick->record));
        lyap_write_close(&answer, '}');
    }
    lyap_write_life(&answer, plant, latest->life);
    telemetry_write_counters(commands->telemetry, &answer);
    write_durations(&answer, "late", &latest->late);
    write_durations(&answer, "compute", &latest->compute);
    control_answer(caller, &answer);
    return 0;
}

static int ping(const struct commands *commands, struct caller *caller)
{
    struct lyap_writer answer = control_begin_answer();
    lyap_write_flag(&answer, "stalled", watchdog_sees_stall(commands->watchdog));
    control_answer(caller, &answer);
    return 0;
}

/* A caller that found us by a controller file says which. A name alone does not make it ours. */
static int check_addressee(const struct commands *commands, const char *command,
                           const json_t *meant, struct lyap_error *error)
{
    const struct identity *own = commands->identity;
    bool has_file =
        lyap_json_says(meant, "file", lyap_hash_bytes(own->file, strlen(own->file)).hex);
    bool has_plant =
        has_file || lyap_json_says(meant, "plant", commands->latest->loaded->setup.plant->hash.hex);
    bool has_channel = lyap_json_says(meant, "channel", own->channel) ||
                       lyap_json_says(meant, "channel", own->asked_channel);
    /* An edit of the file must not stand in the way of a stop. */
    if (!meant || (has_plant && has_channel) || (has_file && !strcmp(command, "stop")))
        return 0;
    return lyap_fail(error,
                     "lyapd '%s' runs %s on %s, and this file has another %s; if you do mean "
                     "that machine, use -n %s",
                     own->name, own->file, own->listen, has_channel ? "plant" : "channel",
                     own->name);
}

int commands_serve(const struct commands *commands, struct caller *caller, json_t *request,
                   struct lyap_error *error)
{
    const char *command = "";
    json_unpack(request, "{s:s}", "command", &command);
    if (check_addressee(commands, command, json_object_get(request, "meant"), error))
        return -1;
    if (!strcmp(command, "ping"))
        return ping(commands, caller);
    if (!strcmp(command, "status"))
        return status(commands, caller);
    if (!strcmp(command, "stop"))
        return submit(commands, caller, &(struct operator_request){.command = LYAP_COMMAND_STOP},
                      "stop", "told to stop", error);
    if (control_is_abandoned(caller))
        return lyap_fail(error, "the caller has given up");
    if (!strcmp(command, "resume") && watchdog_sees_stall(commands->watchdog))
        return lyap_fail(error, "the control loop is frozen; restart lyapd");
    if (!strcmp(command, "resume"))
        return submit(commands, caller, &(struct operator_request){.command = LYAP_COMMAND_RESUME},
                      "resume", "told to resume", error);
    if (!strcmp(command, "set") || !strcmp(command, "ramp"))
        return set(commands, caller, request, error);
    if (!strcmp(command, "reload"))
        return reload_begin(commands->reload, caller, error);
    if (!strcmp(command, "record"))
        return flight_recorder_request(commands->flight, caller, error);
    return lyap_fail(error, "this lyapd knows no such command");
}
