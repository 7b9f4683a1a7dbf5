// What a function does with the values that it loads. That tells a flag that is polled, or a guess
// for a compare-and-swap, from data.
//
// It follows registers without regard to the order of instructions, which is exact for code in
// which each is assigned once. A value that leaves for a return or the stack may be used
// for anything.
#ifndef PTXRUN_CPU_TOOLS_RACES_USES_H
#define PTXRUN_CPU_TOOLS_RACES_USES_H

#include "ptx/parse/effect.h"

typedef struct LoadUse {
    bool is_tested; // it decides a branch or a guard
    bool is_polled; // it decides whether a loop goes on, or whether a fence follows
    // In shared memory, a loop that moves on to other addresses is a search, and one with a barrier
    // in each round has no need to poll. In global memory both are ways to wait for other blocks.
    bool polls_only_global;
    bool is_inert;         // it is dropped, or only stored to global memory
    bool guards_atomic;    // it is only the guess for, or the test before, a conditional atomic
    bool is_only_returned; // so the use of the call tells more
} LoadUse;

// One for each instruction of the body; set for the loads, atomics and calls.
const LoadUse *uses_of_loads(const PtxBody *body, Arena *arena);

// Whether two address operands are written alike.
bool uses_is_same_address(const PtxOperand *a, const PtxOperand *b);
// Whether it calls a function whose name has the word. Under nvcc -G, even __threadfence() and
// atomicCAS() are functions.
bool uses_calls(const PtxInstruction *instruction, const char *word);
bool uses_is_load(const PtxInstruction *instruction);
// cas, exch, min, max, and, or: what they do depends on the value that they find, so a thread that
// has seen that value may skip them.
bool uses_is_conditional_atomic(const PtxInstruction *instruction);

#endif
