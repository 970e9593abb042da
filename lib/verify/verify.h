/* Proofs of a region of attraction: a sublevel set in which V can decay. See lyapctl-verify(1). */
#ifndef LYAP_VERIFY_VERIFY_H
#define LYAP_VERIFY_VERIFY_H

#include "verify/falsifier.h"

/* In units of tolerance / alpha. */
#define LYAP_GREATEST_LEVEL 1e10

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
    double level;    /* to prove; 0 finds the greatest */
    double seconds;  /* allowed */
    uint64_t pieces; /* allowed, or 0 for any number */
    size_t workers;  /* 0 for one a core; the result does not depend on it */
    void (*progress)(const struct lyap_finding *so_far); /* or NULL */
};

const char *lyap_method_name(enum lyap_method method);
enum lyap_method lyap_default_method(const struct lyap_theorem *theorem);
/* The one that checks a proof by `method`: another, unless the plant is too large for that. */
enum lyap_method lyap_other_method(const struct lyap_theorem *theorem, enum lyap_method method);

/* Fails only where the method does not apply. */
int lyap_verify(const struct lyap_theorem *theorem, const struct lyap_search *search,
                struct lyap_finding *finding, struct lyap_error *error);

#endif
