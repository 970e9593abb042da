/* Bare numbers with no header, as Simulink and PLECS send: lyapd's side only. */
#ifndef LYAP_WIRE_BARE_H
#define LYAP_WIRE_BARE_H

#include "plant/plant.h"
#include "wire/message.h"

/* The choices of udp.bare. */
enum lyap_bare_choice {
    LYAP_BARE_NO,
    LYAP_BARE_DOUBLES,
    LYAP_BARE_FLOATS
};

/* Those of udp.byte_order. */
enum lyap_byte_order {
    LYAP_LITTLE_ENDIAN,
    LYAP_BIG_ENDIAN
};

/* Follows udp.bare, udp.bare_frame, udp.bare_reply and udp.byte_order. Release with free(). */
struct lyap_encoding *lyap_bare_new(const struct lyap_config *config,
                                    const struct lyap_plant *plant, struct lyap_error *error);

#endif
