#include "lyapd/daemon.h"

#include "base/clock.h"
#include "config/text.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool commands_order(struct daemon *daemon, const struct operator_request *order)
{
    struct operator_request *slot = lyap_ring_claim(daemon->shared.requests);
    if (!slot)
        return false;
    *slot = *order;
    lyap_ring_push(daemon->shared.requests);
    daemon->control.requests_given++;
    return true;
}

void commands_confirm(struct daemon *daemon, struct caller *caller)
{
    enum lyap_reason latch = daemon->shared.latch;
    struct lyap_error text;
    if (caller->command == LYAP_COMMAND_RESUME && latch) {
        lyap_fail(&text, "stopped again at once: %s", lyap_reason_name(latch));
        control_tell(daemon, caller, "error", text.text);
        return;
    }
    control_tell(daemon, caller, "message",
                 caller->command == LYAP_COMMAND_STOP     ? "stopped until 'lyapctl resume'"
                 : caller->command == LYAP_COMMAND_RESUME ? "resumed"
                                                          : "set");
}

static bool pass_on(struct daemon *daemon, struct caller *caller,
                    const struct operator_request *order, const char *event, const char *message)
{
    if (!commands_order(daemon, order)) {
        control_tell(daemon, caller, "error", "too many commands are waiting for a tick");
        return false;
    }
    journal_event(daemon, (struct event){event, .caller = caller}, "%s", message);
    caller->command = order->command;
    caller->awaited = daemon->control.requests_given;
    if (daemon->shared.mode == LYAP_CLOCK_LOCKSTEP)
        control_tell(daemon, caller, "message", "it takes effect with the next frame");
    return true;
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
                         struct operator_request *order, struct lyap_error *error)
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
                                       &order->setpoint[index], error))
            return -1;
        order->given |= 1U << index;
    }
    return 0;
}

/* With no estimate yet the context is unknown, and the step's own alarm must tell. */
static bool is_reachable(const struct daemon *daemon, const double *setpoint)
{
    const struct lyap_plant *plant = daemon->loaded->setup.plant;
    if (!daemon->news.tick.estimate && plant->contexts)
        return true;
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    bool found = lyap_reference_point(plant, work, LYAP_CONTEXT(plant, daemon->news.estimate),
                                      setpoint, point, NULL);
    free(point);
    free(work);
    return found;
}

static void set(struct daemon *daemon, struct caller *caller, const json_t *words)
{
    const struct lyap_plant *plant = daemon->loaded->setup.plant;
    struct operator_request order = {0};
    struct lyap_error text;
    memcpy(order.setpoint, daemon->news.setpoint, sizeof order.setpoint);
    if (read_setpoint(plant, words, &order, &text)) {
        control_tell(daemon, caller, "error", text.text);
        return;
    }
    lyap_fail(&text, "setpoint");
    for (size_t i = 0; i < plant->setpoints; i++)
        lyap_fail(&text, "%s %s=%s", text.text, plant->variable[plant->setpoint_state[i]].name,
                  lyap_text_digits(order.setpoint[i]).text);
    if (!is_reachable(daemon, order.setpoint)) {
        lyap_fail(&text, "%s is unreachable: no equilibrium within the limits holds it", text.text);
        control_tell(daemon, caller, "error", text.text);
    } else if (pass_on(daemon, caller, &order, "set", text.text)) {
        memcpy(daemon->news.setpoint, order.setpoint, sizeof order.setpoint);
    }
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

static void write_alarms(struct lyap_writer *writer, const struct news *news)
{
    lyap_write_open(writer, "alarms", '[');
    for (enum lyap_reason reason = 0; reason < LYAP_REASONS; reason++)
        if (news->alarms & 1U << reason)
            lyap_write_text(writer, NULL, lyap_reason_name(reason));
    lyap_write_close(writer, ']');
    lyap_write_open(writer, "causes", '{');
    for (enum lyap_reason reason = 0; reason < LYAP_REASONS; reason++)
        if (reason && reason == news->latch)
            lyap_write_text(writer, lyap_reason_name(reason), news->latch_cause);
        else if (news->alarms & 1U << reason)
            lyap_write_text(writer, lyap_reason_name(reason), news->cause[reason]);
    lyap_write_close(writer, '}');
    lyap_write_open(writer, "probe_alarms", '[');
    for (enum lyap_probe probe = 0; probe < LYAP_PROBES; probe++)
        if (news->probe_alarms & 1U << probe)
            lyap_write_text(writer, NULL, lyap_probe_name(probe));
    lyap_write_close(writer, ']');
}

static void status(struct daemon *daemon, struct caller *caller)
{
    const struct news *news = &daemon->news;
    const struct lyap_tick *tick = &news->tick;
    const struct lyap_shape *shape = &daemon->shared.shape;
    enum lyap_reason latch = daemon->shared.latch;
    struct lyap_counters counters = journal_counters(daemon);
    struct lyap_writer answer = control_begin_answer(daemon);
    lyap_write_type(&answer, "status", lyap_clock_now() - daemon->shared.started_ns);
    lyap_write_text(&answer, "state",
                    latch                 ? "stopped"
                    : !tick->sent         ? "waiting"
                    : tick->record.enable ? "running"
                                          : "safe");
    lyap_write_text(&answer, "latch", lyap_reason_name(latch));
    write_alarms(&answer, news);
    lyap_write_text(&answer, "bridge", tick->sent ? news->bridge.text : NULL);
    lyap_write_text(&answer, "folder", daemon->folder);
    lyap_write_text(&answer, "log", daemon->journal.path);
    journal_identity(daemon, &answer);
    if (tick->sent) {
        lyap_write_open(&answer, "last", '{');
        lyap_write_tick(&answer, &daemon->loaded->metadata, tick, NULL);
        lyap_write_reals(&answer, "context", tick->estimate ? tick->estimate + shape->states : NULL,
                         shape->contexts);
        lyap_write_close(&answer, '}');
    }
    lyap_write_counters(&answer, &counters);
    write_durations(&answer, "late", &news->late);
    write_durations(&answer, "compute", &news->compute);
    control_answer(daemon, caller, &answer);
}

static void ping(struct daemon *daemon, struct caller *caller)
{
    struct lyap_writer answer = control_begin_answer(daemon);
    lyap_write_flag(&answer, "stalled", watchers_see_stall(daemon));
    control_answer(daemon, caller, &answer);
}

static bool is_same(const json_t *meant, const char *key, const char *own)
{
    const char *text = json_string_value(json_object_get(meant, key));
    return text && !strcmp(text, own);
}

/* A caller that found us by a controller file says which. A name alone does not make it ours. */
static int check_addressee(const struct daemon *daemon, const char *command, const json_t *meant,
                           struct lyap_error *error)
{
    const struct identity *own = &daemon->identity;
    bool has_file = is_same(meant, "file", lyap_hash_bytes(own->file, strlen(own->file)).hex);
    bool has_plant = has_file || is_same(meant, "plant", daemon->loaded->setup.plant->hash.hex);
    bool has_channel =
        is_same(meant, "channel", own->channel) || is_same(meant, "channel", own->asked_channel);
    /* An edit of the file must not stand in the way of a stop. */
    if (!meant || (has_plant && has_channel) || (has_file && !strcmp(command, "stop")))
        return 0;
    return lyap_fail(error,
                     "lyapd '%s' runs %s on %s, and this file has another %s; if you do mean "
                     "that machine, use -n %s",
                     daemon->name, own->file, daemon->fast.receiver.link.name,
                     has_channel ? "plant" : "channel", daemon->name);
}

void commands_serve(struct daemon *daemon, struct caller *caller, json_t *request)
{
    const char *command = "";
    json_unpack(request, "{s:s}", "command", &command);
    struct lyap_error error;
    if (check_addressee(daemon, command, json_object_get(request, "meant"), &error))
        control_tell(daemon, caller, "error", error.text);
    else if (!strcmp(command, "ping"))
        ping(daemon, caller);
    else if (!strcmp(command, "status"))
        status(daemon, caller);
    else if (!strcmp(command, "stop"))
        pass_on(daemon, caller, &(struct operator_request){.command = LYAP_COMMAND_STOP}, "stop",
                "told to stop");
    else if (control_is_abandoned(caller))
        control_tell(daemon, caller, "error", "the caller has given up");
    else if (!strcmp(command, "resume") && watchers_see_stall(daemon))
        control_tell(daemon, caller, "error", "the control loop is frozen; restart lyapd");
    else if (!strcmp(command, "resume"))
        pass_on(daemon, caller, &(struct operator_request){.command = LYAP_COMMAND_RESUME},
                "resume", "told to resume");
    else if (!strcmp(command, "set"))
        set(daemon, caller, json_object_get(request, "operands"));
    else if (!strcmp(command, "reload"))
        reload_begin(daemon, caller);
    else if (!strcmp(command, "record"))
        keeper_ask(daemon, caller);
    else
        control_tell(daemon, caller, "error", "this lyapd knows no such command");
}
