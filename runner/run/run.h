// The one way from a spec to a result, which a plain run, `test` and `bench` all take.
#ifndef PTXRUN_RUN_RUN_H
#define PTXRUN_RUN_RUN_H

#include "backends/backends.h"
#include "plan/options.h"
#include "run/result.h"
#include "spec/spec.h"

// Plans the spec, runs it on the device that `backends` gives, and frees all that it took there.
void run_spec(const Spec *spec, const RunOptions *options, Backends *backends, Result *result);

#endif
