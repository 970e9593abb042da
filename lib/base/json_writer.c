#include "base/json_writer.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "base/printable.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ESCAPE_SIZE 6 /* of \u001f */

static void grow(struct lyap_writer *writer, size_t size)
{
    size_t used = (size_t)(writer->at - writer->start), room = 2 * (used + size);
    writer->start = lyap_resize(writer->start, room, 1);
    writer->at = writer->start + used;
    writer->end = writer->start + room;
}

static bool has_room(struct lyap_writer *writer, size_t size)
{
    bool fits = (size_t)(writer->end - writer->at) >= size;
    if (!fits && writer->grows)
        grow(writer, size);
    else if (!fits)
        writer->overflowed = true;
    return !writer->overflowed;
}

static char *quote(char *at, const char *text)
{
    static const char hex[] = "0123456789abcdef";
    *at++ = '"';
    while (*text) {
        if (*text >= ' ' && *text <= '~') {
            if (*text == '"' || *text == '\\')
                *at++ = '\\';
            *at++ = *text++;
            continue;
        }
        struct lyap_character character = lyap_character_at(text);
        if (*text == '\n') {
            at = mempcpy(at, "\\n", 2);
        } else if (character.kind == LYAP_CONTROL) {
            unsigned char code = (unsigned char)text[character.size - 1];
            at = mempcpy(at, (char[]){'\\', 'u', '0', '0', hex[code >> 4], hex[code & 15]},
                         ESCAPE_SIZE);
        } else {
            at = mempcpy(at, character.kind == LYAP_PRINTABLE ? text : "?", character.size);
        }
        text += character.size;
    }
    *at++ = '"';
    return at;
}

/* Writes the comma and the key; false unless a value of `size` bytes fits after them. */
static bool introduce(struct lyap_writer *writer, const char *key, size_t size)
{
    if (!has_room(writer, size + sizeof ",\"\":" + (key ? ESCAPE_SIZE * strlen(key) : 0)))
        return false;
    if (writer->at > writer->start && writer->at[-1] != '{' && writer->at[-1] != '[')
        *writer->at++ = ',';
    if (key) {
        writer->at = quote(writer->at, key);
        *writer->at++ = ':';
    }
    return true;
}

static void write_word(struct lyap_writer *writer, const char *key, const char *word)
{
    size_t size = strlen(word);
    if (introduce(writer, key, size))
        writer->at = mempcpy(writer->at, word, size);
}

struct lyap_writer lyap_write_begin(void *bytes, size_t room)
{
    struct lyap_writer writer = {bytes, bytes, .end = (char *)bytes + room};
    lyap_write_open(&writer, NULL, '{');
    return writer;
}

size_t lyap_write_end(struct lyap_writer *writer)
{
    lyap_write_close(writer, '}');
    lyap_write_close(writer, '\n');
    return writer->overflowed ? 0 : (size_t)(writer->at - writer->start);
}

void lyap_write_print(struct lyap_writer *writer, FILE *out)
{
    lyap_write_close(writer, '\n');
    fwrite(writer->start, 1, (size_t)(writer->at - writer->start), out);
    free(writer->start);
    *writer = LYAP_GROWING_WRITER;
}

void lyap_write_open(struct lyap_writer *writer, const char *key, char bracket)
{
    if (introduce(writer, key, 1))
        *writer->at++ = bracket;
}

void lyap_write_close(struct lyap_writer *writer, char bracket)
{
    if (has_room(writer, 1))
        *writer->at++ = bracket;
}

void lyap_write_real(struct lyap_writer *writer, const char *key, double value)
{
    writer->wrote_null |= !isfinite(value);
    if (!isfinite(value))
        write_word(writer, key, "null");
    else if (introduce(writer, key, LYAP_NUMBER_ROOM))
        writer->at = lyap_print_real(writer->at, value);
}

void lyap_write_reals(struct lyap_writer *writer, const char *key, const double *values,
                      size_t count)
{
    if (!values) {
        write_word(writer, key, "null");
        return;
    }
    lyap_write_open(writer, key, '[');
    for (size_t i = 0; i < count; i++)
        lyap_write_real(writer, NULL, values[i]);
    lyap_write_close(writer, ']');
}

void lyap_write_text(struct lyap_writer *writer, const char *key, const char *text)
{
    if (!text)
        write_word(writer, key, "null");
    else if (introduce(writer, key, ESCAPE_SIZE * strlen(text) + 2))
        writer->at = quote(writer->at, text);
}

void lyap_write_whole(struct lyap_writer *writer, const char *key, uint64_t value)
{
    if (introduce(writer, key, LYAP_NUMBER_ROOM))
        writer->at = lyap_print_whole(writer->at, value);
}

void lyap_write_flag(struct lyap_writer *writer, const char *key, bool value)
{
    write_word(writer, key, value ? "true" : "false");
}
