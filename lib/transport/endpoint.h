/* The channels that a controller file names, as lyapd serves them and as its clients find them. */
#ifndef LYAP_TRANSPORT_ENDPOINT_H
#define LYAP_TRANSPORT_ENDPOINT_H

#include "plant/plant.h"

#include <lyap/bridge.h>

/* Both borrow the configuration's text. */
static inline struct lyap_endpoint lyap_bridge_endpoint(const struct lyap_config *config)
{
    return (struct lyap_endpoint){.udp = config->udp_listen,
                                  .shm = config->shm_name,
                                  .key = config->udp_key,
                                  .reply = config->udp_reply};
}

/* Neither `udp` nor `shm` is set where there is no policy process. */
static inline struct lyap_endpoint lyap_policy_endpoint(const struct lyap_config *config)
{
    return (struct lyap_endpoint){
        .udp = config->policy_listen, .shm = config->policy_shm, .key = config->udp_key};
}

/* Refuses the names and addresses that lyapd would, without opening anything. */
int lyap_endpoints_check(const struct lyap_config *config, const struct lyap_plant *plant,
                         struct lyap_error *error);

/* How many values the lists of the plant's fullest frame hold. */
size_t lyap_frame_values(const struct lyap_plant *plant);
/* Refuses frames that do not fit the bridge's channel, and replies that could not reach it. */
int lyap_frames_check(const struct lyap_config *config, const struct lyap_plant *plant,
                      struct lyap_error *error);

#endif
