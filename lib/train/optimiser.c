#include "train/optimiser.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "math/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BETA_1 0.95
#define BETA_2 0.99
#define LENGTH_MEMORY 0.95
#define CLIP 3 /* times a gradient's usual length */
#define EPSILON 1e-10
#define WIDEST_ROTATED 128 /* a longer side of a matrix keeps its own axes */
#define REFRESH_STEPS 10   /* between eigenbases */

/* The memory starts with these; each block's follows. */
enum {
    POLICY_STEPS,
    CERTIFICATE_STEPS,
    POLICY_LENGTH,
    CERTIFICATE_LENGTH,
    HEADER
};

/* One side of a block: the covariance along it, and its eigenvectors as rows. */
struct block_side {
    size_t size; /* 0 where it is not rotated */
    double *covariance, *axes;
};

struct block_memory {
    size_t rows, columns;
    double *mean, *square;
    struct block_side left, right;
};

/* The certificate keeps its own axes: its worst-case loss rises if unused directions drift. */
static size_t rotated_size(const struct lyap_block *block, size_t size)
{
    return block->of_policy && size > 1 && size <= WIDEST_ROTATED ? size : 0;
}

static size_t block_size(const struct lyap_block *block)
{
    size_t left = rotated_size(block, block->rows), right = rotated_size(block, block->columns);
    return 2 * (block->rows * block->columns + left * left + right * right);
}

size_t lyap_optimiser_size(const struct lyap_parameters *parameters)
{
    size_t size = HEADER;
    for (size_t k = 0; k < parameters->blocks; k++)
        size += block_size(&parameters->block[k]);
    return size;
}

static struct block_memory lay_out(const struct lyap_block *block, double *memory)
{
    size_t count = block->rows * block->columns;
    size_t left = rotated_size(block, block->rows), right = rotated_size(block, block->columns);
    double *sides = memory + 2 * count, *right_side = sides + 2 * left * left;
    return (struct block_memory){block->rows,
                                 block->columns,
                                 memory,
                                 memory + count,
                                 {left, sides, sides + left * left},
                                 {right, right_side, right_side + right * right}};
}

static void update_side(const struct block_side *side, const double *outer, bool refresh)
{
    double values[WIDEST_ROTATED];
    size_t count = side->size * side->size;
    for (size_t k = 0; k < count; k++)
        side->covariance[k] += (1 - BETA_2) * (outer[k] - side->covariance[k]);
    if (!refresh)
        return;
    memcpy(side->axes, side->covariance, count * sizeof *side->axes);
    lyap_dense_symmetric_eigen(side->size, side->axes, values);
}

static void update_sides(const struct block_memory *block, const double *gradient, bool refresh,
                         double *product)
{
    size_t rows = block->rows, columns = block->columns;
    if (block->left.size) {
        lyap_gemm("NT", rows, columns, rows, 1, gradient, gradient, 0, product);
        update_side(&block->left, product, refresh);
    }
    if (block->right.size) {
        lyap_gemm("TN", columns, rows, columns, 1, gradient, gradient, 0, product);
        update_side(&block->right, product, refresh);
    }
}

/* In place: into the eigenbases, or back out of them. */
static void rotate(const struct block_memory *block, bool back, double *matrix, double *product)
{
    size_t rows = block->rows, columns = block->columns, bytes = rows * columns * sizeof *matrix;
    if (block->left.size) {
        lyap_gemm(back ? "TN" : "NN", rows, rows, columns, 1, block->left.axes, matrix, 0, product);
        memcpy(matrix, product, bytes);
    }
    if (block->right.size) {
        lyap_gemm(back ? "NN" : "NT", rows, columns, columns, 1, matrix, block->right.axes, 0,
                  product);
        memcpy(matrix, product, bytes);
    }
}

/* Replaces a block's gradient with the direction of its step. */
static void find_direction(const struct block_memory *block, double steps, double *gradient)
{
    size_t count = block->rows * block->columns, left = block->left.size, right = block->right.size;
    double *product = lyap_doubles(count + left * left + right * right);
    double *rotated_gradient = lyap_doubles(count);
    update_sides(block, gradient, fmod(steps, REFRESH_STEPS) == 1, product);
    for (size_t k = 0; k < count; k++) {
        rotated_gradient[k] = gradient[k];
        gradient[k] = block->mean[k] += (1 - BETA_1) * (gradient[k] - block->mean[k]);
    }
    rotate(block, false, rotated_gradient, product);
    rotate(block, false, gradient, product);
    double mean_share = 1 - pow(BETA_1, steps), square_share = 1 - pow(BETA_2, steps);
    for (size_t k = 0; k < count; k++) {
        double square = rotated_gradient[k] * rotated_gradient[k];
        block->square[k] += (1 - BETA_2) * (square - block->square[k]);
        double mean = gradient[k] / mean_share;
        /* Just after a new basis the mean can outrun the squares, which are of the old one. */
        gradient[k] = mean / (fmax(sqrt(block->square[k] / square_share), fabs(mean)) + EPSILON);
    }
    rotate(block, true, gradient, product);
    free(rotated_gradient);
    free(product);
}

static void clip(size_t count, double *gradient, double *usual)
{
    double length = sqrt(lyap_dot(count, gradient, gradient));
    double factor = *usual > 0 && length > CLIP * *usual ? CLIP * *usual / length : 1;
    *usual = *usual > 0 ? LENGTH_MEMORY * *usual + (1 - LENGTH_MEMORY) * factor * length : length;
    for (size_t k = 0; k < count; k++)
        gradient[k] *= factor;
}

bool lyap_optimiser_step(double *memory, struct lyap_parameters *parameters, double rate,
                         bool moves_policy, double *gradient)
{
    size_t policy = parameters->policy_count;
    if (!isfinite(lyap_dot(parameters->count, gradient, gradient)))
        return false;
    if (moves_policy)
        clip(policy, gradient, &memory[POLICY_LENGTH]);
    else
        memset(gradient, 0, policy * sizeof *gradient);
    clip(parameters->count - policy, gradient + policy, &memory[CERTIFICATE_LENGTH]);
    memory[POLICY_STEPS] += moves_policy;
    memory[CERTIFICATE_STEPS]++;
    for (size_t k = 0, at = HEADER; k < parameters->blocks; k++) {
        const struct lyap_block *block = &parameters->block[k];
        struct block_memory own = lay_out(block, memory + at);
        if (moves_policy || !block->of_policy)
            find_direction(&own, memory[block->of_policy ? POLICY_STEPS : CERTIFICATE_STEPS],
                           gradient + block->at);
        at += block_size(block);
    }
    lyap_axpy(parameters->count, -rate, gradient, parameters->values);
    return true;
}
