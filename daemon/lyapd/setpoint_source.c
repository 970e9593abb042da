#include "lyapd/setpoint_source.h"

#include "plant/setpoints.h"

_Static_assert(LYAP_MAX_INPUTS <= 32, "the masks have a bit for each setpoint");

static struct ramp_point point_in(const struct lyap_input *input, size_t i)
{
    return (struct ramp_point){
        input->setpoint[i], input->has_setpoint_rate ? input->setpoint_rate[i] : 0,
        input->has_setpoint_acceleration ? input->setpoint_acceleration[i] : 0};
}

/* Setpoints that are not the operator's stay as the input has them, or else rest at `others`. */
static void complete(struct setpoint_source *source, size_t setpoints, const double *others,
                     struct lyap_input *input)
{
    for (size_t i = 0; i < setpoints; i++) {
        struct ramp_point point = source->given & 1U << i ? ramp_now(&source->ramp[i])
                                  : input->has_setpoint   ? point_in(input, i)
                                                          : (struct ramp_point){others[i], 0, 0};
        input->setpoint[i] = point.value;
        input->setpoint_rate[i] = point.rate;
        input->setpoint_acceleration[i] = point.acceleration;
        source->value[i] = lyap_usable(1, &point.value) ? point.value : others[i];
    }
    input->has_setpoint = input->has_setpoint_rate = input->has_setpoint_acceleration = true;
}

void setpoint_source_follow_frame(struct setpoint_source *source,
                                  const struct lyap_controller *controller, bool follows_stray,
                                  struct lyap_input *input)
{
    size_t setpoints = controller->plant->setpoints;
    for (size_t i = 0; source->moving && i < setpoints; i++)
        source->ramp[i].elapsed += (1.0 + input->missed) * controller->period;
    if (input->new_sender && source->is_overridden)
        source->given = source->moving = 0;
    source->was_overridden = source->is_overridden;
    source->yielding = input->has_setpoint ? source->moving : 0;
    if (input->has_setpoint) {
        source->is_overridden = true;
    } else if (input->new_sender || follows_stray) {
        if (source->given || (follows_stray && source->is_overridden))
            complete(source, setpoints, controller->setpoint, input);
        source->is_overridden = false;
    } else if (source->moving) {
        complete(source, setpoints, source->value, input);
    }
}

void setpoint_source_follow_request(struct setpoint_source *source, const struct lyap_plant *plant,
                                    const struct operator_request *request, const double *last,
                                    struct lyap_input *input)
{
    for (size_t i = 0; i < plant->setpoints; i++) {
        if (!(request->given & 1U << i))
            continue;
        struct ramp_point now = point_in(input, i);
        if (!input->has_setpoint || !lyap_usable(2, (double[]){now.value, now.rate}))
            now = (struct ramp_point){last[i], 0, 0};
        double to = request->setpoint[i];
        double from = to - lyap_short_way(plant, plant->setpoint_state[i], to - now.value);
        source->ramp[i] = ramp_begin(request->pace[i], from, now.rate, to);
    }
    source->given = request->given | (source->is_overridden ? 0 : source->given);
    source->moving = request->given | (source->moving & source->given);
    source->yielding = 0;
    source->is_overridden = source->was_overridden = false;
    complete(source, plant->setpoints, request->setpoint, input);
}

void setpoint_source_end_tick(struct setpoint_source *source, const struct lyap_plant *plant,
                              bool is_refused)
{
    if (is_refused) {
        source->is_overridden = source->was_overridden;
        return;
    }
    for (size_t i = 0; source->moving && i < plant->setpoints; i++) {
        struct ramp *ramp = &source->ramp[i];
        if (source->yielding & 1U << i)
            *ramp = (struct ramp){.to = ramp_now(ramp).value};
        if (ramp_has_arrived(ramp))
            source->moving &= ~(1U << i);
    }
}
