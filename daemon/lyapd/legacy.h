/* What one run leaves to the next: its latch, whether it ended in order, and the context. */
#ifndef LYAPD_LEGACY_H
#define LYAPD_LEGACY_H

#include "plant/plant.h"

#define LEGACY_ROOM 2048

struct legacy {
    enum lyap_reason latch;
    bool has_context;
    double context[LYAP_MAX_CONTEXTS];
};

/* A run that did not end in order, or a file that cannot be understood, reads as a crash. */
struct legacy legacy_read(const char *path, const struct lyap_plant *plant);
/* The file's text, in LEGACY_ROOM bytes; returns its size. */
size_t legacy_text(char *text, const struct legacy *legacy, const struct lyap_plant *plant,
                   bool is_running);

#endif
