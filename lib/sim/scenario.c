#include "sim/scenario.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/printable.h"
#include "design/linear.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_SECONDS 10
#define FEWEST_TICKS 200
#define MOST_TICKS 1e7
/* Over alpha. A tube of 50 bounds settles in 11, which leaves most of the run to be judged. */
#define DECAY_TIMES 30
#define MAX_EVENTS 1000
#define MAX_DELAY_TICKS 100000
#define TOP_KEYS                                                                                   \
    "name|plant|parameters|baselines|episodes|duration|seed|start|sensors|actuators|link|events|"  \
    "integration|score|tolerances|setpoint_rates|" LYAP_EVENT_KEYS

/* A number for each sensor or actuator, as a field of its struct. */
struct device_property {
    const char *key, *allowed;
    size_t offset;
};

static const struct device_property sensor_properties[] = {
    {"noise", "[0, inf)", offsetof(struct lyap_sensor, noise)},
    {"correlation", "[0, inf)", offsetof(struct lyap_sensor, correlation)},
    {"bias", NULL, offsetof(struct lyap_sensor, bias)},
    {"drift", NULL, offsetof(struct lyap_sensor, drift)},
    {"deadband", "[0, inf)", offsetof(struct lyap_sensor, deadband)},
    {"resolution", "[0, inf)", offsetof(struct lyap_sensor, resolution)},
    {"wrap", "[0, inf)", offsetof(struct lyap_sensor, wrap)},
    {"period", "[0, 1e6]", offsetof(struct lyap_sensor, period)},
    {0},
};

static const struct device_property actuator_properties[] = {
    {"noise", "[0, inf)", offsetof(struct lyap_actuator, noise)},
    {"deadband", "[0, inf)", offsetof(struct lyap_actuator, deadband)},
    {"saturation", "(0, inf)", offsetof(struct lyap_actuator, saturation)},
    {0},
};

static bool may_be_declared(const char *key)
{
    return !strcmp(key, "noise") || !strcmp(key, "bias");
}

static bool is_declared(const struct lyap_yaml *section, const char *key)
{
    const struct lyap_yaml *node = lyap_yaml_get(section, key);
    return node && may_be_declared(key) && !strcmp(node->text, "declared");
}

static int read_properties(const struct lyap_plant *plant, const struct lyap_yaml *section,
                           const struct device_property *property, enum lyap_target target,
                           void *devices, size_t stride, struct lyap_error *error)
{
    for (; property->key; property++) {
        const struct lyap_yaml *map = lyap_yaml_get(section, property->key);
        if (!map || is_declared(section, property->key))
            continue;
        if (map->kind == LYAP_YAML_EMPTY)
            return lyap_yaml_fail(map, error, "has no value; give one, or remove the key");
        if (lyap_yaml_expect(map, LYAP_YAML_MAP, error))
            return !may_be_declared(property->key)
                       ? -1
                       : lyap_fail(error, "%s; or write 'declared'", error->text);
        for (size_t entry = 0; entry < map->count; entry++) {
            const struct lyap_yaml *node = &map->child[entry];
            size_t first, count;
            double value;
            if (lyap_target_find(plant, target, node->key, node->key_place, &first, &count,
                                 error) ||
                lyap_yaml_number(node, property->allowed, &value, error))
                return -1;
            for (size_t i = first; i < first + count; i++)
                memcpy((char *)devices + i * stride + property->offset, &value, sizeof value);
        }
    }
    return 0;
}

static int read_sensors(struct lyap_scenario *scenario, const struct lyap_yaml *section,
                        struct lyap_error *error)
{
    const struct lyap_plant *plant = scenario->truth;
    scenario->sensor =
        lyap_pool_alloc(&scenario->file->pool, plant->outputs, sizeof *scenario->sensor);
    for (size_t i = 0; i < plant->outputs; i++) {
        const struct lyap_output *output = &plant->output[i];
        if (output->delay > MAX_DELAY_TICKS * scenario->period)
            return lyap_fail_at(error, output->place, "a delay of over %d ticks is not simulated",
                                MAX_DELAY_TICKS);
        scenario->sensor[i] =
            (struct lyap_sensor){.noise = is_declared(section, "noise") ? output->noise : 0,
                                 .bias = is_declared(section, "bias") ? output->bias : NAN,
                                 .deadband = output->deadband,
                                 .resolution = output->resolution,
                                 .wrap = output->wrap,
                                 .period = output->period};
    }
    char delays[48];
    snprintf(delays, sizeof delays, "[0, %.0f]", ceil(MAX_DELAY_TICKS * scenario->period));
    return lyap_yaml_keys(section,
                          "delay|noise|correlation|bias|drift|deadband|resolution|wrap|period",
                          error) ||
           lyap_yaml_number(lyap_yaml_get(section, "delay"), delays, &scenario->delay, error) ||
           read_properties(plant, section, sensor_properties, LYAP_TARGET_OUTPUT, scenario->sensor,
                           sizeof *scenario->sensor, error);
}

static int read_actuators(struct lyap_scenario *scenario, const struct lyap_yaml *section,
                          struct lyap_error *error)
{
    const struct lyap_plant *plant = scenario->truth;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    for (size_t i = 0; i < plant->inputs; i++)
        scenario->actuator[i] = (struct lyap_actuator){
            .noise = is_declared(section, "noise") ? input[i].noise : 0, .saturation = INFINITY};
    return lyap_yaml_keys(section, "noise|deadband|saturation", error) ||
           read_properties(plant, section, actuator_properties, LYAP_TARGET_INPUT,
                           scenario->actuator, sizeof *scenario->actuator, error);
}

/* Seconds, to the nearest tick. */
static int read_ticks(const struct lyap_scenario *scenario, const struct lyap_yaml *node,
                      uint64_t least, uint64_t *ticks, struct lyap_error *error)
{
    double seconds;
    if (!node)
        return 0;
    if (lyap_yaml_number(node, least ? "(0, 1e8]" : "[0, 1e8]", &seconds, error))
        return -1;
    *ticks = (uint64_t)fmax(round(seconds / scenario->period), (double)least);
    return 0;
}

static int read_count(const struct lyap_yaml *node, const char *allowed, uint64_t *count,
                      struct lyap_error *error)
{
    long value = (long)*count;
    int status = lyap_yaml_integer(node, allowed, &value, error);
    *count = (uint64_t)value;
    return status;
}

static int read_path(struct lyap_scenario *scenario, const struct lyap_yaml *node,
                     const char **path, struct lyap_error *error)
{
    if (!node || lyap_yaml_expect(node, LYAP_YAML_SCALAR, error))
        return node ? -1 : 0;
    char *beside = lyap_path_beside(scenario->path, node->text);
    *path = lyap_pool_text(&scenario->file->pool, beside);
    free(beside);
    return 0;
}

/* The true plant, with the file's `parameters` changed, and then an event's. */
static struct lyap_plant *load_truth(struct lyap_scenario *scenario, const struct lyap_yaml *event,
                                     struct lyap_error *error)
{
    const struct lyap_yaml *root = &scenario->file->root, *file = lyap_yaml_get(root, "plant");
    struct lyap_pool **pool = &scenario->file->pool;
    struct lyap_named_list lasting = {0}, passing = {0}, all = {0};
    const char *path = scenario->plant->path;
    if (read_path(scenario, file, &path, error) ||
        lyap_named_read(lyap_yaml_get(root, "parameters"), "(-inf, inf)", pool, &lasting, error) ||
        lyap_named_read(event, "(-inf, inf)", pool, &passing, error))
        return NULL;
    all.entry = lyap_pool_alloc(pool, lasting.count + passing.count, sizeof *all.entry);
    for (size_t i = 0; i < lasting.count; i++)
        if (!lyap_yaml_get(event, lasting.entry[i].name))
            all.entry[all.count++] = lasting.entry[i];
    for (size_t i = 0; i < passing.count; i++)
        all.entry[all.count++] = passing.entry[i];
    return lyap_plant_load_changed(path, &all, error);
}

static int read_truth(struct lyap_scenario *scenario, const struct lyap_yaml *root,
                      struct lyap_error *error)
{
    const struct lyap_yaml *file = lyap_yaml_get(root, "plant");
    int draw = LYAP_TOLERANCES_IGNORED;
    if (file || lyap_yaml_get(root, "parameters"))
        scenario->truth = scenario->own_truth = load_truth(scenario, NULL, error);
    if (!scenario->truth ||
        lyap_yaml_choice(lyap_yaml_get(root, "tolerances"), LYAP_TOLERANCE_WORDS, &draw, error))
        return -1;
    scenario->tolerances = draw;
    struct lyap_error cause;
    scenario->place =
        lyap_truth_match(scenario->plant, scenario->truth, &scenario->file->pool, &cause);
    return scenario->place ? 0 : lyap_yaml_fail(file ? file : root, error, "%s", cause.text);
}

static int read_event(struct lyap_scenario *scenario, const struct lyap_yaml *map,
                      struct lyap_event *event, struct lyap_error *error)
{
    const struct lyap_yaml *until = lyap_yaml_get(map, "until");
    const struct lyap_yaml *parameters = lyap_yaml_get(map, "parameters");
    if (lyap_yaml_keys(map, "at|until|parameters|" LYAP_EVENT_KEYS, error) ||
        read_ticks(scenario, lyap_yaml_get(map, "at"), 0, &event->from, error) ||
        read_ticks(scenario, until, 0, &event->until, error))
        return -1;
    if (event->until <= event->from)
        return lyap_yaml_fail(until, error, "must be at least a tick after 'at'");
    if (!parameters)
        return 0;
    event->truth = load_truth(scenario, parameters, error);
    if (event->truth && strcmp(event->truth->layout.hex, scenario->truth->layout.hex) != 0)
        return lyap_yaml_fail(parameters, error,
                              "must leave the true plant's variables as they are");
    return !event->truth;
}

static int read_events(struct lyap_scenario *scenario, const struct lyap_yaml *root,
                       struct lyap_error *error)
{
    const struct lyap_yaml *events = lyap_yaml_get(root, "events");
    struct lyap_pool **pool = &scenario->file->pool;
    size_t count = events ? events->count : 0;
    if (lyap_yaml_expect(events, LYAP_YAML_LIST, error))
        return -1;
    if (count > MAX_EVENTS)
        return lyap_yaml_fail(events, error, "more than the limit of %d", MAX_EVENTS);
    scenario->event = lyap_pool_alloc(pool, count + 1, sizeof *scenario->event);
    scenario->work_size = lyap_plant_work_size(scenario->truth);
    for (size_t i = 0; i <= count; i++) {
        const struct lyap_yaml *map = i ? &events->child[i - 1] : root;
        struct lyap_event *event = &scenario->event[scenario->events++];
        event->until = UINT64_MAX;
        if ((i && read_event(scenario, map, event, error)) ||
            lyap_event_read(event, map, scenario->truth, pool, error))
            return -1;
        scenario->proposes |= event->source != LYAP_SOURCE_UNCHANGED;
        if (lyap_event_work_size(event) > scenario->work_size)
            scenario->work_size = lyap_event_work_size(event);
    }
    return 0;
}

static int read_start(struct lyap_scenario *scenario, const struct lyap_yaml *start,
                      struct lyap_error *error)
{
    struct lyap_pool **pool = &scenario->file->pool;
    if (lyap_yaml_expect(start, LYAP_YAML_MAP, error))
        return -1;
    scenario->draws = start ? start->count : 0;
    scenario->draw = lyap_pool_alloc(pool, scenario->draws, sizeof *scenario->draw);
    for (size_t i = 0; i < scenario->draws; i++) {
        if (lyap_draw_read(&scenario->draw[i], &start->child[i], scenario->truth, pool, error))
            return -1;
        if (scenario->draw[i].cycle > scenario->episodes)
            scenario->episodes = scenario->draw[i].cycle;
    }
    return 0;
}

static int read_scoring(struct lyap_scenario *scenario, const struct lyap_yaml *section,
                        struct lyap_error *error)
{
    const struct lyap_yaml *state = lyap_yaml_get(section, "state");
    size_t count = 1;
    if (lyap_yaml_keys(section, "state|diverged", error) ||
        lyap_yaml_number(lyap_yaml_get(section, "diverged"), "(0, inf)", &scenario->diverged,
                         error) ||
        lyap_yaml_expect(state, LYAP_YAML_SCALAR, error) ||
        (state && lyap_target_find(scenario->plant, LYAP_TARGET_STATE, state->text, state->place,
                                   &scenario->scored, &count, error)))
        return -1;
    if (count != 1 || scenario->scored >= scenario->plant->states)
        return lyap_yaml_fail(state, error, "must name a single state");
    return 0;
}

static int read_settings(struct lyap_scenario *scenario, const struct lyap_yaml *root,
                         struct lyap_error *error)
{
    const struct lyap_yaml *link = lyap_yaml_get(root, "link");
    const struct lyap_yaml *integration = lyap_yaml_get(root, "integration");
    if (lyap_yaml_text(lyap_yaml_get(root, "name"), &scenario->name, error))
        return -1;
    scenario->name = lyap_make_printable(lyap_pool_text(&scenario->file->pool, scenario->name));
    return read_path(scenario, lyap_yaml_get(root, "baselines"), &scenario->baselines, error) ||
           read_count(lyap_yaml_get(root, "episodes"), "[1, 1e9]", &scenario->episodes, error) ||
           read_count(lyap_yaml_get(root, "seed"), "[0, 1e15]", &scenario->seed, error) ||
           read_ticks(scenario, lyap_yaml_get(root, "duration"), 1, &scenario->ticks, error) ||
           lyap_yaml_flag(lyap_yaml_get(root, "setpoint_rates"), &scenario->reports_rates, error) ||
           lyap_yaml_keys(link, "loss|applied", error) ||
           lyap_yaml_number(lyap_yaml_get(link, "loss"), "[0, 1]", &scenario->loss, error) ||
           lyap_yaml_flag(lyap_yaml_get(link, "applied"), &scenario->reports_applied, error) ||
           lyap_yaml_keys(integration, "substeps|context_period", error) ||
           read_count(lyap_yaml_get(integration, "substeps"), "[1, 100000]", &scenario->substeps,
                      error) ||
           read_ticks(scenario, lyap_yaml_get(integration, "context_period"), 1,
                      &scenario->context_ticks, error);
}

static const char *stem(const char *path, struct lyap_pool **pool)
{
    const char *slash = strrchr(path, '/');
    char *name = lyap_pool_text(pool, slash ? slash + 1 : path), *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    return name;
}

static struct lyap_scenario *build(struct lyap_yaml_file *file, const char *path,
                                   const struct lyap_config *config, const struct lyap_plant *plant,
                                   struct lyap_error *error)
{
    if (!file)
        return NULL;
    const struct lyap_yaml *root = &file->root;
    struct lyap_scenario *scenario = lyap_pool_alloc(&file->pool, 1, sizeof *scenario);
    *scenario = (struct lyap_scenario){
        .name = stem(path, &file->pool),
        .path = lyap_pool_text(&file->pool, path),
        .plant = plant,
        .truth = plant,
        .period = 1 / config->fast_hz,
        .delay = config->sensor_delay,
        .ticks = (uint64_t)fmax(round(DEFAULT_SECONDS * config->fast_hz), FEWEST_TICKS),
        .has_duration = lyap_yaml_get(root, "duration") != NULL,
        .episodes = 1,
        .seed = 1,
        .noise_level = 1,
        .context_ticks = 1,
        .scored = plant->setpoints ? plant->setpoint_state[0] : 0,
        .reports_applied = true,
        .reports_rates = true,
        .file = file};
    if ((root->kind == LYAP_YAML_EMPTY && lyap_yaml_fail(root, error, "the file is empty")) ||
        lyap_yaml_keys(root, TOP_KEYS, error) ||
        lyap_linear_setpoint(config, plant, scenario->setpoint, error) ||
        read_truth(scenario, root, error) ||
        read_start(scenario, lyap_yaml_get(root, "start"), error) ||
        read_settings(scenario, root, error) ||
        read_sensors(scenario, lyap_yaml_get(root, "sensors"), error) ||
        read_actuators(scenario, lyap_yaml_get(root, "actuators"), error) ||
        read_scoring(scenario, lyap_yaml_get(root, "score"), error) ||
        read_events(scenario, root, error)) {
        lyap_scenario_free(scenario);
        return NULL;
    }
    return scenario;
}

struct lyap_scenario *lyap_scenario_load(const char *path, const struct lyap_config *config,
                                         const struct lyap_plant *plant, struct lyap_error *error)
{
    return build(lyap_yaml_load(path, error), path, config, plant, error);
}

struct lyap_scenario *lyap_scenario_parse(const char *path, const char *text,
                                          const struct lyap_config *config,
                                          const struct lyap_plant *plant, struct lyap_error *error)
{
    return build(lyap_yaml_parse(path, text, strlen(text), error), path, config, plant, error);
}

void lyap_scenario_fit(struct lyap_scenario *scenario, const struct lyap_controller *controller)
{
    if (scenario->has_duration)
        return;
    uint64_t last = 0;
    for (size_t i = 0; i < scenario->events; i++) {
        const struct lyap_event *event = &scenario->event[i];
        uint64_t change = event->until == UINT64_MAX ? event->from : event->until;
        last = change > last ? change : last;
    }
    double seconds = DECAY_TIMES / controller->config->alpha;
    scenario->ticks =
        last + (uint64_t)lyap_clamp(round(seconds / scenario->period), FEWEST_TICKS, MOST_TICKS);
}

void lyap_scenario_free(struct lyap_scenario *scenario)
{
    if (!scenario)
        return;
    for (size_t i = 0; i < scenario->events; i++)
        lyap_event_clear(&scenario->event[i]);
    lyap_plant_free(scenario->own_truth);
    lyap_yaml_free(scenario->file);
}
