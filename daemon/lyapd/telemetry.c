#include "lyapd/daemon.h"

#include "base/clock.h"
#include "telemetry/disk.h"
#include "telemetry/reader.h"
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

static int open_telemetry(struct daemon *daemon, struct lyap_error *error)
{
    const struct lyap_config *config = daemon->loaded->setup.config;
    char *fallback = lyap_format("%s/%s", daemon->folder, LYAP_DEFAULT_LOG);
    const char *path = config->telemetry_path ? config->telemetry_path : fallback;
    struct lyap_log_options plan = {.path = strcmp(path, "-") != 0 ? path : NULL,
                                    .file = STDOUT_FILENO,
                                    .max_bytes = config->telemetry_megabytes * LYAP_MEGABYTE,
                                    .keep = config->telemetry_keep,
                                    .is_lossless = config->clock_mode == LYAP_CLOCK_LOCKSTEP};
    if (config->telemetry_path || !lyap_folder_make(daemon->folder, error))
        daemon->journal.telemetry = lyap_log_open(&plan, error);
    char *here = plan.path && path[0] != '/' ? getcwd(NULL, 0) : NULL;
    daemon->journal.path = lyap_format("%s%s%s", here ? here : "", here ? "/" : "", path);
    free(here);
    free(fallback);
    return daemon->journal.telemetry ? 0 : -1;
}

static int open_history(struct daemon *daemon, struct lyap_error *error)
{
    const struct lyap_config *config = daemon->loaded->setup.config;
    if (config->clock_mode == LYAP_CLOCK_LOCKSTEP || !config->history_days)
        return 0;
    char *folder = lyap_format("%s/history", daemon->folder);
    struct lyap_log_options plan = {.path = folder, .keep = config->history_days, .is_daily = true};
    if (!lyap_folder_make(folder, error))
        daemon->journal.history = lyap_log_open(&plan, error);
    free(folder);
    return daemon->journal.history ? 0 : -1;
}

/* A plot is no reason to leave a machine without control, so only a mistake in the file fails. */
static int open_plot(struct journal *journal, const struct lyap_config *config,
                     struct lyap_error *error)
{
    const char *stream = config->telemetry_stream;
    struct lyap_error *write_error = &journal->plot_write_error;
    if (!stream)
        return 0;
    if (!lyap_address_parse(stream, true, &journal->plot_address, write_error))
        journal->plot = lyap_udp_connect(&journal->plot_address, 0, 1, write_error);
    if (lyap_address_is_well_formed(stream))
        return 0;
    return lyap_fail_at(error, lyap_config_place(config, "telemetry.stream"), "%s",
                        write_error->text);
}

void journal_reach_plot(struct journal *journal)
{
    if (!journal->plot && journal->plot_address.any.sa_family)
        journal->plot = lyap_udp_connect(&journal->plot_address, 0, 1, &journal->plot_write_error);
}

int journal_open(struct daemon *daemon, struct lyap_error *error)
{
    struct journal *journal = &daemon->journal;
    unsigned char run[sizeof journal->run / 2];
    randombytes_buf(run, sizeof run);
    sodium_bin2hex(journal->run, sizeof journal->run, run, sizeof run);
    journal->began = lyap_utc_now();
    journal->allowance = EVENT_BURST;
    journal->room = LYAP_CONTROL_ROOM;
    journal->line = lyap_alloc(1, journal->room);
    if (open_plot(journal, daemon->loaded->setup.config, error) || open_telemetry(daemon, error) ||
        open_history(daemon, error))
        return -1;
    journal->console = lyap_log_open(&(struct lyap_log_options){.file = STDERR_FILENO}, error);
    return journal->console ? 0 : -1;
}

void journal_close(struct journal *journal)
{
    lyap_log_close(journal->history);
    lyap_log_close(journal->telemetry);
    lyap_log_close(journal->console);
    if (journal->plot)
        journal->plot->close(journal->plot);
    free(journal->path);
    free(journal->line);
}

static struct lyap_writer begin_line(struct journal *journal, const char *type, int64_t t_ns)
{
    struct lyap_writer writer = lyap_write_begin(journal->line, journal->room);
    lyap_write_type(&writer, type, t_ns);
    return writer;
}

/* Either log may be NULL. */
static void end_line(struct journal *journal, struct lyap_writer *writer, struct lyap_log *first,
                     struct lyap_log *second)
{
    size_t size = lyap_write_end(writer);
    journal->oversized += !size;
    if (first)
        lyap_log_add(first, journal->line, size);
    if (second)
        lyap_log_add(second, journal->line, size);
}

void journal_identity(const struct daemon *daemon, struct lyap_writer *writer)
{
    lyap_write_whole(writer, "schema", LYAP_TELEMETRY_SCHEMA);
    lyap_write_text(writer, "version", PACKAGE_VERSION);
    lyap_write_text(writer, "run", daemon->journal.run);
    lyap_write_text(writer, "utc", daemon->journal.began.text);
    lyap_write_real(writer, "monotonic", (double)daemon->shared.started_ns / LYAP_NS_PER_SECOND);
    lyap_write_text(writer, "name", daemon->name);
    lyap_write_text(writer, "listen", daemon->fast.receiver.link.name);
    if (daemon->fast.policy.link.channel)
        lyap_write_text(writer, "policy_listen", daemon->fast.policy.link.name);
    lyap_write_whole(writer, "pid", (uint64_t)getpid());
    lyap_write_text(writer, "scheduling", daemon->is_fifo ? "fifo" : "other");
    lyap_write_flag(writer, "locked", daemon->is_locked);
    lyap_write_metadata(writer, &daemon->loaded->metadata);
}

void journal_start(struct daemon *daemon)
{
    struct journal *journal = &daemon->journal;
    struct lyap_writer writer = begin_line(journal, "start", 0);
    journal_identity(daemon, &writer);
    size_t size = lyap_write_end(&writer);
    journal->oversized += !size;
    if (size)
        lyap_log_set_header(journal->telemetry, journal->line, size);
    if (size && journal->history)
        lyap_log_set_header(journal->history, journal->line, size);
}

static void add_own_counts(const struct daemon *daemon, struct lyap_counters *counters)
{
    const struct journal *journal = &daemon->journal;
    counters->count[LYAP_COUNT_LOST_RECORDS] +=
        lyap_log_lost(journal->telemetry) + daemon->shared.lost_slow_entries + journal->oversized;
    counters->count[LYAP_COUNT_LOST_EVENTS] = journal->lost_events;
}

struct lyap_counters journal_counters(struct daemon *daemon)
{
    lyap_triple_update(&daemon->shared.counters);
    struct lyap_counters counters =
        *(struct lyap_counters *)lyap_triple_latest(&daemon->shared.counters);
    add_own_counts(daemon, &counters);
    return counters;
}

void journal_stop(struct daemon *daemon)
{
    struct journal *journal = &daemon->journal;
    struct lyap_counters counters = journal_counters(daemon);
    struct lyap_writer writer = begin_line(journal, "stop", clerk_time(daemon));
    lyap_write_text(&writer, "utc", lyap_utc_now().text);
    lyap_write_text(&writer, "signal", daemon->signal == SIGINT ? "SIGINT" : "SIGTERM");
    lyap_write_text(&writer, "latch", lyap_reason_name(daemon->shared.latch));
    lyap_write_counters(&writer, &counters);
    end_line(journal, &writer, journal->telemetry, journal->history);
}

static bool may_tell(struct journal *journal, int64_t t_ns)
{
    double earned = EVENTS_A_SECOND * (double)(t_ns - journal->allowance_ns) / LYAP_NS_PER_SECOND;
    journal->allowance = fmin(journal->allowance + fmax(earned, 0), EVENT_BURST);
    journal->allowance_ns = t_ns;
    if (journal->allowance < 1) {
        journal->lost_events++;
        return false;
    }
    journal->allowance--;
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

void journal_event(struct daemon *daemon, struct event event, const char *format, ...)
{
    struct journal *journal = &daemon->journal;
    int64_t t_ns = clerk_time(daemon);
    if (!event.is_vital && !event.caller && !may_tell(journal, t_ns))
        return;
    struct lyap_error message;
    va_list args;
    va_start(args, format);
    vsnprintf(message.text, sizeof message.text, format, args);
    va_end(args);
    lyap_fail(&message, "%s", message.text); /* makes one line of it */

    struct lyap_writer writer = begin_line(journal, "event", t_ns);
    lyap_write_text(&writer, "event", event.name);
    lyap_write_whole(&writer, "tick", daemon->news.tick.record.tick);
    lyap_write_text(&writer, "utc", lyap_utc_now().text);
    if (event.key)
        lyap_write_text(&writer, event.key, event.value);
    if (event.caller)
        name_caller(&writer, &event.caller->credentials, &message);
    lyap_write_text(&writer, "message", message.text);
    if (event.has_metadata)
        lyap_write_metadata(&writer, &daemon->loaded->metadata);
    end_line(journal, &writer, journal->telemetry, journal->history);
    int size = snprintf(journal->line, journal->room, "lyapd: %s\n", message.text);
    lyap_log_add(journal->console, journal->line, (size_t)size);
}

void journal_tick(struct daemon *daemon, const struct lyap_tick *tick)
{
    struct journal *journal = &daemon->journal;
    const double *shadow = lyap_shadow_ask(&daemon->loaded->shadow, tick);
    struct lyap_writer writer = begin_line(journal, "tick", tick->t_ns);
    lyap_write_tick(&writer, &daemon->loaded->metadata, tick, shadow);
    end_line(journal, &writer, journal->telemetry, NULL);
    if (!journal->plot)
        return;
    writer = lyap_write_begin(journal->line, journal->room);
    lyap_write_plot(&writer, &daemon->loaded->metadata, tick, shadow);
    journal->plot->send(journal->plot, journal->line, lyap_write_end(&writer), NULL);
}

void journal_slow(struct daemon *daemon, struct slow_entry *entry)
{
    struct journal *journal = &daemon->journal;
    add_own_counts(daemon, &entry->period.counters);
    struct lyap_writer writer = begin_line(journal, "slow", entry->period.t_ns);
    lyap_write_slow(&writer, daemon->loaded->setup.plant, &entry->period, entry->values);
    end_line(journal, &writer, journal->telemetry, NULL);
}

void journal_summary(struct daemon *daemon)
{
    struct journal *journal = &daemon->journal;
    struct news *news = &daemon->news;
    if (journal->history && news->summary.counters.count[LYAP_COUNT_TICKS]) {
        struct lyap_writer writer =
            begin_line(journal, "summary", news->summary_second * LYAP_NS_PER_SECOND);
        lyap_write_summary(&writer, daemon->loaded->setup.plant, &news->summary);
        end_line(journal, &writer, journal->history, NULL);
    }
    news->summary = (struct lyap_summary){0};
}

void journal_flush(struct journal *journal)
{
    lyap_log_flush(journal->telemetry);
    lyap_log_flush(journal->console);
    if (journal->history)
        lyap_log_flush(journal->history);
}

void journal_reopen(struct journal *journal)
{
    lyap_log_reopen(journal->telemetry);
    if (journal->history)
        lyap_log_reopen(journal->history);
}
