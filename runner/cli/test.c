// `ptxrun test`
#include "base/file.h"
#include "base/outfile.h"
#include "cli/cli.h"

// With the file's name forgotten, `--junit tests/*.ini` would put the report in a spec's place.
static bool check_junit(const char *path, Error *error)
{
    if (string_equals(path, "-"))
        return INVALID(error, NOWHERE,
                       "standard output has the report; give --junit the name of a file");
    if (path_is_folder(path) || path_has_extension(path, ".ini"))
        return INVALID(error, NOWHERE,
                       "--junit would overwrite the %s '%s'; name the report first, as in "
                       "`--junit junit.xml`",
                       path_is_folder(path) ? "folder" : "spec", path);
    return outfile_check_path(NULL, path, error);
}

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
    bool ran = (!options.junit || check_junit(options.junit, &error)) &&
               suite_run(&options, &status, &error);
    notes_free(&notes);
    return ran ? status : cli_fail(arguments, NULL, &error);
}
