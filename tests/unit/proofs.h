/* What the tests of proofs and probes share. Any failure ends the test. */
#ifndef LYAP_TESTS_UNIT_PROOFS_H
#define LYAP_TESTS_UNIT_PROOFS_H

#include "design/setup.h"
#include "suites.h"
#include "verify/ageing.h"

/* For a plant of x, v and u. The default weights saturate the input too soon for a wide region. */
#define GENTLE "weights.x=1 weights.v=1 weights.u=0.1"

struct lyap_setup open_controller(const char *path);
/* With alpha 0.5, and more settings as for rig_open(). */
struct lyap_setup open_plant(const char *text, const char *settings);
/* Frees the weights. */
void replace_model(struct lyap_setup *setup, struct lyap_weights *weights);

struct lyap_theorem theorem_of(const struct lyap_setup *setup);
/* A level of 0 asks for the greatest. */
struct lyap_finding prove(const struct lyap_theorem *theorem, enum lyap_method method,
                          double level);
double greatest_level(const struct lyap_setup *setup, enum lyap_method method);

/* Among some thousand random states under the level, or as many as LYAP_SAMPLES says. */
long count_failures(const struct lyap_controller *controller, double level);
void expect_true_counterexample(const struct lyap_setup *setup,
                                const struct lyap_counterexample *counterexample);

#endif
