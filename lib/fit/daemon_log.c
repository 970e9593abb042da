/* lyapd's own logs. A recording has every sample; telemetry has one for each slow period. */
#include "fit/readers.h"

#include "base/clock.h"
#include "base/memory.h"
#include "recording/replay.h"
#include "telemetry/reader.h"
#include "telemetry/tick.h"

#include <stdlib.h>
#include <string.h>

/* A frame that is older than this share of a tick gets a row of its own. */
#define AGED 0.02

struct daemon_log {
    struct lyap_dataset *dataset;
    bool has_names, is_running;
    double tick, period;
    size_t tick_row, sample_row; /* the last tick's; SIZE_MAX if it had no frame */
};

static double *row_at(const struct daemon_log *log, size_t row)
{
    return log->dataset->value + row * log->dataset->width;
}

/* What a tick of either kind of log tells. */
struct logged_tick {
    double number, time;
    double age; /* of its frame; NaN for none */
    bool is_driven, restarts;
};

/* While the drive is off a hand or a brake may hold the machine, so those ticks are left out. */
static int add_tick(struct daemon_log *log, struct logged_tick tick, struct lyap_error *error)
{
    struct lyap_dataset *dataset = log->dataset;
    bool follows = log->is_running && tick.number == log->tick + 1 && !tick.restarts;
    if (!follows)
        lyap_dataset_break(dataset);
    log->tick = tick.number;
    log->is_running = tick.is_driven && isfinite(tick.time);
    log->sample_row = SIZE_MAX;
    if (!log->is_running)
        return 0;
    bool is_aged = tick.age > AGED * log->period;
    if (is_aged && follows && tick.time - tick.age >= *row_at(log, log->tick_row)) {
        log->sample_row = dataset->rows;
        if (!lyap_dataset_add_row(dataset, tick.time - tick.age, error))
            return -1;
    } else if (!is_aged && !isnan(tick.age)) {
        log->sample_row = dataset->rows;
    }
    log->tick_row = dataset->rows;
    return lyap_dataset_add_row(dataset, tick.time, error) ? 0 : -1;
}

static const char *name_in_row(const struct lyap_plant *plant, size_t k)
{
    return k < plant->inputs                    ? LYAP_INPUTS(plant, plant->variable)[k].name
           : k < plant->inputs + plant->outputs ? plant->output[k - plant->inputs].name
                                                : "nothing";
}

static int check_name(const struct lyap_plant *plant, size_t k, const char *name,
                      struct lyap_place place, struct lyap_error *error)
{
    if (!strcmp(name, name_in_row(plant, k)))
        return 0;
    return lyap_fail_at(error, place,
                        "its inputs and outputs are not those of %s: it has %.80s in place of %s",
                        plant->path, name, name_in_row(plant, k));
}

static int take_recorded(void *user, const struct lyap_controller *controller,
                         const struct lyap_tick *tick, struct lyap_error *error)
{
    struct daemon_log *log = user;
    const struct lyap_plant *plant = log->dataset->plant;
    const struct lyap_input *input = &tick->input;
    for (size_t k = 0; k <= plant->inputs + plant->outputs; k++)
        if (check_name(plant, k, name_in_row(controller->plant, k), (struct lyap_place){0}, error))
            return -1;
    bool has_frame = input->y && !tick->record.refused;
    double age = (double)input->age_ns / LYAP_NS_PER_SECOND;
    log->period = controller->period;
    /* Between two clocks, `applied` may be of either of two commands. */
    if (log->is_running && has_frame && input->has_applied && age <= AGED * log->period &&
        lyap_usable(plant->inputs, input->applied))
        memcpy(row_at(log, log->tick_row) + 1, input->applied, plant->inputs * sizeof(double));
    struct logged_tick logged = {(double)tick->record.tick, (double)tick->t_ns / LYAP_NS_PER_SECOND,
                                 has_frame ? age : NAN, tick->record.enable && !input->drive_off,
                                 input->restarted || input->new_sender};
    if (add_tick(log, logged, error))
        return -1;
    if (log->is_running)
        memcpy(row_at(log, log->tick_row) + 1, tick->record.u, plant->inputs * sizeof(double));
    /* A reading that the daemon dropped as wild would ruin a fit. */
    if (has_frame && log->sample_row != SIZE_MAX && !tick->record.dropped)
        memcpy(row_at(log, log->sample_row) + 1 + plant->inputs, input->y,
               plant->outputs * sizeof(double));
    return 0;
}

int lyap_read_recorded_log(struct lyap_dataset *dataset, struct lyap_error *error)
{
    struct daemon_log log = {.dataset = dataset};
    struct lyap_replay_options options = {.visit = take_recorded, .user = &log};
    struct lyap_replay_result result;
    char *path = lyap_format("%s", dataset->path);
    int status = lyap_replay(1, &path, &options, &result, error);
    free(path);
    return status;
}

static int take_start(struct daemon_log *log, const struct lyap_line *line,
                      struct lyap_error *error)
{
    const struct lyap_plant *plant = log->dataset->plant;
    struct lyap_span lists[] = {lyap_scan_find(line->text, "inputs"),
                                lyap_scan_find(line->text, "outputs")},
                     item;
    size_t k = 0;
    char name[128];
    for (size_t list = 0; list < LYAP_COUNT(lists); list++)
        while (lyap_scan_next(&lists[list], NULL, &item)) {
            lyap_span_text(list ? item : lyap_scan_find(item, "name"), name, sizeof name);
            if (check_name(plant, k++, name, line->place, error))
                return -1;
        }
    log->has_names = true;
    log->is_running = false;
    log->period = 1 / lyap_span_number(lyap_scan_find(line->text, "fast_hz"));
    return check_name(plant, k, "nothing", line->place, error);
}

static void read_numbers(struct lyap_span list, size_t count, double *values)
{
    struct lyap_span item;
    for (size_t k = 0; k < count && lyap_scan_next(&list, NULL, &item); k++) {
        double value = lyap_span_number(item);
        values[k] = lyap_usable(1, &value) ? value : NAN;
    }
}

static int take_tick(struct daemon_log *log, const struct lyap_line *line, struct lyap_error *error)
{
    static const char *const keys[] = {"t", "tick", "u", "enable", "timing"};
    struct lyap_span field[LYAP_COUNT(keys)];
    if (!log->has_names)
        return lyap_fail_at(error, line->place, "no start line comes first, to name the sensors");
    lyap_scan_fields(line->text, LYAP_COUNT(keys), keys, field);
    struct logged_tick tick = {lyap_span_number(field[1]), lyap_span_number(field[0]),
                               lyap_span_number(lyap_scan_find(field[4], "age")) /
                                   LYAP_NS_PER_SECOND,
                               .is_driven = lyap_span_is_word(field[3], "true")};
    if (add_tick(log, tick, error))
        return -1;
    if (log->is_running)
        read_numbers(field[2], log->dataset->plant->inputs, row_at(log, log->tick_row) + 1);
    return 0;
}

/* A sensor with a period of its own shows its latest sample, which is of an unknown time. */
static void take_slow(struct daemon_log *log, const struct lyap_line *line)
{
    const struct lyap_plant *plant = log->dataset->plant;
    if (!log->is_running || log->sample_row == SIZE_MAX ||
        lyap_span_number(lyap_scan_find(line->text, "tick")) != log->tick)
        return;
    double *y = row_at(log, log->sample_row) + 1 + plant->inputs;
    read_numbers(lyap_scan_find(line->text, "y"), plant->outputs, y);
    for (size_t o = 0; o < plant->outputs; o++)
        if (plant->output[o].period > log->period &&
            plant->output[o].variable < (long)plant->states)
            y[o] = NAN;
}

int lyap_read_telemetry_log(struct lyap_dataset *dataset, struct lyap_error *error)
{
    struct daemon_log log = {.dataset = dataset};
    struct lyap_reader *reader = lyap_reader_open(dataset->path, false, error);
    struct lyap_line line;
    int status = -1;
    while (reader && (status = lyap_reader_next(reader, &line, error)) > 0) {
        if (lyap_span_is(line.type, "start"))
            status = take_start(&log, &line, error);
        else if (lyap_span_is(line.type, "tick"))
            status = take_tick(&log, &line, error);
        else if (lyap_span_is(line.type, "slow"))
            take_slow(&log, &line);
        else if (lyap_span_is(lyap_scan_find(line.text, "event"), "restart"))
            log.is_running = false;
        if (status < 0)
            break;
    }
    if (reader)
        lyap_reader_close(reader);
    return status;
}
