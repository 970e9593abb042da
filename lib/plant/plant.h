/* A plant file, compiled: x' = f(x, c, u), c' = g(x, c, u), y = h(x, c, u). See lyap-plant(5). */
#ifndef LYAP_PLANT_PLANT_H
#define LYAP_PLANT_PLANT_H

#include "base/error.h"
#include "base/file.h"
#include "config/config.h"
#include "graph/graph.h"

#include <lyap/step.h>

/* An input's gain is good to this share, where the file gives it no tolerance. */
#define LYAP_DEFAULT_GAIN_TOLERANCE 0.2

/*
 * A "point" is one array of states, then context, then inputs, and `variable` has the same order.
 * "Rates" are one array of the states' rates, then the context's. All is in the file's own units.
 */
struct lyap_variable {
    const char *name;     /* "theta" or "x[3]" */
    const char *group;    /* "theta" or "x" */
    const char *replaces; /* an output with a setpoint: the file's state in whose place it is */
    const char *unit;     /* "" if not given */
    size_t index, size;   /* within its group, and the group's size */
    double min, max;      /* an input's limits; else the range, infinite if not given */
    bool unranged;        /* context with no range: min and max are only where it is designed for */
    double scale;         /* typical size */
    double coordinate;    /* states: the node's place for the operator */
    double limit_min, limit_max; /* states: hard limits, infinite if not given */
    double period;      /* states: after which the plant repeats itself, or 0; see setpoints.h */
    double safe;        /* inputs: a command, whose drive is `initial` */
    double noise;       /* inputs: greatest sigma of the actuation noise, each tick */
    double disturbance; /* states: bound on an unknown term of the rate; inputs: on a steady load */
    double
        tolerance; /* inputs: of the gain, as a share, NaN if not given; see lyap_is_parameter() */
    double initial, spread;      /* where no sensor tells: the first guess, and its sigma */
    bool has_initial, has_noise; /* the file gives them */
    struct lyap_place place;
};

struct lyap_output {
    const char *name;
    const char *unit;  /* "" if not given */
    long variable;     /* the state or context value that it is exactly, or -1 */
    double noise;      /* greatest sigma */
    double bias;       /* greatest steady error */
    double deadband;   /* smaller values read as 0 */
    double resolution; /* readings are rounded to multiples of this; 0 for none */
    double wrap;       /* readings repeat with this period; 0 for none */
    double period;     /* seconds between samples; 0 for every frame */
    double max_age;    /* seconds; 0 for sensors.timeout */
    double delay;      /* seconds, beyond sensors.delay */
    bool feedthrough;  /* it depends on an input */
    struct lyap_place place;
};

#define LYAP_MAX_DECLARED_CONTEXTS 8

struct lyap_plant {
    size_t states, contexts, inputs, outputs, setpoints;
    size_t parameters; /* those with a tolerance: the last of the context */
    const struct lyap_variable *variable;
    const struct lyap_output *output;
    size_t setpoint_state[LYAP_MAX_INPUTS]; /* the states that a setpoint commands */
    double setpoint_default[LYAP_MAX_INPUTS];
    bool linear_in_state; /* for each fixed context, f is affine in x and u together */
    bool has_jumps;       /* f has a sign(), as of dry friction */
    bool has_periods;     /* some state has one */
    bool has_curves;      /* some input acts through one, so points hold drives; see curves.h */
    bool looks_sampled;   /* A has no `dt`, but is like the matrix of a step */
    const char *path;
    struct lyap_hash hash;       /* of the file and the matrix files that it names */
    struct lyap_hash layout;     /* of the names and order of states, declared context and inputs */
    struct lyap_hash tolerances; /* of the names and ranges of `parameters` */
    const struct lyap_robot *robot; /* or NULL */
    struct lyap_dynamics *dynamics;
};

/* States and context together: the length of the rates, and where a point's inputs begin. */
static inline size_t lyap_plant_order(const struct lyap_plant *plant)
{
    return plant->states + plant->contexts;
}

static inline size_t lyap_plant_point_size(const struct lyap_plant *plant)
{
    return lyap_plant_order(plant) + plant->inputs;
}

/* What the file lists under `context`, which is all that a model follows or a policy sees. */
static inline size_t lyap_plant_declared_contexts(const struct lyap_plant *plant)
{
    return plant->contexts - plant->parameters;
}

/* A parameter with a tolerance is context with no rate and no sensor, that far from `initial`. */
static inline bool lyap_is_parameter(const struct lyap_plant *plant, size_t variable)
{
    return variable >= plant->states && variable < lyap_plant_order(plant) &&
           plant->variable[variable].tolerance > 0;
}

/* The parts of a point, or of any array that is laid out like one. The states come first. */
#define LYAP_CONTEXT(plant, point) ((point) + (plant)->states)
#define LYAP_INPUTS(plant, point) ((point) + lyap_plant_order(plant))

struct lyap_plant *lyap_plant_load(const char *path, struct lyap_error *error);
/*
 * With these parameters' values replaced; those computed from them follow. One with a tolerance
 * keeps its place in a point, and the new value is its `initial`.
 */
struct lyap_plant *lyap_plant_load_changed(const char *path,
                                           const struct lyap_named_list *parameters,
                                           struct lyap_error *error);
/* `path` names the text in messages, and anchors the paths in it. */
struct lyap_plant *lyap_plant_parse(const char *path, const char *text, size_t size,
                                    struct lyap_error *error);
void lyap_plant_free(struct lyap_plant *plant);

/* Whether a point of one plant is a point of the other. */
bool lyap_plant_same_variables(const struct lyap_plant *a, const struct lyap_plant *b);
/* Finds "theta", "x" (the whole group) or "x[3]" among the variables; the error suggests a name. */
int lyap_plant_find(const struct lyap_plant *plant, const char *name, struct lyap_place place,
                    size_t *first, size_t *count, struct lyap_error *error);
/* Fails for the name of a state that an output has replaced. */
int lyap_plant_check_kept(const struct lyap_plant *plant, const char *name, struct lyap_place place,
                          struct lyap_error *error);
/* Whether a parameter, a let or a variable has this name. */
bool lyap_plant_has_name(const struct lyap_plant *plant, const char *name);
/* Writes each entry's value at its variables' places in a point, and leaves the others. */
int lyap_plant_assign(const struct lyap_plant *plant, const struct lyap_named_list *list,
                      double *point, struct lyap_error *error);

/* Seconds between the samples that show the setpoints, at the slowest; 0 for every frame. */
double lyap_plant_sample_period(const struct lyap_plant *plant);
/* Likewise, their own delay. */
double lyap_plant_sample_delay(const struct lyap_plant *plant);

/* The equilibrium at the default setpoint, in the middle of the context's range. */
const double *lyap_plant_nominal(const struct lyap_plant *plant);
/* The size by which to measure a state in arithmetic near there, after Osborne's balancing. */
double lyap_plant_balanced_unit(const struct lyap_plant *plant, size_t state);

/*
 * Evaluation is real-time safe. `work` is lyap_plant_work_size() doubles with no pointers in it.
 * A linearisation stays in `work` until the next one, whatever else is called in between.
 */
size_t lyap_plant_work_size(const struct lyap_plant *plant);
void lyap_plant_rates(const struct lyap_plant *plant, double *work, const double *point,
                      double *rates);
/* The context's rates alone, at a fraction of the cost. */
void lyap_plant_context_rates(const struct lyap_plant *plant, double *work, const double *point,
                              double *context_rates);
void lyap_plant_measure(const struct lyap_plant *plant, double *work, const double *point,
                        double *y);
/* d y[output] / d (states, context). */
void lyap_plant_output_gradient(const struct lyap_plant *plant, double *work, const double *point,
                                size_t output, double *gradient);
/* d y[output] / d inputs, as the last call of that found it. */
const double *lyap_plant_feedthrough(const struct lyap_plant *plant, const double *work);

void lyap_plant_linearise(const struct lyap_plant *plant, double *work, const double *point);
/*
 * The states' rates with no new evaluation, at a point that has the linearisation's states and
 * context. Its inputs may be any, since those rates are affine in them.
 */
void lyap_plant_linearised_rates(const struct lyap_plant *plant, double *work, const double *point,
                                 double *state_rates);
/* d (the states' rates) / d point: a column of `states` for each variable, one after another. */
void lyap_plant_jacobian(const struct lyap_plant *plant, const double *work, double *jacobian);
/* d rates / d point[variable]. */
void lyap_plant_column(const struct lyap_plant *plant, const double *work, size_t variable,
                       double *column);
/* gradient = d (weights . rates) / d point, in time proportional to the Jacobian's entries. */
void lyap_plant_adjoint(const struct lyap_plant *plant, const double *work, const double *weights,
                        double *gradient);

/* As graphs: `point` has a row for each sample, and so has the result. */
lyap_node lyap_plant_graph_rates(const struct lyap_plant *plant, struct lyap_graph *graph,
                                 lyap_node point);

/* The point with each parameter at the file's value. */
lyap_node lyap_plant_graph_nominal_parameters(const struct lyap_plant *plant,
                                              struct lyap_graph *graph, lyap_node point);
/* One row of the inputs' lower or upper limits, and a command brought within them. */
lyap_node lyap_plant_graph_limits(const struct lyap_plant *plant, struct lyap_graph *graph,
                                  bool upper);
lyap_node lyap_plant_graph_saturate(const struct lyap_plant *plant, struct lyap_graph *graph,
                                    lyap_node command);

struct lyap_binding {
    const char *name;
    lyap_node node;
};

/*
 * A user's expression over the plant's parameters, lets and variables; LYAP_NO_NODE on error. It
 * has one column or, where it names something sized with no index, one for each element. `names`
 * are more names, sized if they have several columns. The plant's own win.
 */
lyap_node lyap_plant_graph_formula(const struct lyap_plant *plant, struct lyap_graph *graph,
                                   lyap_node point, const struct lyap_binding *names, size_t count,
                                   const char *text, struct lyap_place place,
                                   struct lyap_error *error);

#endif
