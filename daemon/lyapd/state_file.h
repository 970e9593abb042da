/* The state file: what one run leaves to the next, in the instance's state folder. */
#ifndef LYAPD_STATE_FILE_H
#define LYAPD_STATE_FILE_H

#include "life/life.h"

struct state_file {
    enum lyap_reason latch;
    bool is_running, is_of_other_plant, has_context;
    struct lyap_hash layout, tolerances; /* of the plant for which it was read */
    size_t contexts, declared_contexts, inputs;
    double context[LYAP_MAX_CONTEXTS];
    struct lyap_constants constants; /* zeros where the file has none */
    struct lyap_life_memory life;    /* likewise */
};

/* A run that did not end in order, or a file that cannot be understood, reads as a crash. */
struct state_file state_file_read(const char *folder, const struct lyap_plant *plant);
int state_file_write(const char *folder, const struct state_file *saved, struct lyap_error *error);

#endif
