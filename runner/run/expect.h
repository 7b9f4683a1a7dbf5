// Putting the outcome of an [expect NAME] into words.
#ifndef PTXRUN_RUN_EXPECT_H
#define PTXRUN_RUN_EXPECT_H

#include "run/steps.h"

// Fills in the verdict's figures and differences, and appends its message.
void expect_explain(Session *session, const ExpectStep *expect, const Comparison *comparison,
                    Verdict *verdict, Text *message);

#endif
