#include "cpu/machine/special.h"

#include <string.h>

#include "cpu/machine/machine.h"

typedef enum Meaning {
    THREAD_INDEX,
    BLOCK_SIZE,
    BLOCK_INDEX,
    GRID_SIZE,
    LANE,
    LANES_EQUAL,
    LANES_UP_TO,
    LANES_BELOW,
    LANES_FROM,
    LANES_ABOVE,
    WARP_INDEX,
    MULTIPROCESSOR,
    DYNAMIC_SHARED,
    TOTAL_SHARED,
    WORKSPACE,
    RESERVED_SHARED,
    FIXED,
    CYCLES,
    NANOSECONDS,
} Meaning;

enum { AXIS_BITS = 2, CYCLES_A_STATEMENT = 4 };

static const struct {
    const char *name;
    Meaning meaning;
    uint32_t value; // for a half of a 64-bit value, the shift
} SPECIALS[] = {
    {"%tid", THREAD_INDEX, 0},
    {"%ntid", BLOCK_SIZE, 0},
    {"%ctaid", BLOCK_INDEX, 0},
    {"%nctaid", GRID_SIZE, 0},
    {"%laneid", LANE, 0},
    {"%lanemask_eq", LANES_EQUAL, 0},
    {"%lanemask_le", LANES_UP_TO, 0},
    {"%lanemask_lt", LANES_BELOW, 0},
    {"%lanemask_ge", LANES_FROM, 0},
    {"%lanemask_gt", LANES_ABOVE, 0},
    {"%warpid", WARP_INDEX, 0},
    {"%nwarpid", FIXED, 64},
    {"%smid", MULTIPROCESSOR, 0},
    {"%nsmid", FIXED, MULTIPROCESSORS},
    {"%gridid", FIXED, 1},
    {"%dynamic_smem_size", DYNAMIC_SHARED, 0},
    {"%total_smem_size", TOTAL_SHARED, 0},
    {"%clock", CYCLES, 0},
    {"%clock64", CYCLES, 0},
    {"%clock_hi", CYCLES, 32},
    {"%globaltimer", NANOSECONDS, 0},
    {"%globaltimer_lo", NANOSECONDS, 0},
    {"%globaltimer_hi", NANOSECONDS, 32},
    // Cooperative groups find their memory through these.
    {"%envreg1", WORKSPACE, 32},
    {"%envreg2", WORKSPACE, 0},
    {"%reserved_smem_offset_0", RESERVED_SHARED, 0},
    {"%reserved_smem_offset_1", RESERVED_SHARED, 0},
};

static Special find_row(const char *name)
{
    Special row = 0;
    while (row < COUNT_OF(SPECIALS) && !string_equals(SPECIALS[row].name, name))
        row++;
    return row;
}

bool special_has_axes(const char *name)
{
    Special row = find_row(name);
    return row < COUNT_OF(SPECIALS) && SPECIALS[row].meaning <= GRID_SIZE;
}

bool special_varies(Special special)
{
    Meaning meaning = SPECIALS[special >> AXIS_BITS].meaning;
    return meaning == BLOCK_INDEX || meaning == MULTIPROCESSOR;
}

static uint32_t along(Dim3 size, unsigned axis)
{
    return axis == 0 ? size.x : axis == 1 ? size.y : axis == 2 ? size.z : 0;
}

static uint64_t value_in_lane(const Warp *warp, Special special, unsigned lane)
{
    const Block *block = warp->block;
    const Launch *launch = block->grid->launch;
    unsigned axis = special & ((1U << AXIS_BITS) - 1);
    uint32_t value = SPECIALS[special >> AXIS_BITS].value;
    Lanes own = 1U << lane;
    switch (SPECIALS[special >> AXIS_BITS].meaning) {
    case THREAD_INDEX:
        return along(position_in(launch->block, warp->index * WARP_SIZE + lane), axis);
    case BLOCK_SIZE:
        return along(launch->block, axis);
    case BLOCK_INDEX:
        return along(block->position, axis);
    case GRID_SIZE:
        return along(launch->grid, axis);
    case LANE:
        return lane;
    case LANES_EQUAL:
        return own;
    case LANES_UP_TO:
        return own | (own - 1);
    case LANES_BELOW:
        return own - 1;
    case LANES_FROM:
        return ~(own - 1);
    case LANES_ABOVE:
        return ~(own | (own - 1));
    case WARP_INDEX:
        return warp->index;
    case MULTIPROCESSOR:
        return block->index % MULTIPROCESSORS;
    case DYNAMIC_SHARED:
        return launch->shared;
    case TOTAL_SHARED:
        return launch->shared + block->grid->code->static_shared;
    case WORKSPACE:
        return (uint32_t)(block->grid->workspace >> value);
    case CYCLES:
        return block->issued * CYCLES_A_STATEMENT >> value;
    case NANOSECONDS:
        return (uint64_t)(clock_now() * 1e9) >> value;
    default:
        return value;
    }
}

VECTORIZED static void fill_evenly(void *to, Width width, uint64_t value)
{
    if (width == WIDTH_PAIR) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            ((LaneU64 *)to)[lane] = value;
    } else {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            ((LaneU32 *)to)[lane] = (uint32_t)value;
    }
}

void special_fill(Warp *warp, Special special, Width width, void *to)
{
    if (special_varies(special)) {
        fill_evenly(to, width, value_in_lane(warp, special, 0));
        return;
    }
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        set_lane_value(to, width, lane, value_in_lane(warp, special, lane));
}

// The result is a register of the statement's own, so all its lanes may be written.
HANDLER(read_clock)
{
    (void)lanes;
    warp->block->issued++;
    uint64_t now = value_in_lane(warp, instruction->operands[1], 0);
    fill_evenly(OPERAND(0), instruction->mode, now);
}

Register special_register(Decoder *decoder, const char *name, const char *selector, Width width)
{
    Special row = find_row(name);
    int axis = selector ? ptx_selector_lane(selector) : 0;
    if (row == COUNT_OF(SPECIALS)) {
        // Ordinary registers are numbered, and few special ones are.
        bool is_numbered =
            strspn(name + 1, "abcdefghijklmnopqrstuvwxyz") <= 2 && !string_starts_with(name, "%pm");
        if (is_numbered)
            reject_invalid(decoder, "'%s' is not declared", name);
        reject_lacking(decoder, "the special register %s", name);
    } else if (width == WIDTH_PREDICATE || axis < 0 ||
               special_has_axes(name) != (selector != NULL)) {
        reject_invalid(decoder, "%s cannot be read this way", name);
    }
    if (decoder->has_failed)
        return new_register(decoder, width);

    Special special = row << AXIS_BITS | (unsigned)axis;
    decoder->draft.code->reads_workspace |= SPECIALS[row].meaning == WORKSPACE;
    if (SPECIALS[row].meaning == RESERVED_SHARED)
        return constant_register(decoder, reserved_shared_address(decoder), width);
    if (SPECIALS[row].meaning < CYCLES)
        return draft_preset(&decoder->draft,
                            (Preset){.value = special, .kind = PRESET_SPECIAL, .width = width});
    Register now = new_register(decoder, width);
    EMIT_WITH(decoder, read_clock, width, RESULT(now), NUMBER(special));
    return now;
}
