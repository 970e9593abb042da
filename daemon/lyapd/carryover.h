/* What one run leaves to the next: its latch, whether it ended in order, and the context. */
#ifndef LYAPD_CARRYOVER_H
#define LYAPD_CARRYOVER_H

#include "plant/plant.h"

#define CARRYOVER_FILE "state.json"
#define CARRYOVER_ROOM 2048

struct carryover {
    enum lyap_reason latch;
    bool is_of_other_plant;
    bool has_context;
    double context[LYAP_MAX_CONTEXTS];
};

/* A run that did not end in order, or a file that cannot be understood, reads as a crash. */
struct carryover carryover_read(const char *path, const struct lyap_plant *plant);
/* The file's text, in CARRYOVER_ROOM bytes; returns its size. */
size_t carryover_text(char *text, const struct carryover *carryover, const struct lyap_plant *plant,
                      bool is_running);

#endif
