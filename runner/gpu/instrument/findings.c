#include "gpu/instrument/findings.h"

#include <stdlib.h>

// An address further than this from a variable is not described by it.
enum { NEAR_A_VARIABLE = 4096 };

// A CheckReport, put together.
typedef struct GpuFinding {
    uint64_t rank; // 0 where the site has not reported
    bool is_whole; // false if the launch ended while its pieces were written
    uint64_t address;
    uint64_t base;
    uint32_t size;
    PtxSpace space;
} GpuFinding;

static int compare_known(const void *left, const void *right)
{
    uint64_t a = ((const KnownMemory *)left)->place.around.start;
    uint64_t b = ((const KnownMemory *)right)->place.around.start;
    return (a > b) - (a < b);
}

void known_memory_sort(KnownMemory *known, size_t count)
{
    if (count > 0)
        qsort(known, count, sizeof *known, compare_known);
}

size_t check_state_size(const Instrumented *code)
{
    return sizeof(CheckState) + code->slot_count * sizeof(CheckSlot);
}

size_t check_reports_size(const Instrumented *code)
{
    return sizeof(CheckReports) + code->sites.count * sizeof(CheckReport);
}

void check_windows_fill(CheckExtent *windows, const KnownMemory *known, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        CheckExtent extent = known[i].place.extent;
        uint64_t last = (extent.start + extent.size) >> CHECK_WINDOW_SHIFT;
        for (uint64_t at = extent.start >> CHECK_WINDOW_SHIFT; at <= last; at++) {
            CheckExtent *window = &windows[at % CHECK_WINDOW_COUNT];
            if (extent.size > window->size)
                *window = extent;
        }
    }
}

static GpuFinding read_report(const CheckReport *report)
{
    const uint64_t piece_mask = (1 << CHECK_PIECE_BITS) - 1;
    GpuFinding finding = {.rank = report->pieces[0][0] >> CHECK_PIECE_BITS, .is_whole = true};
    uint64_t values[CHECK_VALUES] = {0};
    for (unsigned value = 0; value < CHECK_VALUES; value++) {
        for (unsigned piece = 0; piece < CHECK_PIECES_PER_VALUE; piece++) {
            uint64_t word = report->pieces[value][piece];
            values[value] |= (word & piece_mask) << (piece * CHECK_PIECE_BITS);
            finding.is_whole &= word >> CHECK_PIECE_BITS == finding.rank;
        }
    }
    uint64_t space = values[CHECK_SIZE_AND_SPACE] >> 32;
    finding.is_whole &= finding.rank != 0 && space < PTX_SPACE_COUNT;
    finding.address = values[CHECK_ADDRESS];
    finding.base = values[CHECK_BASE];
    finding.size = (uint32_t)values[CHECK_SIZE_AND_SPACE];
    finding.space = finding.is_whole ? (PtxSpace)space : PTX_GENERIC;
    return finding;
}

static Dim3 unflatten(uint64_t index, Dim3 size)
{
    return (Dim3){(uint32_t)(index % size.x), (uint32_t)(index / size.x % size.y),
                  (uint32_t)(index / size.x / size.y)};
}

static FaultSite site_with_thread(const Aftermath *aftermath, size_t index)
{
    FaultSite site = aftermath->code->sites.items[index].where;
    uint64_t rank = read_report(&aftermath->reports->sites[index]).rank;
    if (rank == 0)
        return site;
    uint64_t thread = CHECK_FIRST_RANK - rank;
    site.has_thread = true;
    site.block = unflatten(thread >> CHECK_THREAD_BITS, aftermath->launch->grid);
    site.thread = unflatten(thread % (1 << CHECK_THREAD_BITS), aftermath->launch->block);
    return site;
}

// The best of the variables that are offered to it.
typedef struct Nearest {
    uint64_t distance;
    SizedVariable variable;
    uint64_t base;
} Nearest;

// `offset` is that of the address from the variable's start.
static void offer(Nearest *nearest, SizedVariable variable, uint64_t size,
                  const GpuFinding *finding, int64_t offset)
{
    uint64_t distance = offset < 0                ? -(uint64_t)offset
                        : (uint64_t)offset < size ? 0
                                                  : (uint64_t)offset - size + 1;
    if (distance < nearest->distance)
        *nearest = (Nearest){distance, variable, finding->address - (uint64_t)offset};
}

static void offer_slots(const Aftermath *aftermath, const GpuFinding *finding, Nearest *nearest)
{
    const unsigned spare_bits = 64 - CHECK_SHARED_BITS;
    const Instrumented *code = aftermath->code;
    for (uint32_t i = 0; aftermath->state && i < code->slot_count; i++) {
        const CheckSlot *slot = &aftermath->state->slots[i];
        bool is_shared = slot->start & CHECK_SHARED_TAG;
        if (slot->variable == 0 || slot->variable > code->slotted.count ||
            is_shared != (finding->space == PTX_SHARED))
            continue;
        uint64_t offset = finding->address - slot->start;
        offer(nearest, code->slotted.items[slot->variable - 1], slot->size, finding,
              is_shared ? (int64_t)(offset << spare_bits) >> spare_bits : (int64_t)offset);
    }
}

// The buffer or variable that an access was meant for. Its name is NULL where there is none.
static Region find_region(Arena *arena, const Aftermath *aftermath, const CheckSite *site,
                          const GpuFinding *finding)
{
    Nearest nearest = {finding->space == PTX_SHARED ? UINT64_MAX : NEAR_A_VARIABLE, {0}, 0};
    if (site->origin.declared)
        nearest = (Nearest){0, site->origin, finding->base};
    offer_slots(aftermath, finding, &nearest);
    for (size_t i = 0; finding->space == PTX_GLOBAL && i < aftermath->known_count; i++) {
        const KnownMemory *known = &aftermath->known[i];
        if (!known->buffer)
            offer(&nearest, known->variable, known->variable.size, finding,
                  (int64_t)(finding->address - known->place.extent.start));
        else if (!site->origin.declared &&
                 finding->address - known->place.around.start < known->place.around.size)
            return *known->buffer;
    }
    if (!nearest.variable.declared)
        return (Region){0};
    uint64_t size = nearest.variable.is_dynamic ? aftermath->launch->shared : nearest.variable.size;
    Region region = fault_variable_region(arena, nearest.variable.declared, size, site->element);
    region.address = nearest.base;
    return region;
}

static void describe_access(Arena *arena, const Aftermath *aftermath, const CheckSite *site,
                            const GpuFinding *finding, Fault *fault)
{
    bool is_misaligned = finding->is_whole && finding->address % site->alignment != 0;
    fault->kind = is_misaligned ? FAULT_MISALIGNED : FAULT_OUT_OF_BOUNDS;
    fault->summary = arena_printf(arena, "%s %s", fault_kind_name(fault->kind), site->where.access);
    if (!finding->is_whole)
        return;
    Region region = find_region(arena, aftermath, site, finding);
    fault->target = fault_target(arena, ptx_space_name(finding->space), finding->address,
                                 finding->size, region.name ? &region : NULL);
    if (is_misaligned)
        fault->detail =
            arena_printf(arena, "the address must be a multiple of %u", site->alignment);
    else if (!region.name &&
             finding->address - aftermath->heap_blocks.start < aftermath->heap_blocks.size)
        fault->detail = "that is in the device heap, but outside any block that is allocated";
    else if (!region.name && aftermath->heap && aftermath->heap->has_given_null)
        fault->detail = "malloc gave null, as the heap was full; `heap` in [module] enlarges it";
    else if (site->origin.is_dynamic)
        fault->detail = arena_printf(arena, "the launch gives it `shared` = %u bytes",
                                     aftermath->launch->shared);
}

static void add_finding(const Aftermath *aftermath, size_t index, Faults *faults)
{
    const CheckSite *site = &aftermath->code->sites.items[index];
    GpuFinding finding = read_report(&aftermath->reports->sites[index]);
    Arena arena = {0};
    Fault fault = {
        .kind = FAULT_OTHER,
        .summary = "invalid free",
        .kernel = aftermath->launch->kernel->source_name,
        .site = site_with_thread(aftermath, index),
        .count = aftermath->tallies ? aftermath->tallies[index].count : 1,
    };
    if (site->kind == SITE_ACCESS)
        describe_access(&arena, aftermath, site, &finding, &fault);
    else
        fault.detail = "the block was freed already, or did not come from malloc";
    faults_add(faults, &fault);
    arena_free(&arena);
}

// Of the sites of this kind, the one that the lowest thread came to.
static size_t first_fatal_site(const Aftermath *aftermath, size_t named)
{
    const CheckSite *sites = aftermath->code->sites.items;
    size_t best = named;
    for (size_t i = 0; i < aftermath->code->sites.count; i++)
        if (sites[i].kind == sites[named].kind &&
            read_report(&aftermath->reports->sites[i]).rank >
                read_report(&aftermath->reports->sites[best]).rank)
            best = i;
    return best;
}

// The driver's own word on an assertion may be of another one that failed too.
static void place_ending(const Aftermath *aftermath, size_t named, Fault *ending)
{
    FaultSite site = site_with_thread(aftermath, first_fatal_site(aftermath, named));
    if (ending->kind == FAULT_TRAP) {
        ending->site = site;
        ending->detail = NULL;
        return;
    }
    for (size_t i = 0; i < aftermath->code->sites.count; i++) {
        FaultSite other = site_with_thread(aftermath, i);
        if (aftermath->code->sites.items[i].kind == SITE_ASSERT && other.has_thread &&
            other.source.line == ending->site.source.line)
            site = other;
    }
    if (ending->site.source.file)
        site.source = ending->site.source;
    ending->site = site;
}

void findings_collect(const Aftermath *aftermath, const Fault *ending, Faults *faults)
{
    const CheckSite *sites = aftermath->code->sites.items;
    size_t count = aftermath->code->sites.count;
    size_t fatal = (size_t)aftermath->reports->fatal_site - 1;
    for (size_t i = 0; i < count; i++)
        if ((sites[i].kind == SITE_ACCESS || sites[i].kind == SITE_FREE) &&
            (i == fatal || aftermath->reports->sites[i].pieces[0][0] != 0))
            add_finding(aftermath, i, faults);

    // An access that could not be passed over has ended the launch by a trap of the check's own.
    if (!ending || (fatal < count && sites[fatal].kind == SITE_ACCESS))
        return;
    Fault placed = *ending;
    if (fatal < count &&
        ending->kind == (sites[fatal].kind == SITE_TRAP ? FAULT_TRAP : FAULT_ASSERT))
        place_ending(aftermath, fatal, &placed);
    faults_add(faults, &placed);
}
