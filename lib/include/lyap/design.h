/* Loading a controller file with no help from lyapctl. In liblyapsim(3). */
#ifndef LYAP_DESIGN_H
#define LYAP_DESIGN_H

#include <lyap/load.h>

/*
 * As lyap_controller_load(), but where the file names no model it designs one in this process.
 * Meanwhile OpenBLAS is kept to one thread, so call it from one thread at a time.
 */
struct lyap_controller *lyap_controller_design(const char *path, const char *const *overrides,
                                               size_t count, struct lyap_error *error);

#endif
