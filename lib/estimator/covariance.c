#include "estimator/covariance.h"

#include "base/number.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <string.h>
#include <sys/param.h>

#define MOST_WAITING 64
/* Rounding may not take a variance below this share of what it was. */
#define LEAST_LEFT 1e-13
/* For a vector with more entries, settling P is quicker than making each row current. */
#define FEW_ENTRIES 4

/* P gains left right'. */
struct term {
    double *left, *right;
};

static size_t most_waiting(const struct lyap_kalman *kalman)
{
    return MIN(kalman->watched_count + 1, MOST_WAITING);
}

/* A spare row, then the terms' left rows, then their right ones. */
static struct term term_at(const struct lyap_estimator *estimator, size_t k)
{
    size_t size = estimator->kalman->full_size;
    double *left = estimator->product + (1 + k) * size;
    return (struct term){left, left + most_waiting(estimator->kalman) * size};
}

size_t lyap_covariance_work_size(const struct lyap_kalman *kalman)
{
    size_t leap_rows = kalman->delay >= LYAP_LEAST_LEAP ? 4 * kalman->full_size : 0;
    return MAX(MAX(kalman->full_states, leap_rows), 1 + 2 * most_waiting(kalman)) *
           kalman->full_size;
}

/* F is the identity below the states' rows G, so only those rows of P change, and their image. */
void lyap_covariance_predict(struct lyap_estimator *estimator, double *covariance)
{
    const size_t size = estimator->kalman->full_size, states = estimator->kalman->full_states;
    const double *columns = estimator->transition;
    double *moved = estimator->product; /* G P */
    lyap_block_matmul(&(struct lyap_block_matmul){states, size, size, columns, states, covariance,
                                                  size, moved, size, .transposed = true});
    lyap_block_matmul(&(struct lyap_block_matmul){states, size, states, moved, size, columns,
                                                  states, covariance, size, .lower = true});
    lyap_block_matmul(&(struct lyap_block_matmul){
        states, estimator->source_count, states, estimator->sources, states, estimator->sources,
        states, covariance, size, .transposed = true, .add = true, .lower = true});
    lyap_mirror_lower(states, covariance, size);
    for (size_t c = states; c < size; c++)
        for (size_t r = 0; r < states; r++)
            covariance[c * size + r] = covariance[r * size + c] = moved[r * size + c];
    for (size_t r = 0; r < size; r++)
        covariance[r * (size + 1)] += estimator->own_noise[r];
}

/* result = F covariance F', where `columns` is F'. */
static void carry(size_t size, const double *columns, const double *covariance, double *spare,
                  double *result)
{
    lyap_block_matmul(&(struct lyap_block_matmul){size, size, size, columns, size, covariance, size,
                                                  spare, size, .transposed = true});
    lyap_block_matmul(&(struct lyap_block_matmul){size, size, size, spare, size, columns, size,
                                                  result, size, .lower = true});
    lyap_mirror_lower(size, result, size);
}

void lyap_covariance_leap(struct lyap_estimator *estimator, double *covariance, uint64_t periods)
{
    const size_t size = estimator->kalman->full_size, states = estimator->kalman->full_states;
    const size_t square = size * size;
    double *spare = estimator->product, *carried = spare + square;
    double *columns = carried + square, *noise = columns + square; /* of 1, 2, 4, ... periods */
    memset(columns, 0, 2 * square * sizeof *columns);
    lyap_covariance_predict(estimator, noise);
    for (size_t c = 0; c < size; c++) {
        columns[c * (size + 1)] = 1;
        memcpy(columns + c * size, estimator->transition + c * states, states * sizeof *columns);
    }
    for (; periods; periods /= 2) {
        if (periods % 2) {
            carry(size, columns, covariance, spare, carried);
            for (size_t k = 0; k < square; k++)
                covariance[k] = carried[k] + noise[k];
        }
        carry(size, columns, noise, spare, carried);
        lyap_axpy(square, 1, carried, noise);
        lyap_matmul(size, size, size, columns, columns, spare);
        memcpy(columns, spare, square * sizeof *columns);
    }
}

static void current_row(const struct lyap_estimator *estimator, size_t slot, double *row)
{
    const size_t size = estimator->kalman->full_size;
    const double *stored = estimator->filtered.covariance + slot * size;
    const struct term first = term_at(estimator, 0);
    double weight[MOST_WAITING];
    for (size_t k = 0; k < estimator->waiting; k++)
        weight[k] = first.left[k * size + slot];
    memcpy(row, stored, size * sizeof *row);
    if (estimator->waiting)
        lyap_matvec_transposed_add(estimator->waiting, size, first.right, weight, row);
    row[slot] = stored[slot];
}

const double *lyap_covariance_row(struct lyap_estimator *estimator, size_t slot)
{
    current_row(estimator, slot, estimator->column);
    return estimator->column;
}

const double *lyap_covariance_times(struct lyap_estimator *estimator, const double *vector)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t size = kalman->full_size, entries = 0;
    for (size_t c = 0; c < size; c++)
        entries += vector[kalman->full[c]] != 0;
    if (entries > FEW_ENTRIES)
        lyap_covariance_settle(estimator);
    memset(estimator->column, 0, size * sizeof(double));
    for (size_t c = 0; c < size; c++) {
        if (vector[kalman->full[c]] == 0)
            continue;
        current_row(estimator, c, estimator->product);
        lyap_axpy(size, vector[kalman->full[c]], estimator->product, estimator->column);
    }
    return estimator->column;
}

void lyap_covariance_settle(struct lyap_estimator *estimator)
{
    const size_t size = estimator->kalman->full_size;
    const struct term first = term_at(estimator, 0);
    double *covariance = estimator->filtered.covariance, *diagonal = estimator->product;
    if (!estimator->waiting)
        return;
    for (size_t r = 0; r < size; r++)
        diagonal[r] = covariance[r * (size + 1)];
    lyap_block_matmul(&(struct lyap_block_matmul){size, estimator->waiting, size, first.left, size,
                                                  first.right, size, covariance, size,
                                                  .transposed = true, .add = true, .lower = true});
    lyap_mirror_lower(size, covariance, size);
    for (size_t r = 0; r < size; r++)
        covariance[r * (size + 1)] = diagonal[r];
    estimator->waiting = 0;
}

/* Terms that are symmetric only together must be settled together, so room is made for all. */
static struct term next_term(struct lyap_estimator *estimator, size_t together)
{
    if (estimator->waiting + together > most_waiting(estimator->kalman))
        lyap_covariance_settle(estimator);
    return term_at(estimator, estimator->waiting++);
}

void lyap_covariance_widen(struct lyap_estimator *estimator, double factor, const double *link)
{
    const size_t size = estimator->kalman->full_size;
    struct term term = next_term(estimator, 1);
    for (size_t r = 0; r < size; r++) {
        term.right[r] = r < estimator->kalman->full_states ? link[r] : 0;
        term.left[r] = factor * term.right[r];
        estimator->filtered.covariance[r * (size + 1)] += term.left[r] * term.right[r];
    }
}

void lyap_covariance_narrow(struct lyap_estimator *estimator, double factor, const double *link)
{
    const size_t size = estimator->kalman->full_size;
    const bool coasts = lyap_estimator_coasts(estimator);
    double *covariance = estimator->filtered.covariance;
    struct term term = next_term(estimator, 1 + coasts);
    for (size_t r = 0; r < size; r++) {
        double left = !coasts || lyap_learns(estimator, r) ? -factor * link[r] : 0;
        double *variance = &covariance[r * (size + 1)];
        *variance = lyap_max(*variance + left * link[r], LEAST_LEFT * *variance);
        term.left[r] = left;
        term.right[r] = link[r];
    }
    if (!coasts)
        return;
    term = next_term(estimator, 1);
    for (size_t r = 0; r < size; r++) {
        term.left[r] = lyap_learns(estimator, r) ? 0 : -factor * link[r];
        term.right[r] = lyap_learns(estimator, r) ? link[r] : 0;
    }
}
