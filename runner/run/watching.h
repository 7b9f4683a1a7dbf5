// Gathers what a spec or the flags ask to be told of the launches: counts, a trace, shared arrays.
//
// On the CPU device the run's own launches are watched. A GPU tells none of this, so there a replay
// on the CPU device goes first, and the steps then find what it has gathered.
#ifndef PTXRUN_RUN_WATCHING_H
#define PTXRUN_RUN_WATCHING_H

#include "run/session.h"

// Before the steps. Leaves `session->watching` NULL where nothing is asked for.
bool watching_open(Session *session, Error *error);
// Adds the watches that are due to the output of a launch on the CPU device.
void watching_prepare_launch(struct Watching *watching, const ReadyLaunch *ready,
                             LaunchOutput *output);

bool run_expect_counts(Session *session, const Step *step, Error *error);
bool run_shared_print(Session *session, const OutputStep *output, Error *error);

// After the steps. Fails where no launch had the thread to be traced.
bool watching_check_trace(const Session *session, Error *error);
// However the steps ended, puts the counts and the trace into the result.
void watching_close(Session *session);

#endif
