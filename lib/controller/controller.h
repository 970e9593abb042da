/* Settings, plant and model, joined into what lyap_step() runs. */
#ifndef LYAP_CONTROLLER_CONTROLLER_H
#define LYAP_CONTROLLER_CONTROLLER_H

#include "model/model.h"
#include "plant/stepper.h"

#include <lyap/step.h>
#include <math.h>

struct lyap_controller {
    const struct lyap_config *config;
    const struct lyap_plant *plant;
    const struct lyap_model *model;
    struct lyap_stepper *stepper;     /* over one period */
    double period;                    /* seconds */
    double tolerance;                 /* certificate.tolerance */
    double loop_time;                 /* the closed loop's time constant, in seconds */
    double approach;                  /* gamma, per second */
    size_t bounded, *bounded_state;   /* the states whose errors are promised */
    unsigned slow_ticks;              /* ticks in a slow period */
    double setpoint[LYAP_MAX_INPUTS]; /* until an input brings another */
    double proved_level;              /* of the proof file; 0 without one */
    struct lyap_error proof_notice;   /* why the proof file is not used; else its text is empty */
    const struct lyap_redesign *redesign; /* of V and the LQR, for other setpoints */
    struct lyap_plan *plan;
};

/* Whether each number is finite and of a size that is accepted. */
static inline bool lyap_usable(size_t count, const double *values)
{
    bool usable = true;
    for (size_t k = 0; k < count; k++)
        usable &= fabs(values[k]) <= LYAP_MAX_MAGNITUDE;
    return usable;
}

/* Borrows all three. The model has been through lyap_model_fit_bound(). */
struct lyap_controller *lyap_controller_new(const struct lyap_config *config,
                                            const struct lyap_plant *plant,
                                            const struct lyap_model *model,
                                            struct lyap_error *error);
void lyap_controller_free(struct lyap_controller *controller);
/*
 * Before the first step: takes in the settings' proof file, if any. Refuses one that is damaged or
 * for other files. One that is sound but cannot be honoured leaves a proof_notice.
 */
int lyap_controller_read_proof(struct lyap_controller *controller, struct lyap_error *error);
/* Fails, and names it, if this controller has something that no proof covers. */
int lyap_controller_check_provable(const struct lyap_controller *controller,
                                   struct lyap_error *error);

/* Whether the step would take a setpoint at this context. It allocates. */
bool lyap_controller_accepts(const struct lyap_controller *controller, const double *context,
                             const double *setpoint);

/* The tube of a state once the envelope has decayed, in the state's own unit. */
double lyap_controller_bound(const struct lyap_controller *controller, size_t state);

/*
 * For a reload, real-time safe: carries estimate, counters and latch into a new state of another
 * controller whose plant has the same layout. Snapshots do not carry over, but outlooks do.
 */
void lyap_state_carry(const struct lyap_controller *from_controller, const struct lyap_state *from,
                      const struct lyap_controller *controller, struct lyap_state *state);

/* After a step: the machine got this command, which need not be the step's. */
void lyap_state_overrule(const struct lyap_controller *controller, struct lyap_state *state,
                         const double *u, bool enable);

/* The point that the last tick aimed at; NULL while there is no estimate. */
const double *lyap_state_reference(const struct lyap_controller *controller,
                                   const struct lyap_state *state);

/* After a tick that drove to a resting reference: z at the estimate, and as foreseen a step on. */
void lyap_state_errors(const struct lyap_controller *controller, const struct lyap_state *state,
                       double *now, double *next);

/* The estimated load and gain error of each input. A variance of 0 is one that is not known. */
struct lyap_constants {
    double load[LYAP_MAX_INPUTS], gain[LYAP_MAX_INPUTS];
    double load_variance[LYAP_MAX_INPUTS], gain_variance[LYAP_MAX_INPUTS];
};

void lyap_state_constants(const struct lyap_controller *controller, const struct lyap_state *state,
                          struct lyap_constants *constants);
/* Before the first step: takes those that are constants of this machine, and leaves the others. */
void lyap_state_recall_constants(const struct lyap_controller *controller, struct lyap_state *state,
                                 const struct lyap_constants *constants);

/* Before the first step: what an earlier run knew of context that has no sensor. */
void lyap_state_recall_context(const struct lyap_controller *controller, struct lyap_state *state,
                               const double *context);

#endif
