/* Numbers and words as users type and read them. */
#ifndef LYAP_CONFIG_TEXT_H
#define LYAP_CONFIG_TEXT_H

#include "base/error.h"

#include <stddef.h>

/* strtod for decimal numbers alone, in any locale. `*end` is `text` where none starts there. */
double lyap_text_decimal(const char *text, const char **end);

/*
 * The whole of `text` as a number within `allowed`, an interval such as "(0, 1]" or "[0, inf)".
 * NULL allows any finite number. Only a closed end such as "inf]" admits `inf` or `.inf`.
 * The error has the cause and a remedy, but no place.
 */
int lyap_text_number(const char *text, const char *allowed, double *value,
                     struct lyap_error *error);
/* The same, but one number over another will do too, as in 1/3600. */
int lyap_text_quotient(const char *text, const char *allowed, double *value,
                       struct lyap_error *error);

/* The shortest decimal that reads back as the same double. */
struct lyap_digits {
    char text[32];
};
struct lyap_digits lyap_text_digits(double value);

/* A percentage to print with two decimals: rounding never turns it into 100 or 0. */
double lyap_shown_share(double share);

/* Finds the likeliest meaning of a misspelt word: start with {.typed = word}, offer each name. */
struct lyap_spelling {
    const char *typed;
    size_t distance;
    char hint[128]; /* "; did you mean 'name'?", or "" while no name is near */
};
void lyap_spelling_offer(struct lyap_spelling *spelling, const char *name);

/* The index of `typed` among "a|b|c"; else -1, and "unknown `what` ..." with no place. */
int lyap_text_choice(const char *typed, const char *words, const char *what,
                     struct lyap_error *error);

#endif
