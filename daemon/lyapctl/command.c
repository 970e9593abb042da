#include "lyapctl/command.h"

#include "base/file.h"
#include "base/memory.h"
#include "config/text.h"
#include "design/setup.h"

#include <assert.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPTIONS 32
#define FIRST_CODE 256 /* getopt's codes for options with no letter */

struct option_parser {
    struct lyapctl_option option[MAX_OPTIONS];
    struct option longs[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 2];
    int count;
};

void lyapctl_misuse(const struct lyapctl_command *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *mistake = lyap_make_printable(lyap_vformat(format, args));
    va_end(args);
    fprintf(stderr, "lyapctl %s: %s\nTry 'lyapctl %s --help'.\n", command->name, mistake,
            command->name);
    free(mistake);
    exit(LYAPCTL_EXIT_USAGE);
}

int lyapctl_fail(const struct lyap_error *error)
{
    fprintf(stderr, "lyapctl: %s\n", error->text);
    return EXIT_FAILURE;
}

struct lyap_config *lyapctl_load_config(const struct lyapctl_arguments *arguments,
                                        struct lyap_error *error)
{
    return lyap_config_load(arguments->config, arguments->overrides, arguments->override_count,
                            error);
}

struct lyap_setup lyapctl_load_setup(const struct lyapctl_arguments *arguments)
{
    struct lyap_setup setup;
    struct lyap_error error;
    if (lyap_setup_open(&setup, arguments->config, arguments->overrides, arguments->override_count,
                        &error))
        exit(lyapctl_fail(&error));
    return setup;
}

static void add_option(struct option_parser *parser, struct lyapctl_option option)
{
    assert(parser->count < MAX_OPTIONS);
    int code = option.letter ? option.letter : FIRST_CODE + parser->count;
    parser->longs[parser->count] = (struct option){option.name, option.value != NULL, NULL, code};
    parser->option[parser->count++] = option;
    if (option.letter) {
        char *end = strchr(parser->letters, '\0');
        end[0] = option.letter;
        end[1] = option.value ? ':' : '\0';
    }
}

static _Noreturn void show_help(const struct lyapctl_command *command,
                                const struct option_parser *parser)
{
    printf("Usage: lyapctl %s%s [OPTION]... %s\n%s\n\n", command->name,
           command->config_use == LYAPCTL_NEEDS_CONFIG ? " -c FILE" : "",
           command->operands ? command->operands : "", command->summary);
    for (int i = 0; i < parser->count; i++) {
        const struct lyapctl_option *option = &parser->option[i];
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s %s\n", width < 28 ? 28 - width : 0, "", option->help);
    }
    exit(EXIT_SUCCESS);
}

static void store(const struct lyapctl_command *command, const struct lyapctl_option *option)
{
    struct lyap_error error;
    if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = optarg;
    else if (lyap_text_number(optarg, option->allowed, option->number, &error))
        lyapctl_misuse(command, "--%s takes a number: %s", option->name, error.text);
    else if (option->whole && *option->number != floor(*option->number))
        lyapctl_misuse(command, "--%s takes a whole number", option->name);
}

static void reserve_outputs(const struct option_parser *parser)
{
    lyap_file_reserve_stdout();
    for (int i = 0; i < parser->count; i++)
        if (parser->option[i].writes && *parser->option[i].text)
            lyap_file_reserve(*parser->option[i].text);
}

struct lyapctl_arguments lyapctl_parse(const struct lyapctl_command *command,
                                       const struct lyapctl_option *options, int argc, char **argv)
{
    struct lyapctl_arguments arguments = {0};
    struct option_parser parser = {.letters = ":"};
    const char *override = NULL;
    bool help = false;
    if (command->config_use != LYAPCTL_NO_CONFIG) {
        add_option(&parser, (struct lyapctl_option){"config", 'c', "FILE", "the controller file",
                                                    .text = &arguments.config});
        add_option(&parser, (struct lyapctl_option){"set", 0, "KEY=VALUE",
                                                    "override one of its keys", .text = &override});
    }
    if (command->config_use == LYAPCTL_FINDS_INSTANCE)
        add_option(&parser,
                   (struct lyapctl_option){"name", 'n', "NAME", "the instance, in place of -c",
                                           .text = &arguments.instance});
    for (; options && options->name; options++)
        add_option(&parser, *options);
    add_option(&parser, (struct lyapctl_option){"help", 'h', NULL, "show this", .flag = &help});

    for (int code; (code = getopt_long(argc, argv, parser.letters, parser.longs, NULL)) != -1;) {
        /* Inside a cluster such as -xy, optind has not moved on yet. */
        if (code == '?' && optopt && optopt < FIRST_CODE && !strchr(parser.letters, optopt))
            lyapctl_misuse(command, "unknown option '-%c'", optopt);
        if (code == ':' || code == '?')
            lyapctl_misuse(command, code == ':' ? "'%s' needs a value" : "unknown option '%s'",
                           argv[optind - 1]);
        for (int i = 0; i < parser.count; i++)
            if (parser.longs[i].val == code)
                store(command, &parser.option[i]);
        if (help)
            show_help(command, &parser);
        if (override && arguments.override_count == LYAPCTL_MAX_OVERRIDES)
            lyapctl_misuse(command, "more than %d uses of --set", LYAPCTL_MAX_OVERRIDES);
        if (override)
            arguments.overrides[arguments.override_count++] = override;
        override = NULL;
    }
    arguments.operands = argv + optind;
    arguments.operand_count = (size_t)(argc - optind);
    if (arguments.operand_count && !command->operands)
        lyapctl_misuse(command, "unexpected '%s'", argv[optind]);
    if (!arguments.config && command->config_use == LYAPCTL_NEEDS_CONFIG)
        lyapctl_misuse(command, "name a controller file with -c");
    reserve_outputs(&parser);
    return arguments;
}
