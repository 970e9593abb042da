#include "campaign/generator.h"

#include "campaign/chains.h"

#define MOST_HZ 20000
#define GAIN_ERROR 0.2
#define MOST_HOLDING 0.8 /* of an input's limit */

/* All but `seconds` and `unit` is for sizes of 1. */
struct draft {
    struct lyap_random random;
    struct chains chains;
    double setpoint[MOST_CHAINS], limit[MOST_CHAINS], gain[MOST_CHAINS], load[MOST_CHAINS];
    double seconds, unit[MOST_COLUMNS];
    size_t outputs;
};

static void draw_drives(struct draft *draft)
{
    struct lyap_random *random = &draft->random;
    for (size_t j = 0; j < draft->chains.inputs; j++) {
        draft->setpoint[j] = draw_sign(random);
        draft->setpoint[j] *= lyap_random_uniform(random, 0.2, 0.5);
        draft->limit[j] = lyap_random_uniform(random, 2, 5);
        draft->gain[j] = 1 + GAIN_ERROR * draw_sign(random);
        draft->load[j] = lyap_random_uniform(random, -0.3, 0.3) * draft->limit[j];
    }
}

static bool has_headroom(const struct draft *draft)
{
    double held[MOST_CHAINS];
    bool fits = chains_hold(&draft->chains, draft->setpoint, held);
    for (size_t j = 0; j < draft->chains.inputs && fits; j++)
        fits = fabs(held[j] - draft->load[j]) <= MOST_HOLDING * draft->gain[j] * draft->limit[j];
    return fits;
}

/* A machine is drawn again only if its true steady command would be too near an input's limit. */
static void draw_machine(struct draft *draft)
{
    struct lyap_random *random = &draft->random;
    size_t states = draw_whole(random, 2, MOST_STATES);
    size_t inputs = draw_whole(random, 1, states < MOST_CHAINS ? states : MOST_CHAINS);
    do {
        chains_draw(&draft->chains, random, states, inputs);
        draw_drives(draft);
    } while (!has_headroom(draft));
    draft->seconds = draw_log_uniform(random, 1e-3, 3600);
    for (size_t k = 0; k < states + inputs; k++)
        draft->unit[k] = draw_log_uniform(random, 1e-3, 1e3);
}

/* NaN for a state that has none. */
static double setpoint_of(const struct draft *draft, size_t state)
{
    for (size_t j = 0; j < draft->chains.inputs; j++)
        if (draft->chains.chain[j].end == state)
            return draft->setpoint[j] * draft->unit[state];
    return NAN;
}

static void print_state(struct draft *draft, size_t i, FILE *out)
{
    size_t states = draft->chains.states, terms = 0;
    double guessed_scale = draft->unit[i] * draw_log_uniform(&draft->random, 0.5, 2);
    fprintf(out, "  x%zu:\n    scale: %.4g\n", i, guessed_scale);
    if (!isnan(setpoint_of(draft, i)))
        fprintf(out, "    setpoint: %.4g\n", setpoint_of(draft, i));
    fputs("    rate:", out);
    for (size_t k = 0; k < states + draft->chains.inputs; k++) {
        double rate = draft->chains.rate[i][k] * draft->unit[i] / draft->unit[k] / draft->seconds;
        if (rate != 0)
            fprintf(out, "%s (%.6g)*%c%zu", terms++ ? " +" : "", rate, k < states ? 'x' : 'u',
                    k < states ? k : k - states);
    }
    fputc('\n', out);
}

/* Each setpoint has a sensor, and so has a third of the other states. */
static void print_sensor(struct draft *draft, size_t i, FILE *out)
{
    struct lyap_random *random = &draft->random;
    if (isnan(setpoint_of(draft, i)) && !draw_chance(random, 1.0 / 3))
        return;
    double noise = draft->unit[i] * draw_log_uniform(random, 1e-4, 5e-3);
    double resolution = draw_chance(random, 0.25) ? noise * lyap_random_uniform(random, 1, 4) : 0;
    fprintf(out, "  x%zu: {noise: %.4g, resolution: %.4g}\n", i, noise, resolution);
    draft->outputs++;
}

static void print_plant(struct draft *draft, FILE *out)
{
    size_t states = draft->chains.states;
    fputs("inputs:\n", out);
    for (size_t j = 0; j < draft->chains.inputs; j++) {
        double limit = draft->limit[j] * draft->unit[states + j];
        fprintf(out, "  u%zu: {min: %.4g, max: %.4g}\n", j, -limit, limit);
    }
    fputs("states:\n", out);
    for (size_t i = 0; i < states; i++)
        print_state(draft, i, out);
    fputs("outputs:\n", out);
    for (size_t i = 0; i < states; i++)
        print_sensor(draft, i, out);
}

static void print_scenario(struct draft *draft, FILE *out)
{
    fputs("sensors: {noise: declared}\nstart:\n", out);
    for (size_t i = 0; i < draft->chains.states; i++)
        fprintf(out, "  x%zu: 0\n", i);
    fputs("gain:\n", out);
    for (size_t j = 0; j < draft->chains.inputs; j++)
        fprintf(out, "  u%zu: %g\n", j, draft->gain[j]);
    fputs("load:\n", out);
    for (size_t j = 0; j < draft->chains.inputs; j++)
        fprintf(out, "  u%zu: %.4g\n", j, draft->load[j] * draft->unit[draft->chains.states + j]);
}

static char *text_of(struct bench *bench, struct draft *draft,
                     void (*print)(struct draft *, FILE *))
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    print(draft, out);
    fclose(out);
    return lyap_pool_adopt(&bench->pool, text);
}

static const char *kind_of(const struct chains *chains)
{
    static const char *const names[] = {"stable", "integrating", "unstable"};
    enum chain_kind kind = STABLE;
    for (size_t j = 0; j < chains->inputs; j++)
        kind = chains->chain[j].kind > kind ? chains->chain[j].kind : kind;
    return names[kind];
}

int generate_machine(struct bench *bench, const char *name, struct random_machine *machine)
{
    struct draft draft = {.random = runner_random(bench->runner, name)};
    draw_machine(&draft);
    double hertz = fmin(draw_log_uniform(&draft.random, 20, 100) / draft.seconds, MOST_HZ);
    char *controller =
        bench_text(bench, "plant: %s-plant.yaml\nclock: {fast_hz: %.4g}\n", name, hertz);
    char *plant = text_of(bench, &draft, print_plant);
    char *scenario = bench_text(bench, "seed: %" PRIu64 "\n%s", bench->runner->seed,
                                text_of(bench, &draft, print_scenario));
    *machine = (struct random_machine){
        .kind = kind_of(&draft.chains),
        .states = draft.chains.states,
        .inputs = draft.chains.inputs,
        .outputs = draft.outputs,
        .time_scale = draft.seconds,
        .controller = bench_write(bench, name, controller),
        .scenario = bench_write(bench, bench_text(bench, "%s-scenario", name), scenario)};
    bool written = bench_write(bench, bench_text(bench, "%s-plant", name), plant);
    return written && machine->controller && machine->scenario ? 0 : -1;
}
