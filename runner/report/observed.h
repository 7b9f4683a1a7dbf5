// What --counts and --trace found, as text and as JSON.
#ifndef PTXRUN_REPORT_OBSERVED_H
#define PTXRUN_REPORT_OBSERVED_H

#include "report/json.h"
#include "report/text.h"

// These add nothing where the run had neither flag.
void report_observed(Report *report, const Result *result);
void json_put_observed(json_t *record, const Result *result);

#endif
