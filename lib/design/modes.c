#include "design/modes.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/riccati.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Growth rates within this of zero are those of integrators. */
#define MARGINAL 1e-7
#define NAMED_STATES 3
/* A state is named if it has this share of the mode's largest entry. */
#define NAMED_SHARE 0.2

/* Rows of `vector` are left eigenvectors; a complex pair has its real part, then its imaginary. */
struct spectrum {
    size_t size;
    double *real, *imaginary, *vector;
};

static struct spectrum open_spectrum(size_t n, const double *a, bool with_vectors)
{
    struct spectrum s = {n, lyap_doubles(n), lyap_doubles(n), lyap_doubles(n * n)};
    if (!lyap_dense_eigen(n, a, s.real, s.imaginary, with_vectors ? s.vector : NULL))
        s.size = 0;
    return s;
}

static void close_spectrum(struct spectrum *spectrum)
{
    free(spectrum->real), free(spectrum->imaginary), free(spectrum->vector);
}

struct lyap_frequencies lyap_modes_frequencies(size_t states, const double *a)
{
    struct spectrum spectrum = open_spectrum(states, a, false);
    struct lyap_frequencies found = {0};
    for (size_t k = 0; k < spectrum.size; k++) {
        double frequency = hypot(spectrum.real[k], spectrum.imaginary[k]);
        bool rings = spectrum.imaginary[k] > fabs(spectrum.real[k]);
        found.fastest = fmax(found.fastest, frequency);
        if (rings && (found.oscillation == 0 || frequency < found.oscillation))
            found.oscillation = frequency;
    }
    close_spectrum(&spectrum);
    return found;
}

/* Among the modes that grow faster than `least`, the one that B moves least; `size` if none. */
static size_t weakest_mode(const struct spectrum *spectrum, size_t inputs, const double *b,
                           double least)
{
    size_t n = spectrum->size, weakest = n;
    double *effect = lyap_dense_product("NN", n, n, inputs, spectrum->vector, b), lowest = INFINITY;
    for (size_t k = 0, rows; k < n; k += rows) {
        rows = spectrum->imaginary[k] != 0 ? 2 : 1;
        double square = lyap_dot(rows * inputs, effect + k * inputs, effect + k * inputs);
        if (spectrum->real[k] > least && square < lowest)
            lowest = square, weakest = k;
    }
    free(effect);
    return weakest;
}

/* "the mode at -0.1 per second, in x and y". `place` gets where its chief state is declared. */
static struct lyap_error describe_mode(const struct spectrum *spectrum, size_t k,
                                       const struct lyap_plant *plant, struct lyap_place *place)
{
    size_t n = spectrum->size;
    const double *vector = spectrum->vector + k * n;
    double *share = lyap_doubles(n), largest = 0, growth = spectrum->real[k];
    for (size_t i = 0; i < n; i++)
        share[i] = hypot(vector[i], spectrum->imaginary[k] != 0 ? vector[n + i] : 0);
    growth = fabs(growth) < MARGINAL ? 0 : growth;
    struct lyap_error mode;
    if (spectrum->imaginary[k] != 0)
        lyap_fail(&mode, "the mode at %.3g +/- %.3gi per second, in", growth,
                  spectrum->imaginary[k]);
    else
        lyap_fail(&mode, "the mode at %.3g per second, in", growth);
    for (int named = 0; named < NAMED_STATES; named++) {
        size_t chief = 0;
        for (size_t i = 0; i < n; i++)
            chief = share[i] > share[chief] ? i : chief;
        if (!named)
            largest = share[chief], *place = plant->variable[chief].place;
        if (share[chief] < NAMED_SHARE * largest)
            break;
        lyap_fail(&mode, "%s%s %s", mode.text, named ? " and" : "", plant->variable[chief].name);
        share[chief] = 0;
    }
    free(share);
    return mode;
}

int lyap_modes_refuse_unstabilisable(const struct lyap_linear *linear, double alpha,
                                     struct lyap_error *error)
{
    const struct lyap_plant *plant = linear->plant;
    struct spectrum spectrum = open_spectrum(linear->states, linear->a, true);
    size_t k = weakest_mode(&spectrum, linear->inputs, linear->b,
                            -fmax(LYAP_LEAST_RATE_MARGIN * alpha / 2, MARGINAL));
    struct lyap_error where = lyap_context_text(plant, LYAP_CONTEXT(plant, linear->point)), mode;
    struct lyap_place place = {.file = plant->path};
    if (k < spectrum.size)
        mode = describe_mode(&spectrum, k, plant, &place);
    if (k == spectrum.size)
        lyap_fail_at(error, place,
                     "the Riccati equation has no usable solution%s: bring each "
                     "state's scale and weight nearer to its real size",
                     where.text);
    else if (spectrum.real[k] > -MARGINAL)
        lyap_fail_at(error, place,
                     "the plant is not stabilisable%s: the inputs cannot move %s. "
                     "With certificate.decay: never, constraints alone are kept",
                     where.text, mode.text);
    else
        lyap_fail_at(error, place,
                     "the plant is not stabilisable at certificate.alpha = %g%s: the "
                     "inputs cannot hasten %s; set alpha below %.3g",
                     alpha, where.text, mode.text, -2 * spectrum.real[k] / LYAP_LEAST_RATE_MARGIN);
    close_spectrum(&spectrum);
    return -1;
}

/* C', with a column for each output. */
static double *output_matrix(const struct lyap_linear *linear)
{
    const struct lyap_plant *plant = linear->plant;
    size_t n = plant->states, outputs = plant->outputs;
    double *work = lyap_doubles(lyap_plant_work_size(plant)), *c = lyap_doubles(n * outputs);
    double *gradient = lyap_doubles(lyap_plant_order(plant));
    for (size_t k = 0; k < outputs; k++) {
        lyap_plant_output_gradient(plant, work, linear->point, k, gradient);
        for (size_t i = 0; i < n; i++)
            gradient[i] *= linear->scale[i];
        double length = sqrt(lyap_dot(n, gradient, gradient));
        for (size_t i = 0; i < n && length > 0; i++)
            c[i * outputs + k] = lyap_linear_slope(gradient[i] / length);
    }
    free(work), free(gradient);
    return c;
}

static bool measures_every_state(const struct lyap_plant *plant)
{
    bool *measured = lyap_alloc(plant->states, sizeof *measured);
    for (size_t k = 0; k < plant->outputs; k++)
        if (plant->output[k].variable >= 0 && (size_t)plant->output[k].variable < plant->states)
            measured[plant->output[k].variable] = true;
    bool all = !memchr(measured, false, plant->states);
    free(measured);
    return all;
}

/* (A, C) is detectable just where (A', C') is stabilisable. */
int lyap_modes_check_detectable(const struct lyap_linear *linear, double period,
                                struct lyap_error *error)
{
    const struct lyap_plant *plant = linear->plant;
    size_t n = plant->states, outputs = plant->outputs;
    if (measures_every_state(plant))
        return 0;
    double *a = lyap_dense_transpose(n, n, linear->a), *c = output_matrix(linear);
    double *q = lyap_dense_identity(n), *r = lyap_dense_identity(outputs);
    double *p = lyap_doubles(n * n), *gain = lyap_doubles(outputs * n);
    int status = 0;
    const struct lyap_regulator dual = {n, outputs, a, c, q, r, 2 * MARGINAL, period};
    struct lyap_scratch scratch = lyap_dense_scratch(n, outputs);
    if (!lyap_riccati_definite(scratch, &dual, p, gain)) {
        struct spectrum spectrum = open_spectrum(n, a, true);
        size_t k = weakest_mode(&spectrum, outputs, c, -MARGINAL);
        if (k < spectrum.size) {
            struct lyap_place place;
            struct lyap_error mode = describe_mode(&spectrum, k, plant, &place);
            status = lyap_fail_at(error, place, "the plant is not detectable%s: no output shows %s",
                                  lyap_context_text(plant, LYAP_CONTEXT(plant, linear->point)).text,
                                  mode.text);
        }
        close_spectrum(&spectrum);
    }
    free(a), free(c), free(q), free(r), free(p), free(gain), free(scratch.next);
    return status;
}
