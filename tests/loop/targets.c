/* The shipped controller decides alike on every vector target. */
#include "suites.h"

#include "base/memory.h"
#include "design/setup.h"
#include "math/kernels.h"
#include "sim/machine.h"

#include <lyap/loop.h>
#include <math.h>

static const char *const targets[] = {"baseline", "avx2", "avx512"};
static const char *const policies[] = {"policy.kind=model", "policy.kind=external"};

START_TEST(each_target_gives_the_same_verdicts)
{
    struct lyap_setup setup;
    struct lyap_error error;
    ck_assert_msg(
        !lyap_setup_open(&setup, source_path("conf/actuator.yaml"), &policies[_i], 1, &error), "%s",
        error.text);
    struct lyap_scenario *scenario =
        lyap_scenario_load(source_path("conf/scenarios/c.yaml"), setup.config, setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    struct lyap_machine *machine = lyap_machine_new(scenario, 0, NULL);
    struct lyap_loop loop[LYAP_COUNT(targets)];
    struct lyap_record record[LYAP_COUNT(targets)] = {0};
    size_t projected = 0;
    for (size_t k = 0; k < LYAP_COUNT(targets); k++)
        loop[k] = lyap_loop_open(setup.controller);
    while (machine->tick < 400) {
        struct lyap_input input;
        lyap_machine_sense(machine, &input);
        input.has_proposal = true;
        input.proposal[0] = 18 * sin((double)machine->tick / 20);
        for (size_t k = 0; k < LYAP_COUNT(targets) && lyap_vector_select(targets[k]); k++) {
            lyap_loop_tick(&loop[k], &input, &record[k]);
            ck_assert(record[k].verdict == record[0].verdict &&
                      record[k].audit == record[0].audit &&
                      record[k].certified == record[0].certified &&
                      fabs(record[k].u[0] - record[0].u[0]) < 1e-3);
        }
        projected += record[0].verdict == LYAP_PROJECTED;
        lyap_machine_step(machine, record[0].u);
    }
    ck_assert(setup.config->policy_kind == LYAP_POLICY_MODEL || projected > 50);
    for (size_t k = 0; k < LYAP_COUNT(targets); k++)
        lyap_loop_close(&loop[k]);
    lyap_machine_free(machine);
    lyap_scenario_free(scenario);
    lyap_setup_close(&setup);
}

SUITE(targets)
{
    tcase_add_loop_test(tests, each_target_gives_the_same_verdicts, 0, LYAP_COUNT(policies));
}
