/* CSV logs as users save them: each is read as the clean one is, or refused with its line. */
#include "suites.h"

#include "base/memory.h"
#include "fit/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROWS 12

static const char plant_text[] = "inputs: {u: {unit: V, min: 0, max: 9}}\n"
                                 "states: {T: {unit: degC, rate: u - T}}\n";

/* In `row`, @ stands for the row's number from 10 on: the time, the input less 0.5, the output less
 * 0.25. */
struct spelling {
    const char *head, *row, *tail, *columns;
    double period;
    const char *refusal;
};

static int load(const struct spelling *spelling, struct lyap_dataset *log,
                struct lyap_plant **plant, struct lyap_error *error)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs(spelling->head, out);
    for (int k = 0; k < ROWS; k++)
        for (const char *c = spelling->row; *c; c++)
            *c == '@' ? fprintf(out, "%d", 10 + k) : fputc(*c, out);
    fputs(spelling->tail ? spelling->tail : "", out);
    fclose(out);
    *plant = lyap_plant_parse("plant.yaml", plant_text, sizeof plant_text - 1, error);
    int status =
        lyap_dataset_load(log, scratch_file("log.csv", text), *plant,
                          &(struct lyap_csv_layout){spelling->columns, spelling->period}, error);
    free(text);
    return status;
}

#define HEAD "t,u,T\n"
#define ROW "@,@.5,@.25\n"

static const struct spelling sound[] = {
    {HEAD, .row = ROW},
    {"\xef\xbb\xbfRig 3, run 2 of 2030\r\n\r\nt;u;T\r\n", .row = "@;@,5;@,25\r\n;;\r\n"},
    {"T [\xc2\xb0"
     "C]\tnote\tTime (ms)\tu (V)\n",
     .row = "@.25\t\t@000\t@.5\n"},
    {"\"t\",\"u\",\"T\",\"note\",\ns,V,degC,,\n",
     .row = "@,\"@,5\",\"@,25\",\"one,\n\"\"two\"\"\",\n"},
    {"# t u T\n", .row = "  @   @.5 @.25  \n"},
    {",timestamp,u,T\n", .row = "7,2030-01-31T23:59:@.125+01:00,@5e-1,+@.25\n"},
    {"stamp_ms,drive (mV),Sensor 1\n", "@000,@500,@.25\n",
     .columns = "t=stamp_ms, u=drive*1/1000,T=sensor 1"},
    {"u,T\n", "@.5,@.25\n", .period = 1}};

START_TEST(spellings_agree)
{
    struct lyap_dataset log;
    struct lyap_plant *plant;
    struct lyap_error error;
    ck_assert_msg(!load(&sound[_i], &log, &plant, &error), "%s", error.text);
    ck_assert(log.count == 1 && log.experiment->rows == ROWS);
    for (long k = 0; k < ROWS; k++)
        for (size_t c = 0; c < 3; c++)
            ck_assert_double_eq_tol(lyap_experiment_row(log.experiment, k)[c],
                                    (double)k + ((double[]){0, 10.5, 10.25})[c], 1e-9);
    lyap_dataset_clear(&log);
    lyap_plant_free(plant);
}
END_TEST

static const struct spelling bad[] = {
    {"t,u,temperature\n", ROW, .refusal = "log.csv:1: no column is headed 'T'"},
    {"u,T\n", "@,@\n", .refusal = "--period"},
    {"", ROW, .refusal = "log.csv:1: no line of headings"},
    {"t,u,T,T\n", "@,1,2,3\n", .refusal = "columns 3 and 4 could both be T"},
    {"t,u (mV),T\n", ROW, .refusal = "log.csv:1: column 2 is in mV, but u is in V"},
    {HEAD "days,V,C\n", ROW, .refusal = "log.csv:2: column 1 is in days"},
    {HEAD, "@,@,5,@,25\n", .refusal = "log.csv:2: this row has 5 cells"},
    {HEAD, ROW, "22,1", .refusal = "log.csv:14: this row has 2 cells"},
    {HEAD, ROW, "22,1,2x\n", .refusal = "log.csv:14: column 3 (T): '2x' is not a number"},
    {HEAD, ROW, "22,1,inf\n", .refusal = "log.csv:14: column 3"},
    {HEAD, ROW, ",1,2\n", .refusal = "log.csv:14: column 1 (t): needs a number"},
    {HEAD, ROW, "3,1,2\n", .refusal = "log.csv:14: the time goes back"},
    {HEAD, ROW, "22,1,\"2\n", .refusal = "log.csv:14: a quote opens"},
    {"t\tu\tT\n", "@\t1\t@,250\n", .refusal = "decimals or thousands"},
    {"t;u;T\n", "@;1.000;@,25\n", .refusal = "use one decimal mark"},
    {HEAD, "01/02/2030 10:00:@,1,2\n", .refusal = "log.csv:2: column 1"},
    {HEAD, "@,1,\n", .refusal = "no sample of any output"},
    {HEAD, "@,,2\n", .refusal = "every input is known"},
    {HEAD, ROW, .columns = "uu=x", .refusal = "did you mean 'u'?"}};

START_TEST(bad_logs_are_refused)
{
    struct lyap_dataset log;
    struct lyap_plant *plant;
    struct lyap_error error = {""};
    ck_assert(load(&bad[_i], &log, &plant, &error));
    ck_assert_msg(strstr(error.text, bad[_i].refusal), "%s", error.text);
    lyap_dataset_clear(&log);
    lyap_plant_free(plant);
}
END_TEST

START_TEST(empty_cells_hold_an_input_and_a_pause_starts_anew)
{
    struct lyap_dataset log;
    struct lyap_plant *plant;
    struct lyap_error error;
    struct spelling gaps = {HEAD "9,,1\n", ROW,
                            .tail = "22,,NaN\n23,2,\n"
                                    "900,1,1\n901,1,1\n902,1,1\n903,1,1\n904,1,1\n905,1,1\n906,1,"
                                    "1\n907,1,1\n908,1,1\n909,1,1\n"};
    ck_assert_msg(!load(&gaps, &log, &plant, &error), "%s", error.text);
    ck_assert(log.count == 2 && log.experiment[0].rows == ROWS + 2 && log.experiment[1].rows == 10);
    const double *row = lyap_experiment_row(log.experiment, ROWS);
    ck_assert(row[1] == 21.5 && isnan(row[2]) && row[4] == 2 && isnan(row[5]));
    lyap_dataset_clear(&log);
    lyap_plant_free(plant);
}
END_TEST

SUITE(csv_logs)
{
    tcase_add_loop_test(tests, spellings_agree, 0, LYAP_COUNT(sound));
    tcase_add_loop_test(tests, bad_logs_are_refused, 0, LYAP_COUNT(bad));
    tcase_add_test(tests, empty_cells_hold_an_input_and_a_pause_starts_anew);
}
