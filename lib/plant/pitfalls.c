#include "plant/pitfalls.h"

#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

#define QUATERNION 4
#define TRIALS 3
#define ROUNDING 1e-9

/* Whether these states all move, and yet keep the sum of their squares. */
static bool turns(const double *states, const double *rates)
{
    double sum = 0, size = 0;
    for (size_t k = 0; k < QUATERNION; k++) {
        if (rates[k] == 0)
            return false;
        sum += states[k] * rates[k];
        size += fabs(states[k] * rates[k]);
    }
    return fabs(sum) <= ROUNDING * size;
}

/* The first of four states in a row that do so at random points, or NULL. */
static const struct lyap_variable *find_quaternion(const struct lyap_plant *plant)
{
    struct lyap_random random = lyap_random_seed(1, 0);
    size_t size = lyap_plant_point_size(plant);
    double *work = lyap_doubles(lyap_plant_work_size(plant)), *point = lyap_doubles(2 * size);
    int *passed = lyap_alloc(plant->states, sizeof *passed);
    const struct lyap_variable *found = NULL;
    for (int trial = 0; trial < TRIALS; trial++) {
        for (size_t v = 0; v < size; v++)
            point[v] = plant->variable[v].initial +
                       plant->variable[v].scale * lyap_random_uniform(&random, 0.1, 0.4);
        lyap_plant_rates(plant, work, point, point + size);
        for (size_t i = 0; i + QUATERNION <= plant->states && !found; i++)
            if (turns(point + i, point + size + i) && ++passed[i] == TRIALS)
                found = &plant->variable[i];
    }
    free(work), free(point), free(passed);
    return found;
}

int lyap_blame_pitfall(const struct lyap_plant *plant, struct lyap_error *error)
{
    const struct lyap_variable *q = plant->linear_in_state ? NULL : find_quaternion(plant);
    if (q)
        return lyap_fail_at(error, q->place,
                            "%s, %s, %s and %s look like a unit quaternion, whose length no input "
                            "can change. Keep only its vector part (x, y, z) as states, and put "
                            "the scalar part under 'let' as sqrt(1 - x^2 - y^2 - z^2); the bridge "
                            "sends the quaternion whose scalar part is positive",
                            q[0].name, q[1].name, q[2].name, q[3].name);
    if (plant->looks_sampled)
        return lyap_fail(error, LYAP_LOOKS_SAMPLED ". As they stand: %s", error->text);
    return -1;
}
