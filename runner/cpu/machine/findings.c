#include "cpu/machine/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/machine/warp.h"

struct Finding {
    Fault fault;
    bool is_warning;
    const Finding *graver; // of a warning of two accesses: the fault of the same two lines
    atomic_uint_fast64_t repeats;
    uint64_t cluster;
    uint64_t sequence; // within the cluster
    Finding *next;     // of the same instruction
};

Location call_path_line(const CallPath *path)
{
    assert(path);
    for (const CallPath *at = path; at && at->origin->statement; at = at->caller) {
        Location line = ptx_source_location(at->origin->module, at->origin->statement->loc);
        if (line.file && (!at->caller || !ptx_is_toolkit_file(line.file)))
            return line;
    }
    const Origin *origin = path->origin;
    return origin->statement ? ptx_instruction_location(origin->module, origin->statement)
                             : (Location){"", 0, 0};
}

static FaultSite make_site(Grid *grid, const CallPath *path, uint64_t block, uint32_t thread,
                           const char *access)
{
    const Origin *origin = path->origin;
    FaultSite site = origin->statement ? fault_site(&grid->arena, origin->module, origin->statement)
                                       : (FaultSite){0};
    for (const CallPath *call = path->caller; call && origin->statement; call = call->caller)
        fault_site_add_call(&site, call->origin->module, call->origin->statement);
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
static void add_callers(Warp *warp, unsigned lane, CallPath path[LONGEST_CALL_PATH])
{
    for (unsigned depth = 1; depth < LONGEST_CALL_PATH; depth++) {
        path[depth] = (CallPath){warp_caller(warp, path[depth - 1].origin, lane), NULL};
        if (!path[depth].origin)
            break;
        path[depth - 1].caller = &path[depth];
    }
}

static Fault make_fault(Warp *warp, const Origin *origin, unsigned lane, const Incident *incident)
{
    Grid *grid = warp->block->grid;
    Arena *arena = &grid->arena;
    CallPath path[LONGEST_CALL_PATH] = {{origin, NULL}};
    if (!incident->path && !incident->is_past)
        add_callers(warp, lane, path);
    Fault fault = {
        .kind = incident->kind,
        .summary = incident->summary,
        .kernel = grid->launch->kernel->source_name,
        .site = make_site(grid, incident->path ? incident->path : path, warp->block->index,
                          warp->index * WARP_SIZE + lane, incident->access),
        .detail =
            incident->detail && *incident->detail ? arena_string(arena, incident->detail) : NULL,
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

static Finding *add_finding(Grid *grid, const Origin *origin, const Incident *incident)
{
    Finding *finding = ARENA_NEW(&grid->arena, Finding);
    finding->is_warning = incident->is_warning;
    finding->cluster = NO_FAILURE;
    finding->next = grid->findings[origin->index];
    return grid->findings[origin->index] = finding;
}

// Either access may come first. Each pair has a place for a fault and one for a warning.
static Finding *find_or_add_pair(Grid *grid, const Origin *origin, const Incident *incident)
{
    Location a = call_path_line(incident->path), b = call_path_line(incident->other);
    bool is_swapped = a.line != b.line ? a.line > b.line : strcmp(a.file, b.file) > 0;
    Location low = is_swapped ? b : a, high = is_swapped ? a : b;
    const char *key =
        arena_printf(&grid->arena, "%s:%u\n%s:%u", low.file, low.line, high.file, high.line);
    Finding **grades = map_get(&grid->findings_by_pair, key);
    if (!grades) {
        grades = ARENA_ARRAY(&grid->arena, Finding *, 2);
        map_put(&grid->findings_by_pair, &grid->arena, key, grades);
    }
    if (!grades[incident->is_warning])
        grades[incident->is_warning] = add_finding(grid, origin, incident);
    if (grades[true])
        grades[true]->graver = grades[false];
    return grades[incident->is_warning];
}

static Finding *find_or_add(Grid *grid, const Origin *origin, const Incident *incident)
{
    if (!grid->findings)
        grid->findings = ARENA_ARRAY(&grid->arena, Finding *, grid->code->origins.count);
    if (incident->other)
        return find_or_add_pair(grid, origin, incident);
    for (Finding *finding = grid->findings[origin->index]; finding; finding = finding->next) {
        if (finding->fault.kind == incident->kind && finding->is_warning == incident->is_warning &&
            !finding->fault.has_other)
            return finding;
    }
    return add_finding(grid, origin, incident);
}

void finding_repeat(Finding *finding, unsigned count)
{
    atomic_fetch_add_explicit(&finding->repeats, count, memory_order_relaxed);
}

void report(Warp *warp, const Instruction *instruction, unsigned lane, const Incident *incident)
{
    Block *block = warp->block;
    Grid *grid = block->grid;
    if (block->is_stopped)
        return;
    block->is_stopped = incident->is_fatal || !(grid->settings->check || incident->is_warning);
    pthread_mutex_lock(&grid->lock);
    Finding *finding = find_or_add(grid, instruction->origin, incident);
    uint64_t count = block->is_stopped ? 1 : finding->fault.count + 1;
    if (block->cluster->index < finding->cluster) {
        finding->fault = make_fault(warp, instruction->origin, lane, incident);
        finding->cluster = block->cluster->index;
        finding->sequence = block->cluster->report_count++;
    }
    finding->fault.count = count;
    if (incident->finding)
        *incident->finding = finding;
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

void report_warning(Warp *warp, const Instruction *instruction, unsigned lane, const char *text)
{
    report(warp, instruction, lane, &(Incident){FAULT_OTHER, .detail = text, .is_warning = true});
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
            make_site(grid, &(CallPath){segment_at(warp, group.segment)->control.origin, NULL},
                      block->index, index * WARP_SIZE + lowest_lane(group.lanes), NULL);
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
    const Finding *a = *(const Finding *const *)left, *b = *(const Finding *const *)right;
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

static void deliver_warning(const Grid *grid, const Fault *warning)
{
    Text text = {0};
    if (warning->summary) {
        fault_format(warning, &text);
    } else {
        text_add(&text, warning->detail);
        fault_format_place(&warning->site, "\n", &text);
    }
    notes_add(grid->settings->notes, NOTE_WARNING, grid->launch->where, "%s", text_string(&text));
    text_free(&text);
}

bool findings_deliver(Grid *grid, const LaunchOutput *output, Error *error)
{
    deliver_printouts(grid, output->printed);
    LIST(Finding *) found = {0};
    for (size_t i = 0; grid->findings && i < grid->code->origins.count; i++) {
        for (Finding *finding = grid->findings[i]; finding; finding = finding->next) {
            finding->fault.count += atomic_load(&finding->repeats);
            if (finding->cluster <= atomic_load(&grid->failed_cluster) && !finding->graver)
                *LIST_ADD(&grid->arena, &found) = finding;
        }
    }
    if (found.count > 1)
        qsort(found.items, found.count, sizeof(Finding *), compare_findings);
    bool ok = true;
    for (size_t i = 0; i < found.count; i++) {
        const Fault *fault = &found.items[i]->fault;
        if (found.items[i]->is_warning) {
            deliver_warning(grid, fault);
            continue;
        }
        faults_add(output->faults, fault);
        ok = ok && FAIL(error, STATUS_FAULT, NOWHERE, "%s in %s", fault->summary, fault->kernel);
    }
    return ok;
}
