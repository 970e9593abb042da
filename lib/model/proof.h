/* A proof file: a region of attraction V <= level, and its premises. See lyapctl-verify(1). */
#ifndef LYAP_MODEL_PROOF_H
#define LYAP_MODEL_PROOF_H

#include "model/model.h"

#define LYAP_PROOF_AGES 5
#define LYAP_OUTLINE_POINTS 64
#define LYAP_PROOF_WORD 64

/* The default alpha of the release that wrote proofs of version 1. */
#define LYAP_PROOF_1_ALPHA 0.5

/* The files and settings on which a proof rests. */
struct lyap_premises {
    struct lyap_hash plant, model;
    double alpha, tolerance;
    double scale; /* of V, which the bound sets */
    /* Version 1 has neither of these two, and no range of setpoints. */
    double period;  /* of the held step, in seconds; 0 if that is not covered */
    bool pointwise; /* the same command also meets the decay condition */
    size_t setpoints;
    double setpoint[LYAP_MAX_INPUTS], least[LYAP_MAX_INPUTS], most[LYAP_MAX_INPUTS];
};

/* A region's cut through the equilibrium, in the plane of the first two states' errors. */
struct lyap_outline {
    double level; /* 0 where nothing is proved */
    double area;
    double point[LYAP_OUTLINE_POINTS][2];
};

struct lyap_age {
    double share; /* of the way from the low end of every context's range to its high end */
    struct lyap_outline model, fixed_lqr;
};

struct lyap_proof {
    int version; /* of the file that it was read from */
    struct lyap_premises premises;
    struct lyap_hash settings; /* version 1 has this in place of the premises' numbers */
    double level;
    bool policy; /* the safety filter need not change the policy there */
    char method[LYAP_PROOF_WORD];
    /* For people, and no part of the claim. */
    double volume; /* of the region, at the age that has least; 0 in version 1 */
    char axis[2][LYAP_PROOF_WORD];
    size_t ages;
    struct lyap_age age[LYAP_PROOF_AGES];
};

/* The scale of V that version 1 took for these settings: by default it bounded every state. */
double lyap_proof_1_scale(const struct lyap_config *config, const struct lyap_plant *plant,
                          const struct lyap_model *model);

int lyap_proof_save(const struct lyap_proof *proof, const char *path, struct lyap_error *error);
/* Refuses a damaged file. */
int lyap_proof_load(struct lyap_proof *proof, const char *path, struct lyap_error *error);
/* Refuses a proof that does not cover these premises. `path` is for the message. */
int lyap_proof_match(const struct lyap_proof *proof, const char *path,
                     const struct lyap_premises *premises, struct lyap_error *error);
/* Whether damage to its level would have shown when it was loaded. */
bool lyap_proof_is_checked(const struct lyap_proof *proof);

#endif
