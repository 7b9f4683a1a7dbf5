// Which accesses of a launch are ordered, so that --check can tell a race from synchronised code.
//
// Each block has a clock that ticks whenever some of its threads synchronise. An access leaves a
// stamp with its block, thread, time and instruction, and each warp knows up to what time it has
// seen the accesses of each other warp. Ordering through memory is judged generously: an access is
// ordered before another if a fence or release has followed it and the other's thread has since, or
// before, acquired anything. So no correct lock or flag raises an alarm, at the price of missing
// code that takes the wrong lock.
#ifndef PTXRUN_CPU_TOOLS_ORDER_H
#define PTXRUN_CPU_TOOLS_ORDER_H

#include "cpu/machine/machine.h"

// A stamp from its low end: these, then origin, thread, time, and block + 1. 0 is no access.
enum {
    STAMP_BYTES = 0xF,        // which bytes of the word
    STAMP_AGREED = 1 << 4,    // among the writes: several threads wrote this same value
    STAMP_DISPLACED = 1 << 4, // among the reads: this is a plain write that atomics have followed
    STAMP_ORIGIN_SHIFT = 5,
    STAMP_THREAD_BITS = 10,
};

typedef struct RaceDetector {
    unsigned thread_shift;
    unsigned time_shift;
    unsigned block_shift;
    uint32_t last_time;
    Stamp who;           // the bits of block and thread
    uint32_t *published; // by block and warp: accesses before this time are released to the grid
    atomic_bool has_given_up;
} RaceDetector;

typedef struct WarpOrder {
    uint32_t seen[MOST_WARPS]; // the accesses of each warp before this time are ordered
    bool has_acquired;
    bool has_lane_order;
    uint32_t lane_seen[WARP_SIZE][WARP_SIZE]; // the same for each lane, within the warp
} WarpOrder;

typedef struct BlockOrder {
    uint32_t time;
    uint32_t settled;              // all accesses before this time are ordered before all to come
    uint32_t released[MOST_WARPS]; // as RaceDetector.published, within the block
    struct {
        uint32_t seen[MOST_WARPS];
        bool has_acquired;
    } barriers[BARRIER_COUNT];
    WarpOrder warps[];
} BlockOrder;

typedef struct Witness {
    uint64_t block;
    uint32_t thread;
    uint32_t time;
    const Origin *origin;
} Witness;

// Gives global memory its stamps for one launch. `races_end` is due either way.
bool races_start(Grid *grid, Error *error);
void races_end(Grid *grid);

bool order_create(Block *block);
void order_start(Block *block);
void order_free(Block *block);

void order_arrive_at_barrier(Warp *warp, unsigned number);
void order_complete_barrier(Block *block, unsigned number);
void order_meet_in_warp(Warp *warp, Lanes lanes);
void order_release(Warp *warp, bool to_grid);

static inline void order_acquire(Warp *warp)
{
    if (warp->order)
        warp->order->has_acquired = true;
}

// The lowest stamp of the block at that time.
static inline Stamp order_stamp_at(const Block *block, uint32_t time)
{
    const RaceDetector *races = block->grid->races;
    return (block->index + 1) << races->block_shift | (Stamp)time << races->time_shift;
}

Witness order_read_stamp(const Grid *grid, Stamp stamp);
// Whether the earlier access is ordered before what the lane does now.
bool order_precedes(const Warp *warp, unsigned lane, const Witness *earlier);

#endif
