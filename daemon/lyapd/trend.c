#include "lyapd/trend.h"

#include "base/clock.h"
#include "telemetry/disk.h"
#include "telemetry/life_lines.h"
#include "telemetry/log.h"
#include "telemetry/summary.h"

#include <stdlib.h>

#define LINE_SECONDS 3600
#define LINE_NS (LINE_SECONDS * LYAP_NS_PER_SECOND)
#define LINE_ROOM (16 << 10)
#define MEGABYTES 64 /* about ten years */

struct trend {
    const struct latest *latest;
    struct lyap_log *log;
    struct lyap_summary summary;
    int64_t hour, last_ns;
};

struct trend *trend_open(const char *folder, const struct latest *latest, struct lyap_error *error)
{
    char *path = lyap_format("%s/trend.jsonl", folder);
    struct lyap_log *log = lyap_log_open(
        &(struct lyap_log_options){.path = path, .max_bytes = MEGABYTES * LYAP_MEGABYTE, .keep = 1},
        error);
    free(path);
    if (!log)
        return NULL;
    struct trend *trend = lyap_alloc(1, sizeof *trend);
    *trend = (struct trend){latest, .log = log};
    return trend;
}

void trend_close(struct trend *trend)
{
    if (trend)
        lyap_log_close(trend->log);
    free(trend);
}

void trend_set_header(struct trend *trend, const char *line, size_t size)
{
    if (trend)
        lyap_log_set_header(trend->log, line, size);
}

void trend_end_line(struct trend *trend)
{
    if (!trend || !trend->summary.counters.count[LYAP_COUNT_TICKS])
        return;
    const struct lyap_plant *plant = trend->latest->loaded->setup.plant;
    char line[LINE_ROOM];
    struct lyap_writer writer = lyap_write_begin(line, sizeof line);
    lyap_write_type(&writer, "summary", trend->last_ns);
    lyap_write_whole(&writer, "seconds", LINE_SECONDS);
    lyap_write_summary(&writer, plant, &trend->summary);
    lyap_write_constants(&writer, plant, &trend->latest->constants);
    lyap_write_life(&writer, plant, trend->latest->life);
    lyap_log_add(trend->log, line, lyap_write_end(&writer));
    lyap_log_flush(trend->log);
    trend->summary = (struct lyap_summary){0};
}

void trend_add(struct trend *trend, const struct lyap_tick *tick)
{
    if (!trend)
        return;
    if (tick->t_ns / LINE_NS != trend->hour)
        trend_end_line(trend);
    trend->hour = tick->t_ns / LINE_NS;
    trend->last_ns = tick->t_ns;
    lyap_summary_add(&trend->summary, trend->latest->loaded->setup.plant, tick);
}
