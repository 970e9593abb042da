/* Forms made from other forms, by substitution or by the chain rule. */
#ifndef LYAP_EXPR_REWRITING_H
#define LYAP_EXPR_REWRITING_H

#include "expr/normal_form.h"

/* Wherever a form holds a multiple of the parts of `sum`, they become that multiple of `by`. */
struct lyap_pattern {
    const struct lyap_form *sum, *by;
};

/* One serves one of the two functions below, for forms that exist at its first use. */
struct lyap_rewriting {
    const struct lyap_algebra *from;
    struct lyap_algebra *to; /* may be the same */
    const struct lyap_form *const
        *variable; /* what each becomes, or its rate; NULL for no change */
    struct lyap_error *error;
    const struct lyap_pattern *pattern;
    size_t patterns;
    const struct lyap_form **term; /* those that are done; to free() */
};

/* These three give NULL and an error if they fail, and the last also if it is given NULL. */
const struct lyap_form *lyap_form_substitute(struct lyap_rewriting *rewriting,
                                             const struct lyap_form *form);
/* Within one algebra. */
const struct lyap_form *lyap_form_rate(struct lyap_rewriting *rewriting,
                                       const struct lyap_form *form);
const struct lyap_form *lyap_form_apply(struct lyap_algebra *algebra, enum lyap_op op,
                                        const struct lyap_form *a, const struct lyap_form *b,
                                        struct lyap_text_span span, struct lyap_error *error);

/* factor atom + constant */
const struct lyap_form *lyap_form_line(struct lyap_algebra *algebra, size_t atom, double factor,
                                       double constant);

#endif
