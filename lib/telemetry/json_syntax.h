/* Whether text is strict JSON, in one pass with no allocation: what a scan may then rely on. */
#ifndef LYAP_TELEMETRY_JSON_SYNTAX_H
#define LYAP_TELEMETRY_JSON_SYNTAX_H

#include "telemetry/scan.h"

/* One object and nothing else. The byte after the text must be a NUL. */
bool lyap_is_json_object(struct lyap_span text);

#endif
