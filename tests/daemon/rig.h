/*
 * A real lyapd with a small plant, in a folder of its own. Tests wait for things, never for time.
 */
#ifndef LYAP_TESTS_DAEMON_RIG_H
#define LYAP_TESTS_DAEMON_RIG_H

#include "suites.h"

#include "base/clock.h"
#include "base/memory.h"

#include <jansson.h>
#include <lyap/bridge.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#define PATIENCE 60 /* seconds; only a failing test waits so long */
#define PERIOD 0.005
#define OUTPUTS 3

/* Does `step` until the condition holds. */
#define UNTIL(condition, step)                                                                     \
    for (int64_t give_up = lyap_clock_now() + PATIENCE * LYAP_NS_PER_SECOND; !(condition); (step)) \
        if (lyap_clock_now() > give_up)                                                            \
    ck_abort_msg("never: %s", #condition)
#define AWAIT(condition) UNTIL(condition, usleep(2000))

/* Settings, as for --set. */
#define WITH(...) ((const char *const[]){__VA_ARGS__, NULL})

struct rig {
    /* Optional, before the start. */
    int output;           /* the daemon's standard output */
    bool is_unprivileged; /* it has no real-time rights */
    size_t file_limit;    /* no file of its own may grow beyond this */
    const char *config;
    /* After it. */
    pid_t pid;
    int notifications; /* as systemd would get them */
    char name[128], address[64];
    const char *log;
    struct lyap_client *client;
    /* The machine: position, speed, temperature; and the last that it heard. */
    double y[OUTPUTS];
    uint64_t seq;
    struct lyap_reply reply;
};

extern const char rig_plant[], rig_config[];

/* Writes the files, once a test, and returns the controller file's path. */
const char *rig_files(void);
/* Writes a model file of that name beside them. The setting may be NULL. */
void rig_design(const char *model, const char *setting);
/* In lockstep unless set otherwise. Returns when lyapd is ready. */
void rig_start(struct rig *rig, const char *const *settings);
/* For a start that must fail: what lyapd said. */
const char *rig_refusal(struct rig *rig, const char *const *settings);
/* Expects an orderly end, unless the signal is SIGKILL. The client stays open. */
void rig_stop(struct rig *rig, int signal);
/* Stops it if it runs, and closes the client. */
void rig_end(struct rig *rig);
/* How many notifications that begin so have come since the last call. */
int rig_notified(struct rig *rig, const char *beginning);

/* NULL is packed UDP. */
void rig_connect(struct rig *rig, const struct lyap_endpoint *endpoint);
/* The next frame, with the machine's present state. */
struct lyap_frame rig_frame(struct rig *rig);
/* Sends a frame, awaits its reply and moves the machine. */
void rig_exchange(struct rig *rig, const struct lyap_frame *frame);
void rig_steps(struct rig *rig, int count);
void rig_move(double *y, double u);

/* A plain socket connected to the daemon, and its next datagram's size. */
int rig_socket(const struct rig *rig);
size_t rig_receive(int socket, void *bytes, size_t room);

/* These last until the test ends. The order's result is NULL, or why it was refused. */
const char *rig_order(struct rig *rig, const char *command, const char *operand);
json_t *keep(json_t *value);
json_t *rig_status(struct rig *rig);
/* Each must be a whole line of strict JSON. NULL for `type` takes all. */
json_t *lines_in(const char *path, const char *type);
json_t *events_in(const char *path, const char *event);
const char *text_of(const char *path);

/* By a path such as "counters.lost" or "u.0"; "" and NaN where there is none. */
json_t *value_at(json_t *value, const char *path);
const char *text_at(json_t *value, const char *path);
double number_at(json_t *value, const char *path);
json_t *last_of(const json_t *array);
long rig_count(struct rig *rig, const char *counter);

#endif
