#include "cpu/tools/explain/last_store.h"

#include "cpu/machine/observer.h"
#include "cpu/tools/naming.h"

typedef struct StoreFinder {
    Observer observer;
    StoreWatch *watch;
    const Window *window;
    uint64_t offset;
    pthread_mutex_t lock; // for all below, and the watch
    Footprint last;
    uint64_t last_cluster;
    bool last_is_atomic;
} StoreFinder;

static bool is_atomic(const Access *access)
{
    return access->reads && access->writes;
}

// The atomics of different clusters come in any order. So that every run names the same one, they
// count as coming in the order of the clusters.
static void note_store(StoreFinder *finder, const Access *access, unsigned lane, uint64_t offset)
{
    if (offset >= finder->offset + finder->watch->size || offset + access->size <= finder->offset)
        return;
    uint64_t cluster = access->warp->block->cluster->index;
    pthread_mutex_lock(&finder->lock);
    finder->watch->stores++;
    if (!(is_atomic(access) && finder->last_is_atomic && cluster < finder->last_cluster)) {
        finder->last = footprint_of(access->warp, access->instruction->origin, lane);
        finder->last_cluster = cluster;
        finder->last_is_atomic = is_atomic(access);
    }
    pthread_mutex_unlock(&finder->lock);
}

static void note_stores(StoreFinder *finder, const AccessEvent *event, Lanes lanes)
{
    FOR_EACH_LANE (lane, event->place.window == finder->window ? lanes : 0)
        note_store(finder, event->access, lane, event_place(event, lane).offset);
}

static void before_access(Observer *self, const AccessEvent *event)
{
    if (!event->access->reads)
        note_stores((StoreFinder *)self, event, event->lanes);
}

static void after_access(Observer *self, const AccessEvent *event, Lanes wrote)
{
    if (is_atomic(event->access))
        note_stores((StoreFinder *)self, event, wrote);
}

static void before_range(Observer *self, const Access *access, unsigned lane, const Place *place)
{
    StoreFinder *finder = (StoreFinder *)self;
    if (access->writes && place->window == finder->window)
        note_store(finder, access, lane, place->offset);
}

static bool launch_start(Observer *self, Grid *grid, Error *error)
{
    (void)error;
    StoreFinder *finder = (StoreFinder *)self;
    uint64_t address = finder->watch->address;
    finder->watch->stores = 0;
    if (space_of(address) == PTX_GLOBAL)
        finder->window = windows_find(&grid->memory->global, PTX_GLOBAL, address);
    finder->offset = finder->window ? address - finder->window->base : 0;
    return true;
}

static void launch_end(Observer *self, Grid *grid)
{
    (void)grid;
    StoreFinder *finder = (StoreFinder *)self;
    if (finder->watch->stores > 0)
        finder->watch->site = footprint_site(&finder->watch->arena, &finder->last);
}

void last_store_attach(Grid *grid, StoreWatch *watch)
{
    static const ObserverOps OPS = {
        .launch_start = launch_start,
        .launch_end = launch_end,
        .access = before_access,
        .access_done = after_access,
        .access_range = before_range,
    };
    StoreFinder *finder = ARENA_NEW(&grid->arena, StoreFinder);
    *finder = (StoreFinder){.watch = watch, .lock = PTHREAD_MUTEX_INITIALIZER};
    observer_attach(grid, &finder->observer, &OPS);
}
