#include "lyapctl/command.h"

#include "design/import.h"

#include <stdlib.h>

static int import(const struct lyap_config *config, const char *onnx, const char *output,
                  struct lyap_error *error)
{
    struct lyap_plant *plant = lyap_plant_load(config->plant, error);
    if (!plant)
        return -1;
    struct lyap_model *model = lyap_import(config, plant, onnx, error);
    int status = model ? lyap_weights_save(lyap_model_weights(model), output, error) : -1;
    lyap_model_free(model);
    lyap_plant_free(plant);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    const char *output = NULL;
    const struct lyapctl_option options[] = {
        {"output", 'o', "FILE", "the model file to write; - for standard output", .text = &output},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (arguments.operand_count != 1)
        lyapctl_misuse(command, "name one ONNX file");
    if (!output)
        lyapctl_misuse(command, "name the model file to write with -o");
    struct lyap_error error;
    struct lyap_config *config =
        lyap_config_load(arguments.config, arguments.overrides, arguments.override_count, &error);
    if (!config)
        return lyapctl_fail(&error);
    int status = import(config, arguments.operands[0], output, &error);
    lyap_config_free(config);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "import", .summary = "Turn a feed-forward ONNX policy into a model file",
                .operands = "POLICY.onnx", .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
