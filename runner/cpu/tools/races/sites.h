// The places in the code where a kernel accesses memory, and what the detector knows of each before
// the launch starts.
#ifndef PTXRUN_CPU_TOOLS_RACES_SITES_H
#define PTXRUN_CPU_TOOLS_RACES_SITES_H

#include "cpu/machine/findings.h"
#include "cpu/tools/races/uses.h"

// All that decides whether two accesses race, apart from their order and their values. So of two
// accesses with the same traits, either can stand for the other.
typedef uint32_t Traits;
enum {
    TRAIT_WRITE = 1 << 0,
    TRAIT_ATOMIC = 1 << 1,
    TRAIT_STRONG = 1 << 2,   // atomic, volatile, or with an order and a scope
    TRAIT_VOLATILE = 1 << 3, // also .cg, .cv and .wt
    TRAIT_CLUSTER_SCOPE = 1 << 4,
    TRAIT_GRID_SCOPE = 1 << 5, // always with the last
    TRAIT_TESTED = 1 << 6,     // these two of a strong read; see LoadUse
    TRAIT_POLLED = 1 << 7,
    TRAIT_GUARD = 1 << 8,       // a read that guards a conditional atomic
    TRAIT_CONDITIONAL = 1 << 9, // such an atomic
    TRAIT_SIGNAL = 1 << 10,     // a plain store right after a fence, which may be meant as a flag
    TRAIT_NON_COHERENT = 1 << 11,
    TRAIT_COLLECTIVE = 1 << 12, // made by the warp as a whole, as ldmatrix is
    TRAIT_ASYNC = 1 << 13,
    TRAIT_ASYNC_PROXY = 1 << 14,
    TRAIT_TENSOR_MAP = 1 << 15,
    TRAIT_MBARRIER = 1 << 16,
    TRAIT_ACCEPTED = 1 << 17, // the spec accepts its races
    TRAIT_BITS = 18,
};

enum { SITE_BITS = 23 };

// A statement, as reached through one chain of calls.
typedef struct Site {
    CallPath path;
    uint32_t index;
    Traits traits;          // but for those that only the access itself tells
    bool polls_only_global; // these two as in LoadUse
    bool is_inert;
} Site;

// Which kinds of synchronisation the kernel has. The fewer, the less the detector must remember.
typedef struct KernelTraits {
    bool has_releases;
    bool has_grid_releases;
    bool has_strong_reads; // whose value is not inert
    bool has_polls;
    bool has_shared_polls;
    bool has_partial_barriers; // bar.arrive, a barrier with a count, or an mbarrier
    bool has_cluster_barriers;
    bool has_async;
    bool has_generic_constants; // cvta.const
    bool is_triton;
} KernelTraits;

typedef struct Sites {
    const Grid *grid;
    KernelTraits kernel;
    uint32_t kernel_function; // in Code.functions
    Site *by_origin;          // as if no call led there; these come first among the indices
    LoadUse *uses;            // by origin; NULL where the kernel has no strong access
    pthread_mutex_t lock;     // for the rest
    Arena arena;
    const Site **called;
    Map by_path;
} Sites;

// What one host thread has looked up. Zeroed, it is empty.
typedef struct SiteCache {
    Arena arena;
    Map by_path;
} SiteCache;

void sites_init(Sites *sites, const Grid *grid);
void sites_free(Sites *sites);

const Site *sites_find_called(Sites *sites, SiteCache *cache, Warp *warp, const Origin *origin,
                              unsigned lane);

static inline const Site *sites_find(Sites *sites, SiteCache *cache, Warp *warp,
                                     const Origin *origin, unsigned lane)
{
    return origin->function == sites->kernel_function
               ? &sites->by_origin[origin->index]
               : sites_find_called(sites, cache, warp, origin, lane);
}

static inline const Site *sites_at(const Sites *sites, uint32_t index)
{
    size_t count = sites->grid->code->origins.count;
    return index < count ? &sites->by_origin[index] : sites->called[index - count];
}

// The body that holds the origin's statement, which it must have.
const PtxBody *sites_body(const Sites *sites, const Origin *origin);

#endif
