// Holds a buffer or symbol to one expectation, element by element.
#ifndef PTXRUN_RUN_COMPARE_H
#define PTXRUN_RUN_COMPARE_H

#include "run/pattern.h"
#include "run/storage.h"

typedef struct Check {
    const ExpectStep *expect;
    uint64_t expected_at; // if not 0, device memory that takes the place of `equals`
    StandIn stand_in;
    uint64_t limit;           // if not 0, only this many elements from the start
    bool stops_at_difference; // which is then an error, with STATUS_FAIL
    bool measures_expected;
    bool seeks_undef_bits;
} Check;

typedef struct CheckResult {
    Comparison comparison;
    IndexSummary wrong;
    double largest_expected; // in magnitude; with `measures_expected`
    bool has_undef_bits;     // some scalar of the subject is all ones; with `seeks_undef_bits`
} CheckResult;

bool check_run(Storage *storage, const Check *check, CheckResult *result, Error *error);

#endif
