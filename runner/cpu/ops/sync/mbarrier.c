// mbarrier objects, which live in 64 bits of shared memory.
#include <string.h>

#include "cpu/machine/access.h"
#include "cpu/machine/findings.h"
#include "cpu/machine/warp.h"
#include "cpu/ops/memory/async.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"
#include "cpu/tools/order.h"

enum { RESULT_OPERAND, ADDRESS, VALUE };

// The mode: the space, and these above it.
enum {
    SPACE_MASK = 0xF,
    DROPS = 1 << 4,         // the thread leaves the barrier for good
    EXPECTS_BYTES = 1 << 5, // the value is a count of bytes to expect
    COMPLETES_BYTES = 1 << 6,
    ARRIVES = 1 << 7,
    BY_PARITY = 1 << 8,
};

enum {
    MOST_COUNT = (1 << 20) - 1,
    // A wait with a limit would have given up by then.
    WAITS_BEFORE_DEADLOCK = 1 << 20,
};

// The layout is opaque to kernels. So is the state that an arrival returns, which is the same.
typedef struct Mbarrier {
    uint64_t pending : 20;
    uint64_t expected : 20;
    uint64_t bytes : 22; // outstanding, modulo their range
    uint64_t phase : 1;
    uint64_t is_valid : 1;
} Mbarrier;

static Mbarrier as_mbarrier(uint64_t bits)
{
    Mbarrier barrier;
    memcpy(&barrier, &bits, sizeof barrier);
    return barrier;
}

static uint8_t *locate(Warp *warp, const Instruction *instruction, unsigned lane, bool reads,
                       bool writes)
{
    Access access = {warp, instruction, instruction->mode & SPACE_MASK, 8, reads, .writes = writes};
    return access_lane(&access, lane, ((const LaneU64 *)OPERAND(ADDRESS))[lane], NULL);
}

static uint32_t value_of(Warp *warp, const Instruction *instruction, unsigned lane)
{
    return ((const LaneU32 *)OPERAND(VALUE))[lane];
}

// A count of 0 invalidates it.
HANDLER(initialize)
{
    FOR_EACH_LANE (lane, lanes) {
        uint32_t count = value_of(warp, instruction, lane) & MOST_COUNT;
        Mbarrier barrier = {count & MOST_COUNT, count & MOST_COUNT, .is_valid = count > 0};
        uint8_t *at = locate(warp, instruction, lane, false, true);
        if (at)
            memcpy(at, &barrier, sizeof barrier);
    }
}

// NULL where the address is bad, or holds no barrier.
static uint8_t *read_barrier(Warp *warp, const Instruction *instruction, unsigned lane, bool writes,
                             Mbarrier *barrier)
{
    uint8_t *at = locate(warp, instruction, lane, true, writes);
    if (!at)
        return NULL;
    memcpy(barrier, at, sizeof *barrier);
    if (barrier->is_valid)
        return at;
    report_fatal(warp, instruction, lane, FAULT_OTHER, "invalid barrier",
                 "no mbarrier.init has set up this barrier");
    return NULL;
}

static Mbarrier advance(Mbarrier barrier, uint32_t mode, uint32_t value)
{
    uint32_t arrivals = !(mode & ARRIVES) ? 0 : mode & EXPECTS_BYTES ? 1 : value;
    uint32_t bytes = mode & EXPECTS_BYTES ? value : mode & COMPLETES_BYTES ? -value : 0;
    barrier.bytes = (barrier.bytes + bytes) & ((1U << 22) - 1);
    barrier.pending = (barrier.pending - arrivals) & MOST_COUNT;
    if (mode & DROPS)
        barrier.expected = (barrier.expected - arrivals) & MOST_COUNT;
    if (barrier.pending == 0 && barrier.bytes == 0) {
        barrier.pending = barrier.expected;
        barrier.phase = !barrier.phase;
    }
    return barrier;
}

HANDLER(arrive)
{
    FOR_EACH_LANE (lane, lanes) {
        Mbarrier before;
        uint8_t *at = read_barrier(warp, instruction, lane, true, &before);
        if (!at)
            continue;
        Mbarrier after = advance(before, instruction->mode, value_of(warp, instruction, lane));
        memcpy(at, &after, sizeof after);
        memcpy((LaneU64 *)OPERAND(RESULT_OPERAND) + lane, &before, sizeof before);
    }
    warp_note_change(warp);
}

// Kernels wait in a loop of their own. When a block has done little else for very long, and has
// not looked at other memory either, nothing can end the wait.
static void note_idle_wait(Warp *warp, const Instruction *instruction, unsigned lane)
{
    enum { MOST_STATEMENTS_A_WAIT = 256 };
    Block *block = warp->block;
    if (block->issued - block->last_idle_wait > MOST_STATEMENTS_A_WAIT)
        block->idle_waits = 0;
    block->last_idle_wait = block->issued;
    if (++block->idle_waits == WAITS_BEFORE_DEADLOCK)
        report_fatal(warp, instruction, lane, FAULT_DEADLOCK, "deadlock",
                     "the block's threads wait for an mbarrier at which none is left to arrive");
    warp_note_wait(warp, instruction->origin->index);
}

HANDLER(test_wait)
{
    Lanes done = 0;
    FOR_EACH_LANE (lane, lanes) {
        Mbarrier barrier;
        unsigned phase = instruction->mode & BY_PARITY
                             ? value_of(warp, instruction, lane) & 1
                             : as_mbarrier(((const LaneU64 *)OPERAND(VALUE))[lane]).phase;
        if (!read_barrier(warp, instruction, lane, false, &barrier) || barrier.phase != phase)
            done |= 1U << lane;
    }
    if (done)
        order_acquire(warp);
    if (lanes & ~done)
        note_idle_wait(warp, instruction, lowest_lane(lanes & ~done));
    blend_predicate(OPERAND(RESULT_OPERAND), done, lanes);
}

HANDLER(pending_count)
{
    FOR_EACH_LANE (lane, lanes)
        ((LaneU32 *)OPERAND(0))[lane] = as_mbarrier(((const LaneU64 *)OPERAND(1))[lane]).pending;
}

HANDLER(complete_copies)
{
    (void)instruction;
    async_complete(warp, lanes);
}

// Adds the result and the address. `has_result` tells whether the statement names one.
static void add_head(Decoder *decoder, bool has_result, PtxType result, PtxSpace space)
{
    if (has_result)
        add_result(decoder, 0, result);
    else
        add_temporary_result(decoder, result);
    add_address(decoder, has_result, space);
}

static void add_count(Decoder *decoder, unsigned index, uint32_t fallback)
{
    if (index < operand_count(decoder))
        add_source(decoder, index, PTX_U32);
    else
        add_constant(decoder, fallback, PTX_U32);
}

static const Consistency BLOCK_RELEASE = {.releases = true, .is_block_scope = true};

static void decode_arrive(Decoder *decoder, uint32_t mode)
{
    take_modifier(decoder, "noComplete");
    mode |= take_modifier(decoder, "expect_tx") ? EXPECTS_BYTES : 0;
    add_head(decoder, true, PTX_B64, mode & SPACE_MASK);
    add_count(decoder, 2, 1);
    emit_release(decoder, BLOCK_RELEASE);
    emit(decoder, arrive, mode | ARRIVES);
}

static void decode_wait(Decoder *decoder, PtxSpace space)
{
    bool by_parity = take_modifier(decoder, "parity");
    add_head(decoder, true, PTX_PRED, space);
    add_source(decoder, 2, by_parity ? PTX_U32 : PTX_B64);
    if (operand_count(decoder) > 3) // how long it may sleep
        use_operand(decoder, 3);
    emit(decoder, test_wait, space | (by_parity ? BY_PARITY : 0));
}

static void mark_as_synchronising(Decoder *decoder)
{
    decoder->now.origin->strength = STRENGTH_SWAP;
    decoder->now.origin->is_atomic = true;
}

void decode_mbarrier(Decoder *decoder)
{
    enum { ARRIVE, ARRIVE_DROP, TEST_WAIT, TRY_WAIT, INIT, INVAL, EXPECT, COMPLETE, PENDING };
    int action = take_choice(decoder, "arrive arrive_drop test_wait try_wait init inval expect_tx "
                                      "complete_tx pending_count");
    take_consistency(decoder);
    PtxSpace space = take_space(decoder);
    if (take_type(decoder) != PTX_B64 || action < 0)
        return;
    mark_as_synchronising(decoder);
    if (action <= ARRIVE_DROP) {
        decode_arrive(decoder, space | (action == ARRIVE_DROP ? DROPS : 0));
    } else if (action <= TRY_WAIT) {
        decode_wait(decoder, space);
    } else if (action == PENDING) {
        add_result(decoder, 0, PTX_U32);
        add_source(decoder, 1, PTX_B64);
        emit(decoder, pending_count, 0);
    } else {
        add_head(decoder, false, PTX_B64, space);
        add_count(decoder, 1, 0);
        emit(decoder, action <= INVAL ? initialize : arrive,
             space | (action == EXPECT ? EXPECTS_BYTES : COMPLETES_BYTES));
    }
}

// The copies complete at once. Without .noinc, their arrival only undoes the count that they add.
void decode_async_arrive(Decoder *decoder)
{
    bool counts = take_modifier(decoder, "noinc");
    PtxSpace space = take_space(decoder);
    if (!take_modifier(decoder, "arrive") || take_type(decoder) != PTX_B64)
        return;
    mark_as_synchronising(decoder);
    emit(decoder, complete_copies, 0);
    emit_release(decoder, BLOCK_RELEASE);
    add_head(decoder, false, PTX_B64, space);
    add_constant(decoder, counts, PTX_U32);
    emit(decoder, arrive, space | ARRIVES);
}
