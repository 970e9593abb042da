/* Reading a frame's long list of numbers ahead of jansson, which takes ten times as long. */
#ifndef LYAP_WIRE_LIFT_H
#define LYAP_WIRE_LIFT_H

#include <stddef.h>

#define LYAP_LIFT_PADDING 16 /* readable bytes after the text, of which the first is a NUL */

/*
 * Moves the numbers and nulls of the outermost object's `quoted_key` into `values`, leaves an empty
 * list in the text, and returns their count. Where anything is out of the ordinary it returns 0
 * and leaves the text. So the text is good JSON afterwards exactly if it was before. Real-time
 * safe.
 */
long lyap_lift_list(char *text, size_t *size, const char *quoted_key, double *values, size_t room);

#endif
