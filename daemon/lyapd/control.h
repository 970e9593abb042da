/*
 * The control socket, on which each connection from lyapctl brings one request and gets one answer.
 */
#ifndef LYAPD_CONTROL_H
#define LYAPD_CONTROL_H

#include "lyapd/shared.h"

#include <jansson.h>

struct control;
struct caller; /* a connection; it lasts until it is answered */

typedef void control_handler(void *owner, struct caller *caller, json_t *request);

struct control *control_new(struct shared *shared, int socket, control_handler *handler,
                            void *owner);
void control_free(struct control *control);
/* Drops silent callers, and answers those whose request the fast thread has carried out. */
void control_poll(struct control *control);

const struct ucred *control_credentials(const struct caller *caller);
/* Whether it has hung up, as one does that found the daemon frozen. */
bool control_is_abandoned(const struct caller *caller);

/* Begins an answer's object, for control_answer() to end, send and release. */
struct lyap_writer control_begin_answer(void);
void control_answer(struct caller *caller, struct lyap_writer *answer);
/* An answer of one field: "message" or "error". */
void control_tell(struct caller *caller, const char *key, const char *text);
/* Answers once the request that was submitted last has been carried out. */
void control_await(struct caller *caller, enum lyap_command command);

#endif
