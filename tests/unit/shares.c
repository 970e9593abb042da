/* Rounding must not show one uncertified tick as none, nor one certified tick as none. */
#include "base/memory.h"
#include "suites.h"
#include "telemetry/status.h"
#include "telemetry/tail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TICKS 100000

static const struct {
    int certified;
    const char *total, *of_a_second;
} shares[] = {{TICKS, " 100.00 %", " 100.0 %"},
              {TICKS - 1, " 99.99 %", " 99.9 %"},
              {87500, " 87.50 %", " 87.5 %"},
              {1, " 0.01 %", " 0.0 %"},
              {0, " 0.00 %", " 0.0 %"}};

START_TEST(status_shows_the_share)
{
    json_t *status = json_pack("{s{} s{si si}}", "last", "counters", "ticks", TICKS, "certified",
                               shares[_i].certified);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    lyap_status_print(status, out);
    fclose(out);
    ck_assert_msg(strstr(text, shares[_i].total), "%s", text);
    json_decref(status);
    free(text);
}
END_TEST

START_TEST(tail_shows_the_share)
{
    char *text, *line = lyap_format("{\"type\":\"summary\",\"t\":1,\"ticks\":%d,\"certified\":%d,"
                                    "\"audited\":50000}\n",
                                    TICKS, shares[_i].certified);
    struct lyap_error error;
    size_t size;
    struct lyap_reader *reader =
        lyap_reader_open(scratch_file("history.jsonl", line), false, &error);
    ck_assert_msg(reader, "%s", error.text);
    FILE *out = open_memstream(&text, &size);
    ck_assert(!lyap_tail(reader, &(struct lyap_tail_options){.to = INFINITY}, out, &error));
    fclose(out);
    ck_assert_msg(strstr(text, shares[_i].total) && strstr(text, shares[_i].of_a_second), "%s",
                  text);
    lyap_reader_close(reader);
    free(line);
    free(text);
}
END_TEST

SUITE(shares)
{
    tcase_add_loop_test(tests, status_shows_the_share, 0, LYAP_COUNT(shares));
    tcase_add_loop_test(tests, tail_shows_the_share, 0, LYAP_COUNT(shares));
}
