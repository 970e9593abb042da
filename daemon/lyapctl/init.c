#include "lyapctl/command.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The files of conf/starter. */
static const struct {
    const char *name, *text;
} starters[] = {
#include "starter.inc"
};

/* All are checked before any is written, so that nothing of the user's is lost or mixed. */
static int write_starters(const char *folder, struct lyap_error *error)
{
    if (mkdir(folder, 0777) && errno != EEXIST)
        return lyap_fail(error, "%s: %s", folder, strerror(errno));
    int status = 0;
    for (size_t k = 0; k < 2 * LYAP_COUNT(starters) && !status; k++) {
        size_t which = k % LYAP_COUNT(starters);
        const char *text = starters[which].text;
        char *path = lyap_format("%s/%s", folder, starters[which].name);
        struct stat found;
        if (k != which)
            status = lyap_file_replace(path, text, strlen(text), error);
        else if (!lstat(path, &found))
            status = lyap_fail(error, "%s exists, so nothing was written; name a new folder", path);
        free(path);
    }
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyapctl_arguments arguments = lyapctl_parse(command, NULL, argc, argv);
    if (arguments.operand_count > 1)
        lyapctl_misuse(command, "name one folder");
    const char *folder = arguments.operand_count ? arguments.operands[0] : ".";
    struct lyap_error error;
    if (write_starters(folder, &error))
        return lyapctl_fail(&error);
    fputs("Wrote plant.yaml, controller.yaml and scenario.yaml in ", stdout);
    lyap_put_printable(strcmp(folder, ".") != 0 ? folder : "this folder", stdout);
    puts(". There, try:\n\n"
         "    lyapctl check -c controller.yaml\n"
         "    lyapctl eval -c controller.yaml scenario.yaml\n\n"
         "Then put your own equations in plant.yaml; see lyap-plant(5).");
    return EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "init",
                .summary = "Write a plant, a controller and a scenario to start from",
                .operands = "[FOLDER]", .run = run)
