#include "gpu/check/check.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/check/buffers.h"
#include "gpu/check/program.h"
#include "gpu/driver/memory.h"

// A mapping takes a page of 2 MiB at least, so past this many buffers they get ordinary blocks.
enum { MOST_MAPPED_BUFFERS = 512 };

struct Checker {
    Arena arena;
    LIST(GuardedBuffer) buffers;
    LIST(CheckedProgram *) programs;

    // These are made when first needed, and grow.
    CheckExtent regions;
    CheckExtent tallies;
    CheckExtent heap;
    CheckReports *reports;
    size_t reports_size;

    // Of the latest launch.
    KnownMemory *known;
    size_t known_count;
};

static Checker *checker_of(Gpu *gpu)
{
    if (!gpu->checker)
        gpu->checker = memory_alloc(1, sizeof(Checker));
    return gpu->checker;
}

void checker_free(Checker *checker)
{
    if (!checker)
        return;
    arena_free(&checker->arena);
    free(checker->known);
    free(checker);
}

CheckedProgram *check_load(Gpu *gpu, const Program *program, CUmodule *module, Error *error)
{
    Checker *checker = checker_of(gpu);
    CheckedProgram *checked = memory_alloc(1, sizeof *checked);
    *LIST_ADD(&checker->arena, &checker->programs) = checked;
    if (checked_program_load(gpu, program, checked, module, error))
        return checked;
    check_unload(gpu, checked);
    return NULL;
}

void check_unload(Gpu *gpu, CheckedProgram *program)
{
    if (!program)
        return;
    Checker *checker = gpu->checker;
    for (size_t i = 0; checker && i < checker->programs.count; i++)
        if (checker->programs.items[i] == program)
            checker->programs.items[i] = checker->programs.items[--checker->programs.count];
    instrumented_free(&program->code);
    free(program);
}

bool check_allocate(Gpu *gpu, Region *region, Error *error)
{
    Checker *checker = checker_of(gpu);
    GuardedBuffer buffer;
    if (!guarded_allocate(gpu, region, checker->buffers.count >= MOST_MAPPED_BUFFERS, &buffer,
                          error))
        return false;
    *LIST_ADD(&checker->arena, &checker->buffers) = buffer;
    return true;
}

bool check_release(Gpu *gpu, const Region *region)
{
    Checker *checker = gpu->checker;
    for (size_t i = 0; checker && i < checker->buffers.count; i++) {
        GuardedBuffer *buffer = &checker->buffers.items[i];
        if (buffer->known.place.extent.start == region->address) {
            guarded_release(gpu, buffer);
            *buffer = checker->buffers.items[--checker->buffers.count];
            return true;
        }
    }
    return false;
}

static bool make_room(Gpu *gpu, CheckExtent *block, uint64_t size, Error *error)
{
    if (block->size >= size)
        return true;
    if (block->size > 0)
        gpu_return_block(gpu, block->start, block->size);
    *block = (CheckExtent){0};
    if (!gpu_take_block(gpu, size, "--check", &block->start, error))
        return false;
    block->size = size;
    return true;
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
    return make_room(gpu, &checker->tallies, tallies, error) &&
           gpu_clear(&gpu->device, checker->tallies.start, tallies, false, error);
}

// Made once for a context, as blocks of the heap last from one launch and program to the next.
static bool map_heap(Gpu *gpu, Error *error)
{
    Checker *checker = gpu->checker;
    if (checker->heap.size > 0)
        return true;
    uint64_t granules = 1;
    while (granules * CHECK_HEAP_GRANULE < 2 * gpu->asked_limits[CU_LIMIT_MALLOC_HEAP_SIZE])
        granules *= 2;
    return make_room(gpu, &checker->heap, sizeof(CheckHeap) + granules, error) &&
           gpu_clear(&gpu->device, checker->heap.start, checker->heap.size, false, error);
}

static void list_known_memory(Checker *checker)
{
    size_t count = checker->buffers.count;
    for (size_t i = 0; i < checker->programs.count; i++)
        count += checker->programs.items[i]->variables.count;
    checker->known = memory_resize(checker->known, (count + 1) * sizeof *checker->known);
    checker->known_count = count;

    KnownMemory *next = checker->known;
    for (size_t i = 0; i < checker->buffers.count; i++)
        *next++ = checker->buffers.items[i].known;
    for (size_t i = 0; i < checker->programs.count; i++)
        for (size_t k = 0; k < checker->programs.items[i]->variables.count; k++)
            *next++ = checker->programs.items[i]->variables.items[k];
    known_memory_sort(checker->known, count);
}

static bool write_regions(Gpu *gpu, Error *error)
{
    Checker *checker = gpu->checker;
    list_known_memory(checker);
    size_t size = (checker->known_count + 1) * sizeof(CheckRegion);
    CheckRegion *regions = memory_alloc(1, size);
    for (size_t i = 0; i < checker->known_count; i++)
        regions[i] = checker->known[i].place;
    bool written = make_room(gpu, &checker->regions, size, error) &&
                   gpu_write(&gpu->device, checker->regions.start, regions, size, error);
    free(regions);
    return written;
}

// Whether a kernel could rightly hold an address of which nothing is known here.
static bool has_unknown_memory(const Gpu *gpu)
{
    const Checker *checker = gpu->checker;
    bool has_any = gpu->holdings > checker->buffers.count + checker->programs.count;
    for (size_t i = 0; i < checker->programs.count; i++) {
        const CheckedProgram *program = checker->programs.items[i];
        has_any |= !program->is_instrumented || program->code.opaque_call;
    }
    return has_any;
}

static bool write_state(Gpu *gpu, const CheckedProgram *program, Error *error)
{
    const Checker *checker = gpu->checker;
    size_t size = check_state_size(&program->code);
    CheckState *state = memory_alloc(1, size);
    check_state_fill(state, &program->code, checker->known, checker->known_count);
    state->regions = checker->regions.start;
    state->reports = (uintptr_t)checker->reports;
    state->tallies = checker->tallies.start;
    state->heap = checker->heap.start;
    state->heap_granules = checker->heap.size - sizeof(CheckHeap);
    state->is_lenient = has_unknown_memory(gpu);
    bool written = gpu_write(&gpu->device, program->state, state, size, error);
    free(state);
    return written;
}

// What no check sees may still have left its mark beside a buffer.
static bool needs_paint(const CheckedProgram *program)
{
    return !program->is_instrumented || program->code.unchecked.count > 0;
}

bool check_prepare(Gpu *gpu, const CheckedProgram *program, Error *error)
{
    const Checker *checker = gpu->checker;
    for (size_t i = 0; needs_paint(program) && i < checker->buffers.count; i++)
        if (!guarded_paint(&checker->buffers.items[i], error))
            return false;
    return !program->is_instrumented ||
           (clear_reports(gpu, &program->code, error) &&
            (!program->code.uses_heap || map_heap(gpu, error)) && write_regions(gpu, error) &&
            write_state(gpu, program, error));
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
        .reports = checker->reports,
        .state = fetch(gpu, &arena, program->state, check_state_size(code)),
        .tallies =
            fetch(gpu, &arena, checker->tallies.start, code->sites.count * sizeof(CheckTally)),
        .heap = fetch(gpu, &arena, checker->heap.start, sizeof(CheckHeap)),
    };
    findings_collect(&aftermath, ending, faults);
    arena_free(&arena);
}

bool check_collect(Gpu *gpu, const CheckedProgram *program, const Launch *launch,
                   const Fault *ending, Faults *faults, Error *error)
{
    const Checker *checker = gpu->checker;
    size_t before = faults->list.count;
    if (program->is_instrumented && (checker->reports->any || checker->reports->fatal_site))
        collect_reports(gpu, program, launch, ending, faults);
    else if (ending)
        faults_add(faults, ending);
    for (size_t i = 0; needs_paint(program) && !gpu->device.lost && i < checker->buffers.count; i++)
        if (!guarded_inspect(gpu, &checker->buffers.items[i], launch, faults, error))
            return false;
    if (faults->list.count == before)
        return true;
    if (gpu->device.lost && !ending)
        notes_add(gpu->settings.notes, NOTE_WARNING, launch->where,
                  "%s did not run to its end, perhaps because a bad access was suppressed",
                  launch->kernel->source_name);
    return FAIL(error, STATUS_FAULT, NOWHERE, "%s in %s", faults->list.items[before].summary,
                launch->kernel->source_name);
}
