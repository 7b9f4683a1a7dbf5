// Tells where the first wrong element of a failed expectation came from.
#ifndef PTXRUN_RUN_EXPECT_ORIGIN_H
#define PTXRUN_RUN_EXPECT_ORIGIN_H

#include "run/session.h"

// When the expectation fails: remembers the element.
void origin_note_failure(Session *session, const Step *step, const Difference *first);

// Once the steps have run, so that it takes none of their time: adds to the verdicts' messages.
void origin_explain_failures(Session *session);

#endif
