/* A model's real-time side: gain scheduling, the CLF with its derivatives, and the policies. */
#include "model/parts.h"

#include "math/kernels.h"

#include <string.h>

size_t lyap_model_schedule_size(const struct lyap_model *model)
{
    return model->schedule.total;
}

size_t lyap_model_work_size(const struct lyap_model *model)
{
    return model->work.total;
}

static void make_schedule(const struct lyap_model *model, const double *context,
                          bool with_quadratic, double *schedule)
{
    struct lyap_blend blend;
    lyap_grid_locate(&model->grid, context, &blend);
    memcpy(schedule + model->schedule.unit, blend.unit, (model->grid.axes + 1) * sizeof *schedule);
    lyap_grid_mix(&model->grid, &blend, LYAP_NO_AXIS, model->inputs * model->states, model->gain,
                  schedule + model->schedule.gain);
    if (with_quadratic)
        lyap_quadratic_schedule(&model->quadratic, &model->grid, &blend,
                                schedule + model->schedule.quadratic);
    if (model->icnn)
        lyap_icnn_schedule(model->icnn, &blend, schedule + model->schedule.icnn);
}

void lyap_model_schedule(const struct lyap_model *model, const double *context, double *schedule)
{
    make_schedule(model, context, true, schedule);
}

void lyap_model_schedule_unblended(const struct lyap_model *model, const double *context,
                                   double *schedule)
{
    make_schedule(model, context, !model->quadratic.whole, schedule);
}

/* Each of these completes the quadratic's figure with the network's, and scales it. */
static double complete_value(const struct lyap_model *model, const double *schedule, double *work,
                             const double *z, double value, double *gradient)
{
    if (model->icnn)
        value += lyap_icnn_value(model->icnn, schedule + model->schedule.icnn,
                                 work + model->work.icnn, z, gradient);
    lyap_model_apply_scale(model, model->states, gradient);
    return model->scale * value;
}

static double complete_derivative(const struct lyap_model *model, const double *schedule,
                                  double *work, size_t context, double derivative,
                                  double *mixed_partials)
{
    if (model->icnn)
        derivative += lyap_icnn_context_gradient(model->icnn, schedule + model->schedule.icnn,
                                                 work + model->work.icnn, context, mixed_partials);
    if (mixed_partials)
        lyap_model_apply_scale(model, model->states, mixed_partials);
    return model->scale * derivative;
}

double lyap_clf_value(const struct lyap_model *model, const double *schedule, double *work,
                      const double *z, double *gradient)
{
    double value = lyap_quadratic_value(&model->quadratic, schedule + model->schedule.quadratic,
                                        work + model->work.quadratic, z, gradient);
    return complete_value(model, schedule, work, z, value, gradient);
}

void lyap_clf_hessian_product(const struct lyap_model *model, const double *schedule, double *work,
                              const double *direction, double *product)
{
    lyap_quadratic_hessian_product(&model->quadratic, schedule + model->schedule.quadratic,
                                   work + model->work.quadratic, direction, product);
    if (model->icnn)
        lyap_icnn_hessian_product(model->icnn, schedule + model->schedule.icnn,
                                  work + model->work.icnn, direction, product);
    lyap_model_apply_scale(model, model->states, product);
}

double lyap_clf_context_gradient(const struct lyap_model *model, const double *schedule,
                                 double *work, size_t context, double *mixed_partials)
{
    double derivative =
        lyap_quadratic_context_gradient(&model->quadratic, schedule + model->schedule.quadratic,
                                        work + model->work.quadratic, context, mixed_partials);
    return complete_derivative(model, schedule, work, context, derivative, mixed_partials);
}

double lyap_clf_unblended(const struct lyap_model *model, const double *context,
                          const double *schedule, double *work, const double *z, double *gradient,
                          double *context_gradient)
{
    if (!model->quadratic.whole) {
        double value = lyap_clf_value(model, schedule, work, z, gradient);
        for (size_t j = 0; j < model->grid.axes; j++)
            context_gradient[j] = lyap_clf_context_gradient(model, schedule, work, j, NULL);
        return value;
    }
    double value =
        lyap_quadratic_unblended(&model->quadratic, &model->grid, context,
                                 work + model->work.quadratic, z, gradient, context_gradient);
    value = complete_value(model, schedule, work, z, value, gradient);
    for (size_t j = 0; j < model->grid.axes; j++)
        context_gradient[j] =
            complete_derivative(model, schedule, work, j, context_gradient[j], NULL);
    return value;
}

void lyap_model_lqr(const struct lyap_model *model, const double *schedule, const double *z,
                    double *offset)
{
    lyap_matvec(model->inputs, model->states, schedule + model->schedule.gain, z, offset);
    for (size_t i = 0; i < model->inputs; i++)
        offset[i] = 0 - offset[i];
}

size_t lyap_model_feature_count(const struct lyap_model *model)
{
    return model->operator_net ? lyap_operator_channels(model->operator_net) : 0;
}

void lyap_model_policy(const struct lyap_model *model, const double *schedule, double *work,
                       const struct lyap_policy_query *query, double *command, double *features)
{
    if (model->imported) {
        const double *inputs[] = {query->point, query->equilibrium,
                                  query->previous ? query->previous : model->origin};
        lyap_program_run(model->imported, work + model->work.policy, inputs, &command);
        return;
    }
    lyap_model_lqr(model, schedule, query->z, command);
    lyap_axpy(model->inputs, 1, LYAP_INPUTS(model->plant, query->equilibrium), command);
    if (model->operator_net)
        lyap_operator_add(model->operator_net, schedule + model->schedule.unit,
                          work + model->work.policy, query->z, command, features);
}
