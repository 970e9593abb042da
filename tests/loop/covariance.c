/* The estimator's quick ways against the textbook's, and against its own general one. */
#include "loop/rig.h"

#include "base/random.h"
#include "controller/tick.h"
#include "estimator/covariance.h"
#include "estimator/estimator.h"
#include "math/solve.h"

#include <stdlib.h>
#include <string.h>

/* More states than the full block holds for a plant with one input. */
#define JOINTS                                                                                     \
    "inputs: {u: {size: 13, min: -9, max: 9}}\n"                                                   \
    "states:\n"                                                                                    \
    "  q: {size: 13, setpoint: true, rate: 'v[i]'}\n"                                              \
    "  v: {size: 13, rate: 'u[i] - q[i] - v[i]'}\n"
#define STATES ((size_t)26)
#define SIZE (2 * STATES)

struct example {
    struct rig rig;
    struct lyap_estimator estimator;
    struct lyap_random random;
    double *memory, expected[SIZE * SIZE];
};

static void draw(struct example *example, size_t count, double *values)
{
    for (size_t k = 0; k < count; k++)
        values[k] = lyap_random_normal(&example->random) / 4;
}

static void open_example(struct example *example)
{
    *example = (struct example){rig_open_plant(JOINTS, ""), .random = lyap_random_seed(1, 0)};
    const struct lyap_kalman *kalman = &example->rig.setup.controller->plan->kalman;
    ck_assert_uint_eq(kalman->full_states, STATES);
    ck_assert_uint_eq(kalman->full_size, SIZE);
    example->memory = lyap_doubles(lyap_estimator_bind(&example->estimator, kalman, NULL));
    lyap_estimator_bind(&example->estimator, kalman, example->memory);
    draw(example, SIZE * SIZE, example->expected);
    lyap_mirror_lower(SIZE, example->expected, SIZE);
    for (size_t r = 0; r < SIZE; r++)
        example->expected[r * (SIZE + 1)] = 10;
    memcpy(example->estimator.filtered.covariance, example->expected, sizeof example->expected);
}

static void assert_near(size_t count, const double *found, const double *expected)
{
    size_t wrong = 0;
    for (size_t k = 0; k < count; k++)
        wrong += !(fabs(found[k] - expected[k]) < 1e-11);
    ck_assert_uint_eq(wrong, 0);
}

static void close_example(struct example *example)
{
    assert_near(SIZE * SIZE, example->estimator.filtered.covariance, example->expected);
    free(example->memory);
    rig_close(&example->rig);
}

START_TEST(the_prediction_is_the_textbook_s)
{
    static struct example example;
    static double f[SIZE * SIZE], turned[SIZE * SIZE], product[SIZE * SIZE];
    struct lyap_estimator *estimator = &example.estimator;
    open_example(&example);
    estimator->source_count = 1;
    draw(&example, SIZE * STATES, estimator->transition);
    draw(&example, STATES, estimator->sources);
    draw(&example, SIZE, estimator->own_noise);
    for (size_t r = 0; r < SIZE; r++)
        for (size_t c = 0; c < SIZE; c++)
            f[r * SIZE + c] = turned[c * SIZE + r] =
                r < STATES ? estimator->transition[c * STATES + r] : r == c;
    lyap_matmul(SIZE, SIZE, SIZE, f, example.expected, product);
    lyap_matmul(SIZE, SIZE, SIZE, product, turned, example.expected);
    for (size_t r = 0; r < SIZE; r++) {
        example.expected[r * (SIZE + 1)] += estimator->own_noise[r];
        for (size_t c = 0; r < STATES && c < STATES; c++)
            example.expected[r * SIZE + c] += estimator->sources[r] * estimator->sources[c];
    }
    lyap_covariance_predict(estimator, estimator->filtered.covariance);
    close_example(&example);
}

/* More terms than can wait, from direct readings and from expressions; once in a coast. */
START_TEST(terms_that_wait_add_up_as_if_they_had_not)
{
    static struct example example;
    struct lyap_estimator *estimator = &example.estimator;
    open_example(&example);
    estimator->head->filtered_at = _i;
    const size_t learning = _i ? SIZE : STATES + STATES / 2;
    for (size_t k = 0; k < 100; k++) {
        double gradient[SIZE] = {0}, link[SIZE], factor = k % 7 ? -0.02 : 0.02;
        gradient[k % STATES] = 1;
        draw(&example, k % 40 == 39 ? SIZE : k % 3, gradient);
        lyap_matmul(1, SIZE, SIZE, gradient, example.expected, link);
        assert_near(SIZE, lyap_covariance_row(estimator, k % SIZE),
                    example.expected + k % SIZE * SIZE);
        assert_near(SIZE, lyap_covariance_times(estimator, gradient), link);
        (factor > 0 ? lyap_covariance_widen : lyap_covariance_narrow)(estimator, fabs(factor),
                                                                      link);
        for (size_t r = 0; r < SIZE; r++)
            for (size_t c = 0; c < SIZE; c++)
                if (factor > 0 ? r < STATES && c < STATES : r < learning || c < learning)
                    example.expected[r * SIZE + c] += factor * link[r] * link[c];
    }
    lyap_covariance_settle(estimator);
    close_example(&example);
}

static void spoil_readings(uint64_t tick, struct lyap_input *input)
{
    double *y = (double *)input->y;
    if (!y)
        return;
    y[2 + tick % 96] = tick % 3 ? NAN : 1;
    y[50] += tick > 50 ? 0.1 : 0;
}

START_TEST(plain_sensors_are_taken_as_any_other)
{
    struct rig rig[2];
    for (size_t k = 0; k < 2; k++) {
        rig[k] = rig_open_actuator("");
        const struct lyap_kalman *kalman = &rig[k].setup.controller->plan->kalman;
        ck_assert_uint_eq(kalman->plain_run[2], 96);
        if (k)
            memset(kalman->plain_run, 0, kalman->plant->outputs * sizeof *kalman->plain_run);
        rig[k].edit = spoil_readings;
        rig_run(&rig[k], "{duration: 0.75, %s}", RIG_C);
    }
    for (size_t t = 0; t < rig[0].ticks; t++) {
        const struct lyap_record *quick = &rig[0].tick[t].record, *general = &rig[1].tick[t].record;
        ck_assert(quick->u[0] == general->u[0] && quick->dropped == general->dropped);
        ck_assert(t < 10 || (quick->V == general->V && quick->mismatch == general->mismatch));
    }
    rig_close(&rig[0]);
    rig_close(&rig[1]);
}

SUITE(covariance)
{
    tcase_add_test(tests, the_prediction_is_the_textbook_s);
    tcase_add_loop_test(tests, terms_that_wait_add_up_as_if_they_had_not, 0, 2);
    tcase_add_test(tests, plain_sensors_are_taken_as_any_other);
}
