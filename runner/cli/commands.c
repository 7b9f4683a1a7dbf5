// The table of commands, and what they share.
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "cli/cli.h"
#include "report/json.h"
#include "worker/backstop.h"

// clang-format off
const Command COMMANDS[] = {
    {COMMAND_RUN, NULL, "SPEC|-", 1, 1, "run one spec", command_run},
    {COMMAND_TEST, "test", "PATH...", 1, SIZE_MAX, "run every spec under these paths", command_test},
    {COMMAND_BENCH, "bench", "SPEC|-", 1, 1, "time the launches of a spec, and compare them", command_bench},
    {COMMAND_INSPECT, "inspect", "MODULE... [KERNEL]", 1, SIZE_MAX, "describe a module's kernels and symbols", command_inspect},
    {COMMAND_INIT, "init", "MODULE... [KERNEL]", 1, SIZE_MAX, "print a first spec for a kernel", command_init},
    {COMMAND_WARM, "warm", "[-- COMMAND...]", 0, SIZE_MAX, "run a script or a shell with a context kept ready", command_warm},
    {COMMAND_CAPTURE, "capture", "-- PROGRAM [ARG]...", 1, SIZE_MAX, "write a program's launches as specs", command_capture},
    {COMMAND_DEVICES, "devices", "", 0, 0, "list the devices of this machine", command_devices},
};
// clang-format on

const size_t COMMAND_COUNT = COUNT_OF(COMMANDS);

Report cli_report(const Arguments *arguments, FILE *stream, const Spec *spec)
{
    Report report = {.spec = spec, .coloured = stream_takes_colour(stream)};
    if (arguments->quiet)
        report.verbosity = VERBOSITY_QUIET;
    if (arguments->verbose)
        report.verbosity = VERBOSITY_VERBOSE;
    return report;
}

static void show_error(const Arguments *arguments, const Spec *spec, const Error *error)
{
    Report report = cli_report(arguments, stderr, spec);
    report_error(&report, error);
    report_to_stderr(&report);
}

Status cli_complain(const Arguments *arguments, const Error *error)
{
    show_error(arguments, NULL, error);
    return error->status;
}

Status cli_fail(const Arguments *arguments, const Spec *spec, const Error *error)
{
    show_error(arguments, spec, error);
    if (arguments->command->bit == COMMAND_TEST)
        suite_void_junit(&arguments->suite, error);
    Error unwritten;
    if (arguments->json && !json_print(json_record(error->status, NULL, error), &unwritten))
        return cli_complain(arguments, &unwritten);
    return error->status;
}

void cli_show_note(void *arguments, const Note *note)
{
    Report report = cli_report(arguments, stderr, NULL);
    report_note(&report, note);
    report_to_stderr(&report);
}

Status cli_end_like(int ending)
{
    if (WIFSIGNALED(ending))
        process_die_of(WTERMSIG(ending));
    return (Status)WEXITSTATUS(ending);
}

void cli_limit_time(const Arguments *arguments, double seconds)
{
    if (seconds <= 0)
        return;
    Error error;
    Report report = {0};
    Text record = {0};
    backstop_describe(seconds, &error);
    report_error(&report, &error);
    if (arguments->json)
        json_format(json_record(STATUS_TIMEOUT, NULL, &error), &record);
    backstop_arm(seconds, (LastWords){STDERR_FILENO, report.text},
                 (LastWords){STDOUT_FILENO, record});
}
