/* Plants rewritten in other units, whose designs must not depend on them. */
#include "suites.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "config/yaml.h"
#include "controller/query.h"
#include "design/setup.h"
#include "sim/episode.h"
#include "verify/check/details.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RANDOM_PLANTS 40
#define MOST_VARIABLES 128
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* Each state and input of the new plant is `factor` times that of `plant`. */
struct rewrite {
    const struct lyap_plant *plant;
    double factor[MOST_VARIABLES];
    bool with_scales;
    FILE *out;
};

static struct rewrite draw_units(const struct lyap_plant *plant, uint64_t seed, bool with_scales)
{
    struct rewrite r = {.plant = plant, .with_scales = with_scales};
    struct lyap_random random = lyap_random_seed(seed, 1);
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        bool context = v >= plant->states && v < lyap_plant_order(plant);
        double power = lyap_clamp(lyap_random_uniform(&random, -9, 9), -6, 6);
        r.factor[v] = plant->variable[v].index ? r.factor[v - 1] : context ? 1 : pow(10, power);
    }
    return r;
}

static double factor_of(const struct rewrite *r, const char *name, size_t length)
{
    for (size_t v = 0; v < lyap_plant_point_size(r->plant); v++) {
        const char *group = r->plant->variable[v].group;
        if (strlen(group) == length && !strncmp(group, name, length))
            return r->factor[v];
    }
    return 1;
}

/* Divides each variable by its factor. In these plants no index holds a variable or a bracket. */
static void write_expression(const struct rewrite *r, const char *text)
{
    for (size_t length; *text; text += length) {
        length = strspn(text, LETTERS);
        double factor = factor_of(r, text, length);
        if (factor == 1) {
            length += !length;
            fprintf(r->out, "%.*s", (int)length, *text == '\n' ? " " : text);
        } else {
            length += text[length] == '[' ? strcspn(text + length, "]") + 1 : 0;
            fprintf(r->out, "(%.*s/%.17g)", (int)length, text, factor);
        }
    }
}

static void write_value(const struct rewrite *r, const struct lyap_yaml *node, double factor)
{
    if (node->kind == LYAP_YAML_LIST) {
        for (size_t k = 0; k < node->count; k++) {
            fputs(k ? ", " : "[", r->out);
            write_value(r, &node->child[k], factor);
        }
        fputc(']', r->out);
    } else if (factor == 0 || !strcmp(node->text, "true")) {
        fprintf(r->out, "\"%s\"", node->text);
    } else {
        fprintf(r->out, "\"%.17g*(", factor);
        write_expression(r, node->text);
        fputs(")\"", r->out);
    }
}

/* A variable, or an output that is one. */
static void write_variable(const struct rewrite *r, const struct lyap_yaml *entry, bool is_state)
{
    double factor = factor_of(r, entry->key, strlen(entry->key));
    fputc('{', r->out);
    if (is_state && r->with_scales && !lyap_yaml_get(entry, "scale"))
        fprintf(r->out, "scale: %.17g, ", factor);
    for (const struct lyap_yaml *key = entry->child; key < entry->child + entry->count; key++) {
        if (is_state && !r->with_scales && !strcmp(key->key, "scale"))
            continue;
        fprintf(r->out, "%s: ", key->key);
        write_value(r, key, strstr("unit size period", key->key) ? 0 : factor);
        fputs(", ", r->out);
    }
    fputc('}', r->out);
}

static void write_plant(const struct rewrite *r, const struct lyap_yaml *root)
{
    for (const struct lyap_yaml *part = root->child; part < root->child + root->count; part++) {
        fprintf(r->out, "%s:\n", part->key);
        for (size_t k = 0; k < part->count; k++) {
            const struct lyap_yaml *entry = &part->child[k];
            fprintf(r->out, "  %s: ", entry->key);
            if (entry->kind == LYAP_YAML_MAP)
                write_variable(r, entry, !strcmp(part->key, "states"));
            else
                write_value(r, entry, strcmp(part->key, "let") ? 0 : 1);
            fputc('\n', r->out);
        }
    }
}

static char *rewritten(struct rewrite *r, const char *text)
{
    struct lyap_error error;
    struct lyap_yaml_file *file = lyap_yaml_parse("plant", text, strlen(text), &error);
    ck_assert_msg(file, "%s", error.text);
    char *result;
    size_t size;
    r->out = open_memstream(&result, &size);
    write_plant(r, &file->root);
    fclose(r->out);
    lyap_yaml_free(file);
    return result;
}

/* With `weighed`, the weights and a bound are given, as 1 and 0.02 in the first plant's units. */
static int open_plant(struct lyap_setup *setup, const char *plant, const struct rewrite *weighed,
                      const char *setting, struct lyap_error *error)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "plant: %s\n", scratch_file("plant.yaml", plant));
    if (weighed) {
        const struct lyap_plant *p = weighed->plant;
        fprintf(out, "certificate: {bound: {%s: %.17g}}\nweights:\n", p->variable->group,
                0.02 * weighed->factor[0]);
        for (size_t v = 0; v < lyap_plant_point_size(p); v += p->variable[v].size)
            if (v < p->states || v >= p->states + p->contexts)
                fprintf(out, "  %s: %.17g\n", p->variable[v].group, pow(weighed->factor[v], -2));
    }
    fclose(out);
    int status = lyap_setup_open(setup, scratch_file("controller.yaml", text), &setting,
                                 setting != NULL, error);
    free(text);
    return status;
}

static struct lyap_setup checked(const char *plant, const struct rewrite *weighed)
{
    struct lyap_setup setup;
    struct lyap_error error;
    FILE *out = fopen(scratch_file("review", NULL), "we");
    ck_assert_msg(!open_plant(&setup, plant, weighed, NULL, &error) &&
                      !lyap_check_controller(setup.controller, out, &error),
                  "%s in\n%.3000s", error.text, plant);
    fclose(out);
    return setup;
}

/* A chain from the first input to the setpoint makes it controllable, and the far end shows all. */
static char *random_plant(uint64_t seed)
{
    struct lyap_random random = lyap_random_seed(seed, 0);
    size_t n = 2 + seed % 4, size;
    char *text;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "inputs:\n  u: {min: -50, max: 50}\n%sstates:\n",
            seed % 3 ? "" : "  w: {min: -20, max: 20}\n");
    for (size_t i = 0; i < n; i++) {
        fprintf(out, "  x%zu: {%srate: ", i, i ? "" : "setpoint: 0.1, ");
        for (size_t j = 0; j <= i; j++)
            if (lyap_random_bits(&random) % 2)
                fprintf(out, "%.3f*x%zu + ", 2 * lyap_random_normal(&random), j);
        fprintf(out, "%s%.3f*", seed % 3 == 0 && i == 1 ? "w + " : "",
                lyap_random_uniform(&random, 1, 4));
        if (i + 1 < n)
            fprintf(out, "x%zu}\n", i + 1);
        else
            fputs("u}\n", out);
    }
    fputs(seed % 2 ? "outputs:\n  x0: {noise: 1e-4}\n" : "", out);
    fclose(out);
    return text;
}

static const char *const shipped[] = {
    "conf/starter/plant.yaml",    "conf/plants/cart-pole.yaml", "conf/plants/dc-motor.yaml",
    "conf/plants/gearmotor.yaml", "conf/plants/grid.yaml",      "conf/plants/torque-pendulum.yaml",
    "conf/plants/actuator.yaml"};

static char *plant_text(int number)
{
    size_t size;
    if (number >= (int)LYAP_COUNT(shipped))
        return random_plant((uint64_t)number);
    return lyap_file_read(source_path(shipped[number]), 1 << 16, &size, &(struct lyap_error){""});
}

static struct lyap_plant *parsed(const char *text)
{
    struct lyap_error error;
    struct lyap_plant *plant = lyap_plant_parse("plant", text, strlen(text), &error);
    ck_assert_msg(plant, "%s", error.text);
    return plant;
}

static void expect_close(double value, double expected, double size)
{
    ck_assert_double_eq_tol(value, expected, 1e-5 * size);
}

/* V and the LQR's command at a point of the first plant, in its units. */
static double ask(const struct lyap_setup *setup, const struct rewrite *r, const double *first,
                  double *command)
{
    const struct lyap_plant *plant = setup->plant;
    struct lyap_query *query = lyap_query_new(setup->controller);
    struct lyap_answer answer;
    double point[MOST_VARIABLES];
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        point[v] = first[v] * (r ? r->factor[v] : 1);
    lyap_query_policy(query, LYAP_POLICY_LQR, point, NULL, command, NULL);
    for (size_t j = 0; j < plant->inputs && r; j++)
        command[j] /= r->factor[lyap_plant_order(plant) + j];
    lyap_query_certificate(query, point, NULL, &answer);
    lyap_query_free(query);
    return answer.V;
}

static void expect_same_design(const struct lyap_setup *first, const struct lyap_setup *second,
                               const struct rewrite *r)
{
    const struct lyap_plant *plant = first->plant;
    struct lyap_random random = lyap_random_seed(2, 0);
    double point[MOST_VARIABLES], ours[LYAP_MAX_INPUTS], theirs[LYAP_MAX_INPUTS];
    for (size_t i = 0; i < plant->states; i++) {
        double bound = lyap_controller_bound(first->controller, i);
        expect_close(lyap_controller_bound(second->controller, i) / r->factor[i], bound, bound);
        expect_close(lyap_plant_nominal(second->plant)[i] / r->factor[i],
                     lyap_plant_nominal(plant)[i], bound);
    }
    for (int trial = 0; trial < 20; trial++) {
        memcpy(point, lyap_plant_nominal(plant), lyap_plant_point_size(plant) * sizeof *point);
        for (size_t i = 0; i < plant->states; i++)
            point[i] += lyap_random_normal(&random) * lyap_controller_bound(first->controller, i);
        double V = ask(first, NULL, point, ours);
        expect_close(ask(second, r, point, theirs), V, V);
        for (size_t j = 0; j < plant->inputs; j++)
            expect_close(theirs[j], ours[j], 0.1 + fabs(ours[j]));
    }
}

static struct lyap_score release(const struct lyap_setup *setup, double factor)
{
    struct lyap_error error;
    char *text = lyap_format("{duration: 2, sensors: {noise: declared}, start: {\"%s\": %.17g}}",
                             setup->plant->variable->name,
                             lyap_plant_nominal(setup->plant)[0] + 0.05 * factor);
    struct lyap_scenario *scenario =
        lyap_scenario_parse("release", text, setup->config, setup->plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    struct lyap_score score =
        lyap_episode_run(&(struct lyap_episode){scenario, setup->controller, .number = 0});
    lyap_scenario_free(scenario);
    free(text);
    return score;
}

START_TEST(with_scales_the_loop_is_the_same)
{
    char *text = plant_text(_i);
    struct lyap_setup first = checked(text, NULL);
    struct rewrite r = draw_units(first.plant, (uint64_t)_i, true);
    char *other = rewritten(&r, text);
    struct lyap_setup second = checked(other, NULL);
    expect_same_design(&first, &second, &r);
    struct lyap_score ours = release(&first, 1), theirs = release(&second, r.factor[0]);
    /* Under dry friction even rounding changes where a shaft sticks. */
    double tolerance = first.plant->has_jumps ? 0.1 : 1e-3;
    ck_assert_double_eq_tol(theirs.rmse / r.factor[0], ours.rmse, tolerance * ours.rmse);
    ck_assert_double_eq_tol(theirs.certified, ours.certified, 100 * tolerance);
    ck_assert_uint_eq(theirs.alarms, ours.alarms);
    lyap_setup_close(&first), lyap_setup_close(&second);
    free(text), free(other);
}

START_TEST(with_weights_and_no_scales_the_design_is_the_same)
{
    char *text = plant_text(_i);
    struct lyap_plant *plant = parsed(text);
    struct rewrite r = draw_units(plant, 100 + (uint64_t)_i, false), same = {.plant = plant};
    for (size_t v = 0; v < MOST_VARIABLES; v++)
        same.factor[v] = 1;
    char *other = rewritten(&r, text);
    struct lyap_setup first = checked(text, &same), second = checked(other, &r);
    expect_same_design(&first, &second, &r);
    lyap_setup_close(&first), lyap_setup_close(&second);
    lyap_plant_free(plant);
    free(text), free(other);
}

/* lyap_check_controller() screens both conditions, at every context. */
START_TEST(with_neither_the_design_is_sound)
{
    char *text = plant_text(_i);
    struct lyap_plant *plant = parsed(text);
    struct rewrite r = draw_units(plant, 200 + (uint64_t)_i, false);
    char *other = rewritten(&r, text);
    struct lyap_setup setup = checked(other, NULL);
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        expect_close(lyap_plant_nominal(setup.plant)[v] / r.factor[v], lyap_plant_nominal(plant)[v],
                     1);
    lyap_setup_close(&setup);
    lyap_plant_free(plant);
    free(text), free(other);
}

#define INPUT "inputs: {u: {min: -10, max: 10}}\n"

static const struct {
    const char *plant, *cause;
} hopeless[] = {
    {INPUT "states: {x: {rate: u + y}, y: {rate: 2*y}}", "cannot move the mode at 2 per second"},
    {INPUT "states: {x: {rate: x + u}, y: {rate: y + u}}", "not stabilisable"},
    {INPUT "states: {x: {rate: x - 2*y + u}, y: {rate: y - 2*x + u}}",
     "cannot move the mode at 3 per second"},
    {INPUT "states: {x: {rate: u + p}, p: {rate: 3*q}, q: {rate: -3*p}}", "0 +/- 3i per second"},
    {INPUT "states: {x: {rate: u}, y: {rate: 3*u}}", "not stabilisable"},
    {INPUT "states: {x: {rate: u - 0.1*x}, y: {rate: u - 0.1*y}}", "set alpha below 0.196"},
    {INPUT "states: {x: {rate: y - x + u}, y: {rate: x - y}}\noutputs: {gap: {value: x - y}}",
     "not detectable"},
    {INPUT "states: {x: {rate: 2*y + u}, y: {rate: 2*x}}\noutputs: {gap: {value: x - y}}",
     "no output shows the mode at 2 per"},
    {INPUT "states: {x: {rate: u}, y: {rate: -0.1*y}}", "set alpha below 0.196"},
    {INPUT "states: {x: {rate: v}, v: {rate: u}}\noutputs: {v: {noise: 0.1}}", "not detectable"},
    {INPUT
     "states: {x: {rate: u}, p: {rate: 3*q + x}, q: {rate: -3*p}}\noutputs: {x: {noise: 0.1}}",
     "no output shows the mode at 0 +/- 3i"},
};

START_TEST(hopeless_plants_are_refused_in_any_units)
{
    struct lyap_plant *plant = parsed(hopeless[_i].plant);
    const char *alpha = strstr(hopeless[_i].cause, "alpha") ? "certificate.alpha=0.5" : NULL;
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct lyap_setup setup;
        struct lyap_error error;
        struct rewrite r = draw_units(plant, seed, seed % 2);
        char *other = rewritten(&r, hopeless[_i].plant);
        ck_assert_msg(open_plant(&setup, other, NULL, alpha, &error), "accepted:\n%s", other);
        ck_assert_msg(strstr(error.text, hopeless[_i].cause), "'%s' for\n%s", error.text, other);
        free(other);
    }
    lyap_plant_free(plant);
}

SUITE(units)
{
    const int plants = LYAP_COUNT(shipped) + RANDOM_PLANTS;
    tcase_add_loop_test(tests, with_scales_the_loop_is_the_same, 0, plants);
    tcase_add_loop_test(tests, with_weights_and_no_scales_the_design_is_the_same, 0, plants);
    tcase_add_loop_test(tests, with_neither_the_design_is_sound, 0, plants);
    tcase_add_loop_test(tests, hopeless_plants_are_refused_in_any_units, 0, LYAP_COUNT(hopeless));
}
