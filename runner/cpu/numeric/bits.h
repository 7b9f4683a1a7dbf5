// Bit fields, and what lets a loop over lanes vectorise.
#ifndef PTXRUN_CPU_NUMERIC_BITS_H
#define PTXRUN_CPU_NUMERIC_BITS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

// A loop vectorises only if all that it calls is inlined into each copy of the handler.
#define LANE_FUNCTION static inline __attribute__((always_inline))

#define REINTERPRET(name, To, From)                                                                \
    LANE_FUNCTION To name(From from)                                                               \
    {                                                                                              \
        To to;                                                                                     \
        memcpy(&to, &from, sizeof to);                                                             \
        return to;                                                                                 \
    }
REINTERPRET(f32_bits, uint32_t, float)
REINTERPRET(f32_value, float, uint32_t)
REINTERPRET(f64_bits, uint64_t, double)
REINTERPRET(f64_value, double, uint64_t)

// `condition ? yes : no`. Compilers keep a branch where one side has floating-point work, as it
// might raise an exception, and the loop then stays scalar.
LANE_FUNCTION uint32_t pick32(bool condition, uint32_t yes, uint32_t no)
{
    return no ^ ((yes ^ no) & -(uint32_t)condition);
}

LANE_FUNCTION uint64_t pick64(bool condition, uint64_t yes, uint64_t no)
{
    return no ^ ((yes ^ no) & -(uint64_t)condition);
}

// Of an exponent that a normal double has.
LANE_FUNCTION double f64_power_of_two(int32_t exponent)
{
    return f64_value((uint64_t)(1023 + exponent) << 52);
}

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

// The low `bits` bits, from 1 to 64 of them, as a 64-bit number.
static inline uint64_t extend(uint64_t value, unsigned bits, bool is_signed)
{
    unsigned unused = (64 - bits) & 63;
    return is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
}

// The nearest value that an integer of fewer than 64 bits can hold.
static inline int64_t clamp_to_bits(int64_t value, unsigned bits, bool is_signed)
{
    int64_t most = (int64_t)low_bits(bits - is_signed);
    int64_t least = is_signed ? -most - 1 : 0;
    return value < least ? least : MIN_OF(value, most);
}

#endif
