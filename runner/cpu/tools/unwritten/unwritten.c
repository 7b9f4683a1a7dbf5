#include "cpu/tools/unwritten/unwritten.h"

#include <string.h>

#include "cpu/tools/unwritten/reads.h"

enum { LARGEST_SEARCHED = 16 << 10 }; // bytes of a window, at each barrier

// A tile is soon written all over, and then its accesses need no look. For a window of shared
// memory the observer's state is not NULL from then on, until something unwritten is stored there.
static void check_access(Observer *self, const AccessEvent *event)
{
    const Window *window = event->place.window;
    if ((window->unwritten && !OBSERVER_STATE(self, window)) ||
        OBSERVER_STATE(self, event->access->warp))
        unwritten_check(self, event);
}

static void barrier_complete(Observer *self, Block *block, unsigned number, const Barrier *barrier)
{
    (void)number, (void)barrier;
    for (size_t i = 0; i < block->shared.count; i++) {
        Window *window = &block->shared.items[i];
        if (window->unwritten && !OBSERVER_STATE(self, window) &&
            window->size <= LARGEST_SEARCHED && !memchr(window->unwritten, 1, window->size))
            OBSERVER_STATE(self, window) = window;
    }
}

static void check_range(Observer *self, const Access *access, unsigned lane, const Place *place)
{
    (void)self;
    unwritten_check_range(access, lane, place);
}

static void allocate(Observer *self, Warp *warp, unsigned lane, const Place *place, uint64_t size)
{
    (void)self, (void)warp, (void)lane;
    if (place->window->unwritten)
        memset(place->window->unwritten + place->offset, 1, size);
}

// The machine frees the flags with the window.
static bool track(Window *window)
{
    return (window->unwritten = pages_allocate(window->size)) != NULL;
}

// A discard makes bytes unwritten in any buffer, not only in one that started so.
static bool launch_start(Observer *self, Grid *grid, Error *error)
{
    (void)self;
    for (size_t i = 0; grid->code->has_discard && i < grid->memory->global.count; i++) {
        Window *window = &grid->memory->global.items[i];
        if (window->bytes && !window->unwritten && !track(window))
            return UNAVAILABLE(error, NOWHERE, "out of memory for checking %s",
                               window->region->name);
    }
    return true;
}

static bool cluster_create(Observer *self, Cluster *cluster)
{
    (void)self;
    const Grid *grid = cluster->grid;
    bool ok = true;
    for (unsigned rank = 0; rank < grid->cluster_size; rank++) {
        Block *block = cluster->blocks[rank];
        for (size_t i = 0; ok && i < block->shared.count; i++)
            ok = !block->shared.items[i].variable || track(&block->shared.items[i]);
        for (unsigned i = 0; ok && i < grid->warps && grid->stack_size > 0; i++)
            ok = track(&block->warps[i]->stack);
    }
    return ok;
}

static void cluster_start(Observer *self, Cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        const Windows *shared = &cluster->blocks[rank]->shared;
        for (size_t i = 0; i < shared->count; i++) {
            OBSERVER_STATE(self, &shared->items[i]) = NULL;
            if (shared->items[i].unwritten)
                memset(shared->items[i].unwritten, 1, shared->items[i].size);
        }
    }
}

static void cluster_end(Observer *self, Cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        for (unsigned i = 0; i < cluster->grid->warps; i++) {
            void **taint = &OBSERVER_STATE(self, cluster->blocks[rank]->warps[i]);
            taint_free(*taint);
            *taint = NULL;
        }
    }
}

static void before_instruction(Observer *self, Warp *warp, const Instruction *instruction,
                               Lanes lanes, Lanes executing)
{
    taint_before_instruction(OBSERVER_STATE(self, warp), instruction, lanes, executing);
}

static void after_instruction(Observer *self, Warp *warp, const Instruction *instruction,
                              Lanes executing)
{
    taint_after_instruction(OBSERVER_STATE(self, warp), instruction, executing);
}

static void before_control(Observer *self, Warp *warp, const Segment *segment, Lanes lanes)
{
    taint_before_control(OBSERVER_STATE(self, warp), segment, lanes);
}

static void shuffle(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes,
                    const int32_t *sources, Lanes strays)
{
    if (strays || OBSERVER_STATE(self, warp))
        taint_shuffle(unwritten_follow(self, warp), instruction, lanes, sources, strays);
}

static void registers_restored(Observer *self, Warp *warp, const Function *function, Lanes lanes)
{
    if (OBSERVER_STATE(self, warp))
        taint_forget(OBSERVER_STATE(self, warp), function, lanes);
}

void unwritten_attach(Grid *grid)
{
    static const ObserverOps OPS = {
        .launch_start = launch_start,
        .cluster_create = cluster_create,
        .cluster_start = cluster_start,
        .cluster_end = cluster_end,
        .access = check_access,
        .access_range = check_range,
        .allocate = allocate,
        .barrier_complete = barrier_complete,
        .before_instruction = before_instruction,
        .after_instruction = after_instruction,
        .before_control = before_control,
        .shuffle = shuffle,
        .registers_restored = registers_restored,
    };
    observer_attach(grid, ARENA_NEW(&grid->arena, Observer), &OPS);
}
