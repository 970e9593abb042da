#include "suites.h"

#include "base/memory.h"
#include "config/config.h"
#include "config/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct lyap_error error;

static struct lyap_config *parse(const char *text, const char *override)
{
    return lyap_config_parse("etc/c.yaml", text, strlen(text), &override, override != NULL, &error);
}

START_TEST(a_plant_alone_is_enough)
{
    struct lyap_config *config = parse("plant: p.yaml", NULL);
    ck_assert_str_eq(config->plant, "etc/p.yaml");
    ck_assert_double_eq(config->fast_hz, 200);
    ck_assert_int_eq(config->policy_kind, LYAP_POLICY_LQR);
    ck_assert(config->realtime_required && !lyap_config_given(config, "clock.mode"));
    lyap_config_free(config);
}
END_TEST

static const char *const spellings[] = {
    "plant: p\ncertificate:\n  tolerance: 5e-6\n",
    "plant: p\ncertificate: {tolerance: 5.0e-6}",
    "plant: p\ncertificate.tolerance: 0.000005",
    "\xef\xbb\xbfplant: p\r\n\r\ncertificate:\r\n  tolerance: 5E-06 # note\r\n",
    "---\nplant: p\ncertificate: {tolerance: \"+.5e-5\"}\n---\n",
    "plant: p\nsensors: {delay: &small 5e-6}\ncertificate: {tolerance: *small}",
    "plant: p\ncertificate: {<<: {tolerance: 5e-6}, alpha: 1}",
    "plant: p\ncertificate: {tolerance: 5e-6, <<: {tolerance: 1}}",
    "<<: [{certificate: {tolerance: 5e-6}}, {plant: p, certificate: {tolerance: 1}}]",
    "\"plant\": !!str p\n\"certificate\": !!map {\"tolerance\": !!float \"5.0e-06\"}",
};

START_TEST(spellings_agree)
{
    struct lyap_config *config = parse(spellings[_i], NULL);
    ck_assert_msg(config, "%s", error.text);
    ck_assert_double_eq(config->tolerance, 5e-6);
    lyap_config_free(config);
}
END_TEST

static const struct {
    const char *text, *place, *cause;
} mistakes[] = {
    {"plant: p\nsensors: {delay: 5ms}", "c.yaml:2:18", "no unit"},
    {"plant: p\nsensors:\n  delay: 0,5", "c.yaml:3:10", "decimal point"},
    {"plant: p\nsensors: {delay: 0,5}", "c.yaml:2:20", "decimal point"},
    {"plant: p\nsensors: {delay: 0x1}", "c.yaml:2", "not a number"},
    {"plant: p\nsensors: {delay: .nan}", "c.yaml:2", "not a number"},
    {"plant: p\nsensors: {delay: --1}", "c.yaml:2", "not a number"},
    {"plant: p\nsensors: {delay: 1e5}", "c.yaml:2", "outside [0, 86400]"},
    {"plant: p\nclock: {fast_hz: 1/3601}", "c.yaml:2", "outside [1/3600, 20000]"},
    {"plant: p\nclock: {fast_hz: 1/0}", "c.yaml:2", "not a number"},
    {"plant: p\nclock: {fast_hz: 1/2/3}", "c.yaml:2", "not a number"},
    {"plant: p\nsetpoint: {a: 1e999}", "c.yaml:2", "outside"},
    {"plant: p\nsensors:\n  delay:", "c.yaml:3", "found nothing"},
    {"plant: p\nrealtime: {required: flase}", "c.yaml:2", "did you mean 'false'"},
    {"plant: p\nrealtime: {cpu: 1.5}", "c.yaml:2", "whole number"},
    {"plant: p\nclock: {mode: lokstep}", "c.yaml:2", "did you mean 'lockstep'"},
    {"plant: p\nclock: {fats_hz: 1}", "c.yaml:2:9", "did you mean 'clock.fast_hz'"},
    {"plant: p\ncertificate.bond.x: 1", "c.yaml:2:1", "did you mean 'certificate.bound.x'"},
    {"plant: p\ncertifcate: {alpha: 1}", "c.yaml:2:1", "did you mean 'certificate'"},
    {"plant: p\nalpha: 1", "c.yaml:2:1", "did you mean 'certificate.alpha'"},
    {"plant: p\nname: a\nplant: q", "c.yaml:3:1", "twice, first on line 1"},
    {"plant: p\nclock.mode: frame\nclock: {mode: timer}", "c.yaml:3", "twice"},
    {"plant: p\nclock:\n\tmode: frame", "c.yaml:3", "tab"},
    {"plant: p\n---\nplant: q", "c.yaml:3", "second document"},
    {"plant: p\nweights: &a {b: *a}", "c.yaml:2", "anchor"},
    {"plant: p\nweights: {<<: 1}", "c.yaml:2:11", "takes a mapping"},
    {"plant: p\nclock: {'<<': {mode: frame}}", "c.yaml:2", "unknown key"},
    {"plant: p\nclock: {mode: false}", "c.yaml:2", "unknown value 'false'"},
    {"plant: p\nrecorder: {mode: true}", "c.yaml:2", "unknown value 'true'"},
    {"plant: !!binary cA==", "c.yaml:1", "tag"},
    {"plant: p\nweights: {a: max(1, 2)}", "c.yaml:2:14", "quote"},
    {"plant: p\nweights: {a: x[1]}", "c.yaml:2", "quote"},
    {"plant: [[[[[[[[[[[[[[[[[[[[[[[[", "c.yaml:1", "deeper"},
    {"plant: p\nname: \"a\\0b\"", "c.yaml:2", "NUL"},
    {"plant: p\n# caf\xe9\n", "c.yaml:2", "UTF-8"},
    {"plant:\xc2\xa0p\nname: a", "c.yaml:1", "no-break"},
    {"plant: p\nclock:\n\xc2\xa0mode: frame", "c.yaml:3", "no-break"},
    {"```yaml\nplant: p", "c.yaml:1", "Markdown"},
    {"plant:p", "c.yaml:1", "space after"},
    {"", "c.yaml:1", "'plant' is missing"},
    {"plant: p\npolicy: {kind: model}", "c.yaml:2", "no 'model' file"},
    {"plant: p\nclock: {slow_hz: 500}", "c.yaml:2", "above clock.fast_hz"},
};

START_TEST(mistakes_name_place_and_cause)
{
    ck_assert_ptr_null(parse(mistakes[_i].text, NULL));
    ck_assert_msg(strstr(error.text, mistakes[_i].place) && strstr(error.text, mistakes[_i].cause),
                  "%s", error.text);
}
END_TEST

START_TEST(aliases_count_as_what_they_stand_for)
{
    char text[1024] = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n";
    for (int c = 'a'; c < 'j'; c++)
        snprintf(strchr(text, '\0'), 64, "%c: &%c [*%c, *%c, *%c, *%c, *%c, *%c]\n", c + 1, c + 1,
                 c, c, c, c, c, c);
    ck_assert_ptr_null(parse(text, NULL));
    ck_assert_ptr_nonnull(strstr(error.text, "more than the limit"));
}
END_TEST

static const char *const falsehoods[] = {"false", "False", "off", "OFF", "no", "No"};

START_TEST(any_false_is_off_and_no)
{
    char *text =
        lyap_format("{plant: p, recorder: {mode: &f %s}, udp: {bare: *f}}", falsehoods[_i]);
    struct lyap_config *config = parse(text, NULL);
    ck_assert_msg(config, "%s", error.text);
    struct lyap_config *meant = parse("{plant: p, recorder.mode: 'off', udp.bare: 'no'}", NULL);
    ck_assert_int_eq(config->recorder_mode, meant->recorder_mode);
    ck_assert_int_eq(config->udp_bare, meant->udp_bare);
    lyap_config_free(meant);
    lyap_config_free(config);
    free(text);
}
END_TEST

static const char *const nulls[] = {"", "~", "null", "Null", "NULL", "!!null 'null'"};

START_TEST(any_null_unsets)
{
    char *text = lyap_format("plant: p\nname: 'Null'\nmodel: %s", nulls[_i]);
    struct lyap_config *config = parse(text, NULL);
    ck_assert_msg(config, "%s", error.text);
    ck_assert_ptr_null(config->model);
    ck_assert_str_eq(config->name, "Null");
    lyap_config_free(config);
    free(text);
}
END_TEST

/* The order and values are those of PyYAML 6's safe_load. */
START_TEST(merged_keys_keep_their_order_when_expanded)
{
    const char *text = "p: &p {a: 1, b: 2}\nq: &q {<<: *p, c: 3, b: 4}\n"
                       "r: {e: 5, <<: [*q, {d: 6, c: 7}], a: 8}";
    struct lyap_yaml_file *file = lyap_yaml_parse("m.yaml", text, strlen(text), &error);
    ck_assert_msg(file, "%s", error.text);
    const struct lyap_yaml *map = lyap_yaml_get(&file->root, "r");
    char found[64] = "";
    for (size_t i = 0; i < map->count; i++)
        snprintf(strchr(found, '\0'), 8, "%s%s ", map->child[i].key, map->child[i].text);
    ck_assert_str_eq(found, "d6 c3 a8 b4 e5 ");
    lyap_yaml_free(file);
}
END_TEST

START_TEST(overrides_win)
{
    const char *text = "plant: p\nmodel: m\nweights: {a: 1, b: 2}";
    const char *set[] = {"weights.b=3", "weights.c=4",         "model=",
                         "plant=here",  "clock.mode=lockstep", "certificate.bound={a: 0.5}"};
    struct lyap_config *config =
        lyap_config_parse("etc/c.yaml", text, strlen(text), set, LYAP_COUNT(set), &error);
    ck_assert_msg(config, "%s", error.text);
    ck_assert_uint_eq(config->weights.count, 3);
    ck_assert_double_eq(config->weights.entry[1].value, 3);
    ck_assert_double_eq(config->bound.entry[0].value, 0.5);
    ck_assert_str_eq(config->plant, "here");
    ck_assert(!config->model && !config->realtime_required);
    lyap_config_free(config);
    ck_assert_ptr_null(parse("plant: p", "clock.fast_hz=fast"));
    ck_assert_str_eq(error.text, "--set: clock.fast_hz: 'fast' is not a number");
}
END_TEST

static char *printed(struct lyap_config *config)
{
    char *text;
    size_t size;
    ck_assert_msg(config, "%s", error.text);
    FILE *out = open_memstream(&text, &size);
    lyap_config_print(config, out);
    fclose(out);
    lyap_config_free(config);
    return text;
}

START_TEST(what_is_printed_loads_again)
{
    char *first =
        printed(parse("plant: '/a \"b\": #c'\nweights: {'x[3]': 0.1}\n"
                      "name: 'Null'\ntelemetry: {path: '-'}\nsupervisor: {action: {model: stop}}",
                      "certificate.alpha=0.30000000000000004"));
    char *second = printed(parse(first, NULL));
    ck_assert_str_eq(first, second);
    ck_assert_ptr_nonnull(strstr(second, "certificate.alpha: 0.30000000000000004\n"));
    free(first);
    free(second);
}
END_TEST

static const struct {
    const char *rate;
    double slow_hz, patience, recorded;
} ticks[] = {{"clock.fast_hz=10000", 10, 0.05, 30},
             {"clock.fast_hz=200", 10, 0.05, 30},
             {"clock.fast_hz=1", 1, 3, 300},
             {"clock.fast_hz=1 / 60", 1.0 / 60, 180, 18000},
             {"clock.fast_hz=1/3600", 1.0 / 3600, 10800, 1080000}};

START_TEST(defaults_follow_the_tick_and_load_again)
{
    char *text = printed(parse("plant: /p", ticks[_i].rate));
    struct lyap_config *config = parse(text, NULL);
    ck_assert_msg(config, "%s", error.text);
    ck_assert_double_eq(config->slow_hz, ticks[_i].slow_hz);
    ck_assert_double_eq_tol(config->sensor_timeout, ticks[_i].patience, 1e-9);
    ck_assert_double_eq_tol(config->policy_deadline, ticks[_i].patience, 1e-9);
    ck_assert_double_eq_tol(config->recorder_seconds, ticks[_i].recorded, 1e-6);
    lyap_config_free(config);
    config = parse("plant: p\nsensors: {timeout: 0.01}", ticks[_i].rate);
    ck_assert_double_eq(config->sensor_timeout, 0.01);
    lyap_config_free(config);
    free(text);
}
END_TEST

START_TEST(only_a_closed_end_admits_infinity)
{
    double value = 0;
    ck_assert_int_eq(lyap_text_number("-.inf", "[-inf, inf]", &value, &error), 0);
    ck_assert(value == -INFINITY);
    ck_assert_int_eq(lyap_text_number("inf", "[0, inf)", &value, &error), -1);
    ck_assert_int_eq(lyap_text_number("inf", NULL, &value, &error), -1);
}
END_TEST

SUITE(config)
{
    tcase_add_test(tests, a_plant_alone_is_enough);
    tcase_add_loop_test(tests, spellings_agree, 0, LYAP_COUNT(spellings));
    tcase_add_loop_test(tests, mistakes_name_place_and_cause, 0, LYAP_COUNT(mistakes));
    tcase_add_test(tests, aliases_count_as_what_they_stand_for);
    tcase_add_loop_test(tests, any_false_is_off_and_no, 0, LYAP_COUNT(falsehoods));
    tcase_add_loop_test(tests, any_null_unsets, 0, LYAP_COUNT(nulls));
    tcase_add_test(tests, merged_keys_keep_their_order_when_expanded);
    tcase_add_test(tests, overrides_win);
    tcase_add_test(tests, what_is_printed_loads_again);
    tcase_add_loop_test(tests, defaults_follow_the_tick_and_load_again, 0, LYAP_COUNT(ticks));
    tcase_add_test(tests, only_a_closed_end_admits_infinity);
}
