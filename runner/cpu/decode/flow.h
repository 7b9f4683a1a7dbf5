// The basic blocks of a function, in the order that lets diverged lanes meet again.
#ifndef PTXRUN_CPU_DECODE_FLOW_H
#define PTXRUN_CPU_DECODE_FLOW_H

#include "ptx/analysis/cfg.h"

#define NO_BLOCK PTX_NO_BLOCK

typedef struct BasicBlock {
    uint32_t first; // its statements, from `first` up to `end`; there may be none
    uint32_t end;
    // Positions in the order. First the block that it falls into, or NO_BLOCK; then the targets of
    // its last statement.
    uint32_t *successors;
    uint32_t successor_count;
} BasicBlock;

typedef struct Flow {
    BasicBlock *blocks;
    uint32_t count;
} Flow;

// Lists the blocks that can be reached: each after all that lead to it, back edges apart, and each
// loop in one piece. Compilers do neither; they put cold blocks after the `ret`.
bool flow_order(const PtxBody *body, Arena *arena, Flow *flow, Error *error);

#endif
