/* What instances are called, and how lyapctl finds and asks one. See lyapd(8). */
#ifndef LYAP_TRANSPORT_INSTANCE_H
#define LYAP_TRANSPORT_INSTANCE_H

#include "base/file.h"
#include "config/config.h"

#include <jansson.h>

#define LYAP_DEFAULT_LOG "telemetry.jsonl" /* in the instance's state folder */
#define LYAP_CONTROL_SUFFIX ".sock"
#define LYAP_CONTROL_ROOM 131072 /* for a request or an answer, each one packet of JSON */

/* A controller file's path, the same from any folder, to free(). */
char *lyap_instance_file(const char *path);
/* The channel as part of a name, to free(). `listen` is the UDP address. */
char *lyap_instance_channel(const struct lyap_config *config, const char *listen,
                            struct lyap_error *error);
/*
 * The name that the instance's paths take, to free(): `name`, or else one made of its channel.
 * `listen` is the UDP address as bound. Where a name is shared by instances on several channels,
 * all but the first are NAME@CHANNEL, and stay so once they have a state folder.
 */
char *lyap_instance_name(const struct lyap_config *config, const char *listen, bool name_is_taken,
                         struct lyap_error *error);

/* Among those of this user. */
bool lyap_instance_is_running(const char *name);
/* The names of the running instances that this user may ask, as an array of strings. */
json_t *lyap_instance_list(void);

/* What lyapctl asks on the control socket. */
struct lyap_request {
    const char *command;
    char *const *operands;
    size_t operand_count;
    double over, rate; /* of a ramp; 0 where not given */
    /* For an instance that was found by a controller file: any other refuses. "" where unknown. */
    bool has_addressee;
    struct lyap_hash file, plant;
    char channel[128];
};

/* NULL for a refusal or no answer. However long the time-out, a frozen daemon fails in seconds. */
json_t *lyap_instance_ask(const char *name, const struct lyap_request *request, double timeout,
                          struct lyap_error *error);

#endif
