/* The projection against brute force, which tries every set of active rows. */
#include "math/qp.h"
#include "base/memory.h"
#include "base/random.h"
#include "math/solve.h"
#include "suites.h"

#include <math.h>
#include <string.h>

#define SIZE LYAP_QP_MAX_SIZE
#define MOST_SEARCHED 8
#define MANY_ROWS 200
#define MOST_ROWS 4

struct example {
    double target[SIZE], low[SIZE], high[SIZE], unit[SIZE];
    double normals[MANY_ROWS * SIZE], work[4096];
    struct lyap_qp_row rows[MANY_ROWS];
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
        example->rows[r].rank = (int)(r % LYAP_QP_RANKS);
        example->rows[r].key = (uint32_t)r;
        example->rows[r].limit = lyap_random_uniform(random, -1.5, 0.5);
        for (size_t j = 0; j < size; j++)
            example->normals[r * size + j] = lyap_random_normal(random) / example->unit[j];
    }
    example->problem =
        (struct lyap_qp){size,          example->target,  example->low,  example->high,
                         example->unit, example->normals, example->rows, rows,
                         example->work};
    ck_assert_uint_le(lyap_qp_work_size(size, rows), LYAP_COUNT(example->work));
}

/*
 * The point nearest to `target` with the rows of `active` exact, and each input free or at a side.
 */
static bool candidate(const struct lyap_qp *p, const double *target, unsigned active,
                      unsigned sides, double *u)
{
    double freedom[SIZE], gram[MOST_ROWS * MOST_ROWS], excess[MOST_ROWS];
    size_t row[MOST_ROWS];
    size_t count = 0, free_count = 0;
    for (size_t j = 0; j < p->size; j++, sides /= 3) {
        const double choices[] = {target[j], p->low[j], p->high[j]};
        u[j] = choices[sides % 3];
        freedom[j] = sides % 3 ? 0 : p->unit[j] * p->unit[j];
        free_count += sides % 3 == 0;
    }
    for (size_t r = 0; r < p->row_count; r++)
        if (active >> r & 1)
            row[count++] = r;
    if (count > free_count)
        return false;
    memset(gram, 0, sizeof gram);
    for (size_t a = 0; a < count; a++) {
        excess[a] = lyap_qp_row_excess(p, row[a], u);
        for (size_t b = 0; b < count; b++)
            for (size_t j = 0; j < p->size; j++)
                gram[a * count + b] += p->normals[row[a] * p->size + j] * freedom[j] *
                                       p->normals[row[b] * p->size + j];
    }
    size_t pivot[MOST_ROWS];
    if (!lyap_lu(count, gram, pivot))
        return false;
    lyap_lu_solve(count, gram, pivot, excess);
    for (size_t a = 0; a < count; a++)
        for (size_t j = 0; j < p->size; j++)
            u[j] -= excess[a] * freedom[j] * p->normals[row[a] * p->size + j];
    return true;
}

static bool admissible(const struct lyap_qp *p, const double *u)
{
    for (size_t j = 0; j < p->size; j++)
        if (u[j] < p->low[j] - 1e-9 || u[j] > p->high[j] + 1e-9)
            return false;
    for (size_t r = 0; r < p->row_count; r++)
        if (lyap_qp_row_excess(p, r, u) > 1e-9)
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
            double cost = goal ? lyap_qp_row_excess(p, (size_t)(goal - p->rows), u) : 0;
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
        struct lyap_qp_solution result;
        lyap_qp_solve(&example.problem, NULL, &result);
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
    double normals[] = {1, -1, 0}, work[32];
    const struct lyap_qp_row rows[] = {{-1, 1, 0}, {-3, 1, 0}, {-7, 0, 0}};
    struct lyap_qp problem = {1, &target, &low, &high, &unit, normals, rows, 3, work};
    struct lyap_qp_solution result;
    lyap_qp_solve(&problem, NULL, &result);
    ck_assert_double_eq_tol(result.u[0], 1, 1e-9);
    ck_assert_double_eq_tol(result.violation[1], 2, 1e-9);
    ck_assert_double_eq(result.violation[0], 7);
}

static void assert_same(const struct lyap_qp *p, const struct lyap_qp_solution *a,
                        const struct lyap_qp_solution *b)
{
    ck_assert(a->converged && b->converged);
    for (size_t r = 0; r < p->row_count; r++)
        ck_assert_double_le(lyap_qp_row_excess(p, r, b->u), b->violation[p->rows[r].rank] + 1e-8);
    for (int rank = 0; rank < LYAP_QP_RANKS; rank++)
        ck_assert_double_eq_tol(a->violation[rank], b->violation[rank], 1e-5);
    for (size_t j = 0; j < p->size; j++)
        ck_assert_double_eq_tol(a->u[j], b->u[j], 1e-5 * p->unit[j]);
}

/* Cold, warm, from nonsense, and a few rows at a time in memory that moves between the calls. */
START_TEST(every_start_leads_to_one_answer)
{
    static const size_t sizes[] = {1, 2, 3, 7, 16, SIZE};
    static struct example example;
    static double moved[LYAP_COUNT(example.work)];
    struct lyap_qp *p = &example.problem;
    struct lyap_random random = lyap_random_seed(2, (uint64_t)_i);
    const bool feasible = _i % 2;
    for (size_t n = 0; n < 10; n++) {
        struct lyap_qp_solution cold, other;
        uint64_t warm[SIZE];
        draw(&example, &random, sizes[_i / 2], MANY_ROWS);
        for (size_t r = 0; r < MANY_ROWS && feasible; r++)
            example.rows[r].limit += 1.5;
        lyap_qp_solve(p, NULL, &cold);
        ck_assert(feasible == (cold.violation[LYAP_QP_RANKS - 1] == 0));
        lyap_qp_active_set(p, warm);
        lyap_qp_solve(p, warm, &other);
        assert_same(p, &cold, &other);
        ck_assert(!feasible || other.iterations == 0);
        for (size_t j = 0; j < p->size; j++)
            warm[j] = (uint64_t)lyap_random_uniform(&random, 0, 2 * MANY_ROWS);
        lyap_qp_solve(p, warm, &other);
        assert_same(p, &cold, &other);
        p->row_count = 0;
        lyap_qp_solve(p, NULL, &other);
        while (p->row_count < MANY_ROWS) {
            p->work = memcpy(p->work == moved ? example.work : moved, p->work, sizeof moved);
            p->row_count += MANY_ROWS / 10;
            lyap_qp_resume(p, &other);
        }
        assert_same(p, &cold, &other);
        lyap_qp_resume(p, &other);
        ck_assert_uint_eq(other.iterations, 0);
    }
}

/* Pairs of rows that are opposite but for rounding need relaxations in the last place. */
START_TEST(nearly_opposite_rows_do_not_make_it_go_round)
{
    static struct example example;
    const size_t size = 3, pairs = 30;
    struct lyap_random random = lyap_random_seed(3, 0);
    size_t capped = 0;
    for (size_t n = 0; n < 2000; n++) {
        double *normal = example.normals, slant = pow(10, lyap_random_uniform(&random, -9, -6));
        draw(&example, &random, size, 2 * pairs);
        for (size_t k = 0; k < pairs * size; k++) {
            normal[k] = round(lyap_random_uniform(&random, -1, 1)) / example.unit[k % size];
            normal[pairs * size + k] = -normal[k] * (1 + slant * lyap_random_normal(&random));
            example.rows[pairs + k / size].limit = -(example.rows[k / size].limit /= 2);
        }
        struct lyap_qp_solution result;
        lyap_qp_solve(&example.problem, NULL, &result);
        capped += !result.converged;
    }
    ck_assert_uint_le(capped, 3); /* about one in 10,000 is slow enough to reach the cap */
}

SUITE(qp)
{
    tcase_add_test(tests, nearly_opposite_rows_do_not_make_it_go_round);
    tcase_add_loop_test(tests, agrees_with_brute_force, 1, MOST_SEARCHED + 1);
    tcase_add_loop_test(tests, every_start_leads_to_one_answer, 0, 12);
    tcase_add_test(tests, rows_of_one_rank_share_a_conflict);
}
