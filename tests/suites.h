/* What the check suites share. */
#ifndef LYAP_TESTS_SUITES_H
#define LYAP_TESTS_SUITES_H

#include <check.h>

/* A test file ends with SUITE(name) { tcase_add_test(tests, ...); }, `tests` being its case. */
#define SUITE(name)                                                                                \
    static void add_tests(TCase *tests);                                                           \
    __attribute__((constructor)) static void register_suite(void)                                  \
    {                                                                                              \
        suite_register(#name, add_tests);                                                          \
    }                                                                                              \
    static void add_tests(TCase *tests)

void suite_register(const char *name, void (*add_tests)(TCase *tests));

/* Both paths last until the test ends. The first is relative to the top of the source tree. */
const char *source_path(const char *relative);
/* A file in the test's own temporary folder, holding `text` unless that is NULL. */
const char *scratch_file(const char *name, const char *text);

#endif
