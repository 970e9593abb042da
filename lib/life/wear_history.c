#include "life/wear_history.h"

#include "base/memory.h"
#include "base/number.h"
#include "estimator/ranges.h"

#include <stdlib.h>
#include <string.h>

/* Before anything is seen: the declared pace, and up to four times that at two sigmas. */
#define FIRST_PACE ((struct lyap_gaussian){1, 1.5})
/* The sigma of the pace of a mended machine, as a share of the pace that it had. */
#define MENDED_SIGMA 0.3
/* These three are shares of a context's range. The error of an estimate drifts by this much, */
#define ESTIMATE_DRIFT 0.01
/* wear that goes back by this much has been mended, */
#define MENDED 0.1
/* and what lies further back than this says little of today's pace. */
#define HORIZON 0.4

static void probe_rates(const struct lyap_plant *plant, struct lyap_ageing *ageing)
{
    static const double size[LYAP_RATE_PROBES] = {0.37, 137};
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double *point = lyap_doubles(lyap_plant_point_size(plant)), rates[LYAP_MAX_CONTEXTS];
    for (size_t p = 0; p < LYAP_RATE_PROBES; p++) {
        for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
            point[v] = lyap_is_parameter(plant, v) ? plant->variable[v].initial : size[p];
        lyap_plant_context_rates(plant, work, point, rates);
        for (size_t j = 0; j < ageing->contexts; j++) {
            ageing->probe[p][j] = isfinite(rates[j]) ? rates[j] : 0;
            ageing->moves[j] |= rates[j] != 0 || ageing->direction[j];
        }
    }
    free(point), free(work);
}

struct lyap_ageing lyap_ageing_of(const struct lyap_plant *plant, double glance)
{
    struct lyap_ageing ageing = {.contexts = lyap_plant_declared_contexts(plant), .glance = glance};
    if (!ageing.contexts)
        return ageing;
    lyap_ageing_directions(plant, ageing.direction);
    for (size_t j = 0; j < ageing.contexts; j++)
        ageing.span[j] = lyap_variable_span(&LYAP_CONTEXT(plant, plant->variable)[j]);
    probe_rates(plant, &ageing);
    return ageing;
}

void lyap_wear_history_begin(struct lyap_wear_history *history, const struct lyap_ageing *ageing)
{
    *history = (struct lyap_wear_history){.block_seconds = ageing->glance};
    memcpy(history->probe, ageing->probe, sizeof history->probe);
    for (size_t j = 0; j < ageing->contexts; j++)
        history->prior[j] = FIRST_PACE;
}

bool lyap_wear_history_fits(const struct lyap_wear_history *history,
                            const struct lyap_ageing *ageing)
{
    bool fits = history->block_seconds > 0;
    for (size_t p = 0; p < LYAP_RATE_PROBES; p++)
        for (size_t j = 0; j < ageing->contexts; j++)
            fits &= fabs(history->probe[p][j] - ageing->probe[p][j]) <=
                    1e-9 * fabs(ageing->probe[p][j]);
    return fits;
}

struct lyap_line_fit lyap_wear_pace(const struct lyap_wear_history *history,
                                    const struct lyap_ageing *ageing, size_t context)
{
    double exposure[LYAP_WEAR_BLOCKS], level[LYAP_WEAR_BLOCKS];
    size_t count = 0;
    /* In the first block the estimate was still finding the machine. */
    for (size_t b = 1; b < history->count; b++, count++) {
        exposure[count] = history->block[b].mean[LYAP_WEAR_EXPOSURE][context];
        level[count] = history->block[b].mean[LYAP_WEAR_LEVEL][context];
    }
    struct lyap_line_fit fit = lyap_line_fit(
        count, exposure, level, ESTIMATE_DRIFT * ageing->span[context], history->prior[context]);
    fit.slope.mean = lyap_max(fit.slope.mean, 0);
    return fit;
}

double lyap_wear_memory(const struct lyap_wear_history *history)
{
    return LYAP_MEMORY_BLOCKS * history->block_seconds;
}

static void merge(struct lyap_wear_block *into, const struct lyap_wear_block *block,
                  size_t contexts)
{
    into->seconds += block->seconds;
    double share = block->seconds / into->seconds;
    for (size_t m = 0; m < LYAP_WEAR_MEANS; m++)
        for (size_t j = 0; j < contexts; j++)
            into->mean[m][j] += share * (block->mean[m][j] - into->mean[m][j]);
}

/* How far a wear has come since a block, as a share of its range. */
static double worn_since(const struct lyap_wear_history *history, const struct lyap_ageing *ageing,
                         size_t block, size_t j)
{
    return ageing->direction[j] *
           (history->level[j] - history->block[block].mean[LYAP_WEAR_LEVEL][j]) / ageing->span[j];
}

static void make_room(struct lyap_wear_history *history, const struct lyap_ageing *ageing)
{
    struct lyap_wear_block *block = history->block;
    bool is_stale = false;
    for (size_t j = 0; j < ageing->contexts; j++)
        is_stale |= worn_since(history, ageing, 1, j) > HORIZON;
    if (is_stale) {
        memmove(block, block + 1, --history->count * sizeof *block);
        return;
    }
    history->count /= 2;
    history->block_seconds *= 2;
    for (size_t b = 0; b < history->count; b++) {
        block[b] = block[2 * b];
        merge(&block[b], &block[2 * b + 1], ageing->contexts);
    }
}

/* The blocks describe a machine that is gone. A pace that was known is a guess for the next. */
static void start_over(struct lyap_wear_history *history, const struct lyap_ageing *ageing)
{
    for (size_t j = 0; j < ageing->contexts; j++) {
        struct lyap_gaussian pace = lyap_wear_pace(history, ageing, j).slope;
        if (ageing->direction[j] && pace.sigma < MENDED_SIGMA * pace.mean)
            history->prior[j] = (struct lyap_gaussian){pace.mean, MENDED_SIGMA * pace.mean};
    }
    history->block_seconds = ageing->glance;
    history->count = 0;
    history->age = 0;
    history->block[0] = (struct lyap_wear_block){0};
}

void lyap_wear_history_add(struct lyap_wear_history *history, const struct lyap_ageing *ageing,
                           struct lyap_wear_block *stretch, const double *pace, double smoothing)
{
    double share = history->age > 0 ? lyap_min(stretch->seconds / smoothing, 1) : 1;
    bool is_mended = false;
    for (size_t j = 0; j < ageing->contexts; j++) {
        double exposure = stretch->seconds * stretch->mean[LYAP_WEAR_DECLARED][j];
        history->exposure[j] += exposure;
        history->level[j] += isnan(pace[j]) ? 0 : pace[j] * exposure;
        stretch->mean[LYAP_WEAR_EXPOSURE][j] = history->exposure[j];
        history->level[j] += share * (stretch->mean[LYAP_WEAR_LEVEL][j] - history->level[j]);
        is_mended |=
            history->count > 1 && worn_since(history, ageing, history->count - 2, j) < -MENDED;
    }
    if (is_mended)
        start_over(history, ageing);
    history->age += stretch->seconds;
    merge(&history->block[history->count], stretch, ageing->contexts);
    if (history->block[history->count].seconds < history->block_seconds)
        return;
    if (++history->count == LYAP_WEAR_BLOCKS)
        make_room(history, ageing);
    history->block[history->count] = (struct lyap_wear_block){0};
}
