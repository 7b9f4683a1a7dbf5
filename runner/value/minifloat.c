#include "value/minifloat.h"

#include <math.h>
#include <string.h>

const Minifloat MINIFLOAT_F16 = {5, 10, true};
const Minifloat MINIFLOAT_BF16 = {8, 7, true};
const Minifloat MINIFLOAT_E4M3 = {4, 3, false};
const Minifloat MINIFLOAT_E5M2 = {5, 2, true};
const Minifloat MINIFLOAT_TF32 = {8, 10, true};
const Minifloat MINIFLOAT_F32 = {8, 23, true};

enum { DOUBLE_MANTISSA_BITS = 52, DOUBLE_BIAS = 1023 };

static int bias(const Minifloat *format)
{
    return (1 << (format->exponent_bits - 1)) - 1;
}

static uint32_t sign_bit(const Minifloat *format)
{
    return 1U << (format->exponent_bits + format->mantissa_bits);
}

// The pattern after it is infinity, or the NaN where there is no infinity.
static uint32_t largest_finite(const Minifloat *format)
{
    uint32_t special_patterns = format->has_infinity ? 1U << format->mantissa_bits : 1;
    return sign_bit(format) - 1 - special_patterns;
}

static double from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double power_of_two(int exponent)
{
    return from_bits((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_MANTISSA_BITS);
}

static double decode_magnitude(const Minifloat *format, uint32_t bits)
{
    uint32_t implicit_one = 1U << format->mantissa_bits;
    uint32_t mantissa = bits & (implicit_one - 1);
    if (bits > largest_finite(format)) {
        uint64_t payload = (uint64_t)mantissa << (DOUBLE_MANTISSA_BITS - format->mantissa_bits);
        return mantissa ? from_bits(0x7FF8000000000000 | payload) : INFINITY;
    }
    int exponent = (int)(bits >> format->mantissa_bits);
    int offset = bias(format) + (int)format->mantissa_bits;
    if (exponent == 0)
        return mantissa * power_of_two(1 - offset);
    return (mantissa | implicit_one) * power_of_two(exponent - offset);
}

double minifloat_decode(const Minifloat *format, uint32_t bits)
{
    double magnitude = decode_magnitude(format, bits & (sign_bit(format) - 1));
    return bits & sign_bit(format) ? -magnitude : magnitude;
}

// What to add to a significand so that dropping its low `dropped` bits rounds it.
static uint64_t increment(uint64_t significand, unsigned dropped, Rounding rounding, bool negative)
{
    uint64_t unit = (uint64_t)1 << dropped;
    if (rounding == ROUND_NEAREST_EVEN)
        return unit / 2 - 1 + (significand >> dropped & 1);
    if (rounding == ROUND_NEAREST_AWAY)
        return unit / 2;
    return rounding == (negative ? ROUND_DOWN : ROUND_UP) ? unit - 1 : 0;
}

// Of a finite value, as if the exponent had no upper limit.
static uint64_t round_magnitude(const Minifloat *format, double value, Rounding rounding)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t implicit_one = (uint64_t)1 << DOUBLE_MANTISSA_BITS;
    int biased = (int)(bits >> DOUBLE_MANTISSA_BITS & 0x7FF);
    uint64_t significand = (bits & (implicit_one - 1)) | (biased ? implicit_one : 0);

    int exponent = biased - DOUBLE_BIAS + bias(format);
    unsigned dropped = DOUBLE_MANTISSA_BITS - format->mantissa_bits;
    if (exponent < 1) {
        dropped += (unsigned)(1 - exponent);
        dropped = dropped > 62 ? 62 : dropped;
        exponent = 1;
    }
    significand += increment(significand, dropped, rounding, value < 0);
    // The implicit one, and a carry out of the mantissa, add to the exponent.
    return ((uint64_t)(exponent - 1) << format->mantissa_bits) + (significand >> dropped);
}

uint32_t minifloat_encode(const Minifloat *format, double value, Rounding rounding, bool saturate)
{
    if (isnan(value))
        return sign_bit(format) - 1;
    uint32_t sign = signbit(value) ? sign_bit(format) : 0;
    uint32_t largest = largest_finite(format);
    if (!isinf(value)) {
        uint64_t magnitude = round_magnitude(format, value, rounding);
        if (magnitude <= largest)
            return sign | (uint32_t)magnitude;
        if (rounding == ROUND_TOWARD_ZERO || rounding == (sign ? ROUND_UP : ROUND_DOWN))
            saturate = true;
    }
    return sign | (saturate ? largest : largest + 1);
}

double minifloat_max(const Minifloat *format)
{
    return decode_magnitude(format, largest_finite(format));
}
