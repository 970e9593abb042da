#include "train/candidate.h"

#include "base/memory.h"

#include <stdlib.h>

struct lyap_candidate *lyap_candidate_new(const struct lyap_config *config,
                                          const struct lyap_plant *plant,
                                          const struct lyap_weights *weights, bool lqr,
                                          struct lyap_error *error)
{
    struct lyap_candidate *candidate = lyap_alloc(1, sizeof *candidate);
    candidate->config = *config;
    candidate->model = lyap_model_new("the trained model", weights, plant, error);
    if (candidate->model && lyap_model_fit_bound(candidate->model, config, error) == 0) {
        bool own = !lqr && lyap_model_has_policy(candidate->model);
        candidate->config.policy_kind = own ? LYAP_POLICY_MODEL : LYAP_POLICY_LQR;
        candidate->controller =
            lyap_controller_new(&candidate->config, plant, candidate->model, error);
    }
    if (candidate->controller)
        return candidate;
    lyap_candidate_free(candidate);
    return NULL;
}

void lyap_candidate_free(struct lyap_candidate *candidate)
{
    if (!candidate)
        return;
    lyap_controller_free(candidate->controller);
    lyap_model_free(candidate->model);
    free(candidate);
}
