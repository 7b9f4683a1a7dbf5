// Values that come from unwritten shared, local or heap memory. Correct code reads such memory: to
// copy a struct with its padding, or for the idle threads of a partial tile. So the read is a fault
// only once its value decides a branch or an address, or reaches a buffer.
#ifndef PTXRUN_CPU_TOOLS_UNWRITTEN_TAINT_H
#define PTXRUN_CPU_TOOLS_UNWRITTEN_TAINT_H

#include "cpu/machine/access.h"

// Which of one warp's registers hold such values.
typedef struct Taint Taint;

Taint *taint_create(Warp *warp);
void taint_free(Taint *taint);

// The machine's events of the same names.
void taint_before_instruction(Taint *taint, const Instruction *instruction, Lanes lanes,
                              Lanes executing);
void taint_after_instruction(Taint *taint, const Instruction *instruction, Lanes executing);
void taint_before_control(Taint *taint, const Segment *segment, Lanes lanes);
// What the `strays` get is followed like unwritten memory.
void taint_shuffle(Taint *taint, const Instruction *instruction, Lanes lanes,
                   const int32_t *sources, Lanes strays);
// For registers that get their values back after a recursive call.
void taint_forget(Taint *taint, const Function *function, Lanes lanes);

// A lane reads unwritten memory. Returns false if the value cannot be followed.
bool taint_note_read(Taint *taint, const Access *access, unsigned lane, const Place *place);
// A lane reads memory that is written in part. Follows the elements of a vector that are not.
void taint_note_elements(Taint *taint, const Access *access, unsigned lane, const Place *place);
// The lanes in which the store under way has such a value. `taint` may be NULL.
Lanes taint_stored(const Taint *taint);
// Reports that value's read.
void taint_report_store(Taint *taint, const Access *access, unsigned lane);

#endif
