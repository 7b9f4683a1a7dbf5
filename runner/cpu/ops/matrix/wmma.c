// wmma.load and wmma.store: between a matrix in memory and a fragment.
#include <string.h>

#include "cpu/machine/access.h"
#include "cpu/ops/matrix/fragment.h"

// The mode.
enum {
    ROLE_MASK = 3,
    BY_COLUMNS = 1 << 2,
    ELEMENT_SHIFT = 4,
    SHAPE_SHIFT = 8,
    SPACE_SHIFT = 16,
};

// A fragment's place in memory. It moves in pieces: whole registers where their elements are
// neighbours in memory, and otherwise single elements.
typedef struct FragmentTransfer {
    Fragment fragment;
    PtxSpace space;
    bool along_lines;
    unsigned piece_bits;
    unsigned register_bits;
    // Copies, as a load may overwrite their registers.
    uint64_t bases[WARP_SIZE];
    uint32_t strides[WARP_SIZE];
} FragmentTransfer;

static Fragment fragment_in(uint32_t mode)
{
    return fragment_of(mode & ROLE_MASK, matrix_shape(mode >> SHAPE_SHIFT & 31),
                       mode >> ELEMENT_SHIFT & 15);
}

static bool runs_along_lines(uint32_t mode)
{
    return fragment_in(mode).transposed == ((mode & BY_COLUMNS) != 0);
}

static unsigned register_count(uint32_t mode)
{
    Fragment fragment = fragment_in(mode);
    bool repeats = (mode & ROLE_MASK) != ROLE_C && fragment.element == ELEMENT_F16;
    return repeats ? REPEATED_REGISTERS : fragment.registers;
}

// The operands are the registers, then the address and the stride.
static FragmentTransfer begin_transfer(Warp *warp, const Instruction *instruction)
{
    uint32_t mode = instruction->mode;
    FragmentTransfer transfer = {.fragment = fragment_in(mode),
                                 .space = mode >> SPACE_SHIFT,
                                 .along_lines = runs_along_lines(mode)};
    transfer.register_bits = MAX_OF(transfer.fragment.bits, 32);
    transfer.piece_bits = transfer.along_lines ? transfer.register_bits : transfer.fragment.bits;
    memcpy(transfer.bases, OPERAND(register_count(mode)), sizeof transfer.bases);
    memcpy(transfer.strides, OPERAND(register_count(mode) + 1), sizeof transfer.strides);
    return transfer;
}

// Of the piece at bit `shift` of register `number`.
static void find_addresses(const FragmentTransfer *transfer, unsigned number, unsigned shift,
                           LaneU64 *addresses)
{
    const Fragment *fragment = &transfer->fragment;
    unsigned index = (number * transfer->register_bits + shift) / fragment->bits;
    unsigned position = fragment_position(fragment, 0, index);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        uint64_t line = position / fragment->length + lane / 4;
        uint64_t place = position % fragment->length + lane % 4 * fragment->run;
        uint64_t stride = transfer->strides[lane];
        uint64_t offset = transfer->along_lines ? line * stride + place : place * stride + line;
        addresses[lane] = transfer->bases[lane] + offset * fragment->bits / 8;
    }
}

static void move_register(Warp *warp, const Instruction *instruction, Lanes lanes,
                          const FragmentTransfer *transfer, unsigned number, bool stores)
{
    unsigned size = transfer->piece_bits / 8;
    unsigned char *bytes = OPERAND(number);
    for (unsigned shift = 0; shift < transfer->register_bits; shift += transfer->piece_bits) {
        _Alignas(64) uint64_t addresses[WARP_SIZE];
        _Alignas(64) unsigned char pieces[WARP_SIZE * sizeof(uint64_t)] = {0};
        find_addresses(transfer, number, shift, addresses);
        if (!stores)
            warp_load(warp, instruction, lanes, transfer->space, addresses, size, pieces);
        FOR_EACH_LANE (lane, lanes) {
            unsigned char *held = bytes + (lane * transfer->register_bits + shift) / 8;
            unsigned char *piece = pieces + lane * size;
            memcpy(stores ? piece : held, stores ? held : piece, size);
        }
        if (stores)
            warp_store(warp, instruction, lanes, transfer->space, addresses, size, pieces);
    }
}

HANDLER(load_fragment)
{
    FragmentTransfer transfer = begin_transfer(warp, instruction);
    unsigned distinct = transfer.fragment.registers;
    for (unsigned number = 0; number < distinct; number++)
        move_register(warp, instruction, lanes, &transfer, number, false);
    for (unsigned number = distinct; number < register_count(instruction->mode); number++) {
        LaneU32 *copy = OPERAND(number);
        const LaneU32 *earlier = OPERAND(number - distinct);
        FOR_EACH_LANE (lane, lanes)
            copy[lane] = earlier[lane];
    }
}

HANDLER(store_fragment)
{
    FragmentTransfer transfer = begin_transfer(warp, instruction);
    for (unsigned number = 0; number < transfer.fragment.registers; number++)
        move_register(warp, instruction, lanes, &transfer, number, true);
}

static bool is_known_transfer(uint32_t mode)
{
    Fragment fragment = fragment_in(mode);
    if (fragment.element == ELEMENT_NONE || fragment.registers > REPEATED_REGISTERS)
        return false;
    if ((mode & ROLE_MASK) == ROLE_C)
        return fragment.bits >= 16;
    return fragment.length >= 4 * fragment.run && (fragment.bits >= 8 || runs_along_lines(mode));
}

static void emit_transfer(Decoder *decoder, uint32_t mode, bool stores)
{
    Fragment fragment = fragment_in(mode);
    wait_for_warp(decoder);
    if (stores)
        add_fragment_source(decoder, 1, &fragment, false);
    else
        add_fragment_result(decoder, 0, &fragment, register_count(mode) != fragment.registers);
    add_address(decoder, stores ? 0 : 1, mode >> SPACE_SHIFT);
    if (operand_count(decoder) > 2)
        add_source(decoder, 2, PTX_U32);
    else
        add_constant(decoder, runs_along_lines(mode) ? fragment.length : fragment.lines, PTX_U32);
    emit(decoder, stores ? store_fragment : load_fragment, mode);
}

void decode_wmma(Decoder *decoder)
{
    take_modifier(decoder, "sync");
    take_modifier(decoder, "aligned");
    int stores = take_choice(decoder, "load store");
    int matrix = take_choice(decoder, "a b c d");
    int by_columns = take_choice(decoder, "row col");
    int shape = take_matrix_shape(decoder);
    if (matrix < 0 || stores != (matrix == 3) || by_columns < 0 || shape < 0)
        return;
    uint32_t mode = (uint32_t)MIN_OF(matrix, ROLE_C) | (by_columns ? BY_COLUMNS : 0U) |
                    (uint32_t)take_element(decoder) << ELEMENT_SHIFT |
                    (uint32_t)shape << SHAPE_SHIFT | (uint32_t)take_space(decoder) << SPACE_SHIFT;
    if (is_known_transfer(mode))
        emit_transfer(decoder, mode, stores);
}
