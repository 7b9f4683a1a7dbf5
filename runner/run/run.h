// The one way from a spec to a result, which a plain run, `test` and `bench` all take.
#ifndef PTXRUN_RUN_RUN_H
#define PTXRUN_RUN_RUN_H

#include <stdio.h>

#include "backends/backends.h"
#include "run/result.h"
#include "spec/spec.h"

// NAME=VALUE, from -D, a sweep or --save.
typedef struct Assignment {
    const char *name;
    const char *value;
} Assignment;

typedef LIST(Assignment) Assignments;
typedef LIST(const char *) Strings;

// Zeroed, it is a quiet run that keeps its output in the result.
typedef struct RunOptions {
    Assignments defines;
    Strings prints;
    Assignments saves;
    const char *out_dir; // NULL is "."
    double timeout;      // seconds; 0 leaves it to [test], then to `default_timeout`
    double default_timeout;
    bool check;
    bool dry_run;
    bool skip_outputs; // pass over [output]
    // --update: the folders within which the files of `equals = file(...)` may be rewritten.
    Strings update_roots;
    // Tables and --print go to standard output as they come, rather than into the result.
    bool print_tables;
    // If set, the kernels' text is also written here after each launch.
    FILE *echo;
    ProgramCache *programs; // may be NULL
} RunOptions;

// Plans the spec, runs it on the device that `backends` gives, and frees all that it took there.
void run_spec(const Spec *spec, const RunOptions *options, Backends *backends, Result *result);

#endif
