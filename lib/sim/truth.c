#include "sim/truth.h"

#include <math.h>
#include <string.h>

static long place_of(const struct lyap_plant *plant, const char *name)
{
    for (size_t i = 0; i < lyap_plant_order(plant); i++)
        if (!strcmp(plant->variable[i].name, name))
            return (long)i;
    return -1;
}

/* Frames hold these by position. */
static bool has_same_signals(const struct lyap_plant *model, const struct lyap_plant *truth,
                             const long *place)
{
    bool same = truth->inputs == model->inputs && truth->outputs == model->outputs;
    for (size_t j = 0; same && j < model->inputs; j++)
        same = !strcmp(LYAP_INPUTS(model, model->variable)[j].name,
                       LYAP_INPUTS(truth, truth->variable)[j].name);
    if (!same || !strcmp(truth->layout.hex, model->layout.hex))
        return same;
    same = truth->setpoints == model->setpoints;
    for (size_t s = 0; same && s < model->setpoints; s++)
        same = (long)truth->setpoint_state[s] == place[model->setpoint_state[s]];
    for (size_t o = 0; same && o < model->outputs; o++)
        same = !strcmp(truth->output[o].name, model->output[o].name);
    return same;
}

const long *lyap_truth_match(const struct lyap_plant *model, const struct lyap_plant *truth,
                             struct lyap_pool **pool, struct lyap_error *error)
{
    long *place = lyap_pool_alloc(pool, lyap_plant_point_size(model), sizeof *place);
    for (size_t i = 0; i < lyap_plant_order(model); i++) {
        place[i] = truth == model ? (long)i : place_of(truth, model->variable[i].name);
        if (place[i] < 0 && !lyap_is_parameter(model, i)) {
            lyap_fail(error, "the true plant lacks '%s' of %s", model->variable[i].name,
                      model->path);
            return NULL;
        }
    }
    for (size_t j = 0; j < model->inputs; j++)
        LYAP_INPUTS(model, place)[j] = (long)(lyap_plant_order(truth) + j);
    if (has_same_signals(model, truth, place))
        return place;
    lyap_fail(error, "the true plant must have the inputs, outputs and setpoints of %s, in order",
              model->path);
    return NULL;
}

static double within(double tolerance, enum lyap_tolerance_draw draw, struct lyap_random *random)
{
    double share = lyap_random_uniform(random, -1, 1);
    return tolerance * (draw == LYAP_TOLERANCES_EXTREME ? copysign(1, share) : share);
}

struct lyap_deviation lyap_deviation_draw(const struct lyap_plant *model,
                                          enum lyap_tolerance_draw draw, struct lyap_random random,
                                          struct lyap_pool **pool)
{
    struct lyap_deviation deviation = {.bias = lyap_pool_doubles(pool, model->outputs)};
    if (draw == LYAP_TOLERANCES_IGNORED)
        return deviation;
    double unstated = draw == LYAP_TOLERANCES_STATED ? 0 : LYAP_DEFAULT_GAIN_TOLERANCE;
    for (size_t j = 0; j < model->inputs; j++) {
        double tolerance = LYAP_INPUTS(model, model->variable)[j].tolerance;
        deviation.gain[j] = within(isnan(tolerance) ? unstated : tolerance, draw, &random);
    }
    for (size_t c = 0; c < model->contexts; c++)
        if (lyap_is_parameter(model, model->states + c))
            deviation.parameter[c] =
                within(LYAP_CONTEXT(model, model->variable)[c].tolerance, draw, &random);
    for (size_t o = 0; o < model->outputs; o++)
        deviation.bias[o] = within(model->output[o].bias, draw, &random);
    return deviation;
}
