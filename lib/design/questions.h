/* lyapctl query: a JSON line of answers for each line that names a point. */
#ifndef LYAP_DESIGN_QUESTIONS_H
#define LYAP_DESIGN_QUESTIONS_H

#include "controller/controller.h"

#include <stdio.h>

/* Stops at the first bad line. `name` names the input in messages. */
int lyap_answer_lines(const struct lyap_controller *controller, FILE *in, const char *name,
                      FILE *out, struct lyap_error *error);

#endif
