#include "cpu/launch.h"

#include <inttypes.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/printf.h"
#include "cpu/machine/schedule.h"
#include "cpu/machine/stack.h"
#include "cpu/tools/order.h"

enum { WORKSPACE_SIZE = 64 };

static bool check_limits(const Code *code, const Launch *launch, Error *error)
{
    CompiledKernel compiled = {.static_shared = code->static_shared};
    if (!limits_check(&WIDEST_LIMITS, launch, &compiled, error))
        return false;
    const uint32_t *required = launch->kernel->bounds.cluster;
    if (dim3_count(launch->cluster) > 1 || (uint64_t)required[0] * required[1] * required[2] > 1)
        return UNAVAILABLE(error, NOWHERE,
                           "the CPU device does not support clusters; %s needs a GPU",
                           launch->kernel->source_name);
    return true;
}

static void describe_shared(Grid *grid)
{
    const Code *code = grid->code;
    grid->shared = ARENA_ARRAY(&grid->arena, Region, code->shared.count);
    for (size_t i = 0; i < code->shared.count; i++) {
        Region *region = &grid->shared[i];
        *region = code->shared.items[i].region;
        if (code->shared.items[i].is_dynamic)
            region->type.shape.extents[0] = grid->launch->shared;
    }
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
    if (grid->block_count > schedule_capacity(grid))
        return UNAVAILABLE(error, NOWHERE,
                           "a cooperative launch needs all its %" PRIu64 " blocks running at once, "
                           "and the CPU device, like an H100, has room for %" PRIu64
                           " of this size",
                           grid->block_count, schedule_capacity(grid));
    if (!memory_allocate(grid->memory, PTX_GLOBAL, workspace, error))
        return false;
    grid->workspace = workspace->address;
    return true;
}

// A fault says more than the timeout or the lack of memory that may have followed it.
static bool conclude(Grid *grid, const LaunchOutput *output, Error *error)
{
    const char *name = grid->launch->kernel->source_name;
    printf_note_loss(grid);
    if (!findings_deliver(grid, output, error))
        return false;
    if (atomic_load(&grid->is_out_of_memory))
        return UNAVAILABLE(error, NOWHERE, "out of memory while running %s", name);
    if (!atomic_load(&grid->is_abandoned) ||
        deadline_check(grid->settings->deadline, arena_printf(&grid->arena, "running %s", name),
                       error))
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

static bool run_grid(Grid *grid, const LaunchOutput *output, Error *error)
{
    bool ok = !grid->settings->check || races_start(grid, error);
    if (ok) {
        LaunchCounts unused = {0};
        schedule_run(grid, output->counts ? output->counts : &unused);
        ok = conclude(grid, output, error);
    }
    races_end(grid);
    return ok;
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
                 .failed_block = NO_FAILURE,
                 .wide_lock = PTHREAD_MUTEX_INITIALIZER,
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    describe_shared(&grid);
    describe_params(&grid);
    Region workspace = bytes_region("grid_workspace", WORKSPACE_SIZE);
    bool ok = (!launch->cooperative || prepare_cooperation(&grid, &workspace, error)) &&
              run_grid(&grid, output, error);
    memory_release(grid.memory, &workspace);
    arena_free(&grid.arena);
    return ok;
}
