// What launches cost, in the units of a GPU's profiler. The CPU device fills it in; docs/counts.md
// says what each count means.
#ifndef PTXRUN_DEVICE_PROFILE_H
#define PTXRUN_DEVICE_PROFILE_H

#include "device/fault.h"

// Enumerator, and the name in JSON and in [expect-counts]. Each kind of access has three in a row:
// its requests, their cost, and the part of that cost which another layout could avoid.
#define COUNTS(X)                                                                                  \
    X(GLOBAL_LOAD_REQUESTS, "global_load_requests")                                                \
    X(GLOBAL_LOAD_SECTORS, "global_load_sectors")                                                  \
    X(GLOBAL_LOAD_EXCESS, "global_load_excess_sectors")                                            \
    X(GLOBAL_STORE_REQUESTS, "global_store_requests")                                              \
    X(GLOBAL_STORE_SECTORS, "global_store_sectors")                                                \
    X(GLOBAL_STORE_EXCESS, "global_store_excess_sectors")                                          \
    X(SHARED_LOAD_REQUESTS, "shared_load_requests")                                                \
    X(SHARED_LOAD_WAVEFRONTS, "shared_load_wavefronts")                                            \
    X(SHARED_LOAD_CONFLICTS, "shared_load_bank_conflicts")                                         \
    X(SHARED_STORE_REQUESTS, "shared_store_requests")                                              \
    X(SHARED_STORE_WAVEFRONTS, "shared_store_wavefronts")                                          \
    X(SHARED_STORE_CONFLICTS, "shared_store_bank_conflicts")                                       \
    X(GLOBAL_ATOMIC_REQUESTS, "global_atomic_requests")                                            \
    X(GLOBAL_ATOMICS, "global_atomics")                                                            \
    X(GLOBAL_ATOMIC_COLLISIONS, "global_atomic_collisions")                                        \
    X(SHARED_ATOMIC_REQUESTS, "shared_atomic_requests")                                            \
    X(SHARED_ATOMICS, "shared_atomics")                                                            \
    X(SHARED_ATOMIC_COLLISIONS, "shared_atomic_collisions")                                        \
    X(LOCAL_REQUESTS, "local_requests")                                                            \
    X(BARRIERS, "barriers")                                                                        \
    X(WARP_INSTRUCTIONS, "warp_instructions")                                                      \
    X(IDLE_LANES, "idle_lanes")                                                                    \
    X(FLOPS, "flops")                                                                              \
    X(GLOBAL_BYTES, "global_bytes")

typedef enum Count {
#define X(id, name) COUNT_##id,
    COUNTS(X)
#undef X
        COUNT_KINDS,
} Count;

const char *count_name(Count count);

typedef struct Counts {
    uint64_t of[COUNT_KINDS];
} Counts;

void counts_add(Counts *total, const Counts *part);

// In the order of their counts.
typedef enum Traffic {
    TRAFFIC_GLOBAL_LOAD,
    TRAFFIC_GLOBAL_STORE,
    TRAFFIC_SHARED_LOAD,
    TRAFFIC_SHARED_STORE,
    TRAFFIC_GLOBAL_ATOMIC,
    TRAFFIC_SHARED_ATOMIC,
    TRAFFIC_KINDS,
} Traffic;

typedef enum TrafficPart { PART_REQUESTS, PART_COST, PART_EXCESS, TRAFFIC_PARTS } TrafficPart;

static inline Count traffic_count(Traffic traffic, TrafficPart part)
{
    return (Count)(traffic * TRAFFIC_PARTS + part);
}

// The sum of that part over all kinds of traffic.
uint64_t counts_sum(const Counts *counts, TrafficPart part);

// How the addresses of one request lie.
typedef enum LaneLayout {
    LAYOUT_SCATTERED,
    LAYOUT_STRIDED,    // `stride` bytes from each lane to the next
    LAYOUT_ROWS,       // runs of `run` lanes, with `stride` bytes from each run to the next
    LAYOUT_MISALIGNED, // consecutive, from `stride` bytes into a sector
} LaneLayout;

// The request of a statement that had the most excess.
typedef struct Waste {
    Traffic traffic;
    const char *array;
    uint32_t element_size; // of the array
    uint32_t size;         // bytes of each lane
    LaneLayout layout;
    int64_t stride;
    uint32_t run;
    uint32_t cost; // these two of that one request
    uint32_t excess;
} Waste;

// One PTX statement.
typedef struct StatementProfile {
    Location line;  // in the source; without line information, in the PTX
    uint32_t flops; // of one thread
    Counts counts;
    Waste waste; // none while its `excess` is 0
} StatementProfile;

// Adds up any number of launches of one kernel. Zeroed, it is empty.
typedef struct Profile {
    Counts latest; // of the last launch alone
    Arena arena;
    StatementProfile **statements; // NULL for those that have not run
    size_t statement_count;
} Profile;

#endif
