/*
 * What a backup controller can count on: the inputs that act, at the worst of their gains and with
 * a reserve. What a command does is known best near the usual one, so errors count from there.
 */
#ifndef LYAP_FILTER_AUTHORITY_H
#define LYAP_FILTER_AUTHORITY_H

#include "estimator/memory.h"
#include "filter/protection.h"

struct lyap_authority {
    struct lyap_box box;          /* of the inputs that act, as are the next three */
    double slew[LYAP_MAX_INPUTS]; /* per second */
    double usual[LYAP_MAX_INPUTS], last[LYAP_MAX_INPUTS];
    double weak[LYAP_MAX_INPUTS], strong[LYAP_MAX_INPUTS]; /* the gains */
};

/* What the drive has been asked for. */
struct lyap_command_record {
    const double *last, *usual;
    const double *holding; /* the inputs that act at the reference */
};

/* For the machine as it is estimated. Unless `cautious`, the estimate is taken to be right. */
void lyap_authority_find(struct lyap_authority *authority, const struct lyap_input_limits *limits,
                         const struct lyap_estimator *estimator,
                         struct lyap_command_record commands, bool cautious);
/* For the machine of the file, at rest under these inputs. */
void lyap_authority_nominal(struct lyap_authority *authority,
                            const struct lyap_input_limits *limits,
                            const struct lyap_kalman *kalman, const double *holding);

#endif
