#include "formula/eval/lanes.h"

#include <string.h>

#include "base/vectorized.h"

Number lanes_number(const Lanes *lanes, NumberKind kind, size_t lane)
{
    if (kind == NUMBER_REAL)
        return (Number){.kind = kind, .real = lanes_real(lanes, lane)};
    return (Number){.kind = kind, .integer = lanes_integer(lanes, lane)};
}

void lanes_set_integer(Lanes *lanes, Integer value)
{
    lanes_set_ramp(lanes, value, 1);
}

void lanes_set_real(Lanes *lanes, double value)
{
    lanes->form = LANES_UNIFORM;
    lanes->reals[0] = value;
}

void lanes_set_ramp(Lanes *lanes, Integer first, size_t count)
{
    lanes->form = count == 1 ? LANES_UNIFORM : LANES_RAMP;
    lanes->bits[0] = (uint64_t)first;
    lanes->low = first;
    lanes->high = first + (Integer)count - 1;
}

void lanes_set_integers(Lanes *lanes, const Integer *values, size_t count)
{
    lanes->form = count == 1 ? LANES_UNIFORM : LANES_VARIED;
    lanes->low = INTEGER_HIGHEST;
    lanes->high = INTEGER_LOWEST;
    for (size_t k = 0; k < count; k++) {
        lanes->bits[k] = (uint64_t)values[k];
        lanes->is_negative[k] = values[k] < 0;
        lanes->low = MIN_OF(lanes->low, values[k]);
        lanes->high = MAX_OF(lanes->high, values[k]);
    }
}

void lanes_copy(Lanes *to, const Lanes *from, size_t count)
{
    size_t stored = from->form == LANES_VARIED ? count : 1;
    memcpy(to->bits, from->bits, stored * sizeof from->bits[0]);
    memcpy(to->is_negative, from->is_negative, stored);
    to->form = from->form;
    to->low = from->low;
    to->high = from->high;
}

VECTORIZED static void fill(uint64_t *bits, uint64_t step, size_t count)
{
    uint64_t value = bits[0];
    for (size_t k = 0; k < count; k++, value += step)
        bits[k] = value;
}

void lanes_spread(Lanes *lanes, size_t count)
{
    if (lanes->form == LANES_VARIED)
        return;
    fill(lanes->bits, lanes->form == LANES_RAMP, count);
    lanes->form = LANES_VARIED;
}

size_t lanes_pair(Lanes *a, Lanes *b, size_t count)
{
    if (a->form == LANES_UNIFORM && b->form == LANES_UNIFORM)
        return 1;
    lanes_spread(a, count);
    lanes_spread(b, count);
    return count;
}

size_t lanes_stored(Lanes *lanes, size_t count)
{
    return lanes_pair(lanes, lanes, count);
}

// AVX2 converts 32-bit integers in one instruction, and 64-bit ones not at all.
VECTORIZED static void small_to_real(Lanes *lanes, size_t count)
{
    for (size_t k = 0; k < count; k++)
        lanes->reals[k] = (double)(int32_t)lanes->integers[k];
}

void lanes_to_real(Lanes *lanes, size_t count)
{
    count = lanes_stored(lanes, count);
    if (lanes->low >= INT32_MIN && lanes->high <= INT32_MAX) {
        small_to_real(lanes, count);
    } else if (lanes->high <= INT64_MAX) {
        for (size_t k = 0; k < count; k++)
            lanes->reals[k] = (double)lanes->integers[k];
    } else {
        for (size_t k = 0; k < count; k++)
            lanes->reals[k] = (double)lanes_integer(lanes, k);
    }
}
