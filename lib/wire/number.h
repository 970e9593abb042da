/* Numbers as decimal text, several times faster than printf and in any locale. Real-time safe. */
#ifndef LYAP_WIRE_NUMBER_H
#define LYAP_WIRE_NUMBER_H

#include <stdint.h>

#define LYAP_NUMBER_ROOM 32

/* Both return the end of what they wrote, with no NUL. A finite value reads back exactly. */
char *lyap_print_real(char *at, double value);
char *lyap_print_whole(char *at, uint64_t value);

#endif
