// The formats of the OCP Microscaling specification that an sm_90 lacks: reals of four and six
// bits, which have no infinity and no NaN, and the scale ue8m0, which is an exponent alone.
#ifndef PTXRUN_CPU_NUMERIC_MICROSCALE_H
#define PTXRUN_CPU_NUMERIC_MICROSCALE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Microfloat { MICRO_E2M1, MICRO_E2M3, MICRO_E3M2 } Microfloat;

// Bits above the format are ignored.
float microfloat_decode(Microfloat format, uint32_t bits);
// To nearest even, and at most the largest number. A NaN becomes that number too.
uint32_t microfloat_encode(Microfloat format, float value);

// Of the magnitude of an f32, toward zero or upward. With `saturates` only a NaN gives the NaN.
uint32_t ue8m0_encode(uint32_t bits, bool rounds_up, bool saturates);
uint32_t ue8m0_to_bf16(uint32_t scale);

#endif
