/* The Jacobian linearisation x' = A x + B u of a plant at one context, in balanced units. */
#ifndef LYAP_DESIGN_LINEAR_H
#define LYAP_DESIGN_LINEAR_H

#include "model/local.h"

struct lyap_linear {
    const struct lyap_plant *plant;
    size_t states, inputs;
    double *point; /* the equilibrium, in the plant's own units */
    double *scale; /* lyap_linear_unit() of the states, then of the inputs */
    double *a, *b;
    double period, *held_a, *held_b; /* once sampled: the step with the command held */
    bool reachable;                  /* the equilibrium is within every range and limit */
};

/* The plant's default setpoint, overridden by the configuration's. */
int lyap_linear_setpoint(const struct lyap_config *config, const struct lyap_plant *plant,
                         double *setpoint, struct lyap_error *error);
/* Fails where no equilibrium holds that setpoint. Close it either way. */
int lyap_linear_open(struct lyap_linear *linear, const struct lyap_plant *plant,
                     const double *context, const double *setpoint, struct lyap_error *error);
/* Does nothing if it is sampled at this period already. */
void lyap_linear_sample(struct lyap_linear *linear, double period);
void lyap_linear_close(struct lyap_linear *linear);

/* For messages: " at T = 25, W = 0", or "" without a context. */
struct lyap_error lyap_context_text(const struct lyap_plant *plant, const double *context);

/* [A B] at a point, in the plant's own units: states x (states + inputs), to free(). */
double *lyap_linear_system(const struct lyap_plant *plant, const double *point);
/* The model near the equilibrium, in the plant's own units: V = z' P z, and the LQR adds gain z. */
void lyap_linear_model(const struct lyap_plant *plant, const struct lyap_model *model,
                       const double *context, double *p, double *gain);

/* The rates, per second, at which z' P z is sure to fall under u = -K z; 0 if it may rise. */
struct lyap_decay_rates {
    double continuous, held;
};

/* These need a sampled plant. Whether both are at least `rate`. */
bool lyap_linear_decays(const struct lyap_linear *linear, const double *p, const double *k,
                        double rate);
bool lyap_linear_held_decays(const struct lyap_linear *linear, const double *p, const double *k,
                             double rate);
struct lyap_decay_rates lyap_linear_decay(const struct lyap_linear *linear, const double *p,
                                          const double *k);

/* The continuous LQR at any point, in the plant's units. `weights` is a point: Q and R. */
int lyap_design_continuous_lqr(const struct lyap_plant *plant, const double *point,
                               const double *weights, double *gain, struct lyap_error *error);

#endif
