// What the parts of the race detector share. detector.c has the overview.
#ifndef PTXRUN_CPU_TOOLS_RACES_STATE_H
#define PTXRUN_CPU_TOOLS_RACES_STATE_H

#include "cpu/machine/observer.h"
#include "cpu/tools/races/history.h"
#include "cpu/tools/races/order.h"

typedef struct Detector {
    Observer observer;
    Grid *grid;
    Sites sites;
    // Only a block's own threads access its shared memory, so a barrier of them all ends its
    // history.
    bool barriers_clear;
    bool has_flags; // threads may synchronise through memory
    Witnesses shared_witnesses;
    Witnesses global_witnesses;
    Stripe *stripes; // NULL unless the kernel has strong reads
    atomic_size_t pool_total;
    atomic_bool has_gaps; // an access was compared with a full group

    pthread_mutex_t lock; // for all below
    Arena arena;
    LIST(GroupPool) pools; // of the clusters that have been freed
    Map last_sections;     // see locks.c
} Detector;

typedef struct ClusterRaces {
    Detector *detector;
    ClusterOrder order;
    GroupPool pool;
    SiteCache site_cache;
    Arena arena;
    Map reported;                // see verdict.c
    Map markings;                // likewise
    void **by_site;              // likewise
    uint64_t serial;             // of the access at hand
    LIST(ShadowLine *) repeated; // where it has stored the same value as another block
    unsigned locked_count;
    uint16_t locked[WARP_SIZE]; // the stripes that the access at hand holds
} ClusterRaces;

// A block's shared window is divided into 64 zones, which tell at a glance what a read could meet.
typedef struct WindowRaces {
    ShadowLine *lines;
    // Until a line is quiet, none is looked at before it is locked: a page that is read first and
    // written next takes two faults, and the second interrupts every core.
    atomic_bool has_quiet_lines;
    unsigned zone_shift;
    uint64_t written_zones; // these two since the history was last cleared
    uint64_t deferred_zones;
} WindowRaces;

// A read of shared memory that has not been entered in the history.
typedef struct DeferredRead {
    WindowRaces *window;
    const Site *site;
    Time time;
    Lanes lanes;
    uint32_t offset;
    int32_t delta; // of lane HALF_WARP; without a pattern, the index in `deferred_deltas`
    uint8_t warp;
    uint8_t size;
    uint8_t pattern;
} DeferredRead;

typedef struct LaneDeltas {
    int32_t of[WARP_SIZE];
} LaneDeltas;

typedef struct BlockRaces {
    BlockOrder order;
    ClusterRaces *cluster;
    Block *block;
    WindowRaces *windows;          // one for each of Block.shared
    struct WarpRaces *warps;       // likewise
    const Site *last_flag;         // the latest strong read that was tested
    LIST(ShadowLine *) used_lines; // of its shared memory
    LIST(DeferredRead) deferred;
    LIST(LaneDeltas) deferred_deltas;
    size_t zoned_count; // of the deferred reads, those that are in their window's `deferred_zones`
    LIST(struct SpareRead) spare_reads; // see verdict.c
} BlockRaces;

typedef struct WarpRaces {
    WarpOrder *order;
    BlockRaces *block;
    Lanes just_fenced; // have made no access since a fence
    Lanes holding;     // a lock; see locks.c
    struct Section *sections;
    bool *has_stored; // by origin, in Triton's kernels
} WarpRaces;

// One instruction's access, while it is compared with the history.
typedef struct AccessCheck {
    const Access *access;
    WarpRaces *warp;
    ClusterRaces *cluster;
    const Site *site;
    Traits traits;
    Timestamp stamp;
    PtxSpace space;
    Window *window;
    WindowRaces *shadow;
} AccessCheck;

static inline bool is_observing(Traits traits)
{
    return traits & TRAIT_TESTED;
}

static inline Place check_place(const AccessCheck *check, uint64_t offset)
{
    return (Place){check->space, check->window->base + offset, check->window, offset};
}

#endif
