/* A user's program: it knows only the installed headers. Usage: embedder CONTROLLER-FILE */
#include <lyap/bridge.h>
#include <lyap/load.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct lyap_error error = {"name one controller file"};
    struct lyap_controller *controller =
        argc == 2 ? lyap_controller_load(argv[1], NULL, 0, &error) : NULL;
    if (!controller) {
        fprintf(stderr, "%s\n", error.text);
        return EXIT_FAILURE;
    }
    static const double y[LYAP_MAX_OUTPUTS] = {0.3};
    struct lyap_state *state = lyap_state_new(controller);
    struct lyap_record record;
    lyap_step(controller, NULL, state, &(struct lyap_input){.y = y}, &record);
    printf("%s %g\n", lyap_verdict_name(record.verdict), record.u[0]);
    free(state);
    lyap_controller_unload(controller);
    return record.enable && record.u[0] < 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
