// The state of a launch in progress: the grid, the clusters and blocks that are running, and their
// warps.
#ifndef PTXRUN_CPU_MACHINE_MACHINE_H
#define PTXRUN_CPU_MACHINE_MACHINE_H

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#include "cpu/machine/code.h"
#include "device/limits.h"

enum { MOST_WARPS = 32, BARRIER_COUNT = 16, LARGEST_CLUSTER = 16, WARPGROUP_SIZE = 4 };

// As on an H100. This bounds how many blocks can wait for each other.
enum { MULTIPROCESSORS = 132 };

#define NO_FAILURE UINT64_MAX

// What a block printed.
typedef struct Printout {
    uint64_t cluster;
    unsigned rank;
    const char *bytes;
    size_t size;
} Printout;

typedef struct Grid {
    const Launch *launch;
    const DeviceSettings *settings;
    const Code *code;
    Memory *memory;
    struct Heap *heap;
    Windows params;
    Region *shared;     // those of the code, sized and placed for a block of rank 0
    uint64_t workspace; // the address that a cooperative launch synchronises through
    uint64_t block_count;
    Dim3 clusters; // along each axis of the grid
    uint64_t cluster_count;
    uint32_t threads;      // in each block
    uint32_t warps;        // in each block
    uint32_t stack_size;   // a thread
    Dim3 cluster;          // in blocks; (1,1,1) where the launch has no clusters
    uint32_t cluster_size; // their product
    uint32_t rank_shift;   // the lowest bit of a block's rank in a shared address
    struct Observer *observers[MOST_OBSERVERS];
    unsigned observer_count;

    // Each on a cache line of its own: the first is always being written, the others read.
    _Alignas(64) atomic_uint_fast64_t next_cluster;
    _Alignas(64) atomic_uint_fast64_t failed_cluster; // the lowest so far
    atomic_bool is_abandoned;
    atomic_bool is_out_of_memory;
    atomic_bool has_malloc_failed;

    _Alignas(64) pthread_mutex_t wide_lock; // makes strong accesses of several words indivisible
    pthread_mutex_t retry_lock;             // see interpreter.c
    pthread_mutex_t lock;                   // for all below
    Arena arena;
    struct Finding **findings; // by origin
    Map findings_by_pair;      // those of two accesses, by their source lines
    LIST(Printout) printouts;
    FaultSite unfinished; // where some thread was when the launch was abandoned
    atomic_uint_fast64_t printed_size;
    atomic_uint_fast64_t extra_clusters; // running beyond one for each host thread
} Grid;

// Lanes that are at the same place.
typedef struct Group {
    uint32_t segment;
    Lanes lanes;
} Group;

typedef struct Groups {
    unsigned count;
    Group items[WARP_SIZE];
} Groups;

typedef struct Block Block;

// Blocks that run together, on one host thread, which reuses it for cluster after cluster.
typedef struct Cluster {
    Grid *grid;
    uint64_t index;
    Dim3 position;
    Block *blocks[LARGEST_CLUSTER]; // by rank
    uint32_t live_blocks;           // a bit for each
    uint32_t absent;                // live threads that have yet to arrive at the cluster's barrier
    bool has_synchronized;          // that barrier has completed at least once
    bool has_polled;                // global memory, since it started
    uint64_t issued;                // the sum over its blocks, between their slices
    unsigned *spinning_blocks;      // its host thread's count of those with Block.is_spinning
    uint64_t report_count;
    uint64_t work_count; // of the asynchronous work issued
    void *observer_states[MOST_OBSERVERS];
} Cluster;

// What each lane's atomics have added up to, between the segments that are attempts.
typedef struct Attempts {
    bool has_begun;
    bool is_retrying;
    Lanes adders; // that have added something since their last attempt
    uint32_t added[WARP_SIZE];
    uint32_t added_before[WARP_SIZE]; // between the last two
} Attempts;

// A wait for an mbarrier that has not succeeded yet.
typedef struct FailedWait {
    const Instruction *instruction; // NULL for none
    Lanes lanes;
    Window *window;
    uint64_t offset;
} FailedWait;

// Its registers follow it in memory.
struct Warp {
    Block *block;
    unsigned index;
    Lanes live; // have not exited

    Groups ready;          // at the start of a segment; the lowest is last
    Groups resting;        // likewise, but giving way to the others
    Groups parked;         // at the end of a segment, waiting for other threads
    Lanes partners;        // during a warp-wide operation: all the lanes that take part
    bool has_arrived;      // at one of the block's barriers
    Lanes cluster_arrived; // at the cluster's barrier, which has not completed since
    Lanes cluster_passed;  // likewise, but it has, and they have yet to wait for it
    FailedWait failed_wait;
    uint32_t long_turns;

    // A digest of the polls in this round of a loop, and in the last. Equal ones mean a wait.
    uint64_t polls;
    uint64_t last_polls;
    Attempts attempts;

    Window stack;                  // lane n's stack starts at n * Block.stack_stride
    uint32_t stack_top[WARP_SIZE]; // bytes in use
    uint32_t stack_reached;        // the most that any lane has used
    struct SavedRegisters *saved;  // by recursion; NULL until needed
    struct AsyncGroups *async;     // likewise
    uint32_t followers;            // a bit for each observer that is told of every instruction
    void *observer_states[MOST_OBSERVERS];
};

// The windows of one space, for the accesses that need nothing but a check of their bounds. Empty
// where that is never enough: for local memory.
typedef struct Shortcut {
    Window *windows;
    uint32_t count;
    uint32_t unobserved_count; // the same, but 0 in a block that is observed
    uint32_t shift;
    uint64_t start;
} Shortcut;

typedef struct Barrier {
    uint32_t arrived; // a bit for each warp
    uint32_t waiting; // those of them that wait
    uint32_t threads; // expected; 0 for all
    uint32_t voters;
    uint32_t votes;
} Barrier;

// What tells a block that waits for an mbarrier in vain from one that is slow: see deadlock.c.
typedef struct Stall {
    bool has_failed_wait; // since anything last happened that could end a wait
    uint32_t quiet_periods;
    uint64_t period_end; // as Block.issued
    uint64_t written;    // the block's count of bytes when the period began
    uint32_t running;    // in this period, a bit for each warp that has run
    uint32_t waiting;    // and for each that has failed a wait, or polled shared memory
    uint32_t periods;    // quiet or not
    uint64_t digests[4]; // of the block's state, at the last few times that it was taken
    bool is_repeating;   // the last was one of those before it
} Stall;

// In the order of issue.
typedef struct AsyncQueue {
    struct AsyncWork *oldest;
    struct AsyncWork *newest;
    uint32_t count;
} AsyncQueue;

struct Block {
    Grid *grid;
    Cluster *cluster;
    unsigned rank; // in the cluster
    uint64_t index;
    Dim3 position;
    bool is_observed;
    bool is_stopped; // by a fault
    bool has_spun;   // these two since the scheduler last looked
    bool has_progressed;
    bool has_polled;     // in this slice, it has read memory by which another cluster could signal
    bool is_spinning;    // its last slice ended in a wait for such memory
    bool gives_way;      // its slice ends here, so that those that spin can look: see block.c
    uint32_t live_warps; // a bit for each
    Warp *warps[MOST_WARPS];
    Barrier barriers[BARRIER_COUNT];
    uint32_t busy_barriers; // a bit for each at which a warp has arrived
    Barrier completed;      // the one whose warps are being released

    Stall stall;
    AsyncQueue signals; // the work that will signal one of its mbarriers

    Windows shared;
    Region *shared_regions;
    Shortcut shortcuts[PTX_PARAM + 1];
    uint32_t stack_stride;
    Text printed;
    uint64_t issued;                  // statements, counted once a warp
    uint64_t skipped_nanoseconds;     // by which its %globaltimer is ahead: see deadlock.c
    uint64_t changes;                 // by atomics, which tells one poll from another
    uint64_t instructions;            // these two over all its blocks, counted for each thread
    uint64_t bytes[PTX_PARAM + 1][2]; // read, written; by space, of which generic is global
    void *observer_states[MOST_OBSERVERS];
};

static inline unsigned lowest_lane(Lanes lanes)
{
    return (unsigned)__builtin_ctz(lanes);
}

static inline unsigned lane_count(Lanes lanes)
{
    return (unsigned)__builtin_popcount(lanes);
}

// The place of the nth thread or block among `size`, x running fastest.
static inline Dim3 position_in(Dim3 size, uint64_t index)
{
    return (Dim3){(uint32_t)(index % size.x), (uint32_t)(index / size.x % size.y),
                  (uint32_t)(index / size.x / size.y)};
}

// The rank of the block that a shared address points into.
static inline uint32_t shared_address_rank(const Grid *grid, uint64_t address)
{
    return (uint32_t)address >> grid->rank_shift;
}

// The same place in the shared memory of the block of that rank. For a rank that no cluster has, it
// is an address at which nothing lies.
static inline uint32_t shared_address_in(const Grid *grid, uint32_t address, uint32_t rank)
{
    return rank >= LARGEST_CLUSTER
               ? address % LARGEST_SMALL_OBJECT
               : address % (1U << grid->rank_shift) + (rank << grid->rank_shift);
}

// One lane of a register that is not a predicate.
static inline uint64_t lane_value(const void *operand, Width width, unsigned lane)
{
    return width == WIDTH_PAIR ? ((const LaneU64 *)operand)[lane]
                               : ((const LaneU32 *)operand)[lane];
}

static inline void set_lane_value(void *operand, Width width, unsigned lane, uint64_t value)
{
    if (width == WIDTH_PAIR)
        ((LaneU64 *)operand)[lane] = value;
    else
        ((LaneU32 *)operand)[lane] = (uint32_t)value;
}

static inline void set_all_lanes(void *operand, Width width, uint64_t value)
{
    if (width == WIDTH_PAIR) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            ((LaneU64 *)operand)[lane] = value;
    } else {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            ((LaneU32 *)operand)[lane] = (uint32_t)value;
    }
}

static inline bool is_observed(const Warp *warp)
{
    return warp->block->is_observed;
}

// `first` is the first warp of a warpgroup.
static inline Warp *warpgroup_member(const Warp *first, unsigned member)
{
    return first->block->warps[first->index + member];
}

static inline const Segment *segment_at(const Warp *warp, uint32_t index)
{
    return &warp->block->grid->code->segments.items[index];
}

#endif
