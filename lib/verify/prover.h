/* What the two provers share: a queue of pieces, worked through in rounds on all cores. */
#ifndef LYAP_VERIFY_PROVER_H
#define LYAP_VERIFY_PROVER_H

#include "verify/bounder.h"
#include "verify/verify.h"

/* A part of the cube [-1, 1]^d. Halving keeps its numbers exact. */
struct lyap_piece {
    double floor; /* the claim holds in it wherever V is below this */
    double centre[LYAP_BOX_DIMENSIONS], half[LYAP_BOX_DIMENSIONS];
    float command[LYAP_BOX_INPUTS]; /* a guess, in half ranges from the middle */
};

#define LYAP_SMALLEST_HALF 0x1p-40
#define LYAP_JOB_PIECES 64

/* One thread's turn: it takes the one piece, and leaves those parts that it has not settled. */
struct lyap_proof_job {
    struct lyap_piece piece[LYAP_JOB_PIECES + 1];
    size_t count, examined;
    double sought; /* it may lower this, where a higher level is beyond its means */
    double least;  /* the lowest level that counts */
    struct lyap_counterexample counterexample;
};

struct lyap_prover {
    double gap;   /* the share by which the level sought stays under the lowest counterexample */
    size_t round; /* jobs in a round */
    /* A worker keeps the pool, which no other may use. */
    void *(*open)(struct lyap_pool **pool, const struct lyap_theorem *theorem,
                  enum lyap_method method, double level);
    void (*work)(void *worker, struct lyap_proof_job *job);
};

/* Branch and bound over state and operating point, with either bounder. */
extern const struct lyap_prover lyap_box_prover;
/* Linear matrix inequalities over cells of operating points. */
extern const struct lyap_prover lyap_lmi_prover;

/* Raises `finding->level` towards `finding->sought`, unless that falls under `least`. */
void lyap_branch_and_bound(const struct lyap_theorem *theorem, const struct lyap_search *given,
                           double least, int64_t start, struct lyap_finding *finding);

/* The level to seek under a counterexample. */
static inline double lyap_level_under(const struct lyap_counterexample *counterexample, double gap,
                                      double least)
{
    return fmax((1 - gap) * counterexample->V, least);
}

/* Replaces the job's last piece by its two halves. */
static inline void lyap_job_split(struct lyap_proof_job *job, size_t coordinate)
{
    struct lyap_piece *lower = &job->piece[job->count - 1], *upper = &job->piece[job->count++];
    lower->half[coordinate] /= 2;
    *upper = *lower;
    lower->centre[coordinate] -= lower->half[coordinate];
    upper->centre[coordinate] += upper->half[coordinate];
}

/* The operating points of a piece whose coordinates for them start at `first`. */
static inline void lyap_piece_cell(const struct lyap_theorem *theorem,
                                   const struct lyap_piece *piece, size_t first,
                                   struct lyap_interval *cell)
{
    for (size_t j = 0; j < theorem->coordinates; j++) {
        struct lyap_interval range = theorem->range[j];
        double centre = piece->centre[first + j], half = piece->half[first + j];
        struct lyap_interval offset = lyap_interval_scale(
            (struct lyap_interval){centre - half, centre + half}, lyap_interval_radius(range));
        cell[j] = lyap_interval_meet(
            lyap_interval_add(lyap_interval_point(lyap_interval_middle(range)), offset), range);
    }
}

#endif
