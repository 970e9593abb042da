/* Network addresses as users write them: "127.0.0.1:5927", "[::1]:5927", "rig.example:5927". */
#ifndef LYAP_TRANSPORT_ADDRESS_H
#define LYAP_TRANSPORT_ADDRESS_H

#include "base/error.h"

#include <netinet/in.h>
#include <stdbool.h>

union lyap_sockaddr {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct lyap_address_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};

/* A port that is not required may be left out, and is then 0. May look a name up. */
int lyap_address_parse(const char *text, bool port_required, union lyap_sockaddr *address,
                       struct lyap_error *error);
/* "port" or "address:port", with neither left open as 0. A port alone has no family. */
int lyap_address_parse_target(const char *text, union lyap_sockaddr *target,
                              struct lyap_error *error);
/* The target, with the host of `rest` if it is a port alone. */
union lyap_sockaddr lyap_address_complete(const union lyap_sockaddr *target,
                                          const union lyap_sockaddr *rest);
/* Whether it has the form of address:port, whatever its name may turn out to stand for. */
bool lyap_address_is_well_formed(const char *text);
struct lyap_address_text lyap_address_text(const union lyap_sockaddr *address);

socklen_t lyap_address_size(const union lyap_sockaddr *address);
unsigned lyap_address_port(const union lyap_sockaddr *address);
/* 0.0.0.0 or [::]. */
bool lyap_address_is_any(const union lyap_sockaddr *address);
bool lyap_address_is_loopback(const union lyap_sockaddr *address);
/* A pattern with port 0 matches every port. */
bool lyap_address_matches(const union lyap_sockaddr *pattern, const union lyap_sockaddr *address);

#endif
