/* Recording format 2, of lyapd 0.1.0, which stored that release's structs as they lay in memory. */
#ifndef LYAP_RECORDING_FORMAT2_H
#define LYAP_RECORDING_FORMAT2_H

#include "recording/recording.h"

/*
 * The fields of a checkpoint, an outlook or a tick, under the names of format 3 and pointing into
 * the payload. False if no such chunk of this plant has its size.
 */
bool lyap_format2_fields(enum lyap_chunk_kind kind, const struct lyap_chunks *payload,
                         const struct lyap_plant *plant, struct lyap_fields *fields);

#endif
