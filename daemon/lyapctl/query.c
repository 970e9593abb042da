#include "lyapctl/command.h"

#include "verify/query.h"

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyapctl_arguments arguments = lyapctl_parse(command, NULL, argc, argv);
    struct lyap_setup setup = lyapctl_load_setup(&arguments);
    struct lyap_error error;
    int status = lyap_query_lines(setup.controller, stdin, "standard input", stdout, &error);
    lyap_setup_close(&setup);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "query",
                .summary =
                    "Evaluate the certificate and the policy at the points on standard input",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
