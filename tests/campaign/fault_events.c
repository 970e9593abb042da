#include "campaign/fault_events.h"

#include "campaign/chance.h"

const char *const fault_names[FAULT_KINDS] = {"spike",   "frozen-at-rest", "frozen-in-motion",
                                              "garbage", "dropout",        "reversed"};

static double draw_start(struct lyap_random *random, enum fault_kind kind,
                         const struct move_timing *timing)
{
    if (kind == FROZEN_AT_REST)
        return timing->move * lyap_random_uniform(random, 0.3, 0.9);
    if (kind == FROZEN_IN_MOTION)
        return timing->move + timing->motion * lyap_random_uniform(random, 0.1, 1);
    double start = timing->move * lyap_random_uniform(random, 0.3, 2);
    return kind == SPIKE ? round(start / timing->tick) * timing->tick : start;
}

/* 0 for a fault that stays. */
static size_t draw_ticks(struct lyap_random *random, enum fault_kind kind)
{
    if ((kind == GARBAGE || kind == DROPOUT) && draw_chance(random, 0.5))
        return draw_whole(random, 2, 20);
    return kind == SPIKE;
}

static const char *draw_effect(struct bench *bench, struct lyap_random *random,
                               enum fault_kind kind, const char *sensor, double tick)
{
    double size = draw_sign(random);
    size *= draw_log_uniform(random, 0.1, 1e5);
    switch (kind) {
    case SPIKE:
        return bench_text(bench, "bias: {'%s': %.17g}", sensor, size);
    case GARBAGE:
        return bench_text(bench, "bias: {'%s': '%.17g*sin((t/%.17g)^2) - %s'}", sensor, size, tick,
                          sensor);
    case REVERSED:
        return bench_text(bench, "bias: {'%s': '-2*%s'}", sensor, sensor);
    case DROPOUT:
        return bench_text(bench, "dead: ['%s']", sensor);
    default:
        return bench_text(bench, "stuck: ['%s']", sensor);
    }
}

struct fault_event draw_fault(struct bench *bench, struct lyap_random *random, enum fault_kind kind,
                              const char *sensor, const struct move_timing *timing)
{
    struct fault_event event = {.start = draw_start(random, kind, timing)};
    size_t ticks = draw_ticks(random, kind);
    event.keys = draw_effect(bench, random, kind, sensor, timing->tick);
    if (ticks)
        event.keys = bench_text(bench, "until: %.17g, %s",
                                event.start + (double)ticks * timing->tick, event.keys);
    return event;
}
