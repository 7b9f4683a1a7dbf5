#include "cpu/tools/races/sites.h"

#include <string.h>

#include "base/file.h"
#include "cpu/machine/warp.h"
#include "cpu/tools/races/order.h"

// Beyond that many, an access is remembered without its callers.
enum { MOST_CALLED_SITES = 1 << 16 };

static bool is_strong_access(const Origin *origin)
{
    return origin->skips_l1 ||
           (origin->order != PTX_ORDER_WEAK && ptx_kind(origin->statement) != PTX_KIND_FENCE);
}

static Traits traits_of(const Origin *origin)
{
    const PtxInstruction *statement = origin->statement;
    PtxOpcodeKind kind = ptx_kind(statement);
    Traits traits = 0;
    if (is_strong_access(origin)) {
        PtxScope scope = origin->order == PTX_ORDER_WEAK ? PTX_SCOPE_GPU : origin->scope;
        traits |= TRAIT_STRONG | (origin->order <= PTX_ORDER_VOLATILE ? TRAIT_VOLATILE : 0) |
                  (scope >= PTX_SCOPE_CLUSTER ? TRAIT_CLUSTER_SCOPE : 0) |
                  (scope >= PTX_SCOPE_GPU ? TRAIT_GRID_SCOPE : 0);
    }
    if (origin->is_non_coherent || statement->op == PTX_OP_TEX || statement->op == PTX_OP_TLD4)
        traits = TRAIT_NON_COHERENT;
    if (uses_is_conditional_atomic(statement))
        traits |= TRAIT_CONDITIONAL;
    if (kind == PTX_KIND_COLLECTIVE || statement->op == PTX_OP_WGMMA_MMA_ASYNC)
        traits |= TRAIT_COLLECTIVE;
    if (origin->proxy == PTX_PROXY_ASYNC)
        traits |= TRAIT_ASYNC_PROXY;
    return traits;
}

static bool is_partial_barrier(const PtxInstruction *statement)
{
    switch (statement->op) {
    case PTX_OP_BAR:
    case PTX_OP_BARRIER:
        return statement->operand_count > 1;
    case PTX_OP_BAR_RED:
    case PTX_OP_BARRIER_RED:
        return statement->operand_count > 3;
    case PTX_OP_BAR_ARRIVE:
    case PTX_OP_BARRIER_ARRIVE:
    case PTX_OP_BARRIER_CLUSTER_ARRIVE:
    case PTX_OP_MBARRIER_INIT:
        return true;
    default:
        return false;
    }
}

static void note_statement(KernelTraits *kernel, const Origin *origin)
{
    PtxOpcodeKind kind = ptx_kind(origin->statement);
    bool releases = order_releases(origin->order) && kind != PTX_KIND_SYNC;
    kernel->has_releases |= releases;
    kernel->has_grid_releases |= releases && origin->scope >= PTX_SCOPE_GPU;
    kernel->has_partial_barriers |= is_partial_barrier(origin->statement);
    kernel->has_cluster_barriers |= origin->statement->op == PTX_OP_BARRIER_CLUSTER_WAIT;
    kernel->has_async |= kind == PTX_KIND_ASYNC;
}

static size_t body_index(const Code *code, const Origin *origin)
{
    size_t index = 0;
    while ((uintptr_t)origin->statement -
               (uintptr_t)code->bodies.items[index]->instructions.items >=
           code->bodies.items[index]->instructions.count * sizeof(PtxInstruction))
        index++;
    return index;
}

const PtxBody *sites_body(const Sites *sites, const Origin *origin)
{
    const Code *code = sites->grid->code;
    return code->bodies.items[body_index(code, origin)];
}

static void apply_use(Site *site, LoadUse use)
{
    bool is_load = site->path.origin->statement->op == PTX_OP_LD;
    site->traits &= ~(Traits)(TRAIT_GUARD | TRAIT_TESTED | TRAIT_POLLED);
    site->traits |= is_load && use.guards_atomic ? TRAIT_GUARD : 0;
    if (!(site->traits & TRAIT_STRONG))
        return;
    site->traits |= (use.is_tested ? TRAIT_TESTED : 0) | (use.is_polled ? TRAIT_POLLED : 0);
    site->polls_only_global = is_load && use.polls_only_global;
    site->is_inert = use.is_inert;
}

static void add_uses(Sites *sites)
{
    const Code *code = sites->grid->code;
    Arena arena = {0};
    const LoadUse **uses = ARENA_ARRAY(&arena, const LoadUse *, code->bodies.count);
    sites->uses = ARENA_ARRAY(&sites->arena, LoadUse, code->origins.count);
    for (size_t i = 0; i < code->origins.count; i++) {
        const Origin *origin = code->origins.items[i];
        const PtxInstruction *load = origin->statement;
        if (!load || (load->op != PTX_OP_LD && load->op != PTX_OP_ATOM && load->op != PTX_OP_CALL))
            continue;
        size_t index = body_index(code, origin);
        const PtxBody *body = code->bodies.items[index];
        uses[index] = uses[index] ? uses[index] : uses_of_loads(body, &arena);
        LoadUse use = sites->uses[i] = uses[index][load - body->instructions.items];
        apply_use(&sites->by_origin[i], use);
        if (!(sites->by_origin[i].traits & TRAIT_STRONG))
            continue;
        sites->kernel.has_strong_reads |= !use.is_inert;
        sites->kernel.has_polls |= use.is_polled;
        sites->kernel.has_shared_polls |= use.is_polled && !use.polls_only_global &&
                                          load->op == PTX_OP_LD &&
                                          ptx_instruction_space(load, 0) != PTX_GLOBAL;
    }
    arena_free(&arena);
}

// The spec may name the file with as many of its folders as it likes.
static bool is_at(Location place, Location wanted)
{
    if (!place.file || place.line != wanted.line || !string_ends_with(place.file, wanted.file))
        return false;
    size_t before = strlen(place.file) - strlen(wanted.file);
    return before == 0 || strchr("/\\", place.file[before - 1]);
}

static bool is_accepted(const DeviceSettings *settings, const Origin *origin)
{
    for (size_t i = 0; i < settings->accepted_race_count && origin->statement; i++) {
        Location wanted = settings->accepted_races[i];
        if (is_at(ptx_instruction_location(origin->module, origin->statement), wanted))
            return true;
        for (const PtxLoc *loc = origin->statement->loc; loc; loc = loc->inlined_at) {
            if (is_at((Location){ptx_source_file(origin->module, loc->file), loc->line, 0}, wanted))
                return true;
        }
    }
    return false;
}

void sites_init(Sites *sites, const Grid *grid)
{
    const Code *code = grid->code;
    *sites = (Sites){.grid = grid, .lock = PTHREAD_MUTEX_INITIALIZER};
    sites->kernel_function = (uint32_t)code->functions.count - 1;
    sites->kernel.is_triton = grid->launch->kernel->producer == PRODUCER_TRITON;
    sites->by_origin = ARENA_ARRAY(&sites->arena, Site, code->origins.count);
    bool has_strong_accesses = false;
    for (uint32_t i = 0; i < code->origins.count; i++) {
        const Origin *origin = code->origins.items[i];
        Site *site = &sites->by_origin[i];
        *site = (Site){
            {origin, NULL}, i, .traits = is_accepted(grid->settings, origin) ? TRAIT_ACCEPTED : 0};
        const PtxInstruction *statement = origin->statement;
        sites->kernel.has_generic_constants |= statement && statement->op == PTX_OP_CVTA &&
                                               ptx_instruction_space(statement, 0) == PTX_CONST;
        if (!statement || ptx_kind(statement) == PTX_KIND_COMPUTE)
            continue;
        site->traits |= traits_of(origin);
        has_strong_accesses |=
            site->traits & TRAIT_STRONG && ptx_kind(statement) == PTX_KIND_MEMORY;
        note_statement(&sites->kernel, origin);
    }
    if (has_strong_accesses)
        add_uses(sites);
}

void sites_free(Sites *sites)
{
    arena_free(&sites->arena);
}

// `key` holds the indices of the origins, innermost first.
static const Site *add_called(Sites *sites, const uint32_t *key, size_t depth)
{
    const Code *code = sites->grid->code;
    const Site *own = &sites->by_origin[key[0]];
    size_t count = sites->by_path.count;
    if (count == MOST_CALLED_SITES || (code->origins.count + count) >> SITE_BITS)
        return own;
    if (!sites->called)
        sites->called = ARENA_ARRAY(&sites->arena, const Site *, MOST_CALLED_SITES);
    Site *site = arena_copy(&sites->arena, own, sizeof *own);
    site->index = (uint32_t)(code->origins.count + count);
    for (size_t i = 1; i < depth && sites->uses && sites->uses[key[i - 1]].is_only_returned; i++)
        apply_use(site, sites->uses[key[i]]);
    CallPath *path = &site->path;
    for (size_t i = 1; i < depth; i++) {
        const Site *call = &sites->by_origin[key[i]];
        site->traits |= call->traits & TRAIT_ACCEPTED;
        path->caller = arena_copy(&sites->arena, &call->path, sizeof call->path);
        path = (CallPath *)path->caller;
    }
    map_put_slice(&sites->by_path, &sites->arena,
                  arena_copy(&sites->arena, key, depth * sizeof *key), depth * sizeof *key, site);
    return sites->called[count] = site;
}

const Site *sites_find_called(Sites *sites, SiteCache *cache, Warp *warp, const Origin *origin,
                              unsigned lane)
{
    uint32_t key[LONGEST_CALL_PATH] = {origin->index};
    size_t depth = 1;
    while (depth < COUNT_OF(key) && (origin = warp_caller(warp, origin, lane)))
        key[depth++] = origin->index;
    size_t size = depth * sizeof *key;
    const Site *site = map_get_slice(&cache->by_path, (const char *)key, size);
    if (site)
        return site;
    pthread_mutex_lock(&sites->lock);
    site = map_get_slice(&sites->by_path, (const char *)key, size);
    site = site ? site : add_called(sites, key, depth);
    pthread_mutex_unlock(&sites->lock);
    map_put_slice(&cache->by_path, &cache->arena, arena_copy(&cache->arena, key, size), size,
                  (void *)site);
    return site;
}
