/* The parts of the fit to an imported policy, each against a figure that is found another way. */
#include "base/number.h"
#include "base/random.h"
#include "suites.h"
#include "train/keep/barrier_loss.h"
#include "train/keep/lbfgs.h"
#include "train/keep/regulator.h"

#define STEP 1e-5

static double rosenbrock(void *user, const double *x, double *gradient)
{
    (void)user;
    double valley = x[1] - x[0] * x[0];
    gradient[0] = -400 * valley * x[0] - 2 * (1 - x[0]);
    gradient[1] = 200 * valley;
    return x[0] > 1.01 ? INFINITY : 100 * valley * valley + lyap_square(1 - x[0]);
}

START_TEST(lbfgs_follows_a_curved_valley_beside_a_wall)
{
    double x[] = {-1.2, 1};
    ck_assert_double_lt(lyap_lbfgs(&(struct lyap_minimand){2, rosenbrock, NULL}, 150, x), 1e-10);
    ck_assert_double_eq_tol(x[1], 1, 1e-4);
}

static const double in_p[] = {1, -2, -2, 0.5}, in_k[] = {0.3, -1, 2, 0.7};

/* The weights are Q's two diagonal entries, the one off it, and R's two. */
static double lqr_measure(struct lyap_tuned_lqr *lqr, const double *w)
{
    ck_assert(lyap_tuned_lqr_solve(lqr, (double[]){w[0], w[2], w[2], w[1]}, w + 3));
    double sum = 0;
    for (size_t k = 0; k < 4; k++)
        sum += in_p[k] * lqr->p[k] + in_k[k] * lqr->k[k];
    return sum;
}

START_TEST(the_lqr_decays_and_its_adjoint_matches_differences)
{
    double a[] = {0, 1, 3, -0.2}, b[] = {0.1, 1, 1, 0}, w[] = {2, 1, 0.4, 0.5, 3};
    struct lyap_linear linear = {.states = 2, .inputs = 2, .a = a, .b = b};
    struct lyap_pool *pool = NULL;
    struct lyap_tuned_lqr lqr;
    lyap_linear_sample(&linear, 0.05);
    ck_assert(lyap_tuned_lqr_open(&lqr, &linear, 6, &pool));
    lqr_measure(&lqr, w);
    ck_assert(lyap_linear_held_decays(&linear, lqr.p, lqr.k, 6));
    double used[] = {in_p[0], in_p[1], in_p[2], in_p[3]}, in_q[4] = {0}, in_r[2] = {0};
    lyap_tuned_lqr_adjoint(&lqr, used, in_k, in_q, in_r);
    const double slope[] = {in_q[0], in_q[3], in_q[1] + in_q[2], in_r[0], in_r[1]};
    for (size_t k = 0; k < LYAP_COUNT(w); k++) {
        w[k] += 100 * STEP;
        double above = lqr_measure(&lqr, w);
        w[k] -= 200 * STEP;
        ck_assert_double_eq_tol((above - lqr_measure(&lqr, w)) / (200 * STEP), slope[k], 2e-3);
        w[k] += 100 * STEP;
    }
    lyap_pool_adopt(&pool, linear.held_a), lyap_pool_adopt(&pool, linear.held_b);
    lyap_pool_free(pool);
}

/* The envelope is anchored under its floor, and then above it. */
START_TEST(the_barrier_loss_matches_differences)
{
    const struct lyap_conditions conditions = {.alpha = 1, .shrink = exp(-0.05), .approach = 0.6};
    struct lyap_random random = lyap_random_seed(1, 0);
    double errors[4 * 20], p[] = {1, 0.2, 0.2, 0.7}, slope[4], unused[4], reach[] = {0.7, 9};
    struct lyap_kept_episode episode = {.samples = 20, .errors = errors};
    for (size_t k = 0; k < LYAP_COUNT(errors); k++) {
        errors[k] = k < 2 ? 0.1 + 0.5 * _i : 0.4 * lyap_random_normal(&random);
        episode.seconds[k / 4] = 0.025 * (double)(k - k % 4);
    }
    ck_assert_double_gt(lyap_barrier_loss(&conditions, &episode, 2, reach, p, slope), 1);
    for (size_t k = 0; k < 4; k++) {
        p[k] += STEP;
        double above = lyap_barrier_loss(&conditions, &episode, 2, reach, p, unused);
        p[k] -= 2 * STEP;
        double below = lyap_barrier_loss(&conditions, &episode, 2, reach, p, unused);
        p[k] += STEP;
        ck_assert_double_eq_tol((above - below) / (2 * STEP), slope[k], 1e-5);
    }
}

SUITE(kept_policy)
{
    tcase_add_test(tests, lbfgs_follows_a_curved_valley_beside_a_wall);
    tcase_add_test(tests, the_lqr_decays_and_its_adjoint_matches_differences);
    tcase_add_loop_test(tests, the_barrier_loss_matches_differences, 0, 2);
}
