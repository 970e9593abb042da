/*
 * A model: the control Lyapunov function (CLF) V, a gain-scheduled LQR, and perhaps a learned
 * policy. See lyap-model(5).
 */
#ifndef LYAP_MODEL_MODEL_H
#define LYAP_MODEL_MODEL_H

#include "model/grid.h"
#include "plant/plant.h"

struct lyap_model;

/* The model borrows the plant. `path` names the bytes in messages. */
struct lyap_model *lyap_model_load(const char *path, const struct lyap_plant *plant,
                                   struct lyap_error *error);
struct lyap_model *lyap_model_parse(const char *path, const void *bytes, size_t size,
                                    const struct lyap_plant *plant, struct lyap_error *error);
/* Copies the weights, and checks them as a file's. */
struct lyap_model *lyap_model_new(const char *path, const struct lyap_weights *weights,
                                  const struct lyap_plant *plant, struct lyap_error *error);
/* Over the states, then the inputs: a state's scale, or half of an input's span. */
double lyap_model_unit(const struct lyap_plant *plant, size_t index);
/* Weights with the notes and tensors that bind them to a plant's layout, and nothing else yet. */
struct lyap_weights *lyap_model_blank(const struct lyap_plant *plant, const struct lyap_grid *grid);
void lyap_model_free(struct lyap_model *model);
struct lyap_hash lyap_model_hash(const struct lyap_model *model);
bool lyap_model_has_policy(const struct lyap_model *model);
/* Seconds for which the policy's command is held; 0 for one tick. */
double lyap_model_policy_period(const struct lyap_model *model);
/* Doubles that the policy carries from step to step, such as a history. Real-time safe. */
size_t lyap_model_memory_size(const struct lyap_model *model);
/* Alike for models with the same imported policy, and 0 with none. Real-time safe. */
uint64_t lyap_model_policy_identity(const struct lyap_model *model);
/* False for a plant that none can stabilise: the gain is then 0, and V certifies nothing. */
bool lyap_model_has_lqr(const struct lyap_model *model);
bool lyap_model_has_icnn(const struct lyap_model *model);
const struct lyap_weights *lyap_model_weights(const struct lyap_model *model);
const struct lyap_grid *lyap_model_grid(const struct lyap_model *model);

/* Where certificate.alpha is not given, sets it to what these weights were designed for. */
void lyap_model_default_alpha(const struct lyap_weights *weights, struct lyap_config *config);
/* For a setpoint's state: a share of its scale, loosened to what noise allows. */
double lyap_model_default_bound(const struct lyap_plant *plant, size_t state);
/* certificate.bound for each state, or its default; infinite where there is none. */
int lyap_model_wanted_bounds(const struct lyap_plant *plant, const struct lyap_named_list *given,
                             double *bound, struct lyap_error *error);
/*
 * Scales V so that the tightest of certificate.bound is just met. Without that key, a model that
 * was fitted to a policy widens the default bounds to its own. Call before any schedule.
 */
int lyap_model_fit_bound(struct lyap_model *model, const struct lyap_config *config,
                         struct lyap_error *error);
/* The factor that it chose: V is this times what the weights give. 1 until then. */
double lyap_model_scale(const struct lyap_model *model);
void lyap_model_set_scale(struct lyap_model *model, double scale);
/* Per second: how fast the LQR brings V down in its slowest mode, as its design found. */
double lyap_model_rate(const struct lyap_model *model);
/* The least bound that its sensors' noise and bias leave room for; 0 for a state with none. */
double lyap_model_noise_bound(const struct lyap_plant *plant, size_t state);
/* P at a grid node, states x states, with that factor. */
void lyap_model_node_matrix(const struct lyap_model *model, size_t node, double *p);
/* An upper bound on |z[state]| where V <= level, at every context in range. */
double lyap_model_extent(const struct lyap_model *model, size_t state, double level);

/*
 * The rest is real-time safe. A schedule holds the weights as blended for one context. It and
 * `work` are flat arrays of doubles, on cache lines. z is the error from equilibrium.
 */
size_t lyap_model_schedule_size(const struct lyap_model *model);
size_t lyap_model_work_size(const struct lyap_model *model);
void lyap_model_schedule(const struct lyap_model *model, const double *context, double *schedule);

/*
 * Returns V, and writes grad_z V unless that is NULL. The three calls after it refer to this z,
 * through `work`, and the last two of them need the gradient to have been found.
 */
double lyap_clf_value(const struct lyap_model *model, const double *schedule, double *work,
                      const double *z, double *gradient);
/* For a value that was found without it. */
void lyap_clf_gradient(const struct lyap_model *model, const double *schedule, double *work,
                       double *gradient);
/* product = (the Hessian of V in z) direction. Cheaper where the direction is sparse. */
void lyap_clf_hessian_product(const struct lyap_model *model, const double *schedule, double *work,
                              const double *direction, double *product);
/* Returns dV / dc[context] at fixed z. */
double lyap_clf_context_gradient(const struct lyap_model *model, const double *schedule,
                                 double *work, size_t context);

/*
 * For a context that is seen once, where blending a large P would cost more than using its nodes.
 * Such a schedule serves the LQR, the policy and this one call, which gives V, grad_z V and dV /
 * dc.
 */
void lyap_model_schedule_unblended(const struct lyap_model *model, const double *context,
                                   double *schedule);
double lyap_clf_unblended(const struct lyap_model *model, const double *context,
                          const double *schedule, double *work, const double *z, double *gradient,
                          double *context_gradient);

/* The scheduled LQR's command, less the equilibrium's. Not saturated. */
void lyap_model_lqr(const struct lyap_model *model, const double *schedule, const double *z,
                    double *offset);

/* What a learned policy may look at. */
struct lyap_policy_query {
    const double *z;
    const double *point;       /* the estimate, with the command last sent */
    const double *equilibrium; /* a point */
    const double *previous;    /* the policy's own last command, or NULL before its first */
    /* A value for each setpoint. NULL stands for the equilibrium's, and for rates of zero. */
    const double *setpoint, *setpoint_rate, *setpoint_acceleration;
    double *memory; /* zeros at a start, and moved on by each call; NULL for a first step */
};

size_t lyap_model_feature_count(const struct lyap_model *model);
/* The policy's whole command, not saturated, and its pooled features unless NULL. */
void lyap_model_policy(const struct lyap_model *model, const double *schedule, double *work,
                       const struct lyap_policy_query *query, double *command, double *features);

#endif
