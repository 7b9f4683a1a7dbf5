// A tensor core adds floats in fused sums. It multiplies exactly, without normalising, and shifts
// the products and the accumulator to the largest exponent among them. It drops all but 25 bits
// after the point, adds what is left exactly, and rounds the sum: toward zero for f32, to nearest
// for f16. This is the model of MMA-Sim, and the differential suite holds it to
// an sm_90.
//
// The factors are first taken apart into significands and exponents, eight lines at a time. The
// loops over those eight are what vectorises.
#include "cpu/numeric/tensor.h"

#include <assert.h>

#include "base/vectorized.h"
#include "cpu/numeric/ieee.h"

enum {
    FRACTION_BITS = 25,
    COARSE_FRACTION_BITS = 13,
    LEAST_ALIGNMENT = -133,
    EXPONENT_OF_ZERO = -1000,

    MOST_ROWS = 64,
    MOST_DEPTH = 128, // of a sparse product's B, in elements of 4 bits
};

// Eight rows of A or columns of B, by [k][line].
typedef struct Panel {
    _Alignas(32) float significands[MOST_DEPTH][TILE_SIDE]; // with the sign; an integer's value
    int32_t exponents[MOST_DEPTH][TILE_SIDE];
    float specials[MOST_DEPTH][TILE_SIDE];   // an infinity or a NaN, whose significand is 0; or 0
    uint8_t partners[MOST_DEPTH][TILE_SIDE]; // in A: the k of the elements of B that it multiplies
    bool has_specials;
} Panel;

unsigned element_bits(Element element)
{
    static const unsigned BITS[] = {
#define X(name, spelling, bits) bits,
        ELEMENTS(X)
#undef X
            32};
    return BITS[element];
}

static bool accumulates(Element factor, Element sum)
{
    if (factor == ELEMENT_F64)
        return sum == ELEMENT_F64;
    if (factor > ELEMENT_S32)
        return sum == ELEMENT_S32;
    bool allows_f16 = factor != ELEMENT_BF16 && factor != ELEMENT_TF32;
    return factor < ELEMENT_F32 && (sum == ELEMENT_F32 || (sum == ELEMENT_F16 && allows_f16));
}

bool tensor_has_types(Element a, Element b, Element sum)
{
    if (a == ELEMENT_NONE || b == ELEMENT_NONE || element_bits(a) != element_bits(b))
        return false;
    return (a == b || element_bits(a) <= 8) && accumulates(a, sum) && accumulates(b, sum);
}

// The bits of an accumulator as an f32.
LANE_FUNCTION uint32_t widen(Element element, uint32_t bits)
{
    return pick32(element == ELEMENT_F16, f16_to_f32(bits), bits);
}

static unsigned depth_of(const Product *product)
{
    return product->words * 32 / element_bits(product->a_type);
}

// Gives each of the panel's elements a word, for now in place of its exponent.
LANE_FUNCTION void unpack(const uint32_t *words, unsigned stride, unsigned bits, unsigned depth,
                          Panel *restrict panel)
{
    uint32_t mask = (uint32_t)low_bits(bits);
    for (unsigned k = 0; k < depth; k++) {
        const uint32_t *from = words + k * bits / 32 * stride;
        for (unsigned line = 0; line < TILE_SIDE; line++)
            panel->exponents[k][line] = (int32_t)(from[line] >> k * bits % 32 & mask);
    }
}

LANE_FUNCTION void decode_integers(Element element, unsigned depth, Panel *panel)
{
    int32_t sign = element == ELEMENT_S8 ? 0x80 : element == ELEMENT_S4 ? 0x8 : 0;
    for (unsigned k = 0; k < depth; k++) {
        for (unsigned line = 0; line < TILE_SIDE; line++)
            panel->significands[k][line] = (float)((panel->exponents[k][line] ^ sign) - sign);
    }
}

// A subnormal has the least exponent of its format, and a significand below 1.
LANE_FUNCTION void decode_floats(Element element, bool negates, unsigned depth, Panel *panel)
{
    static const Minifloat *const FORMATS[] = {
        [ELEMENT_F16] = &MINIFLOAT_F16,   [ELEMENT_BF16] = &MINIFLOAT_BF16,
        [ELEMENT_TF32] = &MINIFLOAT_TF32, [ELEMENT_E4M3] = &MINIFLOAT_E4M3,
        [ELEMENT_E5M2] = &MINIFLOAT_E5M2,
    };
    Minifloat format = *FORMATS[element];
    unsigned width = element_bits(element);
    unsigned ignored = width - format_bits(&format);
    int32_t one = 1 << format.mantissa_bits;
    int32_t bias = (1 << (format.exponent_bits - 1)) - 1;
    int32_t all_ones = (one << format.exponent_bits) - 1;
    int32_t infinity = format.has_infinity ? all_ones + 1 - one : -1;
    int32_t largest = format.has_infinity ? infinity - 1 : all_ones - 1;
    uint32_t flip = negates ? F32_SIGN : 0;
    float unit = 1 / (float)one;
    uint32_t specials = 0;
    for (unsigned k = 0; k < depth; k++) {
        for (unsigned line = 0; line < TILE_SIDE; line++) {
            uint32_t bits = (uint32_t)panel->exponents[k][line];
            uint32_t sign = (bits << (32 - width) & F32_SIGN) ^ flip;
            int32_t magnitude = (int32_t)(bits >> ignored) & all_ones;
            int32_t biased = MAX_OF(magnitude >> format.mantissa_bits, 1);
            float significand = (float)(magnitude - ((biased - 1) << format.mantissa_bits)) * unit;
            uint32_t special = pick32(magnitude == infinity, F32_INFINITY | sign, F32_NAN);
            special = pick32(magnitude > largest, special, 0);
            panel->significands[k][line] =
                f32_value(pick32(special, 0, f32_bits(significand) | sign));
            panel->exponents[k][line] = magnitude ? biased - bias : EXPONENT_OF_ZERO;
            panel->specials[k][line] = f32_value(special);
            specials |= special;
        }
    }
    panel->has_specials = specials;
}

// As f16, the subnormals of e4m3 are normal.
LANE_FUNCTION void normalise(unsigned depth, Panel *panel)
{
    for (unsigned k = 0; k < depth; k++) {
        for (unsigned line = 0; line < TILE_SIDE; line++) {
            uint32_t bits = f32_bits(panel->significands[k][line]);
            uint32_t shift = pick32(bits << 1, 127 - (bits >> 23 & 0xFF), 0);
            panel->significands[k][line] = f32_value(bits + (shift << 23));
            panel->exponents[k][line] -= (int32_t)shift;
        }
    }
}

// Of the eight lines from `first` on.
VECTORIZED static void decode_panel(const Product *product, bool is_a, unsigned first, Panel *panel)
{
    Element element = is_a ? product->a_type : product->b_type;
    const uint32_t *words = is_a ? product->a : product->b;
    unsigned depth = depth_of(product) * (product->metadata && !is_a ? 2 : 1);
    assert(depth <= MOST_DEPTH);
    unpack(words + first, is_a ? product->rows : product->columns, element_bits(element), depth,
           panel);
    if (product->d_type == ELEMENT_S32)
        decode_integers(element, depth, panel);
    else
        decode_floats(element, is_a && product->negates, depth, panel);
    if (product->summation == SUM_AS_F16 && element == ELEMENT_E4M3)
        normalise(depth, panel);
}

// A sparse row keeps two of every four units, and two bits of its metadata place each. A unit is an
// element, but half of a tf32 and a pair of 4-bit integers.
static unsigned sparse_partner(uint64_t metadata, unsigned bits, unsigned k)
{
    unsigned unit = bits == 32 ? 2 * k : bits == 4 ? k / 2 : k;
    unsigned place = unit / 2 * 4 + (unsigned)(metadata >> 2 * unit & 3);
    return bits == 32 ? place / 2 : bits == 4 ? 2 * place + k % 2 : place;
}

static void find_partners(const Product *product, unsigned first, Panel *a)
{
    unsigned bits = element_bits(product->a_type);
    for (unsigned k = 0, depth = depth_of(product); k < depth; k++) {
        memset(a->partners[k], (int)k, TILE_SIDE);
        for (unsigned row = 0; product->metadata && row < TILE_SIDE; row++)
            a->partners[k][row] = (uint8_t)sparse_partner(product->metadata[first + row], bits, k);
    }
}

// One fused sum for each element of a tile.
typedef struct FusedSum {
    Element element;        // of the accumulator
    int32_t fraction_bits;  // that each term keeps
    unsigned count;         // of products, few enough that their sum fits 32 bits
    uint8_t ks[MOST_DEPTH]; // which those are
} FusedSum;

// Gives the exponent of the last place that each sum keeps, and its products' total in that unit.
LANE_FUNCTION void add_products(const FusedSum *sum, const Panel *a, const Panel *b, unsigned row,
                                int32_t *restrict exponents, int32_t *restrict totals)
{
    int32_t units[TILE_SIDE];
    int32_t sums[TILE_SIDE] = {0};
    memcpy(units, exponents, sizeof units);
    for (unsigned i = 0; i < sum->count; i++) {
        unsigned k = sum->ks[i];
        const int32_t *of_b = b->exponents[a->partners[k][row]];
        for (unsigned column = 0; column < TILE_SIDE; column++)
            units[column] = MAX_OF(units[column], a->exponents[k][row] + of_b[column]);
    }
    for (unsigned column = 0; column < TILE_SIDE; column++)
        units[column] -= sum->fraction_bits;
    for (unsigned i = 0; i < sum->count; i++) {
        unsigned k = sum->ks[i];
        unsigned partner = a->partners[k][row];
        for (unsigned column = 0; column < TILE_SIDE; column++) {
            // Exact: neither significand has more than 11 bits. A term far below the unit is cut to
            // zero whatever its shift, and one that stayed normal is quicker.
            int32_t shift = a->exponents[k][row] + b->exponents[partner][column] - units[column];
            float scale = f32_value((uint32_t)(127 + MAX_OF(shift, -2)) << 23);
            sums[column] +=
                (int32_t)(a->significands[k][row] * b->significands[partner][column] * scale);
        }
    }
    memcpy(exponents, units, sizeof units);
    memcpy(totals, sums, sizeof sums);
}

// Adds to each element's term the products that are infinite or NaN.
static void add_specials(const FusedSum *sum, const Panel *a, const Panel *b, float *terms)
{
    for (unsigned place = 0; place < TILE_SIZE; place++) {
        unsigned row = place / TILE_SIDE;
        unsigned column = place % TILE_SIDE;
        for (unsigned i = 0; i < sum->count; i++) {
            unsigned k = sum->ks[i];
            unsigned partner = a->partners[k][row];
            float product = (a->significands[k][row] + a->specials[k][row]) *
                            (b->significands[partner][column] + b->specials[partner][column]);
            if (!isfinite(product))
                terms[place] += product;
        }
    }
}

// Drops the fraction of a number below 2^51, and leaves an infinity or a NaN.
LANE_FUNCTION double cut(double value)
{
    double magnitude = fabs(value);
    double nearest = magnitude + 0x1p52 - 0x1p52;
    return copysign(nearest - f64_value(pick64(nearest > magnitude, f64_bits(1), 0)), value);
}

VECTORIZED static void add_fused(const FusedSum *sum, const Panel *a, const Panel *b,
                                 uint32_t *restrict tile)
{
    uint32_t is_f16 = sum->element == ELEMENT_F16;
    _Alignas(32) float addends[TILE_SIZE];
    _Alignas(32) int32_t exponents[TILE_SIZE];
    _Alignas(32) int32_t totals[TILE_SIZE];
    for (unsigned i = 0; i < TILE_SIZE; i++) {
        uint32_t bits = widen(sum->element, tile[i]);
        int32_t exponent = MAX_OF((int32_t)(bits >> 23 & 0xFF) - 127, is_f16 ? -14 : -126);
        addends[i] = f32_value(bits);
        exponents[i] = bits << 1 ? exponent : LEAST_ALIGNMENT;
    }
    for (unsigned row = 0; row < TILE_SIDE; row++)
        add_products(sum, a, b, row, &exponents[row * TILE_SIDE], &totals[row * TILE_SIDE]);
    if (a->has_specials || b->has_specials)
        add_specials(sum, a, b, addends);

    uint32_t kept = UINT32_MAX << (23 - MIN_OF(sum->fraction_bits, 23));
    for (unsigned i = 0; i < TILE_SIZE; i++) {
        double total = totals[i] + cut(addends[i] * f64_power_of_two(-exponents[i]));
        total *= f64_power_of_two(exponents[i]);
        // Unlike IEEE 754's rounding toward zero, this one overflows to infinity.
        total *= f64_value(pick64(fabs(total) >= 0x1p128, F64_INFINITY, f64_bits(1)));
        uint32_t single = f64_to_f32_cut(total, is_f16);
        uint32_t bits =
            pick32(is_f16, f32_to_f16(single), pick32(single == F32_NAN, single, single & kept));
        // A zero is always positive.
        tile[i] = pick32(bits == (is_f16 ? 0x8000 : F32_SIGN), 0, bits);
    }
}

// Plans the one or two fused sums of each element, and says how many.
static unsigned plan_sums(const Product *product, FusedSum sums[2])
{
    Summation summation = product->summation;
    unsigned depth = depth_of(product);
    for (unsigned i = 0; i < 2; i++) {
        sums[i].element = product->c_type == product->d_type ? product->d_type : ELEMENT_F32;
        sums[i].fraction_bits = summation == SUM_COARSELY ? COARSE_FRACTION_BITS : FRACTION_BITS;
        sums[i].count = 0;
    }
    for (unsigned k = 0; k < depth; k++) {
        // Converted fp8 goes as the lower halves of its registers, and then the upper halves.
        bool is_second =
            summation == SUM_AS_F16 ? k & 2 : summation == SUM_IN_HALVES && 2 * k >= depth;
        sums[is_second].ks[sums[is_second].count++] = (uint8_t)k;
    }
    assert((uint64_t)sums[0].count << (sums[0].fraction_bits + 2) <= UINT64_C(1) << 31);
    return sums[1].count ? 2 : 1;
}

VECTORIZED static void multiply_float_tile(const Product *product, const FusedSum *sums,
                                           unsigned count, const Panel *a, const Panel *b,
                                           uint32_t *restrict tile)
{
    Element inner = sums->element;
    Element c_type = product->c_type;
    bool adds_later = product->summation == SUM_AS_F16;
    if (!adds_later && c_type == product->d_type) {
        for (unsigned i = 0; i < count; i++)
            add_fused(&sums[i], a, b, tile);
        return;
    }
    uint32_t partial[TILE_SIZE];
    for (unsigned i = 0; i < TILE_SIZE; i++)
        partial[i] = pick32(adds_later, 0, widen(c_type, tile[i]));
    for (unsigned i = 0; i < count; i++)
        add_fused(&sums[i], a, b, partial);
    uint32_t narrows = product->d_type == ELEMENT_F16;
    for (unsigned i = 0; i < TILE_SIZE; i++) {
        float later = f32_value(widen(inner, partial[i])) + f32_value(widen(c_type, tile[i]));
        uint32_t single = pick32(adds_later, f32_result(later), partial[i]);
        tile[i] = pick32(narrows, f32_to_f16(single), single);
    }
}

// Floats hold these sums exactly.
VECTORIZED static void multiply_integer_tile(const Product *product, const Panel *a, const Panel *b,
                                             uint32_t *restrict tile)
{
    unsigned depth = depth_of(product);
    for (unsigned row = 0; row < TILE_SIDE; row++) {
        float sums[TILE_SIDE] = {0};
        for (unsigned k = 0; k < depth; k++) {
            const float *of_b = b->significands[a->partners[k][row]];
            for (unsigned column = 0; column < TILE_SIDE; column++)
                sums[column] += a->significands[k][row] * of_b[column];
        }
        for (unsigned column = 0; column < TILE_SIDE; column++, tile++) {
            int64_t sum = (int64_t)(int32_t)*tile + (int32_t)sums[column];
            *tile = (uint32_t)(product->saturates ? clamp_to_bits(sum, 32, true) : sum);
        }
    }
}

static size_t result_index(const Product *product, unsigned row, unsigned column)
{
    size_t tile = (size_t)row / TILE_SIDE * (product->columns / TILE_SIDE) + column / TILE_SIDE;
    return tile * TILE_SIZE + row % TILE_SIDE * TILE_SIDE + column % TILE_SIDE;
}

static void multiply_panels(const Product *product)
{
    Panel a[MOST_ROWS / TILE_SIDE];
    Panel b;
    FusedSum sums[2];
    bool is_integer = product->d_type == ELEMENT_S32;
    unsigned count = is_integer ? 0 : plan_sums(product, sums);
    assert(product->rows <= MOST_ROWS);
    for (unsigned row = 0; row < product->rows; row += TILE_SIDE) {
        decode_panel(product, true, row, &a[row / TILE_SIDE]);
        find_partners(product, row, &a[row / TILE_SIDE]);
    }
    for (unsigned column = 0; column < product->columns; column += TILE_SIDE) {
        decode_panel(product, false, column, &b);
        for (unsigned row = 0; row < product->rows; row += TILE_SIDE) {
            uint32_t *tile = (uint32_t *)product->c + result_index(product, row, column);
            if (is_integer)
                multiply_integer_tile(product, &a[row / TILE_SIDE], &b, tile);
            else
                multiply_float_tile(product, sums, count, &a[row / TILE_SIDE], &b, tile);
        }
    }
}

VECTORIZED static void multiply_bits(const Product *product)
{
    const uint32_t *a = product->a;
    const uint32_t *b = product->b;
    for (unsigned row = 0; row < product->rows; row++) {
        for (unsigned column = 0; column < product->columns; column++) {
            uint32_t *c = (uint32_t *)product->c + result_index(product, row, column);
            for (unsigned word = 0; word < product->words; word++) {
                uint32_t x = a[word * product->rows + row];
                uint32_t y = b[word * product->columns + column];
                *c += (uint32_t)__builtin_popcount(product->is_xor ? x ^ y : x & y);
            }
        }
    }
}

// Each product is fused into the sum in turn.
VECTORIZED static void multiply_doubles(const Product *product)
{
    const uint64_t *a = product->a;
    const uint64_t *b = product->b;
    for (unsigned row = 0; row < product->rows; row++) {
        for (unsigned column = 0; column < product->columns; column++) {
            uint64_t *c = (uint64_t *)product->c + result_index(product, row, column);
            for (unsigned k = 0; k < product->words; k++) {
                double x = f64_value(a[k * product->rows + row]);
                double y = f64_value(b[k * product->columns + column]);
                *c = f64_result(fma(x, y, f64_value(*c)), y, f64_value(*c), x);
            }
        }
    }
}

void tensor_multiply(const Product *product)
{
    if (product->a_type == ELEMENT_B1)
        multiply_bits(product);
    else if (product->a_type == ELEMENT_F64)
        multiply_doubles(product);
    else
        multiply_panels(product);
}

uint32_t tensor_emulate(const uint32_t a[4], const uint32_t b[4], uint32_t c, Element c_type,
                        Element d_type)
{
    // Products of f16 are exact in f32.
    float p[4];
    for (unsigned k = 0; k < 4; k++)
        p[k] = f32_value(f16_to_f32(a[k])) * f32_value(f16_to_f32(b[k]));
    float addend = f32_value(widen(c_type, c));
    if (d_type == ELEMENT_F16)
        return f32_to_f16(f32_bits(addend + (p[0] + p[1]) + (p[2] + p[3])));
    return f32_result(addend + (0 + p[0] + p[1] + p[2] + p[3]));
}
