// What running each kind of step takes. A failed expectation is recorded, and is no error.
#ifndef PTXRUN_RUN_STEPS_H
#define PTXRUN_RUN_STEPS_H

#include "run/session.h"

bool run_launch(Session *session, const Step *step, Error *error);
bool run_host(Session *session, const Step *step, Error *error);
bool run_expect(Session *session, const Step *step, Error *error);
bool run_expect_stdout(Session *session, const Step *step, Error *error);
bool run_expect_error(Session *session, const Step *step, Error *error);
bool run_output(Session *session, const Step *step, Error *error);

// Writes the rows of an output to `file`, without committing it.
bool output_write(Session *session, const OutputStep *output, OutFile *file, Error *error);

// The step's place in the result, reset, or NULL where it has failed before and keeps that.
Verdict *verdict_start(Session *session, const Step *step, const char *subject);
// Takes over `message`. A failure inside a [repeat] says in which round.
void verdict_finish(Session *session, const Step *step, Verdict *verdict, bool passed,
                    Text *message);
// Fails an expectation that had passed.
void verdict_overturn(Session *session, const Step *step, const char *message);

// A line such as "in [repeat] at t = 3": the rounds of the [repeat]s around a step. Appends nothing
// outside any.
void describe_round(const Session *session, const Step *step, Text *out);

#endif
