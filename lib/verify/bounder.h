/*
 * Two sound ways to bound a tape over a box. The box's coordinates e each run from -1 to 1, and
 * the tape's inputs are lines in them.
 */
#ifndef LYAP_VERIFY_BOUNDER_H
#define LYAP_VERIFY_BOUNDER_H

#include "graph/intervals/tape.h"

#define LYAP_BOX_DIMENSIONS 12
#define LYAP_BOX_INPUTS 12
/* A model of the command's effect takes one more for each input. */
#define LYAP_BOX_COORDINATES (LYAP_BOX_DIMENSIONS + LYAP_BOX_INPUTS)

/* A value within `radius` of centre + slope . e, and also within `range`. */
struct lyap_affine {
    double centre, radius;
    double slope[LYAP_BOX_COORDINATES];
    struct lyap_interval range;
};

/* A value within `radius` of centre + slope . e + e' quadratic e. */
struct lyap_enclosure {
    double centre, radius;
    double slope[LYAP_BOX_COORDINATES];
    double quadratic[LYAP_BOX_COORDINATES][LYAP_BOX_COORDINATES]; /* the lower triangle */
    double attribution[LYAP_BOX_COORDINATES]; /* roughly, each coordinate's part in the radius */
};

/* A workspace is for one thread, and is released with free(). */
struct lyap_bounder {
    void *(*open)(const struct lyap_tape *tape, size_t dimensions);
    /* False where some step may be undefined or infinite in the box; then nothing may be read. */
    bool (*run)(void *workspace, const struct lyap_affine *inputs);
    void (*enclose)(void *workspace, size_t output, struct lyap_enclosure *enclosure);
    struct lyap_interval (*range)(const void *workspace, size_t output);
};

/* Outward-rounded intervals, carried forward with their expansion about the box's centre. */
extern const struct lyap_bounder lyap_interval_bounder;
/* The same to first order only, which is enough for ranges and derivatives. */
extern const struct lyap_bounder lyap_slope_bounder;
/* Each step relaxed about a parabola; these are substituted backward from an output, as in CROWN.
 */
extern const struct lyap_bounder lyap_linear_bounder;

/*
 * After the slope bounder's run. Where each input is a flat line, and one also has a slope of 1
 * in a coordinate, this holds the output's derivative in that input over all their ranges.
 */
struct lyap_interval lyap_slope_bounder_slope(const void *workspace, size_t output,
                                              size_t coordinate);

/* After the linear bounder's run: an output's line, which is cheaper than its enclosure. */
struct lyap_affine lyap_linear_bounder_line(const void *workspace, size_t output);

/* Any value in `range`, whatever the coordinates. */
struct lyap_affine lyap_affine_flat(struct lyap_interval range);
/* The value that runs over `range` with one coordinate. */
struct lyap_affine lyap_affine_along(struct lyap_interval range, size_t coordinate);

/* total = base + weight term, with the rounding added to the radius. */
void lyap_enclosure_add(size_t dimensions, const struct lyap_enclosure *base, double weight,
                        const struct lyap_enclosure *term, struct lyap_enclosure *total);
void lyap_enclosure_set(size_t dimensions, double value, struct lyap_enclosure *enclosure);
/* Its polynomial at a point of the box. */
double lyap_enclosure_at(size_t dimensions, const struct lyap_enclosure *enclosure,
                         const double *e);
/*
 * An upper bound over the box, which is not refined once it is at most `enough`. Infinite if the
 * enclosure is not finite. Otherwise `worst`, unless NULL, gets a point that comes near it.
 */
double lyap_enclosure_ceiling(size_t dimensions, const struct lyap_enclosure *enclosure,
                              double enough, double *worst);

#endif
