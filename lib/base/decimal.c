#include "base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHORT_DIGITS 15
#define FULL_DIGITS 17
#define LOG10_OF_2 0.30102999566398120

static const double power[LYAP_EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

char *lyap_print_whole(char *at, uint64_t value)
{
    char digits[LYAP_NUMBER_ROOM], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    return mempcpy(at, first, (size_t)(end - first));
}

long double lyap_times_power(long double value, int exponent)
{
    for (int left = abs(exponent); left > 0; left -= LYAP_EXACT_POWERS) {
        double factor = power[left < LYAP_EXACT_POWERS ? left : LYAP_EXACT_POWERS];
        value = exponent > 0 ? value * factor : value / factor;
    }
    return value;
}

#if LDBL_MANT_DIG >= 64
/*
 * Each factor adds a relative error of 2^-64 at most. Seventeen digits leave 5e-18 to spare before
 * they would name another double, which is room for 90 factors; the whole range needs 16.
 */
static struct lyap_decimal in_full(double size, int magnitude)
{
    int exponent = magnitude - (FULL_DIGITS - 1);
    return (struct lyap_decimal){(uint64_t)llrintl(lyap_times_power(size, -exponent)), exponent};
}
#else
static struct lyap_decimal in_full(double size, int magnitude)
{
    (void)magnitude;
    char text[LYAP_NUMBER_ROOM], *end;
    snprintf(text, sizeof text, "%.*e", FULL_DIGITS - 1, size);
    text[1] = text[0];
    uint64_t digits = strtoull(text + 1, &end, 10);
    return (struct lyap_decimal){digits, (int)strtol(end + 1, NULL, 10) - (FULL_DIGITS - 1)};
}
#endif

static struct lyap_decimal to_decimal(double size)
{
    int magnitude = (int)floor(ilogb(size) * LOG10_OF_2); /* log10, or one less */
    int shift = SHORT_DIGITS - 1 - magnitude;
    if (shift >= 0 && shift <= LYAP_EXACT_POWERS) {
        /* Both operands are exact, so the quotient is just what a reader would make of the text. */
        double digits = (double)llrint(size * power[shift]);
        if (digits / power[shift] == size)
            return (struct lyap_decimal){(uint64_t)digits, -shift};
    }
    struct lyap_decimal full = in_full(size, magnitude);
    return full.digits < (uint64_t)power[FULL_DIGITS] ? full : in_full(size, magnitude + 1);
}

/* `point` digits stand before the decimal point. */
static char *place_point(char *at, const char *digits, int count, int point)
{
    if (point <= 0) {
        at = mempcpy(at, "0.0000", (size_t)(2 - point));
        return mempcpy(at, digits, (size_t)count);
    }
    at = mempcpy(at, digits, (size_t)(point < count ? point : count));
    for (int i = count; i < point; i++)
        *at++ = '0';
    if (point >= count)
        return at;
    *at++ = '.';
    return mempcpy(at, digits + point, (size_t)(count - point));
}

char *lyap_print_real(char *at, double value)
{
    if (value == 0)
        return lyap_print_whole(at, 0);
    if (value < 0)
        *at++ = '-';
    struct lyap_decimal decimal = to_decimal(fabs(value));
    char digits[LYAP_NUMBER_ROOM];
    int count = (int)(lyap_print_whole(digits, decimal.digits) - digits);
    int point = count + decimal.exponent;
    while (count > 1 && digits[count - 1] == '0')
        count--;
    if (point > -4 && point <= SHORT_DIGITS)
        return place_point(at, digits, count, point);
    at = place_point(at, digits, count, 1);
    *at++ = 'e';
    if (point < 1)
        *at++ = '-';
    return lyap_print_whole(at, (uint64_t)abs(point - 1));
}
