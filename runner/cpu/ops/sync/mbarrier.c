// The mbarrier instructions, and cp.async.mbarrier.arrive. The mode of each is its space.
#include "cpu/ops/sync/mbarrier.h"

#include "cpu/machine/findings.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"

enum { RESULT_OPERAND, ADDRESS, VALUE, FLAGS };

enum {
    ARRIVES = 1 << 0,
    DROPS = 1 << 1,
    NO_COMPLETE = 1 << 2,
    EXPECTS_BYTES = 1 << 3, // with this or the next, the value is a count of bytes
    COMPLETES_BYTES = 1 << 4,
    BY_PARITY = 1 << 5,
    ADDS_COUNT = 1 << 6,
};

VECTORIZED static Lanes lanes_at(const LaneU64 *addresses, uint64_t address)
{
    Lanes same = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        same |= LANE_BITS[lane] & -(Lanes)(addresses[lane] == address);
    return same;
}

bool mbarrier_take_use(MbarrierUse *use, Lanes *left, PtxSpace space, const LaneU64 *addresses,
                       bool needs_object)
{
    while (*left) {
        uint64_t address = addresses[lowest_lane(*left)];
        use->lanes = *left & lanes_at(addresses, address);
        *left &= ~use->lanes;
        if (mbarrier_locate(use, space, address, needs_object))
            return true;
    }
    return false;
}

// The same for an instruction of this file.
static bool take_use(MbarrierUse *use, Lanes *left, bool needs_object)
{
    return mbarrier_take_use(use, left, use->instruction->mode,
                             operand_at(use->warp, use->instruction, ADDRESS), needs_object);
}

HANDLER(initialize)
{
    const LaneU32 *counts = OPERAND(VALUE);
    for (MbarrierUse use = {warp, .instruction = instruction}; take_use(&use, &lanes, false);)
        mbarrier_init(&use, counts[lowest_lane(use.lanes)]);
}

HANDLER(invalidate)
{
    for (MbarrierUse use = {warp, .instruction = instruction}; take_use(&use, &lanes, false);)
        mbarrier_invalidate(&use);
}

HANDLER(update)
{
    const LaneU32 *values = OPERAND(VALUE);
    uint32_t flags = instruction->operands[FLAGS];
    MbarrierUpdate updates[WARP_SIZE];
    FOR_EACH_LANE (lane, lanes) {
        int32_t bytes = (int32_t)MIN_OF(values[lane], INT32_MAX);
        updates[lane] = (MbarrierUpdate){
            .arrivals = !(flags & ARRIVES)      ? 0
                        : flags & EXPECTS_BYTES ? 1
                                                : values[lane],
            .bytes = flags & EXPECTS_BYTES     ? bytes
                     : flags & COMPLETES_BYTES ? -bytes
                                               : 0,
            .drops = flags & DROPS,
            .may_not_complete = flags & NO_COMPLETE,
        };
    }
    _Alignas(32) uint64_t states[WARP_SIZE] = {0};
    Lanes all = lanes;
    for (MbarrierUse use = {warp, .instruction = instruction}; take_use(&use, &lanes, true);)
        mbarrier_update(&use, updates, states);
    blend64(OPERAND(RESULT_OPERAND), states, all);
}

HANDLER(test_wait)
{
    Lanes odd = 0, all = lanes, waiting = 0;
    if (instruction->operands[FLAGS] & BY_PARITY) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            odd |= LANE_BITS[lane] & -(((const LaneU32 *)OPERAND(VALUE))[lane] & 1);
    } else {
        FOR_EACH_LANE (lane, lanes)
            odd |= mbarrier_state_parity(((const LaneU64 *)OPERAND(VALUE))[lane]) << lane;
    }
    for (MbarrierUse use = {warp, .instruction = instruction}; take_use(&use, &lanes, true);) {
        if (use.place.window->block != warp->block) {
            report_fatal(warp, instruction, lowest_lane(use.lanes), FAULT_OTHER, "invalid barrier",
                         "a thread can only wait for an mbarrier of its own block");
            break;
        }
        Lanes by_parity[] = {use.lanes & ~odd, use.lanes & odd};
        for (unsigned parity = 0; parity < 2; parity++) {
            use.lanes = by_parity[parity];
            if (use.lanes && !mbarrier_test(&use, parity))
                waiting |= use.lanes;
        }
    }
    blend_predicate(OPERAND(RESULT_OPERAND), ~waiting, all);
}

HANDLER(pending_count)
{
    FOR_EACH_LANE (lane, lanes)
        ((LaneU32 *)OPERAND(0))[lane] = mbarrier_state_pending(((const LaneU64 *)OPERAND(1))[lane]);
}

HANDLER(arrive_after_copies)
{
    for (MbarrierUse use = {warp, .instruction = instruction}; take_use(&use, &lanes, true);) {
        AsyncWork *work =
            async_issue(warp, instruction, use.lanes, ASYNC_ARRIVAL, sizeof *work, NULL);
        mbarrier_await(&use, work, instruction->operands[FLAGS] & ADDS_COUNT);
    }
}

// The statement has a result if `result` is a type, and a value if an operand follows the address.
static void emit_mbarrier(Decoder *decoder, Handler handler, PtxType result, PtxType value,
                          uint32_t flags)
{
    take_consistency(decoder);
    PtxSpace space = take_space(decoder);
    if (take_type(decoder) != PTX_B64)
        return;
    unsigned address = result != PTX_NO_TYPE;
    if (address)
        add_result(decoder, 0, result);
    else
        add_temporary_result(decoder, PTX_B64);
    add_address(decoder, address, space);
    if (address + 1 < operand_count(decoder))
        add_source(decoder, address + 1, value);
    else
        add_constant(decoder, 1, PTX_U32);
    add_operand(decoder, NUMBER(flags));
    emit(decoder, handler, space);
}

void decode_mbarrier_init(Decoder *decoder)
{
    bool is_init = take_choice(decoder, "init inval") == 0;
    emit_mbarrier(decoder, is_init ? initialize : invalidate, PTX_NO_TYPE, PTX_U32, 0);
}

void decode_mbarrier_arrive(Decoder *decoder)
{
    uint32_t flags = take_choice(decoder, "arrive arrive_drop") == 0 ? ARRIVES : ARRIVES | DROPS;
    flags |= take_modifier(decoder, "noComplete") ? NO_COMPLETE : 0;
    flags |= take_modifier(decoder, "expect_tx") ? EXPECTS_BYTES : 0;
    emit_mbarrier(decoder, update, PTX_B64, PTX_U32, flags);
}

void decode_mbarrier_tx(Decoder *decoder)
{
    bool expects = take_choice(decoder, "expect_tx complete_tx") == 0;
    emit_mbarrier(decoder, update, PTX_NO_TYPE, PTX_U32, expects ? EXPECTS_BYTES : COMPLETES_BYTES);
}

void decode_mbarrier_wait(Decoder *decoder)
{
    take_choice(decoder, "test_wait try_wait");
    bool by_parity = take_modifier(decoder, "parity");
    if (operand_count(decoder) > 3) // how long it may sleep
        use_operand(decoder, 3);
    emit_mbarrier(decoder, test_wait, PTX_PRED, by_parity ? PTX_U32 : PTX_B64,
                  by_parity ? BY_PARITY : 0);
}

void decode_mbarrier_pending_count(Decoder *decoder)
{
    take_modifier(decoder, "pending_count");
    add_result(decoder, 0, PTX_U32);
    add_source(decoder, 1, take_type(decoder));
    emit(decoder, pending_count, 0);
}

void decode_cp_async_arrive(Decoder *decoder)
{
    take_opcode_words(decoder);
    emit_mbarrier(decoder, arrive_after_copies, PTX_NO_TYPE, PTX_U32,
                  take_modifier(decoder, "noinc") ? 0 : ADDS_COUNT);
}
