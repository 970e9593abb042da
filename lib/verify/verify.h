/* Proofs of a region of attraction: a sublevel set in which V can decay. See lyapctl-verify(1). */
#ifndef LYAP_VERIFY_VERIFY_H
#define LYAP_VERIFY_VERIFY_H

#include "controller/controller.h"
#include "math/interval.h"

/* In units of tolerance / alpha. A lower level says little more than the tolerance itself. */
#define LYAP_LEAST_LEVEL 100
#define LYAP_GREATEST_LEVEL 1e10

enum lyap_claim_subject {
    LYAP_SUBJECT_ANY,    /* some command within limits meets the decay condition */
    LYAP_SUBJECT_POLICY, /* the model's policy does, once saturated; its LQR if it has none */
    LYAP_SUBJECT_FIXED   /* the LQR does, with gain and V both kept from `fixed_context` */
};

/* The claim: wherever V <= level, at all these contexts, the state is in range and V can decay. */
struct lyap_theorem {
    const struct lyap_plant *plant;
    const struct lyap_model *model;
    double alpha, tolerance;
    double setpoint[LYAP_MAX_INPUTS];
    struct lyap_interval context[LYAP_MAX_CONTEXTS];
    enum lyap_claim_subject subject;
    double fixed_context[LYAP_MAX_CONTEXTS];
};

enum lyap_method {
    LYAP_METHOD_LINEAR,
    LYAP_METHOD_INTERVAL,
    LYAP_METHOD_MATRIX,
    LYAP_METHODS
};

enum lyap_proof_outcome {
    LYAP_PROVED,
    LYAP_REFUTED,
    LYAP_UNDECIDED
};

/* A state at which the claim fails, found in ordinary arithmetic. */
struct lyap_counterexample {
    double V;     /* infinite while there is none */
    double decay; /* with the best command, or the subject's */
    long outside; /* a state that is out of its range, or -1 */
    double x[LYAP_MAX_STATES + LYAP_MAX_CONTEXTS];
};

struct lyap_finding {
    enum lyap_proof_outcome outcome;
    double level;    /* proved; 0 for nothing */
    double sought;   /* what the search is trying to reach */
    bool timed_out;  /* so a greater level may hold */
    uint64_t pieces; /* boxes or cells examined */
    double seconds;
    struct lyap_counterexample counterexample; /* the lowest found */
};

struct lyap_search {
    enum lyap_method method;
    double level;   /* to prove; 0 finds the greatest */
    double seconds; /* allowed */
    size_t workers; /* 0 for one a core; the result does not depend on it */
    void (*progress)(const struct lyap_finding *so_far); /* or NULL */
};

/* Over the whole declared range of contexts, at the configured setpoint, for any command. */
int lyap_theorem_init(struct lyap_theorem *theorem, const struct lyap_controller *controller,
                      struct lyap_error *error);

const char *lyap_method_name(enum lyap_method method);
enum lyap_method lyap_default_method(const struct lyap_plant *plant);

/* The one that checks a proof by `method`: another, unless the plant is too large for that. */
enum lyap_method lyap_other_method(const struct lyap_plant *plant, enum lyap_method method);

/* Fails only where the method does not apply. */
int lyap_verify(const struct lyap_theorem *theorem, const struct lyap_search *search,
                struct lyap_finding *finding, struct lyap_error *error);

#endif
