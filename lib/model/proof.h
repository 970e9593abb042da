/* A proof file: a proved level of V, and what it was proved for. See lyapctl-verify(1). */
#ifndef LYAP_MODEL_PROOF_H
#define LYAP_MODEL_PROOF_H

#include "model/model.h"

#define LYAP_PROOF_AGES 5
#define LYAP_OUTLINE_POINTS 64
#define LYAP_PROOF_WORD 64

/* The files and settings on which a proof rests. */
struct lyap_premises {
    struct lyap_hash plant, model, settings;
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
    struct lyap_premises premises;
    double level;
    bool policy; /* the policy needs no repair there */
    char method[LYAP_PROOF_WORD];
    /* For people, and no part of the claim. */
    char axis[2][LYAP_PROOF_WORD];
    size_t ages;
    struct lyap_age age[LYAP_PROOF_AGES];
};

struct lyap_premises lyap_premises_of(const struct lyap_plant *plant,
                                      const struct lyap_model *model, double alpha,
                                      double tolerance, const double *setpoint);

int lyap_proof_save(const struct lyap_proof *proof, const char *path, struct lyap_error *error);
/* Unless `premises` is NULL, refuses a proof that was made for another. */
int lyap_proof_load(struct lyap_proof *proof, const char *path,
                    const struct lyap_premises *premises, struct lyap_error *error);

#endif
