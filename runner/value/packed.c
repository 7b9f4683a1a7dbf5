#include "value/packed.h"

#include <math.h>

enum { NIBBLE = 0x0F, SIGN = 0x08, EXTENDED_SIGN = 0xF8, LARGEST = 7 };

static const double MAGNITUDES[LARGEST + 1] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

double e2m1_decode(uint8_t bits)
{
    return bits & SIGN ? -MAGNITUDES[bits & LARGEST] : MAGNITUDES[bits & LARGEST];
}

uint8_t e2m1_encode(double value)
{
    if (isnan(value))
        return LARGEST;
    int code = 0;
    for (; code < LARGEST; code++) {
        double tie = (MAGNITUDES[code] + MAGNITUDES[code + 1]) / 2;
        if (fabs(value) < tie || (fabs(value) == tie && code % 2 == 0))
            break;
    }
    return (uint8_t)(signbit(value) ? code | EXTENDED_SIGN : code);
}

void nibbles_pack(const void *numbers, size_t count, void *packed)
{
    const uint8_t *from = numbers;
    uint8_t *to = packed;
    for (size_t i = 0; i < count; i += 2)
        to[i / 2] = (uint8_t)((from[i] & NIBBLE) | (i + 1 < count ? from[i + 1] << 4 : 0));
}

void nibbles_unpack(const void *packed, uint64_t first, size_t count, void *numbers)
{
    const uint8_t *from = packed;
    uint8_t *to = numbers;
    // Backwards, so that in place no byte is overwritten before it is read.
    for (size_t i = count; i-- > 0;) {
        size_t place = i + first % 2;
        uint8_t nibble = from[place / 2] >> (place % 2 * 4) & NIBBLE;
        to[i] = nibble & SIGN ? nibble | EXTENDED_SIGN : nibble;
    }
}
