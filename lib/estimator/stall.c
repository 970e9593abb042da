#include "estimator/stall.h"

#include "base/number.h"
#include "estimator/disturbances.h"
#include "estimator/frozen.h"
#include "estimator/output.h"
#include "math/kernels.h"
#include "reference/reference.h"

#include <string.h>
#include <sys/param.h>

/* A reading stands still within this many declared sigmas, and counts, of where it stopped. */
#define STILL_SIGMAS 6.0
#define STILL_COUNTS 1.5
/* A motion or an error is plain at this many times that band. */
#define PLAIN 3.0
/* The change of a command, as a share of its range, that friction and loads should not absorb. */
#define PUSH 0.1
/* The share of its holding command by which a model may be off: a fifth in gain, and in load. */
#define MODEL_ERROR 0.5
#define LEAST_READINGS 3
/* So many sensors' vectors go through F in one product. */
#define BATCH 8

/* One sensor's test. Both vectors are on the full block. */
struct stall {
    double *baseline; /* the command that is taken to hold the machine still */
    double *response; /* the model's, to the command's change from that */
    double *undone;   /* how far the model would be from the estimate without the readings */
};

size_t lyap_stall_size(const struct lyap_kalman *kalman)
{
    return kalman->watched_count * (kalman->plant->inputs + 2 * kalman->full_size);
}

size_t lyap_stall_work_size(const struct lyap_kalman *kalman)
{
    return 2 * MIN(kalman->watched_count, BATCH) * (kalman->full_size + kalman->full_states);
}

static struct stall stall_of(const struct lyap_estimator *estimator, size_t watched)
{
    size_t inputs = estimator->kalman->plant->inputs, size = estimator->kalman->full_size;
    double *at = estimator->stall + watched * (inputs + 2 * size);
    return (struct stall){at, at + inputs, at + inputs + size};
}

static bool is_pushed(const struct lyap_plant *plant, const double *command, const double *baseline)
{
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    bool pushed = false;
    for (size_t j = 0; j < plant->inputs; j++)
        pushed |= fabs(command[j] - baseline[j]) >= PUSH * (input[j].max - input[j].min);
    return pushed;
}

/* A change of command acts as a load does. */
static void propagate(struct lyap_estimator *estimator, size_t count, const struct stall *stall,
                      const double *command)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const size_t size = kalman->full_size, states = kalman->full_states;
    double *now = estimator->product, *next = now + 2 * count * size;
    for (size_t k = 0; k < count; k++) {
        double *response = memcpy(now + 2 * k * size, stall[k].response, 2 * size * sizeof *now);
        for (size_t j = 0; j < kalman->plant->inputs; j++)
            response[kalman->slot[kalman->first_load] + j] += command[j] - stall[k].baseline[j];
    }
    lyap_block_matmul(&(struct lyap_block_matmul){2 * count, size, states, now, size,
                                                  estimator->transition, states, next, states,
                                                  .add = false});
    for (size_t k = 0; k < count; k++) {
        memcpy(stall[k].response, next + 2 * k * states, states * sizeof *next);
        memcpy(stall[k].undone, next + (2 * k + 1) * states, states * sizeof *next);
    }
}

void lyap_stall_advance(struct lyap_estimator *estimator, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    const double *command = lyap_command_at(estimator, time);
    struct stall batch[BATCH];
    size_t count = 0;
    for (size_t w = 0; w < kalman->watched_count; w++) {
        struct lyap_health *health = &estimator->health[kalman->watched[w]];
        struct stall stall = stall_of(estimator, w);
        if (!health->anchored || !(lyap_stopped_dead(estimator, kalman->watched[w]) ||
                                   is_pushed(plant, command, stall.baseline))) {
            health->pushed = 0;
            continue;
        }
        if (!health->pushed++) {
            memset(stall.response, 0, kalman->full_size * sizeof(double));
            memset(stall.undone, 0, kalman->full_states * sizeof(double));
        }
        batch[count++] = stall;
        if (count == BATCH) {
            propagate(estimator, count, batch, command);
            count = 0;
        }
    }
    if (count)
        propagate(estimator, count, batch, command);
}

static double unwrapped(const struct lyap_output *output, double difference)
{
    return output->wrap > 0 ? remainder(difference, output->wrap) : difference;
}

static double band(const struct lyap_estimator *estimator, size_t o)
{
    const struct lyap_output *output = &estimator->kalman->plant->output[o];
    return STILL_SIGMAS * output->noise + output->deadband +
           STILL_COUNTS * lyap_max(output->resolution, estimator->health[o].quantum);
}

/* These three are about the output whose gradient is at hand. */
static double least_plain(const struct lyap_estimator *estimator, size_t o)
{
    return PLAIN * band(estimator, o) + lyap_output_floor(estimator);
}

static double change_by(const struct lyap_estimator *estimator, const double *full)
{
    double change = 0;
    for (size_t c = 0; c < estimator->kalman->full_size; c++)
        change += estimator->gradient[estimator->kalman->full[c]] * full[c];
    return change;
}

static double way_to_reference(const struct lyap_estimator *estimator)
{
    double way = 0;
    for (size_t i = estimator->gradient_first;
         i < MIN(estimator->gradient_end, estimator->kalman->plant->states); i++)
        way += estimator->gradient[i] * (estimator->reference[i] - estimator->filtered.mean[i]);
    return way;
}

/* The commands that hold the model where it is. All sensors share one search for them. */
struct holding {
    bool sought, found;
    double command[LYAP_MAX_INPUTS];
};

static bool find_holding(struct lyap_estimator *estimator, struct holding *holding)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    const double *mean = estimator->filtered.mean;
    double setpoint[LYAP_MAX_INPUTS], *rest = estimator->next;
    if (holding->sought)
        return holding->found;
    for (size_t s = 0; s < plant->setpoints; s++)
        setpoint[s] = mean[plant->setpoint_state[s]];
    holding->sought = true;
    holding->found = lyap_reference_point(plant, estimator->plant_work, LYAP_CONTEXT(plant, mean),
                                          setpoint, rest, NULL);
    if (holding->found)
        lyap_commands_for(estimator->kalman, mean, LYAP_INPUTS(plant, rest), holding->command);
    return holding->found;
}

/*
 * The command under which a reading came to rest holds the machine, whatever load is on it. But if
 * the reading stopped on its way to the reference, that command may have been driving it. Then the
 * baseline is the model's own holding command, give or take the model's error.
 */
static void choose_baseline(struct lyap_estimator *estimator, size_t o, struct holding *holding,
                            double *baseline)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    double seen = 0;
    lyap_output_gradient(estimator, o);
    for (size_t s = 0; s < plant->setpoints; s++)
        seen += fabs(estimator->gradient[plant->setpoint_state[s]]);
    double way = way_to_reference(estimator);
    if (seen == 0 || fabs(way) <= least_plain(estimator, o) ||
        way * estimator->health[o].approach <= 0 || !find_holding(estimator, holding))
        return;
    for (size_t j = 0; j < plant->inputs; j++) {
        double command = holding->command[j];
        double error = MODEL_ERROR * fabs(command - LYAP_INPUTS(plant, plant->variable)[j].initial);
        baseline[j] = lyap_clamp(baseline[j], command - error, command + error);
    }
}

/* Whether the model has no more load to explain a machine that stands still with. */
static bool is_beyond_loads(const struct lyap_estimator *estimator)
{
    bool pressed = estimator->kalman->exact;
    for (size_t v = estimator->kalman->first_load; v < estimator->kalman->size; v++)
        pressed |= !lyap_is_gain(estimator->kalman, v) &&
                   (estimator->pressed[v - estimator->kalman->first_load] > 0 ||
                    lyap_disturbance_at(estimator->kalman, v)->is_constant);
    return pressed;
}

/*
 * The response shows that this reading depends on the inputs that push. The model's whole motion
 * must agree with it, since the push may only be what holds the machine. And a reading that moves
 * within its noise may be that of a loop which is rejecting a load.
 */
static void judge(struct lyap_estimator *estimator, size_t o, struct stall stall)
{
    struct lyap_health *health = &estimator->health[o];
    if (health->anchored < LEAST_READINGS || health->pushed < LEAST_READINGS ||
        health->pushed < estimator->kalman->confirmation[o])
        return;
    lyap_output_gradient(estimator, o);
    double least = least_plain(estimator, o), response = change_by(estimator, stall.response);
    double motion =
        change_by(estimator, stall.undone) +
        unwrapped(&estimator->kalman->plant->output[o], estimator->expected[o] - health->reading);
    bool is_exact = estimator->head->filtered_at - health->changed_at >= health->pushed;
    bool is_due =
        fabs(response) > least && motion / response > 0.5 &&
        (is_exact || (fabs(way_to_reference(estimator)) > least && is_beyond_loads(estimator)));
    if (fabs(motion) > least &&
        (is_due || (lyap_stopped_dead(estimator, o) && health->stillness >= LEAST_READINGS))) {
        health->fault = LYAP_FAULT_NO_RESPONSE;
        health->high = health->reading + motion;
    }
}

/* Under a load that rises slowly, a sound loop keeps its reading near the reference. */
static bool is_regulated(struct lyap_estimator *estimator, size_t o)
{
    if (estimator->health[o].repeats)
        return false;
    lyap_output_gradient(estimator, o);
    return fabs(way_to_reference(estimator)) <= least_plain(estimator, o);
}

static void take_reading(struct lyap_estimator *estimator, size_t o, struct stall stall,
                         struct holding *holding)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    struct lyap_health *health = &estimator->health[o];
    double moved = unwrapped(&plant->output[o], health->reading - health->anchor);
    bool is_driven = !lyap_estimator_coasts(estimator);
    if (!is_driven || fabs(moved) > band(estimator, o) || is_regulated(estimator, o)) {
        health->anchor = health->reading;
        health->approach = is_driven ? moved : 0;
        health->anchored = 0;
        health->pushed = 0;
        memset(stall.undone, 0, estimator->kalman->full_size * sizeof(double));
        memcpy(stall.baseline, lyap_command_at(estimator, estimator->head->filtered_at - 1),
               plant->inputs * sizeof(double));
        return;
    }
    if (!health->anchored)
        choose_baseline(estimator, o, holding, stall.baseline);
    health->anchored += health->anchored < LEAST_READINGS;
    judge(estimator, o, stall);
}

void lyap_stall_judge(struct lyap_estimator *estimator, const double *y)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    struct holding holding;
    holding.sought = false;
    for (size_t w = 0; kalman->watches_frozen && w < kalman->watched_count; w++) {
        size_t o = kalman->watched[w];
        struct stall stall = stall_of(estimator, w);
        if (!isnan(y[o]) && !kalman->plant->output[o].feedthrough)
            take_reading(estimator, o, stall, &holding);
        /* An integrator winds up behind a frozen sensor, from the time that it stops. */
        for (size_t c = estimator->health[o].pushed ? 0 : kalman->full_states;
             c < kalman->full_size; c++)
            stall.undone[c] -= estimator->correction[kalman->full[c]];
    }
}
