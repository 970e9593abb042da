#include "telemetry/shadow.h"

#include "base/memory.h"
#include "plant/curves.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int lyap_shadow_open(struct lyap_shadow *shadow, const struct lyap_controller *in_charge,
                     const char *model_path, struct lyap_error *error)
{
    const struct lyap_plant *plant = in_charge->plant;
    *shadow = (struct lyap_shadow){.model = lyap_model_load(model_path, plant, error)};
    if (!shadow->model || lyap_model_fit_bound(shadow->model, in_charge->config, error))
        return -1;
    shadow->controller = lyap_controller_new(in_charge->config, plant, shadow->model, error);
    if (!shadow->controller)
        return -1;
    shadow->query = lyap_query_new(shadow->controller);
    shadow->point = lyap_doubles(lyap_plant_point_size(plant));
    return 0;
}

void lyap_shadow_close(struct lyap_shadow *shadow)
{
    free(shadow->point);
    lyap_query_free(shadow->query);
    lyap_controller_free(shadow->controller);
    lyap_model_free(shadow->model);
    *shadow = (struct lyap_shadow){0};
}

const double *lyap_shadow_ask(struct lyap_shadow *shadow, const struct lyap_tick *tick)
{
    if (!shadow->query)
        return NULL;
    const struct lyap_plant *plant = shadow->controller->plant;
    for (size_t i = 0; i < plant->inputs; i++)
        shadow->command[i] = NAN;
    if (!tick->estimate) {
        lyap_query_set_previous(shadow->query, NULL);
        return shadow->command;
    }
    /* Like the policy in charge, it sees the context of the slow loop's snapshot. */
    bool is_current = tick->has_snapshot && tick->outlook.tick == tick->record.snapshot;
    const double *context =
        is_current ? tick->outlook.context : LYAP_CONTEXT(plant, tick->estimate);
    memcpy(shadow->point, tick->estimate, plant->states * sizeof(double));
    memcpy(LYAP_CONTEXT(plant, shadow->point), context, plant->contexts * sizeof(double));
    lyap_drives_of(plant, tick->record.u, LYAP_INPUTS(plant, shadow->point));
    lyap_query_paced(shadow->query, LYAP_POLICY_MODEL, tick->record.tick, shadow->point,
                     tick->setpoint, shadow->command);
    if (!tick->record.enable)
        lyap_query_set_previous(shadow->query, NULL);
    return shadow->command;
}
