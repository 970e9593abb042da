/*
 * A vector function of a point, compiled from normal forms: offset + linear point + mix
 * phi(arguments), with its Jacobian in forward and reverse mode.
 */
#ifndef LYAP_EXPR_MAP_H
#define LYAP_EXPR_MAP_H

#include "expr/terms.h"
#include "graph/program.h"

struct lyap_map {
    size_t rows;
    double *offset;
    bool has_offset, terms_hold_state;
    struct lyap_sparse linear, mix;
    struct lyap_sparse linear_columns, mix_columns, argument_columns; /* the transposes */
    size_t nonlinear_rows, *nonlinear_row, *place_of_row; /* that list, and its inverse */
    struct lyap_terms terms;
    struct lyap_program *values, *values_and_partials;
    double *low, *high; /* a box of points in which the terms are meant to be defined, or NULL */
    /* Places in `work`. */
    size_t arguments_at, values_at, partials_at, program_at, confined_at;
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

/* Real-time safe. Only linearising writes the partials in `work`, which the rest then use. */
void lyap_map_evaluate(const struct lyap_map *map, double *work, const double *point, double *out);
void lyap_map_linearise(const struct lyap_map *map, double *work, const double *point);
void lyap_map_column(const struct lyap_map *map, const double *work, size_t variable, double *out);
/* gradient += weights' Jacobian */
void lyap_map_adjoint_add(const struct lyap_map *map, const double *work, const double *weights,
                          double *gradient);
/* gradient += that of one row. Linearises by itself, where the row needs it. */
void lyap_map_row_gradient_add(const struct lyap_map *map, double *work, const double *point,
                               size_t row, double *gradient);
/* out += (the Jacobian of the nonlinear part) direction */
void lyap_map_tangent_add(const struct lyap_map *map, double *work, const double *direction,
                          double *out);

/* The pieces, for the stepper. Switches follow the arguments in `work`, and may be overwritten. */
double lyap_map_surface(const struct lyap_map *map, const double *point, size_t which);
void lyap_map_set_switches(const struct lyap_map *map, double *work, const double *point);
/* Computes phi into `work` with the switches as they stand; `partials` may be NULL. */
void lyap_map_terms(const struct lyap_map *map, double *work, const double *point,
                    double *partials);
/* The map's value, with phi as it stands in `work`. */
void lyap_map_assemble(const struct lyap_map *map, const double *work, const double *point,
                       double *out);
/* Switches are solved for in turn, and several times over where they may act on each other. */
size_t lyap_map_switch_turns(const struct lyap_map *map);
/* Zeroes what one surface reads of an array, so that it can be summed into and read that way. */
void lyap_map_clear_for_surface(const struct lyap_map *map, size_t which, double *array);
/* out += amount (the derivative of the nonlinear part in one argument or switch) */
void lyap_map_partial_add(const struct lyap_map *map, const double *partials, size_t argument,
                          double amount, double *out);
/* out += that derivative times a matrix that has a row for each nonlinear row */
void lyap_map_partial_times(const struct lyap_map *map, const double *partials, size_t argument,
                            double amount, const struct lyap_sparse *matrix, double *out);

/* As graphs, with a row for each sample. */
lyap_node lyap_map_graph(const struct lyap_map *map, struct lyap_graph *graph, lyap_node point);
/* LYAP_NO_NODE where there are no switches. */
lyap_node lyap_map_graph_surfaces(const struct lyap_map *map, struct lyap_graph *graph,
                                  lyap_node point);
lyap_node lyap_map_graph_switches(const struct lyap_map *map, struct lyap_graph *graph,
                                  lyap_node point);
/* mix phi, and the partials unless that is NULL. */
lyap_node lyap_map_graph_terms(const struct lyap_map *map, struct lyap_graph *graph,
                               lyap_node point, lyap_node switches, lyap_node *partials);

#endif
