/* Users' text, kept from steering a terminal or breaking the format that it is put into. */
#ifndef LYAP_BASE_PRINTABLE_H
#define LYAP_BASE_PRINTABLE_H

#include <stddef.h>
#include <stdio.h>

struct lyap_character {
    size_t size; /* 1 for a byte that is not UTF-8 */
    enum {
        LYAP_PRINTABLE,
        LYAP_CONTROL, /* C0, DEL or C1: its last byte is its code */
        LYAP_MALFORMED
    } kind;
};

/* The first of a string. */
struct lyap_character lyap_character_at(const char *text);

/* In both, all that is not printable becomes '?', so the text is one line of UTF-8. */
char *lyap_make_printable(char *text);
void lyap_put_printable(const char *text, FILE *out);

#endif
