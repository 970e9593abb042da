/*
 * Runs a scenario through lyap_step(), with a stop and a resume in its middle. Prints a line for
 * each tick: whether the drive is enabled, the estimate and the proposal.
 */
#include "design/setup.h"
#include "sim/episode.h"

#include <stdlib.h>

#define STOPPED_TICKS 7

static void stop_and_resume(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    uint64_t middle = machine->scenario->ticks / 2;
    (void)user;
    if (machine->tick == middle || machine->tick == middle + STOPPED_TICKS)
        input->command = machine->tick == middle ? LYAP_COMMAND_STOP : LYAP_COMMAND_RESUME;
    input->stop_reason = LYAP_REASON_OPERATOR;
}

static void print_tick(void *user, const struct lyap_sim_sample *sample,
                       const struct lyap_state *state)
{
    const struct lyap_setup *setup = user;
    const double *estimate = lyap_state_estimate(setup->controller, state);
    printf("%d", sample->record->enable);
    for (size_t i = 0; i < setup->plant->states; i++)
        printf(" %.17g", estimate ? estimate[i] : NAN);
    for (size_t j = 0; j < setup->plant->inputs; j++)
        printf(" %.17g", sample->record->proposal[j]);
    putchar('\n');
}

int main(int argc, char **argv)
{
    struct lyap_error error = {"Usage: onnx-episode CONTROLLER SCENARIO"};
    struct lyap_setup setup;
    struct lyap_scenario *scenario = NULL;
    if (argc == 3 && !lyap_setup_open(&setup, argv[1], NULL, 0, &error))
        scenario = lyap_scenario_load(argv[2], setup.config, setup.plant, &error);
    if (!scenario) {
        fprintf(stderr, "%s\n", error.text);
        return EXIT_FAILURE;
    }
    lyap_episode_run(&(struct lyap_episode){scenario, setup.controller, .edit = stop_and_resume,
                                            .watch = print_tick, .user = &setup});
    lyap_scenario_free(scenario);
    lyap_setup_close(&setup);
    return EXIT_SUCCESS;
}
