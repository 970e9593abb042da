/* Finding a running lyapd, and the orders to it: record, reload, resume, set and stop. */
#include "lyapctl/operate.h"

#include "base/memory.h"
#include "plant/plant.h"
#include "transport/local.h"

#include <stdlib.h>
#include <string.h>

/* A reload may have to design a model for a large plant. */
#define ORDER_SECONDS 3600

static char *name_in(const struct lyapctl_arguments *arguments, char **log_path,
                     struct lyap_error *error)
{
    struct lyap_config *config = lyapctl_load_config(arguments, error);
    if (!config) {
        lyap_fail(error, "%s (-n reaches a running lyapd without this file)", error->text);
        return NULL;
    }
    char *name = lyap_instance_name(config, config->udp_listen, false, error);
    if (name && log_path && config->telemetry_path)
        *log_path = lyap_format("%s", config->telemetry_path);
    lyap_config_free(config);
    return name;
}

json_t *lyapctl_instances(const struct lyapctl_arguments *arguments, struct lyap_error *error)
{
    if (arguments->override_count && !arguments->config) {
        lyap_fail(error, "--set only helps to find the instance of a controller file; add -c");
        return NULL;
    }
    char *own = !arguments->instance && arguments->config ? name_in(arguments, NULL, error) : NULL;
    if (!arguments->instance && arguments->config && !own)
        return NULL;
    json_t *names = arguments->instance || own ? json_pack("[s]", own ? own : arguments->instance)
                                               : lyap_instance_list();
    free(own);
    if (json_array_size(names))
        return names;
    json_decref(names);
    lyap_fail(error, "no lyapd is running that this user may reach");
    return NULL;
}

void lyapctl_address(struct lyap_request *request, const struct lyapctl_arguments *arguments)
{
    request->has_addressee = !arguments->instance && arguments->config;
    if (!request->has_addressee)
        return;
    struct lyap_error error;
    struct lyap_config *config = lyapctl_load_config(arguments, &error);
    if (!config)
        return;
    char *channel = lyap_instance_channel(config, config->udp_listen, &error);
    char *file = lyap_instance_file(arguments->config);
    struct lyap_plant *plant = lyap_plant_load(config->plant, &error);
    snprintf(request->channel, sizeof request->channel, "%s", channel ? channel : "");
    request->file = lyap_hash_bytes(file, strlen(file));
    if (plant)
        request->plant = plant->hash;
    lyap_plant_free(plant);
    free(file);
    free(channel);
    lyap_config_free(config);
}

static json_t *ask_one(const struct lyapctl_arguments *arguments, struct lyap_request request,
                       struct lyap_error *error)
{
    json_t *names = lyapctl_instances(arguments, error), *answer = NULL;
    if (json_array_size(names) == 1) {
        lyapctl_address(&request, arguments);
        answer = lyap_instance_ask(json_string_value(json_array_get(names, 0)), &request,
                                   ORDER_SECONDS, error);
    } else if (names) {
        lyap_fail(error, "several instances are running; choose with -c, or with -n from:");
        for (size_t i = 0; i < json_array_size(names); i++)
            lyap_fail(error, "%s %s", error->text, json_string_value(json_array_get(names, i)));
    }
    json_decref(names);
    return answer;
}

static int send_order(const struct lyapctl_command *command, struct lyapctl_arguments arguments,
                      struct lyap_request request)
{
    if (command->operands && !arguments.operand_count)
        lyapctl_misuse(command, "give %s", command->operands);
    for (size_t i = 0; i < arguments.operand_count; i++)
        for (const char *c = arguments.operands[i]; *c; c += lyap_character_at(c).size)
            if (lyap_character_at(c).kind == LYAP_MALFORMED)
                lyapctl_misuse(command, "an operand is not UTF-8");
    struct lyap_error error;
    request.operands = arguments.operands;
    request.operand_count = arguments.operand_count;
    json_t *answer = ask_one(&arguments, request, &error);
    if (!answer)
        return lyapctl_fail(&error);
    const char *message = json_string_value(json_object_get(answer, "message"));
    puts(message ? message : "done");
    json_decref(answer);
    return EXIT_SUCCESS;
}

/* The whole of a subcommand that sends its name to one instance. */
static int order(const struct lyapctl_command *command, int argc, char **argv)
{
    return send_order(command, lyapctl_parse(command, NULL, argc, argv),
                      (struct lyap_request){.command = command->name});
}

static int set(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyap_request request = {0};
    const struct lyapctl_option options[] = {
        {"over", 0, "SECONDS", "move there smoothly, in this time", .number = &request.over,
         .allowed = "(0, 1e12]"},
        {"rate", 0, "R", "move there at R of each state's units a second", .number = &request.rate,
         .allowed = "(0, 1e12]"},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (request.over > 0 && request.rate > 0)
        lyapctl_misuse(command, "give --over or --rate, not both");
    /* Under another name, since an older lyapd would ignore the pace and jump. */
    request.command = request.over > 0 || request.rate > 0 ? "ramp" : "set";
    return send_order(command, arguments, request);
}

#define ORDER(word, summary, operands, function)                                                   \
    LYAPCTL_NAMED_COMMAND(register_##word, #word, summary, operands, LYAPCTL_FINDS_INSTANCE,       \
                          .run = (function))
ORDER(record, "Keep the flight recorder's last seconds, and print the path", NULL, order)
ORDER(reload, "Have a running lyapd check and take up its files anew", NULL, order)
ORDER(resume, "Let a stopped lyapd drive again", NULL, order)
ORDER(set, "Give a running lyapd a new setpoint", "STATE=VALUE...", set)
ORDER(stop, "Send the safe command, and latch until resumed", NULL, order)

/* A running instance knows best. One that has ended left its log where its file says. */
static char *find_log(const struct lyapctl_arguments *arguments, struct lyap_error *error)
{
    json_t *status = ask_one(arguments, (struct lyap_request){.command = "status"}, error);
    const char *told = json_string_value(json_object_get(status, "log"));
    char *path = told ? lyap_format("%s", told) : NULL;
    json_decref(status);
    char *own = !path && !arguments->instance && arguments->config
                    ? name_in(arguments, &path, error)
                    : NULL;
    if (!path && (arguments->instance || own)) {
        char *folder = lyap_state_folder();
        path = lyap_format("%s/%s/%s", folder, own ? own : arguments->instance, LYAP_DEFAULT_LOG);
        free(folder);
    }
    free(own);
    if (!path || strcmp(path, "-") != 0)
        return path;
    free(path);
    lyap_fail(error, "that lyapd logs to its standard output; pipe it here and name '-'");
    return NULL;
}

struct lyap_reader *lyapctl_open_log(const struct lyapctl_command *command,
                                     const struct lyapctl_arguments *arguments, bool follow)
{
    if (arguments->operand_count > 1)
        lyapctl_misuse(command, "name one log; to join several, cat them into '-'");
    struct lyap_error error;
    char *path = arguments->operand_count ? lyap_format("%s", *arguments->operands)
                                          : find_log(arguments, &error);
    struct lyap_reader *reader = path ? lyap_reader_open(path, follow, &error) : NULL;
    free(path);
    if (!reader)
        exit(lyapctl_fail(&error));
    return reader;
}
