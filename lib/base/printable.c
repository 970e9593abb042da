#include "base/printable.h"

#include <stdbool.h>

/* 0 unless it is well-formed UTF-8. A NUL continues no character, so the end is never passed. */
static size_t size_of(const unsigned char *c)
{
    if (c[0] < 0x80)
        return 1;
    size_t size = c[0] < 0xe0 ? 2 : c[0] < 0xf0 ? 3 : 4;
    if (c[0] < 0xc2 || c[0] > 0xf4)
        return 0;
    for (size_t i = 1; i < size; i++)
        if ((c[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (c[0] == 0xe0 && c[1] < 0xa0) || (c[0] == 0xf0 && c[1] < 0x90);
    bool unassigned = (c[0] == 0xed && c[1] > 0x9f) || (c[0] == 0xf4 && c[1] > 0x8f);
    return overlong || unassigned ? 0 : size;
}

struct lyap_character lyap_character_at(const char *text)
{
    const unsigned char *c = (const unsigned char *)text;
    size_t size = size_of(c);
    if (!size)
        return (struct lyap_character){1, LYAP_MALFORMED};
    bool is_control = c[0] < ' ' || c[0] == 0x7f || (c[0] == 0xc2 && c[1] < 0xa0);
    return (struct lyap_character){size, is_control ? LYAP_CONTROL : LYAP_PRINTABLE};
}

char *lyap_make_printable(char *text)
{
    char *kept = text;
    for (const char *at = text; *at;) {
        struct lyap_character character = lyap_character_at(at);
        if (character.kind == LYAP_PRINTABLE) {
            for (size_t i = 0; i < character.size; i++)
                *kept++ = at[i];
        } else {
            *kept++ = '?';
        }
        at += character.size;
    }
    *kept = '\0';
    return text;
}

void lyap_put_printable(const char *text, FILE *out)
{
    while (*text) {
        struct lyap_character character = lyap_character_at(text);
        if (character.kind == LYAP_PRINTABLE)
            fwrite(text, 1, character.size, out);
        else
            fputc('?', out);
        text += character.size;
    }
}
