#include "cpu/launch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/printf.h"
#include "cpu/machine/schedule.h"
#include "cpu/machine/stack.h"
#include "cpu/tools/counts/counter.h"
#include "cpu/tools/explain/last_store.h"
#include "cpu/tools/explain/non_finite.h"
#include "cpu/tools/explain/shared_arrays.h"
#include "cpu/tools/races/detector.h"
#include "cpu/tools/trace.h"
#include "cpu/tools/unwritten/unwritten.h"
#include "cpu/tools/warpgroup.h"

enum { WORKSPACE_SIZE = 64 };

// A GPU has the rank from bit 24 of a shared address on, and some kernels reach another block by
// changing those bits. Only a kernel with too many variables for the bits below has it higher.
enum {
    GPU_RANK_SHIFT = 24,
    HIGH_RANK_SHIFT = 28,
    MOST_BELOW_GPU_RANK = (1 << (GPU_RANK_SHIFT - SMALL_WINDOW_BITS)) - 1,
    MOST_IN_CLUSTERS = (1 << (HIGH_RANK_SHIFT - SMALL_WINDOW_BITS)) - 1,
};

static bool check_limits(const Code *code, const Launch *launch, Error *error)
{
    CompiledKernel compiled = {.static_shared = code->static_shared};
    if (!limits_check(&WIDEST_LIMITS, launch, &compiled, error))
        return false;
    if (dim3_count(launch_cluster(launch)) > 1 && code->shared.count > MOST_IN_CLUSTERS)
        return UNAVAILABLE(error, NOWHERE,
                           "the CPU device does not support more than %d shared variables in a "
                           "cluster; %s needs a GPU",
                           MOST_IN_CLUSTERS, launch->kernel->source_name);
    return true;
}

static int compare_positions(const void *left, const void *right)
{
    const SharedVariable *a = *(const SharedVariable *const *)left;
    const SharedVariable *b = *(const SharedVariable *const *)right;
    return a->position != b->position ? (a->position > b->position ? 1 : -1) : (a > b) - (a < b);
}

// The low bits of the addresses are as ptxas packs the variables: the driver's own bytes, the
// static ones as they are declared, and then the dynamic ones. But each starts at a multiple of 16.
static void describe_shared(Grid *grid)
{
    const Code *code = grid->code;
    size_t count = code->shared.count;
    const SharedVariable **order = ARENA_ARRAY(&grid->arena, const SharedVariable *, count);
    for (size_t i = 0; i < count; i++)
        order[i] = &code->shared.items[i];
    qsort(order, count, sizeof *order, compare_positions);

    grid->shared = ARENA_ARRAY(&grid->arena, Region, count);
    uint64_t end = RESERVED_SHARED_SIZE;
    for (size_t i = 0; i < count; i++) {
        size_t index = (size_t)(order[i] - code->shared.items);
        Region *region = &grid->shared[index];
        *region = order[i]->region;
        if (order[i]->is_dynamic)
            region->type.shape.extents[0] = grid->launch->shared;
        uint64_t size = array_bytes(&region->type);
        uint64_t start = align_up(end, MAX_OF(order[i]->alignment, 16));
        if (order[i]->variable && start + size <= LARGEST_SMALL_OBJECT)
            end = start + size;
        else
            start = 0;
        region->address = small_window_base(index + 1) + start;
    }
}

static void describe_clusters(Grid *grid)
{
    Dim3 all = grid->launch->grid, size = launch_cluster(grid->launch);
    grid->cluster = size = size.x ? size : (Dim3){1, 1, 1};
    grid->cluster_size = (uint32_t)dim3_count(size);
    grid->clusters = (Dim3){all.x / size.x, all.y / size.y, all.z / size.z};
    grid->cluster_count = dim3_count(grid->clusters);
    grid->rank_shift =
        grid->code->shared.count <= MOST_BELOW_GPU_RANK ? GPU_RANK_SHIFT : HIGH_RANK_SHIFT;
}

static void describe_params(Grid *grid)
{
    size_t size = grid->launch->kernel->param_size;
    Region *region = ARENA_NEW(&grid->arena, Region);
    *region = bytes_region("params", size);
    region->address = small_window_base(1);
    grid->params = (Windows){.items = ARENA_ARRAY(&grid->arena, Window, 2), .count = 2};
    grid->params.items[1] = (Window){.base = region->address,
                                     .size = size,
                                     .bytes = arena_copy(&grid->arena, grid->launch->params, size),
                                     .region = region};
}

static bool prepare_cooperation(Grid *grid, Region *workspace, Error *error)
{
    if (grid->cluster_count > schedule_capacity(grid))
        return UNAVAILABLE(error, NOWHERE,
                           "a cooperative launch needs all its %" PRIu64 " blocks running at once, "
                           "and the CPU device, like an H100, has room for %" PRIu64
                           " of this size",
                           grid->block_count, schedule_capacity(grid) * grid->cluster_size);
    if (!memory_allocate(grid->memory, PTX_GLOBAL, workspace, error))
        return false;
    grid->workspace = workspace->address;
    return true;
}

// Fails if the deadline cut the launch short.
static bool check_finished(Grid *grid, Error *error)
{
    const char *doing = arena_printf(&grid->arena, "running %s", grid->launch->kernel->source_name);
    if (!atomic_load(&grid->is_abandoned) || deadline_check(grid->settings->deadline, doing, error))
        return true;
    if (grid->unfinished.has_thread) {
        Text where = {0};
        fault_format_thread(&grid->unfinished, &where);
        text_add(&where, " was still running");
        fault_format_place(&grid->unfinished, "\n", &where);
        error_append(error, "\n%s", text_finish(&where, &grid->arena));
    }
    return false;
}

// A fault says more than the timeout or the lack of memory that may have followed it.
static bool conclude(Grid *grid, const LaunchOutput *output, Error *error)
{
    bool ok = findings_deliver(grid, output, error) &&
              (!atomic_load(&grid->is_out_of_memory) ||
               UNAVAILABLE(error, NOWHERE, "out of memory while running %s",
                           grid->launch->kernel->source_name)) &&
              check_finished(grid, error);
    if (ok)
        return printf_check_loss(grid, error);
    Error loss;
    if (!printf_check_loss(grid, &loss))
        notes_add(grid->settings->notes, NOTE_WARNING, grid->launch->where, "%s", loss.message);
    return false;
}

static void attach_requested(Grid *grid, const LaunchOutput *output)
{
    if (output->profile)
        counter_attach(grid, output->profile);
    if (output->trace)
        tracer_attach(grid, output->trace);
    if (output->shared_arrays)
        shared_arrays_attach(grid, output->shared_arrays);
    if (output->store)
        last_store_attach(grid, output->store);
    if (output->store && output->store->follows_non_finite)
        non_finite_attach(grid, output->store);
}

static bool run_grid(Grid *grid, const LaunchOutput *output, Error *error)
{
    attach_requested(grid, output);
    // The race detector goes first of these, to see whether a store is the first to its bytes.
    if (grid->settings->check) {
        races_attach(grid);
        unwritten_attach(grid);
        warpgroup_checker_attach(grid);
        if (output->coverage)
            *output->coverage |= COVERS_BOUNDS | COVERS_RACES | COVERS_UNWRITTEN;
    }
    bool ok = true;
    unsigned started = 0;
    while (ok && started < grid->observer_count) {
        Observer *observer = grid->observers[started++];
        ok = !observer->ops->launch_start || observer->ops->launch_start(observer, grid, error);
    }
    grid->observer_count = started;
    LaunchCounts unused = {0};
    if (ok)
        schedule_run(grid, output->counts ? output->counts : &unused);
    NOTIFY(grid, launch_end, grid);
    if (output->coverage && grid->settings->check)
        *output->coverage |= COVERS_BOUNDS | COVERS_RACES | COVERS_UNWRITTEN;
    return ok && conclude(grid, output, error);
}

bool launch_run(Machine *machine, const Code *code, const Launch *launch,
                const LaunchOutput *output, Error *error)
{
    if (!check_limits(code, launch, error))
        return false;
    if (code->uses_heap && !machine->heap &&
        !(machine->heap = heap_create(&machine->memory, &machine->settings, error)))
        return false;
    uint32_t threads = (uint32_t)dim3_count(launch->block);
    Grid grid = {.launch = launch,
                 .settings = &machine->settings,
                 .code = code,
                 .memory = &machine->memory,
                 .heap = machine->heap,
                 .block_count = dim3_count(launch->grid),
                 .threads = threads,
                 .warps = (threads + WARP_SIZE - 1) / WARP_SIZE,
                 .stack_size = stack_size_for(code, machine->settings.stack),
                 .failed_cluster = NO_FAILURE,
                 .wide_lock = PTHREAD_MUTEX_INITIALIZER,
                 .retry_lock = PTHREAD_MUTEX_INITIALIZER,
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    describe_clusters(&grid);
    describe_shared(&grid);
    describe_params(&grid);
    Region workspace = bytes_region("grid_workspace", WORKSPACE_SIZE);
    bool ok = (!launch->cooperative || prepare_cooperation(&grid, &workspace, error)) &&
              run_grid(&grid, output, error);
    memory_release(grid.memory, &workspace);
    arena_free(&grid.arena);
    return ok;
}
