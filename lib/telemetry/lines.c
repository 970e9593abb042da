#include "telemetry/lines.h"

#include "base/clock.h"
#include "certificate/envelope.h"
#include "math/kernels.h"
#include "plant/setpoints.h"
#include "wire/json.h"

#include <lyap/describe.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define COUNTER_KEY(name, key) key,

const char *lyap_counter_name(enum lyap_counter counter)
{
    static const char *const keys[LYAP_COUNTERS] = {LYAP_EACH_COUNTER(COUNTER_KEY)};
    return keys[counter];
}

static bool is_promised(const struct lyap_controller *controller, size_t state)
{
    for (size_t i = 0; i < controller->bounded; i++)
        if (controller->bounded_state[i] == state)
            return true;
    return false;
}

static void choose_shown(struct lyap_log_metadata *metadata, bool sized_too)
{
    const struct lyap_plant *plant = metadata->controller->plant;
    for (size_t i = 0; i < plant->states && metadata->shown_count < LYAP_MAX_SHOWN; i++) {
        if (plant->variable[i].size > 1 && !sized_too)
            continue;
        metadata->bound[metadata->shown_count] =
            is_promised(metadata->controller, i) ? lyap_controller_bound(metadata->controller, i)
                                                 : NAN;
        metadata->shown[metadata->shown_count++] = i;
    }
}

struct lyap_log_metadata lyap_log_metadata_of(const struct lyap_controller *controller,
                                              const struct lyap_model *shadow)
{
    struct lyap_log_metadata metadata = {.controller = controller, .shadow = shadow};
    choose_shown(&metadata, false);
    if (!metadata.shown_count)
        choose_shown(&metadata, true);
    for (size_t i = 0; i < controller->plant->setpoints; i++)
        metadata.final_tube[i] =
            lyap_controller_bound(controller, controller->plant->setpoint_state[i]);
    return metadata;
}

struct lyap_utc lyap_utc_now(void)
{
    struct timespec now;
    struct tm parts;
    struct lyap_utc utc = {""};
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size = strftime(utc.text, sizeof utc.text, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(utc.text + size, sizeof utc.text - size, ".%03ldZ", now.tv_nsec / 1000000);
    return utc;
}

void lyap_write_type(struct lyap_writer *writer, const char *type, int64_t t_ns)
{
    lyap_write_text(writer, "type", type);
    lyap_write_real(writer, "t", (double)t_ns / LYAP_NS_PER_SECOND);
}

static void write_file(struct lyap_writer *writer, const char *key, const char *path,
                       struct lyap_hash hash)
{
    lyap_write_open(writer, key, '{');
    lyap_write_text(writer, "path", path);
    lyap_write_text(writer, "sha256", hash.hex);
    lyap_write_close(writer, '}');
}

static void write_files(struct lyap_writer *writer, const struct lyap_log_metadata *metadata)
{
    const struct lyap_controller *controller = metadata->controller;
    const struct lyap_config *config = controller->config;
    lyap_write_open(writer, "files", '{');
    write_file(writer, "config", config->path, config->hash);
    write_file(writer, "plant", config->plant, controller->plant->hash);
    write_file(writer, "model", config->model, lyap_model_hash(controller->model));
    if (metadata->shadow)
        write_file(writer, "shadow", config->policy_shadow, lyap_model_hash(metadata->shadow));
    lyap_write_close(writer, '}');
}

static void open_variable(struct lyap_writer *writer, const struct lyap_variable *variable)
{
    lyap_write_open(writer, NULL, '{');
    lyap_write_text(writer, "name", variable->name);
    lyap_write_text(writer, "unit", variable->unit);
}

static void write_variables(struct lyap_writer *writer, const struct lyap_log_metadata *metadata)
{
    const struct lyap_plant *plant = metadata->controller->plant;
    const struct lyap_variable *context = LYAP_CONTEXT(plant, plant->variable);
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    lyap_write_open(writer, "inputs", '[');
    for (size_t i = 0; i < plant->inputs; i++) {
        open_variable(writer, &input[i]);
        lyap_write_real(writer, "min", input[i].min);
        lyap_write_real(writer, "max", input[i].max);
        lyap_write_close(writer, '}');
    }
    lyap_write_close(writer, ']');
    lyap_write_open(writer, "states", '[');
    for (size_t i = 0; i < metadata->shown_count; i++) {
        open_variable(writer, &plant->variable[metadata->shown[i]]);
        lyap_write_real(writer, "bound", metadata->bound[i]);
        lyap_write_close(writer, '}');
    }
    lyap_write_close(writer, ']');
    lyap_write_open(writer, "context", '[');
    for (size_t i = 0; i < plant->contexts; i++) {
        open_variable(writer, &context[i]);
        lyap_write_close(writer, '}');
    }
    lyap_write_close(writer, ']');
}

static void write_setpoints(struct lyap_writer *writer, const struct lyap_log_metadata *metadata)
{
    const struct lyap_plant *plant = metadata->controller->plant;
    lyap_write_open(writer, "setpoints", '[');
    for (size_t i = 0; i < plant->setpoints; i++)
        lyap_write_text(writer, NULL, plant->variable[plant->setpoint_state[i]].name);
    lyap_write_close(writer, ']');
    lyap_write_open(writer, "tubes", '[');
    for (size_t i = 0; i < plant->setpoints; i++) {
        open_variable(writer, &plant->variable[plant->setpoint_state[i]]);
        lyap_write_real(writer, "bound", metadata->final_tube[i]);
        lyap_write_close(writer, '}');
    }
    lyap_write_close(writer, ']');
}

void lyap_write_metadata(struct lyap_writer *writer, const struct lyap_log_metadata *metadata)
{
    static const char *const clocks[] = {"timer", "frame", "lockstep"};
    const struct lyap_config *config = metadata->controller->config;
    const struct lyap_plant *plant = metadata->controller->plant;
    lyap_write_text(writer, "clock", clocks[config->clock_mode]);
    lyap_write_real(writer, "fast_hz", config->fast_hz);
    lyap_write_real(writer, "slow_hz", config->slow_hz);
    lyap_write_text(writer, "policy", lyap_controller_policy(metadata->controller));
    lyap_write_text(writer, "vector", lyap_vector_target());
    write_files(writer, metadata);
    lyap_write_real(writer, "alpha", config->alpha);
    lyap_write_real(writer, "tolerance", metadata->controller->tolerance);
    lyap_write_real(writer, "confidence", config->confidence);
    write_variables(writer, metadata);
    write_setpoints(writer, metadata);
    lyap_write_open(writer, "outputs", '[');
    for (size_t i = 0; i < plant->outputs; i++)
        lyap_write_text(writer, NULL, plant->output[i].name);
    lyap_write_close(writer, ']');
}

void lyap_write_counters(struct lyap_writer *writer, const struct lyap_counters *counters)
{
    lyap_write_open(writer, "counters", '{');
    for (enum lyap_counter i = 0; i < LYAP_COUNTERS; i++)
        lyap_write_whole(writer, lyap_counter_name(i), counters->count[i]);
    lyap_write_close(writer, '}');
}

bool lyap_is_settled(const struct lyap_log_metadata *metadata, const struct lyap_record *record)
{
    bool is_settled = record->enable;
    for (size_t i = 0; i < metadata->controller->plant->setpoints; i++)
        is_settled &= record->tube[i] <= LYAP_SETTLED_BOUNDS * metadata->final_tube[i];
    return is_settled;
}

void lyap_write_tick(struct lyap_writer *writer, const struct lyap_log_metadata *metadata,
                     const struct lyap_tick *tick, const double *shadow)
{
    const struct lyap_plant *plant = metadata->controller->plant;
    const struct lyap_record *record = &tick->record;
    struct lyap_reply reply;
    lyap_reply_fill(&reply, record, plant->inputs, plant->setpoints);
    double x[LYAP_MAX_SHOWN], errors[LYAP_MAX_INPUTS];
    for (size_t i = 0; i < plant->setpoints; i++)
        errors[i] = lyap_tick_error(plant, tick, i);
    for (size_t i = 0; tick->estimate && i < metadata->shown_count; i++)
        x[i] = tick->estimate[metadata->shown[i]];
    lyap_write_reply(writer, &reply);
    lyap_write_reals(writer, "proposal", record->proposal, plant->inputs);
    lyap_write_reals(writer, "x", tick->estimate ? x : NULL, metadata->shown_count);
    lyap_write_reals(writer, "setpoint", tick->setpoint, plant->setpoints);
    lyap_write_reals(writer, "error", tick->estimate ? errors : NULL, plant->setpoints);
    lyap_write_real(writer, "envelope", record->envelope);
    lyap_write_real(writer, "mismatch", record->mismatch);
    lyap_write_flag(writer, "barrier", record->barrier);
    if (metadata->controller->proved_level > 0)
        lyap_write_flag(writer, "proved", record->proved);
    if (shadow)
        lyap_write_reals(writer, "shadow", shadow, plant->inputs);
    lyap_write_whole(writer, "snapshot", record->snapshot);
    lyap_write_open(writer, "timing", '{');
    lyap_write_real(writer, "late", tick->is_replayed ? NAN : (double)tick->late_ns);
    lyap_write_real(writer, "compute", tick->is_replayed ? NAN : (double)tick->compute_ns);
    lyap_write_real(writer, "age", tick->input.y ? (double)tick->input.age_ns : NAN);
    lyap_write_close(writer, '}');
}

void lyap_write_probe_alarms(struct lyap_writer *writer, const char *key, uint32_t alarms)
{
    lyap_write_open(writer, key, '[');
    for (enum lyap_probe p = 0; p < LYAP_PROBES; p++)
        if (alarms & 1U << p)
            lyap_write_text(writer, NULL, lyap_probe_name(p));
    lyap_write_close(writer, ']');
}

void lyap_write_constants(struct lyap_writer *writer, const struct lyap_plant *plant,
                          const struct lyap_constants *constants)
{
    double load[LYAP_MAX_INPUTS], gain[LYAP_MAX_INPUTS];
    for (size_t i = 0; i < plant->inputs; i++) {
        load[i] = constants->load_variance[i] > 0 ? constants->load[i] : NAN;
        gain[i] = constants->gain_variance[i] > 0 ? constants->gain[i] : NAN;
    }
    lyap_write_reals(writer, "load", load, plant->inputs);
    lyap_write_reals(writer, "gain_error", gain, plant->inputs);
}

void lyap_write_slow(struct lyap_writer *writer, const struct lyap_plant *plant,
                     const struct lyap_slow_period *period, const double *y)
{
    lyap_write_whole(writer, "tick", period->after_tick);
    lyap_write_whole(writer, "snapshot", period->outlook.tick);
    lyap_write_reals(writer, "context", period->outlook.context, plant->contexts);
    lyap_write_reals(writer, "context_rate", period->outlook.context_rate, plant->contexts);
    lyap_write_reals(writer, "y", y, plant->outputs);
    lyap_write_constants(writer, plant, &period->constants);
    lyap_write_open(writer, "probes", '{');
    if (period->has_probes) {
        lyap_write_text(writer, "kind", "screening");
        for (enum lyap_probe p = 0; p < LYAP_PROBES; p++)
            lyap_write_real(writer, lyap_probe_name(p), period->probes.score[p]);
        lyap_write_probe_alarms(writer, "alarms", period->probes.alarms);
    }
    lyap_write_close(writer, '}');
    lyap_write_counters(writer, &period->counters);
    lyap_write_open(writer, "timing", '{');
    lyap_write_real(writer, "compute", (double)period->compute_ns);
    lyap_write_close(writer, '}');
}
