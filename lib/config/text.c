#include "config/text.h"

#include <ctype.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define LONGEST_WORD 64
#define UNICODE_MINUS "\xe2\x88\x92"

/* A program that embeds the library may have chosen a locale with a decimal comma. */
static locale_t c_locale;
static pthread_once_t c_locale_once = PTHREAD_ONCE_INIT;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
}

double lyap_text_decimal(const char *text, const char **end)
{
    const char *digits = text + (*text == '+' || *text == '-');
    *end = text;
    if (!isdigit((unsigned char)digits[*digits == '.']))
        return 0;
    if (digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x') {
        *end = digits + 1;
        return 0;
    }
    char *stop;
    pthread_once(&c_locale_once, make_c_locale);
    double value = strtod_l(text, &stop, c_locale);
    *end = stop;
    return value;
}

static int refuse_number(const char *text, const char *rest, struct lyap_error *error)
{
    const char *remedy = "";
    if (!*text)
        return lyap_fail(error, "needs a number");
    if (rest != text && *rest == ',')
        remedy = "; write a decimal point, and no separator between thousands";
    else if (rest != text && isalpha((unsigned char)rest[*rest == ' ']))
        remedy = "; write it in decimal with no unit (times are in seconds)";
    else if (rest != text)
        remedy = "; write it as in 1500, 0.25 or 1e-4";
    return lyap_fail(error, "'%.60s' is not a number%s", text, remedy);
}

/* A decimal number, or one over another. */
static double read_quotient(const char *text, const char **end)
{
    double value = lyap_text_decimal(text, end);
    const char *slash = *end + strspn(*end, " "), *stop;
    if (*end == text || *slash != '/')
        return value;
    const char *below = slash + 1 + strspn(slash + 1, " ");
    double divisor = lyap_text_decimal(below, &stop);
    if (divisor <= 0)
        return value;
    *end = stop;
    return value / divisor;
}

static bool is_within(double value, const char *allowed)
{
    const char *end, *comma = strchr(allowed, ',');
    double low = read_quotient(allowed + 1, &end);
    if (end == allowed + 1)
        low = -INFINITY;
    const char *second = comma + 1 + (comma[1] == ' ');
    double high = read_quotient(second, &end);
    if (end == second)
        high = INFINITY;
    return (allowed[0] == '[' ? value >= low : value > low) &&
           (strchr(second, ']') ? value <= high : value < high);
}

static int read_number(double (*read)(const char *, const char **), const char *text,
                       const char *allowed, double *value, struct lyap_error *error)
{
    const char *start = text + strspn(text, " \t"), *end;
    double sign = 1, size;
    if (!strncmp(start, UNICODE_MINUS, strlen(UNICODE_MINUS)))
        sign = -1, start += strlen(UNICODE_MINUS);
    else if (*start == '-' || *start == '+')
        sign = *start++ == '-' ? -1 : 1;
    if (!strcasecmp(start + (*start == '.'), "inf")) {
        size = INFINITY;
    } else {
        size = read(start, &end);
        if (end == start || *start == '-' || *start == '+')
            return refuse_number(text, text, error);
        if (end[strspn(end, " \t")])
            return refuse_number(text, end, error);
    }
    if (!allowed && !isfinite(size))
        return lyap_fail(error, "%.60s is not finite", text);
    if (allowed && !is_within(sign * size, allowed))
        return lyap_fail(error, "%.60s is outside %s", text, allowed);
    *value = sign * size;
    return 0;
}

int lyap_text_number(const char *text, const char *allowed, double *value, struct lyap_error *error)
{
    return read_number(lyap_text_decimal, text, allowed, value, error);
}

int lyap_text_quotient(const char *text, const char *allowed, double *value,
                       struct lyap_error *error)
{
    return read_number(read_quotient, text, allowed, value, error);
}

struct lyap_digits lyap_text_digits(double value)
{
    struct lyap_digits digits;
    pthread_once(&c_locale_once, make_c_locale);
    locale_t before = uselocale(c_locale);
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", precision, value);
        if (strtod(digits.text, NULL) == value)
            break;
    }
    uselocale(before);
    return digits;
}

double lyap_shown_share(double share)
{
    return share > 0 && share < 100 ? fmin(fmax(share, 0.01), 99.99) : share;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The Damerau-Levenshtein distance, which counts a swap of neighbours as one. Ignores case. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                             cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

static void offer(struct lyap_spelling *spelling, const char *name, size_t length)
{
    size_t typed = strlen(spelling->typed);
    if (typed > LONGEST_WORD || length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(spelling->typed, typed, name, length);
    bool shortened =
        MIN(typed, length) >= 3 && !strncasecmp(spelling->typed, name, MIN(typed, length));
    bool near = distance < typed && distance <= (typed + 2) / 3;
    if ((near || shortened) && (!spelling->hint[0] || distance < spelling->distance)) {
        spelling->distance = distance;
        snprintf(spelling->hint, sizeof spelling->hint, "; did you mean '%.*s'?", (int)length,
                 name);
    }
}

void lyap_spelling_offer(struct lyap_spelling *spelling, const char *name)
{
    offer(spelling, name, strlen(name));
}

int lyap_text_choice(const char *typed, const char *words, const char *what,
                     struct lyap_error *error)
{
    struct lyap_spelling spelling = {.typed = typed};
    int index = 0;
    for (const char *word = words; *word; index++) {
        size_t length = strcspn(word, "|");
        if (!strncmp(typed, word, length) && !typed[length])
            return index;
        offer(&spelling, word, length);
        word += length + (word[length] == '|');
    }
    if (spelling.hint[0])
        return lyap_fail(error, "unknown %s '%.60s'%s", what, typed, spelling.hint);
    return lyap_fail(error, "unknown %s '%.60s'; expected %s", what, typed, words);
}
