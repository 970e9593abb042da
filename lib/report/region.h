/* A proof file's region against ageing, beside the fixed LQR's. */
#ifndef LYAP_REPORT_REGION_H
#define LYAP_REPORT_REGION_H

#include "model/proof.h"

/* The proof has at least one age. */
void lyap_region_page(const struct lyap_proof *proof, FILE *out);
void lyap_region_figure(const struct lyap_proof *proof, FILE *out);

#endif
