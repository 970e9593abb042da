#include "wire/writer.h"

#include "wire/number.h"

#include <math.h>
#include <string.h>

#define ESCAPE_SIZE 6 /* of \u001f */

static bool has_room(struct lyap_writer *writer, size_t size)
{
    if ((size_t)(writer->end - writer->at) < size)
        writer->overflowed = true;
    return !writer->overflowed;
}

/* The length of the well-formed UTF-8 character that starts with a byte over 127, or 0. */
static size_t wide_length(const unsigned char *c)
{
    size_t length = c[0] < 0xc2 || c[0] > 0xf4 ? 0 : c[0] < 0xe0 ? 2 : c[0] < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if ((c[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (c[0] == 0xe0 && c[1] < 0xa0) || (c[0] == 0xf0 && c[1] < 0x90);
    bool unassigned = (c[0] == 0xed && c[1] > 0x9f) || (c[0] == 0xf4 && c[1] > 0x8f);
    return overlong || unassigned ? 0 : length;
}

static char *quote(char *at, const char *text)
{
    *at++ = '"';
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c > 0x7f) {
            size_t length = wide_length(c);
            at = length ? mempcpy(at, c, length) : mempcpy(at, "?", 1);
            c += length ? length - 1 : 0;
        } else if (*c < ' ') {
            at = mempcpy(at, "\\u00", 4);
            *at++ = (char)('0' + (*c >> 4));
            *at++ = "0123456789abcdef"[*c & 15];
        } else {
            if (*c == '"' || *c == '\\')
                *at++ = '\\';
            *at++ = (char)*c;
        }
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
    struct lyap_writer writer = {bytes, bytes, (char *)bytes + room, false};
    lyap_write_open(&writer, NULL, '{');
    return writer;
}

size_t lyap_write_end(struct lyap_writer *writer)
{
    lyap_write_close(writer, '}');
    lyap_write_close(writer, '\n');
    return writer->overflowed ? 0 : (size_t)(writer->at - writer->start);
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
