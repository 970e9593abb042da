#include "lyapctl/making.h"

#include "design/import.h"

static int import(const struct lyapctl_making *making, struct lyap_error *error)
{
    struct lyap_model *model = lyap_import(making->config, making->plant, making->operand, error);
    int status = model ? lyap_weights_save(lyap_model_weights(model), making->output, error) : -1;
    lyap_model_free(model);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    return lyapctl_make_model(command, argc, argv, import);
}

LYAPCTL_COMMAND(.name = "import", .summary = "Turn a feed-forward ONNX policy into a model file",
                .operands = "POLICY.onnx", .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
