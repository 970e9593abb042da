/* Prints numbers several times faster than the C library, and in any locale. Real-time safe. */
#ifndef LYAP_BASE_DECIMAL_H
#define LYAP_BASE_DECIMAL_H

#include <stdint.h>

#define LYAP_NUMBER_ROOM 32
#define LYAP_EXACT_POWERS 22 /* of ten, in a double */

/* digits times ten to the exponent */
struct lyap_decimal {
    uint64_t digits;
    int exponent;
};

/* Both return the end of what they wrote, with no NUL. A finite value reads back exactly. */
char *lyap_print_real(char *at, double value);
char *lyap_print_whole(char *at, uint64_t value);
/* value times ten to the exponent, rounded once for each LYAP_EXACT_POWERS. */
long double lyap_times_power(long double value, int exponent);

#endif
