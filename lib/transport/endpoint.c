#include "transport/endpoint.h"

#include "transport/link.h"
#include "transport/local.h"
#include "transport/mailbox.h"
#include "wire/bare.h"

#include <stdlib.h>

#define MOST_SHARED_VALUES (LYAP_SLOT_WORDS - 3) /* less the header and `t` */

size_t lyap_frame_values(const struct lyap_plant *plant)
{
    return plant->outputs + 2 * plant->inputs + 3 * plant->setpoints;
}

static int blame(const struct lyap_config *config, const char *key, struct lyap_error *error)
{
    return lyap_fail_at(error, lyap_config_place(config, key), "%s", error->text);
}

static int check_replies(const struct lyap_config *config, struct lyap_error *error)
{
    struct lyap_endpoint endpoint = lyap_bridge_endpoint(config);
    union lyap_sockaddr target;
    if (config->udp_bare == LYAP_BARE_NO && config->udp_byte_order != LYAP_LITTLE_ENDIAN)
        return lyap_fail_at(
            error, lyap_config_place(config, "udp.byte_order"),
            "udp.byte_order needs udp.bare; packed frames are always little-endian");
    if (endpoint.reply && lyap_link_reply_target(&endpoint, &target, error))
        return lyap_fail_at(error, lyap_config_place(config, "udp.reply"), "udp.reply: %s",
                            error->text);
    return 0;
}

int lyap_frames_check(const struct lyap_config *config, const struct lyap_plant *plant,
                      struct lyap_error *error)
{
    if (!config->shm_name)
        return check_replies(config, error);
    if (lyap_frame_values(plant) <= MOST_SHARED_VALUES)
        return 0;
    return lyap_fail_at(
        error, lyap_config_place(config, "shm.name"),
        "this plant's frames may have %zu values, and shared memory holds %d; use UDP",
        lyap_frame_values(plant), MOST_SHARED_VALUES);
}

static int check_endpoint(struct lyap_endpoint endpoint, const char *peer, struct lyap_error *error)
{
    union lyap_sockaddr address, allowed;
    if (endpoint.shm)
        return lyap_name_check(endpoint.shm, error);
    return endpoint.udp ? lyap_link_addresses(&endpoint, peer, &address, &allowed, error) : 0;
}

int lyap_endpoints_check(const struct lyap_config *config, const struct lyap_plant *plant,
                         struct lyap_error *error)
{
    union lyap_sockaddr address;
    if (config->name && lyap_name_check(config->name, error))
        return blame(config, "name", error);
    if (check_endpoint(lyap_bridge_endpoint(config), config->udp_peer, error))
        return blame(config, config->shm_name ? "shm.name" : "udp.listen", error);
    if (lyap_frames_check(config, plant, error))
        return -1;
    if (check_endpoint(lyap_policy_endpoint(config), config->policy_peer, error))
        return blame(config, config->policy_shm ? "policy.shm" : "policy.listen", error);
    if (config->telemetry_stream && !lyap_address_is_well_formed(config->telemetry_stream) &&
        lyap_address_parse(config->telemetry_stream, true, &address, error))
        return blame(config, "telemetry.stream", error);
    if (config->udp_bare == LYAP_BARE_NO || config->shm_name)
        return 0;
    struct lyap_encoding *bare = lyap_bare_new(config, plant, error);
    int status = bare ? 0 : -1;
    free(bare);
    return status;
}
