// Values that come from unwritten shared, local or heap memory. Correct code reads such memory: to
// copy a struct with its padding, or for the idle threads of a partial tile. So the read is a fault
// only once its value decides a branch or an address, or reaches a buffer.
#ifndef PTXRUN_CPU_TOOLS_TAINT_H
#define PTXRUN_CPU_TOOLS_TAINT_H

#include "cpu/machine/access.h"

// How an opcode's results depend on its sources.
Dependence taint_dependence_of(const PtxInstruction *statement);

// Runs the segment's instructions, following values from the warp's first such read on.
void taint_run_segment(Warp *warp, const Segment *segment, Lanes lanes);
void taint_free(Warp *warp);

// A lane reads unwritten memory. Returns false if the value cannot be followed.
bool taint_note_read(const Access *access, unsigned lane, const Place *place);
// A lane reads memory that is written in part. Follows the elements of a vector that are not.
void taint_note_elements(const Access *access, unsigned lane, const Place *place);
// The lanes in which the store under way has such a value.
Lanes taint_stored(const Warp *warp);
// Reports that value's read.
void taint_report_store(const Access *access, unsigned lane);

// For shfl, where lane n takes the value of lane sources[n]. The `strays` read from outside their
// mask, and what they get is followed like unwritten memory.
void taint_shuffle(Warp *warp, const Instruction *instruction, Lanes lanes, const int32_t *sources,
                   Lanes strays);
// For registers that get their values back after a recursive call.
void taint_forget(Warp *warp, const Function *function, Lanes lanes);

#endif
