#include "tests/differential/operands.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

// clang-format off
#define INTEGER(name, bits, parts) {name, bits, parts, FAMILY_INTEGER, NULL, 0, 0}
#define FLOAT(name, bits, parts, format) {name, bits, parts, FAMILY_FLOAT, format, 0, 0}
static const Kind KINDS[] = {
    // PTX has no arithmetic on 8-bit registers.
    INTEGER("u8", 16, 2), INTEGER("s8", 16, 2), INTEGER("b8x4", 32, 4),
    INTEGER("b16", 16, 1), INTEGER("u16", 16, 1), INTEGER("s16", 16, 1),
    INTEGER("b32", 32, 1), INTEGER("u32", 32, 1), INTEGER("s32", 32, 1),
    INTEGER("b64", 64, 1), INTEGER("u64", 64, 1), INTEGER("s64", 64, 1),
    INTEGER("u16x2", 32, 2), INTEGER("s16x2", 32, 2),
    FLOAT("e4m3x2", 16, 2, &MINIFLOAT_E4M3), FLOAT("e4m3x4", 32, 4, &MINIFLOAT_E4M3),
    FLOAT("e5m2x2", 16, 2, &MINIFLOAT_E5M2), FLOAT("e5m2x4", 32, 4, &MINIFLOAT_E5M2),
    FLOAT("f16", 16, 1, &MINIFLOAT_F16), FLOAT("f16x2", 32, 2, &MINIFLOAT_F16),
    FLOAT("bf16", 16, 1, &MINIFLOAT_BF16), FLOAT("bf16x2", 32, 2, &MINIFLOAT_BF16),
    FLOAT("f32", 32, 1, &MINIFLOAT_F32), FLOAT("f64", 64, 1, NULL),
    {"any32", 32, 1, FAMILY_UNIFORM, NULL, 0, 0},
    {"any64", 64, 1, FAMILY_UNIFORM, NULL, 0, 0},
    {"each16", 16, 1, FAMILY_EACH, NULL, 0, 0},
    {"pred", 1, 1, FAMILY_PREDICATE, NULL, 0, 0},
    {"lane", 32, 1, FAMILY_RANGE, NULL, 0, 31},
    {"offset", 32, 1, FAMILY_RANGE, NULL, -18, 18},
    {"position", 32, 1, FAMILY_RANGE, NULL, 0, 70},
    {"count", 32, 1, FAMILY_COUNT, NULL, 0, 70},
    {"index", 32, 1, FAMILY_RANGE, NULL, -2, 18},
    {"small", 32, 1, FAMILY_RANGE, NULL, -8, 7},
    {"texels", 32, 1, FAMILY_COORDINATE, NULL, -2, 19},
    {"unit", 32, 1, FAMILY_COORDINATE, NULL, -2, 3},
    {"meta32", 32, 1, FAMILY_METADATA, NULL, 0, 1},
    {"ordered", 32, 1, FAMILY_METADATA, NULL, 0, 5},
    {"meta", 32, 1, FAMILY_METADATA, NULL, 0, 11},
    {"tile", 64, 1, FAMILY_TILE, NULL, 0, 0},
    {"layout", 64, 1, FAMILY_LAYOUT, NULL, 0, 0},
};
// clang-format on

enum { EDGES = 16, EDGE_CASES = EDGES * EDGES, BLOCK_CASES = 128 };

typedef enum Style {
    STYLE_MODERATE, // as in ordinary programs
    STYLE_SPARSE,   // few bits set, or few clear: ties and long carries
    STYLE_CLOSE,    // the operands of a case are nearly equal: cancellation
    STYLE_TINY,     // results around the subnormals
    STYLE_WIDE,     // across the range of the integer types and of the narrow floats
    STYLE_EDGES,
    STYLE_UNIFORM,
    STYLE_MIXED,
    STYLE_COUNT,
} Style;

const Kind *kind_find(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (strlen(KINDS[i].name) == length && memcmp(KINDS[i].name, name, length) == 0)
            return &KINDS[i];
    }
    return NULL;
}

// SplitMix64.
static uint64_t draw(uint64_t *state)
{
    uint64_t x = *state += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

static int draw_between(uint64_t *state, int least, int most)
{
    return least + (int)(draw(state) % (unsigned)(most - least + 1));
}

static uint64_t ones(unsigned count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

static uint64_t draw_sparse(uint64_t *state, unsigned bits)
{
    uint64_t value = 0;
    for (int count = draw_between(state, 0, 3); count > 0; count--)
        value |= (uint64_t)1 << draw_between(state, 0, (int)bits - 1);
    return draw(state) % 4 ? value : ~value & ones(bits);
}

static uint64_t integer_edge(unsigned bits, unsigned which)
{
    uint64_t top = (uint64_t)1 << (bits - 1);
    uint64_t half = (uint64_t)1 << bits / 2;
    const uint64_t edges[EDGES] = {
        0,       1,   2,       7,    UINT64_MAX, UINT64_MAX - 1, top,      top + 1,
        top - 1, 128, top / 2, half, half - 1,   0 - half / 2,   top >> 8, 0xA5C396E1B4D2F087};
    return edges[which];
}

static uint64_t draw_integer(uint64_t *state, uint64_t shared, unsigned bits, Style style)
{
    if (style == STYLE_SPARSE)
        return draw_sparse(state, bits);
    if (style == STYLE_CLOSE)
        return shared + (uint64_t)draw_between(state, -1, 1);
    if (style == STYLE_TINY)
        return (uint64_t)draw_between(state, -9, 9);
    if (style == STYLE_EDGES)
        return integer_edge(bits, draw(state) % EDGES);
    uint64_t value = draw(state);
    if (style == STYLE_UNIFORM)
        return value;
    value &= ones((unsigned)draw_between(state, 1, (int)bits));
    return draw(state) % 2 ? value : 0 - value;
}

static const Minifloat *float_layout(const Kind *kind)
{
    static const Minifloat F64 = {11, 52, true};
    return kind->format ? kind->format : &F64;
}

static uint64_t float_edge(const Minifloat *layout, unsigned which)
{
    uint64_t normal = (uint64_t)1 << layout->mantissa_bits;
    uint64_t sign = normal << layout->exponent_bits;
    uint64_t infinity = sign - normal;
    uint64_t one = sign / 2 - normal;
    // Two quiet NaNs and a signalling one, each with a payload of its own.
    const uint64_t edges[EDGES] = {0,
                                   sign,
                                   1,
                                   sign | (normal - 1),
                                   normal,
                                   normal + 1,
                                   one - 2,
                                   one - 1,
                                   one,
                                   sign | (one + normal / 2),
                                   infinity - 1,
                                   infinity,
                                   sign | infinity,
                                   infinity | normal / 2 | 2,
                                   sign | infinity | normal / 2 | normal / 8 | 1,
                                   infinity | normal / 4 | 1};
    return edges[which];
}

// Where a conversion or a function changes its behaviour, give or take one in the last place.
static uint64_t float_threshold(const Kind *kind, unsigned which)
{
    static const double THRESHOLDS[] = {0.5,
                                        1.5,
                                        2.5,
                                        127.5,
                                        128.5,
                                        255.5,
                                        464,
                                        61440,
                                        32767.5,
                                        65520,
                                        0x1p23,
                                        0x1p31,
                                        0x1p32,
                                        0x1p52,
                                        0x1p63,
                                        0x1p64,
                                        0x1p-10,
                                        0x1p-14,
                                        0x1p-17,
                                        0x1p-25,
                                        0x1p-126,
                                        0x1p-134,
                                        0x1p-150,
                                        0x1p126,
                                        126,
                                        128,
                                        149,
                                        0x1.002p0,
                                        0x1.01p0,
                                        0x1.000001p0,
                                        0x1.ffp127,
                                        0x1.ffep127,
                                        0x1.ffffffp127,
                                        0x1.fffffep-127,
                                        0x1.ffffffp-127,
                                        0x1.ffcp-15,
                                        0x1.ffep-15,
                                        0x1.fep-127,
                                        M_PI,
                                        100};
    double value = THRESHOLDS[which / 6 % COUNT_OF(THRESHOLDS)] * (which % 2 ? -1 : 1);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (kind->format)
        bits = minifloat_encode(kind->format, value, ROUND_NEAREST_EVEN, false);
    return bits + which / 2 % 3 - 1;
}

// Without its bias.
static int draw_exponent(uint64_t *state, int bias, Style style)
{
    if (style == STYLE_WIDE)
        return draw_between(state, MAX_OF(-bias, -28), MIN_OF(bias, 66));
    if (style != STYLE_TINY)
        return draw_between(state, -3, 3);
    // Tiny itself, tiny when squared, or leaving another factor tiny.
    const int centres[] = {2 - bias, 2 - bias, -bias / 2, -2};
    int centre = centres[draw(state) % COUNT_OF(centres)];
    return centre + draw_between(state, -2, 2);
}

static uint64_t draw_float(uint64_t *state, uint64_t shared, const Kind *kind, Style style)
{
    const Minifloat *layout = float_layout(kind);
    uint64_t random = draw(state);
    if (style == STYLE_UNIFORM)
        return random;
    if (style == STYLE_EDGES && random % 2)
        return float_edge(layout, draw(state) % EDGES);
    if (style == STYLE_EDGES)
        return float_threshold(kind, (unsigned)draw(state));

    int bias = (1 << (layout->exponent_bits - 1)) - 1;
    uint64_t *source = style == STYLE_CLOSE ? &shared : state;
    uint64_t value = (uint64_t)(draw_exponent(source, bias, style) + bias) << layout->mantissa_bits;
    bool sparse = style == STYLE_SPARSE || (style != STYLE_MODERATE && draw(source) % 4 == 0);
    value |= sparse ? draw_sparse(source, layout->mantissa_bits)
                    : draw(source) & ones(layout->mantissa_bits);
    if (style == STYLE_CLOSE)
        value += (uint64_t)draw_between(state, -1, 1);
    return value | (random & 1) << (layout->exponent_bits + layout->mantissa_bits);
}

static uint64_t draw_coordinate(uint64_t *state, const Kind *kind)
{
    static const double STEPS[] = {0x1p-2, 0x1p-9, 0x1p-30, 0x1p-30};
    double step = STEPS[draw(state) % COUNT_OF(STEPS)];
    double value =
        kind->least + (kind->most - kind->least) * ((double)(draw(state) >> 11) * 0x1p-53);
    uint64_t bits =
        minifloat_encode(&MINIFLOAT_F32, floor(value / step) * step, ROUND_NEAREST_EVEN, false);
    return bits && draw(state) % 4 == 0 ? bits - 1 : bits;
}

static uint64_t draw_metadata(uint64_t *state, const Kind *kind)
{
    // Those that tf32 allows, the others in rising order, and then all in falling order.
    static const uint8_t METADATA_GROUPS[] = {4, 14, 8, 9, 12, 13, 1, 2, 3, 6, 7, 11};
    uint64_t value = 0;
    for (unsigned group = 0; group < 8; group++)
        value = value << 4 | METADATA_GROUPS[draw_between(state, kind->least, kind->most)];
    return value;
}

// Addresses count 16 bytes, from the start of the block's scratch memory.
static uint64_t draw_descriptor(const Kind *kind, unsigned position, unsigned block)
{
    uint64_t state = (uint64_t)block << 32 | position;
    if (kind->family == FAMILY_TILE)
        return draw(&state) % 4 * 128 | 8 << 16 | UINT64_C(16) << 32;
    uint64_t start = draw(&state) % 64;
    uint64_t leading = draw(&state) % 40;
    uint64_t stride = draw(&state) % 40;
    return start | leading << 16 | stride << 32 | draw(&state) % 8 << 49 | (uint64_t)block << 62;
}

static uint64_t edge_value(const Kind *kind, unsigned which)
{
    static const uint32_t COUNTS[EDGES] = {0,  1,  7,  8,  15,  16,  17,  31,
                                           32, 33, 63, 64, 255, 257, 288, UINT32_MAX};
    if (kind->family == FAMILY_COUNT)
        return COUNTS[which];
    if (kind->family == FAMILY_FLOAT)
        return float_edge(float_layout(kind), which);
    return integer_edge(kind->bits / kind->parts, which);
}

static uint64_t part_value(const Kind *kind, unsigned position, unsigned count, unsigned index,
                           unsigned part)
{
    uint64_t state = (uint64_t)index << 32 | position << 8 | part;
    uint64_t shared = (uint64_t)index << 32 | 0xFFFF00 | part;
    Style style = index / 32 % STYLE_COUNT;
    if (style == STYLE_MIXED)
        style = draw(&state) % STYLE_MIXED;
    bool edges = index < (count == 1 ? EDGES : EDGE_CASES) && count <= MOST_INPUTS_WITH_EDGES;

    if (kind->family == FAMILY_UNIFORM)
        return draw(&state);
    if (kind->family == FAMILY_EACH)
        return index * (uint64_t)40503;
    if (kind->family == FAMILY_PREDICATE)
        return style == STYLE_CLOSE ? index / 256 : draw(&state);
    if (kind->family == FAMILY_RANGE)
        return (uint64_t)draw_between(&state, kind->least, kind->most);
    if (kind->family == FAMILY_COORDINATE)
        return draw_coordinate(&state, kind);
    if (kind->family == FAMILY_METADATA)
        return draw_metadata(&state, kind);
    if (kind->family == FAMILY_TILE || kind->family == FAMILY_LAYOUT)
        return draw_descriptor(kind, position, index / BLOCK_CASES);
    if (edges) {
        uint64_t which = position == 0 ? index : position == 1 ? index / EDGES : draw(&state);
        return edge_value(kind, (which + 5 * (uint64_t)part) % EDGES);
    }
    if (kind->family == FAMILY_COUNT)
        return style == STYLE_EDGES ? edge_value(kind, draw(&state) % EDGES)
                                    : (uint64_t)draw_between(&state, kind->least, kind->most);
    if (kind->family == FAMILY_INTEGER)
        return draw_integer(&state, draw(&shared), kind->bits / kind->parts, style);
    if (count == 1 && index < EDGE_CASES)
        return float_threshold(kind, index - EDGES + 7 * part);
    return draw_float(&state, shared, kind, style);
}

uint64_t operand_value(const Kind *kind, unsigned position, unsigned count, unsigned index)
{
    unsigned width = kind->bits / kind->parts;
    uint64_t value = 0;
    for (unsigned part = 0; part < kind->parts; part++)
        value |= (part_value(kind, position, count, index, part) & ones(width)) << part * width;
    return value;
}
