#include "lyapd/daemon.h"

#include "config/option.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The keys that shape threads, channels and files, and the beginnings of such keys. */
static bool is_fixed(const char *key)
{
    static const char *const fixed[] = {"name",        "clock.",     "udp.",      "shm.",
                                        "realtime.",   "telemetry.", "recorder.", "policy.listen",
                                        "policy.peer", "policy.shm"};
    for (size_t i = 0; i < LYAP_COUNT(fixed); i++)
        if (!strncmp(key, fixed[i], strlen(fixed[i])))
            return true;
    return false;
}

static bool is_same(const struct lyap_option *option, const void *a, const void *b)
{
    if (option->type == LYAP_TYPE_TEXT || option->type == LYAP_TYPE_PATH) {
        const char *first = *(const char *const *)a, *second = *(const char *const *)b;
        return first && second ? !strcmp(first, second) : first == second;
    }
    size_t size = option->type == LYAP_TYPE_REAL      ? sizeof(double)
                  : option->type == LYAP_TYPE_INTEGER ? sizeof(long)
                  : option->type == LYAP_TYPE_CHOICE  ? sizeof(int)
                                                      : sizeof(bool);
    return !memcmp(a, b, size);
}

static int check_settings(const struct lyap_config *old, const struct lyap_config *fresh,
                          struct lyap_error *error)
{
    for (size_t i = 0; i < LYAP_OPTION_COUNT; i++) {
        const struct lyap_option *option = &lyap_options[i];
        if (is_fixed(option->key) && !is_same(option, (const char *)old + option->offset,
                                              (const char *)fresh + option->offset))
            return lyap_fail_at(error, lyap_config_place(fresh, option->key),
                                "changing %s needs a restart", option->key);
    }
    return 0;
}

static int check_plant(const struct lyap_plant *old, const struct lyap_plant *fresh,
                       struct lyap_error *error)
{
    bool fits = !strcmp(old->layout.hex, fresh->layout.hex) && old->outputs == fresh->outputs &&
                old->setpoints == fresh->setpoints;
    for (size_t i = 0; fits && i < old->outputs; i++)
        fits = !strcmp(old->output[i].name, fresh->output[i].name);
    for (size_t i = 0; fits && i < old->setpoints; i++)
        fits = old->setpoint_state[i] == fresh->setpoint_state[i];
    return fits ? 0
                : lyap_fail(error,
                            "%s: other states, context, inputs, outputs or setpoints need "
                            "a restart",
                            fresh->path);
}

static bool is_within(const struct lyap_variable *variable, double value)
{
    return value >= variable->min && value <= variable->max;
}

static int check_ranges(const struct lyap_plant *old, const struct lyap_plant *fresh,
                        const double *estimate, struct lyap_error *error)
{
    for (size_t i = 0; i < fresh->states + fresh->contexts; i++) {
        const struct lyap_variable *variable = &fresh->variable[i];
        if (is_within(&old->variable[i], estimate[i]) && !is_within(variable, estimate[i]))
            return lyap_fail_at(error, variable->place, "%s is now %g, outside this range",
                                variable->name, estimate[i]);
    }
    return 0;
}

/* Decay is affine in the inputs, so each has its best value at one of its limits. */
static double least_decay(const struct engine *engine, const struct lyap_tick *tick)
{
    const struct lyap_plant *plant = engine->setup.plant;
    size_t first = plant->states + plant->contexts;
    double *point = lyap_doubles(first + plant->inputs);
    memcpy(point, tick->estimate, first * sizeof *point);
    struct lyap_query *query = lyap_query_new(engine->setup.controller);
    struct lyap_answer low = {0}, high = {0};
    for (size_t i = first; i < first + plant->inputs; i++) {
        point[i] = plant->variable[i].min;
        lyap_query_certificate(query, point, tick->setpoint, &low);
        point[i] = plant->variable[i].max;
        lyap_query_certificate(query, point, tick->setpoint, &high);
        if (low.decay < high.decay)
            point[i] = plant->variable[i].min;
    }
    lyap_query_free(query);
    free(point);
    return low.decay < high.decay ? low.decay : high.decay;
}

int check_successor(const struct daemon *daemon, const struct engine *fresh,
                    struct lyap_error *error)
{
    const struct lyap_setup *old = &daemon->engine->setup;
    const struct lyap_tick *tick = &daemon->news.tick;
    if (check_settings(old->config, fresh->setup.config, error) ||
        check_plant(old->plant, fresh->setup.plant, error))
        return -1;
    if (!tick->estimate || !tick->record.enable)
        return 0;
    if (check_ranges(old->plant, fresh->setup.plant, tick->estimate, error))
        return -1;
    /* Where the old files cannot certify either, new ones may be the remedy. */
    if (tick->record.certified && !(least_decay(fresh, tick) <= fresh->setup.controller->tolerance))
        return lyap_fail(error,
                         "%s: at the present state no command within the limits would meet "
                         "the new certificate's decay condition",
                         fresh->setup.config->path);
    return 0;
}
