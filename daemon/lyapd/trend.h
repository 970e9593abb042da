/* trend.jsonl: a summary of each hour, small enough to keep for a machine's whole life. */
#ifndef LYAPD_TREND_H
#define LYAPD_TREND_H

#include "lyapd/latest.h"

struct trend;

struct trend *trend_open(const char *folder, const struct latest *latest, struct lyap_error *error);

/* For these, NULL is a trend that is switched off. */
void trend_close(struct trend *trend);
void trend_set_header(struct trend *trend, const char *line, size_t size);
void trend_add(struct trend *trend, const struct lyap_tick *tick);
/* Writes what there is of this hour. */
void trend_end_line(struct trend *trend);

#endif
