/*
 * Which instance this is, and which machine it drives. A latch stays with its machine when the
 * instance's name changes: each state folder holds a claim that says whose it is, and a run takes
 * on the latch of any other folder of its machine. It never clears one.
 */
#ifndef LYAPD_IDENTITY_H
#define LYAPD_IDENTITY_H

#include "lyapd/state_file.h"
#include "recording/recording.h"
#include "transport/local.h"

struct identity {
    char *name, *folder;                /* the instance's, and its state folder */
    const char *listen, *policy_listen; /* the links' names; the second may be NULL */
    /* What tells one machine from another. */
    char *channel, *asked_channel; /* as bound, and as configured: they differ for port 0 */
    char *file;                    /* the controller file */
    char *choice; /* the overrides that tell several instances of that file apart */
};

/* Given the links' names, takes the instance's name by opening its control socket. */
int identity_open(struct identity *identity, const struct lyap_origin *origin,
                  const struct lyap_config *config, struct lyap_listener *control,
                  struct lyap_error *error);
void identity_close(struct identity *identity);

/* Gives `saved` a predecessor's latch if it has none. Returns whose, to free(), or NULL. */
char *identity_inherit_latch(const struct identity *identity, const struct lyap_plant *plant,
                             struct state_file *saved);
/* Claims the state folder, and writes `saved` there. The predecessors are not consulted again. */
int identity_claim_folder(const struct identity *identity, const struct lyap_plant *plant,
                          const struct state_file *saved, struct lyap_error *error);

#endif
