/* The projection against brute force, which tries every set of active rows. */
#include "math/qp.h"
#include "base/random.h"
#include "math/solve.h"
#include "suites.h"

#include <math.h>
#include <string.h>

#define SIZE 8
#define MOST_ROWS 4

struct example {
    double target[SIZE], low[SIZE], high[SIZE], unit[SIZE];
    struct lyap_qp_row rows[MOST_ROWS];
    struct lyap_qp problem;
};

static void draw(struct example *example, struct lyap_random *random, size_t size, size_t rows)
{
    for (size_t j = 0; j < size; j++) {
        example->unit[j] = exp(lyap_random_uniform(random, -2, 2));
        example->low[j] = -example->unit[j] * lyap_random_uniform(random, 0.2, 1);
        example->high[j] = example->unit[j] * lyap_random_uniform(random, 0.2, 1);
        example->target[j] = example->unit[j] * lyap_random_normal(random);
    }
    for (size_t r = 0; r < rows; r++) {
        example->rows[r].rank = (int)r;
        example->rows[r].limit = lyap_random_uniform(random, -1.5, 0.5);
        for (size_t j = 0; j < size; j++)
            example->rows[r].normal[j] = lyap_random_normal(random) / example->unit[j];
    }
    example->problem = (struct lyap_qp){size,          example->target, example->low, example->high,
                                        example->unit, example->rows,   rows};
}

/* The point nearest to `target` with the rows of `active` exact, and each input free or at a side.
 */
static bool candidate(const struct lyap_qp *p, const double *target, unsigned active,
                      unsigned sides, double *u)
{
    double freedom[SIZE], gram[MOST_ROWS * MOST_ROWS], excess[MOST_ROWS];
    const struct lyap_qp_row *row[MOST_ROWS];
    size_t count = 0, free_count = 0;
    for (size_t j = 0; j < p->size; j++, sides /= 3) {
        const double choices[] = {target[j], p->low[j], p->high[j]};
        u[j] = choices[sides % 3];
        freedom[j] = sides % 3 ? 0 : p->unit[j] * p->unit[j];
        free_count += sides % 3 == 0;
    }
    for (size_t r = 0; r < p->row_count; r++)
        if (active >> r & 1)
            row[count++] = &p->rows[r];
    if (count > free_count)
        return false;
    memset(gram, 0, sizeof gram);
    for (size_t a = 0; a < count; a++) {
        excess[a] = lyap_qp_row_excess(row[a], p->size, u);
        for (size_t b = 0; b < count; b++)
            for (size_t j = 0; j < p->size; j++)
                gram[a * count + b] += row[a]->normal[j] * freedom[j] * row[b]->normal[j];
    }
    size_t pivot[MOST_ROWS];
    if (!lyap_lu(count, gram, pivot))
        return false;
    lyap_lu_solve(count, gram, pivot, excess);
    for (size_t a = 0; a < count; a++)
        for (size_t j = 0; j < p->size; j++)
            u[j] -= excess[a] * freedom[j] * row[a]->normal[j];
    return true;
}

static bool admissible(const struct lyap_qp *p, const double *u)
{
    for (size_t j = 0; j < p->size; j++)
        if (u[j] < p->low[j] - 1e-9 || u[j] > p->high[j] + 1e-9)
            return false;
    for (size_t r = 0; r < p->row_count; r++)
        if (lyap_qp_row_excess(&p->rows[r], p->size, u) > 1e-9)
            return false;
    return true;
}

/* The admissible candidate with the least of `goal`'s excess or, without one, of distance. */
static double search_all(const struct lyap_qp *p, const struct lyap_qp_row *goal, double *best)
{
    double least = INFINITY, u[SIZE];
    for (unsigned sides = 0; sides < (unsigned)lround(pow(3, (double)p->size)); sides++)
        for (unsigned active = 0; active < 1U << p->row_count; active++) {
            if (!candidate(p, p->target, active, sides, u) || !admissible(p, u))
                continue;
            double cost = goal ? lyap_qp_row_excess(goal, p->size, u) : 0;
            for (size_t j = 0; !goal && j < p->size; j++)
                cost += pow((u[j] - p->target[j]) / p->unit[j], 2);
            if (cost < least) {
                least = cost;
                memcpy(best, u, sizeof u);
            }
        }
    return least;
}

START_TEST(agrees_with_brute_force)
{
    size_t size = (size_t)_i, conflicts = 0;
    struct lyap_random random = lyap_random_seed(1, size);
    for (size_t n = 0; n < (size < 6 ? 60 : 4); n++) {
        struct example example;
        size_t rows = size < 6 ? 1 + n % MOST_ROWS : 3;
        double best[SIZE] = {0};
        draw(&example, &random, size, rows);
        example.rows[rows - 1].limit -= (double)(n % 2 * size);
        struct lyap_qp_solution result = lyap_qp_solve(&example.problem);
        ck_assert(result.converged);
        for (size_t r = 0; r < rows; r++) {
            example.problem.row_count = r;
            double violation = fmax(search_all(&example.problem, &example.rows[r], best), 0);
            ck_assert_double_eq_tol(result.violation[r], violation, 1e-6);
            example.rows[r].limit += violation;
            conflicts += violation > 0;
        }
        example.problem.row_count = rows;
        ck_assert(isfinite(search_all(&example.problem, NULL, best)));
        for (size_t j = 0; j < size; j++) {
            ck_assert_double_eq_tol(result.u[j], best[j], 1e-5 * example.unit[j]);
            ck_assert(result.u[j] >= example.low[j] && result.u[j] <= example.high[j]);
        }
    }
    ck_assert_uint_gt(conflicts, 0);
}

START_TEST(rows_of_one_rank_share_a_conflict)
{
    const double target = 5, low = -10, high = 10, unit = 1;
    const struct lyap_qp_row rows[] = {{{1}, -1, 1}, {{-1}, -3, 1}, {{0}, -7, 0}};
    struct lyap_qp problem = {1, &target, &low, &high, &unit, rows, 3};
    struct lyap_qp_solution result = lyap_qp_solve(&problem);
    ck_assert_double_eq_tol(result.u[0], 1, 1e-9);
    ck_assert_double_eq_tol(result.violation[1], 2, 1e-9);
    ck_assert_double_eq(result.violation[0], 7);
}

SUITE(qp)
{
    tcase_add_loop_test(tests, agrees_with_brute_force, 1, SIZE + 1);
    tcase_add_test(tests, rows_of_one_rank_share_a_conflict);
}
