#include "cpu/ops/matrix/fragment.h"

Element take_element(Decoder *decoder)
{
#define X(name, spelling, bits) " " spelling
    int choice = take_choice(decoder, &ELEMENTS(X)[1]);
#undef X
    return choice < 0 ? ELEMENT_NONE : (Element)choice;
}

// clang-format off
#define SHAPES(X)                                                                                  \
    X(8, 8, 4) X(8, 8, 16) X(8, 8, 32) X(8, 8, 128)                                                \
    X(16, 8, 4) X(16, 8, 8) X(16, 8, 16) X(16, 8, 32) X(16, 8, 64) X(16, 8, 128) X(16, 8, 256)     \
    X(16, 16, 8) X(16, 16, 16) X(8, 32, 16) X(32, 8, 16)
// clang-format on

int take_matrix_shape(Decoder *decoder)
{
#define X(m, n, k) " m" #m "n" #n "k" #k
    return take_choice(decoder, &SHAPES(X)[1]);
#undef X
}

MatrixShape matrix_shape(unsigned number)
{
#define X(m, n, k) {m, n, k},
    static const MatrixShape ALL[] = {SHAPES(X)};
#undef X
    return ALL[number];
}

Fragment fragment_of(MatrixRole role, MatrixShape shape, Element element)
{
    // The hardware has no product wider than it is tall, and works out such a one's transpose.
    bool swapped = shape.n > shape.m;
    unsigned tall = MAX_OF(shape.m, shape.n);
    unsigned narrow = MIN_OF(shape.m, shape.n);
    bool is_narrow = role == (swapped ? ROLE_A : ROLE_B);
    unsigned bits = element_bits(element);
    Fragment fragment = {
        .element = element,
        .bits = bits,
        .lines = is_narrow ? narrow : tall,
        .length = role == ROLE_C ? narrow : shape.k,
        .transposed = role == ROLE_C ? swapped : role == ROLE_B,
        .run = role == ROLE_C ? 2 : MAX_OF(32 / bits, 1),
        .stacked = is_narrow || tall == 8 ? 1 : 2,
    };
    fragment.count = fragment.lines * fragment.length / WARP_SIZE;
    fragment.registers = fragment.count * bits / MAX_OF(bits, 32);
    return fragment;
}

// The matrix is cut into tiles of 8 lines, in which four lanes share each line.
unsigned fragment_position(const Fragment *fragment, unsigned lane, unsigned index)
{
    unsigned tile = index / fragment->run;
    unsigned width = 4 * fragment->run;
    unsigned across = fragment->length / width;
    unsigned stack = tile / fragment->stacked;
    unsigned line = (stack / across * fragment->stacked + tile % fragment->stacked) * 8 + lane / 4;
    unsigned place = stack % across * width + lane % 4 * fragment->run + index % fragment->run;
    return line * fragment->length + place;
}

PtxType fragment_register_type(const Fragment *fragment)
{
    if (fragment->element == ELEMENT_F64)
        return PTX_F64;
    return fragment->element == ELEMENT_F32 ? PTX_F32 : PTX_B32;
}

// How far a lane's elements stand from those of lane 0.
static unsigned lane_offset(const Fragment *fragment, unsigned lane)
{
    return lane / 4 * fragment->length + lane % 4 * fragment->run;
}

void fragment_gather(Warp *warp, const Instruction *instruction, unsigned first,
                     const Fragment *fragment, uint64_t *matrix)
{
    unsigned bits = fragment->bits;
    unsigned packed = fragment->count / fragment->registers;
    for (unsigned index = 0; index < fragment->count; index++) {
        const void *source = OPERAND(first + index / packed);
        uint64_t *start = matrix + fragment_position(fragment, 0, index);
        unsigned shift = index % packed * bits;
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            start[lane_offset(fragment, lane)] =
                read_lane(source, lane, bits) >> shift & low_bits(bits);
    }
}

void fragment_scatter(Warp *warp, const Instruction *instruction, Lanes lanes, unsigned first,
                      const Fragment *fragment, const uint64_t *matrix)
{
    unsigned packed = fragment->count / fragment->registers;
    for (unsigned number = 0; number < fragment->registers; number++) {
        const uint64_t *start = matrix + fragment_position(fragment, 0, number * packed);
        FOR_EACH_LANE (lane, lanes) {
            uint64_t word = 0;
            for (unsigned i = 0; i < packed; i++)
                word |= start[lane_offset(fragment, lane) + i] << i * fragment->bits;
            write_lane(OPERAND(first + number), lane, fragment->bits, word);
        }
    }
}

static bool has_registers(Decoder *decoder, unsigned index, const Fragment *fragment, bool repeats)
{
    unsigned expected = repeats ? REPEATED_REGISTERS : fragment->registers;
    if (operand_parts(decoder, index) != expected)
        reject_invalid(decoder, "operand %u needs %u registers", index + 1, expected);
    return operand_parts(decoder, index) == expected;
}

void add_fragment_source(Decoder *decoder, unsigned index, const Fragment *fragment, bool repeats)
{
    if (!has_registers(decoder, index, fragment, repeats))
        return;
    for (unsigned part = 0; part < fragment->registers; part++)
        add_source_part(decoder, index, part, fragment_register_type(fragment));
}

void add_fragment_result(Decoder *decoder, unsigned index, const Fragment *fragment, bool repeats)
{
    if (!has_registers(decoder, index, fragment, repeats))
        return;
    for (unsigned part = 0; part < operand_parts(decoder, index); part++)
        add_result_part(decoder, index, part, fragment_register_type(fragment));
}
