#include "campaign/chains.h"

#include "math/solve.h"

#include <string.h>

#define COUPLING 0.3

/* The states of a chain are given out from the top down, until only its end is left. */
struct chain_builder {
    struct chains *chains;
    struct lyap_random *random;
    size_t end, spare;
};

struct block {
    size_t output, forced;
};

/* Of unit gain. */
static struct block add_block(struct chain_builder *builder, size_t source, double slowest)
{
    double(*rates)[MOST_COLUMNS] = builder->chains->rate;
    size_t output = builder->end + builder->spare--;
    double rate = draw_log_uniform(builder->random, slowest, 10);
    if (!builder->spare || draw_chance(builder->random, 0.65)) {
        rates[output][source] = rate;
        rates[output][output] = -rate;
        return (struct block){output, output};
    }
    size_t speed = builder->end + builder->spare--;
    rates[output][speed] = rates[speed][source] = rate;
    rates[speed][output] = -rate;
    rates[speed][speed] = -2 * draw_log_uniform(builder->random, 0.05, 0.7) * rate;
    return (struct block){output, speed};
}

static void act_on(struct chains *chains, struct lyap_random *random, const struct chain *target,
                   size_t column)
{
    size_t row = target->forced[draw_whole(random, 0, target->blocks - 1)];
    chains->rate[row][column] = lyap_random_uniform(random, -COUPLING, COUPLING);
}

static void add_chain(struct chain_builder *builder, size_t input)
{
    struct chains *chains = builder->chains;
    struct lyap_random *random = builder->random;
    struct chain *chain = &chains->chain[input];
    size_t source = chains->states + input, outputs[MOST_BLOCKS] = {0}, count = 0;
    size_t wanted = draw_whole(random, 1, MOST_BLOCKS - 1), odds = draw_whole(random, 1, 10);
    *chain = (struct chain){odds <= 5   ? STABLE
                            : odds <= 8 ? INTEGRATING
                                        : UNSTABLE,
                            .end = builder->end};
    for (; count < wanted && builder->spare; count++) {
        struct block block = add_block(builder, source, 1);
        chain->forced[count] = block.forced;
        outputs[count] = source = block.output;
    }
    chain->forced[count] = chain->end;
    chain->blocks = count + 1;
    chains->rate[chain->end][source] = 1;
    chains->rate[chain->end][chain->end] = chain->kind == STABLE ? -1
                                           : chain->kind == UNSTABLE
                                               ? lyap_random_uniform(random, 0.1, 0.5)
                                               : 0;
    while (count && builder->spare) {
        struct block side = add_block(builder, outputs[draw_whole(random, 0, count - 1)], 0.5);
        act_on(chains, random, chain, side.output);
    }
}

static void couple(struct chains *chains, struct lyap_random *random)
{
    for (size_t target = 0; target < chains->inputs; target++) {
        for (size_t j = 0; j < chains->inputs; j++) {
            const struct chain *source = &chains->chain[j];
            if (j == target)
                continue;
            /* An integrator that acted on its neighbours would no longer be one. */
            size_t acting = source->blocks - (source->kind == INTEGRATING);
            size_t pick = draw_whole(random, 0, acting);
            act_on(chains, random, &chains->chain[target],
                   pick < acting ? source->forced[pick] : chains->states + j);
        }
    }
}

void chains_draw(struct chains *chains, struct lyap_random *random, size_t states, size_t inputs)
{
    *chains = (struct chains){.states = states, .inputs = inputs};
    /* Selection sampling makes each way to share out the states equally likely. */
    for (size_t cut = 1, first = 0, input = 0; cut <= states; cut++) {
        if (cut < states && draw_whole(random, 1, states - cut) > inputs - 1 - input)
            continue;
        add_chain(&(struct chain_builder){chains, random, first, cut - first - 1}, input++);
        first = cut;
    }
    couple(chains, random);
}

bool chains_hold(const struct chains *chains, const double *setpoints, double *inputs)
{
    size_t n = chains->states + chains->inputs, pivot[MOST_COLUMNS];
    double a[MOST_COLUMNS * MOST_COLUMNS] = {0}, b[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < chains->states; i++)
        memcpy(&a[i * n], chains->rate[i], n * sizeof *a);
    for (size_t j = 0; j < chains->inputs; j++) {
        a[(chains->states + j) * n + chains->chain[j].end] = 1;
        b[chains->states + j] = setpoints[j];
    }
    if (!lyap_lu(n, a, pivot))
        return false;
    lyap_lu_solve(n, a, pivot, b);
    memcpy(inputs, &b[chains->states], chains->inputs * sizeof *inputs);
    return true;
}
