/* The folders in which instances keep their sockets and state, and the Unix sockets there. */
#ifndef LYAP_TRANSPORT_LOCAL_H
#define LYAP_TRANSPORT_LOCAL_H

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

#define LYAP_FOLDER_MODE 0750

/* This user's folders, to free(). */
char *lyap_runtime_folder(void);
char *lyap_state_folder(void);
/* Where a client looks: its user's folder, then (rank 1) the service's. NULL past the last. */
char *lyap_client_folder(int rank);

/* Makes a folder and its parents. Refuses one that another ordinary user owns or all may write. */
int lyap_folder_make(const char *path, struct lyap_error *error);
/* Refuses a name that is not safe as part of a path. */
int lyap_name_check(const char *name, struct lyap_error *error);

/* A packet socket that only one process at a time may serve, and only its user and group reach. */
struct lyap_listener {
    int socket, lock;
    char *path;
};

/* NAME and SUFFIX in the runtime folder. Returns 0 or an errno: EWOULDBLOCK if it is served. */
int lyap_listener_open(struct lyap_listener *listener, const char *name, const char *suffix,
                       struct lyap_error *error);
void lyap_listener_close(struct lyap_listener *listener);
/* A connection that never blocks, or -1 with errno. */
int lyap_local_connect(const char *path);
/* The process at the other end of a connection, or 0. */
pid_t lyap_local_process(int connection);

#endif
