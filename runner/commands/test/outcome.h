// Running one case in a worker, and taking its outcome back. What passes between the two is the
// run's JSON record, with the text report beside it.
#ifndef PTXRUN_COMMANDS_TEST_OUTCOME_H
#define PTXRUN_COMMANDS_TEST_OUTCOME_H

#include "commands/test/state.h"
#include "worker/pool.h"

// In the worker. Returns whether it can run another case.
bool outcome_produce(const SuiteCase *test, const SuiteOptions *options, RunOptions run,
                     Workbench *bench, Text *reply);

// In the suite's process. Also notes the device used and the files updated.
Outcome outcome_receive(Suite *suite, const SuiteCase *test, const JobOutcome *job);

#endif
