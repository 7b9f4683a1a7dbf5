// atom and red. Lanes take their turns in rising order.
#include "cpu/ops/memory/atomic.h"

#include <string.h>

#include "cpu/machine/access.h"
#include "cpu/machine/findings.h"
#include "cpu/machine/warp.h"
#include "cpu/machine/warp_addresses.h"
#include "cpu/numeric/ieee.h"
#include "cpu/ops/arithmetic/arithmetic.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"

// After the address come, for each element, its result, its operand and the new value of a cas.
enum { RESULT_OF = 0, VALUE_OF = 1, SWAP_OF = 2, OPERANDS_AN_ELEMENT = 3, ADDRESS = 1 };

// What the mode holds.
typedef struct Atomic {
    uint8_t space;
    uint8_t operation;
    uint8_t type;
    uint8_t count : 7;
    bool keeps_subnormals : 1;
} Atomic;

static uint64_t combine_floats(Atomic atomic, bool is_global, uint64_t old, uint64_t value)
{
    if (atomic.type == PTX_F32) {
        // The adders of the L2 cache flush subnormals; shared memory goes through the usual one.
        uint32_t mode = is_global && !atomic.keeps_subnormals ? MODE_FTZ : 0;
        return f32_finish(f32_source((uint32_t)old, mode) + f32_source((uint32_t)value, mode),
                          mode);
    }
    if (atomic.type == PTX_F64) {
        double a = f64_value(old), b = f64_value(value);
        // The L2 cache passes a NaN on as it is.
        if (is_global && isunordered(a, b))
            return isnan(b) ? value : old;
        return f64_result(a + b, a, b, 0);
    }
    Operation operation = atomic.operation == ADD   ? OP_ADD
                          : atomic.operation == MIN ? OP_MIN
                                                    : OP_MAX;
    return half_reduce(operation, atomic.type, (uint32_t)old, (uint32_t)value);
}

static inline bool is_less(PtxType type, uint64_t a, uint64_t b)
{
    return type == PTX_S32   ? (int32_t)a < (int32_t)b
           : type == PTX_S64 ? (int64_t)a < (int64_t)b
                             : a < b;
}

// The operands have no bits above their size, and those of the result are dropped.
static inline uint64_t combine(Atomic atomic, bool is_global, uint64_t old, uint64_t value,
                               uint64_t swap)
{
    if (atomic.type >= PTX_F16 && atomic.operation < EXCH)
        return combine_floats(atomic, is_global, old, value);
    switch ((Update)atomic.operation) {
    case ADD:
        return old + value;
    case AND:
        return old & value;
    case OR:
        return old | value;
    case XOR:
        return old ^ value;
    case INC:
        return old >= value ? 0 : old + 1;
    case DEC:
        return old == 0 || old > value ? value : old - 1;
    case MIN:
    case MAX:
        return is_less(atomic.type, old, value) == (atomic.operation == MIN) ? old : value;
    case EXCH:
        return value;
    default:
        return old == value ? swap : old;
    }
}

// Each returns the old value, and notes whether the new one differs. Only global memory is shared
// between host threads.
#define DEFINE_UPDATE(name, Word)                                                                  \
    static inline uint64_t name(void *at, Atomic atomic, bool is_global, uint64_t value,           \
                                uint64_t swap, bool *has_changed)                                  \
    {                                                                                              \
        __typeof__((Word)0) *word = at, old = __atomic_load_n(word, __ATOMIC_ACQUIRE), updated;    \
        do {                                                                                       \
            updated = (Word)combine(atomic, is_global, old, (Word)value, swap);                    \
        } while (is_global && updated != old &&                                                    \
                 !__atomic_compare_exchange_n(word, &old, updated, true, __ATOMIC_ACQ_REL,         \
                                              __ATOMIC_ACQUIRE));                                  \
        if (!is_global)                                                                            \
            *word = updated;                                                                       \
        *has_changed |= updated != old;                                                            \
        return old;                                                                                \
    }
DEFINE_UPDATE(update16, uint16_t)
DEFINE_UPDATE(update32, uint32_t)
DEFINE_UPDATE(update64, uint64_t)

void reduce_into(uint8_t *to, const uint8_t *from, size_t size, Reduction reduction)
{
    if (reduction.type == PTX_NO_TYPE) {
        memmove(to, from, size);
        return;
    }
    Atomic atomic = {PTX_GLOBAL, (uint8_t)reduction.update, (uint8_t)reduction.type, 1,
                     !reduction.flushes};
    unsigned step = data_bits(reduction.type) / 8;
    bool has_changed = false;
    for (size_t at = 0; at < size; at += step) {
        uint64_t value = 0;
        memcpy(&value, from + at, step);
        (step == 4   ? update32
         : step == 8 ? update64
                     : update16)(to + at, atomic, true, value, 0, &has_changed);
    }
}

static inline void *element_operand(Warp *warp, const Instruction *instruction, unsigned element,
                                    unsigned which)
{
    // The address is operand 1, so that the first result is operand 0.
    unsigned index = element * OPERANDS_AN_ELEMENT + which;
    return OPERAND(index == 0 ? 0 : index + ADDRESS);
}

// Returns false for a cas that failed.
static inline bool update_lane(Warp *warp, const Instruction *instruction, Atomic atomic,
                               unsigned size, unsigned lane, uint8_t *at, bool is_global,
                               bool *has_changed)
{
    Width width = size == 8 ? WIDTH_PAIR : WIDTH_WORD;
    uint64_t old[8] = {0};
    uint64_t expected = lane_value(element_operand(warp, instruction, 0, VALUE_OF), width, lane);
    for (unsigned i = 0; at && i < atomic.count; i++, at += size) {
        uint64_t value = lane_value(element_operand(warp, instruction, i, VALUE_OF), width, lane);
        uint64_t swap = lane_value(element_operand(warp, instruction, i, SWAP_OF), width, lane);
        old[i] = size == 4   ? update32(at, atomic, is_global, value, swap, has_changed)
                 : size == 8 ? update64(at, atomic, is_global, value, swap, has_changed)
                             : update16(at, atomic, is_global, value, swap, has_changed);
    }
    for (unsigned i = 0; i < atomic.count; i++)
        set_lane_value(element_operand(warp, instruction, i, RESULT_OF), width, lane, old[i]);
    return atomic.operation != CAS || old[0] == (size == 2 ? (uint16_t)expected : expected);
}

static void note_outcome(Warp *warp, const Instruction *instruction, PtxSpace space,
                         uint64_t address, bool has_changed)
{
    if (has_changed)
        warp_note_change(warp);
    if (!instruction->origin->ignores_result)
        warp_note_poll(warp, space, address);
}

static bool is_counting(Update operation, PtxType type)
{
    return type < PTX_F16 && (operation == ADD || operation == INC || operation == DEC);
}

static void note_counting(Warp *warp, const Instruction *instruction, Atomic atomic, Lanes lanes)
{
    const void *values = element_operand(warp, instruction, 0, VALUE_OF);
    FOR_EACH_LANE (lane, lanes) {
        uint32_t value = (uint32_t)lane_value(values, data_width(atomic.type), lane);
        warp->attempts.added[lane] += atomic.operation == ADD   ? value
                                      : atomic.operation == INC ? 1
                                                                : -1U;
        warp->attempts.adders |= (Lanes)(value != 0) << lane;
    }
}

// The hardware has no such atomic, and the code that ptxas puts in its place is wrong.
static void warn_of_remote_pair(const Access *access, unsigned lane, const Place *place)
{
    if (place->space == PTX_SHARED && place->window->block != access->warp->block)
        report_warning(
            access->warp, access->instruction, lane,
            "with CUDA 13.0, a GPU adds f16x2 and bf16x2 to another block's shared memory "
            "as if they were integers, and not atomically; add each half by itself");
}

VECTORIZED HANDLER(update_atomically)
{
    Atomic atomic;
    memcpy(&atomic, &instruction->mode, sizeof atomic);
    unsigned size = data_bits(atomic.type) / 8;
    Access access = {warp,          instruction,   atomic.space, size * atomic.count,
                     .reads = true, .writes = true};
    const LaneU64 *addresses = OPERAND(ADDRESS);
    uint64_t first = addresses[lowest_lane(lanes)];
    if (warp->attempts.has_begun && is_counting(atomic.operation, atomic.type))
        note_counting(warp, instruction, atomic, lanes);
    WarpAddresses resolved;
    bool is_regular = addresses_resolve(&access, lanes, addresses, WIDTH_PAIR, 0, &resolved);
    if (is_regular)
        addresses_begin_access(&access, lanes, &resolved, NULL);
    bool has_changed = false;
    Lanes wrote = 0;
    FOR_EACH_LANE (lane, lanes) {
        PtxSpace space = atomic.space == PTX_GENERIC ? space_of(addresses[lane]) : atomic.space;
        Place place;
        uint8_t *at = is_regular ? resolved.first + resolved.deltas[lane]
                                 : access_begin(&access, lane, addresses[lane], NULL, &place);
        bool writes = update_lane(warp, instruction, atomic, size, lane, at, space == PTX_GLOBAL,
                                  &has_changed);
        wrote |= (Lanes)writes << lane;
        if (!at || is_regular)
            continue;
        access_end(&access, lane, &place, writes);
        if (is_pair_type(atomic.type))
            warn_of_remote_pair(&access, lane, &place);
    }
    if (is_regular)
        addresses_end_access(&access, lanes, &resolved, wrote);
    note_outcome(warp, instruction, atomic.space, first, has_changed);
}

// exch and cas of 128 bits, as two elements. They are atomic among the strong accesses of that
// size.
HANDLER(swap_wide)
{
    Atomic atomic;
    memcpy(&atomic, &instruction->mode, sizeof atomic);
    Access access = {warp, instruction, atomic.space, 16, .reads = true, .writes = true};
    const LaneU64 *addresses = OPERAND(ADDRESS);
    uint64_t first = addresses[lowest_lane(lanes)];
    bool has_changed = false;
    FOR_EACH_LANE (lane, lanes) {
        uint64_t old[2] = {0}, value[2], swap[2];
        for (unsigned i = 0; i < 2; i++) {
            value[i] = ((LaneU64 *)element_operand(warp, instruction, i, VALUE_OF))[lane];
            swap[i] = ((LaneU64 *)element_operand(warp, instruction, i, SWAP_OF))[lane];
        }
        Place place;
        pthread_mutex_lock(&warp->block->grid->wide_lock);
        uint8_t *at = access_begin(&access, lane, addresses[lane], NULL, &place);
        if (at) {
            memcpy(old, at, sizeof old);
            bool writes = atomic.operation == EXCH || memcmp(old, value, sizeof old) == 0;
            if (writes)
                memcpy(at, swap, sizeof swap);
            has_changed |= memcmp(old, at, sizeof old) != 0;
            access_end(&access, lane, &place, writes);
        }
        pthread_mutex_unlock(&warp->block->grid->wide_lock);
        for (unsigned i = 0; i < 2; i++)
            ((LaneU64 *)element_operand(warp, instruction, i, RESULT_OF))[lane] = old[i];
    }
    note_outcome(warp, instruction, atomic.space, first, has_changed);
}

static bool is_supported(Update operation, PtxType type, unsigned count)
{
    unsigned bits = data_bits(type);
    if (is_half_type(type))
        return (operation == ADD || operation == MIN || operation == MAX) && bits * count <= 128;
    if (type == PTX_F32 || type == PTX_F64)
        return operation == ADD ? bits * count <= 128 : operation >= EXCH && count == 1;
    bool has_size = bits == 32 || bits == 64 || (bits >= 16 && operation >= EXCH);
    return count == 1 && has_size && type < PTX_F16 && !is_pair_type(type);
}

static Register element_register(Decoder *decoder, unsigned index, unsigned element, PtxType type,
                                 Role role)
{
    return type == PTX_B128      ? half_register(decoder, index, element)
           : role == ROLE_RESULT ? result_part(decoder, index, element, type)
                                 : source_part(decoder, index, element, type);
}

static void add_operands(Decoder *decoder, Atomic atomic, bool has_result)
{
    PtxType type = atomic.type;
    unsigned value = has_result ? 2 : 1, swap = atomic.operation == CAS ? value + 1 : value;
    if (type != PTX_B128 && operand_parts(decoder, value) != atomic.count)
        reject_invalid(decoder, "the operands of %s do not match", decoder->now.ptx->mnemonic);
    for (unsigned i = 0; i < atomic.count; i++) {
        bool is_kept = has_result && use_operand(decoder, 0) &&
                       use_operand(decoder, 0)->kind != PTX_OPERAND_SINK;
        add_operand(decoder, RESULT(is_kept ? element_register(decoder, 0, i, type, ROLE_RESULT)
                                            : new_register(decoder, data_width(type))));
        if (i == 0)
            add_address(decoder, value - 1, atomic.space);
        add_operand(decoder, SOURCE(element_register(decoder, value, i, type, ROLE_SOURCE)));
        add_operand(decoder, SOURCE(element_register(decoder, swap, i, type, ROLE_SOURCE)));
    }
}

static void note_read(void *is_read, const PtxRegister *reg, unsigned role)
{
    ((bool *)is_read)[reg->index] |= (role & PTX_ROLE_READ) != 0;
}

static bool uses_result(Decoder *decoder)
{
    const PtxBody *body = decoder->body;
    if (!decoder->read_registers) {
        bool *is_read = ARENA_ARRAY(&decoder->draft.arena, bool, body->registers.count);
        for (size_t i = 0; i < body->instructions.count; i++)
            ptx_visit_registers(&body->instructions.items[i], note_read, is_read);
        decoder->read_registers = is_read;
    }
    const PtxOperand *result = use_operand(decoder, 0);
    return decoder_op(decoder) == PTX_OP_ATOM && result && result->kind == PTX_OPERAND_REGISTER &&
           decoder->read_registers[result->reg->index];
}

// atom and red
void decode_atomic(Decoder *decoder)
{
    Consistency consistency = take_consistency(decoder);
    PtxSpace space = take_space(decoder);
    int operation = take_choice(decoder, UPDATES);
    take_modifier(decoder, "noftz");
    take_cache_hints(decoder);
    unsigned count = take_vector(decoder);
    PtxType type = take_type(decoder);
    if (operation < 0 || !is_supported((Update)operation, type, count))
        return;

    if (is_counting((Update)operation, type) && uses_result(decoder)) {
        end_segment(decoder, EXIT_JUMP, NULL, 0);
        decoder->is_attempt = true;
    }
    Atomic atomic = {(uint8_t)space, (uint8_t)operation, (uint8_t)type,
                     .count = (type == PTX_B128 ? 2 : count) & 15};
    add_operands(decoder, atomic, decoder_op(decoder) == PTX_OP_ATOM);
    uint32_t mode;
    memcpy(&mode, &atomic, sizeof mode);
    emit_release(decoder, consistency);
    emit(decoder, type == PTX_B128 ? swap_wide : update_atomically, mode);
}
