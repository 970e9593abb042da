/* UDP as a channel. `room` is the longest datagram that it takes whole. */
#ifndef LYAP_TRANSPORT_UDP_H
#define LYAP_TRANSPORT_UDP_H

#include "transport/channel.h"

/* Port 0 in the address is replaced by a free one. The host need not have the address yet. */
struct lyap_channel *lyap_udp_listen(union lyap_sockaddr *address, size_t room,
                                     struct lyap_error *error);
/* Whether the host lacked the address when the server began to listen. */
bool lyap_udp_is_early(const struct lyap_channel *server);
/* It sends from the target `own`, or for NULL from any port. */
struct lyap_channel *lyap_udp_connect(const union lyap_sockaddr *address,
                                      const union lyap_sockaddr *own, size_t room,
                                      struct lyap_error *error);

#endif
