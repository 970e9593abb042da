/* Runs every check suite, or those named on the command line. --list names them all. */
#include "suites.h"

#include "base/file.h"
#include "base/memory.h"

#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SUITES 128
#define HANG_SECONDS 600 /* only to end a test that hangs */

static struct {
    const char *name;
    void (*add_tests)(TCase *tests);
} suites[MAX_SUITES];
static size_t suite_count;
static char scratch_root[] = "/tmp/lyap-tests-XXXXXX";
static struct lyap_pool *paths;

void suite_register(const char *name, void (*add_tests)(TCase *tests))
{
    if (suite_count == MAX_SUITES)
        abort();
    suites[suite_count].name = name;
    suites[suite_count++].add_tests = add_tests;
}

static const char *keep(char *path)
{
    const char *kept = lyap_pool_text(&paths, path);
    free(path);
    return kept;
}

const char *source_path(const char *relative)
{
    const char *top = getenv("LYAP_SOURCE");
    return keep(lyap_format("%s/%s", top ? top : "..", relative));
}

const char *scratch_file(const char *name, const char *text)
{
    const char *folder = keep(lyap_format("%s/%ld", scratch_root, (long)getpid()));
    const char *path = keep(lyap_format("%s/%s", folder, name));
    struct lyap_error error;
    mkdir(folder, S_IRWXU);
    if (text && lyap_file_replace(path, text, strlen(text), &error))
        ck_abort_msg("%s", error.text);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static bool is_chosen(const char *name, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], name))
            return true;
    return argc == 1;
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "--list")) {
        for (size_t i = 0; i < suite_count; i++)
            puts(suites[i].name);
        return EXIT_SUCCESS;
    }
    if (!mkdtemp(scratch_root)) {
        perror(scratch_root);
        return EXIT_FAILURE;
    }
    SRunner *runner = srunner_create(NULL);
    for (size_t i = 0; i < suite_count; i++) {
        if (!is_chosen(suites[i].name, argc, argv))
            continue;
        Suite *suite = suite_create(suites[i].name);
        TCase *tests = tcase_create(suites[i].name);
        tcase_set_timeout(tests, HANG_SECONDS);
        suites[i].add_tests(tests);
        suite_add_tcase(suite, tests);
        srunner_add_suite(runner, suite);
    }
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    nftw(scratch_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
