// The values of special registers.
#ifndef PTXRUN_CPU_MACHINE_SPECIAL_H
#define PTXRUN_CPU_MACHINE_SPECIAL_H

#include "cpu/machine/machine.h"

typedef enum SpecialKind {
    SPECIAL_THREAD_INDEX,
    SPECIAL_BLOCK_SIZE,
    SPECIAL_BLOCK_INDEX,
    SPECIAL_GRID_SIZE,
    SPECIAL_CLUSTER_INDEX,
    SPECIAL_CLUSTER_COUNT,
    SPECIAL_BLOCK_IN_CLUSTER,
    SPECIAL_CLUSTER_SIZE, // the last that has axes
    SPECIAL_RANK,
    SPECIAL_RANK_COUNT,
    SPECIAL_HAS_CLUSTERS,
    SPECIAL_LANE,
    SPECIAL_LANES_EQUAL,
    SPECIAL_LANES_UP_TO,
    SPECIAL_LANES_BELOW,
    SPECIAL_LANES_FROM,
    SPECIAL_LANES_ABOVE,
    SPECIAL_WARP_INDEX,
    SPECIAL_MULTIPROCESSOR,
    SPECIAL_DYNAMIC_SHARED,
    SPECIAL_TOTAL_SHARED,
    SPECIAL_AGGREGATE_SHARED,
    SPECIAL_WORKSPACE,
    SPECIAL_RESERVED_SHARED,
    SPECIAL_FIXED,
    SPECIAL_CYCLES,
    SPECIAL_NANOSECONDS,
} SpecialKind;

typedef struct Special {
    SpecialKind kind;
    uint32_t argument; // the axis, the fixed value, or the shift for half of a 64-bit value
} Special;

// Whether it differs between the blocks that one Block runs in turn.
bool special_varies(SpecialKind kind);
uint64_t special_value(const Warp *warp, Special special, unsigned lane);

#endif
