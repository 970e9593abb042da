/* Shared memory as a channel. A socket hands out the memory, sealed so that it cannot shrink. */
#ifndef LYAP_TRANSPORT_SHM_H
#define LYAP_TRANSPORT_SHM_H

#include "transport/channel.h"

#include <sys/types.h>

#define LYAP_SHM_SUFFIX ".shm"

struct lyap_channel *lyap_shm_listen(const char *name, struct lyap_error *error);
/* An ordinary thread of the server calls lyap_shm_admit() whenever this socket is readable. */
int lyap_shm_listener(const struct lyap_channel *server);
/*
 * Lets a newcomer take the last client's place, unless that one is held or has it reserved.
 * Returns the process that it turned away for a client that is still there, or 0.
 */
pid_t lyap_shm_admit(struct lyap_channel *channel);
/* Keeps that session's place for as long as its client stays connected; 0 for none. */
void lyap_shm_reserve(struct lyap_channel *server, uint64_t session);

/* The server may start, stop and restart at any time. */
struct lyap_channel *lyap_shm_connect(const char *name, struct lyap_error *error);

/* The name as the channel's socket has it, before the suffix; NULL if it is no name. */
const char *lyap_shm_name(const char *name, struct lyap_error *error);

#endif
