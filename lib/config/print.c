/* The effective configuration, as YAML. */
#include "config/config.h"

#include "config/option.h"
#include "config/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./"

static void print_escaped(const char *text, FILE *out)
{
    while (*text) {
        struct lyap_character character = lyap_character_at(text);
        if (character.kind == LYAP_CONTROL || *text == '"' || *text == '\\')
            fprintf(out, "\\x%02x", (unsigned char)text[character.size - 1]);
        else
            fwrite(character.kind == LYAP_PRINTABLE ? text : "?", 1, character.size, out);
        text += character.size;
    }
}

/* Whether every reader of YAML would take it for text, with no quotes. */
static bool is_plain(const char *text)
{
    return (isalpha((unsigned char)*text) || *text == '/') && !text[strspn(text, PLAIN_LETTERS)] &&
           strcasecmp(text, "null") != 0 && lyap_yaml_truth(text) < 0;
}

static void print_text(const char *folder, const char *text, FILE *out)
{
    bool plain = !folder && is_plain(text);
    fputs(plain ? "" : "\"", out);
    if (folder) {
        print_escaped(folder, out);
        fputc('/', out);
    }
    print_escaped(text, out);
    fputs(plain ? "" : "\"", out);
}

/* In full, so that the output may be saved anywhere. */
static void print_path(const char *path, FILE *out)
{
    char *folder = path[0] == '/' || !strcmp(path, "-") ? NULL : getcwd(NULL, 0);
    print_text(folder, path, out);
    free(folder);
}

static void print_list(const struct lyap_named_list *list, bool numbers, FILE *out)
{
    fputc('{', out);
    for (size_t i = 0; i < list->count; i++) {
        fputs(i ? ", " : "", out);
        print_text(NULL, list->entry[i].name, out);
        fputs(": ", out);
        if (numbers)
            fputs(lyap_text_digits(list->entry[i].value).text, out);
        else
            print_text(NULL, list->entry[i].text, out);
    }
    fputc('}', out);
}

static void print_word(const char *words, int index, FILE *out)
{
    while (index--)
        words += strcspn(words, "|") + 1;
    fprintf(out, "%.*s", (int)strcspn(words, "|"), words);
}

static void print_value(const struct lyap_option *option, const void *field, FILE *out)
{
    switch (option->type) {
    case LYAP_TYPE_REAL:
        fputs(lyap_text_digits(*(const double *)field).text, out);
        break;
    case LYAP_TYPE_INTEGER:
        fprintf(out, "%ld", *(const long *)field);
        break;
    case LYAP_TYPE_FLAG:
        fputs(*(const bool *)field ? "true" : "false", out);
        break;
    case LYAP_TYPE_CHOICE:
        print_word(option->allowed, *(const int *)field, out);
        break;
    case LYAP_TYPE_TEXT:
        print_text(NULL, *(const char *const *)field, out);
        break;
    case LYAP_TYPE_PATH:
        print_path(*(const char *const *)field, out);
        break;
    default:
        print_list(field, option->type == LYAP_TYPE_NUMBERS, out);
    }
}

static bool is_unset(const struct lyap_config *config, const struct lyap_option *option,
                     const void *field)
{
    if (option->type == LYAP_TYPE_TEXT || option->type == LYAP_TYPE_PATH)
        return !*(const char *const *)field;
    if (option->type == LYAP_TYPE_INTEGER)
        return !option->fallback && !lyap_config_given(config, option->key);
    return option->type == LYAP_TYPE_REAL && isnan(*(const double *)field);
}

void lyap_config_print(const struct lyap_config *config, FILE *out)
{
    for (size_t i = 0; i < LYAP_OPTION_COUNT; i++) {
        const struct lyap_option *option = &lyap_options[i];
        const void *field = (const char *)config + option->offset;
        if (is_unset(config, option, field)) {
            fprintf(out, "# %s is not set\n", option->key);
            continue;
        }
        fprintf(out, "%s: ", option->key);
        print_value(option, field, out);
        fputc('\n', out);
    }
}
