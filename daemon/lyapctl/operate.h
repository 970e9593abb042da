/* What the subcommands that speak to a running lyapd, or read its log, share. */
#ifndef LYAPCTL_OPERATE_H
#define LYAPCTL_OPERATE_H

#include "lyapctl/command.h"
#include "telemetry/reader.h"
#include "transport/instance.h"

/* The names of the instances meant: by -n, by -c, or else all that run. Never empty. */
json_t *lyapctl_instances(const struct lyapctl_arguments *arguments, struct lyap_error *error);

/* Marks a request for the instance of -c, so that any other refuses it. */
void lyapctl_address(struct lyap_request *request, const struct lyapctl_arguments *arguments);

/* The log that the operand names, or else that of -c, -n or the one running instance. Or exits. */
struct lyap_reader *lyapctl_open_log(const struct lyapctl_command *command,
                                     const struct lyapctl_arguments *arguments, bool follow);

#endif
