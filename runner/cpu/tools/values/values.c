#include "cpu/tools/values/values.h"

#include <stdio.h>
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/tools/values/unwritten.h"

static bool is_wrong_float_type(const Access *access, const Window *window)
{
    PtxType type = access->instruction->origin->scalar;
    if ((type != PTX_F32 && type != PTX_F64) || !window->region)
        return false;
    const Type *element = window->region->type.element;
    return type_is_scalar(element) && element->size * 8 != data_bits(type) &&
           scalar_info(element->leaves[0].scalar)->is_real;
}

static void hint_at_type(const Access *access, unsigned lane, const Region *region)
{
    char text[512];
    snprintf(
        text, sizeof text,
        "%.200s %s '%.100s' as f%u, but it holds %s; declare the buffer with the kernel's type",
        access->warp->block->grid->launch->kernel->source_name, access->writes ? "writes" : "reads",
        region->name, access->size * 8, region->type.element->name);
    report_hint(access->warp, access->instruction, lane, text);
}

static void check_access(Observer *self, const AccessEvent *event)
{
    const Window *window = event->place.window;
    if (!window->block && is_wrong_float_type(event->access, window))
        hint_at_type(event->access, lowest_lane(event->lanes), window->region);
    if (window->unwritten || OBSERVER_STATE(self, event->access->warp))
        unwritten_check(self, event);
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
    (void)self;
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        const Windows *shared = &cluster->blocks[rank]->shared;
        for (size_t i = 0; i < shared->count; i++) {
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

void values_attach(Grid *grid)
{
    static const ObserverOps OPS = {
        .cluster_create = cluster_create,
        .cluster_start = cluster_start,
        .cluster_end = cluster_end,
        .access = check_access,
        .access_range = check_range,
        .allocate = allocate,
        .before_instruction = before_instruction,
        .after_instruction = after_instruction,
        .before_control = before_control,
        .shuffle = shuffle,
        .registers_restored = registers_restored,
    };
    observer_attach(grid, ARENA_NEW(&grid->arena, Observer), &OPS);
}
