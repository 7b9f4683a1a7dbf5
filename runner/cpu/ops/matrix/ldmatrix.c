// ldmatrix, stmatrix and movmatrix. Each moves 8 by 8 matrices of 16-bit elements, of which a
// register holds one: two neighbours of a row in each lane, and a row in four lanes.
#include <string.h>

#include "base/text.h"
#include "cpu/machine/access.h"
#include "cpu/ops/arithmetic/lanewise.h"

// The mode.
enum { COUNT_MASK = 7, TRANSPOSES = 8, SPACE_SHIFT = 4 };

enum { SIDE = 8, MOST_MATRICES = 4 };

// In memory, and in a register too.
typedef struct Matrix {
    _Alignas(64) uint16_t rows[SIDE][SIDE];
} Matrix;

static Matrix read_matrix(const void *from, bool transposes)
{
    Matrix matrix;
    memcpy(&matrix, from, sizeof matrix);
    if (!transposes)
        return matrix;
    Matrix transposed;
    for (unsigned row = 0; row < SIDE; row++) {
        for (unsigned column = 0; column < SIDE; column++)
            transposed.rows[row][column] = matrix.rows[column][row];
    }
    return transposed;
}

// Each of the first 8 lanes gives the address of a row of the first matrix, and so on.
static Lanes addressing_lanes(Lanes lanes, unsigned count)
{
    return lanes & (Lanes)low_bits(SIDE * count);
}

// The operands of these two are the registers, then the address.
HANDLER(ldmatrix)
{
    uint32_t mode = instruction->mode;
    unsigned count = mode & COUNT_MASK;
    Matrix loaded[MOST_MATRICES] = {0};
    if (addressing_lanes(lanes, count))
        warp_load(warp, instruction, addressing_lanes(lanes, count), mode >> SPACE_SHIFT,
                  OPERAND(count), sizeof loaded->rows[0], loaded);
    for (unsigned i = 0; i < count; i++) {
        Matrix matrix = read_matrix(&loaded[i], mode & TRANSPOSES);
        blend32(OPERAND(i), &matrix, lanes);
    }
}

HANDLER(stmatrix)
{
    uint32_t mode = instruction->mode;
    unsigned count = mode & COUNT_MASK;
    Matrix stored[MOST_MATRICES] = {0};
    for (unsigned i = 0; i < count; i++)
        stored[i] = read_matrix(OPERAND(i), mode & TRANSPOSES);
    if (addressing_lanes(lanes, count))
        warp_store(warp, instruction, addressing_lanes(lanes, count), mode >> SPACE_SHIFT,
                   OPERAND(count), sizeof stored->rows[0], stored);
}

HANDLER(movmatrix)
{
    Matrix matrix = read_matrix(OPERAND(1), true);
    blend32(OPERAND(0), &matrix, lanes);
}

static bool take_common_modifiers(Decoder *decoder)
{
    return take_modifier(decoder, "sync") && take_modifier(decoder, "aligned") &&
           take_modifier(decoder, "m8n8") && take_modifier(decoder, "b16");
}

void decode_ldmatrix(Decoder *decoder)
{
    int doublings = take_choice(decoder, "x1 x2 x4");
    if (doublings < 0 || !take_common_modifiers(decoder))
        return;
    bool stores = decoder_op(decoder) == PTX_OP_STMATRIX;
    unsigned count = 1U << doublings;
    PtxSpace space = take_space(decoder);
    uint32_t mode =
        count | take_flag(decoder, "trans", TRANSPOSES) | (uint32_t)space << SPACE_SHIFT;
    if (operand_parts(decoder, stores) != count) {
        reject_invalid(decoder, "it needs %u register%s", count, plural(count));
        return;
    }
    wait_for_warp(decoder);
    for (unsigned part = 0; part < count; part++)
        (stores ? add_source_part : add_result_part)(decoder, stores, part, PTX_B32);
    add_address(decoder, !stores, space);
    emit(decoder, stores ? stmatrix : ldmatrix, mode);
}

void decode_movmatrix(Decoder *decoder)
{
    if (!take_common_modifiers(decoder) || !take_modifier(decoder, "trans"))
        return;
    wait_for_warp(decoder);
    emit_uniform(decoder, movmatrix, 0, PTX_B32, 1);
}
