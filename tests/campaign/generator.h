/* Random linear machines, with the plant file that an engineer would write for each. */
#ifndef LYAP_TESTS_CAMPAIGN_GENERATOR_H
#define LYAP_TESTS_CAMPAIGN_GENERATOR_H

#include "campaign/bench.h"

struct random_machine {
    const char *kind; /* that of its least stable chain */
    size_t states, inputs, outputs;
    double time_scale;
    char *controller, *scenario; /* paths, which the bench owns */
};

/* Writes NAME.yaml, NAME-plant.yaml and NAME-scenario.yaml. */
int generate_machine(struct bench *bench, const char *name, struct random_machine *machine);

#endif
