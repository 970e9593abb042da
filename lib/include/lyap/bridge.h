/* A client of lyapd, for bridges and policy processes. See lyap-frames(7). */
#ifndef LYAP_BRIDGE_H
#define LYAP_BRIDGE_H

#include <lyap/error.h>
#include <lyap/step.h>

/* Where lyapd listens. */
struct lyap_endpoint {
    const char *udp; /* "address:port"; lyapd's default is "127.0.0.1:5927" */
    const char *shm; /* a shared-memory channel's name, which takes the place of `udp` */
    const char *key; /* the file that lyapd's udp.key names, if any */
    bool json;       /* in place of the packed encoding */
    /*
     * "port" or "address:port" to send from and be answered at, or NULL for any. It must be
     * lyapd's udp.reply, if that is set. With a fixed port, a bridge that restarts keeps its place.
     */
    const char *reply;
};

/* Only `seq`, `y` and `outputs` are required. */
struct lyap_frame {
    uint64_t seq;           /* rises by one a frame */
    const double *y;        /* NaN for a sensor with no new sample */
    const double *proposal; /* or NULL */
    const double *applied;  /* what the bridge really applied last, or NULL */
    const double *setpoint; /* or NULL */
    size_t outputs;         /* the length of y */
    size_t inputs;          /* of proposal and of applied */
    size_t setpoints;       /* of setpoint, its rate and its acceleration */
    double t;               /* the sample's time in seconds, on any steady clock */
    bool has_t;
    bool drive_off;  /* the bridge holds the drive off */
    bool wants_tube; /* in packed replies, until the next frame; JSON ones always have it */
    const double *setpoint_rate;         /* of this frame's setpoint, per second; or NULL */
    const double *setpoint_acceleration; /* likewise, per second squared */
};

struct lyap_reply {
    uint64_t seq; /* of the newest frame used */
    uint64_t tick;
    size_t inputs;
    double u[LYAP_MAX_INPUTS];
    double valid_for; /* seconds, after which the bridge must go safe by itself */
    double V, decay, drift;
    enum lyap_verdict verdict;
    enum lyap_reason reason;
    bool enable, certified, audit;
    size_t setpoints;             /* the length of tube: 0 where the reply has none */
    double tube[LYAP_MAX_INPUTS]; /* the most that each setpoint's error may be, or NaN */
};

/* What a policy process receives after each tick. The arrays last until the next call. */
struct lyap_estimate {
    uint64_t tick;
    const double *x; /* states, then context */
    const double *u; /* the command that this tick sent */
    const double *setpoint;
    size_t size, inputs, setpoints;
};

/* For one thread at a time. Only opening and closing allocate. */
struct lyap_client;

/* Succeeds even if lyapd is not running yet: a client finds it when it starts or restarts. */
struct lyap_client *lyap_client_open(const struct lyap_endpoint *endpoint,
                                     struct lyap_error *error);
void lyap_client_close(struct lyap_client *client);

/* Never waits. False if the frame did not leave, as while lyapd is absent. */
bool lyap_send_frame(struct lyap_client *client, const struct lyap_frame *frame);
/* The newest unread reply, waiting up to `timeout` seconds (0 to only look) for there to be one. */
bool lyap_receive_reply(struct lyap_client *client, struct lyap_reply *reply, double timeout);
/* For lockstep: sends the frame, again if need be, until the reply with its `seq` comes. */
bool lyap_exchange(struct lyap_client *client, const struct lyap_frame *frame,
                   struct lyap_reply *reply, double timeout);

/* For a policy process, on policy.listen or policy.shm. Subscribes whenever it hears nothing. */
bool lyap_receive_estimate(struct lyap_client *client, struct lyap_estimate *estimate,
                           double timeout);
/* `proposal` has estimate->inputs values. */
bool lyap_send_proposal(struct lyap_client *client, const struct lyap_estimate *estimate,
                        const double *proposal);

#endif
