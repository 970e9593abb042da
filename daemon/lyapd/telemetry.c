#include "lyapd/telemetry.h"

#include "base/clock.h"
#include "lyapd/trend.h"
#include "telemetry/disk.h"
#include "telemetry/life_lines.h"
#include "telemetry/log.h"
#include "telemetry/plot_stream.h"
#include "telemetry/reader.h"
#include "telemetry/summary.h"
#include "transport/instance.h"
#include "transport/udp.h"

#include <math.h>
#include <pwd.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EVENT_BURST 100
#define EVENTS_A_SECOND 1

struct telemetry {
    const struct identity *identity;
    struct shared *shared;
    const struct latest *latest;
    struct lyap_log *log, *console, *history; /* the last may be NULL */
    int log_error, history_error;             /* each errno, as last told */
    struct trend *trend;                      /* kept with the history */
    struct lyap_channel *plot;                /* or NULL */
    union lyap_sockaddr plot_address;         /* zeros for none */
    struct lyap_error plot_error;             /* why it could not be reached */
    char *path;                               /* the log's, absolute; or "-" */
    char run[33];
    struct lyap_utc began;
    double tokens; /* a token bucket limits the rate of events */
    int64_t tokens_ns;
    uint64_t lost_events, oversized;
    struct lyap_summary summary; /* of one second, for the history */
    int64_t summary_second;
    char line[LYAP_CONTROL_ROOM];
};

static int open_log(struct telemetry *telemetry, struct lyap_error *error)
{
    const struct lyap_config *config = telemetry->latest->loaded->setup.config;
    char *fallback = lyap_format("%s/%s", telemetry->identity->folder, LYAP_DEFAULT_LOG);
    const char *path = config->telemetry_path ? config->telemetry_path : fallback;
    struct lyap_log_options options = {.path = strcmp(path, "-") != 0 ? path : NULL,
                                       .file = STDOUT_FILENO,
                                       .max_bytes = config->telemetry_megabytes * LYAP_MEGABYTE,
                                       .keep = config->telemetry_keep,
                                       .is_lossless = config->clock_mode == LYAP_CLOCK_LOCKSTEP};
    if (config->telemetry_path || !lyap_folder_make(telemetry->identity->folder, error))
        telemetry->log = lyap_log_open(&options, error);
    char *here = options.path && path[0] != '/' ? getcwd(NULL, 0) : NULL;
    telemetry->path = lyap_format("%s%s%s", here ? here : "", here ? "/" : "", path);
    free(here);
    free(fallback);
    return telemetry->log ? 0 : -1;
}

static int open_history(struct telemetry *telemetry, struct lyap_error *error)
{
    const struct lyap_config *config = telemetry->latest->loaded->setup.config;
    if (config->clock_mode == LYAP_CLOCK_LOCKSTEP || !config->history_days)
        return 0;
    char *folder = lyap_format("%s/history", telemetry->identity->folder);
    struct lyap_log_options options = {
        .path = folder, .keep = config->history_days, .is_daily = true};
    if (!lyap_folder_make(folder, error))
        telemetry->history = lyap_log_open(&options, error);
    free(folder);
    if (telemetry->history)
        telemetry->trend = trend_open(telemetry->identity->folder, telemetry->latest, error);
    return telemetry->trend ? 0 : -1;
}

/* A plot is no reason to leave a machine without control, so only a mistake in the file fails. */
static int open_plot(struct telemetry *telemetry, const struct lyap_config *config,
                     struct lyap_error *error)
{
    const char *stream = config->telemetry_stream;
    struct lyap_error *failure = &telemetry->plot_error;
    if (!stream)
        return 0;
    if (!lyap_address_parse(stream, true, &telemetry->plot_address, failure))
        telemetry->plot = lyap_udp_connect(&telemetry->plot_address, NULL, 1, failure);
    if (lyap_address_is_well_formed(stream))
        return 0;
    return lyap_fail_at(error, lyap_config_place(config, "telemetry.stream"), "%s", failure->text);
}

struct telemetry *telemetry_open(const struct identity *identity, struct shared *shared,
                                 const struct latest *latest, struct lyap_error *error)
{
    struct telemetry *telemetry = lyap_alloc(1, sizeof *telemetry);
    telemetry->identity = identity;
    telemetry->shared = shared;
    telemetry->latest = latest;
    unsigned char run[sizeof telemetry->run / 2];
    randombytes_buf(run, sizeof run);
    sodium_bin2hex(telemetry->run, sizeof telemetry->run, run, sizeof run);
    telemetry->began = lyap_utc_now();
    telemetry->tokens = EVENT_BURST;
    if (!open_plot(telemetry, latest->loaded->setup.config, error) && !open_log(telemetry, error) &&
        !open_history(telemetry, error))
        telemetry->console =
            lyap_log_open(&(struct lyap_log_options){.file = STDERR_FILENO}, error);
    if (telemetry->console)
        return telemetry;
    telemetry_close(telemetry);
    return NULL;
}

void telemetry_close(struct telemetry *telemetry)
{
    if (!telemetry)
        return;
    trend_close(telemetry->trend);
    lyap_log_close(telemetry->history);
    lyap_log_close(telemetry->log);
    lyap_log_close(telemetry->console);
    if (telemetry->plot)
        telemetry->plot->close(telemetry->plot);
    free(telemetry->path);
    free(telemetry);
}

static struct lyap_writer begin_line(struct telemetry *telemetry, const char *type, int64_t t_ns)
{
    struct lyap_writer writer = lyap_write_begin(telemetry->line, sizeof telemetry->line);
    lyap_write_type(&writer, type, t_ns);
    return writer;
}

static void end_line(struct telemetry *telemetry, struct lyap_writer *writer,
                     struct lyap_log *first, struct lyap_log *second)
{
    size_t size = lyap_write_end(writer);
    telemetry->oversized += !size;
    lyap_log_add(first, telemetry->line, size);
    lyap_log_add(second, telemetry->line, size);
}

static void write_identity(const struct telemetry *telemetry, struct lyap_writer *writer)
{
    lyap_write_whole(writer, "schema", LYAP_TELEMETRY_SCHEMA);
    lyap_write_text(writer, "version", PACKAGE_VERSION);
    lyap_write_text(writer, "run", telemetry->run);
    lyap_write_text(writer, "utc", telemetry->began.text);
    lyap_write_real(writer, "monotonic",
                    (double)telemetry->shared->started_ns / LYAP_NS_PER_SECOND);
    lyap_write_text(writer, "name", telemetry->identity->name);
    lyap_write_text(writer, "listen", telemetry->identity->listen);
    if (telemetry->identity->policy_listen)
        lyap_write_text(writer, "policy_listen", telemetry->identity->policy_listen);
    lyap_write_whole(writer, "pid", (uint64_t)getpid());
    lyap_write_text(writer, "scheduling", telemetry->shared->is_fifo ? "fifo" : "other");
    lyap_write_flag(writer, "locked", telemetry->shared->is_locked);
    lyap_write_metadata(writer, &telemetry->latest->loaded->metadata);
}

void telemetry_describe(const struct telemetry *telemetry, struct lyap_writer *writer)
{
    lyap_write_text(writer, "log", telemetry->path);
    write_identity(telemetry, writer);
}

void telemetry_start(struct telemetry *telemetry)
{
    struct lyap_writer writer = begin_line(telemetry, "start", 0);
    write_identity(telemetry, &writer);
    size_t size = lyap_write_end(&writer);
    telemetry->oversized += !size;
    if (!size)
        return;
    lyap_log_set_header(telemetry->log, telemetry->line, size);
    lyap_log_set_header(telemetry->history, telemetry->line, size);
    trend_set_header(telemetry->trend, telemetry->line, size);
}

static void add_own_counts(const struct telemetry *telemetry, struct lyap_counters *counters)
{
    counters->count[LYAP_COUNT_LOST_RECORDS] +=
        lyap_log_lost(telemetry->log) + telemetry->shared->lost_slow_entries + telemetry->oversized;
    counters->count[LYAP_COUNT_LOST_EVENTS] = telemetry->lost_events;
}

void telemetry_write_counters(struct telemetry *telemetry, struct lyap_writer *writer)
{
    struct lyap_triple *published = &telemetry->shared->counters;
    lyap_triple_update(published);
    struct lyap_counters counters = *(struct lyap_counters *)lyap_triple_latest(published);
    add_own_counts(telemetry, &counters);
    lyap_write_counters(writer, &counters);
}

static void end_summary(struct telemetry *telemetry)
{
    if (telemetry->history && telemetry->summary.counters.count[LYAP_COUNT_TICKS]) {
        struct lyap_writer writer =
            begin_line(telemetry, "summary", telemetry->summary_second * LYAP_NS_PER_SECOND);
        lyap_write_summary(&writer, telemetry->latest->loaded->setup.plant, &telemetry->summary);
        lyap_write_life_briefly(&writer, telemetry->latest->life);
        end_line(telemetry, &writer, telemetry->history, NULL);
    }
    telemetry->summary = (struct lyap_summary){0};
}

void telemetry_stop(struct telemetry *telemetry, int signal)
{
    end_summary(telemetry);
    trend_end_line(telemetry->trend);
    struct lyap_writer writer = begin_line(telemetry, "stop", latest_time(telemetry->latest));
    lyap_write_text(&writer, "utc", lyap_utc_now().text);
    lyap_write_text(&writer, "signal", signal == SIGINT ? "SIGINT" : "SIGTERM");
    lyap_write_text(&writer, "latch", lyap_reason_name(telemetry->shared->latch));
    telemetry_write_counters(telemetry, &writer);
    end_line(telemetry, &writer, telemetry->log, telemetry->history);
}

static bool may_tell(struct telemetry *telemetry, int64_t t_ns)
{
    double earned = EVENTS_A_SECOND * (double)(t_ns - telemetry->tokens_ns) / LYAP_NS_PER_SECOND;
    telemetry->tokens = fmin(telemetry->tokens + fmax(earned, 0), EVENT_BURST);
    telemetry->tokens_ns = t_ns;
    if (telemetry->tokens < 1) {
        telemetry->lost_events++;
        return false;
    }
    telemetry->tokens--;
    return true;
}

static void name_caller(struct lyap_writer *writer, const struct ucred *credentials,
                        struct lyap_error *message)
{
    char text[BUFSIZ];
    struct passwd entry, *found = NULL;
    getpwuid_r(credentials->uid, &entry, text, sizeof text, &found);
    lyap_write_text(writer, "user", found ? found->pw_name : NULL);
    lyap_write_whole(writer, "uid", credentials->uid);
    lyap_write_whole(writer, "pid", (uint64_t)credentials->pid);
    lyap_fail(message, "%s (by %s, uid %u)", message->text, found ? found->pw_name : "a user",
              (unsigned)credentials->uid);
}

void telemetry_event(struct telemetry *telemetry, struct event event, const char *format, ...)
{
    int64_t t_ns = latest_time(telemetry->latest);
    if (!event.is_vital && !event.caller && !may_tell(telemetry, t_ns))
        return;
    struct lyap_error message;
    va_list args;
    va_start(args, format);
    vsnprintf(message.text, sizeof message.text, format, args);
    va_end(args);
    lyap_fail(&message, "%s", message.text); /* makes one line of it */

    struct lyap_writer writer = begin_line(telemetry, "event", t_ns);
    lyap_write_text(&writer, "event", event.name);
    lyap_write_whole(&writer, "tick", telemetry->latest->tick.record.tick);
    lyap_write_text(&writer, "utc", lyap_utc_now().text);
    if (event.key)
        lyap_write_text(&writer, event.key, event.value);
    if (event.caller)
        name_caller(&writer, control_credentials(event.caller), &message);
    lyap_write_text(&writer, "message", message.text);
    if (event.has_metadata)
        lyap_write_metadata(&writer, &telemetry->latest->loaded->metadata);
    end_line(telemetry, &writer, telemetry->log, telemetry->history);
    int size = snprintf(telemetry->line, sizeof telemetry->line, "lyapd: %s\n", message.text);
    lyap_log_add(telemetry->console, telemetry->line, (size_t)size);
}

void telemetry_warn_if(struct telemetry *telemetry, const struct lyap_error *warning)
{
    if (warning->text[0])
        telemetry_event(telemetry, WARNING, "%s", warning->text);
}

void telemetry_warn_of_plot(struct telemetry *telemetry)
{
    if (telemetry->plot_error.text[0])
        telemetry_event(telemetry, WARNING, "telemetry.stream: %s; control goes on without it",
                        telemetry->plot_error.text);
}

void telemetry_write_error(struct telemetry *telemetry, const char *what, int cause, int *told)
{
    if (cause && !*told)
        telemetry_event(telemetry, WARNING, "cannot write the %s: %s; control goes on", what,
                        strerror(cause));
    else if (!cause && *told)
        telemetry_event(telemetry, WARNING, "writing the %s again", what);
    *told = cause;
}

void telemetry_tick(struct telemetry *telemetry, const struct lyap_tick *tick)
{
    struct loaded_controller *loaded = telemetry->latest->loaded;
    if (tick->t_ns / LYAP_NS_PER_SECOND != telemetry->summary_second)
        end_summary(telemetry);
    telemetry->summary_second = tick->t_ns / LYAP_NS_PER_SECOND;
    if (!tick->sent)
        return;
    lyap_summary_add(&telemetry->summary, loaded->setup.plant, tick);
    trend_add(telemetry->trend, tick);
    const double *shadow = lyap_shadow_ask(&loaded->shadow, tick);
    struct lyap_writer writer = begin_line(telemetry, "tick", tick->t_ns);
    lyap_write_tick(&writer, &loaded->metadata, tick, shadow);
    end_line(telemetry, &writer, telemetry->log, NULL);
    if (!telemetry->plot)
        return;
    writer = lyap_write_begin(telemetry->line, sizeof telemetry->line);
    lyap_write_plot(&writer, &loaded->metadata, tick, shadow);
    telemetry->plot->send(telemetry->plot, telemetry->line, lyap_write_end(&writer), NULL);
}

void telemetry_slow(struct telemetry *telemetry, struct slow_entry *entry)
{
    add_own_counts(telemetry, &entry->period.counters);
    struct lyap_writer writer = begin_line(telemetry, "slow", entry->period.t_ns);
    lyap_write_slow(&writer, telemetry->latest->loaded->setup.plant, &entry->period, entry->values);
    lyap_write_life(&writer, telemetry->latest->loaded->setup.plant, telemetry->latest->life);
    end_line(telemetry, &writer, telemetry->log, NULL);
}

void telemetry_poll(struct telemetry *telemetry)
{
    /* After a long tick no other comes to end its second. */
    if (latest_time(telemetry->latest) / LYAP_NS_PER_SECOND > telemetry->summary_second + 1)
        end_summary(telemetry);
    if (!telemetry->plot && telemetry->plot_address.any.sa_family)
        telemetry->plot =
            lyap_udp_connect(&telemetry->plot_address, NULL, 1, &telemetry->plot_error);
    telemetry_write_error(telemetry, "telemetry", lyap_log_write_error(telemetry->log),
                          &telemetry->log_error);
    telemetry_write_error(telemetry, "history", lyap_log_write_error(telemetry->history),
                          &telemetry->history_error);
}

bool telemetry_is_full(const struct telemetry *telemetry)
{
    return lyap_log_is_full(telemetry->log);
}

void telemetry_flush(struct telemetry *telemetry)
{
    lyap_log_flush(telemetry->log);
    lyap_log_flush(telemetry->console);
    lyap_log_flush(telemetry->history);
}

void telemetry_reopen(struct telemetry *telemetry)
{
    lyap_log_reopen(telemetry->log);
    lyap_log_reopen(telemetry->history);
}
