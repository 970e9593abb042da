/* Each prints its figures, and says whether it met its target. See lyap-scenario(5). */
#ifndef LYAP_TESTS_CAMPAIGN_CAMPAIGNS_H
#define LYAP_TESTS_CAMPAIGN_CAMPAIGNS_H

#include "campaign/runner.h"

bool run_machines(const struct runner *runner);
bool run_plants(const struct runner *runner);
bool run_hostile(const struct runner *runner);
bool run_sound(const struct runner *runner);
bool run_tracking(const struct runner *runner);
bool run_constraints(const struct runner *runner);
bool run_faults(const struct runner *runner);
bool run_endurance(const struct runner *runner);
bool run_life(const struct runner *runner);
bool run_training(const struct runner *runner);

#endif
