/* The member `life` of the state file. */
#ifndef LYAPD_LIFE_FILE_H
#define LYAPD_LIFE_FILE_H

#include "base/decimal.h"
#include "base/json_writer.h"
#include "life/life.h"

#include <jansson.h>

/* The most bytes that it takes: the blocks, and as much as four more for the rest. */
#define LIFE_FILE_ROOM                                                                             \
    ((LYAP_WEAR_BLOCKS + 4) *                                                                      \
     (128 + LYAP_WEAR_MEANS * LYAP_MAX_DECLARED_CONTEXTS * LYAP_NUMBER_ROOM))

/* Leaves zeros where it is absent or not whole. `contexts` counts the declared ones. */
void life_file_read(const json_t *file, size_t contexts, struct lyap_life_memory *memory);
/* Writes nothing for zeros. */
void life_file_write(struct lyap_writer *writer, size_t contexts,
                     const struct lyap_life_memory *memory);

#endif
