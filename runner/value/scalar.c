#include "value/scalar.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/vectorized.h"
#include "value/minifloat.h"
#include "value/packed.h"

#define INTEGER_MAX ((Integer)(~(Unsigned128)0 >> 1))

#define SIGNED(name, size, highest)                                                                \
    {                                                                                              \
        name, size, false, true, -(Integer)(highest)-1, highest, 0, 0                              \
    }
#define UNSIGNED(name, size, highest)                                                              \
    {                                                                                              \
        name, size, false, false, 0, highest, 0, 0                                                 \
    }
#define REAL(name, size, overflow, epsilon)                                                        \
    {                                                                                              \
        name, size, true, true, 0, 0, overflow, epsilon                                            \
    }

static const ScalarInfo SCALARS[SCALAR_COUNT] = {
    [SCALAR_I8] = SIGNED("i8", 1, INT8_MAX),
    [SCALAR_U8] = UNSIGNED("u8", 1, UINT8_MAX),
    [SCALAR_I16] = SIGNED("i16", 2, INT16_MAX),
    [SCALAR_U16] = UNSIGNED("u16", 2, UINT16_MAX),
    [SCALAR_I32] = SIGNED("i32", 4, INT32_MAX),
    [SCALAR_U32] = UNSIGNED("u32", 4, UINT32_MAX),
    [SCALAR_I64] = SIGNED("i64", 8, INT64_MAX),
    [SCALAR_U64] = UNSIGNED("u64", 8, UINT64_MAX),
    [SCALAR_F16] = REAL("f16", 2, 65520, 0x1p-10),
    [SCALAR_BF16] = REAL("bf16", 2, 0x1.FFp127, 0x1p-7),
    [SCALAR_F32] = REAL("f32", 4, 0x1.FFFFFFp127, 0x1p-23),
    [SCALAR_F64] = REAL("f64", 8, INFINITY, 0x1p-52),
    // The tie at 464 rounds down, to the even 448.
    [SCALAR_E4M3] = REAL("e4m3", 1, 0x1.D000000000001p8, 0x1p-3),
    [SCALAR_E5M2] = REAL("e5m2", 1, 61440, 0x1p-2),
    [SCALAR_BOOL] = UNSIGNED("bool", 1, 1),
    [SCALAR_PTR] = UNSIGNED("ptr", 8, UINT64_MAX),
    [SCALAR_I128] = SIGNED("i128", 16, INTEGER_MAX),
    [SCALAR_U128] = UNSIGNED("u128", 16, INTEGER_MAX),
    [SCALAR_E2M1] = REAL("e2m1", 1, 7, 0x1p-1),
};

const ScalarInfo *scalar_info(Scalar scalar)
{
    return &SCALARS[scalar];
}

bool scalar_holds_real(Scalar scalar, double value)
{
    if (isfinite(value))
        return fabs(value) < SCALARS[scalar].overflow;
    return scalar != SCALAR_E2M1 && (isnan(value) || scalar != SCALAR_E4M3);
}

// The loops below convert the narrow reals without a branch, so that they vectorise. The tests
// hold them to minifloat.c, which is the plain statement of the same rules.
typedef struct Narrow {
    int64_t mantissa_bits;
    int64_t sign;          // the sign bit
    int64_t largest;       // the pattern of the largest finite number
    int64_t infinity;      // the pattern of infinity, or -1
    int64_t least_normal;  // these two as the bits of a double
    int64_t highest_input; // larger magnitudes give the same result
} Narrow;

enum { DOUBLE_MANTISSA_BITS = 52 };
static const int64_t DOUBLE_UNIT = (int64_t)1 << DOUBLE_MANTISSA_BITS; // one step of the exponent
static const int64_t DOUBLE_INFINITY = (int64_t)0x7FF << DOUBLE_MANTISSA_BITS;

static inline int64_t bits_of(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_of(int64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static Narrow narrow_format(Scalar scalar)
{
    const Minifloat *format = scalar == SCALAR_F16    ? &MINIFLOAT_F16
                              : scalar == SCALAR_BF16 ? &MINIFLOAT_BF16
                              : scalar == SCALAR_E4M3 ? &MINIFLOAT_E4M3
                                                      : &MINIFLOAT_E5M2;
    double largest = minifloat_max(format);
    bool saturates = SCALARS[scalar].size == 1;
    Narrow narrow = {
        .mantissa_bits = format->mantissa_bits,
        .sign = (int64_t)1 << (format->exponent_bits + format->mantissa_bits),
        .largest = minifloat_encode(format, largest, ROUND_NEAREST_EVEN, true),
        .least_normal = bits_of(minifloat_decode(format, 1U << format->mantissa_bits)),
        .highest_input = bits_of(saturates ? largest : SCALARS[scalar].overflow),
    };
    narrow.infinity = format->has_infinity ? narrow.largest + 1 : -1;
    return narrow;
}

// `a` where the condition holds, else `b`.
static inline int64_t pick(bool condition, int64_t a, int64_t b)
{
    return b ^ ((a ^ b) & -(int64_t)condition);
}

static inline double widen(Narrow narrow, int64_t pattern)
{
    int64_t magnitude = pattern & (narrow.sign - 1);
    int64_t shifted = magnitude << (DOUBLE_MANTISSA_BITS - narrow.mantissa_bits);
    int64_t subnormal =
        bits_of(double_of(shifted + narrow.least_normal) - double_of(narrow.least_normal));
    int64_t bits =
        pick(shifted < DOUBLE_UNIT, subnormal, shifted + narrow.least_normal - DOUBLE_UNIT);
    bits = pick(magnitude > narrow.largest, shifted | DOUBLE_INFINITY | DOUBLE_UNIT / 2, bits);
    bits = pick(magnitude == narrow.infinity, DOUBLE_INFINITY, bits);
    return double_of(bits | pick(pattern != magnitude, INT64_MIN, 0));
}

// Adding a power of two whose last place is the result's makes the processor do the rounding.
static inline int64_t shorten(Narrow narrow, double value)
{
    int64_t dropped = DOUBLE_MANTISSA_BITS - narrow.mantissa_bits;
    int64_t magnitude = bits_of(value) & INT64_MAX;
    int64_t clamped = pick(magnitude > narrow.highest_input, narrow.highest_input, magnitude);
    int64_t binade =
        pick(clamped < narrow.least_normal, narrow.least_normal, clamped & DOUBLE_INFINITY);
    int64_t rounder = binade + dropped * DOUBLE_UNIT;
    int64_t significand = bits_of(double_of(clamped) + double_of(rounder)) - rounder;
    int64_t pattern = (int64_t)((uint64_t)(binade - narrow.least_normal) >> dropped) + significand;
    pattern |= pick(bits_of(value) < 0, narrow.sign, 0);
    return pick(magnitude > DOUBLE_INFINITY, narrow.sign - 1, pattern);
}

// Runs a statement for each i with `at` as the element's offset. Adjacent elements get a loop of
// their own, as only a constant stride vectorises.
#define EACH_ELEMENT(Element, ...)                                                                 \
    do {                                                                                           \
        if (stride == sizeof(Element)) {                                                           \
            for (size_t i = 0, at = 0; i < count; i++, at += sizeof(Element))                      \
                __VA_ARGS__                                                                        \
        } else {                                                                                   \
            for (size_t i = 0, at = 0; i < count; i++, at += stride)                               \
                __VA_ARGS__                                                                        \
        }                                                                                          \
    } while (0)

#define LOAD(Element, expression)                                                                  \
    EACH_ELEMENT(Element, {                                                                        \
        Element element;                                                                           \
        memcpy(&element, from + at, sizeof element);                                               \
        to[i] = (expression);                                                                      \
    })

#define STORE(Element, expression)                                                                 \
    EACH_ELEMENT(Element, {                                                                        \
        Element element = (Element)(expression);                                                   \
        memcpy(to + at, &element, sizeof element);                                                 \
    })

VECTORIZED static void load_reals(Scalar scalar, const char *restrict from, size_t stride,
                                  size_t count, double *restrict to)
{
    if (scalar == SCALAR_F32) {
        LOAD(float, element);
    } else if (scalar == SCALAR_F64) {
        LOAD(double, element);
    } else if (scalar == SCALAR_E2M1) {
        LOAD(uint8_t, e2m1_decode(element));
    } else {
        Narrow narrow = narrow_format(scalar);
        if (SCALARS[scalar].size == 2)
            LOAD(uint16_t, widen(narrow, element));
        else
            LOAD(uint8_t, widen(narrow, element));
    }
}

VECTORIZED static void store_reals(Scalar scalar, const double *restrict from, size_t count,
                                   char *restrict to, size_t stride)
{
    if (scalar == SCALAR_F32) {
        STORE(float, from[i]);
    } else if (scalar == SCALAR_F64) {
        STORE(double, from[i]);
    } else if (scalar == SCALAR_E2M1) {
        STORE(uint8_t, e2m1_encode(from[i]));
    } else {
        Narrow narrow = narrow_format(scalar);
        if (SCALARS[scalar].size == 2)
            STORE(uint16_t, shorten(narrow, from[i]));
        else
            STORE(uint8_t, shorten(narrow, from[i]));
    }
}

VECTORIZED static void load_integers(Scalar scalar, const char *restrict from, size_t stride,
                                     size_t count, int64_t *restrict to)
{
    if (scalar == SCALAR_I8)
        LOAD(uint8_t, (int64_t)(int8_t)element);
    else if (scalar == SCALAR_I16)
        LOAD(int16_t, element);
    else if (scalar == SCALAR_I32)
        LOAD(int32_t, element);
    else if (SCALARS[scalar].size == 1)
        LOAD(uint8_t, element);
    else if (SCALARS[scalar].size == 2)
        LOAD(uint16_t, element);
    else if (SCALARS[scalar].size == 4)
        LOAD(uint32_t, element);
    else
        LOAD(int64_t, element);
}

VECTORIZED static void store_integers(size_t size, const int64_t *restrict from, size_t count,
                                      char *restrict to, size_t stride)
{
    if (size == 1)
        STORE(uint8_t, from[i]);
    else if (size == 2)
        STORE(uint16_t, from[i]);
    else if (size == 4)
        STORE(uint32_t, from[i]);
    else
        STORE(uint64_t, from[i]);
}

void scalar_load_reals(Scalar scalar, const void *from, size_t stride, size_t count, double *to)
{
    if (SCALARS[scalar].is_real) {
        load_reals(scalar, from, stride, count, to);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Integer value = scalar_integer(scalar, (const char *)from + i * stride);
        to[i] = scalar == SCALAR_U128 ? (double)(Unsigned128)value : (double)value;
    }
}

void scalar_store_reals(Scalar scalar, const double *from, size_t count, void *to, size_t stride)
{
    store_reals(scalar, from, count, to, stride);
}

void scalar_load_integers(Scalar scalar, const void *from, size_t stride, size_t count, int64_t *to)
{
    assert(!scalar_is_wide(scalar));
    load_integers(scalar, from, stride, count, to);
}

void scalar_store_integers(Scalar scalar, const int64_t *from, size_t count, void *to,
                           size_t stride)
{
    assert(!scalar_is_wide(scalar));
    store_integers(SCALARS[scalar].size, from, count, to, stride);
}

Integer scalar_integer(Scalar scalar, const void *element)
{
    if (scalar_is_wide(scalar)) {
        Integer value = 0;
        memcpy(&value, element, sizeof value);
        return value;
    }
    int64_t bits = 0;
    load_integers(scalar, element, 0, 1, &bits);
    return SCALARS[scalar].is_signed ? (Integer)bits : (Integer)(uint64_t)bits;
}

double scalar_real(Scalar scalar, const void *element)
{
    if (scalar == SCALAR_F32) {
        float single = 0;
        memcpy(&single, element, sizeof single);
        return single;
    }
    double value = 0;
    scalar_load_reals(scalar, element, 0, 1, &value);
    return value;
}

WideInteger scalar_load_wide(Scalar scalar, const void *element)
{
    Integer value = scalar_integer(scalar, element);
    bool is_negative = value < 0 && SCALARS[scalar].is_signed;
    return (WideInteger){is_negative ? 0 - (Unsigned128)value : (Unsigned128)value, is_negative};
}

bool scalar_store_wide(Scalar scalar, WideInteger value, void *element)
{
    const ScalarInfo *info = &SCALARS[scalar];
    Unsigned128 bits = value.is_negative ? 0 - value.magnitude : value.magnitude;
    memcpy(element, &bits, info->size);
    if (value.is_negative)
        return value.magnitude <= 0 - (Unsigned128)info->lowest;
    return scalar == SCALAR_U128 || value.magnitude <= (Unsigned128)info->highest;
}

bool wide_from_real(long double real, WideInteger *value)
{
    if (real != truncl(real) || fabsl(real) >= 0x1p128L)
        return false;
    *value = (WideInteger){(Unsigned128)fabsl(real), real < 0};
    return true;
}
