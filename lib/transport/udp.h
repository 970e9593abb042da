/* UDP as a channel. `room` is the longest datagram that it takes whole. */
#ifndef LYAP_TRANSPORT_UDP_H
#define LYAP_TRANSPORT_UDP_H

#include "transport/channel.h"

/* Port 0 in the address is replaced by a free one. */
struct lyap_channel *lyap_udp_listen(union lyap_address *address, size_t room,
                                     struct lyap_error *error);
struct lyap_channel *lyap_udp_connect(const union lyap_address *address, size_t room,
                                      struct lyap_error *error);

#endif
