/* All that a fit has found, as JSON records: printed as tables, saved, and drawn by a report. */
#ifndef LYAP_FIT_FINDINGS_H
#define LYAP_FIT_FINDINGS_H

#include "base/json.h"
#include "fit/alarms.h"
#include "fit/score.h"
#include "sim/results_table.h"

/* `findings` is a JSON array. Each record's type begins with this; see lyapctl-fit(1). */
#define LYAP_FINDING_PREFIX "fit_"

extern const char *const lyap_trace_names[LYAP_TRACE_KINDS];

void lyap_findings_add_note(json_t *findings, const char *format, ...) LYAP_PRINTF(2, 3);
void lyap_findings_add_fit(json_t *findings, const struct lyap_fit_request *request,
                           const struct lyap_fit *fit);
void lyap_findings_add_score(json_t *findings, const struct lyap_dataset *dataset, bool was_fitted,
                             const struct lyap_log_score *score);
void lyap_findings_add_alarms(json_t *findings, const struct lyap_dataset *dataset,
                              const struct lyap_log_alarms *alarms);

/* These take records from a file too, whatever they lack. */
struct lyap_results_table lyap_findings_parameters(const json_t *findings);
struct lyap_results_table lyap_findings_scores(const json_t *findings);
/* "" if the record has no such text. */
const char *lyap_finding_text(const json_t *record, const char *key);
void lyap_findings_print(const json_t *findings, FILE *out);

#endif
