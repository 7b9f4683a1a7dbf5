#include "cpu/ops/matrix/fragment.h"

#include "cpu/machine/findings.h"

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

Fragment upright_fragment(MatrixRole role, MatrixShape shape, Element element)
{
    unsigned bits = element_bits(element);
    Fragment fragment = {
        .element = element,
        .bits = bits,
        .lines = role == ROLE_B ? shape.n : shape.m,
        .length = role == ROLE_C ? shape.n : shape.k,
        .transposed = role == ROLE_B,
        .run = role == ROLE_C ? 2 : MAX_OF(32 / bits, 1),
        .stacked = role == ROLE_B || shape.m == 8 ? 1 : 2,
    };
    fragment.count = fragment.lines * fragment.length / WARP_SIZE;
    fragment.registers = fragment.count * bits / MAX_OF(bits, 32);
    return fragment;
}

Fragment fragment_of(MatrixRole role, MatrixShape shape, Element element)
{
    if (shape.n <= shape.m)
        return upright_fragment(role, shape, element);
    static const MatrixRole SWAPPED[] = {[ROLE_A] = ROLE_B, [ROLE_B] = ROLE_A, [ROLE_C] = ROLE_C};
    Fragment fragment =
        upright_fragment(SWAPPED[role], (MatrixShape){shape.n, shape.m, shape.k}, element);
    fragment.transposed = !fragment.transposed;
    return fragment;
}

// The matrix is cut into tiles of 8 lines, in which four lanes share each line and hold a run each.
typedef struct TilePlace {
    unsigned down, across; // in tiles
} TilePlace;

static TilePlace tile_place(const Fragment *fragment, unsigned tile)
{
    unsigned in_line = fragment->length / (4 * fragment->run);
    unsigned stack = tile / fragment->stacked;
    return (TilePlace){stack / in_line * fragment->stacked + tile % fragment->stacked,
                       stack % in_line};
}

unsigned fragment_position(const Fragment *fragment, unsigned lane, unsigned index)
{
    TilePlace tile = tile_place(fragment, index / fragment->run);
    unsigned place = (4 * tile.across + lane % 4) * fragment->run + index % fragment->run;
    return (TILE_SIDE * tile.down + lane / 4) * fragment->length + place;
}

PtxType fragment_register_type(const Fragment *fragment)
{
    if (fragment->element == ELEMENT_F64)
        return PTX_F64;
    return fragment->element == ELEMENT_F32 ? PTX_F32 : PTX_B32;
}

static void *held_register(const HeldFragment *held, unsigned number)
{
    return operand_at(held->warp, held->instruction, held->first + number);
}

void gather_factor(const HeldFragment *held, void *words, unsigned stride)
{
    const Fragment *fragment = &held->fragment;
    for (unsigned number = 0; number < fragment->registers; number++) {
        TilePlace tile = tile_place(fragment, number);
        const void *source = held_register(held, number);
        for (unsigned word = 0; word < 4; word++) {
            unsigned start = (4 * tile.across + word) * stride + TILE_SIDE * tile.down;
            for (unsigned line = 0; line < TILE_SIDE; line++)
                write_lane(words, start + line, fragment->bits,
                           read_lane(source, 4 * line + word, fragment->bits));
        }
    }
}

// Where a tile of an accumulator starts in Product.c. Lane n holds its elements 2n and 2n + 1.
static size_t tile_offset(const Fragment *fragment, unsigned tile)
{
    TilePlace place = tile_place(fragment, tile);
    return ((size_t)place.down * fragment->length / TILE_SIDE + place.across) * TILE_SIZE;
}

void gather_accumulator(const HeldFragment *held, void *tiles)
{
    unsigned bits = held->fragment.bits;
    for (unsigned tile = 0; tile < held->fragment.count / 2; tile++) {
        size_t offset = tile_offset(&held->fragment, tile);
        const void *even = held_register(held, bits == 16 ? tile : 2 * tile);
        const void *odd = held_register(held, bits == 16 ? tile : 2 * tile + 1);
        if (bits == 64) {
            for (size_t i = 0; i < TILE_SIZE; i++)
                ((LaneU64 *)tiles)[offset + i] = ((const LaneU64 *)(i % 2 ? odd : even))[i / 2];
            continue;
        }
        LaneU32 *to = (LaneU32 *)tiles + offset;
        INDEPENDENT_LANES
        for (size_t lane = 0; lane < WARP_SIZE; lane++) {
            to[2 * lane] = ((const LaneU32 *)even)[lane] & (uint32_t)low_bits(bits);
            to[2 * lane + 1] = ((const LaneU32 *)odd)[lane] >> (32 - bits);
        }
    }
}

void scatter_accumulator(const HeldFragment *held, Lanes lanes, const void *tiles)
{
    unsigned bits = held->fragment.bits;
    for (unsigned number = 0; number < held->fragment.registers; number++) {
        size_t offset = tile_offset(&held->fragment, bits == 16 ? number : number / 2);
        if (bits == 64) {
            FOR_EACH_LANE (lane, lanes)
                write_lane(held_register(held, number), lane, 64,
                           ((const LaneU64 *)tiles)[offset + 2 * lane + number % 2]);
            continue;
        }
        const LaneU32 *from = (const LaneU32 *)tiles + offset;
        _Alignas(64) uint32_t words[WARP_SIZE];
        for (size_t lane = 0; lane < WARP_SIZE; lane++) {
            uint32_t even = from[2 * lane];
            uint32_t odd = from[2 * lane + 1];
            words[lane] = pick32(bits == 16, even | odd << 16, pick32(number % 2, odd, even));
        }
        blend32(held_register(held, number), words, lanes);
    }
}

// Each four bits name two different units; for tf32, the two halves of one element.
static bool is_defined_metadata(uint64_t metadata, unsigned groups, Element element)
{
    for (; groups > 0; groups--, metadata >>= 4) {
        unsigned group = metadata & 15;
        if (element == ELEMENT_TF32 ? group != 0x4 && group != 0xE : group / 4 == group % 4)
            return false;
    }
    return true;
}

// Rows n and n + 8 belong to the same four lanes. Each register's worth of a row, in all four,
// takes 16 bits of one lane where the elements are wide, and else the whole of a lane.
void gather_metadata(const HeldFragment *held, unsigned selector, const uint32_t *a,
                     unsigned stride, uint64_t *metadata)
{
    const LaneU32 *source = held_register(held, 0);
    unsigned parts = held->fragment.registers / 2;
    bool is_wide = held->fragment.bits > 8;
    for (unsigned row = 0; row < 2 * TILE_SIDE; row++) {
        unsigned half = row / TILE_SIDE;
        const LaneU32 *quad = source + row % TILE_SIDE * 4;
        metadata[row] = 0;
        for (unsigned part = 0; part < parts; part++) {
            unsigned holder = selector * parts + part;
            metadata[row] |= is_wide
                                 ? (uint64_t)(quad[holder % 4] >> 16 * half & 0xFFFF) << 16 * part
                                 : (uint64_t)quad[(2 * holder + half) % 4] << 32 * part;
        }
        uint32_t any = 0;
        for (unsigned word = 0; word < 4 * parts; word++)
            any |= a[word * stride + row];
        if (any &&
            !is_defined_metadata(metadata[row], parts * (is_wide ? 4 : 8), held->fragment.element))
            report_warning(
                held->warp, held->instruction, row % TILE_SIDE * 4,
                "the sparse matrix's metadata has a pattern that the ISA leaves undefined: "
                "each four bits must hold two different indices, and for tf32 be 0b0100 "
                "or 0b1110. Check which threads the selector takes it from");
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
