/* The state of reading one plant file, and the stages that load.c puts in order. */
#ifndef LYAP_PLANT_FILE_READER_H
#define LYAP_PLANT_FILE_READER_H

#include "config/matrix_file.h"
#include "expr/expand.h"
#include "expr/rewriting.h"
#include "plant/dynamics.h"

#define LYAP_SENSOR_KEYS "noise|bias|deadband|resolution|wrap|period|max_age|delay"

/* A, B, C or D, with no rows where the file has none. */
struct lyap_system_matrix {
    struct lyap_table table;
    const struct lyap_symbol **uncertain; /* as lyap_read_uncertain_cells() gives it */
};

/* A parameter with a tolerance, or an element of one, before it has a place in the point. */
struct lyap_uncertain_parameter {
    struct lyap_variable variable;
    const struct lyap_yaml *entry;
    struct lyap_symbol *stand_in;
};

struct lyap_entry_element {
    struct lyap_yaml entry;
    struct lyap_element element;
};

struct lyap_plant_reader {
    struct lyap_plant *plant;
    struct lyap_scope *scope;
    const struct lyap_yaml *root;
    struct lyap_error *error;
    struct lyap_expander constants, equations;
    struct lyap_robot *robot; /* or NULL */
    struct lyap_system_matrix a, b, c, d;
    struct lyap_uncertain_parameter parameter[LYAP_MAX_CONTEXTS];
    const struct lyap_yaml *states; /* the file's, or the one that a matrix A implies */
    struct lyap_variable *variable;
    const struct lyap_yaml **entry; /* each variable's */
    struct lyap_output *output;
    struct lyap_entry_element *sensor;        /* each output's keys */
    const struct lyap_form **rate, **reading; /* of states and context; of outputs */
    const struct lyap_form **written; /* each of the file's variables, if a state was replaced */
};

/* constants.c. Values may be expressions of parameters. Given a NULL node, nothing changes. */
int lyap_read_constant(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                       const char *allowed, struct lyap_element element, double *value);
/* The entry's value under `key`, which may be a list with one for each element. */
int lyap_read_attribute(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                        const char *key, const char *allowed, struct lyap_element element,
                        double *value);
/* The entry's [low, high] under `key`, which may be a list with one for each element. */
int lyap_read_interval(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                       const char *key, const char *allowed, struct lyap_element element,
                       double *low, double *high);
/* The entry's `tolerance`: a percentage of `whole`, or a number. */
int lyap_read_tolerance(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                        struct lyap_element element, double whole, double *tolerance);
/* 0 where the entry has no `size`. */
int lyap_read_size(struct lyap_plant_reader *reader, const struct lyap_yaml *entry, size_t *size);
/* "x[3]", or the name alone for a scalar. */
const char *lyap_element_name(struct lyap_plant_reader *reader, const char *name,
                              struct lyap_element element);
/* A number, a list (as one row), a list of rows, or the name of a file. */
int lyap_read_table(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                    struct lyap_table *table);
/* How many indices a table that was written like this takes. */
size_t lyap_table_rank(const struct lyap_yaml *node, const struct lyap_table *table);
/* A let for one value, if it follows a tolerance. */
int lyap_read_uncertain_cell(struct lyap_plant_reader *reader, const struct lyap_yaml *cell,
                             bool sized, struct lyap_symbol **let);
/* For each cell of that table, a let if it follows a tolerance. NULL if no cell does. */
int lyap_read_uncertain_cells(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                              size_t cells, const struct lyap_symbol ***uncertain);
/* Makes the plant's hash cover another file. */
void lyap_hash_also(struct lyap_plant *plant, struct lyap_hash hash);

/* parameters.c. `changes` may be NULL. */
int lyap_read_parameters(struct lyap_plant_reader *reader, const struct lyap_named_list *changes);
/* Puts those with a tolerance in the point, from `*count` on, as more context. */
int lyap_place_parameters(struct lyap_plant_reader *reader, size_t *count);
/* Refuses a tolerance that reaches where the equations are not defined. */
int lyap_check_tolerances(struct lyap_plant_reader *reader);

/* robot.c. A robot's q and v are the first states, and its tau the first inputs. */
int lyap_read_robot(struct lyap_plant_reader *reader);
size_t lyap_robot_states(const struct lyap_plant_reader *reader);
/* `given` holds the torques, or is NULL where they are tau. */
int lyap_add_robot_rates(struct lyap_plant_reader *reader, const struct lyap_form *const *given,
                         const struct lyap_form **form);
/* robot_variables.c. Replaces `root` with one that declares those. */
int lyap_imply_robot_variables(struct lyap_plant_reader *reader);

/* variables.c */
int lyap_read_variables(struct lyap_plant_reader *reader);
/* These let an output's keys describe a state: all of a state's, or `setpoint` alone. */
int lyap_read_state(struct lyap_plant_reader *reader, struct lyap_entry_element keys, size_t state);
int lyap_read_setpoint(struct lyap_plant_reader *reader, struct lyap_entry_element keys,
                       size_t state);
bool lyap_marks_setpoint(struct lyap_plant_reader *reader, struct lyap_entry_element keys);
bool lyap_has_setpoint(const struct lyap_plant *plant, size_t state);
/* Once the states and their setpoints are all known. */
int lyap_finish_variables(struct lyap_plant_reader *reader);
/* What a matrix implies where the file has no section for it: `name: {size: count}`. */
const struct lyap_yaml *lyap_implied_section(struct lyap_plant_reader *reader, const char *matrix,
                                             const char *name, size_t count);

/* equations.c */
int lyap_read_lets(struct lyap_plant_reader *reader);
int lyap_read_rates(struct lyap_plant_reader *reader, struct lyap_place *rate_place);
/* Makes the maps of the rates and the outputs. */
int lyap_compile_equations(struct lyap_plant_reader *reader);
/* All NULL. */
const struct lyap_form **lyap_form_list(struct lyap_plant_reader *reader, size_t count);
int lyap_rewrite_forms(struct lyap_rewriting rewriting, size_t count,
                       const struct lyap_form **form);
/*
 * The forms of an entry's elements, from one expression or a list of them, or zeros for NULL. To
 * each is added row `first_row` + i of every matrix that is not NULL: states', then inputs'.
 */
int lyap_read_forms(struct lyap_plant_reader *reader, const struct lyap_yaml *value, size_t size,
                    const struct lyap_system_matrix *const matrix[2], size_t first_row,
                    const struct lyap_form **form);
/* Turns a vector to fit, and orders it by labels that name the variables from `first`, by side. */
int lyap_fit_matrix(struct lyap_plant_reader *reader, const char *key, struct lyap_table *table,
                    const size_t shape[2], const long first[2]);
int lyap_read_map(struct lyap_plant_reader *reader, struct lyap_map *map, size_t rows,
                  const struct lyap_form *const *row);

/* constraints.c */
int lyap_read_constraints(struct lyap_plant_reader *reader);

/* sampled.c. Given `dt`, replaces A and B with those of continuous time. */
int lyap_read_sampling(struct lyap_plant_reader *reader);

/* input_curves.c. Rewrites the rates and the outputs. */
int lyap_straighten_inputs(struct lyap_plant_reader *reader);

/* output_setpoints.c. So does the first; the second does the same to other forms of the file. */
int lyap_read_output_setpoints(struct lyap_plant_reader *reader);
int lyap_rewrite_states(struct lyap_plant_reader *reader, size_t count,
                        const struct lyap_form **form);

/* outputs.c */
int lyap_read_outputs(struct lyap_plant_reader *reader);

#endif
