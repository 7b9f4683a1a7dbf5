// mma and wmma.mma: from registers to a matrix product and back.
#include "cpu/ops/matrix/fragment.h"

// The mode. Its variant is the rounding of f64, or the selector of a sparse product.
enum {
    SATURATES = 1 << 4,
    IS_XOR = 1 << 5,
    IS_WMMA = 1 << 6,
    A_BY_COLUMNS = 1 << 7,
    B_BY_ROWS = 1 << 8,
    IS_SPARSE = 1 << 9,
    SHAPE_SHIFT = 11,
    TYPES_SHIFT = 16, // four bits each, in the order of the operands
};

enum { OPERAND_D, OPERAND_A, OPERAND_B, OPERAND_C, MATRIX_OPERANDS };

static Element type_of(uint32_t mode, unsigned operand)
{
    return mode >> (TYPES_SHIFT + 4 * operand) & 15;
}

static MatrixShape shape_of(uint32_t mode)
{
    return matrix_shape(mode >> SHAPE_SHIFT & 31);
}

static Fragment operand_fragment(uint32_t mode, unsigned operand)
{
    static const MatrixRole ROLES[MATRIX_OPERANDS] = {ROLE_C, ROLE_A, ROLE_B, ROLE_C};
    MatrixShape shape = shape_of(mode);
    if (mode & IS_SPARSE && operand == OPERAND_A)
        shape.k /= 2;
    return fragment_of(ROLES[operand], shape, type_of(mode, operand));
}

static Summation summation_of(uint32_t mode)
{
    Element type = type_of(mode, OPERAND_A);
    if (type == ELEMENT_E4M3 || type == ELEMENT_E5M2)
        return SUM_AS_F16;
    return type == ELEMENT_TF32 && mode & IS_WMMA ? SUM_IN_HALVES : SUM_AT_ONCE;
}

// The operands are the registers of D, A, B and C, and then a sparse product's metadata.
HANDLER(multiply)
{
    enum { MOST_WORDS = 256 }; // of any one matrix
    uint32_t mode = instruction->mode;
    HeldFragment held[MATRIX_OPERANDS];
    unsigned next = 0;
    for (unsigned operand = 0; operand < MATRIX_OPERANDS; operand++) {
        held[operand] = (HeldFragment){warp, instruction, next, operand_fragment(mode, operand)};
        next += held[operand].fragment.registers;
    }
    const Fragment *d = &held[OPERAND_D].fragment;
    const HeldFragment *left = &held[d->transposed ? OPERAND_B : OPERAND_A];
    const HeldFragment *right = &held[d->transposed ? OPERAND_A : OPERAND_B];
    _Alignas(64) union {
        uint32_t narrow[MOST_WORDS];
        uint64_t wide[MOST_WORDS];
    } a, b, c;
    uint64_t metadata[2 * TILE_SIDE];
    gather_factor(left, &a, d->lines);
    gather_factor(right, &b, d->length);
    gather_accumulator(&held[OPERAND_C], &c);
    if (mode & IS_SPARSE)
        gather_metadata(&(HeldFragment){warp, instruction, next, left->fragment},
                        mode & MODE_VARIANT, a.narrow, d->lines, metadata);
    tensor_multiply(&(Product){
        .a_type = left->fragment.element,
        .b_type = right->fragment.element,
        .c_type = type_of(mode, OPERAND_C),
        .d_type = d->element,
        .rows = d->lines,
        .columns = d->length,
        .words = left->fragment.length / left->fragment.run,
        .summation = summation_of(mode),
        .saturates = mode & SATURATES,
        .is_xor = mode & IS_XOR,
        .a = &a,
        .b = &b,
        .c = &c,
        .metadata = mode & IS_SPARSE ? metadata : NULL,
    });
    scatter_accumulator(&held[OPERAND_D], lanes, &c);
}

ROUNDED(multiply)

// m8n8k4 on f16 is four separate products. Lanes 0-3 and 16-19 hold the first, and so on.

static uint32_t quad_element(Warp *warp, const Instruction *instruction, unsigned first,
                             unsigned bits, unsigned lane, unsigned index)
{
    const LaneU32 *source = OPERAND(first + index * bits / 32);
    return source[lane] >> index * bits % 32 & (uint32_t)low_bits(bits);
}

// Line `line` of A or B, along k, in the product that `lane` belongs to.
static void read_quad_line(Warp *warp, const Instruction *instruction, unsigned first, bool across,
                           unsigned lane, unsigned line, uint32_t values[4])
{
    unsigned holders = (lane & 12) + line / 4 * 16;
    for (unsigned k = 0; k < 4; k++)
        values[k] = quad_element(warp, instruction, first, 16, holders + (across ? k : line % 4),
                                 across ? line % 4 : k);
}

static uint32_t quad_result(Warp *warp, const Instruction *instruction, unsigned lane,
                            unsigned index)
{
    uint32_t mode = instruction->mode;
    Element d_type = type_of(mode, OPERAND_D);
    Element c_type = type_of(mode, OPERAND_C);
    bool is_f16 = d_type == ELEMENT_F16;
    unsigned row = lane / 16 * 4 + (is_f16 ? lane % 4 : (lane & 1) + (index & 2));
    unsigned column = is_f16 ? index : (index & 5) + (lane & 2);
    unsigned first = is_f16 ? 4 : 8;
    uint32_t a[4];
    uint32_t b[4];
    read_quad_line(warp, instruction, first, mode & A_BY_COLUMNS, lane, row, a);
    read_quad_line(warp, instruction, first + 2, mode & B_BY_ROWS, lane, column, b);
    uint32_t c = c_type == ELEMENT_F16
                     ? quad_element(warp, instruction, first + 4, 16, (lane & 28) + row % 4, column)
                     : quad_element(warp, instruction, first + 4, 32, lane, index);
    return tensor_emulate(a, b, c, c_type, d_type);
}

HANDLER(multiply_quads)
{
    unsigned bits = element_bits(type_of(instruction->mode, OPERAND_D));
    uint32_t results[8][WARP_SIZE] = {0};
    for (unsigned index = 0; index < 8; index++) {
        FOR_EACH_LANE (lane, lanes)
            results[index * bits / 32][lane] |= quad_result(warp, instruction, lane, index)
                                                << index * bits % 32;
    }
    for (unsigned number = 0; number < 8 * bits / 32; number++)
        blend32(OPERAND(number), results[number], lanes);
}

static bool is_quad_product(uint32_t mode)
{
    return shape_of(mode).m == 8 && shape_of(mode).k == 4 && !(mode & IS_WMMA) &&
           type_of(mode, OPERAND_A) == ELEMENT_F16;
}

static bool is_known_product(uint32_t mode)
{
    Element a = type_of(mode, OPERAND_A);
    Element b = type_of(mode, OPERAND_B);
    Element c = type_of(mode, OPERAND_C);
    Element d = type_of(mode, OPERAND_D);
    unsigned bits = element_bits(a);
    if (!tensor_has_types(a, b, c) || !tensor_has_types(a, b, d))
        return false;
    if (is_quad_product(mode) && !(mode & IS_SPARSE))
        return d == ELEMENT_F32 || c == ELEMENT_F16;
    // A line of A fills one or two registers in each of four lanes, or up to four with f64.
    unsigned line_bits = operand_fragment(mode, OPERAND_A).length * bits;
    if (mode & IS_SPARSE &&
        (shape_of(mode).m != 16 || shape_of(mode).n != 8 || bits == 1 || bits == 64))
        return false;
    bool fits = a == ELEMENT_F64 ? line_bits <= 1024 && shape_of(mode).m + shape_of(mode).n <= 24
                                 : line_bits == 128 || line_bits == 256;
    return fits && (mode & IS_WMMA || !(mode & (A_BY_COLUMNS | B_BY_ROWS)));
}

static void emit_product(Decoder *decoder, uint32_t mode)
{
    bool quads = is_quad_product(mode);
    wait_for_warp(decoder);
    for (unsigned operand = 0; operand < MATRIX_OPERANDS; operand++) {
        Fragment fragment = operand_fragment(mode, operand);
        bool is_factor = operand == OPERAND_A || operand == OPERAND_B;
        if (quads)
            fragment.registers = is_factor ? 2 : fragment.bits / 4;
        if (operand == OPERAND_D)
            add_fragment_result(decoder, operand, &fragment, false);
        else
            add_fragment_source(decoder, operand, &fragment,
                                is_factor && mode & IS_WMMA && fragment.element == ELEMENT_F16);
    }
    if (mode & IS_SPARSE)
        add_source(decoder, MATRIX_OPERANDS, PTX_B32);
    bool rounds = type_of(mode, OPERAND_D) == ELEMENT_F64;
    emit(decoder, quads ? multiply_quads : rounds ? multiply_rounded : multiply, mode);
}

// wmma on f16 names only the types of D and C.
static uint32_t take_types(Decoder *decoder, uint32_t mode)
{
    Element types[MATRIX_OPERANDS];
    for (unsigned operand = 0; operand < MATRIX_OPERANDS; operand++)
        types[operand] = take_element(decoder);
    if (mode & IS_WMMA && types[OPERAND_B] == ELEMENT_NONE) {
        types[OPERAND_C] = types[OPERAND_A];
        types[OPERAND_A] = types[OPERAND_B] = ELEMENT_F16;
    }
    for (unsigned operand = 0; operand < MATRIX_OPERANDS; operand++)
        mode |= (uint32_t)types[operand] << (TYPES_SHIFT + 4 * operand);
    return mode;
}

static void decode_product(Decoder *decoder, uint32_t mode)
{
    take_modifier(decoder, "sync");
    take_modifier(decoder, "aligned");
    int shape = take_matrix_shape(decoder);
    if (shape < 0)
        return;
    mode = take_types(decoder, mode | (uint32_t)shape << SHAPE_SHIFT);
    mode |= take_choice(decoder, "row col") == 1 ? A_BY_COLUMNS : 0;
    mode |= take_choice(decoder, "row col") == 0 ? B_BY_ROWS : 0;
    if (type_of(mode, OPERAND_A) == ELEMENT_B1 && take_modifier(decoder, "popc"))
        mode |= take_choice(decoder, "and xor") == 1 ? IS_XOR : 0;
    if (type_of(mode, OPERAND_D) == ELEMENT_S32)
        mode |= take_flag(decoder, "satfinite", SATURATES);
    if (type_of(mode, OPERAND_D) == ELEMENT_F64)
        mode |= (uint32_t)take_rounding(decoder, ROUND_NEAREST_EVEN);
    if (is_known_product(mode))
        emit_product(decoder, mode);
}

void decode_mma(Decoder *decoder)
{
    uint64_t selector;
    if (take_choice(decoder, "sp sp::ordered_metadata") < 0)
        decode_product(decoder, 0);
    else if (operand_literal(decoder, MATRIX_OPERANDS + 1, &selector))
        decode_product(decoder, IS_SPARSE | (selector & 3));
}

void decode_wmma_product(Decoder *decoder)
{
    take_opcode_words(decoder);
    decode_product(decoder, IS_WMMA);
}
