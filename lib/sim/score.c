#include "sim/score.h"

#include "base/memory.h"
#include "base/number.h"
#include "certificate/conditions.h"
#include "certificate/envelope.h"
#include "math/kernels.h"
#include "plant/constraints.h"
#include "plant/setpoints.h"
#include "supervisor/symptom.h"

#include <math.h>
#include <string.h>

#define DIVERGED_SCALES 100
#define STEP_MARGIN 2  /* for what the higher derivatives add within a tick */
#define UNALTERED 1e-9 /* of an input's range: the rounding of the projection */

struct lyap_scorer {
    struct lyap_machine *machine;
    const struct lyap_controller *controller;
    struct lyap_query *query;
    struct lyap_score score; /* with sums in place of means and shares */
    uint64_t recorded;       /* ticks that came with a record */
    uint64_t readings;       /* in their frames */
    double side;             /* the sign of the error when the move began */
    double limit;
    double *plant_work;
    double setpoint[LYAP_MAX_INPUTS];
    double reach[LYAP_MAX_INPUTS]; /* how far its last rate and acceleration take it in a tick */
    double told[LYAP_MAX_INPUTS];  /* the setpoint, but for steps that no frame has brought yet */
    uint64_t promised;             /* certified ticks that had a tube */
    double bound[LYAP_MAX_INPUTS];
    uint64_t settled_ticks, unsettled_run;
    bool settled;
};

/* `z` is from the equilibrium, which a setpoint need not have on its way. */
static double scored_error(const struct lyap_machine *machine, const double *point, const double *z)
{
    const struct lyap_plant *plant = machine->scenario->plant;
    size_t scored = machine->scenario->scored;
    double error = z[scored];
    for (size_t s = 0; s < plant->setpoints; s++)
        if (plant->setpoint_state[s] == scored)
            error = point[scored] - machine->setpoint[s];
    return lyap_short_way(plant, scored, error);
}

static double setpoint_error(const struct lyap_scorer *scorer, const double *point, size_t s)
{
    const struct lyap_plant *plant = scorer->machine->scenario->plant;
    size_t state = plant->setpoint_state[s];
    return lyap_short_way(plant, state, point[state] - scorer->told[s]);
}

struct lyap_scorer *lyap_scorer_new(struct lyap_machine *machine,
                                    const struct lyap_controller *controller,
                                    struct lyap_query *query, struct lyap_pool **pool)
{
    const struct lyap_scenario *scenario = machine->scenario;
    const struct lyap_plant *plant = scenario->plant;
    struct lyap_scorer *scorer = lyap_pool_alloc(pool, 1, sizeof *scorer);
    struct lyap_answer answer;
    lyap_query_certificate(query, machine->start, machine->setpoint, &answer);
    double error = scored_error(machine, machine->start, answer.z);
    *scorer = (struct lyap_scorer){.machine = machine,
                                   .controller = controller,
                                   .query = query,
                                   .score = {.breach_time = NAN},
                                   .side = (error > 0) - (error < 0),
                                   .limit = scenario->diverged};
    if (scorer->limit == 0)
        scorer->limit =
            DIVERGED_SCALES * fmax(plant->variable[scenario->scored].scale, fabs(error));
    memcpy(scorer->setpoint, machine->setpoint, sizeof scorer->setpoint);
    memcpy(scorer->told, scenario->setpoint, sizeof scorer->told);
    for (size_t s = 0; s < plant->setpoints; s++)
        scorer->bound[s] = lyap_controller_bound(controller, plant->setpoint_state[s]);
    scorer->plant_work = lyap_pool_doubles(pool, lyap_plant_work_size(plant));
    return scorer;
}

/* The certificate is the controller's, but the rates are the true machine's. */
static struct lyap_sim_sample observe(const struct lyap_scorer *scorer,
                                      const struct lyap_record *record)
{
    struct lyap_machine *machine = scorer->machine;
    const struct lyap_plant *plant = machine->scenario->plant;
    struct lyap_answer answer;
    const double *point = lyap_machine_point(machine);
    lyap_query_certificate(scorer->query, point, machine->setpoint, &answer);
    const double *rates = lyap_machine_rates(machine, machine->command);
    return (struct lyap_sim_sample){
        .tick = machine->tick,
        .time = (double)machine->tick * machine->scenario->period,
        .point = point,
        .setpoint = machine->setpoint,
        .noise = machine->noise,
        .error = scored_error(machine, point, answer.z),
        .V = answer.V,
        .decay = lyap_decay(scorer->controller->config->alpha, answer.V, plant->states,
                            answer.grad_z, rates),
        .drift = lyap_drift(plant->contexts, answer.grad_c, LYAP_CONTEXT(plant, rates)),
        .record = record};
}

static bool is_altered(const struct lyap_plant *plant, const struct lyap_record *record)
{
    bool altered = false;
    for (size_t j = 0; j < plant->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        double change = record->u[j] - lyap_clamp(record->proposal[j], input->min, input->max);
        altered |= !(fabs(change) <= UNALTERED * (input->max - input->min));
    }
    return altered && record->verdict != LYAP_PASSED;
}

/* A tick with no tube leaves `settled` as it was, so a stop counts against the share. */
static void judge_tube(struct lyap_scorer *scorer, const double *point,
                       const struct lyap_record *record)
{
    const struct lyap_plant *plant = scorer->machine->scenario->plant;
    bool inside = true, narrow = true, given = true;
    for (size_t s = 0; s < plant->setpoints; s++) {
        inside &= fabs(setpoint_error(scorer, point, s)) <= record->tube[s];
        narrow &= record->tube[s] <= LYAP_SETTLED_BOUNDS * scorer->bound[s];
        given &= !isnan(record->tube[s]);
    }
    scorer->promised += record->certified && given;
    scorer->score.falsely += record->certified && given && !inside;
    scorer->settled = given ? narrow : scorer->settled;
}

static void count_settled(struct lyap_scorer *scorer, const struct lyap_sim_sample *sample)
{
    const struct lyap_scenario *scenario = scorer->machine->scenario;
    struct lyap_score *score = &scorer->score;
    if (!scorer->settled) {
        scorer->unsettled_run = sample->new_setpoint ? 1 : scorer->unsettled_run + 1;
        return;
    }
    score->settling_time =
        fmax(score->settling_time, (double)scorer->unsettled_run * scenario->period);
    scorer->unsettled_run = 0;
    scorer->settled_ticks++;
    score->settled += sample->record && sample->record->certified;
    for (size_t s = 0; s < scenario->plant->setpoints; s++)
        score->offset[s] += setpoint_error(scorer, sample->point, s);
}

static void count_record(struct lyap_scorer *scorer, const struct lyap_record *record)
{
    struct lyap_score *score = &scorer->score;
    scorer->recorded++;
    score->certified += record->certified;
    score->altered += is_altered(scorer->machine->scenario->plant, record);
    score->projected += record->verdict != LYAP_PASSED;
    score->verdicts[record->verdict]++;
    score->alarms |= record->alarms;
    score->dropped += record->dropped;
    const struct lyap_symptom *symptom = lyap_symptom_of(&record->symptoms, record->latch);
    if (record->latch && !score->latch) {
        score->latch_time = (double)scorer->machine->tick * scorer->machine->scenario->period;
        score->latch_symptom = symptom ? *symptom : (struct lyap_symptom){0};
    }
    score->latch = record->latch;
    struct lyap_input input;
    lyap_machine_sense(scorer->machine, &input);
    if (input.y)
        memcpy(scorer->told, input.setpoint, sizeof scorer->told);
    for (size_t o = 0; input.y && o < scorer->machine->scenario->plant->outputs; o++)
        scorer->readings += !isnan(input.y[o]);
}

static bool is_within_limits(const struct lyap_scorer *scorer, const double *point)
{
    const struct lyap_plant *plant = scorer->machine->scenario->plant;
    bool within = !lyap_constraint_broken(plant, scorer->plant_work, point);
    for (size_t i = 0; i < plant->states; i++)
        within &= point[i] >= plant->variable[i].min && point[i] <= plant->variable[i].max;
    return within;
}

/*
 * A step is a change that the rates do not explain. It begins a new move, with its own direction.
 */
static void follow_setpoint(struct lyap_scorer *scorer, struct lyap_sim_sample *sample)
{
    const struct lyap_machine *machine = scorer->machine;
    const struct lyap_plant *plant = machine->scenario->plant;
    double period = machine->scenario->period;
    for (size_t s = 0; s < plant->setpoints; s++) {
        double change = lyap_short_way(plant, plant->setpoint_state[s],
                                       machine->setpoint[s] - scorer->setpoint[s]);
        double reach = period * (fabs(machine->setpoint_rate[s]) +
                                 period * fabs(machine->setpoint_acceleration[s]));
        bool is_step = fabs(change) > STEP_MARGIN * fmax(reach, scorer->reach[s]);
        sample->new_setpoint |= is_step;
        scorer->told[s] += is_step ? 0 : change;
        scorer->setpoint[s] = machine->setpoint[s];
        scorer->reach[s] = reach;
    }
    if (sample->new_setpoint)
        scorer->side = (sample->error > 0) - (sample->error < 0);
}

bool lyap_scorer_tick(struct lyap_scorer *scorer, const struct lyap_record *record,
                      struct lyap_sim_sample *sample)
{
    const struct lyap_plant *plant = scorer->machine->scenario->plant;
    double tolerance = scorer->controller->tolerance;
    struct lyap_score *score = &scorer->score;
    *sample = observe(scorer, record);
    const double *command = LYAP_INPUTS(plant, sample->point);
    follow_setpoint(scorer, sample);
    score->ticks++;
    score->rmse += sample->error * sample->error;
    if (-scorer->side * sample->error > score->overshoot)
        score->overshoot = -scorer->side * sample->error;
    score->effort += lyap_dot(plant->inputs, command, command);
    score->truly += sample->decay <= tolerance;
    score->fully += sample->decay + sample->drift <= tolerance;
    score->last_error = sample->error;
    if (record) {
        count_record(scorer, record);
        judge_tube(scorer, sample->point, record);
    }
    if (isnan(score->breach_time) && !is_within_limits(scorer, sample->point))
        score->breach_time = sample->time;
    count_settled(scorer, sample);
    sample->settled = scorer->settled;
    score->diverged = !(fabs(sample->error) <= scorer->limit) || !isfinite(sample->V);
    return !score->diverged;
}

struct lyap_score lyap_scorer_score(const struct lyap_scorer *scorer)
{
    struct lyap_score score = scorer->score;
    double ticks = (double)score.ticks, period = scorer->machine->scenario->period;
    double reported = scorer->recorded ? ticks : NAN;
    score.rmse = sqrt(score.rmse / ticks);
    score.effort *= period;
    score.truly = 100 * score.truly / ticks;
    score.fully = 100 * score.fully / ticks;
    bool has_tube = scorer->controller->config->decay != LYAP_DECAY_NEVER;
    bool has_promised = scorer->promised || (has_tube && scorer->recorded && score.certified == 0);
    score.falsely = has_promised ? 100 * score.falsely / fmax((double)scorer->promised, 1) : NAN;
    score.certified = 100 * score.certified / reported;
    score.altered = 100 * score.altered / reported;
    double settled_ticks = scorer->settled_ticks ? (double)scorer->settled_ticks : NAN;
    score.settled = 100 * score.settled / settled_ticks;
    score.settling_time = scorer->settled_ticks ? score.settling_time : NAN;
    for (size_t s = 0; s < LYAP_MAX_INPUTS; s++)
        score.offset[s] /= settled_ticks;
    score.projected = 100 * score.projected / reported;
    score.dropped = 100 * score.dropped / (scorer->recorded ? (double)scorer->readings : NAN);
    return score;
}
