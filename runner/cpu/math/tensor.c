#include "cpu/math/tensor.h"

#include "cpu/math/ieee.h"

// A tensor core multiplies exactly, without normalising. It shifts the products and the
// accumulator to the largest exponent among them, drops all but 25 bits after the point, adds what
// is left exactly, and rounds the sum: toward zero for f32, to nearest for f16.
enum {
    FRACTION_BITS = 25,
    LEAST_ALIGNMENT = -133,
    EXPONENT_OF_ZERO = -1000,
    EXPONENT_OF_NOT_FINITE = 100000,
    MOST_FLOATS = 512,
};

typedef struct Factors {
    double values[MOST_FLOATS];
    int32_t exponents[MOST_FLOATS];
} Factors;

static bool is_fp8(Element element)
{
    return element == ELEMENT_E4M3 || element == ELEMENT_E5M2;
}

LANE_FUNCTION double element_value(Element element, uint64_t bits)
{
    switch (element) {
    case ELEMENT_F16:
        return f32_value(f16_to_f32((uint32_t)bits));
    case ELEMENT_BF16:
        return f32_value((uint32_t)bits << 16);
    case ELEMENT_TF32:
        return f32_value((uint32_t)bits >> 13 << 13);
    case ELEMENT_F32:
        return f32_value((uint32_t)bits);
    default:
        return minifloat_decode(element == ELEMENT_E4M3 ? &MINIFLOAT_E4M3 : &MINIFLOAT_E5M2,
                                (uint32_t)bits);
    }
}

// A subnormal has the least exponent of its format. fp8 is converted to f16 first.
LANE_FUNCTION int32_t stored_exponent(Element element, double value)
{
    int32_t least = element == ELEMENT_F16 || is_fp8(element) ? -14 : -126;
    int32_t exponent = (int32_t)(f64_bits(value) >> 52 & 0x7FF) - 1023;
    if (value == 0)
        return EXPONENT_OF_ZERO;
    return exponent > 1023 ? EXPONENT_OF_NOT_FINITE : MAX_OF(exponent, least);
}

// fp8 is summed in two steps: the lower two elements of each register, then the upper two.
static void decode_factors(Element element, const uint64_t *bits, unsigned lines, unsigned depth,
                           Factors *factors)
{
    for (unsigned start = 0; start < lines * depth; start += depth) {
        for (unsigned k = 0; k < depth; k++) {
            unsigned place = is_fp8(element) ? k / 2 % 2 * depth / 2 + k / 4 * 2 + k % 2 : k;
            double value = element_value(element, bits[start + k]);
            factors->values[start + place] = value;
            factors->exponents[start + place] = stored_exponent(element, value);
        }
    }
}

static uint32_t round_to(Element element, double value, Rounding rounding)
{
    return minifloat_encode(element == ELEMENT_F16 ? &MINIFLOAT_F16 : &MINIFLOAT_F32, value,
                            rounding, false);
}

// The sum before its rounding, of `count` products from a[i] and b[j] on and the accumulator.
LANE_FUNCTION double aligned_sum(const Factors *a, size_t i, const Factors *b, size_t j,
                                 size_t count, double accumulator, int32_t exponent)
{
    for (size_t k = 0; k < count; k++) {
        int32_t of_product = a->exponents[i + k] + b->exponents[j + k];
        exponent = MAX_OF(exponent, of_product);
    }
    if (exponent > EXPONENT_OF_NOT_FINITE / 2) {
        for (size_t k = 0; k < count; k++)
            accumulator += a->values[i + k] * b->values[j + k];
        return accumulator;
    }
    exponent = MAX_OF(exponent, LEAST_ALIGNMENT);
    double scale = f64_value((uint64_t)(1023 + FRACTION_BITS - exponent) << 52);
    int32_t sum = 0; // of at most 16 terms, each below 2^27
    for (size_t k = 0; k < count; k++)
        sum += (int32_t)(a->values[i + k] * b->values[j + k] * scale);
    return ((double)sum + (int32_t)(accumulator * scale)) / scale;
}

static uint32_t round_sum(Element element, double sum)
{
    if (element == ELEMENT_F16)
        return round_to(element, sum, ROUND_NEAREST_EVEN);
    return round_to(element, fabs(sum) >= 0x1p128 ? sum * INFINITY : sum, ROUND_TOWARD_ZERO);
}

VECTORIZED static void multiply_floats(Product *product)
{
    Factors a;
    Factors b;
    size_t depth = product->depth;
    decode_factors(product->a_type, product->a, product->rows, product->depth, &a);
    decode_factors(product->b_type, product->b, product->columns, product->depth, &b);
    Element inner = product->c_type == product->d_type ? product->d_type : ELEMENT_F32;
    bool adds_last = is_fp8(product->a_type);

    uint64_t *result = product->c;
    for (size_t i = 0; i < product->rows; i++) {
        for (size_t j = 0; j < product->columns; j++, result++) {
            double c = element_value(product->c_type, *result);
            double sum = adds_last ? 0 : c;
            for (size_t k = 0; k < depth; k += product->step) {
                sum = aligned_sum(&a, i * depth + k, &b, j * depth + k, product->step, sum,
                                  stored_exponent(inner, sum));
                *result = round_sum(inner, sum);
                sum = element_value(inner, *result);
            }
            if (adds_last || inner != product->d_type)
                *result = round_to(product->d_type, adds_last ? sum_to_odd(sum, c) : sum,
                                   ROUND_NEAREST_EVEN);
        }
    }
}

VECTORIZED static uint64_t f64_element(const uint64_t *a, const uint64_t *b, unsigned depth,
                                       uint64_t sum)
{
    for (unsigned k = 0; k < depth; k++) {
        double x = f64_value(a[k]);
        double y = f64_value(b[k]);
        sum = f64_result(fma(x, y, f64_value(sum)), y, f64_value(sum), x);
    }
    return sum;
}

static uint64_t integer_element(const Product *product, const uint64_t *a, const uint64_t *b,
                                uint64_t c)
{
    unsigned bits = element_bits(product->a_type);
    bool a_signed = product->a_type == ELEMENT_S8 || product->a_type == ELEMENT_S4;
    bool b_signed = product->b_type == ELEMENT_S8 || product->b_type == ELEMENT_S4;
    uint64_t sum = extend(c, 32, true);
    for (unsigned k = 0; k < product->depth; k++)
        sum += product->is_xor ? a[k] ^ b[k]
                               : extend(a[k], bits, a_signed) * extend(b[k], bits, b_signed);
    return (uint32_t)(product->saturates ? (uint64_t)clamp_to_bits((int64_t)sum, 32, true) : sum);
}

void tensor_multiply(Product *product)
{
    if (product->d_type == ELEMENT_F16 || product->d_type == ELEMENT_F32) {
        multiply_floats(product);
        return;
    }
    for (unsigned index = 0; index < product->rows * product->columns; index++) {
        const uint64_t *a = &product->a[index / product->columns * product->depth];
        const uint64_t *b = &product->b[index % product->columns * product->depth];
        uint64_t *c = &product->c[index];
        *c = product->d_type == ELEMENT_F64 ? f64_element(a, b, product->depth, *c)
                                            : integer_element(product, a, b, *c);
    }
}

uint32_t tensor_emulate(const uint32_t a[4], const uint32_t b[4], uint32_t c, Element c_type,
                        Element d_type)
{
    // Products of f16 are exact in f32.
    float p[4];
    for (unsigned k = 0; k < 4; k++)
        p[k] = f32_value(f16_to_f32(a[k])) * f32_value(f16_to_f32(b[k]));
    float addend = (float)element_value(c_type, c);
    if (d_type == ELEMENT_F16)
        return f32_to_f16(f32_bits(addend + (p[0] + p[1]) + (p[2] + p[3])));
    return f32_result(addend + (0 + p[0] + p[1] + p[2] + p[3]));
}
