/* What one run leaves to the next: its latch, whether it ended in order, and the context. */
#ifndef LYAPD_STATE_FILE_H
#define LYAPD_STATE_FILE_H

#include "plant/plant.h"

#define STATE_FILE_FILE "state.json"
#define STATE_FILE_ROOM 2048

struct state_file {
    enum lyap_reason latch;
    bool is_of_other_plant;
    bool has_context;
    double context[LYAP_MAX_CONTEXTS];
};

/* A run that did not end in order, or a file that cannot be understood, reads as a crash. */
struct state_file state_file_read(const char *path, const struct lyap_plant *plant);
/* The file's text, in STATE_FILE_ROOM bytes; returns its size. */
size_t state_file_text(char *text, const struct state_file *saved, const struct lyap_plant *plant,
                       bool is_running);

#endif
