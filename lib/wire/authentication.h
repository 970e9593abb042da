/* Authenticating datagrams in both directions, with no replay even across restarts. */
#ifndef LYAP_WIRE_AUTHENTICATION_H
#define LYAP_WIRE_AUTHENTICATION_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LYAP_SEAL_SIZE 40 /* bytes after each message */
#define LYAP_SEAL_KEY_SIZE 32

/*
 * A session is a pair of numbers that neither side uses twice, and within it each side counts its
 * datagrams. The server answers any other authentic datagram with an offer: the number with which
 * that client may begin a session. Only opening touches a file; the rest is real-time safe.
 */
struct lyap_seal {
    unsigned char key[LYAP_SEAL_KEY_SIZE];
    bool is_server;
    uint64_t server, client; /* the session */
    uint64_t offer;
    uint64_t sent, received;
};

enum lyap_seal_result {
    LYAP_SEAL_VALID,
    LYAP_SEAL_FALSE, /* forged, damaged or replayed */
    /* The server has made the datagram into an offer, to send back. The client has taken one up. */
    LYAP_SEAL_OFFER
};

int lyap_seal_open(struct lyap_seal *seal, const char *key_path, bool is_server,
                   struct lyap_error *error);
/* Appends the seal, for which the caller has left room, and returns the new size. */
size_t lyap_seal_add(struct lyap_seal *seal, void *bytes, size_t size);
/* Checks the seal and takes it off the size. */
enum lyap_seal_result lyap_seal_check(struct lyap_seal *seal, void *bytes, size_t *size);

#endif
