#include "transport/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_port(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits && !text[digits] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static int resolve(const char *host, const char *port, union lyap_sockaddr *address,
                   struct lyap_error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICSERV}, *found;
    int status = getaddrinfo(host, port, &hints, &found);
    if (status || !found)
        return lyap_fail(error, "'%s': %s", host, gai_strerror(status));
    /* Bridges that say "localhost" mostly open IPv4 sockets. */
    const struct addrinfo *best = found;
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next)
        if (best->ai_family != AF_INET && entry->ai_family == AF_INET)
            best = entry;
    *address = (union lyap_sockaddr){0};
    memcpy(address, best->ai_addr, best->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

/* Copies the host into NI_MAXHOST bytes, and returns the port; NULL if the form is wrong. */
static const char *split(const char *text, bool port_required, char *host)
{
    bool bracketed = text[0] == '[' && strchr(text, ']');
    const char *first = text + bracketed, *last = strchrnul(first, bracketed ? ']' : ':');
    const char *rest = last + bracketed;
    snprintf(host, NI_MAXHOST, "%.*s", (int)(last - first), first);
    if (!host[0] || (*rest ? *rest != ':' || !is_port(rest + 1) : port_required))
        return NULL;
    return *rest ? rest + 1 : "0";
}

bool lyap_address_is_well_formed(const char *text)
{
    char host[NI_MAXHOST];
    return split(text, true, host);
}

int lyap_address_parse(const char *text, bool port_required, union lyap_sockaddr *address,
                       struct lyap_error *error)
{
    char host[NI_MAXHOST];
    const char *port = split(text, port_required, host);
    if (!port)
        return lyap_fail(error, "'%s' is not address:port, such as 127.0.0.1:5927 or [::1]:5927",
                         text);
    return resolve(host, port, address, error);
}

int lyap_address_parse_target(const char *text, union lyap_sockaddr *target,
                              struct lyap_error *error)
{
    if (is_port(text))
        *target = (union lyap_sockaddr){.v6.sin6_port = htons((uint16_t)strtoul(text, NULL, 10))};
    else if (!lyap_address_is_well_formed(text))
        return lyap_fail(
            error, "'%s' is not a port or address:port, such as 5928 or 127.0.0.1:5928", text);
    else if (lyap_address_parse(text, true, target, error))
        return -1;
    else if (lyap_address_is_any(target))
        return lyap_fail(error, "'%s' names no host; give the port alone", text);
    return lyap_address_port(target) ? 0 : lyap_fail(error, "nothing can be sent to port 0");
}

union lyap_sockaddr lyap_address_complete(const union lyap_sockaddr *target,
                                          const union lyap_sockaddr *rest)
{
    if (target->any.sa_family)
        return *target;
    union lyap_sockaddr whole = *rest;
    *(whole.any.sa_family == AF_INET ? &whole.v4.sin_port : &whole.v6.sin6_port) =
        target->v6.sin6_port;
    return whole;
}

socklen_t lyap_address_size(const union lyap_sockaddr *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

unsigned lyap_address_port(const union lyap_sockaddr *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

/* IPv4 addresses take the form in which an IPv6 socket sees them. */
static struct in6_addr host_of(const union lyap_sockaddr *address)
{
    if (address->any.sa_family != AF_INET)
        return address->v6.sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, 0xff}};
    memcpy(&mapped.s6_addr[12], &address->v4.sin_addr, sizeof address->v4.sin_addr);
    return mapped;
}

bool lyap_address_is_any(const union lyap_sockaddr *address)
{
    return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr == INADDR_ANY
                                             : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

bool lyap_address_is_loopback(const union lyap_sockaddr *address)
{
    struct in6_addr host = host_of(address);
    return IN6_IS_ADDR_LOOPBACK(&host) ||
           (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

bool lyap_address_matches(const union lyap_sockaddr *pattern, const union lyap_sockaddr *address)
{
    struct in6_addr wanted = host_of(pattern), host = host_of(address);
    unsigned port = lyap_address_port(pattern);
    return !memcmp(&wanted, &host, sizeof host) && (!port || port == lyap_address_port(address));
}

struct lyap_address_text lyap_address_text(const union lyap_sockaddr *address)
{
    bool v4 = address->any.sa_family == AF_INET;
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(address->any.sa_family,
              v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, host, sizeof host);
    struct lyap_address_text text;
    snprintf(text.text, sizeof text.text, v4 ? "%s:%hu" : "[%s]:%hu", host,
             (unsigned short)lyap_address_port(address));
    return text;
}
