#include "cpu/machine/stack.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/warp.h"

enum {
    DEFAULT_LIMIT = 1024, // the driver's
    LARGEST_STACK = 1 << 20,
    // What a recursive call takes beyond its variables. A GPU takes at least as much, so what
    // overflows here overflows there.
    RETURN_ADDRESS_SIZE = 8,
};

typedef struct SavedLane {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
} SavedLane;

typedef struct SavedRegisters {
    SavedLane lanes[WARP_SIZE];
} SavedRegisters;

uint32_t stack_size_for(const Code *code, uint64_t setting)
{
    uint64_t limit =
        code->stack_grows ? MIN_OF(setting ? setting : DEFAULT_LIMIT, LARGEST_STACK) : 0;
    return (uint32_t)MIN_OF(code->frames_size + limit, LARGEST_STACK);
}

static void tell_allocation(Warp *warp, unsigned lane, uint32_t start, uint64_t size)
{
    Place place = {PTX_LOCAL, STACK_BASE + start, &warp->stack,
                   (uint64_t)lane * warp->block->stack_stride + start};
    NOTIFY(warp->block->grid, allocate, warp, lane, &place, size);
}

void stack_reset(Warp *warp)
{
    const Block *block = warp->block;
    const Code *code = block->grid->code;
    uint32_t frame_size = code->functions.items[code->functions.count - 1].frame_size;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        // What an earlier block left there would depend on which host thread ran it.
        memset(warp->stack.bytes + (size_t)lane * block->stack_stride, 0, warp->stack_reached);
        tell_allocation(warp, lane, 0, frame_size);
        warp->stack_top[lane] = frame_size;
    }
    warp->stack_reached = frame_size;
    for (unsigned lane = 0; warp->saved && lane < WARP_SIZE; lane++)
        warp->saved->lanes[lane].size = 0;
}

void stack_free(Warp *warp)
{
    for (unsigned lane = 0; warp->saved && lane < WARP_SIZE; lane++)
        free(warp->saved->lanes[lane].bytes);
    free(warp->saved);
}

uint32_t stack_push(Warp *warp, const Instruction *instruction, unsigned lane, uint64_t size,
                    uint32_t alignment)
{
    uint32_t limit = warp->block->grid->stack_size;
    uint32_t start = (warp->stack_top[lane] + alignment - 1) & -alignment;
    if (size > limit || start + size > limit) {
        report_fatal(warp, instruction, lane, FAULT_STACK_OVERFLOW, "stack overflow",
                     "the thread's stack has %s; `stack` in [module] gives each thread more",
                     byte_size(limit).text);
        return 0;
    }
    warp->stack_top[lane] = start + (uint32_t)size;
    warp->stack_reached = MAX_OF(warp->stack_reached, warp->stack_top[lane]);
    tell_allocation(warp, lane, start, size);
    return STACK_BASE + start;
}

static size_t saved_size(const Function *function)
{
    const SlotRange *ranges = function->registers;
    return 8 * (size_t)ranges[WIDTH_PAIR].count + 4 * (size_t)ranges[WIDTH_WORD].count +
           ranges[WIDTH_PREDICATE].count;
}

static inline uint8_t *exchange_range(Warp *warp, SlotRange range, size_t size, unsigned lane,
                                      uint8_t *saved, bool is_saving)
{
    uint8_t *live = (uint8_t *)slot_at(warp, range.first) + lane * size;
    for (uint32_t i = 0; i < range.count; i++, live += WARP_SIZE * size, saved += size)
        memcpy(is_saving ? saved : live, is_saving ? live : saved, size);
    return saved;
}

static inline void exchange(Warp *warp, const Function *function, unsigned lane, uint8_t *saved,
                            bool is_saving)
{
    saved = exchange_range(warp, function->registers[WIDTH_PAIR], 8, lane, saved, is_saving);
    saved = exchange_range(warp, function->registers[WIDTH_WORD], 4, lane, saved, is_saving);
    SlotRange range = function->registers[WIDTH_PREDICATE];
    LaneU32 *predicates = slot_at(warp, range.first);
    for (uint32_t i = 0; i < range.count; i++) {
        if (is_saving)
            saved[i] = predicates[i] >> lane & 1;
        else
            blend_predicate(&predicates[i], -(Lanes)saved[i], 1U << lane);
    }
}

static bool save_registers(Warp *warp, const Function *function, unsigned lane)
{
    if (!warp->saved)
        warp->saved = memory_alloc(1, sizeof *warp->saved);
    SavedLane *saved = &warp->saved->lanes[lane];
    size_t size = saved->size + saved_size(function);
    if (size > saved->capacity) {
        uint8_t *bytes = realloc(saved->bytes, 2 * size);
        if (!bytes) {
            report_out_of_memory(warp->block);
            return false;
        }
        saved->bytes = bytes;
        saved->capacity = 2 * size;
    }
    exchange(warp, function, lane, saved->bytes + saved->size, true);
    saved->size = size;
    return true;
}

static void restore_registers(Warp *warp, const Function *function, unsigned lane)
{
    SavedLane *saved = &warp->saved->lanes[lane];
    saved->size -= saved_size(function);
    exchange(warp, function, lane, saved->bytes + saved->size, false);
}

static void enter(Warp *warp, const Segment *call, const Function *function, Lanes lanes)
{
    LaneU32 *inside = slot_at(warp, function->inside);
    LaneU32 *return_to = slot_at(warp, function->return_to);
    LaneU32 *frame = slot_at(warp, function->frame);
    LaneU32 *caller_top = slot_at(warp, function->caller_top);
    FOR_EACH_LANE (lane, lanes) {
        bool was_inside = *inside >> lane & 1;
        if (was_inside && !save_registers(warp, function, lane))
            return;
        return_to[lane] = call->next | (was_inside ? WAS_INSIDE : 0);
        caller_top[lane] = warp->stack_top[lane];
        if (was_inside)
            stack_push(warp, &call->control, lane, RETURN_ADDRESS_SIZE, 1);
        if (function->frame_size > 0)
            frame[lane] = stack_push(warp, &call->control, lane, function->frame_size,
                                     function->frame_alignment);
    }
    *inside |= lanes;
    warp_resume(warp, function->entry, lanes);
}

static Lanes lanes_holding(const void *operand, Width width, Lanes lanes, uint64_t value)
{
    Lanes same = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        same |= (Lanes)(lane_value(operand, width, lane) == value) << lane;
    return same & lanes;
}

void stack_call(Warp *warp, const Segment *segment, Lanes lanes)
{
    const Code *code = warp->block->grid->code;
    if (segment->exit == EXIT_CALL) {
        enter(warp, segment, &code->functions.items[segment->target], lanes);
        return;
    }
    const LaneU64 *pointers = operand_at(warp, &segment->control, 0);
    while (lanes) {
        uint64_t address = pointers[lowest_lane(lanes)];
        const Function *function =
            map_get_slice(&code->functions_by_address, (const char *)&address, sizeof address);
        if (!function) {
            report_fatal(warp, &segment->control, lowest_lane(lanes), FAULT_OTHER,
                         "jump to an invalid address", "0x%" PRIx64 " is not a device function",
                         address);
            return;
        }
        Lanes same = lanes_holding(pointers, WIDTH_PAIR, lanes, address);
        enter(warp, segment, function, same);
        lanes &= ~same;
    }
}

void stack_return(Warp *warp, const Segment *segment, Lanes lanes)
{
    const Function *function = &warp->block->grid->code->functions.items[segment->target];
    LaneU32 *inside = slot_at(warp, function->inside);
    const LaneU32 *return_to = slot_at(warp, function->return_to);
    const LaneU32 *caller_top = slot_at(warp, function->caller_top);
    while (lanes) {
        uint32_t target = return_to[lowest_lane(lanes)];
        Lanes same = lanes_holding(return_to, WIDTH_WORD, lanes, target);
        FOR_EACH_LANE (lane, same) {
            warp->stack_top[lane] = caller_top[lane];
            if (target & WAS_INSIDE)
                restore_registers(warp, function, lane);
        }
        if (!(target & WAS_INSIDE))
            *inside &= ~same;
        else
            NOTIFY(warp->block->grid, registers_restored, warp, function, same);
        warp_resume(warp, target & ~WAS_INSIDE, same);
        lanes &= ~same;
    }
}
