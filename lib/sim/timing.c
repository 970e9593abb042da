#include "sim/timing.h"

#include "base/clock.h"
#include "base/memory.h"
#include "certificate/evaluation.h"
#include "design/spacing.h"
#include "linalg/dense.h"
#include "sim/episode.h"

#include <lyap/loop.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RELEASE(more) "{duration: 3600, sensors: {noise: declared}" more "}"
#define PROJECTION_SECONDS 0.1
#define MOST_FRAMES 2000
/* The first step also builds a snapshot, and must not be the median. */
#define FEWEST_FRAMES 5
/* Simulating and scoring make a tick at most about this many times as long. */
#define RECORDING_COST 3
/* The release is this far along the first state, as a share of what would saturate the LQR. */
#define RELEASE_SHARE 0.5

/* Simulating between steps would warm and evict the caches in ways that a daemon never sees. */
struct recorded_frames {
    size_t frames, outputs;
    struct lyap_input *input;
    double *y;
    struct lyap_scenario *scenario;
    int64_t full_at; /* by then it holds more than there will be time to play */
};

static void keep_frame(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    struct recorded_frames *recording = user;
    double *y = recording->y + recording->frames * recording->outputs;
    (void)machine;
    recording->input[recording->frames] = *input;
    if (input->y)
        recording->input[recording->frames].y = memcpy(y, input->y, recording->outputs * sizeof *y);
    if (++recording->frames >= FEWEST_FRAMES && lyap_clock_now() > recording->full_at)
        recording->scenario->ticks = recording->frames;
}

static double *release_point(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_evaluator *evaluator = lyap_evaluator_new(plant, controller->model, NULL);
    double context[LYAP_MAX_CONTEXTS], offset[LYAP_MAX_INPUTS], most = 1, *z = evaluator->at.z;
    lyap_spacing_sample(lyap_model_grid(controller->model), 0, context);
    lyap_evaluator_move(evaluator, context, controller->setpoint, false);
    z[0] = plant->variable[0].scale;
    lyap_model_lqr(controller->model, evaluator->schedule, z, offset);
    for (size_t j = 0; j < plant->inputs; j++)
        most = fmax(most, fabs(offset[j]) / lyap_model_unit(plant, plant->states + j));
    double *point = lyap_dense_copy(lyap_plant_point_size(plant), evaluator->at.equilibrium);
    point[0] += RELEASE_SHARE * z[0] / most;
    free(evaluator);
    return point;
}

static int record_frames(struct recorded_frames *recording,
                         const struct lyap_controller *controller,
                         const struct lyap_timing_plan *plan, const char *release,
                         struct lyap_error *error)
{
    const struct lyap_config *config = controller->config;
    struct lyap_scenario *scenario =
        plan->scenario
            ? lyap_scenario_load(plan->scenario, config, controller->plant, error)
            : lyap_scenario_parse("the release", release, config, controller->plant, error);
    if (!scenario)
        return -1;
    double *start = plan->scenario ? NULL : release_point(controller);
    double wanted = plan->scenario ? MOST_FRAMES
                                   : fmax(ceil(plan->seconds / controller->period), FEWEST_FRAMES);
    scenario->ticks = (uint64_t)fmin((double)scenario->ticks, fmin(wanted, MOST_FRAMES));
    *recording = (struct recorded_frames){
        .outputs = controller->plant->outputs,
        .input = lyap_alloc(scenario->ticks, sizeof *recording->input),
        .y = lyap_doubles(scenario->ticks * controller->plant->outputs),
        .scenario = scenario,
        .full_at = lyap_clock_now() + llround(RECORDING_COST * plan->seconds * LYAP_NS_PER_SECOND)};
    lyap_episode_run(&(struct lyap_episode){scenario, controller, .start = start,
                                            .edit = keep_frame, .user = recording});
    lyap_scenario_free(scenario);
    free(start);
    return 0;
}

static void time_tick(struct lyap_loop *loop, const struct lyap_input *input, double *y,
                      struct lyap_timing *timing)
{
    const struct lyap_controller *controller = loop->controller;
    struct lyap_input fresh = *input;
    struct lyap_record record;
    struct lyap_outlook outlook;
    if (input->y)
        fresh.y = memcpy(y, input->y, controller->plant->outputs * sizeof *y);
    int64_t began = lyap_clock_now();
    lyap_step(controller, loop->snapshot, loop->state, &fresh, &record);
    int64_t stepped = lyap_clock_now();
    lyap_histogram_add(&timing->step, stepped - began);
    if (record.verdict == LYAP_PROJECTED || record.verdict == LYAP_INFEASIBLE)
        lyap_histogram_add(&timing->projection, stepped - began);
    timing->verdicts[record.verdict]++;
    timing->constrained += record.barrier;
    if ((record.tick + 1) % controller->slow_ticks == 0 &&
        lyap_state_outlook(controller, loop->state, &outlook)) {
        lyap_snapshot_build(controller, &outlook, loop->snapshot);
        lyap_histogram_add(&timing->slow, lyap_clock_now() - stepped);
    }
}

static int time_steps(const struct lyap_controller *controller, const struct lyap_timing_plan *plan,
                      const char *release, struct lyap_timing *timing, struct lyap_error *error)
{
    struct recorded_frames recording;
    if (record_frames(&recording, controller, plan, release, error))
        return -1;
    double *y = lyap_doubles(recording.outputs);
    int64_t period = llround(fmin(controller->period, LYAP_LONGEST_PACE) * LYAP_NS_PER_SECOND),
            now = lyap_clock_now();
    int64_t end = now + llround(plan->seconds * LYAP_NS_PER_SECOND);
    while (now < end && recording.frames) {
        struct lyap_loop loop = lyap_loop_open(controller);
        for (size_t frame = 0; frame < recording.frames && (now < end || frame < FEWEST_FRAMES);
             frame++) {
            if (plan->paced)
                lyap_clock_sleep_until(now - now % period + period);
            time_tick(&loop, &recording.input[frame], y, timing);
            now = lyap_clock_now();
        }
        lyap_loop_close(&loop);
    }
    free(recording.input), free(recording.y), free(y);
    return 0;
}

int lyap_time_steps(const struct lyap_controller *controller, const struct lyap_timing_plan *plan,
                    struct lyap_timing *timing, struct lyap_error *error)
{
    return plan->seconds > 0 ? time_steps(controller, plan, RELEASE(""), timing, error) : 0;
}

/* Neither run asks the model's policy, so the difference holds whatever that costs. */
int lyap_time_projection(const struct lyap_controller *controller, double *added,
                         struct lyap_error *error)
{
    const struct lyap_timing_plan plan = {.seconds = PROJECTION_SECONDS};
    struct lyap_config config = *controller->config;
    struct lyap_controller twin = *controller;
    struct lyap_timing *mild = lyap_alloc(2, sizeof *mild), *hostile = mild + 1;
    twin.config = &config;
    config.policy_kind = LYAP_POLICY_LQR;
    int status = time_steps(&twin, &plan, RELEASE(""), mild, error);
    config.policy_kind = LYAP_POLICY_EXTERNAL;
    status =
        status ? status : time_steps(&twin, &plan, RELEASE(", proposal: worst"), hostile, error);
    *added = fmax((double)lyap_histogram_quantile(&hostile->projection, 0.5) -
                      (double)lyap_histogram_quantile(&mild->step, 0.5),
                  0);
    free(mild);
    return status;
}
