// The scalar element types, and blocks of them to and from the numbers that formulas work in.
#ifndef PTXRUN_VALUE_SCALAR_H
#define PTXRUN_VALUE_SCALAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Holds the ordinary integers of a spec, -2^63 to 2^64-1, with room to notice an overflow.
__extension__ typedef __int128 Integer;
__extension__ typedef unsigned __int128 Unsigned128;

// Holds every i128 and every u128.
typedef struct WideInteger {
    Unsigned128 magnitude;
    bool is_negative;
} WideInteger;

typedef enum Scalar {
    SCALAR_I8,
    SCALAR_U8,
    SCALAR_I16,
    SCALAR_U16,
    SCALAR_I32,
    SCALAR_U32,
    SCALAR_I64,
    SCALAR_U64,
    SCALAR_F16,
    SCALAR_BF16,
    SCALAR_F32,
    SCALAR_F64,
    SCALAR_E4M3,
    SCALAR_E5M2,
    SCALAR_BOOL,
    SCALAR_PTR,
    SCALAR_I128,
    SCALAR_U128,
    SCALAR_E2M1, // see packed.h
    SCALAR_COUNT,
} Scalar;

typedef struct ScalarInfo {
    const char *name;
    unsigned size;
    bool is_real;
    bool is_signed;
    Integer lowest;  // of an integer type, bool or ptr
    Integer highest; // for u128, as high as an Integer goes
    double overflow; // of a real type: the least magnitude that rounds past its largest number
    double epsilon;  // of a real type: the step from 1 to the next number
} ScalarInfo;

const ScalarInfo *scalar_info(Scalar scalar);

enum { LARGEST_SCALAR = 16 };

// Whether a real type has the value but for rounding: it is in range, or an infinity or NaN that
// the type has.
bool scalar_holds_real(Scalar scalar, double value);

// i128 and u128.
static inline bool scalar_is_wide(Scalar scalar)
{
    return scalar == SCALAR_I128 || scalar == SCALAR_U128;
}

// u8 to u64.
static inline bool scalar_is_unsigned(Scalar scalar)
{
    return scalar <= SCALAR_U64 && !scalar_info(scalar)->is_signed;
}

// For i8 to u64: the signed and the unsigned type of that size, which stand side by side.
static inline Scalar scalar_as_signed(Scalar integer)
{
    return integer & ~1U;
}

static inline Scalar scalar_as_unsigned(Scalar integer)
{
    return integer | 1U;
}

// Whether only one of those two types holds the value.
static inline bool scalar_has_top_bit(Scalar integer, Integer value)
{
    return value < 0 || value > scalar_info(scalar_as_signed(integer))->highest;
}

// In these four, `stride` is the distance in bytes between elements, which need not be aligned.
void scalar_load_reals(Scalar scalar, const void *from, size_t stride, size_t count, double *to);
// For the real types. Rounds once, to nearest even. Past the range: infinity, but fp8 and fp4
// saturate, as in CUDA.
void scalar_store_reals(Scalar scalar, const double *from, size_t count, void *to, size_t stride);
// For the types that are neither real nor wide. A u64 or ptr keeps its bits; a bool is its byte.
void scalar_load_integers(Scalar scalar, const void *from, size_t stride, size_t count,
                          int64_t *to);
// Keeps the low bits.
void scalar_store_integers(Scalar scalar, const int64_t *from, size_t count, void *to,
                           size_t stride);

// One element: of a type that is not real (a u128 keeps its bits), and of any type.
Integer scalar_integer(Scalar scalar, const void *element);
double scalar_real(Scalar scalar, const void *element);

// One element of any type that is not real. Storing returns false for a value that does not fit.
WideInteger scalar_load_wide(Scalar scalar, const void *element);
bool scalar_store_wide(Scalar scalar, WideInteger value, void *element);
// False for a fraction, and for what is 2^128 or more away from 0.
bool wide_from_real(long double real, WideInteger *value);
// Reads the digits at the start of `text`, and returns where they end; NULL if they overflow.
const char *wide_parse(const char *text, unsigned base, Unsigned128 *value);

// Returned by value, for use as `scalar_format(...).text`.
typedef struct NumberText {
    char text[48];
} NumberText;

// The fewest digits that read back as the same value of that type. A bool is 0 or 1, a ptr hex.
NumberText scalar_format(Scalar scalar, const void *element);
NumberText real_format(double value);
NumberText integer_format(Integer value);
// The highest value of a type that is not real.
NumberText scalar_format_highest(Scalar scalar);

#endif
