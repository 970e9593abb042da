#include "train/checkpoint.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT "lyapd checkpoint 2"

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* The sections that shape a model. The others hold this machine's paths and addresses. */
static bool shapes_training(const char *line)
{
    static const char *const sections[] = {
        "clock.",      "weights:",    "setpoint:", "certificate.", "sensors.",
        "protection.", "supervisor.", "probes.",   "train."};
    if (starts_with(line, "train.counterexamples:"))
        return false;
    for (size_t k = 0; k < LYAP_COUNT(sections); k++)
        if (starts_with(line, sections[k]))
            return true;
    return false;
}

static char *settings_of(const struct lyap_config *config)
{
    char *text;
    size_t size, kept = 0;
    FILE *stream = open_memstream(&text, &size);
    lyap_config_print(config, stream);
    fclose(stream);
    for (size_t at = 0, length; at < size; at += length) {
        length = strcspn(text + at, "\n") + 1;
        if (shapes_training(text + at)) {
            memmove(text + kept, text + at, length);
            kept += length;
        }
    }
    text[kept] = '\0';
    return text;
}

static struct lyap_hash fingerprint_of(const struct lyap_problem *problem, const char *settings)
{
    struct lyap_hash examples = lyap_hash_bytes(
        problem->counterexamples, problem->counterexample_count * problem->point * sizeof(double));
    char *text = lyap_format("%s %s %s %s %s %d %s", FORMAT, PACKAGE_VERSION,
                             problem->plant->hash.hex, lyap_model_hash(problem->base->model).hex,
                             examples.hex, problem->base->config->policy_kind, settings);
    struct lyap_hash hash = lyap_hash_bytes(text, strlen(text));
    free(text);
    return hash;
}

static bool fits(const struct lyap_checkpoint *checkpoint, const struct lyap_weights *store,
                 const char *fingerprint)
{
    struct lyap_error unused;
    const char *found = store ? lyap_weights_note(store, "fingerprint") : NULL;
    return found && strcmp(found, fingerprint) == 0 &&
           lyap_weights_need(store, &unused, 1, checkpoint->memory_size, "optimiser") &&
           lyap_weights_need(store, &unused, 1, 1, "retreats");
}

struct lyap_checkpoint lyap_checkpoint_open(const char *output,
                                            const struct lyap_parameters *parameters,
                                            size_t memory_size)
{
    struct lyap_checkpoint checkpoint = {.path = lyap_format("%s.checkpoint", output),
                                         .settings = settings_of(parameters->problem->config),
                                         .count = parameters->count,
                                         .memory_size = memory_size};
    struct lyap_hash fingerprint = fingerprint_of(parameters->problem, checkpoint.settings);
    struct lyap_error unused;
    checkpoint.store = lyap_weights_load(checkpoint.path, &unused);
    if (!fits(&checkpoint, checkpoint.store, fingerprint.hex)) {
        lyap_weights_free(checkpoint.store);
        checkpoint.store = lyap_weights_new();
        lyap_weights_set_note(checkpoint.store, "fingerprint", "%s", fingerprint.hex);
        lyap_weights_add(checkpoint.store, 1, memory_size, "optimiser");
        lyap_weights_add(checkpoint.store, 1, 1, "retreats");
    }
    checkpoint.retreats = lyap_weights_find(checkpoint.store, "retreats")->values;
    checkpoint.memory = lyap_weights_find(checkpoint.store, "optimiser")->values;
    while (lyap_weights_need(checkpoint.store, &unused, 1, checkpoint.count, "round.%zu",
                             checkpoint.rounds))
        checkpoint.rounds++;
    return checkpoint;
}

void lyap_checkpoint_close(struct lyap_checkpoint *checkpoint)
{
    lyap_weights_free(checkpoint->store);
    free(checkpoint->settings);
    free(checkpoint->path);
}

const double *lyap_checkpoint_values(const struct lyap_checkpoint *checkpoint, size_t round)
{
    return lyap_weights_find(checkpoint->store, "round.%zu", round)->values;
}

int lyap_checkpoint_add(struct lyap_checkpoint *checkpoint, const double *values,
                        struct lyap_error *error)
{
    memcpy(lyap_weights_add(checkpoint->store, 1, checkpoint->count, "round.%zu",
                            checkpoint->rounds++),
           values, checkpoint->count * sizeof *values);
    return lyap_weights_save(checkpoint->store, checkpoint->path, error);
}
