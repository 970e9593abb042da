#include "lyapctl/making.h"

#include <stdlib.h>

int lyapctl_make_model(const struct lyapctl_command *command, int argc, char **argv,
                       int (*make)(const struct lyapctl_making *making, struct lyap_error *error))
{
    const char *output = NULL;
    const struct lyapctl_option options[] = {{"output", 'o', "FILE",
                                              "the model file to write; - for standard output",
                                              .text = &output, .writes = true},
                                             {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (command->operands && arguments.operand_count != 1)
        lyapctl_misuse(command, "name one %s", command->operands);
    if (!output)
        lyapctl_misuse(command, "name the model file to write with -o");
    struct lyap_error error;
    struct lyap_config *config =
        lyap_config_load(arguments.config, arguments.overrides, arguments.override_count, &error);
    struct lyap_plant *plant = config ? lyap_plant_load(config->plant, &error) : NULL;
    int status =
        plant ? make(&(struct lyapctl_making){config, plant, *arguments.operands, output}, &error)
              : -1;
    lyap_plant_free(plant);
    lyap_config_free(config);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}
