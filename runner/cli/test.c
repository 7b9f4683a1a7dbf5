// `ptxrun test`
#include "cli/cli.h"

Status command_test(const Arguments *arguments)
{
    Notes notes = {.listener = cli_show_note, .context = (void *)arguments};
    SuiteOptions options = arguments->suite;
    options.paths = arguments->operands;
    options.program = arguments->argv[0];
    options.run = arguments->run;
    options.device_name = arguments->device_name;
    options.device = arguments->device;
    options.notes = &notes;
    options.explain_faults = !arguments->no_rerun;
    options.json = arguments->json;
    options.verbosity = cli_report(arguments, stdout, NULL).verbosity;

    Status status = STATUS_PASS;
    Error error;
    bool ran = suite_run(&options, &status, &error);
    notes_free(&notes);
    return ran ? status : cli_fail(arguments, NULL, &error);
}
