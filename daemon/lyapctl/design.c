#include "lyapctl/command.h"

#include "design/design.h"

#include <stdlib.h>

static int design(const struct lyap_config *config, const char *output, struct lyap_error *error)
{
    struct lyap_plant *plant = lyap_plant_load(config->plant, error);
    if (!plant)
        return -1;
    struct lyap_weights *weights = lyap_design(config, plant, error);
    int status = weights ? lyap_weights_save(weights, output, error) : -1;
    lyap_weights_free(weights);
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
    if (!output)
        lyapctl_misuse(command, "name the model file to write with -o");
    struct lyap_error error;
    struct lyap_config *config =
        lyap_config_load(arguments.config, arguments.overrides, arguments.override_count, &error);
    if (!config)
        return lyapctl_fail(&error);
    int status = design(config, output, &error);
    lyap_config_free(config);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "design",
                .summary = "Write the Riccati certificate and scheduled LQR as a model file",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
