// Which arrays the steps of a plan can touch: those that a launch is given, and those that an
// expectation reads.
#ifndef PTXRUN_PLAN_REACH_H
#define PTXRUN_PLAN_REACH_H

#include "plan/plan.h"

typedef LIST(size_t) StepIndices;

// What the launches of a plan can do to one array.
typedef struct ArrayReach {
    bool is_reachable;   // some launch may get its address
    bool is_read;        // ... and surely holds code that reads it
    bool is_written;     // ... or that writes it
    bool has_any_writer; // its address lies in memory, so any launch may write it
    StepIndices writers; // the other launches that may write it, in order
    bool has_expectation;
} ArrayReach;

// By Array.index.
ArrayReach *reach_of_launches(const Plan *plan, Arena *arena);

// What an expectation's `equals` or `holds` reads. Each array is listed once.
typedef struct ExpectReads {
    ArrayList current;
    ArrayList old;
    bool computes_with_itself; // `equals` is a function of the very element that it is held to
} ExpectReads;

ExpectReads reach_of_expectation(const ExpectStep *expect, Arena *arena);
// Whether `expr` is x, x[i] or m[i0, i1] of `array` as it is now, or a field of that.
bool is_own_element(const Expr *expr, const Array *array);
bool array_list_has(const ArrayList *list, const Array *array);

#endif
