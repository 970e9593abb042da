/* A model's real-time side: its views, its certificate and its policies. */
#include "model/parts.h"

#include "math/kernels.h"

#include <string.h>

size_t lyap_model_schedule_size(const struct lyap_model *model)
{
    return model->view.total;
}

size_t lyap_model_work_size(const struct lyap_model *model)
{
    return model->work.total;
}

static void make_view(const struct lyap_model *model, const double *context, bool with_quadratic,
                      double *view)
{
    struct lyap_blend blend;
    lyap_grid_locate(&model->grid, context, &blend);
    memcpy(view + model->view.unit, blend.unit, (model->grid.axes + 1) * sizeof *view);
    lyap_grid_mix(&model->grid, &blend, LYAP_NO_AXIS, model->inputs * model->states, model->gain,
                  view + model->view.gain);
    if (with_quadratic)
        lyap_quadratic_view(&model->quadratic, &model->grid, &blend, view + model->view.quadratic);
    if (model->icnn)
        lyap_icnn_view(model->icnn, &blend, view + model->view.icnn);
}

void lyap_model_schedule(const struct lyap_model *model, const double *context, double *view)
{
    make_view(model, context, true, view);
}

void lyap_model_schedule_unblended(const struct lyap_model *model, const double *context,
                                   double *view)
{
    make_view(model, context, !model->quadratic.whole, view);
}

/* Each of these completes the quadratic's figure with the network's, and scales it. */
static double complete_value(const struct lyap_model *model, const double *view, double *work,
                             const double *z, double value, double *gradient)
{
    if (model->icnn)
        value += lyap_icnn_value(model->icnn, view + model->view.icnn, work + model->work.icnn, z,
                                 gradient);
    lyap_model_apply_scale(model, model->states, gradient);
    return model->scale * value;
}

static double complete_slope(const struct lyap_model *model, const double *view, double *work,
                             size_t context, double slope, double *gradient_slope)
{
    if (model->icnn)
        slope += lyap_icnn_slope(model->icnn, view + model->view.icnn, work + model->work.icnn,
                                 context, gradient_slope);
    if (gradient_slope)
        lyap_model_apply_scale(model, model->states, gradient_slope);
    return model->scale * slope;
}

double lyap_clf_value(const struct lyap_model *model, const double *view, double *work,
                      const double *z, double *gradient)
{
    double value = lyap_quadratic_value(&model->quadratic, view + model->view.quadratic,
                                        work + model->work.quadratic, z, gradient);
    return complete_value(model, view, work, z, value, gradient);
}

void lyap_clf_hessian_product(const struct lyap_model *model, const double *view, double *work,
                              const double *direction, double *product)
{
    lyap_quadratic_curvature(&model->quadratic, view + model->view.quadratic,
                             work + model->work.quadratic, direction, product);
    if (model->icnn)
        lyap_icnn_curvature(model->icnn, view + model->view.icnn, work + model->work.icnn,
                            direction, product);
    lyap_model_apply_scale(model, model->states, product);
}

double lyap_clf_context_gradient(const struct lyap_model *model, const double *view, double *work,
                                 size_t context, double *gradient_slope)
{
    double slope = lyap_quadratic_slope(&model->quadratic, view + model->view.quadratic,
                                        work + model->work.quadratic, context, gradient_slope);
    return complete_slope(model, view, work, context, slope, gradient_slope);
}

double lyap_clf_unblended(const struct lyap_model *model, const double *context, const double *view,
                          double *work, const double *z, double *gradient, double *slopes)
{
    if (!model->quadratic.whole) {
        double value = lyap_clf_value(model, view, work, z, gradient);
        for (size_t j = 0; j < model->grid.axes; j++)
            slopes[j] = lyap_clf_context_gradient(model, view, work, j, NULL);
        return value;
    }
    double value = lyap_quadratic_unblended(&model->quadratic, &model->grid, context,
                                            work + model->work.quadratic, z, gradient, slopes);
    value = complete_value(model, view, work, z, value, gradient);
    for (size_t j = 0; j < model->grid.axes; j++)
        slopes[j] = complete_slope(model, view, work, j, slopes[j], NULL);
    return value;
}

void lyap_model_lqr(const struct lyap_model *model, const double *view, const double *z,
                    double *offset)
{
    lyap_matvec(model->inputs, model->states, view + model->view.gain, z, offset);
    for (size_t i = 0; i < model->inputs; i++)
        offset[i] = 0 - offset[i];
}

size_t lyap_model_feature_count(const struct lyap_model *model)
{
    return model->operator_net ? lyap_operator_channels(model->operator_net) : 0;
}

void lyap_model_policy(const struct lyap_model *model, const double *view, double *work,
                       const struct lyap_policy_query *query, double *command, double *features)
{
    if (model->imported) {
        const double *inputs[] = {query->point, query->equilibrium,
                                  query->previous ? query->previous : model->origin};
        lyap_program_run(model->imported, work + model->work.policy, inputs, &command);
        return;
    }
    lyap_model_lqr(model, view, query->z, command);
    lyap_axpy(model->inputs, 1, LYAP_INPUTS(model->plant, query->equilibrium), command);
    if (model->operator_net)
        lyap_operator_add(model->operator_net, view + model->view.unit, work + model->work.policy,
                          query->z, command, features);
}
