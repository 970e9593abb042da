/* What lyapctl's subcommands share: registration, options, and how they fail. */
#ifndef LYAPCTL_COMMAND_H
#define LYAPCTL_COMMAND_H

#include "controller/setup.h"

#include <stdlib.h> /* for the exit statuses */

#define LYAPCTL_EXIT_USAGE 2
#define LYAPCTL_MAX_OVERRIDES 64

/* One of the three targets is set. A list ends with an empty entry. */
struct lyapctl_option {
    const char *name;  /* without dashes */
    char letter;       /* or 0 */
    const char *value; /* the value's name in --help; NULL for a flag */
    const char *help;
    bool *flag;
    const char **text;
    double *number;
    const char *allowed; /* the number's interval, such as "(0, 1]"; NULL for any finite number */
    bool whole;
    bool writes; /* the text names a file to write, which cannot then be an input */
};

struct lyapctl_arguments {
    const char *config;   /* -c FILE, or NULL */
    const char *instance; /* -n NAME, or NULL */
    const char *overrides[LYAPCTL_MAX_OVERRIDES];
    size_t override_count;
    char **operands;
    size_t operand_count;
};

enum lyapctl_config_use {
    LYAPCTL_NO_CONFIG,
    LYAPCTL_MAY_CONFIG,
    LYAPCTL_NEEDS_CONFIG,
    LYAPCTL_FINDS_INSTANCE /* by -c, by -n, or as the one that runs */
};

struct lyapctl_command {
    const char *name;
    const char *summary;
    const char *operands; /* as --help shows them; NULL where there are none */
    enum lyapctl_config_use config_use;
    int (*run)(const struct lyapctl_command *command, int argc, char **argv);
    struct lyapctl_command *next;
};

/* A subcommand's file ends with LYAPCTL_COMMAND(.name = ..., .summary = ..., .run = ...) */
#define LYAPCTL_COMMAND(...) LYAPCTL_NAMED_COMMAND(register_command, __VA_ARGS__)
#define LYAPCTL_NAMED_COMMAND(function, ...)                                                       \
    __attribute__((constructor)) static void function(void)                                        \
    {                                                                                              \
        static struct lyapctl_command command = {__VA_ARGS__};                                     \
        lyapctl_register(&command);                                                                \
    }

void lyapctl_register(struct lyapctl_command *command);

/* Reads the command's options, with -c, --set, -n and --help. Exits on --help or a mistake. */
struct lyapctl_arguments lyapctl_parse(const struct lyapctl_command *command,
                                       const struct lyapctl_option *options, int argc, char **argv);
/* Prints the mistake and exits with LYAPCTL_EXIT_USAGE. */
_Noreturn void lyapctl_misuse(const struct lyapctl_command *command, const char *format, ...)
    LYAP_PRINTF(2, 3);
/* Prints the error and returns EXIT_FAILURE. */
int lyapctl_fail(const struct lyap_error *error);

/* The controller file of -c, with each --set. */
struct lyap_config *lyapctl_load_config(const struct lyapctl_arguments *arguments,
                                        struct lyap_error *error);
/* The same with its plant and model, ready to step. Exits if they do not load. */
struct lyap_setup lyapctl_load_setup(const struct lyapctl_arguments *arguments);

#endif
