/* A user's program on liblyapsim: a closed loop that must settle. Usage: simulation CONTROLLER */
#include <lyap/design.h>
#include <lyap/loop.h>
#include <lyap/simulator.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct lyap_error error = {"name one controller file"};
    struct lyap_controller *controller =
        argc == 2 ? lyap_controller_design(argv[1], NULL, 0, &error) : NULL;
    struct lyap_simulator *machine =
        controller ? lyap_simulator_new(controller, "release", "start: {theta: 0.3}", &error)
                   : NULL;
    if (!machine) {
        fprintf(stderr, "%s\n", error.text);
        lyap_controller_unload(controller);
        return EXIT_FAILURE;
    }
    struct lyap_loop loop = lyap_loop_open(controller);
    struct lyap_record record = {0};
    for (uint64_t tick = 0; tick < lyap_simulator_plan(machine).ticks; tick++) {
        lyap_loop_tick(&loop, lyap_simulator_frame(machine), &record);
        lyap_simulator_step(machine, record.u);
    }
    double left = lyap_simulator_truth(machine).error[0];
    printf("error %.2g, tube %.2g\n", left, record.tube[0]);
    lyap_loop_close(&loop);
    lyap_simulator_free(machine);
    lyap_controller_unload(controller);
    return record.certified && left * left < 1e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
}
