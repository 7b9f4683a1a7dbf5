// The files that a command writes on its own account, such as --junit and --csv.
#ifndef PTXRUN_COMMANDS_REPORTS_H
#define PTXRUN_COMMANDS_REPORTS_H

#include "plan/files.h"

// Refuses a name that is a folder's, a spec's or a source file's. A NULL `path` is no report.
bool report_check_name(const char *flag, const char *path, Error *error);
// Enters the report in a ledger that holds the files of the specs already.
bool report_enter(FileLedger *ledger, const char *flag, const char *path, Error *error);

#endif
