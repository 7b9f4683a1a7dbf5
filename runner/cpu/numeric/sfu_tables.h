// The tables of the GPU's special function unit, which interpolates each function by quadratics.
#ifndef PTXRUN_CPU_NUMERIC_SFU_TABLES_H
#define PTXRUN_CPU_NUMERIC_SFU_TABLES_H

#include <stdint.h>

// The constant, linear and quadratic coefficients. sfu.h has the scale of each.
typedef int32_t Quadratic[3];

extern const Quadratic RCP_SEGMENTS[128];   // over [1, 2)
extern const Quadratic RSQRT_SEGMENTS[128]; // half over [1, 2), half over [2, 4)
extern const Quadratic SQRT_SEGMENTS[128];  // likewise
extern const Quadratic EX2_SEGMENTS[64];    // over [0, 1)
extern const Quadratic LG2_SEGMENTS[64];    // over [1, 2)
extern const Quadratic SIN_SEGMENTS[64];    // over a quarter turn
extern const Quadratic TANH_SEGMENTS[51];   // from 1 to 16 for each power of two in [2^-8, 8)

#endif
