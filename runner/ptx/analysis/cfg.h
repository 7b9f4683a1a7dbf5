// The control-flow graph of a function's body.
#ifndef PTXRUN_PTX_ANALYSIS_CFG_H
#define PTXRUN_PTX_ANALYSIS_CFG_H

#include "ptx/parse/effect.h"

#define PTX_NO_BLOCK UINT32_MAX

typedef struct PtxBlock {
    uint32_t first; // its instructions, from `first` up to `end`
    uint32_t end;
    // First the block that it falls into, or PTX_NO_BLOCK. Then one for each target of its last
    // instruction, which is PTX_NO_BLOCK where that is not a label.
    uint32_t *successors;
    uint32_t successor_count;
    LIST(uint32_t) predecessors;
} PtxBlock;

// The blocks are in the order of the text, unreachable ones too. The last is empty, and stands for
// the end of the body.
typedef struct PtxCfg {
    PtxBlock *blocks;
    uint32_t count;
    uint32_t *block_at; // for each instruction, and for the end
} PtxCfg;

// Fails only where brx.idx gives the body millions of edges. `error` may be NULL.
bool ptx_cfg_build(const PtxBody *body, Arena *arena, PtxCfg *cfg, Error *error);

#endif
