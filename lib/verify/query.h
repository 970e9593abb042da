/* lyapctl query: a JSON line of answers for each line that names a point. */
#ifndef LYAP_VERIFY_QUERY_H
#define LYAP_VERIFY_QUERY_H

#include "controller/controller.h"

#include <stdio.h>

/* Stops at the first bad line. `name` names the input in messages. */
int lyap_query_lines(const struct lyap_controller *controller, FILE *in, const char *name,
                     FILE *out, struct lyap_error *error);

#endif
