#include "certificate/conditions.h"

#include "certificate/envelope.h"
#include "math/kernels.h"

double lyap_decay(double alpha, double V, size_t states, const double *gradient,
                  const double *rates)
{
    return lyap_dot(states, gradient, rates) + alpha * V;
}

void lyap_decay_slope(const struct lyap_plant *plant, const double *work, const double *gradient,
                      double *slope)
{
    lyap_plant_adjoint(plant, work, gradient, slope);
}

lyap_node lyap_decay_graph(struct lyap_graph *graph, double alpha, lyap_node V, lyap_node gradient,
                           lyap_node rates)
{
    return lyap_graph_add(graph, lyap_graph_row_dot(graph, gradient, rates),
                          lyap_graph_scale(graph, V, alpha));
}

double lyap_held_step(const struct lyap_conditions *conditions, double V, double next_V)
{
    return (next_V - conditions->shrink * V) * conditions->alpha / (1 - conditions->shrink);
}

double lyap_held_step_slope(const struct lyap_conditions *conditions, size_t states,
                            const double *next_gradient, const double *response)
{
    return lyap_held_step(conditions, 0, lyap_dot(states, next_gradient, response));
}

double lyap_envelope_barrier(const struct lyap_conditions *conditions, double inner, double V)
{
    return lyap_envelope_decayed(inner, conditions->shrink) - conditions->approach * (inner - V);
}

double lyap_region_barrier(const struct lyap_conditions *conditions, double level, double floor,
                           double V)
{
    return floor + conditions->shrink * (level - floor) - conditions->approach * (level - V);
}

double lyap_drift(size_t contexts, const double *context_gradient, const double *context_rates)
{
    return lyap_dot(contexts, context_gradient, context_rates);
}
