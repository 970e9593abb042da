#include "lyapd/state_file.h"

#include "base/decimal.h"
#include "base/json_writer.h"
#include "base/memory.h"
#include "lyapd/life_file.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STATE_FILE "state.json"
#define STATE_FILE_ROOM                                                                            \
    (1024 + LIFE_FILE_ROOM + (4 * LYAP_MAX_INPUTS + LYAP_MAX_CONTEXTS) * LYAP_NUMBER_ROOM)
#define STATE_FILE_VERSION 1

static enum lyap_reason reason_named(const char *name)
{
    for (enum lyap_reason reason = LYAP_REASON_NONE + 1; name && reason < LYAP_REASONS; reason++)
        if (!strcmp(name, lyap_reason_name(reason)))
            return reason;
    return LYAP_REASON_CRASH;
}

/* Leaves a variance of 0, for not known, where either number is missing. */
static void read_estimates(const json_t *object, size_t count, double *value, double *variance)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *mean = json_array_get(json_object_get(object, "value"), i);
        const json_t *spread = json_array_get(json_object_get(object, "variance"), i);
        value[i] = json_number_value(mean);
        variance[i] = json_is_number(mean) ? json_number_value(spread) : 0;
    }
}

static void write_estimates(struct lyap_writer *writer, const char *key, size_t count,
                            const double *value, const double *variance)
{
    lyap_write_open(writer, key, '{');
    lyap_write_reals(writer, "value", value, count);
    lyap_write_reals(writer, "variance", variance, count);
    lyap_write_close(writer, '}');
}

/* Parameters start afresh from their values once the plant file says something else of them. */
static bool read_context(const json_t *file, const struct lyap_plant *plant, double *context)
{
    const char *tolerances = json_string_value(json_object_get(file, "tolerances"));
    bool is_same = tolerances && !strcmp(tolerances, plant->tolerances.hex), is_whole = true;
    size_t kept = is_same ? plant->contexts : lyap_plant_declared_contexts(plant);
    for (size_t i = 0; i < plant->contexts; i++) {
        const json_t *value = json_array_get(json_object_get(file, "context"), i);
        is_whole &= i >= kept || json_is_number(value);
        context[i] =
            i < kept ? json_number_value(value) : LYAP_CONTEXT(plant, plant->variable)[i].initial;
    }
    return is_whole && kept;
}

struct state_file state_file_read(const char *folder, const struct lyap_plant *plant)
{
    struct state_file saved = {.layout = plant->layout,
                               .tolerances = plant->tolerances,
                               .contexts = plant->contexts,
                               .declared_contexts = lyap_plant_declared_contexts(plant),
                               .inputs = plant->inputs};
    char *path = lyap_format("%s/" STATE_FILE, folder);
    if (!access(path, F_OK) || errno != ENOENT)
        saved.latch = LYAP_REASON_CRASH;
    json_t *file = json_load_file(path, JSON_REJECT_DUPLICATES, NULL), *latch, *context;
    free(path);
    int version, is_running;
    const char *layout;
    if (!json_unpack(file, "{s:i, s:b, s:o, s:s, s:o}", "version", &version, "running", &is_running,
                     "latch", &latch, "layout", &layout, "context", &context) &&
        version == STATE_FILE_VERSION) {
        if (!json_is_null(latch))
            saved.latch = reason_named(json_string_value(latch));
        else if (!is_running)
            saved.latch = LYAP_REASON_NONE;
        saved.is_of_other_plant = strcmp(layout, plant->layout.hex) != 0;
        saved.has_context = !saved.is_of_other_plant && read_context(file, plant, saved.context);
        struct lyap_constants *kept = &saved.constants;
        size_t inputs = saved.is_of_other_plant ? 0 : plant->inputs;
        read_estimates(json_object_get(file, "load"), inputs, kept->load, kept->load_variance);
        read_estimates(json_object_get(file, "gain_error"), inputs, kept->gain,
                       kept->gain_variance);
        if (!saved.is_of_other_plant)
            life_file_read(file, saved.declared_contexts, &saved.life);
    }
    json_decref(file);
    return saved;
}

int state_file_write(const char *folder, const struct state_file *saved, struct lyap_error *error)
{
    char *text = lyap_alloc(STATE_FILE_ROOM, 1), *path = lyap_format("%s/" STATE_FILE, folder);
    struct lyap_writer writer = lyap_write_begin(text, STATE_FILE_ROOM);
    lyap_write_whole(&writer, "version", STATE_FILE_VERSION);
    lyap_write_flag(&writer, "running", saved->is_running);
    lyap_write_text(&writer, "latch", lyap_reason_name(saved->latch));
    lyap_write_text(&writer, "layout", saved->layout.hex);
    lyap_write_text(&writer, "tolerances", saved->tolerances.hex);
    lyap_write_reals(&writer, "context", saved->has_context ? saved->context : NULL,
                     saved->contexts);
    const struct lyap_constants *kept = &saved->constants;
    write_estimates(&writer, "load", saved->inputs, kept->load, kept->load_variance);
    write_estimates(&writer, "gain_error", saved->inputs, kept->gain, kept->gain_variance);
    life_file_write(&writer, saved->declared_contexts, &saved->life);
    int status = lyap_file_replace(path, text, lyap_write_end(&writer), error);
    free(path), free(text);
    return status;
}
