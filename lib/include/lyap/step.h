/* The control step, for programs that embed it. See liblyap(3) and lyap-certificate(7). */
#ifndef LYAP_STEP_H
#define LYAP_STEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LYAP_MAX_INPUTS 32
#define LYAP_MAX_CONTEXTS 16 /* with the parameters that have a tolerance */
#define LYAP_MAX_STATES 1000
#define LYAP_MAX_OUTPUTS 1024
/* A measurement, proposal or setpoint of greater size is refused. */
#define LYAP_MAX_MAGNITUDE 1e12

/* Settings, plant and model. Never changes, so any number of threads may share one. */
struct lyap_controller;
/* All that depends on context and setpoint alone. Flat: memcpy copies it. */
struct lyap_snapshot;
/* All that one tick hands to the next, and its scratch memory. Flat: memcpy copies it. */
struct lyap_state;

enum lyap_verdict {
    LYAP_PASSED,     /* the proposal, unchanged */
    LYAP_PROJECTED,  /* the nearest admissible command */
    LYAP_FALLBACK,   /* the scheduled LQR, through the same projection */
    LYAP_INFEASIBLE, /* the least bad command; never certified */
    LYAP_SAFE,       /* the safe command, with enable false; never certified */
    LYAP_VERDICTS
};

/*
 * Why a tick is not certified or, on a certified tick, why it fell back. Replies and recordings
 * carry these codes, so they never change, and they say nothing of which reason is graver.
 */
enum lyap_reason {
    LYAP_REASON_NONE = 0,
    LYAP_REASON_OPERATOR = 1,        /* stopped on request */
    LYAP_REASON_CRASH = 2,           /* the previous run did not end in order */
    LYAP_REASON_SHUTDOWN = 3,        /* the program is ending */
    LYAP_REASON_WAITING = 4,         /* no frame yet */
    LYAP_REASON_SILENCE = 5,         /* no frame within sensors.timeout */
    LYAP_REASON_SENSOR = 6,          /* a sensor is past its greatest age */
    LYAP_REASON_DRIVE_OFF = 7,       /* the bridge holds the drive off */
    LYAP_REASON_NUMERIC = 8,         /* the estimate or the certificate is not finite */
    LYAP_REASON_CONTEXT_RANGE = 9,   /* a context value is outside its range */
    LYAP_REASON_GROWTH = 10,         /* V is surely outside its envelope */
    LYAP_REASON_MODEL = 11,          /* measured motion contradicts the model */
    LYAP_REASON_STATE_RANGE = 12,    /* a state is outside its range */
    LYAP_REASON_SETPOINT = 13,       /* no equilibrium within limits holds the setpoint */
    LYAP_REASON_STALE_SNAPSHOT = 14, /* the slow loop has fallen behind */
    LYAP_REASON_STALE_STATE = 15,    /* the estimate rests on prediction for too long */
    LYAP_REASON_BARRIER = 16,        /* a constraint is at risk, or overrode the envelope */
    LYAP_REASON_INFEASIBLE = 17,     /* no command within limits keeps the envelope */
    LYAP_REASON_UNCERTAIN = 18,      /* the estimate's error does not fit in the tube */
    LYAP_REASON_CHATTER = 19,        /* the policy chatters at high power */
    LYAP_REASON_OVERLOAD = 20,       /* an input has reached its RMS limit */
    LYAP_REASON_BAD_PROPOSAL = 21,   /* the proposal is not a usable number */
    LYAP_REASON_NO_PROPOSAL = 22,    /* the proposal is missing or late */
    LYAP_REASONS
};

enum lyap_command {
    LYAP_COMMAND_NONE,
    LYAP_COMMAND_STOP,    /* latch for `stop_reason`, or LYAP_REASON_OPERATOR if that is none */
    LYAP_COMMAND_RESUME,  /* clear the latch */
    LYAP_COMMAND_SHUTDOWN /* send the safe command, without latching */
};

/*
 * All that is not deterministic about a tick. All zeros is a tick on which nothing arrived. An
 * array is read only if its flag is set, and only as far as the plant's count.
 */
struct lyap_input {
    const double *y;    /* a new frame's measurements, NaN for no sample; NULL for no frame */
    uint64_t seq;       /* that frame's number, which the record repeats */
    int64_t age_ns;     /* its age beyond sensors.delay; 0 where the frame starts the tick */
    int64_t stretch_ns; /* the time since the last step, less 1 + missed periods; see liblyap(3) */
    uint32_t missed;    /* whole periods that passed with no step since the last one */
    bool restarted;     /* the frame opens a new run of the plant: forget the estimate */
    bool new_sender;    /* and another bridge sent it: forget setpoint, proposal and context too */
    bool drive_off;     /* the frame says that the bridge holds the drive off */
    enum lyap_command command;
    enum lyap_reason stop_reason;
    bool has_applied, has_proposal, has_setpoint;
    bool has_setpoint_rate, has_setpoint_acceleration; /* of the setpoint that comes with them */
    double applied[LYAP_MAX_INPUTS];  /* in force during the period before the frame was sent */
    double proposal[LYAP_MAX_INPUTS]; /* newly arrived; it is held until policy.deadline */
    double setpoint[LYAP_MAX_INPUTS]; /* holds until the next one */
    double setpoint_rate[LYAP_MAX_INPUTS];         /* per second */
    double setpoint_acceleration[LYAP_MAX_INPUTS]; /* per second squared */
};

/* What a symptom shows. lyap_symptom_text() says what its figures mean. */
enum lyap_cause {
    LYAP_CAUSE_NONE,
    LYAP_CAUSE_ABSURD_READING,
    LYAP_CAUSE_ABSURD_SETPOINT,
    LYAP_CAUSE_APPLIED,
    LYAP_CAUSE_OUTLIER,
    LYAP_CAUSE_NO_FRAME,
    LYAP_CAUSE_NO_SAMPLE,
    LYAP_CAUSE_WRONG_SENSOR,
    LYAP_CAUSE_NO_NOISE,
    LYAP_CAUSE_NO_RESPONSE,
    LYAP_CAUSE_DRIVE_OFF,
    LYAP_CAUSE_UNDEFINED,
    LYAP_CAUSE_CONTEXT_RANGE,
    LYAP_CAUSE_GROWTH,
    LYAP_CAUSE_MOTION,
    LYAP_CAUSE_SCATTER,
    LYAP_CAUSE_STATE_RANGE,
    LYAP_CAUSE_SETPOINT,
    LYAP_CAUSE_OLD_SNAPSHOT,
    LYAP_CAUSE_OLD_FRAME,
    LYAP_CAUSE_LIMIT,
    LYAP_CAUSE_CONSTRAINT,
    LYAP_CAUSE_NEAR_CONSTRAINT,
    LYAP_CAUSE_UNSTOPPABLE,
    LYAP_CAUSE_NO_DECAY,
    LYAP_CAUSE_UNSURE,
    LYAP_CAUSE_EDGE,
    LYAP_CAUSE_LOAD,
    LYAP_CAUSE_RATE,
    LYAP_CAUSE_CHATTER,
    LYAP_CAUSE_RMS,
    LYAP_CAUSE_BAD_PROPOSAL,
    LYAP_CAUSE_NO_PROPOSAL,
    LYAP_CAUSES
};

/* The evidence for an alarm, or for a reading or field that was set aside. */
struct lyap_symptom {
    enum lyap_cause cause;
    unsigned index;          /* of the sensor, variable, input, setpoint or constraint at fault */
    double value, low, high; /* what was found, and what was expected */
};

#define LYAP_MAX_SYMPTOMS 12

/* The first of each cause. */
struct lyap_symptoms {
    uint64_t causes; /* bit c: cause c was found, even if the list is full */
    size_t count;
    struct lyap_symptom symptom[LYAP_MAX_SYMPTOMS];
};

/*
 * What one tick decided. Figures that were not computed are NaN. Arrays are written only as far as
 * the plant's count.
 */
struct lyap_record {
    uint64_t tick;          /* counts steps from 0 */
    uint64_t seq;           /* of the newest frame used */
    uint64_t snapshot;      /* the id of the snapshot used */
    double valid_for;       /* seconds */
    double V, decay, drift; /* at the estimate, with the command sent */
    double margin;          /* always NaN */
    double envelope;        /* what V may be by now */
    double mismatch;        /* the model check's score; 1 is its alarm level */
    enum lyap_verdict verdict;
    enum lyap_reason reason;
    enum lyap_reason latch; /* why the loop is stopped until resumed, or none */
    uint32_t alarms;        /* bit r: reason r is in force, steadied so that edges make events */
    bool enable, certified, audit;
    bool barrier;     /* a constraint shaped the command */
    bool refused;     /* the frame held an unusable number and was ignored */
    bool proved;      /* the estimate is inside the region of the proof file */
    unsigned dropped; /* readings of the frame that failed validation */
    struct lyap_symptoms symptoms;
    double u[LYAP_MAX_INPUTS];
    double proposal[LYAP_MAX_INPUTS]; /* the policy's, even where the fallback replaced it */
    double tube[LYAP_MAX_INPUTS];     /* the most that each setpoint's true error may be, or NaN */
};

/* What the fast loop hands to the slow one. A snapshot is a function of this alone. */
struct lyap_outlook {
    uint64_t tick;  /* when it was taken; becomes the snapshot's id */
    uint64_t epoch; /* counts the estimator's fresh starts */
    bool moves;     /* some setpoint does */
    double context[LYAP_MAX_CONTEXTS];
    double context_rate[LYAP_MAX_CONTEXTS]; /* per second, smoothed */
    double setpoint[LYAP_MAX_INPUTS];
    double gain_setpoint[LYAP_MAX_INPUTS]; /* at which P and the gain are to be solved */
};

const char *lyap_verdict_name(enum lyap_verdict verdict);
/* NULL for LYAP_REASON_NONE. */
const char *lyap_reason_name(enum lyap_reason reason);

/* The reason that a cause raises; none where a reading or a field was only set aside. */
enum lyap_reason lyap_cause_reason(enum lyap_cause cause);
/* One line for people: what is wrong, what was expected, and what to try. Returns `text`. */
char *lyap_symptom_text(const struct lyap_controller *controller,
                        const struct lyap_symptom *symptom, char *text, size_t room);

/* Set-up: these allocate. Release with free(). Sizes are in bytes. */
struct lyap_state *lyap_state_new(const struct lyap_controller *controller);
struct lyap_snapshot *lyap_snapshot_new(const struct lyap_controller *controller);
size_t lyap_state_size(const struct lyap_controller *controller);
size_t lyap_snapshot_size(const struct lyap_controller *controller);

/* The rest does no I/O, reads no clock, allocates nothing, takes no lock and caps each loop. */

/*
 * One tick. Where `snapshot` is NULL, not yet built, older than the estimator's last fresh
 * start or far from the present context or gain, the step builds and uses one of its own.
 */
void lyap_step(const struct lyap_controller *controller, const struct lyap_snapshot *snapshot,
               struct lyap_state *state, const struct lyap_input *input,
               struct lyap_record *record);

/* False while there is no estimate. Call from the thread that steps. */
bool lyap_state_outlook(const struct lyap_controller *controller, const struct lyap_state *state,
                        struct lyap_outlook *outlook);
/* States, then context, predicted for the last command's instant; NULL while there is none. */
const double *lyap_state_estimate(const struct lyap_controller *controller,
                                  const struct lyap_state *state);

/* The slow step. Any thread may build a snapshot that no step is reading. */
void lyap_snapshot_build(const struct lyap_controller *controller,
                         const struct lyap_outlook *outlook, struct lyap_snapshot *snapshot);

#endif
