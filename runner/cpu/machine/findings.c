#include "cpu/machine/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "cpu/machine/warp.h"

typedef struct Finding {
    Fault fault;
    bool is_hint;
    uint64_t cluster;
    uint64_t sequence;    // within the cluster
    struct Finding *next; // of the same instruction
} Finding;

static FaultSite make_site(Grid *grid, const Origin *origin, uint64_t block, uint32_t thread,
                           const char *access)
{
    FaultSite site = origin->statement ? fault_site(&grid->arena, origin->module, origin->statement)
                                       : (FaultSite){0};
    site.has_thread = true;
    site.block = position_in(grid->launch->grid, block);
    site.thread = position_in(grid->launch->block, thread);
    site.access = access;
    return site;
}

static FaultTarget make_target(Arena *arena, const Origin *origin, const Incident *incident)
{
    const Region *region = incident->region;
    Region named;
    if (incident->variable) {
        PtxType type = origin->statement ? ptx_instruction_type(origin->statement, 0) : PTX_NO_TYPE;
        named = fault_variable_region(arena, incident->variable, array_bytes(&region->type), type);
        named.address = incident->space == PTX_GLOBAL ? region->address : (uint32_t)region->address;
        region = &named;
    }
    return fault_target(arena, ptx_space_name(incident->space), incident->address, incident->size,
                        region);
}

// Under nvcc -G even atomicAdd is a function, and only the call is in the user's source.
static const char *make_detail(Warp *warp, const Origin *origin, unsigned lane,
                               const Incident *incident)
{
    enum { MOST_CALLS = 8 };
    Arena *arena = &warp->block->grid->arena;
    Text text = {0};
    text_add(&text, incident->detail ? incident->detail : "");
    for (unsigned depth = 0; depth < MOST_CALLS && !incident->is_past && !incident->is_hint;
         depth++) {
        const Origin *call = warp_caller(warp, origin, lane);
        if (!call || !origin->statement)
            break;
        FaultSite site = fault_site(arena, call->module, call->statement);
        site.instruction = NULL;
        text_printf(&text, "%sline %u is in a function called at", text.length > 0 ? "\n" : "",
                    origin->statement->line);
        fault_format_place(&site, " ", &text);
        origin = call;
    }
    const char *detail = text_finish(&text, arena);
    return *detail ? detail : NULL;
}

static Fault make_fault(Warp *warp, const Origin *origin, unsigned lane, const Incident *incident)
{
    Grid *grid = warp->block->grid;
    Arena *arena = &grid->arena;
    Fault fault = {
        .kind = incident->kind,
        .summary = incident->summary,
        .kernel = grid->launch->kernel->source_name,
        .site = make_site(grid, origin, warp->block->index, warp->index * WARP_SIZE + lane,
                          incident->access),
        .detail = make_detail(warp, origin, lane, incident),
        .has_other = incident->other != NULL,
    };
    if (incident->source.file) {
        fault.site.source = incident->source;
        fault.site.source.file = arena_string(arena, incident->source.file);
    }
    if (incident->access)
        fault.target = make_target(arena, origin, incident);
    if (incident->other)
        fault.other = make_site(grid, incident->other, incident->other_block,
                                incident->other_thread, incident->other_access);
    return fault;
}

static Finding *find_or_add(Grid *grid, const Origin *origin, const Incident *incident)
{
    if (!grid->findings)
        grid->findings = ARENA_ARRAY(&grid->arena, Finding *, grid->code->origins.count);
    Finding **link = &grid->findings[origin->index];
    while (*link &&
           ((*link)->fault.kind != incident->kind || (*link)->is_hint != incident->is_hint))
        link = &(*link)->next;
    if (!*link) {
        *link = ARENA_NEW(&grid->arena, Finding);
        **link = (Finding){.is_hint = incident->is_hint, .cluster = NO_FAILURE};
    }
    return *link;
}

void report(Warp *warp, const Instruction *instruction, unsigned lane, const Incident *incident)
{
    Block *block = warp->block;
    Grid *grid = block->grid;
    if (block->is_stopped)
        return;
    block->is_stopped = incident->is_fatal || !(grid->settings->check || incident->is_hint);
    pthread_mutex_lock(&grid->lock);
    Finding *finding = find_or_add(grid, instruction->origin, incident);
    uint64_t count = block->is_stopped ? 1 : finding->fault.count + 1;
    if (block->cluster->index < finding->cluster) {
        finding->fault = make_fault(warp, instruction->origin, lane, incident);
        finding->cluster = block->cluster->index;
        finding->sequence = block->cluster->report_count++;
    }
    finding->fault.count = count;
    if (block->is_stopped && block->cluster->index < atomic_load(&grid->failed_cluster))
        atomic_store(&grid->failed_cluster, block->cluster->index);
    pthread_mutex_unlock(&grid->lock);
}

static void report_formatted(Warp *warp, const Instruction *instruction, unsigned lane,
                             Incident incident, const char *format, va_list arguments)
{
    char detail[1024];
    vsnprintf(detail, sizeof detail, format, arguments);
    incident.detail = detail;
    report(warp, instruction, lane, &incident);
}

void report_fatal(Warp *warp, const Instruction *instruction, unsigned lane, FaultKind kind,
                  const char *summary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_formatted(warp, instruction, lane, (Incident){kind, summary, .is_fatal = true}, format,
                     arguments);
    va_end(arguments);
}

void report_misuse(Warp *warp, const Instruction *instruction, unsigned lane, const char *summary,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_formatted(warp, instruction, lane, (Incident){FAULT_OTHER, .summary = summary}, format,
                     arguments);
    va_end(arguments);
}

void report_hint(Warp *warp, const Instruction *instruction, unsigned lane, const char *text)
{
    report(warp, instruction, lane, &(Incident){FAULT_OTHER, .detail = text, .is_hint = true});
}

void abandon_for_memory(Grid *grid)
{
    atomic_store(&grid->is_out_of_memory, true);
    atomic_store(&grid->is_abandoned, true);
}

void report_out_of_memory(Block *block)
{
    block->is_stopped = true;
    abandon_for_memory(block->grid);
}

void note_unfinished(Block *block)
{
    Grid *grid = block->grid;
    FOR_EACH_LANE (index, block->live_warps) {
        const Warp *warp = block->warps[index];
        const Groups *groups = warp->ready.count > 0 ? &warp->ready : &warp->resting;
        if (groups->count == 0 || grid->unfinished.has_thread)
            continue;
        Group group = groups->items[groups->count - 1];
        grid->unfinished =
            make_site(grid, segment_at(warp, group.segment)->control.origin, block->index,
                      index * WARP_SIZE + lowest_lane(group.lanes), NULL);
    }
}

void keep_printout(Block *block)
{
    if (block->printed.length == 0)
        return;
    Grid *grid = block->grid;
    pthread_mutex_lock(&grid->lock);
    *LIST_ADD(&grid->arena, &grid->printouts) =
        (Printout){block->cluster->index, block->rank,
                   arena_copy(&grid->arena, block->printed.bytes, block->printed.length),
                   block->printed.length};
    pthread_mutex_unlock(&grid->lock);
    text_truncate(&block->printed, 0);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_printouts(const void *left, const void *right)
{
    const Printout *a = left, *b = right;
    return a->cluster != b->cluster ? compare_numbers(a->cluster, b->cluster)
                                    : compare_numbers(a->rank, b->rank);
}

static int compare_findings(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    return a->cluster != b->cluster ? compare_numbers(a->cluster, b->cluster)
                                    : compare_numbers(a->sequence, b->sequence);
}

// Whether the clusters above a failed one ran at all is a matter of timing, so they are left out.
static void deliver_printouts(Grid *grid, Text *printed)
{
    if (grid->printouts.count > 1)
        qsort(grid->printouts.items, grid->printouts.count, sizeof(Printout), compare_printouts);
    for (size_t i = 0; i < grid->printouts.count; i++) {
        const Printout *printout = &grid->printouts.items[i];
        if (printout->cluster <= atomic_load(&grid->failed_cluster))
            text_append(printed, printout->bytes, printout->size);
    }
}

static void deliver_hint(const Grid *grid, const Fault *hint)
{
    notes_add(grid->settings->notes, NOTE_WARNING, grid->launch->where, "%s\n%s:%u: %s",
              hint->detail, path_name(hint->site.ptx.file), hint->site.ptx.line,
              hint->site.instruction);
}

bool findings_deliver(Grid *grid, const LaunchOutput *output, Error *error)
{
    deliver_printouts(grid, output->printed);
    LIST(Finding) found = {0};
    for (size_t i = 0; grid->findings && i < grid->code->origins.count; i++) {
        for (const Finding *finding = grid->findings[i]; finding; finding = finding->next) {
            if (finding->cluster <= atomic_load(&grid->failed_cluster))
                *LIST_ADD(&grid->arena, &found) = *finding;
        }
    }
    if (found.count > 1)
        qsort(found.items, found.count, sizeof(Finding), compare_findings);
    bool ok = true;
    for (size_t i = 0; i < found.count; i++) {
        const Fault *fault = &found.items[i].fault;
        if (found.items[i].is_hint) {
            deliver_hint(grid, fault);
            continue;
        }
        faults_add(output->faults, fault);
        ok = ok && FAIL(error, STATUS_FAULT, NOWHERE, "%s in %s", fault->summary, fault->kernel);
    }
    return ok;
}
