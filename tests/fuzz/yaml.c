/* A YAML text, as a controller file and as a scenario. Settings that load go on to run. */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "sim/scenario.h"

#include <stdlib.h>
#include <string.h>

#define CONTROLLER "conf/fuzz.yaml"

static void check_printed_form_loads(const struct lyap_config *config)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    lyap_config_print(config, out);
    fclose(out);
    struct lyap_error error;
    struct lyap_config *again = lyap_config_parse(CONTROLLER, text, size, NULL, 0, &error);
    if (!again)
        fprintf(stderr, "%s\n%s\n", text, error.text);
    assert(again);
    lyap_config_free(again);
    free(text);
}

static void as_controller(const char *text, size_t size)
{
    const struct lyap_setup *motor = fuzz_motor();
    struct lyap_error error = {""};
    struct lyap_config *config = lyap_config_parse(CONTROLLER, text, size, NULL, 0, &error);
    struct lyap_controller *controller =
        config ? lyap_controller_new(config, motor->plant, motor->model, &error) : NULL;
    if (controller) {
        fuzz_drive(controller, NULL);
        lyap_controller_free(controller);
    } else {
        fuzz_check_error(&error);
    }
    if (config) {
        check_printed_form_loads(config);
        lyap_config_free(config);
    }
}

static void as_scenario(const char *text)
{
    const struct lyap_setup *actuator = fuzz_actuator();
    struct lyap_error error = {""};
    struct lyap_scenario *scenario = lyap_scenario_parse("conf/scenarios/fuzz.yaml", text,
                                                         actuator->config, actuator->plant, &error);
    if (scenario)
        lyap_scenario_free(scenario);
    else
        fuzz_check_error(&error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(lyap_alloc(size + 1, 1), data, size);
    as_controller((const char *)data, size);
    as_scenario(text);
    free(text);
    return 0;
}
