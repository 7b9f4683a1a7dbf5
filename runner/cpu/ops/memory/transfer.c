// The handlers of ld and st, which most kernels spend most of their time in. Each access takes the
// first of these ways that fits it:
// 1. By a survey: a load through the same register as one before it reuses what that one found.
// 2. By halves: each half of a whole warp reads one scalar, or accesses consecutive ones.
// 3. By offsets from the first lane: the lanes all lie in one object, in any order.
// 4. Lane by lane, which is also where every fault is found.
#include "cpu/ops/memory/transfer.h"

#include <string.h>

#include "cpu/decode/moves.h"
#include "cpu/machine/warp_addresses.h"

// The first element comes first, to have its spare lanes; the others follow the offset.
enum { FIRST_ELEMENT, ADDRESS, OFFSET, MORE_ELEMENTS };

static inline void *element_operand(Warp *warp, const Instruction *instruction, unsigned element)
{
    return OPERAND(element == 0 ? FIRST_ELEMENT : MORE_ELEMENTS + element - 1);
}

ADDRESSES_FUNCTION uint64_t lane_address(Warp *warp, const Instruction *instruction, Width width,
                                         unsigned lane)
{
    uint64_t address = lane_value(OPERAND(ADDRESS), width, lane) +
                       (uint64_t)(int64_t)(int32_t)instruction->operands[OFFSET];
    return width == WIDTH_PAIR ? address : (uint32_t)address;
}

ADDRESSES_FUNCTION void load_element(void *to, unsigned lane, const uint8_t *from, unsigned size)
{
    uint64_t value = 0;
    memcpy(&value, from, size);
    set_lane_value(to, size == 8 ? WIDTH_PAIR : WIDTH_WORD, lane, value);
}

ADDRESSES_FUNCTION void store_element(uint8_t *to, const void *from, unsigned lane, unsigned size)
{
    uint64_t value = lane_value(from, size == 8 ? WIDTH_PAIR : WIDTH_WORD, lane);
    memcpy(to, &value, size);
}

static void load_by_lane(const Access *access, Lanes lanes)
{
    static const uint8_t ZEROS[LARGEST_ACCESS];
    Warp *warp = access->warp;
    const Instruction *instruction = access->instruction;
    LoadStoreForm transfer = transfer_of(instruction);
    FOR_EACH_LANE (lane, lanes) {
        uint64_t address = lane_address(warp, instruction, transfer.address_width, lane);
        Place place;
        const uint8_t *from = access_begin(access, lane, address, NULL, &place);
        for (unsigned i = 0; i < transfer.count; i++)
            load_element(element_operand(warp, instruction, i), lane,
                         (from ? from : ZEROS) + i * transfer.element_size, transfer.element_size);
        if (from)
            access_end(access, lane, &place, false);
    }
}

static void store_by_lane(const Access *access, Lanes lanes)
{
    Warp *warp = access->warp;
    const Instruction *instruction = access->instruction;
    LoadStoreForm transfer = transfer_of(instruction);
    FOR_EACH_LANE (lane, lanes) {
        uint8_t data[LARGEST_ACCESS];
        for (unsigned i = 0; i < transfer.count; i++)
            store_element(data + i * transfer.element_size, element_operand(warp, instruction, i),
                          lane, transfer.element_size);
        uint64_t address = lane_address(warp, instruction, transfer.address_width, lane);
        Place place;
        uint8_t *to = access_begin(access, lane, address, data, &place);
        if (!to)
            continue;
        memcpy(to, data, access->size);
        access_end(access, lane, &place, true);
    }
}

// Two runs of memory, one for each half of the warp.
typedef struct Halves {
    uint8_t *low;
    uint8_t *high;
    uint64_t before; // bytes by which both could move and stay in their window
    uint64_t after;
    Window *window;
} Halves;

ADDRESSES_FUNCTION Halves halves_of(const WarpAddresses *resolved, unsigned offset)
{
    return (Halves){.low = resolved->first + offset,
                    .high = resolved->first + offset + resolved->deltas[HALF_WARP]};
}

// Half a warp's elements of 4 or 8 bytes, which lie in a register as they do in memory.
ADDRESSES_FUNCTION void copy_half(void *to, const void *from, unsigned size)
{
    for (unsigned i = 0; i < HALF_WARP * size / sizeof(EightWords); i++)
        ((EightWords *)to)[i] = ((const EightWords *)from)[i];
}

// `stride` is the distance from lane to lane: 0 or the size.
ADDRESSES_FUNCTION void load_half(void *restrict to, unsigned first_lane,
                                  const uint8_t *restrict from, unsigned stride, unsigned size)
{
    if (stride >= 4) {
        copy_half((uint8_t *)to + first_lane * size, from, size);
        return;
    }
    if (stride > 0) {
        for (unsigned lane = 0; lane < HALF_WARP; lane++)
            load_element(to, first_lane + lane, from + lane * stride, size);
        return;
    }
    uint64_t value = 0;
    memcpy(&value, from, size);
    if (size == 8) {
        FourPairs *pairs = (FourPairs *)to + first_lane / 4;
        pairs[0] = pairs[1] = pairs[2] = pairs[3] = (FourPairs){0} + value;
    } else {
        EightWords *words = (EightWords *)to + first_lane / 8;
        words[0] = words[1] = (EightWords){0} + (uint32_t)value;
    }
}

ADDRESSES_FUNCTION void load_halves(void *to, Halves from, unsigned stride, unsigned size)
{
    load_half(to, 0, from.low, stride, size);
    load_half(to, HALF_WARP, from.high, stride, size);
}

ADDRESSES_FUNCTION void load_by_offsets(Warp *warp, const Instruction *instruction, Lanes lanes,
                                        Width width, unsigned size, unsigned count)
{
    Access access = {warp, instruction, transfer_of(instruction).space, size * count,
                     .reads = true};
    WarpAddresses resolved;
    if (!addresses_resolve(&access, lanes, OPERAND(ADDRESS), width,
                           (int32_t)instruction->operands[OFFSET], &resolved)) {
        load_by_lane(&access, lanes);
        return;
    }
    addresses_begin_access(&access, lanes, &resolved, NULL);
    for (unsigned i = 0; i < count; i++) {
        void *to = element_operand(warp, instruction, i);
        const uint8_t *first = resolved.first + i * size;
        if (resolved.pattern == PATTERN_UNIFORM) {
            load_halves(to, halves_of(&resolved, i * size), 0, size);
        } else if (resolved.pattern == PATTERN_CONTIGUOUS && count == 1) {
            load_halves(to, halves_of(&resolved, 0), size, size);
        } else if (lanes == ALL_LANES) {
            for (unsigned lane = 0; lane < WARP_SIZE; lane++)
                load_element(to, lane, first + resolved.deltas[lane], size);
        } else {
            FOR_EACH_LANE (lane, lanes)
                load_element(to, lane, first + resolved.deltas[lane], size);
        }
    }
    addresses_end_access(&access, lanes, &resolved, 0);
}

ADDRESSES_FUNCTION void store_half(uint8_t *restrict to, const void *restrict from,
                                   unsigned first_lane, unsigned size)
{
    if (size >= 4) {
        copy_half(to, (const uint8_t *)from + first_lane * size, size);
        return;
    }
    for (unsigned lane = 0; lane < HALF_WARP; lane++)
        store_element(to + lane * size, from, first_lane + lane, size);
}

ADDRESSES_FUNCTION void store_halves(Halves to, const void *from, unsigned size)
{
    store_half(to.low, from, 0, size);
    store_half(to.high, from, HALF_WARP, size);
}

ADDRESSES_FUNCTION void begin_observed_store(const Access *access, Lanes lanes,
                                             const WarpAddresses *resolved, unsigned size,
                                             unsigned count)
{
    uint8_t values[WARP_SIZE * LARGEST_ACCESS];
    const void *stored = element_operand(access->warp, access->instruction, 0);
    if (count > 1 || size < 4) {
        for (unsigned i = 0; i < count; i++) {
            const void *from = element_operand(access->warp, access->instruction, i);
            for (unsigned lane = 0; lane < WARP_SIZE; lane++)
                store_element(values + (lane * count + i) * size, from, lane, size);
        }
        stored = values;
    }
    addresses_begin_access(access, lanes, resolved, stored);
}

ADDRESSES_FUNCTION void store_by_offsets(Warp *warp, const Instruction *instruction, Lanes lanes,
                                         Width width, unsigned size, unsigned count)
{
    Access access = {warp, instruction, transfer_of(instruction).space, size * count,
                     .writes = true};
    WarpAddresses resolved;
    if (!addresses_resolve(&access, lanes, OPERAND(ADDRESS), width,
                           (int32_t)instruction->operands[OFFSET], &resolved)) {
        store_by_lane(&access, lanes);
        return;
    }
    if (is_observed(warp))
        begin_observed_store(&access, lanes, &resolved, size, count);
    if (resolved.pattern == PATTERN_CONTIGUOUS && count == 1) {
        store_halves(halves_of(&resolved, 0), OPERAND(FIRST_ELEMENT), size);
    } else {
        for (unsigned i = 0; i < count; i++) {
            const void *from = element_operand(warp, instruction, i);
            FOR_EACH_LANE (lane, lanes)
                store_element(resolved.first + resolved.deltas[lane] + i * size, from, lane, size);
        }
    }
    addresses_end_access(&access, lanes, &resolved, lanes);
}

// The commonest case of all, without a WarpAddresses: a whole warp, scalars, and a pattern. Each
// such path is compiled twice, by a constant `tells`. The copy that tells no observer is tried
// first, and an observed block makes it fail by a count of 0, so that it needs no test of its own.
ADDRESSES_FUNCTION bool find_halves(Warp *warp, const Instruction *instruction, Width width,
                                    unsigned stride, unsigned size, bool tells, Halves *halves)
{
    const Shortcut *shortcut = &warp->block->shortcuts[transfer_of(instruction).space];
    uint64_t low = lane_address(warp, instruction, width, 0);
    uint64_t high = lane_address(warp, instruction, width, HALF_WARP);
    uint64_t index = (low - shortcut->start) >> shortcut->shift;
    if (index >= (tells ? shortcut->count : shortcut->unobserved_count) ||
        (low | high) & (size - 1))
        return false;
    Window *window = &shortcut->windows[index];
    uint64_t length = (HALF_WARP - 1) * stride + size;
    low -= window->base;
    high -= window->base;
    if (window->heap || length > window->size || MAX_OF(low, high) > window->size - length ||
        !addresses_have_stride(OPERAND(ADDRESS), width, stride))
        return false;
    *halves = (Halves){window->bytes + low, window->bytes + high, MIN_OF(low, high),
                       window->size - length - MAX_OF(low, high), window};
    return true;
}

// Fails where the access needs the general path.
ADDRESSES_FUNCTION bool tell_halves(Warp *warp, const Instruction *instruction, Halves halves,
                                    unsigned size, AccessPattern pattern, const void *stored)
{
    ptrdiff_t gap = halves.high - halves.low;
    if (is_strong(instruction->origin) || gap > INT32_MAX / 2 || gap < INT32_MIN ||
        (stored && size < 4))
        return false;
    PtxSpace space = transfer_of(instruction).space;
    Access access = {warp, instruction, space, size, !stored, .writes = stored != NULL};
    int32_t deltas[HALF_WARP + 1];
    deltas[HALF_WARP] = (int32_t)gap;
    uint64_t offset = (uint64_t)(halves.low - halves.window->bytes);
    Place place = {MAX_OF(space, PTX_GLOBAL), halves.window->base + offset, halves.window, offset};
    AccessEvent event = {&access, ALL_LANES, place, deltas, pattern, stored};
    NOTIFY(warp->block->grid, access, &event);
    return true;
}

ADDRESSES_FUNCTION bool load_found_halves(Warp *warp, const Instruction *instruction, Halves halves,
                                          unsigned stride, unsigned size, bool tells)
{
    AccessPattern pattern = stride ? PATTERN_CONTIGUOUS : PATTERN_UNIFORM;
    if (tells && !tell_halves(warp, instruction, halves, size, pattern, NULL))
        return false;
    load_halves(OPERAND(FIRST_ELEMENT), halves, stride, size);
    warp->block->bytes[transfer_of(instruction).space][0] += WARP_SIZE * size;
    return true;
}

ADDRESSES_FUNCTION bool load_by_halves(Warp *warp, const Instruction *instruction, Width width,
                                       unsigned size, bool tells)
{
    const void *addresses = OPERAND(ADDRESS);
    Halves halves;
    if (lane_value(addresses, width, 0) == lane_value(addresses, width, 1))
        return find_halves(warp, instruction, width, 0, size, tells, &halves) &&
               load_found_halves(warp, instruction, halves, 0, size, tells);
    return find_halves(warp, instruction, width, size, size, tells, &halves) &&
           load_found_halves(warp, instruction, halves, size, size, tells);
}

ADDRESSES_FUNCTION bool store_by_halves(Warp *warp, const Instruction *instruction, Width width,
                                        unsigned size, bool tells)
{
    PtxSpace space = transfer_of(instruction).space;
    const void *values = OPERAND(FIRST_ELEMENT);
    Halves halves;
    if (is_read_only(space) || !find_halves(warp, instruction, width, size, size, tells, &halves) ||
        (tells && !tell_halves(warp, instruction, halves, size, PATTERN_CONTIGUOUS, values)))
        return false;
    store_halves(halves, values, size);
    warp->block->bytes[space][1] += WARP_SIZE * size;
    return true;
}

#define SCALAR_HANDLER(name, by_halves, by_offsets, width, size)                                   \
    VECTORIZED HANDLER(name##_otherwise)                                                           \
    {                                                                                              \
        if (!is_observed(warp) || lanes != ALL_LANES ||                                            \
            !by_halves(warp, instruction, width, size, true))                                      \
            by_offsets(warp, instruction, lanes, width, size, 1);                                  \
    }                                                                                              \
    VECTORIZED HANDLER(name)                                                                       \
    {                                                                                              \
        if (lanes != ALL_LANES || !by_halves(warp, instruction, width, size, false))               \
            name##_otherwise(warp, instruction, lanes);                                            \
    }

// For each size of element: scalars by the width of their address, and vectors.
#define TRANSFER_HANDLERS(name, by_halves, by_offsets, size)                                       \
    SCALAR_HANDLER(name##_pair, by_halves, by_offsets, WIDTH_PAIR, size)                           \
    SCALAR_HANDLER(name##_word, by_halves, by_offsets, WIDTH_WORD, size)                           \
    VECTORIZED HANDLER(name##_vector)                                                              \
    {                                                                                              \
        by_offsets(warp, instruction, lanes, WIDTH_PAIR, size, transfer_of(instruction).count);    \
    }
#define TRANSFER_ROW(name)                                                                         \
    {                                                                                              \
        name##_pair, name##_word, name##_vector                                                    \
    }

TRANSFER_HANDLERS(load1, load_by_halves, load_by_offsets, 1)
TRANSFER_HANDLERS(load2, load_by_halves, load_by_offsets, 2)
TRANSFER_HANDLERS(load4, load_by_halves, load_by_offsets, 4)
TRANSFER_HANDLERS(load8, load_by_halves, load_by_offsets, 8)
TRANSFER_HANDLERS(store1, store_by_halves, store_by_offsets, 1)
TRANSFER_HANDLERS(store2, store_by_halves, store_by_offsets, 2)
TRANSFER_HANDLERS(store4, store_by_halves, store_by_offsets, 4)
TRANSFER_HANDLERS(store8, store_by_halves, store_by_offsets, 8)

// An unrolled loop loads through one register at many offsets. So its addresses are surveyed once,
// into a register of the segment's own that those loads have as a further operand.
enum { SURVEY = MORE_ELEMENTS };

typedef struct __attribute__((may_alias)) AddressSurvey {
    uint8_t *low; // the halves at the offset `least`
    uint8_t *high;
    int64_t least;
    uint64_t count; // of the offsets from there on that are sound; 0 where there is no pattern
    uint64_t unobserved_count; // as in Shortcut
    bool is_uniform;
    Window *window;
} AddressSurvey;

VECTORIZED HANDLER(survey_addresses)
{
    AddressSurvey *survey = OPERAND(0);
    LoadStoreForm transfer = transfer_of(instruction);
    Width width = transfer.address_width;
    unsigned size = transfer.element_size;
    bool is_uniform =
        lane_value(OPERAND(ADDRESS), width, 0) == lane_value(OPERAND(ADDRESS), width, 1);
    Halves found;
    if (lanes != ALL_LANES ||
        !find_halves(warp, instruction, width, is_uniform ? 0 : size, size, true, &found)) {
        survey->count = survey->unobserved_count = 0;
        return;
    }
    uint64_t count = found.before + found.after + 1;
    *survey = (AddressSurvey){found.low - found.before,
                              found.high - found.before,
                              (int32_t)instruction->operands[OFFSET] - (int64_t)found.before,
                              count,
                              is_observed(warp) ? 0 : count,
                              is_uniform,
                              found.window};
}

ADDRESSES_FUNCTION bool load_by_survey(Warp *warp, const Instruction *instruction, unsigned size,
                                       bool tells)
{
    const AddressSurvey *survey = OPERAND(SURVEY);
    uint64_t offset = (uint64_t)(int32_t)instruction->operands[OFFSET] - (uint64_t)survey->least;
    if (offset >= (tells ? survey->count : survey->unobserved_count))
        return false;
    Halves halves = {survey->low + offset, survey->high + offset, .window = survey->window};
    return survey->is_uniform ? load_found_halves(warp, instruction, halves, 0, size, tells)
                              : load_found_halves(warp, instruction, halves, size, size, tells);
}

#define SURVEYED_HANDLER(name, scalar, size)                                                       \
    VECTORIZED HANDLER(name##_otherwise)                                                           \
    {                                                                                              \
        if (!load_by_survey(warp, instruction, size, true))                                        \
            (transfer_of(instruction).address_width == WIDTH_PAIR                                  \
                 ? scalar##_pair                                                                   \
                 : scalar##_word)(warp, instruction, lanes);                                       \
    }                                                                                              \
    VECTORIZED HANDLER(name)                                                                       \
    {                                                                                              \
        if (!load_by_survey(warp, instruction, size, false))                                       \
            name##_otherwise(warp, instruction, lanes);                                            \
    }
SURVEYED_HANDLER(load4_surveyed, load4, 4)
SURVEYED_HANDLER(load8_surveyed, load8, 8)

static bool writes_register(const DraftInstruction *instruction, Register id)
{
    for (uint32_t k = 0; k < instruction->operand_count; k++) {
        if (instruction->operands[k].role & ROLE_RESULT && instruction->operands[k].id == id)
            return true;
    }
    return false;
}

// A recent load of the segment with the same mode, through the register as it is now; or NULL.
static const DraftInstruction *find_like_load(const Draft *draft, Register base, uint32_t mode)
{
    enum { FARTHEST = 16 };
    for (size_t back = 1; back <= MIN_OF(draft->instructions.count, FARTHEST); back++) {
        const DraftInstruction *earlier =
            &draft->instructions.items[draft->instructions.count - back];
        if (earlier->is_control || writes_register(earlier, base))
            return NULL;
        if (earlier->dependence == DEPENDS_ON_MEMORY && earlier->mode == mode &&
            earlier->operands[ADDRESS].id == base)
            return earlier;
    }
    return NULL;
}

// Returns false, having emitted nothing, unless the load follows one like it.
static bool emit_surveyed_load(Decoder *decoder, LoadStoreForm transfer, uint32_t mode,
                               DraftOperand *operands)
{
    unsigned size = transfer.element_size;
    if (!transfer.is_load || transfer.count > 1 || size < 4 || operands[OFFSET].id % size != 0 ||
        transfer.space == PTX_LOCAL || decoder->now.guard != ALWAYS)
        return false;
    const DraftInstruction *like = find_like_load(&decoder->draft, operands[ADDRESS].id, mode);
    if (!like)
        return false;
    if (like->operand_count > SURVEY) {
        operands[SURVEY] = like->operands[SURVEY];
    } else {
        operands[SURVEY] = SOURCE(new_register(decoder, WIDTH_WORD));
        EMIT_WITH(decoder, survey_addresses, mode, RESULT(operands[SURVEY].id), operands[ADDRESS],
                  operands[OFFSET]);
    }
    emit_with(decoder, size == 4 ? load4_surveyed : load8_surveyed, mode, operands, SURVEY + 1);
    return true;
}

// A GPU moves a vector in one piece, and CUB's scans send a status and its value that way.
HANDLER(transfer_indivisibly)
{
    LoadStoreForm transfer = transfer_of(instruction);
    Access access = {warp,
                     instruction,
                     transfer.space,
                     transfer.count * transfer.element_size,
                     .reads = transfer.is_load,
                     .writes = !transfer.is_load};
    pthread_mutex_lock(&warp->block->grid->wide_lock);
    (transfer.is_load ? load_by_lane : store_by_lane)(&access, lanes);
    pthread_mutex_unlock(&warp->block->grid->wide_lock);
}

void emit_transfer(Decoder *decoder, LoadStoreForm transfer, Address address,
                   const DraftOperand *elements)
{
    enum { VECTOR = 2 };
    const Handler LOADS[][3] = {TRANSFER_ROW(load1), TRANSFER_ROW(load2), TRANSFER_ROW(load4),
                                TRANSFER_ROW(load8)};
    const Handler STORES[][3] = {TRANSFER_ROW(store1), TRANSFER_ROW(store2), TRANSFER_ROW(store4),
                                 TRANSFER_ROW(store8)};
    if (transfer.count > 1)
        address.base = resize_register(decoder, address.base, WIDTH_PAIR);
    transfer.address_width =
        register_width(decoder, address.base) == WIDTH_PAIR ? WIDTH_PAIR : WIDTH_WORD;
    transfer.is_load = elements[0].role == ROLE_RESULT;
    DraftOperand operands[MORE_ELEMENTS + LONGEST_VECTOR] = {elements[0], SOURCE(address.base),
                                                             NUMBER(address.offset)};
    for (unsigned i = 1; i < transfer.count; i++)
        operands[MORE_ELEMENTS + i - 1] = elements[i];
    const Handler *row = (transfer.is_load ? LOADS : STORES)[__builtin_ctz(transfer.element_size)];
    Handler handler = transfer.count == 1       ? row[transfer.address_width]
                      : transfer.is_indivisible ? transfer_indivisibly
                                                : row[VECTOR];
    uint32_t mode = transfer_mode(transfer);
    if (!emit_surveyed_load(decoder, transfer, mode, operands))
        emit_with(decoder, handler, mode, operands, MORE_ELEMENTS + transfer.count - 1U);
    set_dependence(decoder, DEPENDS_ON_MEMORY);
}
