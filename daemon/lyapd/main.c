/* lyapd: reads its arguments and runs. See lyapd(8). */
#include "lyapd/daemon.h"

#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

#define EXIT_USAGE 2
#define MAX_OVERRIDES 64
#define OWN_MAPPING_SIZE (128 << 10)

static const char usage[] = "Usage: lyapd -c FILE [--set KEY=VALUE]...\n"
                            "Drives a machine through a certified Lyapunov projection.\n\n"
                            "  -c, --config FILE      the controller file\n"
                            "      --set KEY=VALUE    override one of its keys\n"
                            "  -h, --help             show this\n"
                            "      --version          show the version\n";

static int misuse(const char *mistake)
{
    if (mistake)
        fprintf(stderr, "lyapd: %s\n", mistake);
    fputs("Try 'lyapd --help'.\n", stderr);
    return EXIT_USAGE;
}

static void prepare_process(void)
{
    /* A reader that goes, or a file at its size limit, is a failed write and no more. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* It waits until there are logs to reopen. */
    sigset_t hang_up;
    sigemptyset(&hang_up);
    sigaddset(&hang_up, SIGHUP);
    sigprocmask(SIG_BLOCK, &hang_up, NULL);
    /* Each further arena would reserve 64 MiB, and locking would make that resident. */
    mallopt(M_ARENA_MAX, 1);
    /* Left to adapt, this rises with the first model freed, and reloads then fragment the heap. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"config", required_argument, NULL, 'c'},
                                            {"set", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    static const char *overrides[MAX_OVERRIDES];
    static struct lyap_origin origin = {.overrides = overrides};
    for (int code; (code = getopt_long(argc, argv, "c:h", options, NULL)) != -1;) {
        if (code == 'h' || code == 'v')
            return fputs(code == 'h' ? usage : "lyapd " PACKAGE_VERSION "\n", stdout) < 0;
        if (code == '?' || (code == 's' && origin.count == MAX_OVERRIDES))
            return misuse(code == '?' ? NULL : "too many uses of --set");
        *(code == 'c' ? &origin.path : &overrides[origin.count++]) = optarg;
    }
    if (!origin.path || optind < argc)
        return misuse("name one controller file, with -c");
    prepare_process();
    return daemon_run(&origin);
}
