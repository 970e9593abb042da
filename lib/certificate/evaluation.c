#include "certificate/evaluation.h"

#include "math/kernels.h"
#include "plant/setpoints.h"

#include <string.h>

/* An evaluator keeps a P and a gain while setpoint and context are within this share of a scale. */
#define KEPT 0.05

void lyap_evaluation_bind(struct lyap_evaluation *evaluation, const struct lyap_plant *plant,
                          const struct lyap_model *model, struct lyap_flat *flat)
{
    evaluation->plant = plant;
    evaluation->model = model;
    evaluation->redesigned = false;
    evaluation->equilibrium = lyap_flat_doubles(flat, lyap_plant_point_size(plant));
    evaluation->z = lyap_flat_doubles(flat, lyap_plant_point_size(plant));
    evaluation->gradient = lyap_flat_doubles(flat, lyap_plant_point_size(plant));
    evaluation->work = lyap_flat_doubles(flat, lyap_model_work_size(model));
}

void lyap_evaluation_place(struct lyap_evaluation *evaluation, const double *schedule,
                           const struct lyap_reference *reference, const double *context)
{
    evaluation->schedule = schedule;
    evaluation->reference = reference;
    evaluation->ahead = evaluation->equilibrium;
    evaluation->rate = evaluation->setpoint_rates = NULL;
    lyap_reference_at(reference, evaluation->plant, context, evaluation->equilibrium);
}

void lyap_evaluate_error(struct lyap_evaluation *evaluation, const double *x)
{
#pragma omp simd
    for (size_t i = 0; i < evaluation->plant->states; i++)
        evaluation->z[i] = x[i] - evaluation->equilibrium[i];
    for (size_t i = 0; evaluation->plant->has_periods && i < evaluation->plant->states; i++)
        evaluation->z[i] = lyap_short_way(evaluation->plant, i, evaluation->z[i]);
}

double lyap_evaluate_value(struct lyap_evaluation *evaluation, const double *x)
{
    lyap_evaluate_error(evaluation, x);
    return evaluation->V = lyap_clf_value(evaluation->model, evaluation->schedule, evaluation->work,
                                          evaluation->z, NULL);
}

void lyap_evaluate_gradient(struct lyap_evaluation *evaluation)
{
    lyap_clf_gradient(evaluation->model, evaluation->schedule, evaluation->work,
                      evaluation->gradient);
}

double lyap_evaluate(struct lyap_evaluation *evaluation, const double *x)
{
    lyap_evaluate_value(evaluation, x);
    lyap_evaluate_gradient(evaluation);
    return evaluation->V;
}

double lyap_evaluate_motion(const struct lyap_evaluation *evaluation)
{
    return evaluation->rate
               ? lyap_dot(evaluation->plant->states, evaluation->gradient, evaluation->rate)
               : 0;
}

static void follow_equilibrium(struct lyap_evaluation *evaluation)
{
    const struct lyap_plant *plant = evaluation->plant;
    for (size_t j = 0; j < plant->contexts; j++)
        evaluation->grad_c[j] = evaluation->grad_c_at_z[j] -
                                lyap_dot(plant->states, evaluation->gradient,
                                         lyap_reference_jacobian(evaluation->reference, plant, j));
}

void lyap_evaluate_context(struct lyap_evaluation *evaluation)
{
    for (size_t j = 0; j < evaluation->plant->contexts; j++)
        evaluation->grad_c_at_z[j] =
            lyap_clf_context_gradient(evaluation->model, evaluation->schedule, evaluation->work, j);
    follow_equilibrium(evaluation);
}

void lyap_evaluate_unblended(struct lyap_evaluation *evaluation, const double *x)
{
    if (evaluation->redesigned) {
        lyap_evaluate(evaluation, x);
        lyap_evaluate_context(evaluation);
        return;
    }
    lyap_evaluate_error(evaluation, x);
    evaluation->V = lyap_clf_unblended(evaluation->model, evaluation->reference->context,
                                       evaluation->schedule, evaluation->work, evaluation->z,
                                       evaluation->gradient, evaluation->grad_c_at_z);
    follow_equilibrium(evaluation);
}

void lyap_evaluate_lqr(const struct lyap_evaluation *evaluation, double *u)
{
    lyap_model_lqr(evaluation->model, evaluation->schedule, evaluation->z, u);
    lyap_axpy(evaluation->plant->inputs, 1, LYAP_INPUTS(evaluation->plant, evaluation->equilibrium),
              u);
}

void lyap_evaluate_policy(const struct lyap_evaluation *evaluation, double *work,
                          const double *point, const double *previous, double *memory, double *u,
                          double *features)
{
    struct lyap_policy_query query = {.z = evaluation->z,
                                      .point = point,
                                      .equilibrium = evaluation->equilibrium,
                                      .previous = previous,
                                      .memory = memory};
    if (evaluation->setpoint_rates) {
        query.setpoint_rate = evaluation->setpoint_rates;
        query.setpoint_acceleration = evaluation->setpoint_rates + evaluation->plant->setpoints;
    }
    lyap_model_policy(evaluation->model, evaluation->schedule, work, &query, u, features);
}

/* Returns the doubles that it takes. */
static size_t lay_out(struct lyap_evaluator *evaluator, const struct lyap_plant *plant,
                      const struct lyap_model *model, const struct lyap_redesign *redesign,
                      double *memory)
{
    struct lyap_flat flat = {memory, 0};
    lyap_flat_objects(&flat, 1, sizeof *evaluator);
    lyap_evaluation_bind(&evaluator->at, plant, model, &flat);
    evaluator->reference = lyap_flat_objects(&flat, 1, lyap_reference_size(plant));
    evaluator->schedule = lyap_flat_doubles(&flat, lyap_model_schedule_size(model));
    evaluator->plant_work = lyap_flat_doubles(&flat, lyap_plant_work_size(plant));
    evaluator->redesign = redesign && redesign->follows ? redesign : NULL;
    evaluator->redesign_work =
        lyap_flat_doubles(&flat, evaluator->redesign ? redesign->work_size : 0);
    return flat.used;
}

struct lyap_evaluator *lyap_evaluator_new(const struct lyap_plant *plant,
                                          const struct lyap_model *model,
                                          const struct lyap_redesign *redesign)
{
    void *memory = lyap_doubles(lay_out(&(struct lyap_evaluator){0}, plant, model, redesign, NULL));
    lay_out(memory, plant, model, redesign, memory);
    return memory;
}

/* False where the model serves as it is, or nothing else does. */
static bool redesign_for(struct lyap_evaluator *evaluator, const double *context,
                         const double *setpoint)
{
    const struct lyap_plant *plant = evaluator->at.plant;
    size_t setpoints = plant->setpoints;
    bool is_near = evaluator->is_solved;
    if (!evaluator->redesign || lyap_redesign_is_home(evaluator->redesign, setpoint))
        return false;
    for (size_t k = 0; k < setpoints + plant->contexts; k++) {
        size_t v = k < setpoints ? plant->setpoint_state[k] : plant->states + k - setpoints;
        double value = k < setpoints ? setpoint[k] : context[k - setpoints];
        is_near &= fabs(value - evaluator->solved_for[k]) <= KEPT * plant->variable[v].scale;
    }
    if (is_near)
        return true;
    memcpy(mempcpy(evaluator->solved_for, setpoint, setpoints * sizeof *setpoint), context,
           plant->contexts * sizeof *context);
    return evaluator->is_solved = lyap_redesign_solve(evaluator->redesign, evaluator->redesign_work,
                                                      context, setpoint);
}

bool lyap_evaluator_move(struct lyap_evaluator *evaluator, const double *context,
                         const double *setpoint, bool unblended)
{
    struct lyap_evaluation *at = &evaluator->at;
    (unblended ? lyap_model_schedule_unblended : lyap_model_schedule)(at->model, context,
                                                                      evaluator->schedule);
    at->redesigned = redesign_for(evaluator, context, setpoint);
    if (at->redesigned)
        lyap_redesign_apply(evaluator->redesign, evaluator->redesign_work, evaluator->schedule);
    lyap_reference_solve(evaluator->reference, at->plant, evaluator->plant_work, context, setpoint);
    lyap_evaluation_place(at, evaluator->schedule, evaluator->reference, context);
    return evaluator->reference->reachable;
}
