#include "ptx/analysis/cfg.h"

enum { MOST_TABLE_EDGES = 1 << 22 };

static bool is_code_label(const PtxOperand *operand)
{
    return operand->kind == PTX_OPERAND_LABEL && operand->label->kind == PTX_LABEL_CODE;
}

// Sets `starts[n]` to 1 where a block starts at instruction n.
static bool mark_starts(const PtxBody *body, uint32_t *starts, Error *error)
{
    uint64_t table_edges = 0;
    starts[0] = starts[body->instructions.count] = 1;
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *instruction = &body->instructions.items[i];
        if (!ptx_ends_block(instruction))
            continue;
        starts[i + 1] = 1;
        const PtxOperand *targets;
        uint32_t count = ptx_branch_targets(instruction, &targets);
        if (count > 1 && (table_edges += count) > MOST_TABLE_EDGES)
            return error && UNAVAILABLE(error, ptx_instruction_location(body->module, instruction),
                                        "ptxrun follows at most %d brx.idx targets in a function",
                                        MOST_TABLE_EDGES);
        for (uint32_t t = 0; t < count; t++) {
            if (is_code_label(&targets[t]))
                starts[targets[t].label->instruction] = 1;
        }
    }
    return true;
}

static void link_block(const PtxBody *body, Arena *arena, PtxCfg *cfg, uint32_t index)
{
    PtxBlock *block = &cfg->blocks[index];
    const PtxInstruction *last =
        block->end > block->first ? &body->instructions.items[block->end - 1] : NULL;
    const PtxOperand *targets = NULL;
    uint32_t count = last ? ptx_branch_targets(last, &targets) : 0;
    bool falls_through = last && (last->guard || !ptx_ends_block(last));
    block->successor_count = count + 1;
    block->successors = ARENA_ARRAY(arena, uint32_t, count + 1);
    block->successors[0] = falls_through ? index + 1 : PTX_NO_BLOCK;
    for (uint32_t t = 0; t < count; t++)
        block->successors[t + 1] = is_code_label(&targets[t])
                                       ? cfg->block_at[targets[t].label->instruction]
                                       : PTX_NO_BLOCK;
    for (uint32_t s = 0; s <= count; s++) {
        if (block->successors[s] != PTX_NO_BLOCK)
            *LIST_ADD(arena, &cfg->blocks[block->successors[s]].predecessors) = index;
    }
}

bool ptx_cfg_build(const PtxBody *body, Arena *arena, PtxCfg *cfg, Error *error)
{
    uint32_t end = (uint32_t)body->instructions.count;
    *cfg = (PtxCfg){.block_at = ARENA_ARRAY(arena, uint32_t, end + 1)};
    if (!mark_starts(body, cfg->block_at, error))
        return false;
    for (uint32_t i = 0; i <= end; i++) {
        cfg->count += cfg->block_at[i];
        cfg->block_at[i] = cfg->count - 1;
    }
    cfg->blocks = ARENA_ARRAY(arena, PtxBlock, cfg->count);
    for (uint32_t i = 0; i <= end; i++) {
        PtxBlock *block = &cfg->blocks[cfg->block_at[i]];
        if (i == 0 || cfg->block_at[i] != cfg->block_at[i - 1])
            block->first = i;
        block->end = MIN_OF(i + 1, end);
    }
    for (uint32_t i = 0; i < cfg->count; i++)
        link_block(body, arena, cfg, i);
    return true;
}
