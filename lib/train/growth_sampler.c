/*
 * Metropolis chains on the density sigmoid(log(level / V) / EDGE), inside the cut. A proposal adds
 * the difference of two other chains (differential evolution), so it fits a region of any shape.
 */
#include "train/growth_sampler.h"

#include "base/number.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <string.h>

#define GROUPS 24 /* of LYAP_LANES chains */
#define CHAINS ((size_t)GROUPS * LYAP_LANES)
#define EDGE 0.1         /* its width, in log V */
#define LONGEST_JUMP 1.5 /* times the difference, over the root of the number of states */
#define MOMENTS_MEMORY 0.8
#define N LYAP_GROWN_STATES

struct lyap_growth_sampler {
    struct lyap_growth *region;
    size_t states;
    struct lyap_bptt *log_V;
    float z[GROUPS][N * LYAP_LANES];
    float slope[GROUPS][LYAP_LANES]; /* each chain's part in what a step returns */
    float floor[LYAP_LANES];
};

static struct lyap_bptt *compile(struct lyap_pool **pool, const struct lyap_batch *batch)
{
    const struct lyap_problem *problem = batch->problem;
    struct lyap_learner learner = lyap_learner_open(batch->parameters);
    struct lyap_graph *graph = learner.graph;
    struct lyap_bptt_step step = {.weights = learner.weights};
    step.fixed = lyap_graph_input(graph, 1, 2 * problem->point);
    step.carry = lyap_graph_input(graph, 1, problem->states);
    step.input = lyap_graph_input(graph, 1, 1);
    learner.scale = lyap_graph_scalar(graph, 1);
    lyap_node V = lyap_learner_clf(&learner, step.carry,
                                   lyap_problem_endpoints(problem, graph, step.fixed).context);
    step.next = lyap_graph_unary(graph, LYAP_OP_LOG, lyap_graph_add(graph, V, step.input));
    struct lyap_bptt *bptt = lyap_bptt_new(pool, graph, &step);
    lyap_learner_close(&learner);
    return bptt;
}

static double within_reach(const struct lyap_growth *region, size_t lane, size_t i, double z)
{
    return lyap_clamp(z, lyap_max(region->low[lane][i], -region->reach[i]),
                      lyap_min(region->high[lane][i], region->reach[i]));
}

struct lyap_growth_sampler *lyap_growth_sampler_new(struct lyap_pool **pool,
                                                    struct lyap_growth *region,
                                                    struct lyap_random *random)
{
    const struct lyap_batch *batch = region->batch;
    struct lyap_growth_sampler *sampler = lyap_pool_alloc(pool, 1, sizeof *sampler);
    size_t n = sampler->states = batch->problem->states;
    sampler->region = region;
    sampler->log_V = compile(pool, batch);
    double factor[N * N], normal[N] = {0};
    double level = exp(region->log_level + batch->parameters->values[batch->parameters->log_scale]);
    for (size_t i = 0; i < n; i++) {
        normal[i] = level / (double)(n + 2);
        lyap_inverse_solve(batch->inverse, lyap_grid_nodes(batch->problem->grid) / 2, normal,
                           region->moments + i * n);
        normal[i] = 0;
    }
    lyap_cholesky(n, memcpy(factor, region->moments, sizeof factor));
    for (size_t k = 0; k < CHAINS; k++)
        for (size_t i = 0; i < n; i++) {
            normal[i] = lyap_random_normal(random);
            sampler->z[k / LYAP_LANES][i * LYAP_LANES + k % LYAP_LANES] =
                (float)lyap_dot(i + 1, factor + i * n, normal);
        }
    return sampler;
}

/* A jump out of reach becomes no jump, which is the same as a refusal. */
static void propose(const struct lyap_growth_sampler *sampler, struct lyap_random *random,
                    size_t group, size_t lane, float *proposal)
{
    uint64_t bits = lyap_random_bits(random);
    const float *from = sampler->z[(bits >> 8 & 0xffff) % GROUPS] + bits % LYAP_LANES;
    const float *to = sampler->z[(bits >> 40) % GROUPS] + (bits >> 32) % LYAP_LANES;
    const float *z = sampler->z[group] + lane;
    double share = lyap_random_uniform(random, 0, LONGEST_JUMP / sqrt((double)sampler->states));
    bool inside = true;
    for (size_t i = 0, at = 0; i < sampler->states; i++, at += LYAP_LANES) {
        double next = z[at] + share * (to[at] - from[at]);
        inside &= within_reach(sampler->region, lane, i, next) == next;
        proposal[at + lane] = (float)next;
    }
    for (size_t at = 0; !inside && at < sampler->states * LYAP_LANES; at += LYAP_LANES)
        proposal[at + lane] = z[at];
}

/* 1 / the density. */
static double rarity(const struct lyap_growth *region, double log_V)
{
    return 1 + exp(lyap_min((log_V - region->log_level) / EDGE, 500));
}

static double step_group(struct lyap_growth_sampler *sampler, struct lyap_random *random,
                         size_t group)
{
    float proposal[N * LYAP_LANES], before[LYAP_LANES], after[LYAP_LANES], *z = sampler->z[group];
    double total = 0;
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        propose(sampler, random, group, lane, proposal);
    lyap_bptt_forward(sampler->log_V, z, sampler->floor, before);
    lyap_bptt_forward(sampler->log_V, proposal, sampler->floor, after);
    for (size_t lane = 0; lane < LYAP_LANES; lane++) {
        double here = rarity(sampler->region, before[lane]);
        double there = rarity(sampler->region, after[lane]);
        if (after[lane] < before[lane] || there * lyap_random_uniform(random, 0, 1) < here) {
            here = there;
            for (size_t i = 0; i < sampler->states; i++)
                z[i * LYAP_LANES + lane] = proposal[i * LYAP_LANES + lane];
        }
        double slope = (1 - 1 / here) / EDGE * 2 / (double)(sampler->states * CHAINS);
        sampler->slope[group][lane] = (float)slope;
        total += slope;
    }
    return total;
}

static void update_moments(struct lyap_growth_sampler *sampler, double stretch)
{
    size_t n = sampler->states;
    double *moments = sampler->region->moments;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++) {
            double sum = 0;
            for (size_t group = 0; group < GROUPS; group++) {
                const float *a = sampler->z[group] + i * LYAP_LANES;
                const float *b = sampler->z[group] + j * LYAP_LANES;
#pragma omp simd reduction(+ : sum)
                for (size_t lane = 0; lane < LYAP_LANES; lane++)
                    sum += (double)a[lane] * b[lane];
            }
            moments[i * n + j] = MOMENTS_MEMORY * stretch * stretch * moments[i * n + j] +
                                 (1 - MOMENTS_MEMORY) * sum / CHAINS;
        }
    lyap_mirror_lower(n, moments, n);
}

double lyap_growth_sampler_step(struct lyap_growth_sampler *sampler, struct lyap_random *random,
                                double stretch)
{
    const struct lyap_growth *region = sampler->region;
    double total = 0;
    lyap_bptt_begin(sampler->log_V, region->batch->parameters->values, LYAP_LANES,
                    region->endpoints);
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        sampler->floor[lane] = (float)region->floor;
    for (size_t group = 0; group < GROUPS; group++)
        for (size_t at = 0; at < sampler->states * LYAP_LANES; at++) {
            float *z = &sampler->z[group][at];
            *z = (float)within_reach(region, at % LYAP_LANES, at / LYAP_LANES, *z * stretch);
        }
    for (size_t group = 0; group < GROUPS; group++)
        total += step_group(sampler, random, group);
    update_moments(sampler, stretch);
    return total;
}

void lyap_growth_sampler_gradient(struct lyap_growth_sampler *sampler, double weight,
                                  double *gradient)
{
    float seed[LYAP_LANES], unused[N * LYAP_LANES];
    for (size_t group = 0; group < GROUPS; group++) {
        for (size_t lane = 0; lane < LYAP_LANES; lane++)
            seed[lane] = (float)(weight * sampler->slope[group][lane]);
        lyap_bptt_backward(sampler->log_V, sampler->z[group], sampler->floor, seed, unused);
    }
    lyap_bptt_end(sampler->log_V, gradient);
}

void lyap_growth_sampler_draw(const struct lyap_growth_sampler *sampler, struct lyap_random *random,
                              size_t lane, double *z)
{
    lyap_lane_read(sampler->z[lyap_random_bits(random) % GROUPS], lane, sampler->states, z);
}
