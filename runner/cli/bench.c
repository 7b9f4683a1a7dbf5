// `ptxrun bench`
#include <stdlib.h>

#include "cli/cli.h"

Status command_bench(const Arguments *arguments)
{
    Notes notes = {.listener = cli_show_note, .context = (void *)arguments};
    BenchOptions options = arguments->bench;
    options.run = arguments->run;
    options.device = arguments->device;
    options.notes = &notes;
    options.json = arguments->json;

    Spec spec = {0};
    Status status = STATUS_PASS;
    Error error;
    if (!spec_read(arguments->operands.items[0], &spec, &error) ||
        !bench_run(&spec, &options, &status, &error))
        status = cli_fail(arguments, &spec, &error);
    spec_free(&spec);
    notes_free(&notes);
    // A profiler collects its records in the exit handlers, which the usual way out skips.
    if (options.timing.profile)
        exit((int)status);
    return status;
}
