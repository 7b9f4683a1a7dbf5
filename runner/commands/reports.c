#include "commands/reports.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/outfile.h"

// With the report's name forgotten, `--junit tests/*.ini` would put it in a spec's place. And the
// ledger knows neither the headers that a source includes nor the JSON beside Triton's PTX.
static const char *const INPUT_EXTENSIONS[] = {
    ".ini", ".ptx",  ".cubin", ".fatbin", ".cu", ".cuh", ".h",   ".hpp", ".inc",
    ".inl", ".json", ".ttir",  ".c",      ".cc", ".cpp", ".cxx", ".hh",  ".py"};

bool report_check_name(const char *flag, const char *path, Error *error)
{
    if (!path)
        return true;
    if (path_is_folder(path))
        return INVALID(error, NOWHERE, "%s takes the name of its file first, and '%s' is a folder",
                       flag, path);
    char *target = realpath(path, NULL);
    bool is_input = false;
    for (size_t i = 0; target && i < COUNT_OF(INPUT_EXTENSIONS); i++)
        is_input |= path_has_extension(target, INPUT_EXTENSIONS[i]);
    free(target);
    if (is_input)
        return INVALID(error, NOWHERE,
                       "%s would overwrite '%s', which by its name is a spec or belongs to a "
                       "module; name another file",
                       flag, path);
    return outfile_check_path(NULL, path, error);
}

bool report_enter(FileLedger *ledger, const char *flag, const char *path, Error *error)
{
    return !path || string_equals(path, "-") ||
           ledger_add(ledger, &(FileUse){ROLE_REPORT, true, path, NOWHERE, flag}, error);
}
