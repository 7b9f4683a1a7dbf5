// What a function does with the values that it loads. That tells a flag that is polled, or a guess
// for a compare-and-swap, from data.
//
// It follows registers without regard to the order of instructions, which is exact for code in
// which each is assigned once. A value that leaves for a call, a return or the stack may be used
// for anything.
#ifndef PTXRUN_CPU_TOOLS_RACES_USES_H
#define PTXRUN_CPU_TOOLS_RACES_USES_H

#include "ptx/parse/effect.h"

typedef struct LoadUse {
    bool is_tested;     // it decides a branch or a guard
    bool is_polled;     // it decides whether a loop loads it again
    bool guards_atomic; // it is only the guess for, or the test before, a conditional atomic
} LoadUse;

// One for each instruction of the body; set for the loads and atomics.
const LoadUse *uses_of_loads(const PtxBody *body, Arena *arena);

// A flag for each instruction of the body: whether its operands or its guard come from `source`.
const bool *uses_dependents(const PtxBody *body, const PtxInstruction *source, Arena *arena);
// Whether what a store writes is computed from anything that was loaded, parameters apart.
bool uses_stores_loaded_data(const PtxBody *body, const PtxInstruction *store);

// cas, exch, min, max, and, or: what they do depends on the value that they find, so a thread that
// has seen that value may skip them.
bool uses_is_conditional_atomic(const PtxInstruction *instruction);

#endif
