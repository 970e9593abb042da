/* Reads numbers several times faster than the C library, and in any locale. Real-time safe. */
#ifndef LYAP_WIRE_NUMBER_H
#define LYAP_WIRE_NUMBER_H

#include <stddef.h>

#define LYAP_SCAN_PADDING 16 /* readable bytes after a list's text, of which the first is a NUL */

/*
 * Reads the JSON number that starts here, to the very double that strtod gives, and returns its
 * end. NULL if there is none, or if it has over 19 digits or is near the ends of a double's range.
 * The text must end with some other character, and the 8 bytes from that one on be readable.
 */
const char *lyap_scan_real(const char *at, double *value);

/*
 * Reads a frame's long list ahead of jansson, which takes ten times as long. Moves the numbers and
 * nulls of the outermost object's `quoted_key` into `values`, leaves an empty list in the text, and
 * returns their count. Where anything is out of the ordinary it returns 0 and leaves the text. So
 * the text is good JSON afterwards exactly if it was before.
 */
long lyap_scan_list(char *text, size_t *size, const char *quoted_key, double *values, size_t room);

#endif
