#include "cpu/tools/explain/shared_arrays.h"

#include <string.h>

#include "cpu/machine/observer.h"
#include "cpu/tools/naming.h"

// Only the host thread that runs the watched block touches one.
typedef struct WatchedArray {
    SharedWatch *watch;
    size_t window;      // in Block.shared
    const Origin *user; // the statement that tells the type of its elements best
} WatchedArray;

typedef struct ArrayCopier {
    Observer observer;
    LIST(WatchedArray) arrays;
} ArrayCopier;

// Compilers move data of any type as bits, or as unsigned integers.
static int telling_rank(const Origin *origin)
{
    PtxClass kind = ptx_type_info(origin_data_type(origin))->kind;
    return kind == PTX_CLASS_FLOAT || kind == PTX_CLASS_SIGNED ? 2 : kind != PTX_CLASS_NONE;
}

static void note_user(Observer *self, const AccessEvent *event)
{
    ArrayCopier *copier = (ArrayCopier *)self;
    const Block *block = event->place.window->block;
    const Origin *origin = event->access->instruction->origin;
    for (size_t i = 0; block && i < copier->arrays.count; i++) {
        WatchedArray *array = &copier->arrays.items[i];
        if (block_is_at(block, array->watch->block) &&
            event->place.window == &block->shared.items[array->window] &&
            telling_rank(origin) > telling_rank(array->user))
            array->user = origin;
    }
}

static void copy_array(const WatchedArray *array, const Window *window)
{
    SharedWatch *watch = array->watch;
    arena_free(&watch->arena);
    watch->type = region_of_window(&watch->arena, window, array->user).type;
    watch->bytes = arena_copy(&watch->arena, window->bytes, window->size);
    watch->unwritten = 0;
    // What an earlier block left there depends on the order of the blocks.
    for (uint64_t i = 0; window->unwritten && i < window->size; i++) {
        if (window->unwritten[i]) {
            ((uint8_t *)watch->bytes)[i] = UINT8_MAX;
            watch->unwritten++;
        }
    }
}

static void cluster_end(Observer *self, Cluster *cluster)
{
    ArrayCopier *copier = (ArrayCopier *)self;
    for (size_t i = 0; i < copier->arrays.count; i++) {
        const WatchedArray *array = &copier->arrays.items[i];
        for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
            const Block *block = cluster->blocks[rank];
            if (block_is_at(block, array->watch->block))
                copy_array(array, &block->shared.items[array->window]);
        }
    }
}

void shared_arrays_attach(Grid *grid, SharedWatch *first)
{
    static const ObserverOps OPS = {.cluster_end = cluster_end, .access = note_user};
    ArrayCopier *copier = ARENA_NEW(&grid->arena, ArrayCopier);
    for (SharedWatch *watch = first; watch; watch = watch->next) {
        for (size_t i = 0; i < grid->code->shared.count; i++) {
            const PtxVariable *variable = grid->code->shared.items[i].variable;
            if (variable && shared_variable_is_called(&grid->arena, variable, watch->name)) {
                *LIST_ADD(&grid->arena, &copier->arrays) = (WatchedArray){watch, .window = i + 1};
                break;
            }
        }
    }
    if (copier->arrays.count > 0)
        observer_attach(grid, &copier->observer, &OPS);
}
