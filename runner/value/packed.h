// e2m1, the four-bit real. On a device two numbers share a byte, the first in its low half. On the
// host each has a byte of its own, sign-extended, so that only transfers need know the difference.
#ifndef PTXRUN_VALUE_PACKED_H
#define PTXRUN_VALUE_PACKED_H

#include <stddef.h>
#include <stdint.h>

// From the low four bits.
double e2m1_decode(uint8_t bits);
// The host's byte. Rounds to nearest even and saturates; a NaN becomes 6, as in CUDA.
uint8_t e2m1_encode(double value);

// Both may work in place. An odd count leaves the last high half zero.
void nibbles_pack(const void *numbers, size_t count, void *packed);
// Starts at the high half of the first byte if `first` is odd.
void nibbles_unpack(const void *packed, uint64_t first, size_t count, void *numbers);

#endif
