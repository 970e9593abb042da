#include "wire/number.h"

#include "config/text.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXACT_POWERS 22 /* of ten, in a double */
#define SHORT_DIGITS 15
#define FULL_DIGITS 17
#define WORD_DIGITS 19 /* that fit in 64 bits */
#define MAX_EXPONENT 280
#define LOG10_OF_2 0.30102999566398120

static const double power[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                               1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                               1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits times ten to the exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

char *lyap_print_whole(char *at, uint64_t value)
{
    char digits[LYAP_NUMBER_ROOM], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    return mempcpy(at, first, (size_t)(end - first));
}

static long double times_power(long double value, int exponent)
{
    for (int left = abs(exponent); left > 0; left -= EXACT_POWERS) {
        double factor = power[left < EXACT_POWERS ? left : EXACT_POWERS];
        value = exponent > 0 ? value * factor : value / factor;
    }
    return value;
}

#if LDBL_MANT_DIG >= 64
/*
 * Each factor adds a relative error of 2^-64 at most. Seventeen digits leave 5e-18 to spare before
 * they would name another double, which is room for 90 factors; the whole range needs 16.
 */
static struct decimal in_full(double size, int magnitude)
{
    int exponent = magnitude - (FULL_DIGITS - 1);
    return (struct decimal){(uint64_t)llrintl(times_power(size, -exponent)), exponent};
}
#else
static struct decimal in_full(double size, int magnitude)
{
    (void)magnitude;
    char text[LYAP_NUMBER_ROOM], *end;
    snprintf(text, sizeof text, "%.*e", FULL_DIGITS - 1, size);
    text[1] = text[0];
    uint64_t digits = strtoull(text + 1, &end, 10);
    return (struct decimal){digits, (int)strtol(end + 1, NULL, 10) - (FULL_DIGITS - 1)};
}
#endif

static struct decimal to_decimal(double size)
{
    int magnitude = (int)floor(ilogb(size) * LOG10_OF_2); /* log10, or one less */
    int shift = SHORT_DIGITS - 1 - magnitude;
    if (shift >= 0 && shift <= EXACT_POWERS) {
        /* Both operands are exact, so the quotient is just what a reader would make of the text. */
        double digits = (double)llrint(size * power[shift]);
        if (digits / power[shift] == size)
            return (struct decimal){(uint64_t)digits, -shift};
    }
    struct decimal full = in_full(size, magnitude);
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
    struct decimal decimal = to_decimal(fabs(value));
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

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Appends the digits here to `*digits`, eight at a time where it can, and returns their end. */
static const char *scan_digits(const char *at, uint64_t *digits)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t sum = *digits;
    for (uint64_t word;; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word) ^ '0' * each;
        if ((word | (word + (0x80 - 10) * each)) & 0x80 * each)
            break;
        word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
        word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
        sum = sum * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    }
    for (; is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *digits = sum;
    return at;
}

static const char *scan_decimal(const char *at, struct decimal *decimal)
{
    const char *first = at;
    at = scan_digits(at, &decimal->digits);
    if (at == first || (*first == '0' && at > first + 1))
        return NULL;
    long count = *first == '0' ? 0 : at - first, exponent = 0;
    if (*at == '.') {
        const char *point = ++at;
        while (!count && *at == '0')
            at++;
        first = at;
        at = scan_digits(at, &decimal->digits);
        if (at == point)
            return NULL;
        count += at - first;
        exponent = point - at;
    }
    if (*at == 'e' || *at == 'E') {
        bool is_negative = *++at == '-';
        uint64_t size = 0;
        first = at + (is_negative || *at == '+');
        at = scan_digits(first, &size);
        if (at == first || at - first > 3)
            return NULL;
        exponent += is_negative ? -(long)size : (long)size;
    }
    decimal->exponent = (int)exponent;
    return count <= WORD_DIGITS && labs(exponent) <= MAX_EXPONENT ? at : NULL;
}

const char *lyap_scan_real(const char *at, double *value)
{
    bool is_negative = *at == '-';
    struct decimal decimal = {0};
    const char *end = scan_decimal(at + is_negative, &decimal);
    if (!end)
        return NULL;
    /* If all that the roundings on the way leave possible is one double, that is the answer. */
    int roundings = 3 + abs(decimal.exponent) / EXACT_POWERS;
    long double near = times_power((long double)decimal.digits, decimal.exponent);
    long double slack = near * (roundings * (LDBL_EPSILON / 2));
    double size = (double)(near - slack);
    if (size != (double)(near + slack))
        size = lyap_text_decimal(at + is_negative, &end);
    *value = is_negative ? -size : size;
    return end;
}
