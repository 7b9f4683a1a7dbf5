// The names of special registers.
#include "cpu/machine/special.h"

#include <string.h>

#include "cpu/decode/statement.h"

static const struct {
    const char *name;
    SpecialKind kind;
    uint32_t argument;
} SPECIALS[] = {
    {"%tid", SPECIAL_THREAD_INDEX, 0},
    {"%ntid", SPECIAL_BLOCK_SIZE, 0},
    {"%ctaid", SPECIAL_BLOCK_INDEX, 0},
    {"%nctaid", SPECIAL_GRID_SIZE, 0},
    {"%clusterid", SPECIAL_CLUSTER_INDEX, 0},
    {"%nclusterid", SPECIAL_CLUSTER_COUNT, 0},
    {"%cluster_ctaid", SPECIAL_BLOCK_IN_CLUSTER, 0},
    {"%cluster_nctaid", SPECIAL_CLUSTER_SIZE, 0},
    {"%cluster_ctarank", SPECIAL_RANK, 0},
    {"%cluster_nctarank", SPECIAL_RANK_COUNT, 0},
    {"%is_explicit_cluster", SPECIAL_HAS_CLUSTERS, 0},
    {"%laneid", SPECIAL_LANE, 0},
    {"%lanemask_eq", SPECIAL_LANES_EQUAL, 0},
    {"%lanemask_le", SPECIAL_LANES_UP_TO, 0},
    {"%lanemask_lt", SPECIAL_LANES_BELOW, 0},
    {"%lanemask_ge", SPECIAL_LANES_FROM, 0},
    {"%lanemask_gt", SPECIAL_LANES_ABOVE, 0},
    {"%warpid", SPECIAL_WARP_INDEX, 0},
    {"%nwarpid", SPECIAL_FIXED, 64},
    {"%smid", SPECIAL_MULTIPROCESSOR, 0},
    {"%nsmid", SPECIAL_FIXED, MULTIPROCESSORS},
    {"%gridid", SPECIAL_FIXED, 1},
    {"%dynamic_smem_size", SPECIAL_DYNAMIC_SHARED, 0},
    {"%total_smem_size", SPECIAL_TOTAL_SHARED, 0},
    {"%aggr_smem_size", SPECIAL_AGGREGATE_SHARED, 0},
    {"%clock", SPECIAL_CYCLES, 0},
    {"%clock64", SPECIAL_CYCLES, 0},
    {"%clock_hi", SPECIAL_CYCLES, 32},
    {"%globaltimer", SPECIAL_NANOSECONDS, 0},
    {"%globaltimer_lo", SPECIAL_NANOSECONDS, 0},
    {"%globaltimer_hi", SPECIAL_NANOSECONDS, 32},
    // Cooperative groups find their memory through these.
    {"%envreg1", SPECIAL_WORKSPACE, 32},
    {"%envreg2", SPECIAL_WORKSPACE, 0},
    {"%reserved_smem_offset_0", SPECIAL_RESERVED_SHARED, 0},
    {"%reserved_smem_offset_1", SPECIAL_RESERVED_SHARED, 0},
};

static size_t find_row(const char *name)
{
    size_t row = 0;
    while (row < COUNT_OF(SPECIALS) && !string_equals(SPECIALS[row].name, name))
        row++;
    return row;
}

bool special_has_axes(const char *name)
{
    size_t row = find_row(name);
    return row < COUNT_OF(SPECIALS) && SPECIALS[row].kind <= SPECIAL_CLUSTER_SIZE;
}

// The result is a register of the statement's own, so all its lanes may be written.
HANDLER(read_clock)
{
    (void)lanes;
    warp->block->issued++;
    Special clock = {instruction->operands[1], instruction->operands[2]};
    set_all_lanes(OPERAND(0), instruction->mode, special_value(warp, clock, 0));
}

Register special_register(Decoder *decoder, const char *name, const char *selector, Width width)
{
    size_t row = find_row(name);
    int axis = selector ? ptx_selector_lane(selector) : 0;
    if (row == COUNT_OF(SPECIALS)) {
        // Ordinary registers are numbered, and few special ones are.
        bool is_numbered =
            strspn(name + 1, "abcdefghijklmnopqrstuvwxyz") <= 2 && !string_starts_with(name, "%pm");
        if (is_numbered)
            reject_invalid(decoder, "'%s' is not declared", name);
        reject_lacking(decoder, "the special register %s", name);
    } else if ((width == WIDTH_PREDICATE) != (SPECIALS[row].kind == SPECIAL_HAS_CLUSTERS) ||
               axis < 0 || special_has_axes(name) != (selector != NULL)) {
        reject_invalid(decoder, "%s cannot be read this way", name);
    }
    if (decoder->has_failed)
        return new_register(decoder, width);

    Special special = {SPECIALS[row].kind, SPECIALS[row].argument + (unsigned)axis};
    decoder->draft.code->reads_workspace |= SPECIALS[row].kind == SPECIAL_WORKSPACE;
    if (SPECIALS[row].kind == SPECIAL_RESERVED_SHARED)
        return reserved_shared_address(decoder, width);
    if (SPECIALS[row].kind < SPECIAL_CYCLES)
        return draft_preset(&decoder->draft, (Preset){special.kind, PRESET_SPECIAL,
                                                      special.argument, .width = width});
    Register now = new_register(decoder, width);
    EMIT_WITH(decoder, read_clock, width, RESULT(now), NUMBER(special.kind),
              NUMBER(special.argument));
    return now;
}
