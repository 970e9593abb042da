/*
 * Keeps a latch with its machine when the instance's name changes. Each state folder says whose
 * it is, and a run takes on the latch of any other that is its machine's. It never clears one.
 */
#ifndef LYAPD_IDENTITY_H
#define LYAPD_IDENTITY_H

#include "lyapd/state_file.h"
#include "recording/recording.h"

/* What tells one machine from another, apart from its name. */
struct identity {
    char *channel, *asked_channel; /* as bound, and as configured: they differ for port 0 */
    char *file;                    /* the controller file */
    char *choice; /* the overrides that tell several instances of that file apart */
};

/* `listen` is the UDP address as bound. */
int identity_open(struct identity *identity, const struct lyap_origin *origin,
                  const struct lyap_config *config, const char *listen, struct lyap_error *error);
void identity_close(struct identity *identity);

/* In this order, each with the instance's state folder. */

/* Gives the state_file a latch if it has none. Returns whose that was, to free(), or NULL. */
char *inheritance_take(const struct identity *identity, const char *folder,
                       const struct lyap_plant *plant, struct state_file *saved);
/* If another machine of this name left a latch in the folder, keeps a copy for its return. */
int inheritance_spare_namesake(const struct identity *identity, const char *folder,
                               const struct lyap_plant *plant, struct lyap_error *error);
int inheritance_claim(const struct identity *identity, const char *folder,
                      struct lyap_error *error);
/* Once the state_file is saved: the machine's other folders are not consulted again. */
void inheritance_settle(const struct identity *identity, const char *folder,
                        const struct lyap_plant *plant);

#endif
