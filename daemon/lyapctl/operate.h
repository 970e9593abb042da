/* What the subcommands that speak to a running lyapd, or read its log, share. */
#ifndef LYAPCTL_OPERATE_H
#define LYAPCTL_OPERATE_H

#include "lyapctl/command.h"
#include "telemetry/reader.h"
#include "transport/instance.h"

#define LYAPCTL_NAME_OPTION(target)                                                                \
    {                                                                                              \
        "name", 'n', "NAME", "the instance, in place of -c", .text = (target)                      \
    }

/* The names of the instances meant: by -n, by -c, or else all that run. Never empty. */
json_t *lyapctl_instances(const struct lyapctl_arguments *arguments, const char *name,
                          struct lyap_error *error);

/* Marks a request for the instance of -c, so that any other refuses it. */
void lyapctl_address(struct lyap_request *request, const struct lyapctl_arguments *arguments,
                     const char *name);

/* The whole of a subcommand that sends its name and operands to one instance. */
int lyapctl_order(const struct lyapctl_command *command, int argc, char **argv);

/* The log that the operand names, or else that of -c, -n or the one running instance. */
struct lyap_reader *lyapctl_open_log(const struct lyapctl_command *command,
                                     const struct lyapctl_arguments *arguments, const char *name,
                                     bool follow, struct lyap_error *error);

#endif
