/* What lyapctl needs of a client, beyond <lyap/bridge.h>. */
#ifndef LYAP_TRANSPORT_CLIENT_H
#define LYAP_TRANSPORT_CLIENT_H

#include <lyap/bridge.h>

/*
 * A client that sends from the same UDP port each time, if that is free, so that lyapd takes
 * one run after another for the same bridge.
 */
struct lyap_client *lyap_client_open_steady(const struct lyap_endpoint *endpoint,
                                            struct lyap_error *error);

#endif
