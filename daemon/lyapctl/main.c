/* lyapctl: finds the subcommand and runs it. */
#include "lyapctl/command.h"

#include <stdio.h>
#include <string.h>

static struct lyapctl_command *commands; /* sorted by name */

void lyapctl_register(struct lyapctl_command *command)
{
    struct lyapctl_command **link = &commands;
    while (*link && strcmp((*link)->name, command->name) < 0)
        link = &(*link)->next;
    command->next = *link;
    *link = command;
}

static void list_commands(FILE *out)
{
    fputs("Usage: lyapctl COMMAND [OPTION]...\n\n", out);
    for (const struct lyapctl_command *command = commands; command; command = command->next)
        fprintf(out, "  %-8s %s\n", command->name, command->summary);
    fputs("\n'lyapctl COMMAND --help' lists a command's options.\n", out);
}

static int dispatch(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    for (const struct lyapctl_command *command = commands; command; command = command->next)
        if (!strcmp(command->name, name))
            return command->run(command, argc - 1, argv + 1);
    if (!strcmp(name, "--version")) {
        puts("lyapctl " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
        list_commands(stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 1)
        fprintf(stderr, "lyapctl: unknown command '%s'\n", lyap_make_printable(argv[1]));
    list_commands(stderr);
    return LYAPCTL_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) || ferror(stdout)) {
        perror("lyapctl: standard output");
        return EXIT_FAILURE;
    }
    return status;
}
