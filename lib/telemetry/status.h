/* What running instances say of themselves, for people and for Prometheus. */
#ifndef LYAP_TELEMETRY_STATUS_H
#define LYAP_TELEMETRY_STATUS_H

#include <jansson.h>
#include <stdio.h>

void lyap_status_print(const json_t *status, FILE *out);
/* `statuses` is an array: the format wants each metric's samples together. */
void lyap_status_print_prometheus(const json_t *statuses, FILE *out);

#endif
