/*
 * bench-contest CONTROLLER MODEL           adds networks of the comparison shape to a design
 * bench-contest CONTROLLER MODEL ARRAYS    times the rivals that standard input asks for
 *
 * A request is a line "RIVAL CALLS PERIOD_NS", the rival being "ours", "plain" or an ONNX file.
 * The reply is a line of nanoseconds for each call, and one of the answers at ARRAYS' points.
 */
#include "contest.h"

#include "base/clock.h"
#include "base/memory.h"
#include "math/kernels.h"
#include "model/initialise.h"

#include <stdlib.h>
#include <string.h>

#define MOST_RIVALS 8
#define WARMING_CALLS 20

static struct lyap_error error;

static void require(bool holds)
{
    if (holds)
        return;
    fprintf(stderr, "bench-contest: %s\n", error.text);
    exit(EXIT_FAILURE);
}

static void write_model(const struct lyap_setup *setup, const char *path)
{
    const struct lyap_icnn_shape icnn = {.states = setup->plant->states,
                                         .layers = 2,
                                         .width = 64,
                                         .rectifier = LYAP_SOFTPLUS,
                                         .output = 1};
    const struct lyap_operator_shape policy = {.context_nodes = true,
                                               .layers = 3,
                                               .channels = 32,
                                               .kernel_width = 32,
                                               .head_width = 32,
                                               .readouts = 1,
                                               .output = 1};
    struct lyap_weights *weights = lyap_weights_copy(lyap_model_weights(setup->model));
    struct lyap_random random = lyap_random_seed(1, 0);
    lyap_icnn_initialise(weights, setup->plant, &icnn, &random);
    lyap_operator_initialise(weights, setup->plant, &policy, &random);
    lyap_weights_set_note(weights, "bench.scale", "%.17g", lyap_model_scale(setup->model));
    require(!lyap_weights_save(weights, path, &error));
    lyap_weights_free(weights);
}

static void race(struct rival *rival, const struct lyap_tensor *points, size_t answer_size,
                 size_t calls, int64_t period)
{
    int64_t *taken = lyap_alloc(calls, sizeof *taken);
    double *answer = lyap_doubles(answer_size), *z = lyap_doubles(points->columns);
    for (size_t k = 0; k < WARMING_CALLS; k++)
        rival->answer(rival, points->values, answer);
    for (size_t k = 0; k < calls; k++) {
        if (period)
            lyap_clock_sleep_until(lyap_clock_now() + period);
        memcpy(z, points->values + k % points->rows * points->columns, points->columns * sizeof *z);
        int64_t began = lyap_clock_now();
        rival->answer(rival, z, answer);
        taken[k] = lyap_clock_now() - began;
    }
    for (size_t k = 0; k < calls; k++)
        printf("%lld ", (long long)taken[k]);
    putchar('\n');
    for (size_t row = 0; row < points->rows; row++) {
        rival->answer(rival, points->values + row * points->columns, answer);
        for (size_t i = 0; i < answer_size; i++)
            printf("%.17g ", answer[i]);
    }
    putchar('\n');
    fflush(stdout);
    free(taken), free(answer), free(z);
}

static void serve(const struct lyap_setup *setup, const struct lyap_weights *arrays)
{
    size_t n = setup->plant->states, answer_size = ANSWER_GRADIENTS + n + setup->plant->contexts;
    char *name[MOST_RIVALS] = {0}, line[4096];
    struct rival *rival[MOST_RIVALS];
    lyap_flush_subnormals();
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line, *asked = strsep(&rest, " ");
        size_t k = 0;
        while (k < MOST_RIVALS && name[k] && strcmp(name[k], asked) != 0)
            k++;
        lyap_fail(&error, "cannot race %s", asked);
        require(rest && k < MOST_RIVALS);
        if (!name[k]) {
            name[k] = lyap_format("%s", asked);
            rival[k] = !strcmp(asked, "ours")
                           ? open_ours(setup, lyap_weights_find(arrays, "context")->values)
                       : !strcmp(asked, "plain") ? open_plain(arrays)
                                                 : open_onnxruntime(asked, n, answer_size);
        }
        size_t calls = strtoul(rest, &rest, 10);
        race(rival[k], lyap_weights_find(arrays, "points"), answer_size, calls,
             strtol(rest, NULL, 10));
    }
    for (size_t k = 0; k < MOST_RIVALS; k++)
        free(name[k]);
}

int main(int argc, char **argv)
{
    struct lyap_setup setup;
    lyap_fail(&error, "give CONTROLLER MODEL [ARRAYS]");
    require(argc == 3 || argc == 4);
    char *model = lyap_format("model=%s", argc == 4 ? argv[2] : "");
    require(!lyap_setup_open(&setup, argv[1], (const char *[]){model}, 1, &error));
    free(model);
    if (argc == 3) {
        write_model(&setup, argv[2]);
    } else {
        struct lyap_weights *arrays = lyap_weights_load(argv[3], &error);
        require(arrays);
        serve(&setup, arrays);
        lyap_weights_free(arrays);
    }
    lyap_setup_close(&setup);
    return EXIT_SUCCESS;
}
