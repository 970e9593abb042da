#include "lyapctl/operate.h"

#include "telemetry/status.h"

#define ANSWER_SECONDS 5

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    bool as_json = false, as_prometheus = false;
    const struct lyapctl_option options[] = {
        {"json", 0, NULL, "one JSON object a line", .flag = &as_json},
        {"prometheus", 0, NULL, "Prometheus's text format", .flag = &as_prometheus},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (as_json && as_prometheus)
        lyapctl_misuse(command, "choose one format");
    struct lyap_error error;
    json_t *names = lyapctl_instances(&arguments, &error), *statuses = json_array();
    int result = names ? EXIT_SUCCESS : lyapctl_fail(&error);
    for (size_t i = 0; i < json_array_size(names); i++) {
        struct lyap_request request = {.command = "status"};
        lyapctl_address(&request, &arguments);
        json_t *status = lyap_instance_ask(json_string_value(json_array_get(names, i)), &request,
                                           ANSWER_SECONDS, &error);
        if (!status)
            result = lyapctl_fail(&error);
        else if (as_json && !json_dumpf(status, stdout, JSON_COMPACT))
            putchar('\n');
        else if (!as_json && !as_prometheus)
            lyap_status_print(status, stdout);
        json_array_append_new(statuses, status);
    }
    if (as_prometheus && json_array_size(statuses))
        lyap_status_print_prometheus(statuses, stdout);
    json_decref(statuses);
    json_decref(names);
    return result;
}

LYAPCTL_COMMAND(.name = "status", .summary = "Show how one running lyapd is doing, or all",
                .config_use = LYAPCTL_FINDS_INSTANCE, .run = run)
