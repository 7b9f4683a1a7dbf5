// Recognises `if (level[n] == NONE) { level[n] = depth; changed = true; }`, by which graph searches
// mark a vertex. Any number of threads may pass the test, and all of them leave the same.
#ifndef PTXRUN_CPU_TOOLS_RACES_MARKING_H
#define PTXRUN_CPU_TOOLS_RACES_MARKING_H

#include "ptx/parse/effect.h"

// Whether the load only decides about such stores, and `store` stores the same as the one to the
// load's own address.
bool marking_is_harmless(const PtxBody *body, const PtxInstruction *load,
                         const PtxInstruction *store);

#endif
