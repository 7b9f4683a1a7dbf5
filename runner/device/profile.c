#include "device/profile.h"

const char *count_name(Count count)
{
    static const char *const NAMES[COUNT_KINDS] = {
#define X(id, name) name,
        COUNTS(X)
#undef X
    };
    return NAMES[count];
}

void counts_add(Counts *total, const Counts *part)
{
    for (Count count = 0; count < COUNT_KINDS; count++)
        total->of[count] += part->of[count];
}

uint64_t counts_sum(const Counts *counts, TrafficPart part)
{
    uint64_t sum = 0;
    for (Traffic traffic = 0; traffic < TRAFFIC_KINDS; traffic++)
        sum += counts->of[traffic_count(traffic, part)];
    return sum;
}
