// Which variable a register's address was computed from. Variables lie side by side, so only this
// tells a step out of one from a proper access to the next.
#ifndef PTXRUN_GPU_INSTRUMENT_ORIGIN_H
#define PTXRUN_GPU_INSTRUMENT_ORIGIN_H

#include "ptx/parse/body.h"

typedef struct Trace {
    const PtxVariable *variable; // NULL for none; otherwise it can be named anywhere in the body
    bool is_fixed;               // always `offset` bytes from its start
    bool is_generic;             // ... as a generic address
    uint64_t offset;
} Trace;

// One entry for each register of the body, true of every value that it holds.
const Trace *origins_trace(Arena *arena, const PtxBody *body);

#endif
