/* The part of a telemetry report that tells of remaining life. */
#ifndef LYAP_REPORT_LIFE_SECTION_H
#define LYAP_REPORT_LIFE_SECTION_H

#include "report/digest.h"

/* Writes nothing for a log that has no forecast. */
void lyap_life_section(struct lyap_digest *digest, FILE *out);

#endif
