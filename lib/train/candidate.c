#include "train/candidate.h"

#include "base/memory.h"

#include <stdlib.h>
#include <unistd.h>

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

int lyap_candidate_save(const struct lyap_weights *weights, const char *output,
                        const struct lyap_error *flaw, const char *checkpoint,
                        struct lyap_error *error)
{
    char *path = lyap_format("%s%s", output, flaw ? ".rejected" : "");
    int status = lyap_weights_save(weights, path, error);
    if (status == 0 && checkpoint)
        unlink(checkpoint);
    if (status == 0 && flaw)
        status =
            lyap_fail(error, "the model failed its checks: %s. It is in %s, and %s is unchanged",
                      flaw->text, path, output);
    free(path);
    return status;
}
