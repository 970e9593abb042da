/* The report of an evaluation. */
#ifndef LYAP_REPORT_EVALUATION_H
#define LYAP_REPORT_EVALUATION_H

#include "sim/results.h"

/* The results have been summarised. */
void lyap_evaluation_page(const struct lyap_results *results, FILE *out);
/* Each scenario's responses over its Pareto plot. */
void lyap_evaluation_figure(const struct lyap_results *results, FILE *out);

#endif
