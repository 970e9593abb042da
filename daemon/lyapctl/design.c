#include "lyapctl/making.h"

#include "design/design.h"

static int design(const struct lyapctl_making *making, struct lyap_error *error)
{
    struct lyap_weights *weights = lyap_design(making->config, making->plant, error);
    int status = weights ? lyap_weights_save(weights, making->output, error) : -1;
    lyap_weights_free(weights);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    return lyapctl_make_model(command, argc, argv, design);
}

LYAPCTL_COMMAND(.name = "design",
                .summary = "Write the Riccati certificate and scheduled LQR as a model file",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
