// What the machine tells of a launch while it runs. A tool, such as the race detector, fills an
// ObserverOps with the events that it wants and attaches itself to the grid. The machine knows no
// tool, and with none attached it takes faster paths that emit nothing.
//
// Threads. One host thread runs a whole cluster, which is one block unless the launch says
// otherwise. So the events of a cluster come one at a time, in the order in which they take effect,
// while those of different clusters come at once, on different host threads.
//
// State. A Grid, Cluster, Block, Warp, Window and AsyncWork each have one pointer for each
// observer: OBSERVER_STATE(self, warp). It starts as NULL, and what it points at is the observer's
// to free.
//
// Reports. An observer reports a fault or a warning as the machine does, through findings.h and
// access_report. What an instruction's modifiers say of order, scope and proxy is in its Origin.
#ifndef PTXRUN_CPU_MACHINE_OBSERVER_H
#define PTXRUN_CPU_MACHINE_OBSERVER_H

#include "cpu/machine/access.h"
#include "cpu/machine/async.h"

// Lanes of one warp access one window, within its bounds. An instruction whose lanes reach into
// several windows, or of which some lane is at fault, comes as one event for each sound lane.
typedef struct AccessEvent {
    const Access *access;
    Lanes lanes;
    Place place; // lane n is at the offset place.offset + event_delta(event, n) of the window
    const int32_t *deltas; // by lane; with a pattern, only that of lane HALF_WARP is set
    AccessPattern pattern;
    const uint8_t *stored; // what a store will write, lane n's at n * size; otherwise NULL
} AccessEvent;

static inline int32_t event_delta(const AccessEvent *event, unsigned lane)
{
    if (event->pattern == PATTERN_SCATTERED)
        return event->deltas[lane];
    unsigned stride = event->pattern == PATTERN_CONTIGUOUS ? event->access->size : 0;
    return (lane < HALF_WARP ? 0 : event->deltas[HALF_WARP]) + (int32_t)(lane % HALF_WARP * stride);
}

static inline Place event_place(const AccessEvent *event, unsigned lane)
{
    Place place = event->place;
    place.offset += (uint64_t)event_delta(event, lane);
    place.address = place.window->base + place.offset;
    if (place.space == PTX_LOCAL)
        place.address -= lane * event->access->warp->block->stack_stride;
    return place;
}

typedef enum MbarrierAction {
    MBARRIER_INIT,
    MBARRIER_INVALIDATE,
    MBARRIER_ARRIVE,   // by the lanes, which release as the instruction says
    MBARRIER_COUNT_TX, // expect_tx or complete_tx alone: it needs the object, and orders nothing
    MBARRIER_SIGNAL,   // `work` has completed, and so has whatever it tracks
    MBARRIER_FLIP,     // the phase is complete: it holds all arrivals and signals since the last
    MBARRIER_ACQUIRE, // a wait by the lanes has succeeded, on the phase that completed last, if any
} MbarrierAction;

// These are all that is told of an mbarrier's own 8 bytes: they cause no AccessEvent.
typedef struct MbarrierEvent {
    MbarrierAction action;
    Warp *warp;
    const Instruction *instruction;
    Lanes lanes;
    Place place;     // of the object, which may be another block's
    AsyncWork *work; // for MBARRIER_SIGNAL
} MbarrierEvent;

typedef struct Observer Observer;

// Any of these may be NULL.
typedef struct ObserverOps {
    // Lifetimes. `launch_end` is due whatever `launch_start` returned, and comes before the faults
    // and warnings are delivered.
    bool (*launch_start)(Observer *self, Grid *grid, Error *error);
    void (*launch_end)(Observer *self, Grid *grid);
    // A host thread reuses a Cluster, with its Blocks, Warps, shared windows and stacks, for one
    // cluster of the grid after another. Creation fails for lack of memory; `cluster_free` follows.
    bool (*cluster_create)(Observer *self, Cluster *cluster);
    void (*cluster_free)(Observer *self, Cluster *cluster);
    // All its blocks are about to start, with shared memory that nothing has written. They have
    // their places in the grid; the rest of a Block and its Warps is not set up yet.
    void (*cluster_start)(Observer *self, Cluster *cluster);
    void (*cluster_end)(Observer *self, Cluster *cluster); // also one that was cut short
    // Before any barrier that was waiting for them completes.
    void (*threads_exit)(Observer *self, Warp *warp, Lanes lanes);
    void (*block_exit)(Observer *self, Block *block);

    // Memory. `access` comes just before the bytes move. For an atomic, or a load or store that
    // is_strong, `access_done` follows just after, with no other event between: a lock
    // held from one to the other makes the access and its events one step for other host threads.
    // Lanes take effect in rising order. `wrote` leaves out the lanes whose cas failed.
    void (*access)(Observer *self, const AccessEvent *event);
    void (*access_done)(Observer *self, const AccessEvent *event, Lanes wrote);
    // `access->size` bytes in a row, of any length, by a bulk copy, wgmma, discard or the like.
    void (*access_range)(Observer *self, const Access *access, unsigned lane, const Place *place);
    // Bytes have gone to a new owner and hold nothing: a frame of the lane's stack, or a heap
    // block.
    void (*allocate)(Observer *self, Warp *warp, unsigned lane, const Place *place, uint64_t size);
    // The lane is about to free a heap block.
    void (*deallocate)(Observer *self, Warp *warp, const Instruction *instruction, unsigned lane,
                       const Place *place, uint64_t size);

    // Synchronisation. `fence` is for fence and membar of every kind, proxy fences too, and for
    // tensormap.cp_fenceproxy after its copy. Where it names a tensor map, that is operand 0.
    void (*fence)(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes);
    // All the warp's live lanes have arrived at one of the block's barriers.
    void (*barrier_arrive)(Observer *self, Warp *warp, const Instruction *instruction,
                           unsigned number);
    // The warps in `barrier->waiting` are about to go on.
    void (*barrier_complete)(Observer *self, Block *block, unsigned number, const Barrier *barrier);
    // These lanes have met, at bar.warp.sync or at a shuffle, vote, mma or the like. Only the first
    // orders memory, and its lanes include those of the mask that have exited.
    void (*warp_sync)(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes);
    // barrier.cluster. A wait is for the last completion, and no lane arrives twice before one.
    void (*cluster_arrive)(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes);
    void (*cluster_complete)(Observer *self, Cluster *cluster);
    void (*cluster_wait)(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes);
    void (*mbarrier)(Observer *self, const MbarrierEvent *event);

    // Asynchronous work; see async.h. All its accesses are told right after `async_start`, with
    // Access.work set, though the bytes move later. Threads learn of its end through `async_wait`
    // or an MBARRIER_SIGNAL. `async_end` only says that the AsyncWork is about to be freed.
    void (*async_start)(Observer *self, AsyncWork *work);
    // The lanes of `warp` have waited for their own part of it. With `is_read_only`, they know
    // only that it has read its source. For a wgmma this comes for each warp of the warpgroup.
    void (*async_wait)(Observer *self, AsyncWork *work, Warp *warp, Lanes lanes, bool is_read_only);
    void (*async_end)(Observer *self, AsyncWork *work);

    // Execution. The lanes are about to run a segment.
    void (*segment)(Observer *self, Warp *warp, const Segment *segment, Lanes lanes);
    // These three come only in a warp that the observer follows: see observer_follow. `lanes` are
    // those before the guard is applied, and `executing`, which may be none, those after.
    void (*before_instruction)(Observer *self, Warp *warp, const Instruction *instruction,
                               Lanes lanes, Lanes executing);
    // Not where no lane executes.
    void (*after_instruction)(Observer *self, Warp *warp, const Instruction *instruction,
                              Lanes executing);
    // The lanes have reached the segment's control, which may run much later.
    void (*before_control)(Observer *self, Warp *warp, const Segment *segment, Lanes lanes);
    // A shfl is about to give lane n the value of lane sources[n]. The `strays` read from a lane
    // outside their mask, and get an arbitrary value.
    void (*shuffle)(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes,
                    const int32_t *sources, Lanes strays);
    // After a recursive call, the function's registers have got their earlier values back.
    void (*registers_restored)(Observer *self, Warp *warp, const Function *function, Lanes lanes);
} ObserverOps;

// The first member of a tool's own state for one launch.
struct Observer {
    const ObserverOps *ops;
    unsigned index; // in Grid.observers
};

#define OBSERVER_STATE(observer, object) ((object)->observer_states[(observer)->index])

// Before the launch starts. Observers get each event in the order in which they were attached.
static inline void observer_attach(Grid *grid, Observer *observer, const ObserverOps *ops)
{
    assert(grid->observer_count < MOST_OBSERVERS);
    *observer = (Observer){ops, grid->observer_count};
    grid->observers[grid->observer_count++] = observer;
}

// Turns the events for single instructions on or off, until the warp's block ends. Called while an
// instruction runs, it takes effect with that one's `after_instruction`.
static inline void observer_follow(const Observer *observer, Warp *warp, bool follows)
{
    uint32_t bit = 1U << observer->index;
    warp->followers = follows ? warp->followers | bit : warp->followers & ~bit;
}

// For the machine: calls `event` of each observer that has it.
#define NOTIFY(grid, event, ...)                                                                   \
    do {                                                                                           \
        for (unsigned i_ = 0; i_ < (grid)->observer_count; i_++) {                                 \
            Observer *observer_ = (grid)->observers[i_];                                           \
            if (observer_->ops->event)                                                             \
                observer_->ops->event(observer_, __VA_ARGS__);                                     \
        }                                                                                          \
    } while (0)

#endif
