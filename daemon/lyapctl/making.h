/* What the commands that write a model file share. */
#ifndef LYAPCTL_MAKING_H
#define LYAPCTL_MAKING_H

#include "lyapctl/command.h"

#include "plant/plant.h"

struct lyapctl_making {
    const struct lyap_config *config;
    const struct lyap_plant *plant;
    const char *operand; /* for a command that takes one */
    const char *output;
};

/* Reads the arguments and the files, and calls `make`. Returns the exit status. */
int lyapctl_make_model(const struct lyapctl_command *command, int argc, char **argv,
                       int (*make)(const struct lyapctl_making *making, struct lyap_error *error));

#endif
