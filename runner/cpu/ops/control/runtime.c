#include "cpu/ops/control/runtime.h"

#include <inttypes.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/heap.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/printf.h"

static uint32_t word_argument(Warp *warp, const Instruction *instruction, unsigned lane,
                              unsigned word)
{
    return ((const LaneU32 *)OPERAND(word))[lane];
}

static uint64_t wide_argument(Warp *warp, const Instruction *instruction, unsigned lane,
                              unsigned word)
{
    return (uint64_t)word_argument(warp, instruction, lane, word + 1) << 32 |
           word_argument(warp, instruction, lane, word);
}

static void set_result(Warp *warp, const Instruction *instruction, unsigned lane, uint64_t value)
{
    ((LaneU32 *)OPERAND(0))[lane] = (uint32_t)value;
    ((LaneU32 *)OPERAND(1))[lane] = (uint32_t)(value >> 32);
}

HANDLER(run_vprintf)
{
    FOR_EACH_LANE (lane, lanes) {
        Caller caller = {warp, instruction, lane};
        int result = printf_run(&caller, wide_argument(warp, instruction, lane, 0),
                                wide_argument(warp, instruction, lane, 2));
        set_result(warp, instruction, lane, (uint32_t)result);
    }
}

static Place heap_place(const Grid *grid, uint64_t address)
{
    Window *window = windows_find(&grid->memory->global, PTX_GLOBAL, address);
    return (Place){PTX_GLOBAL, address, window, address - window->base};
}

HANDLER(run_malloc)
{
    Grid *grid = warp->block->grid;
    FOR_EACH_LANE (lane, lanes) {
        uint64_t size = wide_argument(warp, instruction, lane, 0);
        uint64_t address = heap_allocate(grid->heap, size);
        if (address) {
            Place place = heap_place(grid, address);
            NOTIFY(grid, allocate, warp, lane, &place, size);
        } else {
            atomic_store(&grid->has_malloc_failed, true);
        }
        set_result(warp, instruction, lane, address);
    }
}

HANDLER(run_free)
{
    Grid *grid = warp->block->grid;
    FOR_EACH_LANE (lane, lanes) {
        uint64_t address = wide_argument(warp, instruction, lane, 0);
        if (!address)
            continue;
        HeapBlock block = heap_find(grid->heap, address);
        if (block.address == address && !block.is_freed) {
            Place place = heap_place(grid, address);
            NOTIFY(grid, deallocate, warp, instruction, lane, &place, block.size);
        }
        if (heap_release(grid->heap, address))
            continue;
        if (block.address == address)
            report_misuse(warp, instruction, lane, "double free",
                          "the heap block of %s has been freed already",
                          byte_size(block.size).text);
        else
            report_misuse(warp, instruction, lane, "invalid free",
                          "0x%" PRIx64 " is not an address that malloc returned", address);
    }
}

// __assertfail(message, file, line, function, character size)
HANDLER(run_assertfail)
{
    Caller caller = {warp, instruction, lowest_lane(lanes)};
    Text detail = {0}, file = {0};
    text_add(&detail, "Assertion `");
    caller_read_string(&caller, wide_argument(warp, instruction, caller.lane, 0), SIZE_MAX,
                       &detail);
    text_add(&detail, "` failed.");
    caller_read_string(&caller, wide_argument(warp, instruction, caller.lane, 2), SIZE_MAX, &file);
    Incident incident = {
        FAULT_ASSERT,
        "failed assertion",
        text_string(&detail),
        .is_fatal = true,
        .source = {text_string(&file), word_argument(warp, instruction, caller.lane, 4), 0},
    };
    report(warp, instruction, caller.lane, &incident);
    text_free(&detail);
    text_free(&file);
}

const RuntimeFunction *runtime_find(const char *name)
{
    static const RuntimeFunction FUNCTIONS[] = {
        {"vprintf", run_vprintf, 4, false},
        {"malloc", run_malloc, 2, true},
        {"free", run_free, 2, true},
        {"__assertfail", run_assertfail, 5, false},
    };
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        if (string_equals(FUNCTIONS[i].name, name))
            return &FUNCTIONS[i];
    }
    return NULL;
}
