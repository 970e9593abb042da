/* The findings of lyapctl fit: measured against simulated, and the residuals. */
#ifndef LYAP_REPORT_FIT_PAGE_H
#define LYAP_REPORT_FIT_PAGE_H

#include "fit/findings.h"

void lyap_fit_page(const json_t *findings, FILE *out);
void lyap_fit_figure(const json_t *findings, FILE *out);

#endif
