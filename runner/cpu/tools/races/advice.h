// Why two accesses race, or do not; how grave that is; and the words for it.
#ifndef PTXRUN_CPU_TOOLS_RACES_ADVICE_H
#define PTXRUN_CPU_TOOLS_RACES_ADVICE_H

#include "cpu/tools/races/verdict.h"

typedef enum Grade {
    GRADE_NONE,
    GRADE_HARMLESS, // right in any order: a warning under --strict only
    GRADE_WARNING,  // the ISA allows a wrong value, but GPUs give none
    GRADE_FAULT,    // another legal order, or a stale cache, gives another result
} Grade;

typedef enum Cause {
    CAUSE_NONE,

    CAUSE_UNORDERED,
    CAUSE_NARROW_ATOMIC,
    CAUSE_UNFENCED,
    CAUSE_STALE_CACHE,
    CAUSE_PENDING,
    CAUSE_NO_PROXY_FENCE,
    CAUSE_NO_TENSOR_MAP_FENCE,
    CAUSE_NON_COHERENT,

    CAUSE_UNACQUIRED,
    CAUSE_SIBLING,
    CAUSE_SHUFFLE,
    CAUSE_RELAYED,
    CAUSE_VOLATILE_IN_WARP,
    CAUSE_PLAIN_FLAG,
    CAUSE_EQUAL_BY_CHANCE,
    CAUSE_OVERWRITES_NON_COHERENT,
    CAUSE_OVERWRITES_ACROSS_PROXY,

    CAUSE_SAME_VALUE,
    CAUSE_GUARD,
    CAUSE_MARKING,
    CAUSE_VOLATILE_AFTER_FLAG,
    CAUSE_COLLECTIVE,
    CAUSE_TRITON_COPY,
    CAUSE_IN_PLACE,
    CAUSE_COPY_ACROSS_PROXY,
    CAUSE_COUNT,
} Cause;

Grade advice_grade(Cause cause);
const char *advice_summary(Cause cause, const Conflict *conflict);
// What is missing between the two accesses.
void advice_write(Cause cause, const Conflict *conflict, Text *out);

#endif
