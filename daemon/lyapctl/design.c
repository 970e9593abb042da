/* lyapctl design, and lyapctl import, which writes the same design with an ONNX policy in it. */
#include "lyapctl/command.h"

#include "design/design.h"
#include "design/onnx/import.h"

static int write_model(const struct lyap_config *config, const struct lyap_plant *plant,
                       const char *policy, const char *output, struct lyap_error *error)
{
    struct lyap_model *imported = policy ? lyap_import(config, plant, policy, error) : NULL;
    struct lyap_weights *designed = policy ? NULL : lyap_design(config, plant, error);
    const struct lyap_weights *weights = imported ? lyap_model_weights(imported) : designed;
    int status = weights ? lyap_weights_save(weights, output, error) : -1;
    lyap_model_free(imported);
    lyap_weights_free(designed);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    const char *output = NULL;
    const struct lyapctl_option options[] = {
        {"output", 'o', "FILE", "the model file to write; - for standard output", .text = &output,
         .writes = true},
        {0},
    };
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (command->operands && arguments.operand_count != 1)
        lyapctl_misuse(command, "name one %s", command->operands);
    if (!output)
        lyapctl_misuse(command, "name the model file to write with -o");
    struct lyap_error error;
    struct lyap_config *config = lyapctl_load_config(&arguments, &error);
    struct lyap_plant *plant = config ? lyap_plant_load(config->plant, &error) : NULL;
    int status = plant ? write_model(config, plant, *arguments.operands, output, &error) : -1;
    lyap_plant_free(plant);
    lyap_config_free(config);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "design",
                .summary = "Write the Riccati certificate and scheduled LQR as a model file",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
LYAPCTL_NAMED_COMMAND(register_import, .name = "import",
                      .summary = "Turn an ONNX policy into a model file", .operands = "POLICY.onnx",
                      .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
