// What a command asks of one run, beyond what the spec says.
#ifndef PTXRUN_PLAN_OPTIONS_H
#define PTXRUN_PLAN_OPTIONS_H

#include <stdio.h>

#include "base/text.h"
#include "host/memo.h"
#include "module/program.h"

// NAME=VALUE, from -D, a sweep or --save.
typedef struct Assignment {
    const char *name;
    const char *value;
} Assignment;

typedef LIST(Assignment) Assignments;

// Zeroed, it is a quiet run that keeps its output in the result.
typedef struct RunOptions {
    Assignments defines;
    Strings prints;
    Assignments saves;
    const char *out_dir; // NULL is "."
    double timeout;      // seconds; 0 leaves it to [test], then to `default_timeout`
    double default_timeout;
    bool check;      // --check, which overrides both `check = false` and the next
    bool no_check;   // --no-check
    bool strict;     // a warning fails the run
    bool allow_host; // [host] steps may run
    HostMemo host_memo;
    bool dry_run;
    bool counts;
    const char *trace;    // as typed; may be NULL
    unsigned trace_limit; // steps; 0 is the default
    bool skip_outputs;    // pass over [output]
    // --update: the folders within which the reference files may be recorded.
    Strings update_roots;
    Strings settled_goldens; // which another case has passed with, so --update leaves them be
    // Tables and --print go to standard output as they come, rather than into the result.
    bool print_tables;
    // If set, the kernels' text is also written here after each launch.
    FILE *echo;
    ProgramCache *programs; // may be NULL
} RunOptions;

#endif
