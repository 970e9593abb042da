/* The main thread's world: everything that may allocate, format or touch a file. */
#ifndef LYAPD_DAEMON_H
#define LYAPD_DAEMON_H

#include "base/histogram.h"
#include "base/worker.h"
#include "lyapd/fast.h"
#include "lyapd/identity.h"
#include "lyapd/state_file.h"
#include "recording/recorder.h"
#include "supervisor/symptom.h"
#include "telemetry/log.h"
#include "transport/local.h"

#include <jansson.h>
#include <pthread.h>
#include <sys/socket.h>

#define MAX_CALLERS 32

/* A connection to the control socket, which gets one answer. */
struct caller {
    ev_io watcher;
    bool is_open, has_asked;
    int64_t since_ns;
    struct ucred credentials;
    uint64_t awaited; /* the count of orders after which it is answered, or 0 */
    enum lyap_command command;
};

struct control {
    struct lyap_listener listener;
    ev_io door;
    struct caller caller[MAX_CALLERS];
    uint64_t requests_given;
};

struct journal {
    struct lyap_log *telemetry, *console, *history; /* the last may be NULL */
    struct lyap_channel *plot;                      /* or NULL */
    union lyap_address plot_address;                /* zeros for none */
    struct lyap_error plot_write_error;             /* why it could not be reached at the start */
    char *path;                                     /* the telemetry's, absolute; or "-" */
    char *line;
    size_t room;
    char run[33];
    struct lyap_utc began;
    double allowance; /* of events */
    int64_t allowance_ns;
    uint64_t lost_events, oversized;
};

/* The latest that the control threads have told. */
struct news {
    struct lyap_tick tick;
    bool has_tick;
    double estimate[LYAP_MAX_VALUES];
    double setpoint[LYAP_MAX_INPUTS]; /* with the orders that are still on their way */
    bool has_given_setpoint;          /* the one in force is not the controller file's */
    uint32_t alarms, probe_alarms;
    enum lyap_reason latch;
    char cause[LYAP_REASONS][LYAP_SYMPTOM_ROOM], latch_cause[LYAP_SYMPTOM_ROOM];
    int64_t quiet_until_ns[LYAP_CAUSES];
    struct lyap_address_text bridge;
    struct lyap_summary summary;
    int64_t summary_second;
    struct lyap_histogram late, compute;
};

/* What outlasts the run. */
struct keeper {
    char *state_file_path; /* NULL in lockstep */
    struct lyap_worker *worker;
    atomic_int write_error;
    struct state_file saved;
    char *predecessor; /* the instance whose latch this one has taken on, or NULL */
    int64_t saved_ns;
    struct lyap_recorder *recorder; /* or NULL */
    const char *label;              /* of the recording that is due, or NULL */
    int64_t due_ns, rested_ns;
    struct caller *asker, *served; /* waiting for the next recording, and for this one */
};

struct reload {
    struct lyap_worker *worker;
    struct caller *caller; /* NULL while there is no reload */
    atomic_bool is_loaded;
    struct loaded_controller *fresh, *old; /* the second is set once the first is on its way in */
    struct lyap_error error;
};

struct watchers {
    ev_timer tend, watchdog;
    ev_signal terminate, interrupt, hang_up;
    ev_io bridge_door, policy_door;
    uint64_t fast_heartbeats, slow_heartbeats; /* at the watchdog's last ping */
    uint64_t seen_heartbeats;                  /* the fast thread's, at the last round of chores */
    unsigned still_rounds;                     /* for which they have stood still */
    pid_t turned_away;                         /* from shared memory, as last told */
    int troubles[4];                           /* each writer's errno, as last told */
};

struct daemon {
    struct lyap_origin origin;
    struct ev_loop *loop;
    struct loaded_controller *loaded; /* that of the ticks being logged */
    char *name, *folder;              /* the instance's, and its state folder */
    struct identity identity;
    pthread_t fast_thread, slow_thread;
    bool has_fast_thread, has_slow_thread, is_fifo, is_locked, is_ending;
    int signal;
    struct shared shared;
    struct fast fast; /* but for what never changes, the fast thread's alone */
    struct watchers watchers;
    struct control control;
    struct journal journal;
    struct news news;
    struct keeper keeper;
    struct reload reload;
};

/* daemon.c: from loading the files to the exit status. */
int daemon_run(const struct lyap_origin *origin);

/* watchers.c: signals, timers and systemd. Start them before any thread, which inherits the mask.
 */
void watchers_start(struct daemon *daemon);
/* One round of all the main thread's chores. */
void watchers_tend(struct daemon *daemon);
/* Whether the fast thread has stood still for seconds. */
bool watchers_see_stall(const struct daemon *daemon);

/* journal.c: the logs. */
struct event {
    const char *name;
    const char *key, *value;     /* a further field, if any */
    const struct caller *caller; /* who asked for it, if anyone */
    bool is_vital;               /* never dropped for its rate; nor is one with a caller */
    bool has_metadata;
};

int journal_open(struct daemon *daemon, struct lyap_error *error);
void journal_close(struct journal *journal);
/* Writes `start`, or after a reload changes the one with which later files will begin. */
void journal_start(struct daemon *daemon);
void journal_stop(struct daemon *daemon);
void journal_event(struct daemon *daemon, struct event event, const char *format, ...)
    LYAP_PRINTF(3, 4);
void journal_tick(struct daemon *daemon, const struct lyap_tick *tick);
void journal_slow(struct daemon *daemon, struct slow_entry *entry);
void journal_summary(struct daemon *daemon);
void journal_flush(struct journal *journal);
void journal_reopen(struct journal *journal);
/* Tries again for a telemetry.stream that had no route. */
void journal_reach_plot(struct journal *journal);
/* The fast thread's latest, with the main thread's own added. */
struct lyap_counters journal_counters(struct daemon *daemon);
/* The fields with which both `start` and a status begin. */
void journal_identity(const struct daemon *daemon, struct lyap_writer *writer);

/* clerk.c: empties the rings, and makes events of what changes. */
void clerk_drain(struct daemon *daemon);
/* Since the run began. */
int64_t clerk_time(const struct daemon *daemon);

/* alarms.c */
void alarms_take_tick(struct daemon *daemon, const struct lyap_tick *tick);
void alarms_take_symptom(struct daemon *daemon, const struct lyap_symptom *symptom);
void alarms_take_probes(struct daemon *daemon, const struct lyap_slow_period *period);
/* Warns if the controller runs without its proof. */
void alarms_tell_proof(struct daemon *daemon);

/* keeper.c: the state file and the flight recorder. */
int keeper_open(struct daemon *daemon, struct lyap_error *error);
/* Marks the run as begun, so that a crash will latch. */
int keeper_begin(struct daemon *daemon, struct lyap_error *error);
void keeper_give_setup(struct daemon *daemon);
void keeper_alarm(struct daemon *daemon, const char *label);
void keeper_ask(struct daemon *daemon, struct caller *caller);
void keeper_tend(struct daemon *daemon);
/* Marks the run as ended in order. False if a write hangs, so that nothing may be freed. */
bool keeper_end(struct daemon *daemon);
void keeper_close(struct keeper *keeper);

/* control.c: the socket. Opening it claims the instance's name. */
int control_open(struct daemon *daemon, struct lyap_error *error);
void control_close(struct daemon *daemon);
void control_tend(struct daemon *daemon);
/* Whether it has hung up, as one does that found the daemon frozen. */
bool control_is_abandoned(const struct caller *caller);
/* These end the call. */
struct lyap_writer control_begin_answer(struct daemon *daemon);
void control_answer(struct daemon *daemon, struct caller *caller, struct lyap_writer *answer);
void control_tell(struct daemon *daemon, struct caller *caller, const char *key, const char *text);

/* commands.c: what callers may ask. */
void commands_serve(struct daemon *daemon, struct caller *caller, json_t *request);
/* Answers a caller whose order has been carried out. */
void commands_confirm(struct daemon *daemon, struct caller *caller);
bool commands_order(struct daemon *daemon, const struct operator_request *order);

/* reload.c */
void reload_begin(struct daemon *daemon, struct caller *caller);
/* The entries from here on are the new loaded's. */
void reload_switch(struct daemon *daemon);
void reload_tend(struct daemon *daemon);
/* False if a load is still running, so that nothing may be freed. */
bool reload_close(struct daemon *daemon);

/* checks.c: whether new files may take over from the running ones, at the present state. */
int reload_check(const struct daemon *daemon, const struct loaded_controller *fresh,
                 struct lyap_error *error);

#endif
