#include "supervisor/symptom.h"

#include "plant/constraints.h"
#include "supervisor/supervisor.h"

#include <stdio.h>

/* What a symptom's index counts. */
enum symptom_subject {
    NOTHING,
    SENSOR,
    VARIABLE,
    INPUT,
    SETPOINT,
    CONSTRAINT
};

/* In a text, N is the subject's name, V the value, and L and H are low and high. */
static const struct {
    enum lyap_reason reason;
    enum symptom_subject subject;
    const char *text;
} causes[LYAP_CAUSES] = {
    [LYAP_CAUSE_ABSURD_READING] = {LYAP_REASON_NONE, SENSOR,
                                   "refused a frame whose y has $V for $N, where at most $H in "
                                   "size is accepted. Send null for a missing sample. With "
                                   "udp.bare, check udp.byte_order"},
    [LYAP_CAUSE_ABSURD_SETPOINT] =
        {LYAP_REASON_NONE, SETPOINT,
         "refused a frame whose setpoint, or a rate of it, has $V for $N, where at most "
         "$H in size is accepted. Check the bridge"},
    [LYAP_CAUSE_APPLIED] =
        {LYAP_REASON_NONE, INPUT,
         "refused the field applied: it has $V for $N, whose limits are $L to $H. The commands "
         "sent stand in for it until it agrees with them. Check its unit"},
    [LYAP_CAUSE_OUTLIER] = {LYAP_REASON_NONE, SENSOR,
                            "dropped a reading of $V from sensor $N, where $L to $H was expected. "
                            "If this recurs, check its wiring, and its noise in the plant file"},
    [LYAP_CAUSE_NO_FRAME] = {LYAP_REASON_SILENCE, NOTHING,
                             "no usable frame for $V s, where sensors.timeout allows $H s. Check "
                             "the bridge and the network"},
    [LYAP_CAUSE_NO_SAMPLE] = {LYAP_REASON_SENSOR, SENSOR,
                              "sensor $N has given no sample for $V s, where its max_age is $H s. "
                              "Check the sensor, or declare its period"},
    [LYAP_CAUSE_WRONG_SENSOR] =
        {LYAP_REASON_SENSOR, SENSOR,
         "sensor $N keeps giving readings that the machine could not produce: $V, where $L to $H "
         "was expected. Check its wiring and unit, its noise in the plant file, and that nothing "
         "blocks the machine"},
    [LYAP_CAUSE_NO_NOISE] =
        {LYAP_REASON_SENSOR, SENSOR,
         "sensor $N is frozen: it was noisy, and has now read exactly $V $H times in a row. Check "
         "the sensor, and that the bridge does not resend old samples"},
    [LYAP_CAUSE_NO_RESPONSE] = {LYAP_REASON_SENSOR, SENSOR,
                                "sensor $N is frozen or the machine is stalled: it still reads $V, "
                                "where the command should have moved it to $H. Check the sensor, "
                                "its resolution in the plant file, the drive's power, and that "
                                "nothing blocks the machine"},
    [LYAP_CAUSE_DRIVE_OFF] =
        {LYAP_REASON_DRIVE_OFF, NOTHING,
         "the bridge's frames say enabled: false. Release its emergency stop or interlock"},
    [LYAP_CAUSE_UNDEFINED] = {LYAP_REASON_NUMERIC, VARIABLE,
                              "the model gives no finite value with $N at $V. Declare ranges "
                              "within which the plant's equations are defined"},
    [LYAP_CAUSE_CONTEXT_RANGE] =
        {LYAP_REASON_CONTEXT_RANGE, VARIABLE,
         "$N is $V, outside its range of $L to $H. Let the machine cool or service it; if it is "
         "sound, mend the model or widen the range"},
    [LYAP_CAUSE_GROWTH] = {LYAP_REASON_GROWTH, VARIABLE,
                           "V is outside its envelope. Furthest off is $N, at $V, whose tube is $L "
                           "to $H. Look for a knock, a load, or a reversed drive or sensor"},
    [LYAP_CAUSE_MOTION] = {LYAP_REASON_MODEL, VARIABLE,
                           "$N has lately moved $V beyond the model's prediction, where $L to $H "
                           "is allowed. Look for a knock or a load; else mend the plant's "
                           "parameters or sensors.delay, or declare a disturbance"},
    [LYAP_CAUSE_SCATTER] = {LYAP_REASON_MODEL, SENSOR,
                            "sensor $N scatters about the prediction $V times as widely as its "
                            "noise explains, where $H is allowed. Check the sensor; else raise its "
                            "noise in the plant file, or mend the model"},
    [LYAP_CAUSE_STATE_RANGE] = {LYAP_REASON_STATE_RANGE, VARIABLE,
                                "$N is $V, outside its range of $L to $H. Bring the machine back, "
                                "or widen the range if the model holds there"},
    [LYAP_CAUSE_SETPOINT] =
        {LYAP_REASON_SETPOINT, SETPOINT,
         "no equilibrium within the limits and constraints holds $N at $V, or V and the LQR "
         "are not valid there; the loop aims at $H. Ask for another setpoint"},
    [LYAP_CAUSE_OLD_SNAPSHOT] = {LYAP_REASON_STALE_SNAPSHOT, NOTHING,
                                 "the slow loop's snapshot is $V s old, where $H s is allowed. "
                                 "Lower clock.slow_hz, or switch the probes off"},
    [LYAP_CAUSE_OLD_FRAME] = {LYAP_REASON_STALE_STATE, NOTHING,
                              "the last usable frame is $V s old, where half of sensors.timeout, "
                              "$H s, is allowed. Check the bridge's rate and the network"},
    [LYAP_CAUSE_LIMIT] = {LYAP_REASON_BARRIER, CONSTRAINT,
                          "keeping the constraint $N, whose margin is $V, overrides the envelope. "
                          "Move more gently, or further from it"},
    [LYAP_CAUSE_CONSTRAINT] = {LYAP_REASON_BARRIER, CONSTRAINT,
                               "the constraint $N is not kept: its margin is $V, and braking now "
                               "leaves $L. Look for a knock or a load, or start further from it"},
    [LYAP_CAUSE_NEAR_CONSTRAINT] =
        {LYAP_REASON_UNCERTAIN, CONSTRAINT,
         "braking now leaves the constraint $N a margin of $L, where the estimate may be $H off. "
         "If this lasts, reduce the sensors' noise, or narrow the tolerances"},
    [LYAP_CAUSE_UNSTOPPABLE] =
        {LYAP_REASON_BARRIER, NOTHING,
         "braking would not bring the machine to rest within its ranges, so no constraint is sure. "
         "Look for a knock or a load, or start nearer to rest"},
    [LYAP_CAUSE_NO_DECAY] = {LYAP_REASON_INFEASIBLE, INPUT,
                             "no command makes V fall fast enough: $N is at $V, and may be $L to "
                             "$H. Lower certificate.alpha, or take smaller steps"},
    [LYAP_CAUSE_UNSURE] = {LYAP_REASON_UNCERTAIN, VARIABLE,
                           "the error of $N may be $V, of which $L is the estimate's own, and its "
                           "tube is $H. Loosen certificate.bound, or reduce the sensors' noise"},
    [LYAP_CAUSE_EDGE] =
        {LYAP_REASON_UNCERTAIN, VARIABLE,
         "V at the estimate will be outside its envelope. Furthest off is $N, at $V, whose tube is "
         "$L to $H. If this recurs, loosen certificate.bound, or lower the weight of $N"},
    [LYAP_CAUSE_LOAD] =
        {LYAP_REASON_MODEL, INPUT,
         "the load on $N, now estimated at $V, keeps meeting its bounds of $L to $H. "
         "Look for a load, a blocked machine, or a reversed drive or sensor; else "
         "mend the model, or declare a greater disturbance"},
    [LYAP_CAUSE_RATE] =
        {LYAP_REASON_MODEL, VARIABLE,
         "the error in the rate of $N, now estimated at $V, keeps meeting its bounds of $L to $H. "
         "Look for a load or a faulty sensor; else mend the model, or declare a greater "
         "disturbance"},
    [LYAP_CAUSE_CHATTER] = {LYAP_REASON_CHATTER, INPUT,
                            "$N chatters with an RMS of $V, where $H is allowed. Lower the "
                            "policy's gain, or smooth it"},
    [LYAP_CAUSE_RMS] = {LYAP_REASON_OVERLOAD, INPUT,
                        "$N has an RMS of $V, and protection.rms holds it to $H. Lighten the load, "
                        "or move less often"},
    [LYAP_CAUSE_BAD_PROPOSAL] = {LYAP_REASON_BAD_PROPOSAL, INPUT,
                                 "the policy proposes $V for $N, where a number of at most $H in "
                                 "size is needed. Check the policy"},
    [LYAP_CAUSE_NO_PROPOSAL] = {LYAP_REASON_NO_PROPOSAL, NOTHING,
                                "no proposal for $V s, where policy.deadline allows $H s. Check "
                                "that the policy process runs, and keeps up"},
};

enum lyap_reason lyap_cause_reason(enum lyap_cause cause)
{
    return cause < LYAP_CAUSES ? causes[cause].reason : LYAP_REASON_NONE;
}

uint32_t lyap_symptom_reasons(const struct lyap_symptoms *symptoms)
{
    uint32_t reasons = 0;
    for (uint64_t set = symptoms->causes; set; set &= set - 1)
        reasons |= LYAP_BIT(causes[__builtin_ctzll(set)].reason);
    return reasons & ~LYAP_BIT(LYAP_REASON_NONE);
}

const struct lyap_symptom *lyap_symptom_of(const struct lyap_symptoms *symptoms,
                                           enum lyap_reason reason)
{
    for (size_t k = 0; k < symptoms->count; k++)
        if (causes[symptoms->symptom[k].cause].reason == reason)
            return &symptoms->symptom[k];
    return NULL;
}

static const char *subject_name(const struct lyap_plant *plant, const struct lyap_symptom *symptom)
{
    switch (causes[symptom->cause].subject) {
    case SENSOR:
        return plant->output[symptom->index].name;
    case VARIABLE:
        return plant->variable[symptom->index].name;
    case INPUT:
        return plant->variable[lyap_plant_order(plant) + symptom->index].name;
    case SETPOINT:
        return plant->variable[plant->setpoint_state[symptom->index]].name;
    case CONSTRAINT:
        return symptom->index < lyap_plant_constraints(plant)->count
                   ? lyap_plant_constraints(plant)->constraint[symptom->index].name
                   : "";
    default:
        return "";
    }
}

char *lyap_symptom_describe(const struct lyap_plant *plant, const struct lyap_symptom *symptom,
                            char *text, size_t room)
{
    const char *at = causes[symptom->cause].text;
    size_t used = (size_t)snprintf(text, room, "%s", "");
    for (; at && *at && used < room; at++) {
        if (*at != '$')
            used += (size_t)snprintf(text + used, room - used, "%c", *at);
        else if (*++at == 'N')
            used += (size_t)snprintf(text + used, room - used, "%s", subject_name(plant, symptom));
        else
            used += (size_t)snprintf(text + used, room - used, "%.5g",
                                     *at == 'V'   ? symptom->value
                                     : *at == 'L' ? symptom->low
                                                  : symptom->high);
    }
    return text;
}
