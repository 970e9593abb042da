#include "sim/score.h"

double lyap_score_cost(const struct lyap_controller *controller, const struct lyap_score *score)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_variable *input = plant->variable + plant->states + plant->contexts;
    double scale = plant->variable[plant->setpoints ? plant->setpoint_state[0] : 0].scale;
    double reach = (input->max - input->min) / 2;
    return score->seconds * score->rmse * score->rmse / (scale * scale) +
           score->effort / (reach * reach);
}
