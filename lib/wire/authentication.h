/*
 * Message authentication (keyed BLAKE2b) in both directions, with no replay even across restarts.
 */
#ifndef LYAP_WIRE_AUTHENTICATION_H
#define LYAP_WIRE_AUTHENTICATION_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LYAP_AUTH_SIZE 40 /* bytes after each message */
#define LYAP_AUTH_KEY_SIZE 32

/*
 * A session is a pair of numbers that neither side uses twice, and within it each side counts its
 * datagrams. The server answers any other authentic datagram with an offer: the number with which
 * that client may begin a session. Only opening touches a file; the rest is real-time safe.
 */
struct lyap_auth {
    unsigned char key[LYAP_AUTH_KEY_SIZE];
    bool is_server;
    uint64_t server, client; /* the session */
    uint64_t offer;
    uint64_t sent, received;
};

enum lyap_auth_result {
    LYAP_AUTH_VALID,
    LYAP_AUTH_INVALID, /* forged, damaged or replayed */
    /* The server has made the datagram into an offer, to send back. The client has taken one up. */
    LYAP_AUTH_OFFER
};

int lyap_auth_open(struct lyap_auth *auth, const char *key_path, bool is_server,
                   struct lyap_error *error);
/* Appends the trailer and its tag, for which the caller has left room, and returns the new size. */
size_t lyap_auth_sign(struct lyap_auth *auth, void *bytes, size_t size);
/* Checks them, and takes them off the size. */
enum lyap_auth_result lyap_auth_verify(struct lyap_auth *auth, void *bytes, size_t *size);

#endif
