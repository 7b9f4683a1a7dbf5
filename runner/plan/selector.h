// What --trace and --print take, beyond a plain name.
#ifndef PTXRUN_PLAN_SELECTOR_H
#define PTXRUN_PLAN_SELECTOR_H

#include "device/fault.h"

// `[LABEL[#N]:] [block X[,Y[,Z]]] [thread X[,Y[,Z]]]`, with or without parentheses around the
// numbers. What is left out is 0.
typedef struct ThreadSelector {
    const char *label; // of a launch; NULL for all
    uint64_t run;      // of that launch, from 1; 0 for all
    Dim3 block;
    Dim3 thread;
} ThreadSelector;

// A thread, or `NAME[I, J, ...]`.
typedef struct TraceSelector {
    ThreadSelector thread;
    const char *array; // NULL for a thread
    unsigned rank;
    uint64_t indices[MAX_RANK];
} TraceSelector;

// `NAME` or `TYPE(NAME)`, and then perhaps `@[LABEL[#N]:] [block] X[,Y[,Z]]`.
typedef struct SharedSelector {
    const char *name;
    const Type *type; // NULL where none is given
    ThreadSelector where;
} SharedSelector;

bool selector_parse_trace(Arena *arena, const char *text, TraceSelector *selector, Error *error);
bool selector_parse_shared(Arena *arena, const char *text, SharedSelector *selector, Error *error);

#endif
