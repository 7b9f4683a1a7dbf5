// Floating-point formats narrower than double, and exact conversion between them and double.
#ifndef PTXRUN_VALUE_MINIFLOAT_H
#define PTXRUN_VALUE_MINIFLOAT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Rounding {
    ROUND_NEAREST_EVEN,
    ROUND_TOWARD_ZERO,
    ROUND_DOWN,
    ROUND_UP,
    ROUND_NEAREST_AWAY,
} Rounding;

// A sign bit, then the exponent, then the mantissa, in the low bits of a word.
typedef struct Minifloat {
    unsigned exponent_bits;
    unsigned mantissa_bits;
    // Without it the top exponent holds numbers too, and only the all-ones pattern is a NaN.
    bool has_infinity;
} Minifloat;

extern const Minifloat MINIFLOAT_F16;
extern const Minifloat MINIFLOAT_BF16;
extern const Minifloat MINIFLOAT_E4M3;
extern const Minifloat MINIFLOAT_E5M2;
extern const Minifloat MINIFLOAT_TF32; // 19 bits; a register holds them at its top
extern const Minifloat MINIFLOAT_F32;

// Exact. A NaN keeps its sign and payload, and becomes quiet. Bits above the format are ignored.
double minifloat_decode(const Minifloat *format, uint32_t bits);

// Rounds once. A NaN becomes the positive all-ones pattern, as in CUDA. What is too large,
// infinity included, becomes the largest finite number with `saturate`. Otherwise it overflows as
// IEEE 754 says, to a NaN where the format has no infinity.
uint32_t minifloat_encode(const Minifloat *format, double value, Rounding rounding, bool saturate);

// The largest finite number.
double minifloat_max(const Minifloat *format);

#endif
