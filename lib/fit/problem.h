/* What is unknown in a fit, and what is believed of it beforehand. */
#ifndef LYAP_FIT_PROBLEM_H
#define LYAP_FIT_PROBLEM_H

#include "base/memory.h"
#include "fit/dataset.h"
#include "fit/transition.h"

#define LYAP_FIT_MAX_STATES 128
#define LYAP_FIT_MAX_UNKNOWNS 1000

/* Steps, slopes and spreads of a logarithmic unknown are in its logarithm. */
struct lyap_unknown {
    double guess, spread;
    double reach; /* about the most that one step may move it */
    bool is_logarithmic, is_fixed;
};

/*
 * The unknowns are the parameters, the delay, the sigmas of the noises, and then each experiment's
 * starting states and context. All but the last are `shared`.
 */
struct lyap_fit_problem {
    const struct lyap_plant *plant;
    size_t experiments, rows;
    const struct lyap_experiment *experiment;
    size_t size; /* states and declared context */
    size_t delay, first_noise, shared, count;
    struct lyap_unknown *unknown;
    double *value;
    /* The unknown that is each one's sigma, or 0 for none. Elements of a vector share one. */
    size_t *process_noise; /* by a point's variables, over the experiment's period */
    size_t *sensor_noise;
    double *least_variance; /* by output */
    size_t *driven;         /* by input: the state that it moves most */
    double *declared_gain;  /* by input: on that state, with the file's parameters */
    size_t refinement;      /* steps in a period */
    bool is_simulation;     /* the states run free of the measurements */
    struct lyap_transition transition;
    struct lyap_pool *pool;
};

/* Borrows the plant and the experiments. Close the problem also after a failure. */
int lyap_fit_problem_open(struct lyap_fit_problem *problem, const struct lyap_plant *plant,
                          const struct lyap_experiment *experiment, size_t count,
                          struct lyap_error *error);
void lyap_fit_problem_close(struct lyap_fit_problem *problem);
/* Fixes or frees the unknowns from `first` up to `end`. */
void lyap_fit_problem_fix(struct lyap_fit_problem *problem, size_t first, size_t end, bool fixed);

/*
 * An input's noise is unknown as its effect, which a change of the parameters then leaves alone.
 * These turn each into the input's own unit.
 */
void lyap_fit_input_noise_units(struct lyap_fit_problem *problem, double *unit);

/* The output that is exactly this state or context value, or -1. */
long lyap_fit_sensor_of(const struct lyap_plant *plant, size_t variable);

static inline const struct lyap_variable *lyap_fit_parameter(const struct lyap_plant *plant,
                                                             size_t k)
{
    return &plant->variable[lyap_plant_order(plant) - plant->parameters + k];
}

#endif
