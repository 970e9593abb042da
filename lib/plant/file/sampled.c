/* Matrices that are sampled with a zero-order hold: x[k + 1] = A x[k] + B u[k]. */
#include "plant/file/reader.h"

#include "math/logarithm.h"

#include <math.h>

/* A step's matrix is near the identity, unless all of its modes are quick. */
#define LEAST_MEAN_DIAGONAL 0.3
/* Nor does a mode grow by more than this in a step. */
#define GREATEST_GROWTH 1.2

static bool looks_sampled(const struct lyap_table *a)
{
    double trace = 0;
    for (size_t i = 0; i < a->rows; i++)
        trace += a->value[i * (a->rows + 1)];
    return trace > LEAST_MEAN_DIAGONAL * (double)a->rows &&
           lyap_spectral_radius(a->rows, a->value) < GREATEST_GROWTH;
}

int lyap_read_sampling(struct lyap_plant_reader *reader)
{
    const struct lyap_yaml *node = lyap_yaml_get(reader->root, "dt");
    struct lyap_table *a = &reader->a.table, *b = &reader->b.table;
    double dt = 0;
    if (lyap_read_constant(reader, node, "[0, 86400]", (struct lyap_element){0}, &dt))
        return -1;
    if (dt == 0) {
        reader->plant->looks_sampled = !node && looks_sampled(a);
        return 0;
    }
    if (!a->rows)
        return lyap_yaml_fail(node, reader->error,
                              "is the period of sampled A and B, and this file has none; the "
                              "tick is clock.fast_hz, in the controller file");
    if (reader->a.uncertain || reader->b.uncertain)
        return lyap_yaml_fail(node, reader->error,
                              "sampled A and B take no parameter with a tolerance, so their "
                              "entries cannot be fitted; write them in continuous time, or put "
                              "the uncertain term in a state's 'rate', which is added to them");
    if (!lyap_undo_sampling(a->rows, b->columns, a->value, b->value, dt))
        return lyap_yaml_fail(lyap_yaml_get(reader->root, "A"), reader->error,
                              "has an eigenvalue that is 0 or negative, so no machine in "
                              "continuous time has these samples. Remove states that only delay a "
                              "signal, and declare that as sensors.delay; or sample faster");
    return 0;
}
