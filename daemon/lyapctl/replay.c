#include "lyapctl/command.h"

#include "recording/replay.h"

#include <inttypes.h>
#include <math.h>

#define EXIT_DIFFERENT 3

static void print_differences(const struct lyap_replay_result *result, FILE *out)
{
    fprintf(out, "%" PRIu64 " ticks differ; the first is %s\n", result->differences,
            result->first_difference.text);
    if (result->largest > 0)
        fprintf(out, "the commands differ most at tick %" PRIu64 ": %s by %.4g\n",
                result->largest_tick, result->largest_input, result->largest);
    else
        fputs("the commands are the same\n", out);
}

static void print_result(const struct lyap_replay_result *result, FILE *out)
{
    fprintf(out, "replayed %" PRIu64 " ticks, %" PRIu64 " to %" PRIu64 "; gaps: %" PRIu64 "%s\n",
            result->ticks, result->first_tick, result->last_tick, result->gaps,
            result->cut_short ? "; it ends in the middle of a write" : "");
    if (result->other_release[0])
        fprintf(out, "recorded by lyapd %s; this is %s, which may decide otherwise\n",
                result->other_release, PACKAGE_VERSION);
    if (result->differences)
        print_differences(result, out);
    else if (result->is_exact)
        fputs("no difference, bit for bit\n", out);
    else
        fprintf(out, "no difference beyond rounding: at most %.3g\n", result->largest);
    if (result->compared)
        fprintf(out,
                "the other model's proposals differ by %.4g RMS, most by %.4g at tick %" PRIu64
                "\n",
                sqrt(result->other_squares / (double)result->compared), result->other_largest,
                result->other_largest_tick);
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyap_replay_options replay = {0};
    bool as_log = false;
    const struct lyapctl_option options[] = {
        {"model", 'm', "FILE", "also ask this model at each tick", .text = &replay.other_model},
        {"log", 0, NULL, "write the ticks as telemetry, and the result to stderr", .flag = &as_log},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (!arguments.operand_count)
        lyapctl_misuse(command, "name a recording, or a folder of them");
    replay.log = as_log ? stdout : NULL;
    struct lyap_replay_result result;
    struct lyap_error error;
    if (lyap_replay(arguments.operand_count, arguments.operands, &replay, &result, &error))
        return lyapctl_fail(&error);
    print_result(&result, as_log ? stderr : stdout);
    /* A log holds what was recorded, so it is none the worse if another release would differ. */
    return (as_log ? result.own_differences : result.differences) ? EXIT_DIFFERENT : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "replay", .summary = "Compute a flight recording again, and compare",
                .operands = "RECORDING...", .run = run)
