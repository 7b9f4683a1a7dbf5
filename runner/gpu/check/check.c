// A checked launch goes through these steps:
//
// 1. The tables of known memory are brought up to date, if a buffer or a program has come or gone.
// 2. The program's CheckState is written, and where code runs unchecked, margins are painted.
// 3. The driver launches the kernel, like any other.
// 4. What the checks recorded, and any change to a margin, becomes faults.
//
// Once the tables stand, none of it takes longer on the host for there being more buffers.
#include "gpu/check/check.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/check/margins.h"
#include "gpu/driver/launch.h"

enum {
    // A mapping takes a page of 2 MiB at least, so past this many buffers they get ordinary blocks.
    MOST_MAPPED_BUFFERS = 512,
    MOST_IDLE_PROGRAMS = 16,
    // How much deeper a thread's stack may go with checks in its frames.
    STACK_GROWTH = 4,
};

typedef LIST(CheckedProgram *) CheckedPrograms;

typedef struct Checker {
    Arena arena;
    LIST(GuardedBuffer) buffers;
    CheckedPrograms programs;
    CheckedPrograms idle; // the oldest first
    MappingPool mappings;
    Margins margins;

    bool is_known_current; // these describe `buffers` and `programs`
    KnownMemory *known;
    size_t known_count;
    GrowingBlock regions;
    CheckExtent windows[CHECK_WINDOW_COUNT];
    bool is_lenient;

    GrowingBlock tallies;
    CheckReports *reports;
    size_t reports_size;
    GrowingBlock heap; // a CheckHeap, and then its blocks
    CheckExtent heap_blocks;
} Checker;

static Checker *checker_of(Gpu *gpu)
{
    if (!gpu->checker)
        gpu->checker = memory_alloc(1, sizeof(Checker));
    return gpu->checker;
}

void checker_forget(Gpu *gpu)
{
    Checker *checker = gpu->checker;
    if (!checker)
        return;
    for (size_t i = 0; i < checker->idle.count; i++)
        checked_program_free(NULL, checker->idle.items[i]);
    arena_free(&checker->arena);
    free(checker->known);
    free(checker);
    gpu->checker = NULL;
}

static CheckedProgram *take_at(CheckedPrograms *programs, size_t index)
{
    CheckedProgram *taken = programs->items[index];
    memmove((void *)&programs->items[index], (void *)&programs->items[index + 1],
            (--programs->count - index) * sizeof(CheckedProgram *));
    return taken;
}

static bool changes_code(const Program *program)
{
    return !instrument_obstacle(program);
}

static LoadedProgram *load(Device *device, const Program *program, KernelList kernels,
                           LoadedProgram *plain, Error *error)
{
    Gpu *gpu = gpu_of(device);
    Checker *checker = checker_of(gpu);
    CheckedProgram *checked = NULL;
    for (size_t i = 0; !checked && i < checker->idle.count; i++)
        if (checked_program_serves(checker->idle.items[i], program, kernels))
            checked = take_at(&checker->idle, i);
    if (!checked)
        checked = checked_program_create(program, kernels);
    if (!checked->loaded && !checked_program_load(gpu, checked, gpu_program_of(plain), error)) {
        checked_program_free(gpu, checked);
        return NULL;
    }
    checked_program_explain(checked, gpu->settings.notes);
    *LIST_ADD(&checker->arena, &checker->programs) = checked;
    checker->is_known_current = false;
    gpu->holdings++;
    return (LoadedProgram *)checked->loaded;
}

// The instrumented text is kept in any case, and the module too if it holds no state.
static void unload(Device *device, LoadedProgram *program)
{
    Gpu *gpu = gpu_of(device);
    Checker *checker = gpu->checker;
    CheckedProgram *checked = gpu_program_of(program)->checked;
    size_t index = 0;
    while (checker->programs.items[index] != checked)
        index++;
    take_at(&checker->programs, index);
    checker->is_known_current = false;
    gpu->holdings--;
    if (!checked->loaded->is_reusable) {
        gpu_program_discard(gpu, checked->loaded);
        checked->loaded = NULL;
    }
    if (checker->idle.count == MOST_IDLE_PROGRAMS)
        checked_program_free(gpu, take_at(&checker->idle, 0));
    *LIST_ADD(&checker->arena, &checker->idle) = checked;
}

static bool allocate(Device *device, Region *region, Error *error)
{
    Gpu *gpu = gpu_of(device);
    Checker *checker = checker_of(gpu);
    GuardedBuffer buffer;
    MappingPool *pool = checker->buffers.count < MOST_MAPPED_BUFFERS ? &checker->mappings : NULL;
    if (!guarded_allocate(gpu, pool, region, &buffer, error))
        return false;
    *LIST_ADD(&checker->arena, &checker->buffers) = buffer;
    checker->is_known_current = checker->margins.is_painted = false;
    gpu->holdings++;
    return true;
}

// Buffers go in the reverse of the order in which they came, so the search is short.
static void release(Device *device, const Region *region)
{
    Gpu *gpu = gpu_of(device);
    Checker *checker = gpu->checker;
    GuardedBuffer *last = &checker->buffers.items[--checker->buffers.count];
    GuardedBuffer *buffer = last;
    for (; buffer->known.buffer != region; buffer--)
        assert(buffer > checker->buffers.items);
    guarded_release(gpu, &checker->mappings, buffer);
    memmove(buffer, buffer + 1, (size_t)(last - buffer) * sizeof *buffer);
    checker->is_known_current = checker->margins.is_painted = false;
    gpu->holdings--;
}

static bool update_known_memory(Gpu *gpu, Error *error)
{
    Checker *checker = gpu->checker;
    if (checker->is_known_current)
        return true;
    size_t count = checker->buffers.count;
    checker->is_lenient = false;
    for (size_t i = 0; i < checker->programs.count; i++) {
        const CheckedProgram *program = checker->programs.items[i];
        count += program->variables.count;
        // Such code may give a kernel an address of which nothing is known here.
        checker->is_lenient |= !program->is_instrumented || program->code.opaque_call;
    }
    checker->known = memory_resize(checker->known, (count + 1) * sizeof *checker->known);
    checker->known_count = count;

    KnownMemory *next = checker->known;
    for (size_t i = 0; i < checker->buffers.count; i++)
        *next++ = checker->buffers.items[i].known;
    for (size_t i = 0; i < checker->programs.count; i++)
        for (size_t k = 0; k < checker->programs.items[i]->variables.count; k++)
            *next++ = checker->programs.items[i]->variables.items[k];
    known_memory_sort(checker->known, count);
    memset(checker->windows, 0, sizeof checker->windows);
    check_windows_fill(checker->windows, checker->known, count);

    size_t size = (count + 1) * sizeof(CheckRegion);
    CheckRegion *regions = memory_alloc(1, size);
    for (size_t i = 0; i < count; i++)
        regions[i] = checker->known[i].place;
    checker->is_known_current =
        gpu_grow_block(gpu, &checker->regions, size, "checking", error) &&
        gpu_write(&gpu->device, checker->regions.address, regions, size, error);
    free(regions);
    return checker->is_known_current;
}

static bool clear_reports(Gpu *gpu, const Instrumented *code, Error *error)
{
    enum { SMALLEST_REPORTS = 64 << 10 };
    Checker *checker = gpu->checker;
    size_t size = check_reports_size(code);
    if (size > checker->reports_size) {
        if (checker->reports)
            RELEASE_CALL(gpu, cuMemFreeHost, checker->reports);
        checker->reports = NULL;
        checker->reports_size = 0;
        void *memory = NULL;
        size = MAX_OF(size, SMALLEST_REPORTS);
        if (!DRIVER_CALL(error, cuMemHostAlloc, &memory, size, CU_MEMHOSTALLOC_DEVICEMAP))
            return false;
        checker->reports = memory;
        checker->reports_size = size;
    } else if (!checker->reports->any && !checker->reports->fatal_site) {
        return true;
    }
    memset(checker->reports, 0, checker->reports_size);
    uint64_t tallies = checker->reports_size / sizeof(CheckReport) * sizeof(CheckTally);
    checker->reports->any =
        !gpu_grow_block(gpu, &checker->tallies, tallies, "checking", error) ||
        !gpu_clear(&gpu->device, checker->tallies.address, tallies, false, error);
    return !checker->reports->any;
}

// Made once for a context, as blocks last from one launch and program to the next. A block may take
// twice what was asked for, and small ones more.
static bool create_heap(Gpu *gpu, Error *error)
{
    Checker *checker = gpu->checker;
    if (checker->heap_blocks.size > 0)
        return true;
    uint64_t blocks =
        2 * (align_up(gpu->asked_limits[CU_LIMIT_MALLOC_HEAP_SIZE], CHECK_HEAP_GRANULE) +
             CHECK_HEAP_FRESH_BYTES);
    blocks = MIN_OF(blocks, (uint64_t)UINT32_MAX * CHECK_HEAP_GRANULE);
    uint64_t records =
        align_up(sizeof(CheckHeap) + blocks / CHECK_HEAP_GRANULE, CHECK_HEAP_GRANULE);
    gpu->heap_used = true;
    if (!gpu_grow_block(gpu, &checker->heap, records + blocks, "the heap of the checks", error) ||
        !gpu_clear(&gpu->device, checker->heap.address, records, false, error))
        return false;
    checker->heap_blocks = (CheckExtent){checker->heap.address + records, blocks};
    return true;
}

static bool write_state(Gpu *gpu, const CheckedProgram *program, const Kernel *kernel, Error *error)
{
    if (!gpu_enter(gpu, error) || !clear_reports(gpu, &program->code, error) ||
        !update_known_memory(gpu, error) ||
        (program->code.uses_heap && kernel_reach(program->program, kernel)->uses_malloc &&
         !create_heap(gpu, error)))
        return false;
    const Checker *checker = gpu->checker;
    size_t size = check_state_size(&program->code);
    CheckState *state = memory_alloc(1, size);
    *state = (CheckState){
        .regions = checker->regions.address,
        .reports = (uintptr_t)checker->reports,
        .tallies = checker->tallies.address,
        .heap = checker->heap.address,
        .heap_blocks = checker->heap_blocks,
        .heap_quota = gpu->asked_limits[CU_LIMIT_MALLOC_HEAP_SIZE],
        .printf_quota =
            gpu->asked_limits[CU_LIMIT_PRINTF_FIFO_SIZE] / program->loaded->formats.call_size,
        .region_count = (uint32_t)checker->known_count,
        .slot_count = program->code.slot_count,
        .is_lenient = checker->is_lenient,
    };
    memcpy(state->windows, checker->windows, sizeof state->windows);
    bool written = gpu_write(&gpu->device, program->state, state, size, error);
    free(state);
    return written;
}

// A copy of device memory; NULL where there is none to be had.
static void *fetch(Gpu *gpu, Arena *arena, uint64_t address, size_t size)
{
    Error ignored;
    void *copy = arena_alloc(arena, 1, size);
    return !gpu->device.lost && address && size &&
                   gpu_read(&gpu->device, copy, address, size, &ignored)
               ? copy
               : NULL;
}

static void collect_reports(Gpu *gpu, const CheckedProgram *program, const Launch *launch,
                            const Fault *ending, Faults *faults)
{
    const Checker *checker = gpu->checker;
    const Instrumented *code = &program->code;
    Arena arena = {0};
    Aftermath aftermath = {
        .code = code,
        .launch = launch,
        .known = checker->known,
        .known_count = checker->known_count,
        .heap_blocks = checker->heap_blocks,
        .reports = checker->reports,
        .state = fetch(gpu, &arena, program->state, check_state_size(code)),
        .tallies =
            fetch(gpu, &arena, checker->tallies.address, code->sites.count * sizeof(CheckTally)),
        .heap = fetch(gpu, &arena, checker->heap.address, sizeof(CheckHeap)),
    };
    findings_collect(&aftermath, ending, faults);
    arena_free(&arena);
}

// The driver cannot size the stack of code that recurses. The room is taken back afterwards, so
// that the real run overflows where it would without checks.
static bool launch_with_room(Gpu *gpu, const CheckedProgram *program, const Launch *launch,
                             const LaunchOutput *output, Error *error)
{
    size_t stack = gpu->asked_limits[CU_LIMIT_STACK_SIZE];
    bool is_raised =
        program->is_instrumented && program->may_recurse &&
        driver.cuCtxGetLimit(&stack, CU_LIMIT_STACK_SIZE) == CUDA_SUCCESS &&
        driver.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, STACK_GROWTH * stack) == CUDA_SUCCESS;
    bool ended = gpu_launch(&gpu->device, launch, output, error);
    if (is_raised && !gpu->device.lost)
        RELEASE_CALL(gpu, cuCtxSetLimit, CU_LIMIT_STACK_SIZE, stack);
    return ended;
}

// The checked code has counted its calls of printf, which tells better than their text how large a
// buffer they need.
static bool check_printf_calls(Gpu *gpu, const CheckedProgram *program, const Launch *launch,
                               const LaunchOutput *output, Error *error)
{
    uint64_t calls = 0;
    return gpu_read(&gpu->device, &calls, program->state + offsetof(CheckState, printf_calls),
                    sizeof calls, error) &&
           printf_check_room(gpu, launch, calls * program->loaded->formats.call_size,
                             output->printf_size, error);
}

static bool launch_checked(Device *device, const Launch *launch, const LaunchOutput *output,
                           Error *error)
{
    Gpu *gpu = gpu_of(device);
    Checker *checker = gpu->checker;
    const CheckedProgram *program = gpu_program_of(launch->program)->checked;
    bool is_instrumented = program->is_instrumented;
    bool has_gaps = !is_instrumented ||
                    instrumented_has_gaps(&program->code, launch->kernel, gpu->settings.notes);
    const GuardedBuffer *buffers = checker->buffers.items;
    size_t count = checker->buffers.count;
    if ((is_instrumented && !write_state(gpu, program, launch->kernel, error)) ||
        (has_gaps && !margins_paint(gpu, &checker->margins, buffers, count, error)))
        return false;
    if (output->coverage)
        *output->coverage |= COVERS_MARGINS | (is_instrumented ? COVERS_MOST_BOUNDS : 0U) |
                             (has_gaps ? 0U : COVERS_BOUNDS);

    bool counts_calls = is_instrumented && program->code.uses_printf;
    Faults ending = {0}; // the driver's word
    LaunchOutput own = {output->printed, &ending,
                        .printf_size = counts_calls ? NULL : output->printf_size};
    bool ended = launch_with_room(gpu, program, launch, &own, error);

    Faults *faults = output->faults;
    size_t before = faults->list.count;
    if (is_instrumented && (checker->reports->any || checker->reports->fatal_site))
        collect_reports(gpu, program, launch, ending.list.items, faults);
    else if (ending.list.count > 0)
        faults_add(faults, ending.list.items);
    bool has_overrun = device->lost && ending.list.count == 0;
    faults_free(&ending);
    if (has_gaps && ended &&
        !margins_inspect(gpu, &checker->margins, buffers, count, launch, faults, error))
        return false;
    if (faults->list.count == before)
        return ended && (!counts_calls || check_printf_calls(gpu, program, launch, output, error));

    // A suppressed access may be why a kernel overran, so even then what the checks found comes
    // first.
    if (has_overrun)
        notes_add(gpu->settings.notes, NOTE_INFO, launch->where,
                  "%s did not run to its end, perhaps because a bad access was suppressed",
                  launch->kernel->source_name);
    return FAIL(error, STATUS_FAULT, NOWHERE, "%s in %s", faults->list.items[before].summary,
                launch->kernel->source_name);
}

const CheckedOps GPU_CHECKED_OPS = {
    .changes_code = changes_code,
    .load = load,
    .unload = unload,
    .allocate = allocate,
    .release = release,
    .launch = launch_checked,
};
