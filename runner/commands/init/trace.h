// What is known of the value in one register, and how instructions pass that on.
#ifndef PTXRUN_COMMANDS_INIT_TRACE_H
#define PTXRUN_COMMANDS_INIT_TRACE_H

#include "commands/init/flow.h"
#include "ptx/parse/body.h"

enum { MOST_BASES = 4, MOST_INPUTS = 3 };

// Zeroed, nothing is known.
typedef struct Trace {
    Origin *origin;            // that this is a copy of, or off by a constant from
    bool is_exact;             // a copy, bit for bit
    Origin *bases[MOST_BASES]; // the terms of this sum that may be addresses
    PtxType type;              // of the instruction that computed it

    unsigned axes; // the indices that it depends on
    Step step;
    uint32_t thread_steps[2]; // how many times it holds %tid.x and %tid.y
    uint32_t block_sizes;     // how many times %ntid.x it holds
    bool is_constant;
    int64_t constant;

    uint64_t tile_size;      // of the .shared array that it points into
    const PtxVariable *slot; // the .local or .param variable that it points into, at `constant`
    struct {
        Origin *origin;
        uint32_t times;
    } stride; // a term that is a thread's index times both of these
} Trace;

Trace trace_of_origin(Origin *origin);
// Either of two values.
Trace trace_merge(Trace a, const Trace *b);
// The result of an instruction that does not touch memory. Tells the origins how they were used.
Trace trace_compute(const PtxInstruction *instruction, const Trace inputs[MOST_INPUTS]);

// Keeps the more telling type: a float over an integer over bits.
void origin_note_type(Origin *origin, PtxType type);
Step step_widest(Step a, Step b);

#endif
