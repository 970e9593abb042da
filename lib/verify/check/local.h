/* A controller's loop, linearised at one context. */
#ifndef LYAP_VERIFY_CHECK_LOCAL_H
#define LYAP_VERIFY_CHECK_LOCAL_H

#include "controller/controller.h"
#include "design/linear.h"

/* V = z' P z and u = -K z, in balanced units. */
struct lyap_local_loop {
    struct lyap_linear linear;
    double *p, *k;
};

/* Close it either way. */
int lyap_local_open(struct lyap_local_loop *local, const struct lyap_controller *controller,
                    const double *context, struct lyap_error *error);
void lyap_local_close(struct lyap_local_loop *local);
/* The model's grid over the plant's contexts, which may reach further than the model's. */
struct lyap_grid lyap_local_contexts(const struct lyap_controller *controller);

#endif
