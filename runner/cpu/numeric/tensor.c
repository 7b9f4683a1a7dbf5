#include "cpu/numeric/tensor.h"

#include "base/vectorized.h"
#include "cpu/numeric/ieee.h"

// A tensor core multiplies exactly, without normalising. It shifts the products and the
// accumulator to the largest exponent among them, drops all but 25 bits after the point, adds what
// is left exactly, and rounds the sum: toward zero for f32, to nearest for f16.
enum {
    FRACTION_BITS = 25,
    LEAST_ALIGNMENT = -133,
    EXPONENT_OF_ZERO = -1000,

    MOST_FLOATS = 512,
};

// A matrix of floats as f32, by [k][line].
typedef struct Factors {
    float values[MOST_FLOATS];
    int32_t exponents[MOST_FLOATS];
} Factors;

// Every element of the result, by [column][row], during one step of its sum.
typedef struct Sums {
    size_t rows, columns;
    Element element;
    uint32_t bits[MOST_RESULTS];
    int32_t exponents[MOST_RESULTS];
    double scales[MOST_RESULTS];
    double totals[MOST_RESULTS]; // in units of 1 / scale
} Sums;

unsigned element_bits(Element element)
{
    static const unsigned BITS[] = {
#define X(name, spelling, bits) bits,
        ELEMENTS(X)
#undef X
            32};
    return BITS[element];
}

static bool is_fp8(Element element)
{
    return element == ELEMENT_E4M3 || element == ELEMENT_E5M2;
}

// The bits of the same value as an f32.
LANE_FUNCTION uint32_t widen(Element element, uint32_t bits)
{
    uint32_t plain = bits << (element == ELEMENT_BF16 ? 16 : 0) &
                     UINT32_MAX << (element == ELEMENT_TF32 ? 13 : 0);
    return pick32(element == ELEMENT_F16, f16_to_f32(bits), plain);
}

// A subnormal has the least exponent of its format.
LANE_FUNCTION int32_t stored_exponent(Element element, uint32_t widened)
{
    int32_t least = element == ELEMENT_F16 ? -14 : -126;
    int32_t exponent = (int32_t)(widened >> 23 & 0xFF) - 127;
    return widened << 1 ? MAX_OF(exponent, least) : EXPONENT_OF_ZERO;
}

// fp8 is converted to f16 and summed in two steps: the lower two elements of each register, then
// the upper two.
VECTORIZED static void decode_factors(Element element, const uint64_t *bits, size_t lines,
                                      size_t depth, Factors *factors)
{
    uint32_t words[MOST_FLOATS] = {0};
    for (size_t k = 0; k < depth; k++) {
        size_t place = is_fp8(element) ? k / 2 % 2 * depth / 2 + k / 4 * 2 + k % 2 : k;
        for (size_t line = 0; line < lines; line++)
            words[place * lines + line] = (uint32_t)bits[line * depth + k];
    }
    if (is_fp8(element)) {
        const Minifloat *format = element == ELEMENT_E4M3 ? &MINIFLOAT_E4M3 : &MINIFLOAT_E5M2;
        for (size_t i = 0; i < lines * depth; i++)
            words[i] = f32_to_f16(f32_bits((float)minifloat_decode(format, words[i])));
        element = ELEMENT_F16;
    }
    for (size_t i = 0; i < lines * depth; i++) {
        uint32_t widened = widen(element, words[i]);
        factors->values[i] = f32_value(widened);
        factors->exponents[i] = stored_exponent(element, widened);
    }
}

// Drops the fraction of a number below 2^51, and leaves an infinity or a NaN.
LANE_FUNCTION double cut(double value)
{
    double magnitude = fabs(value);
    double nearest = magnitude + 0x1p52 - 0x1p52;
    return copysign(nearest - f64_value(pick64(nearest > magnitude, f64_bits(1), 0)), value);
}

// Finds the exponent to which each sum's terms are shifted, and shifts the accumulator.
VECTORIZED static void align(Sums *restrict sums, const Factors *a, const Factors *b, size_t from,
                             size_t to)
{
    size_t rows = sums->rows;
    size_t columns = sums->columns;
    Element element = sums->element;
    for (size_t i = 0; i < rows * columns; i++)
        sums->exponents[i] = stored_exponent(element, widen(element, sums->bits[i]));
    for (size_t column = 0; column < columns; column++) {
        int32_t *exponents = &sums->exponents[column * rows];
        for (size_t k = from; k < to; k++) {
            int32_t of_b = b->exponents[k * columns + column];
            for (size_t row = 0; row < rows; row++)
                exponents[row] = MAX_OF(exponents[row], a->exponents[k * rows + row] + of_b);
        }
    }
    for (size_t i = 0; i < rows * columns; i++) {
        int32_t exponent = MAX_OF(sums->exponents[i], LEAST_ALIGNMENT);
        sums->scales[i] = f64_value((uint64_t)(1023 + FRACTION_BITS - exponent) << 52);
        sums->totals[i] = 0 + cut(f32_value(widen(element, sums->bits[i])) * sums->scales[i]);
    }
}

VECTORIZED static void add_products(Sums *restrict sums, const Factors *a, const Factors *b,
                                    size_t from, size_t to)
{
    size_t rows = sums->rows;
    size_t columns = sums->columns;
    for (size_t column = 0; column < columns; column++) {
        double *totals = &sums->totals[column * rows];
        const double *scales = &sums->scales[column * rows];
        for (size_t k = from; k < to; k++) {
            double of_b = b->values[k * columns + column];
            for (size_t row = 0; row < rows; row++)
                totals[row] += cut(a->values[k * rows + row] * of_b * scales[row]);
        }
    }
}

VECTORIZED static void round_sums(Sums *sums)
{
    uint32_t is_f16 = sums->element == ELEMENT_F16;
    size_t count = sums->rows * sums->columns;
    for (size_t i = 0; i < count; i++) {
        double sum = sums->totals[i] / sums->scales[i];
        // Unlike IEEE 754's rounding toward zero, this one overflows to infinity.
        sum *= f64_value(pick64(fabs(sum) >= 0x1p128, F64_INFINITY, f64_bits(1)));
        uint32_t single = f64_to_f32_cut(sum, is_f16);
        uint32_t bits = pick32(is_f16, f32_to_f16(single), single);
        // A zero is always positive.
        sums->bits[i] = pick32(bits == (is_f16 ? 0x8000 : F32_SIGN), 0, bits);
    }
}

// D from the tensor core's sum. With fp8 that leaves out C, which an ordinary addition brings in.
static uint32_t finish_element(const Product *product, Element inner, uint32_t sum, uint32_t c)
{
    if (is_fp8(product->a_type))
        sum = f32_result(f32_value(widen(inner, sum)) + f32_value(widen(product->c_type, c)));
    else if (inner == product->d_type)
        return sum;
    return product->d_type == ELEMENT_F16 ? f32_to_f16(sum) : sum;
}

static void multiply_floats(Product *product)
{
    Factors a = {0};
    Factors b = {0};
    decode_factors(product->a_type, product->a, product->rows, product->depth, &a);
    decode_factors(product->b_type, product->b, product->columns, product->depth, &b);
    Sums sums = {.rows = product->rows, .columns = product->columns};
    sums.element = product->c_type == product->d_type ? product->d_type : ELEMENT_F32;
    for (size_t row = 0; row < sums.rows && !is_fp8(product->a_type); row++) {
        for (size_t column = 0; column < sums.columns; column++) {
            uint32_t c = (uint32_t)product->c[row * sums.columns + column];
            sums.bits[column * sums.rows + row] =
                sums.element == product->c_type ? c : widen(product->c_type, c);
        }
    }
    for (size_t k = 0; k < product->depth; k += product->step) {
        align(&sums, &a, &b, k, k + product->step);
        add_products(&sums, &a, &b, k, k + product->step);
        round_sums(&sums);
    }
    for (size_t row = 0; row < sums.rows; row++) {
        for (size_t column = 0; column < sums.columns; column++) {
            uint64_t *c = &product->c[row * sums.columns + column];
            *c = finish_element(product, sums.element, sums.bits[column * sums.rows + row],
                                (uint32_t)*c);
        }
    }
}

// Each product is fused into the sum in turn.
VECTORIZED static void multiply_doubles(Product *product)
{
    size_t depth = product->depth;
    for (size_t i = 0; i < (size_t)product->rows * product->columns; i++) {
        for (size_t k = 0; k < depth; k++) {
            double a = f64_value(product->a[i / product->columns * depth + k]);
            double b = f64_value(product->b[i % product->columns * depth + k]);
            double c = f64_value(product->c[i]);
            product->c[i] = f64_result(fma(a, b, c), b, c, a);
        }
    }
}

LANE_FUNCTION void decode_integers(Element element, const uint64_t *bits, size_t count,
                                   int16_t *values)
{
    uint64_t sign = element == ELEMENT_S8 ? 0x80 : element == ELEMENT_S4 ? 0x8 : 0;
    for (size_t i = 0; i < count; i++)
        values[i] = (int16_t)((bits[i] ^ sign) - sign);
}

LANE_FUNCTION int32_t integer_dot(const int16_t *a, const int16_t *b, size_t depth, bool is_xor)
{
    int32_t sum = 0;
    for (size_t k = 0; is_xor && k < depth; k++)
        sum += a[k] ^ b[k];
    for (size_t k = 0; !is_xor && k < depth; k++)
        sum += a[k] * b[k];
    return sum;
}

VECTORIZED static void multiply_integers(Product *product)
{
    size_t depth = product->depth;
    int16_t a[MOST_ELEMENTS] = {0};
    int16_t b[MOST_ELEMENTS] = {0};
    decode_integers(product->a_type, product->a, product->rows * depth, a);
    decode_integers(product->b_type, product->b, product->columns * depth, b);
    uint64_t *c = product->c;
    for (size_t row = 0; row < product->rows; row++) {
        for (size_t column = 0; column < product->columns; column++, c++) {
            int64_t sum = (int64_t)(int32_t)*c +
                          integer_dot(&a[row * depth], &b[column * depth], depth, product->is_xor);
            *c = (uint32_t)(product->saturates ? clamp_to_bits(sum, 32, true) : sum);
        }
    }
}

void tensor_multiply(Product *product)
{
    if (product->d_type == ELEMENT_S32)
        multiply_integers(product);
    else if (product->d_type == ELEMENT_F64)
        multiply_doubles(product);
    else
        multiply_floats(product);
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
