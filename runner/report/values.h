// The elements of a --print, as JSON.
#ifndef PTXRUN_REPORT_VALUES_H
#define PTXRUN_REPORT_VALUES_H

#include "base/outfile.h"
#include "run/result.h"

// Appends a flat array to `pending`, which is emptied into `file` whenever it has grown large.
bool values_write_json(const KeptValue *value, Text *pending, OutFile *file, Error *error);

#endif
