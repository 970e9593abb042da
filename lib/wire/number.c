#include "wire/number.h"

#include "base/decimal.h"
#include "config/text.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define WORD_DIGITS 19 /* that fit in 64 bits */
#define MAX_EXPONENT 280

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

static const char *scan_decimal(const char *at, struct lyap_decimal *decimal)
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
    struct lyap_decimal decimal = {0};
    const char *end = scan_decimal(at + is_negative, &decimal);
    if (!end)
        return NULL;
    /* If all that the roundings on the way leave possible is one double, that is the answer. */
    int roundings = 3 + abs(decimal.exponent) / LYAP_EXACT_POWERS;
    long double near = lyap_times_power((long double)decimal.digits, decimal.exponent);
    long double slack = near * (roundings * (LDBL_EPSILON / 2));
    double size = (double)(near - slack);
    if (size != (double)(near + slack))
        size = lyap_text_decimal(at + is_negative, &end);
    *value = is_negative ? -size : size;
    return end;
}

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

/* The list's bracket. With no inner object and no escape before it, the key is what it seems. */
static const char *find_list(const char *text, const char *quoted_key)
{
    const char *at = skip_blanks(text);
    size_t length = strlen(quoted_key);
    if (*at++ != '{')
        return NULL;
    for (; *at != '"' || strncmp(at, quoted_key, length) != 0; at++)
        if (!*at || *at == '{' || *at == '\\')
            return NULL;
    at = skip_blanks(at + length);
    at = *at == ':' ? skip_blanks(at + 1) : NULL;
    return at && *at == '[' ? at : NULL;
}

long lyap_scan_list(char *text, size_t *size, const char *quoted_key, double *values, size_t room)
{
    const char *list = find_list(text, quoted_key), *at = list;
    for (size_t count = 0; at && count < room;) {
        at = skip_blanks(at + 1);
        values[count] = NAN;
        at = *at == 'n' && !strncmp(at, "null", 4) ? at + 4 : lyap_scan_real(at, &values[count]);
        count++;
        at = at ? skip_blanks(at) : NULL;
        if (at && *at == ']') {
            size_t kept = (size_t)(list + 1 - text), rest = (size_t)(text + *size - at);
            memmove(text + kept, at, rest);
            *size = kept + rest;
            return (long)count;
        }
        at = at && *at == ',' ? at : NULL;
    }
    return 0;
}
