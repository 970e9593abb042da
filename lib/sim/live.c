#include "sim/live.h"

#include "base/clock.h"
#include "base/memory.h"
#include "math/kernels.h"
#include "sim/test_policy.h"

#include <math.h>
#include <string.h>

struct live_run {
    struct lyap_live *live;
    struct lyap_machine *machine;
    struct lyap_scorer *scorer;
    struct lyap_test_policy policy;
    struct lyap_input input;
    struct lyap_record record; /* of the command in force */
    double expiry;             /* the machine's time at which that command lapses */
    int64_t start_time;        /* the wall clock at tick 0 */
    bool going;
    bool setpoint_sent; /* a frame has carried the setpoint */
};

static struct lyap_frame next_frame(struct live_run *run)
{
    const struct lyap_scenario *scenario = run->live->scenario;
    struct lyap_input *input = &run->input;
    lyap_machine_sense(run->machine, input);
    lyap_test_policy_propose(&run->policy, input);
    /* lyapd still has the setpoint of whatever ran before. */
    input->has_setpoint |= !run->setpoint_sent && scenario->plant->setpoints;
    run->setpoint_sent |= input->y != NULL;
    return (struct lyap_frame){
        .seq = input->seq,
        .y = input->y,
        .proposal = input->has_proposal ? input->proposal : NULL,
        .applied = input->has_applied ? input->applied : NULL,
        .setpoint = input->has_setpoint ? input->setpoint : NULL,
        .outputs = scenario->plant->outputs,
        .inputs = scenario->plant->inputs,
        .setpoints = scenario->plant->setpoints,
        .t = (double)input->seq * scenario->period,
        .has_t = !run->live->lockstep,
        .drive_off = input->drive_off,
        .wants_tube = true,
        .setpoint_rate = input->has_setpoint_rate ? input->setpoint_rate : NULL,
        .setpoint_acceleration =
            input->has_setpoint_acceleration ? input->setpoint_acceleration : NULL};
}

static double machine_time(const struct live_run *run, double share)
{
    return ((double)run->machine->tick + share) * run->live->scenario->period;
}

static void apply_reply(struct live_run *run, const struct lyap_reply *reply, double share)
{
    struct lyap_record *record = &run->record;
    *record = (struct lyap_record){.verdict = reply->verdict,
                                   .reason = reply->reason,
                                   .enable = reply->enable,
                                   .certified = reply->certified,
                                   .audit = reply->audit,
                                   .envelope = NAN};
    memcpy(record->u, reply->u, sizeof record->u);
    memcpy(record->tube, reply->tube, sizeof record->tube);
    for (size_t j = 0; j < reply->inputs; j++) /* a reply does not repeat it */
        record->proposal[j] = run->input.has_proposal ? run->input.proposal[j] : NAN;
    run->expiry = machine_time(run, share) + reply->valid_for;
    run->live->stopped_for = reply->verdict == LYAP_SAFE ? reply->reason : LYAP_REASON_NONE;
    lyap_machine_drive(run->machine, reply->u);
}

static void score_tick(struct live_run *run, const struct lyap_record *record)
{
    struct lyap_live *live = run->live;
    struct lyap_sim_sample sample;
    run->going = lyap_scorer_tick(run->scorer, record, &sample);
    run->going &= live->watch(live->user, &sample, run->scorer);
}

/* As a bridge must: keeps the last command while it is valid, and then goes safe. */
static void hold(struct live_run *run)
{
    bool valid = machine_time(run, 0) < run->expiry;
    run->live->unanswered++;
    lyap_machine_drive(run->machine, valid ? run->record.u : NULL);
    score_tick(run, NULL);
}

/* Frames then leave midway between the ticks of lyapd's own timer, where jitter matters least. */
static int64_t head_start(const struct lyap_live *live)
{
    bool timed = live->controller->config->clock_mode == LYAP_CLOCK_TIMER;
    return timed ? (int64_t)(live->scenario->period * LYAP_NS_PER_SECOND / 2) : 0;
}

static bool tick_in_lockstep(struct live_run *run)
{
    struct lyap_live *live = run->live;
    struct lyap_frame frame = next_frame(run);
    struct lyap_reply reply;
    int64_t sent = lyap_clock_now();
    if (!frame.y) {
        hold(run);
        return true;
    }
    if (!lyap_exchange(live->client, &frame, &reply, live->patience))
        return false;
    if (run->machine->tick)
        lyap_histogram_add(&live->round_trip, lyap_clock_now() - sent);
    else
        run->start_time = lyap_clock_now() - head_start(live);
    apply_reply(run, &reply, 0);
    score_tick(run, &run->record);
    return true;
}

/* The machine moves under its old command up to the instant at which a new one arrives. */
static void tick_in_real_time(struct live_run *run)
{
    struct lyap_live *live = run->live;
    double period = live->scenario->period * LYAP_NS_PER_SECOND;
    int64_t due = run->start_time + (int64_t)((double)run->machine->tick * period);
    int64_t end = due + (int64_t)period;
    struct lyap_frame frame = next_frame(run);
    struct lyap_reply reply;
    bool answered = false;
    lyap_clock_sleep_until(due);
    int64_t sent = lyap_clock_now(), now = sent;
    live->overruns += sent >= end;
    if (frame.y)
        lyap_send_frame(live->client, &frame);
    while (now < end &&
           lyap_receive_reply(live->client, &reply, (double)(end - now) / LYAP_NS_PER_SECOND)) {
        now = lyap_clock_now();
        double share = fmin((double)(now - due) / period, nextafter(1, 0));
        lyap_machine_run(run->machine, share);
        apply_reply(run, &reply, share);
        if (answered)
            continue;
        answered = true;
        if (reply.seq == frame.seq)
            lyap_histogram_add(&live->round_trip, now - sent);
        score_tick(run, &run->record);
    }
    if (!answered)
        hold(run);
}

int lyap_live_run(struct lyap_live *live, uint64_t episode, struct lyap_score *score,
                  struct lyap_error *error)
{
    lyap_flush_subnormals();
    struct lyap_pool *pool = NULL;
    struct lyap_machine *machine = lyap_machine_new(live->scenario, episode, NULL);
    struct lyap_query *query = lyap_query_new(live->controller);
    struct live_run run = {.live = live,
                           .machine = machine,
                           .scorer = lyap_scorer_new(machine, live->controller, query, &pool),
                           .policy = lyap_test_policy_open(machine, query, &pool),
                           .start_time = lyap_clock_now(),
                           .going = true};
    bool heard = true;
    while (heard && run.going && machine->tick < live->scenario->ticks) {
        /* In real time too the machine waits at its start until lyapd is there. */
        if (live->lockstep || !machine->tick)
            heard = tick_in_lockstep(&run);
        else
            tick_in_real_time(&run);
        lyap_machine_run(machine, 1);
    }
    *score = lyap_scorer_score(run.scorer);
    /* Replies do not say what a policy inside lyapd proposed. */
    if (!live->scenario->proposes)
        score->altered = NAN;
    lyap_pool_free(pool);
    lyap_query_free(query);
    lyap_machine_free(machine);
    return heard ? 0 : lyap_fail(error, "lyapd did not answer within %g s", live->patience);
}
