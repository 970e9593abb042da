#include "lyapd/setpoint_source.h"

#include <string.h>

static void complete(const struct setpoint_source *source, const double *others,
                     struct lyap_input *input)
{
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++)
        input->setpoint[i] = source->given & 1U << i ? source->value[i] : others[i];
    input->has_setpoint = true;
}

void setpoint_source_follow_frame(struct setpoint_source *source, const double *usual,
                                  bool follows_stray, struct lyap_input *input)
{
    if (input->new_sender && source->is_overridden)
        source->given = 0;
    if (input->has_setpoint) {
        source->is_overridden = true;
        return;
    }
    if (!input->new_sender && !follows_stray)
        return;
    if (source->given || (follows_stray && source->is_overridden))
        complete(source, usual, input);
    source->is_overridden = false;
}

void setpoint_source_follow_request(struct setpoint_source *source,
                                    const struct operator_request *request,
                                    struct lyap_input *input)
{
    source->given = request->given | (source->is_overridden ? 0 : source->given);
    source->is_overridden = false;
    memcpy(source->value, request->setpoint, sizeof source->value);
    double others[LYAP_MAX_INPUTS];
    memcpy(others, input->has_setpoint ? input->setpoint : request->setpoint, sizeof others);
    complete(source, others, input);
}
