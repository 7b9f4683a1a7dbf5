// `ptxrun test`: every spec under some paths, each combination of a sweep as a case of its own.
#ifndef PTXRUN_COMMANDS_TEST_SUITE_H
#define PTXRUN_COMMANDS_TEST_SUITE_H

#include "report/text.h"
#include "run/run.h"

// Part `index` of `count`, from 1. Zeroed, it is the whole.
typedef struct Shard {
    unsigned index;
    unsigned count;
} Shard;

typedef struct SuiteOptions {
    Strings paths;
    Strings filters; // a case must match one of these, if there are any
    Strings tags;    // ... and have one of these
    Shard shard;
    unsigned jobs; // 0 suits the device
    bool list;
    bool update;
    bool no_skip;
    const char *junit;

    const char *program; // how ptxrun was called, for the commands that rerun a case
    RunOptions run;
    const char *device_name; // as typed
    DeviceChoice device;
    Notes *notes;        // hears of what concerns no single case
    bool explain_faults; // by a checked run, where the device could not place them
    bool json;
    Verbosity verbosity;
} SuiteOptions;

// Runs the cases and prints the report. Fails, having printed nothing, only where no case could be
// run; later trouble is in the report and in `*status`.
bool suite_run(const SuiteOptions *options, Status *status, Error *error);

// For a suite that could not start: puts `why` in the place of an earlier JUnit report.
void suite_void_junit(const SuiteOptions *options, const Error *why);

#endif
