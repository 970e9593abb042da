/*
 * A vector function of a point, compiled from normal forms: offset + linear point + a nonlinear
 * part. That part runs on tapes, which give its values and its sparse Jacobian.
 */
#ifndef LYAP_EXPR_MAP_H
#define LYAP_EXPR_MAP_H

#include "expr/jacobian_tape.h"
#include "expr/terms.h"

struct lyap_map {
    size_t rows;
    double *offset;
    bool has_offset, terms_hold_state;
    struct lyap_sparse linear, mix;                                   /* of the shared terms */
    struct lyap_sparse linear_columns, mix_columns, argument_columns; /* the transposes */
    size_t nonlinear_rows, *nonlinear_row, *place_of_row; /* that list, and its inverse */
    size_t shared, hubs;                                  /* see lowering.h */
    struct lyap_terms terms;
    struct lyap_value_tape values;
    uint32_t *value_register; /* of each nonlinear row's own terms, and then of each shared term */
    /*
     * In the arguments and then the hubs; in the switches. The columns of their patterns are the
     * rows, the shared terms and the hubs.
     */
    struct lyap_jacobian_tape jacobian, switch_jacobian;
    double *low, *high; /* a box of points in which the terms are meant to be defined, or NULL */
    struct {
        size_t registers, switches, values, switch_slopes, weights, confined;
        size_t partials, linearised_values, linearised_arguments;
        size_t mark; /* zeroed by each linearisation, for one who keeps what follows from it */
    } at;            /* places in `work` */
};

/* Adds its needs to `work_size`. Clear it even if this fails; the error has no place. */
int lyap_map_build(struct lyap_map *map, struct lyap_algebra *algebra, size_t rows,
                   const struct lyap_form *const *row, size_t *work_size, struct lyap_error *error);
/*
 * Gives the map a box, for the caller to fill in. Where a term is not finite, such as the root of
 * a level that noise has made negative, all are then evaluated at the nearest point of the box.
 */
void lyap_map_confine(struct lyap_map *map, size_t *work_size);
void lyap_map_clear(struct lyap_map *map);

/* Real-time safe. A linearisation stays in `work` until the next. */
void lyap_map_evaluate(const struct lyap_map *map, double *work, const double *point, double *out);
void lyap_map_linearise(const struct lyap_map *map, double *work, const double *point);
/* gradient += that of one row. Linearises by itself, where the row needs it. */
void lyap_map_row_gradient_add(const struct lyap_map *map, double *work, const double *point,
                               size_t row, double *gradient);

/* These use the linearisation. The first is the value by it, and so exact at its own point. */
void lyap_map_extrapolate(const struct lyap_map *map, double *work, const double *point,
                          double *out);
void lyap_map_column(const struct lyap_map *map, const double *work, size_t variable, double *out);
/* The columns of the first `variables`, each `stride` after the last. */
void lyap_map_jacobian(const struct lyap_map *map, const double *work, size_t variables,
                       size_t stride, double *out);
/* gradient += weights' Jacobian */
void lyap_map_adjoint_add(const struct lyap_map *map, const double *work, const double *weights,
                          double *gradient);
/* out += the nonlinear part's: value by the linearisation; column; Jacobian times a direction. */
void lyap_map_extrapolate_add(const struct lyap_map *map, double *work, const double *point,
                              double *out);
void lyap_map_column_add(const struct lyap_map *map, const double *work, size_t variable,
                         double *out);
void lyap_map_tangent_add(const struct lyap_map *map, double *work, const double *direction,
                          double *out);

/* The pieces, for the stepper. The switches in `work` may be overwritten. */
double lyap_map_surface(const struct lyap_map *map, const double *point, size_t which);
void lyap_map_set_switches(const struct lyap_map *map, double *work, const double *point);
/* Computes the terms into `work`, with the switches as they stand. */
void lyap_map_terms(const struct lyap_map *map, double *work, const double *point);
/* With those terms: out += the nonlinear part; out = the map's value. */
void lyap_map_terms_add(const struct lyap_map *map, const double *work, double *out);
void lyap_map_assemble(const struct lyap_map *map, const double *work, const double *point,
                       double *out);
/* Switches are solved for in turn, and several times over where they may act on each other. */
size_t lyap_map_switch_turns(const struct lyap_map *map);
/* Zeroes what one surface reads of an array, so that it can be summed into and read that way. */
void lyap_map_clear_for_surface(const struct lyap_map *map, size_t which, double *array);
/* Finds the map's slopes in the switches, right after lyap_map_terms(), for the two below. */
void lyap_map_find_switch_slopes(const struct lyap_map *map, double *work);
/* out += amount (the slope in one switch) */
void lyap_map_switch_slope_add(const struct lyap_map *map, const double *work, size_t which,
                               double amount, double *out);
/* out += that times a matrix that has a row for each nonlinear row */
void lyap_map_switch_slope_times(const struct lyap_map *map, const double *work, size_t which,
                                 double amount, const struct lyap_sparse *matrix, double *out);

/* As graphs, with a row for each sample. */
lyap_node lyap_map_graph(const struct lyap_map *map, struct lyap_graph *graph, lyap_node point);
/* LYAP_NO_NODE where there are no switches. */
lyap_node lyap_map_graph_surfaces(const struct lyap_map *map, struct lyap_graph *graph,
                                  lyap_node point);
lyap_node lyap_map_graph_switches(const struct lyap_map *map, struct lyap_graph *graph,
                                  lyap_node point);
/* The nonlinear part, and its slope in each switch. */
lyap_node lyap_map_graph_terms(const struct lyap_map *map, struct lyap_graph *graph,
                               lyap_node point, lyap_node switches);
void lyap_map_graph_switch_slopes(const struct lyap_map *map, struct lyap_graph *graph,
                                  lyap_node point, lyap_node switches, lyap_node *slope);

#endif
