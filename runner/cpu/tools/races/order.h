// Happens-before, as the PTX memory model defines it (there it is "causality order").
//
// Every thread has a Knowledge: a clock of the accesses that are ordered before what it does next.
// Barriers, __syncwarp() and mbarriers pass it from the threads that arrive to those that wait. A
// release leaves it at the address that is stored to, for the scopes that the release covers; an
// atomic adds to what lies there, and any other store replaces it. A strong read picks up what lies
// at its address, and an acquire makes that part of the thread's own past.
//
// Most kernels synchronise only by __syncthreads() and __syncwarp() of all lanes. Those two just
// note the time, in BlockOrder.settled and WarpOrder.synced, and such kernels never make a clock.
#ifndef PTXRUN_CPU_TOOLS_RACES_ORDER_H
#define PTXRUN_CPU_TOOLS_RACES_ORDER_H

#include "cpu/machine/machine.h"
#include "cpu/tools/races/clock.h"
#include "cpu/tools/races/spinlock.h"

// Arrays by scope. A launch is on one GPU, so .sys is as .gpu. Under PTX_SCOPE_NONE goes what a
// store to shared memory signals without any fence, which the ISA does not count as ordered.
enum { SCOPE_COUNT = PTX_SCOPE_GPU + 1 };

typedef struct Knowledge {
    Clock *ordered;
    Clock *pending[SCOPE_COUNT];  // read from flags: a fence of that scope would acquire it
    Clock *released[SCOPE_COUNT]; // before a fence: a relaxed store would now release it
} Knowledge;

// Lanes that know the same. Each also knows its own past, which is in no clock.
typedef struct View {
    Lanes lanes;
    Knowledge knows;
} View;

// What has been released, by address. Zeroed, it is empty.
typedef struct Releases {
    Arena arena;
    Map by_address;
    struct Release *all;
} Releases;

// The releases to the whole grid are spread over stripes, by address. A strong access holds its
// stripe's lock, so that it reads a value and the clock of that value in one step.
typedef struct Stripe {
    Spinlock lock;
    Releases releases;
} Stripe;

enum { STRIPE_COUNT = 1024 };

typedef struct ClusterOrder {
    Stripe *stripes; // the grid's
    unsigned size;   // in blocks
    Releases releases;
    Knowledge arriving; // at barrier.cluster
    Knowledge arrived;
    Arena arena;
    Map mbarriers_by_address;
    struct MbarrierOrder *mbarriers;
} ClusterOrder;

typedef struct BlockOrder {
    ClusterOrder *cluster;
    struct WarpOrder *warps;
    unsigned warp_count;
    uint64_t index;
    Time time;
    Time settled;    // what its threads did before is ordered before all that they will do
    bool has_clocks; // otherwise every Knowledge here is empty
    Time arrivals[BARRIER_COUNT][MOST_WARPS];
    Knowledge arriving[BARRIER_COUNT];
    Releases releases[PTX_SCOPE_CTA + 1];
} BlockOrder;

typedef struct WarpOrder {
    BlockOrder *block;
    unsigned index;
    Time synced; // like BlockOrder.settled, within the warp
    // When all lanes, and when some, last met at a shuffle or the like.
    Time all_met;
    Time some_met;
    Lanes met_lanes;
    Time learned; // when some of its lanes last acquired something, or waited for it
    unsigned view_count;
    Lanes has_fenced[SCOPE_COUNT];
    View views[WARP_SIZE];
    Time fenced[SCOPE_COUNT][WARP_SIZE]; // the lane's own part of Knowledge.released
} WarpOrder;

// How far an earlier access is from being ordered before a thread's next one.
typedef enum Relation {
    RELATION_ORDERED,
    RELATION_UNACQUIRED, // it was released and the flag was read, but no acquire has followed
    RELATION_UNFENCED,   // a flag in shared memory was set and read, with no release
    RELATION_SIBLING,    // another lane of its warp has released since
    RELATION_MET,        // the two lanes have met at a shuffle or the like
    RELATION_RELAYED,    // another lane of this warp has acquired it, and they have met since
    RELATION_NONE,
} Relation;

void releases_free(Releases *releases);
// Each forgets everything, and frees what it holds.
void order_reset_cluster(ClusterOrder *cluster);
void order_reset_block(BlockOrder *block);

static inline Time order_tick(BlockOrder *block)
{
    return ++block->time;
}

// The lanes whose accesses with this stamp are ordered before all lanes of the view.
static inline Lanes order_known_lanes(const WarpOrder *warp, const View *view, Timestamp stamp)
{
    const BlockOrder *block = warp->block;
    if (stamp.block == block->index && stamp.agent < WARP_SIZE &&
        (stamp.time < block->settled || (stamp.agent == warp->index && stamp.time < warp->synced)))
        return ALL_LANES;
    return view->knows.ordered ? clock_lanes(view->knows.ordered, PROXY_GENERIC, stamp) : 0;
}

const View *order_view(const WarpOrder *warp, unsigned lane);
Relation order_relation(const WarpOrder *warp, unsigned lane, Timestamp earlier,
                        unsigned earlier_lane);
// Joins all that is ordered before any of the lanes, their own accesses included.
void order_snapshot(WarpOrder *warp, Lanes lanes, Clock **clock);

void order_barrier_arrive(WarpOrder *warp, unsigned number);
// Returns whether the barrier was for the whole block, which has then settled.
bool order_barrier_complete(BlockOrder *block, unsigned number, const Barrier *barrier,
                            uint32_t live_warps);
void order_warp_sync(WarpOrder *warp, Lanes lanes);
void order_warp_meet(WarpOrder *warp, Lanes lanes, bool is_whole_warp);

// For barrier.cluster and mbarriers. Where the instruction is relaxed, its thread's fences count.
void order_arrive(WarpOrder *warp, Lanes lanes, PtxOrder order, Knowledge *arriving);
void order_wait(WarpOrder *warp, Lanes lanes, PtxOrder order, const Knowledge *arrived);
void order_complete_phase(Knowledge *arriving, Knowledge *arrived);

typedef struct MbarrierOrder {
    const uint8_t *address;
    unsigned channel; // of the copies that signal it
    Knowledge arriving;
    Knowledge arrived;
    struct MbarrierOrder *next;
} MbarrierOrder;

// By the host address of the object.
MbarrierOrder *order_mbarrier(ClusterOrder *cluster, const uint8_t *address);
void order_reset_mbarrier(MbarrierOrder *mbarrier);

void order_fence(WarpOrder *warp, Lanes lanes, PtxOrder order, PtxScope scope);
void order_proxy_fence(WarpOrder *warp, Lanes lanes, Proxy proxy);
// The lanes have waited for asynchronous work of their block.
void order_await(WarpOrder *warp, Lanes lanes, Epoch work);

// A strong access by some lanes to one address. In global memory its stripe must be locked.
typedef struct StrongAccess {
    const uint8_t *address; // on the host
    Lanes lanes;
    PtxOrder order;
    PtxScope scope;
    bool is_shared;
    bool is_atomic;
    bool signals_unfenced; // see PTX_SCOPE_NONE above
} StrongAccess;

unsigned order_stripe_index(const uint8_t *address);
void order_strong_write(WarpOrder *warp, const StrongAccess *write);
void order_strong_read(WarpOrder *warp, const StrongAccess *read);

static inline bool order_acquires(PtxOrder order)
{
    return order == PTX_ORDER_ACQUIRE || order >= PTX_ORDER_ACQ_REL;
}

static inline bool order_releases(PtxOrder order)
{
    return order >= PTX_ORDER_RELEASE;
}

#endif
