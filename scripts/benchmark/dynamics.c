/*
 * bench-dynamics PLANT LIBRARY POINT...
 *
 * Times a plant's rates and their Jacobian at a point, by lyapd and by CasADi's generated functions
 * `rates` and `jacobian` in LIBRARY. Prints a line for each: nanoseconds, then its answer.
 */
#include "base/clock.h"
#include "base/histogram.h"
#include "base/memory.h"
#include "plant/plant.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* A call is too short to time alone. */
#define BATCH 20
#define BATCHES 500

typedef int generated(const double **arguments, double **results, long long *integer_work,
                      double *work, int memory);

struct dynamics_race {
    struct lyap_plant *plant;
    generated *rates, *jacobian;
    const double *point;
    double *work, *answer;
};

static struct lyap_error error = {"give PLANT LIBRARY POINT..."};

static void require(bool holds)
{
    if (holds)
        return;
    fprintf(stderr, "bench-dynamics: %s\n", error.text);
    exit(EXIT_FAILURE);
}

static void our_rates(struct dynamics_race *race)
{
    lyap_plant_rates(race->plant, race->work, race->point, race->answer);
}

static void our_jacobian(struct dynamics_race *race)
{
    lyap_plant_linearise(race->plant, race->work, race->point);
    lyap_plant_jacobian(race->plant, race->work, race->answer);
}

/* Code generated from scalar expressions keeps its work on the stack. */
static void their_rates(struct dynamics_race *race)
{
    race->rates(&race->point, &race->answer, NULL, NULL, 0);
}

static void their_jacobian(struct dynamics_race *race)
{
    race->jacobian(&race->point, &race->answer, NULL, NULL, 0);
}

static void print_time(struct dynamics_race *race, void (*call)(struct dynamics_race *),
                       size_t size)
{
    struct lyap_histogram *taken = lyap_alloc(1, sizeof *taken);
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t began = lyap_clock_now();
        for (int k = 0; k < BATCH; k++)
            call(race);
        lyap_histogram_add(taken, lyap_clock_now() - began);
    }
    printf("%g", (double)lyap_histogram_quantile(taken, 0.5) / BATCH);
    for (size_t i = 0; i < size; i++)
        printf(" %.17g", race->answer[i]);
    putchar('\n');
    free(taken);
}

int main(int argc, char **argv)
{
    require(argc > 3);
    struct dynamics_race race = {.plant = lyap_plant_load(argv[1], &error)};
    require(race.plant);
    size_t states = race.plant->states, size = lyap_plant_point_size(race.plant);
    void *library = dlopen(argv[2], RTLD_NOW);
    lyap_fail(&error, "give a library with both functions, and a point of %zu numbers", size);
    require(library && (size_t)argc == 3 + size);
    *(void **)&race.rates = dlsym(library, "rates");
    *(void **)&race.jacobian = dlsym(library, "jacobian");
    require(race.rates && race.jacobian);
    double *point = lyap_doubles(size);
    for (size_t v = 0; v < size; v++)
        point[v] = strtod(argv[3 + v], NULL);
    race.point = point;
    race.work = lyap_doubles(lyap_plant_work_size(race.plant));
    race.answer = lyap_doubles(size * size);
    print_time(&race, our_rates, states);
    print_time(&race, our_jacobian, states * size);
    print_time(&race, their_rates, states);
    print_time(&race, their_jacobian, states * size);
    free(point), free(race.work), free(race.answer);
    lyap_plant_free(race.plant);
    return EXIT_SUCCESS;
}
