// Forward slices: what a function computes from a value. Like uses.h, it follows registers without
// regard to the order of instructions.
#ifndef PTXRUN_CPU_TOOLS_RACES_SLICE_H
#define PTXRUN_CPU_TOOLS_RACES_SLICE_H

#include "ptx/parse/effect.h"

// A flag for each instruction of the body: whether its operands or its guard come from `source`.
const bool *slice_dependents(const PtxBody *body, const PtxInstruction *source, Arena *arena);
// Whether what a store writes is computed from anything that was loaded, or that a call returned.
bool slice_stores_loaded_data(const PtxBody *body, const PtxInstruction *store);

#endif
