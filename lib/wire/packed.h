/* The packed encoding: a 16-byte header, then little-endian words. */
#ifndef LYAP_WIRE_PACKED_H
#define LYAP_WIRE_PACKED_H

#include "wire/message.h"

#define LYAP_PACKED_MARK 'L' /* the first byte */

/* It has no state, so threads may share it. */
struct lyap_encoding *lyap_packed(void);

#endif
