// Plans what only the CPU device can tell: [expect-counts], --trace, and --print of a __shared__
// array.
#ifndef PTXRUN_PLAN_WATCHES_H
#define PTXRUN_PLAN_WATCHES_H

#include "device/profile.h"
#include "plan/plan.h"
#include "plan/selector.h"

// The condition reads count n as the counter of a [repeat] at depth FIRST_COUNT_SLOT + n.
enum { FIRST_COUNT_SLOT = MAX_NESTING };

typedef struct CountsStep {
    size_t launch; // its step
    const Expr *holds;
    bool reads[COUNT_KINDS];
} CountsStep;

typedef struct PlannedTrace {
    ThreadSelector thread; // or
    const Variable *array; // whose element's last writer is to be followed
    uint64_t index;
} PlannedTrace;

bool plan_expect_counts(Plan *plan, const Section *section, Step *step, Error *error);

// Sets `plan->trace`, if the options ask for one.
bool plan_trace(Plan *plan, Error *error);

// For a --print that names no buffer or symbol, which `error` says. That error stays unless the
// text is meant for a __shared__ array.
bool plan_shared_print(Plan *plan, const char *text, Error *error);

#endif
