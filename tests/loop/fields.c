/* The table of a state's fields: it misses nothing, and takes what other layouts have stored. */
#include "loop/rig.h"

#include "controller/fields.h"
#include "controller/tick.h"
#include "recording/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FORGOTTEN "is in no field: add a line to lib/controller/fields.c"
#define ROD "tests/stored/rod.yaml"
#define ROD_RUN "{duration: 1, start: {p: 0.8, W: 0.7}, sensors: {noise: declared}}"

struct twins {
    const struct lyap_controller *controller;
    struct lyap_state *kept;
};

/* The bytes of a state before its scratch memory. */
static size_t lasting_size(const struct lyap_controller *controller, struct lyap_state *state)
{
    struct lyap_tick_parts tick;
    lyap_tick_bind(&tick, controller, state);
    return (size_t)((char *)tick.estimator.plant_work - (char *)state);
}

static struct lyap_state *through_checkpoint(const struct lyap_controller *controller,
                                             const struct lyap_state *state)
{
    struct lyap_chunks chunks = {0}, payload = {0};
    struct lyap_fields stored;
    lyap_chunks_add_checkpoint(&chunks, controller, state);
    FILE *file = fmemopen(chunks.bytes, chunks.size, "r");
    ck_assert(lyap_chunk_read(file, &(uint32_t){0}, &payload) == LYAP_CHUNK_READ && !fclose(file));
    struct lyap_state *restored = lyap_state_new(controller);
    ck_assert(lyap_chunk_state(&payload, &stored) &&
              lyap_state_take(controller, restored, &stored, LYAP_GROUPS));
    free(chunks.bytes);
    free(payload.bytes);
    return restored;
}

static void step_both(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    struct twins *twins = user;
    const struct lyap_controller *controller = twins->controller;
    struct lyap_state *restored = through_checkpoint(controller, twins->kept);
    for (size_t k = 0, size = lasting_size(controller, restored); k < size; k++)
        if (((char *)twins->kept)[k] != ((char *)restored)[k])
            ck_abort_msg("byte %zu of the state " FORGOTTEN, k);
    struct lyap_record a, b;
    lyap_step(controller, NULL, twins->kept, input, &a);
    lyap_step(controller, NULL, restored, input, &b);
    const double first[] = {a.u[0], a.V, a.decay, a.drift, a.tube[0], a.envelope, a.mismatch};
    const double second[] = {b.u[0], b.V, b.decay, b.drift, b.tube[0], b.envelope, b.mismatch};
    for (size_t k = 0; k < LYAP_COUNT(first); k++)
        ck_assert(first[k] == second[k] || (isnan(first[k]) && isnan(second[k])));
    ck_assert_msg(a.verdict == b.verdict && a.alarms == b.alarms && a.audit == b.audit,
                  "tick %d differs", (int)machine->tick);
    free(restored);
}

/* The state at the end of a run in which every tick is also computed from a checkpoint. */
static struct lyap_state *run_twins(const struct rig *rig, const char *text)
{
    const struct lyap_controller *controller = rig->setup.controller;
    struct twins twins = {controller, lyap_state_new(controller)};
    struct lyap_error error;
    struct lyap_scenario *scenario =
        lyap_scenario_parse("test", text, rig->setup.config, rig->setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    struct lyap_episode episode = {scenario, controller, .edit = step_both, .user = &twins};
    ck_assert_uint_eq(lyap_episode_run(&episode).ticks, (size_t)rig->setup.config->fast_hz);
    lyap_scenario_free(scenario);
    return twins.kept;
}

static const struct {
    const char *controller, *settings, *scenario;
} runs[] = {
    {"conf/three-sensors.yaml", "",
     "{duration: 1, " RIG_B ", link: {loss: 0.1}, events: [{at: 0.52, setpoint: {theta: 0.1}}]}"},
    {"conf/gearmotor.yaml", "",
     "{duration: 1, start: {theta: 1, W: 0.5}, sensors: {noise: declared}, proposal: random}"},
    {"conf/cart-pole.yaml", "policy.kind=external",
     "{duration: 1, proposal: max, setpoint: {x: 0.85}, events: [{at: 0.6, until: 0.7, gap: "
     "true}]}"},
    {"conf/quadrotor.yaml", "",
     "{duration: 1, setpoint: {x: 0.2*t^2}, setpoint_rates: false, sensors: {noise: declared}, "
     "events: [{at: 0.3, setpoint: {psi: 2}}, {at: 0.8, setpoint: {x: 0.2}}]}"},
    {ROD, "", ROD_RUN},
};

START_TEST(a_checkpoint_holds_all_that_the_next_tick_needs)
{
    struct rig rig = rig_open(source_path(runs[_i].controller), runs[_i].settings);
    free(run_twins(&rig, runs[_i].scenario));
    rig_close(&rig);
}
END_TEST

/* As many inputs, setpoints and contexts as there is room for, so that every array is full. */
static struct rig open_fullest(void)
{
    char *plant =
        lyap_format("parameters: {p: {value: [1, 1, 1, 1, 1, 1, 1, 1], tolerance: 0.1}}\n"
                    "inputs: {u: {size: %d, min: -1, max: 1}}\n"
                    "states: {x: {size: %d, setpoint: true, rate: 'u[i] - mean(p)*x[i]'}}\n"
                    "context: {c: {size: %d, range: [0, 1], rate: 0}}\n",
                    LYAP_MAX_INPUTS, LYAP_MAX_INPUTS, LYAP_MAX_CONTEXTS / 2);
    struct rig rig = rig_open_plant(plant, "");
    free(plant);
    return rig;
}

/* For each byte of the state, the width of the value that it is part of, or 0. */
static uint8_t *coverage(const struct lyap_controller *controller, const struct lyap_state *state)
{
    struct lyap_fields fields;
    lyap_state_fields(controller, state, &fields);
    uint8_t *width = lyap_alloc(1, lyap_state_size(controller));
    for (const struct lyap_field *field = fields.field; field < fields.field + fields.count;
         field++) {
        ck_assert_ptr_eq(lyap_fields_find(&fields, field->name, &(size_t){0}), field);
        bool is_wide = field->type == LYAP_STORED_REAL || field->type == LYAP_STORED_TIME;
        ck_assert_msg(!is_wide || field->width == 8, "%s has another type", field->name);
        for (size_t k = 0; field->fit != LYAP_FIT_SAME_VALUES && k < field->count; k++) {
            uint8_t *at = width + ((char *)field->at - (const char *)state) + k * field->stride;
            ck_assert_msg(!*at, "%s is listed twice", field->name);
            memset(at, field->width, field->width);
        }
    }
    return width;
}

/* Each gap must be needed to align what follows it, or the end. */
static void expect_covered(const char *name, const uint8_t *width, size_t size, size_t alignment)
{
    for (size_t k = 0, gap = 0; k <= size; k++) {
        if (k < size && !width[k]) {
            gap++;
            continue;
        }
        if (gap >= (k < size ? width[k] : alignment))
            ck_abort_msg("byte %zu of %s " FORGOTTEN, k - gap, name);
        gap = 0;
    }
}

/* Finds also the state that no run above happens to change. */
START_TEST(all_but_padding_is_in_the_table)
{
    struct rig rig = open_fullest();
    const struct lyap_controller *controller = rig.setup.controller;
    struct lyap_state *state = lyap_state_new(controller);
    struct lyap_tick_parts tick;
    lyap_tick_bind(&tick, controller, state);
    uint8_t *width = coverage(controller, state);
#define EXPECT_COVERED(pointer)                                                                    \
    expect_covered(#pointer, width + ((char *)(pointer) - (char *)state), sizeof *(pointer),       \
                   __alignof__(*(pointer)))
    EXPECT_COVERED(state);
    EXPECT_COVERED(tick.estimator.head);
    EXPECT_COVERED(tick.estimator.sensor);
    EXPECT_COVERED(tick.own_reference);
    EXPECT_COVERED(tick.own_snapshot);
    for (size_t k = sizeof *state; k < lasting_size(controller, state); k += LYAP_CACHE_LINE)
        ck_assert_msg(memchr(width + k, 8, LYAP_CACHE_LINE), "an estimator's array " FORGOTTEN);
    free(width);
    free(state);
    rig_close(&rig);
}
END_TEST

/* A latched run's fields, for a test to change as another release might have stored them. */
static struct rig rod;
static struct lyap_state *before, *after;
static struct lyap_fields stored;

static void run_rod(void)
{
    rod = rig_open(source_path(ROD), "");
    before = run_twins(&rod, ROD_RUN);
    before->supervisor.latch = LYAP_REASON_GROWTH;
    lyap_state_fields(rod.setup.controller, before, &stored);
    after = NULL;
}

static void close_rod(void)
{
    free(before);
    free(after);
    rig_close(&rod);
}

static struct lyap_field *stored_field(const char *name)
{
    return (struct lyap_field *)lyap_fields_find(&stored, name, &(size_t){0});
}

static bool take_stored(void)
{
    free(after);
    after = lyap_state_new(rod.setup.controller);
    return lyap_state_take(rod.setup.controller, after, &stored, LYAP_GROUPS);
}

static struct lyap_estimator estimator_of(const struct rig *rig, struct lyap_state *state)
{
    struct lyap_tick_parts tick;
    lyap_tick_bind(&tick, rig->setup.controller, state);
    return tick.estimator;
}

/* The run goes on, and the next frame starts an estimate from what was known of the wear. */
static void expect_fresh_estimate(const struct rig *rig, struct lyap_state *state)
{
    const struct lyap_controller *controller = rig->setup.controller;
    size_t wear = rig->setup.plant->states + 1;
    double known = estimator_of(&rod, before).filtered.mean[wear];
    ck_assert(known > 0.5 && !lyap_state_estimate(controller, state) && !state->envelope.anchored);
    struct lyap_record record;
    lyap_step(controller, NULL, state, &(struct lyap_input){.y = (double[]){0.1, 0, 0, 25, 0}},
              &record);
    ck_assert(record.tick == before->tick && record.latch == LYAP_REASON_GROWTH);
    ck_assert_uint_eq(state->epoch, before->epoch + 1);
    ck_assert_double_eq_tol(lyap_state_estimate(controller, state)[0], 0.1, 0.01);
    ck_assert_double_eq_tol(lyap_state_estimate(controller, state)[wear], known, 0.01);
}

START_TEST(an_absent_field_keeps_its_default_and_an_unknown_one_is_skipped)
{
    run_rod();
    stored_field("now")->name = "later";
    ck_assert(take_stored() && after->now == -1 && before->now > 0);
    after->now = before->now;
    ck_assert_mem_eq(after, before, lasting_size(rod.setup.controller, after));
    close_rod();
}
END_TEST

START_TEST(what_no_longer_fits_is_made_anew)
{
    run_rod();
    stored_field("snapshot.goal.point")->count--;
    ck_assert(take_stored() && after->estimated && !after->snapshot_epoch);
    stored_field("filtered.covariance")->count--;
    ck_assert(take_stored());
    expect_fresh_estimate(&rod, after);
    stored_field("filtered.covariance")->count++;
    stored_field("sensor.bias")->type = LYAP_STORED_WHOLE;
    ck_assert(take_stored());
    expect_fresh_estimate(&rod, after);
    close_rod();
}
END_TEST

START_TEST(reasons_and_history_may_have_any_length)
{
    run_rod();
    int64_t since[LYAP_REASONS + 5] = {[LYAP_REASON_SILENCE] = 7};
    double history[10][2];
    for (int64_t time = before->now - 9; time <= before->now; time++)
        history[time % 10][0] = history[time % 10][1] = (double)time;
    *stored_field("supervisor.since") =
        (struct lyap_field){LYAP_MANY("supervisor.since", TIME, since, LYAP_COUNT(since))};
    *stored_field("history") = (struct lyap_field){LYAP_MANY("history", REAL, history[0], 20)};
    stored_field("supervisor.until")->count = 3;
    ck_assert(take_stored() && after->estimated);
    ck_assert_int_eq(after->supervisor.since[LYAP_REASON_SILENCE], 7);
    struct lyap_estimator estimator = estimator_of(&rod, after);
    for (int64_t time = after->now; time > after->now - 12; time--)
        ck_assert_double_eq(lyap_command_at(&estimator, time)[1],
                            time > after->now - 10 ? (double)time : 0);
    close_rod();
}
END_TEST

static const struct {
    const char *name;
    uint64_t bits;
} unsound[] = {{"fed", 2},
               {"goal.reachable", 255},
               {"now", INT64_MAX},
               {"supervisor.until", (uint64_t)INT64_MIN},
               {"sensor.heard", INT64_MAX},
               {"sensor.samples", UINT64_C(1) << 32},
               {"estimator.unheard", 5},
               {"supervisor.latch", LYAP_REASONS},
               {"supervisor.in_force", UINT64_C(1) << LYAP_REASONS}};

START_TEST(unsound_flags_times_and_indices_are_refused)
{
    run_rod();
    for (size_t k = 0; k < LYAP_COUNT(unsound); k++) {
        struct lyap_field *field = stored_field(unsound[k].name), sound = *field;
        field->at = (void *)&unsound[k].bits;
        field->width = sizeof(uint64_t);
        field->stride = 0;
        ck_assert_msg(!take_stored(), "%s was taken", field->name);
        *field = sound;
    }
    ck_assert(take_stored());
    close_rod();
}
END_TEST

START_TEST(a_reload_keeps_the_estimate_while_the_filter_keeps_its_shape)
{
    run_rod();
    before->setpoint_given = true;
    struct rig same = rig_open(source_path(ROD), "setpoint.p=0.5");
    after = lyap_state_new(same.setup.controller);
    lyap_state_carry(rod.setup.controller, before, same.setup.controller, after);
    ck_assert_mem_eq(after->memory, before->memory,
                     lasting_size(rod.setup.controller, before) - sizeof *before);
    ck_assert(after->estimated && after->supervisor.latch && after->sent[1] == before->sent[1]);
    ck_assert(!after->snapshot_epoch);
    ck_assert_mem_eq(&after->envelope, &before->envelope, sizeof after->envelope);
    ck_assert(after->setpoint_given && after->wanted[0] == 0);
    free(after);
    rig_close(&same);

    struct rig other = rig_open(source_path(ROD), "clock.fast_hz=100 setpoint.p=0.5");
    after = lyap_state_new(other.setup.controller);
    before->setpoint_given = false;
    lyap_state_carry(rod.setup.controller, before, other.setup.controller, after);
    ck_assert_double_eq(after->wanted[0], 0.5);
    expect_fresh_estimate(&other, after);
    rig_close(&other);
    close_rod();
}
END_TEST

SUITE(fields)
{
    tcase_add_loop_test(tests, a_checkpoint_holds_all_that_the_next_tick_needs, 0,
                        LYAP_COUNT(runs));
    tcase_add_test(tests, all_but_padding_is_in_the_table);
    tcase_add_test(tests, an_absent_field_keeps_its_default_and_an_unknown_one_is_skipped);
    tcase_add_test(tests, what_no_longer_fits_is_made_anew);
    tcase_add_test(tests, reasons_and_history_may_have_any_length);
    tcase_add_test(tests, unsound_flags_times_and_indices_are_refused);
    tcase_add_test(tests, a_reload_keeps_the_estimate_while_the_filter_keeps_its_shape);
}
