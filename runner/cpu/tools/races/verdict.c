#include "cpu/tools/races/verdict.h"

#include "cpu/tools/races/advice.h"
#include "cpu/tools/races/marking.h"
#include "cpu/tools/races/slice.h"

// What a host thread keeps of a race that it has reported, so that it need only count the repeats.
typedef struct Reported {
    uint32_t key[3]; // the two sites and the cause
    Finding *finding;
    uint64_t serial; // of the latest access that was counted
    Lanes lanes;     // of that
} Reported;

// Where a tile has fewer elements than the block has threads, Triton lets the spare warps load it
// too, and masks their stores. Such a read races only if its warp goes on to store something that
// depends on it, which is known when the block ends.
typedef struct SpareRead {
    Access access;
    AccessCheck check;
    Record earlier;
    Conflict conflict;
    const Site *site; // of the read
    unsigned warp;
} SpareRead;

static const Site *earlier_site(const Conflict *conflict)
{
    return sites_at(&conflict->check->cluster->detector->sites, conflict->earlier->site);
}

static bool is_same_block(const Conflict *conflict)
{
    return conflict->earlier->block == conflict->check->stamp.block;
}

static bool is_same_warp(const Conflict *conflict)
{
    return is_same_block(conflict) &&
           conflict->earlier->agent == conflict->check->warp->order->index;
}

static bool is_same_statement(const Conflict *conflict)
{
    return earlier_site(conflict)->path.origin == conflict->check->site->path.origin;
}

// NULL unless the block is in the cluster.
static Block *find_block(const Cluster *cluster, uint64_t index)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        if (cluster->blocks[rank]->index == index)
            return cluster->blocks[rank];
    }
    return NULL;
}

static bool is_in_scope(const Conflict *conflict)
{
    Traits both = conflict->check->traits & conflict->earlier_traits;
    return both & TRAIT_GRID_SCOPE || is_same_block(conflict) ||
           (both & TRAIT_CLUSTER_SCOPE &&
            find_block(conflict->check->warp->block->block->cluster, conflict->earlier->block));
}

// A slot for what has been worked out about a site's statement.
static void **memo_of(ClusterRaces *cluster, const Site *site)
{
    if (!cluster->by_site)
        cluster->by_site =
            ARENA_ARRAY(&cluster->arena, void *, cluster->detector->grid->code->origins.count);
    return &cluster->by_site[site->path.origin->index];
}

static bool stores_loaded_data(ClusterRaces *cluster, const Site *site)
{
    const Origin *origin = site->path.origin;
    bool **memo = (bool **)memo_of(cluster, site);
    if (!*memo) {
        *memo = ARENA_NEW(&cluster->arena, bool);
        **memo = !origin->statement ||
                 slice_stores_loaded_data(sites_body(&cluster->detector->sites, origin),
                                          origin->statement);
    }
    return **memo;
}

typedef struct MarkingMemo {
    const Origin *key[2]; // the load and the store
    bool is_harmless;
} MarkingMemo;

static bool is_marking(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    ClusterRaces *cluster = check->cluster;
    const Origin *later = check->site->path.origin, *earlier = earlier_site(conflict)->path.origin;
    const Origin *load = check->traits & TRAIT_WRITE ? earlier : later;
    const Origin *store = check->traits & TRAIT_WRITE ? later : earlier;
    if (!load->statement || load->statement->op != PTX_OP_LD || !store->statement ||
        store->statement->op != PTX_OP_ST || load->function != store->function)
        return false;
    MarkingMemo wanted = {.key = {load, store}};
    MarkingMemo *memo =
        map_get_slice(&cluster->markings, (const char *)wanted.key, sizeof wanted.key);
    if (!memo) {
        wanted.is_harmless = marking_is_harmless(sites_body(&cluster->detector->sites, load),
                                                 load->statement, store->statement);
        memo = arena_copy(&cluster->arena, &wanted, sizeof wanted);
        map_put_slice(&cluster->markings, &cluster->arena, (const char *)memo->key,
                      sizeof memo->key, memo);
    }
    return memo->is_harmless;
}

// Ordered accesses that take different ways to memory.
static Cause classify_ordered(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    Traits later = check->traits, earlier = conflict->earlier_traits;
    if (later & TRAIT_NON_COHERENT)
        return conflict->is_same_value ? CAUSE_SAME_VALUE : CAUSE_NON_COHERENT;
    if (earlier & TRAIT_NON_COHERENT) {
        bool is_own = is_same_warp(conflict) && conflict->lane == conflict->earlier_lane;
        return conflict->is_same_value ? CAUSE_SAME_VALUE
               : is_own                ? CAUSE_IN_PLACE
                                       : CAUSE_OVERWRITES_NON_COHERENT;
    }
    Proxy proxy = later & TRAIT_TENSOR_MAP ? PROXY_TENSORMAP : PROXY_ASYNC;
    const View *view = order_view(check->warp->order, conflict->lane);
    Lanes shown = clock_lanes(view->knows.ordered, proxy, record_stamp(conflict->earlier));
    if (shown & (earlier & TRAIT_COLLECTIVE ? ALL_LANES : 1U << conflict->earlier_lane))
        return CAUSE_NONE;
    if (proxy == PROXY_TENSORMAP)
        return CAUSE_NO_TENSOR_MAP_FENCE;
    if (earlier & TRAIT_ASYNC ||
        (later & TRAIT_WRITE && check->cluster->detector->sites.kernel.is_triton))
        return CAUSE_COPY_ACROSS_PROXY;
    bool only_writes = (later & (TRAIT_WRITE | TRAIT_ATOMIC)) == TRAIT_WRITE;
    return only_writes ? CAUSE_OVERWRITES_ACROSS_PROXY : CAUSE_NO_PROXY_FENCE;
}

// For the ISA two strong accesses in each other's scope never race. But volatile is also how
// ordinary data is declared, so it passes only where it is used as a flag.
static bool is_synchronisation(const Conflict *conflict)
{
    Traits a = conflict->check->traits, b = conflict->earlier_traits;
    Traits read = a & TRAIT_WRITE ? b : a, write = a & TRAIT_WRITE ? a : b;
    if (!((a | b) & TRAIT_VOLATILE) || (a | b) & TRAIT_POLLED)
        return true;
    if (read & TRAIT_WRITE)
        return conflict->is_flag;
    return !(read & TRAIT_VOLATILE) || (read & TRAIT_TESTED && !(write & TRAIT_VOLATILE));
}

static Cause classify_in_warp(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    Traits both = check->traits & conflict->earlier_traits;
    if ((check->traits | conflict->earlier_traits) & TRAIT_COLLECTIVE)
        return CAUSE_COLLECTIVE;
    if (check->cluster->detector->sites.kernel.is_triton)
        return CAUSE_TRITON_COPY;
    // Lanes that store to one place by one instruction race even if they are in step.
    bool is_at_once = check->traits & TRAIT_WRITE &&
                      (conflict->has_rival_lanes || (is_same_statement(conflict) &&
                                                     conflict->earlier->time == check->stamp.time));
    if (conflict->relation == RELATION_MET && !(is_at_once && both & TRAIT_WRITE))
        return CAUSE_SHUFFLE;
    return both & TRAIT_VOLATILE && !is_at_once ? CAUSE_VOLATILE_IN_WARP : CAUSE_UNORDERED;
}

static bool is_in_toolkit(const Site *site)
{
    const Origin *origin = site->path.origin;
    const PtxLoc *loc = origin->statement ? origin->statement->loc : NULL;
    const char *file = loc ? ptx_source_file(origin->module, loc->file) : NULL;
    return file && ptx_is_toolkit_file(file);
}

// The toolkit's headers let a shuffle order the lanes of a warp, and their users cannot change
// that. Without source lines their memory tells: the tiles of cooperative groups use what the
// driver reserves, and the last thread to leave a cuda::pipeline invalidates its mbarriers.
static bool is_toolkit_idiom(Cause cause, const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    if (cause != CAUSE_SHUFFLE && cause != CAUSE_RELAYED && cause != CAUSE_SIBLING)
        return false;
    const PtxInstruction *statement = check->site->path.origin->statement;
    return (check->space == PTX_SHARED && !check->window->variable) ||
           (statement && statement->op == PTX_OP_MBARRIER_INVAL) ||
           (is_in_toolkit(check->site) && is_in_toolkit(earlier_site(conflict)));
}

// By what lies between the two, whatever their values.
static Cause classify_by_order(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    Traits later = check->traits, earlier = conflict->earlier_traits;
    switch (conflict->relation) {
    case RELATION_UNACQUIRED:
        if (later & TRAIT_STRONG)
            return CAUSE_VOLATILE_AFTER_FLAG;
        return conflict->earlier->may_be_stale && !(later & TRAIT_WRITE) &&
                       !is_same_block(conflict) && check->space == PTX_GLOBAL
                   ? CAUSE_STALE_CACHE
                   : CAUSE_UNACQUIRED;
    case RELATION_UNFENCED:
        if (!(earlier & TRAIT_STRONG) || check->space != PTX_SHARED)
            return CAUSE_UNFENCED;
        return later & TRAIT_STRONG ? CAUSE_VOLATILE_AFTER_FLAG : CAUSE_UNACQUIRED;
    case RELATION_RELAYED:
        return later & TRAIT_COLLECTIVE ? CAUSE_COLLECTIVE
               : later & TRAIT_STRONG   ? CAUSE_VOLATILE_AFTER_FLAG
                                        : CAUSE_RELAYED;
    case RELATION_SIBLING:
        return earlier & TRAIT_COLLECTIVE ? CAUSE_COLLECTIVE : CAUSE_SIBLING;
    default:
        return earlier & TRAIT_ASYNC    ? CAUSE_PENDING
               : is_same_warp(conflict) ? classify_in_warp(conflict)
                                        : CAUSE_UNORDERED;
    }
}

// Several threads that copy, or initialise, by one statement: their values are not at hand, or
// differ only as Triton's copies of a sum do, by rounding.
static Cause classify_repeated_write(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    bool is_other_thread = conflict->earlier->agent % WARP_SIZE != check->warp->order->index ||
                           conflict->earlier_lane != conflict->lane;
    if (!is_same_block(conflict) || !is_same_statement(conflict) || check->space != PTX_SHARED ||
        !is_other_thread)
        return CAUSE_NONE;
    if (check->cluster->detector->sites.kernel.is_triton)
        return CAUSE_TRITON_COPY;
    return check->traits & TRAIT_MBARRIER || check->stamp.agent / WARP_SIZE == CHANNEL_COPY
               ? CAUSE_SAME_VALUE
               : CAUSE_NONE;
}

static Cause classify(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    Traits later = check->traits, earlier = conflict->earlier_traits;
    Traits both = later & earlier, either = later | earlier;
    if (conflict->relation == RELATION_ORDERED)
        return classify_ordered(conflict);
    if (both & TRAIT_STRONG && !is_in_scope(conflict))
        return conflict->relation == RELATION_UNACQUIRED ? CAUSE_VOLATILE_AFTER_FLAG
                                                         : CAUSE_NARROW_ATOMIC;
    if (both & TRAIT_STRONG && is_synchronisation(conflict))
        return CAUSE_NONE;
    if (either & TRAIT_GUARD && either & TRAIT_CONDITIONAL)
        return CAUSE_GUARD;
    if (either & TRAIT_SIGNAL && either & TRAIT_POLLED)
        return CAUSE_PLAIN_FLAG;
    Cause cause = both & TRAIT_WRITE ? classify_repeated_write(conflict) : CAUSE_NONE;
    if (cause != CAUSE_NONE)
        return cause;
    if (conflict->is_agreed || (conflict->is_same_value && both & TRAIT_WRITE))
        return CAUSE_SAME_VALUE;
    if (is_marking(conflict))
        return CAUSE_MARKING;
    cause = either & TRAIT_NON_COHERENT && conflict->relation != RELATION_NONE
                ? classify_ordered(conflict)
                : classify_by_order(conflict);
    if (!conflict->is_same_value || cause == CAUSE_PENDING)
        return cause;
    const Site *store = later & TRAIT_WRITE ? check->site : earlier_site(conflict);
    if (!stores_loaded_data(check->cluster, store))
        return CAUSE_SAME_VALUE;
    return advice_grade(cause) == GRADE_FAULT ? CAUSE_EQUAL_BY_CHANCE : cause;
}

static const char *name_of_access(Traits traits)
{
    return traits & TRAIT_ATOMIC ? "atomic" : traits & TRAIT_WRITE ? "write" : "read";
}

static Finding *report_first(Cause cause, const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    const Record *earlier = conflict->earlier;
    Text detail = {0};
    text_add(&detail, advice_grade(cause) == GRADE_HARMLESS ? "this is harmless: " : "");
    advice_write(cause, conflict, &detail);
    Finding *finding = NULL;
    Incident incident = {
        FAULT_RACE,
        advice_summary(cause, conflict),
        text_string(&detail),
        .is_warning = advice_grade(cause) < GRADE_FAULT,
        .path = &check->site->path,
        .other = &earlier_site(conflict)->path,
        .other_access = name_of_access(conflict->earlier_traits),
        .other_block = earlier->block,
        .other_thread = earlier->agent % WARP_SIZE * WARP_SIZE + conflict->earlier_lane,
        .finding = &finding,
    };
    // Of a bulk access, only where the conflict starts.
    Access access = *check->access;
    if (access.size > LARGEST_ACCESS || access.size & (access.size - 1))
        access.size = 1;
    Place place = check_place(check, conflict->offset & ~(uint64_t)(access.size - 1));
    access.size = access.size == check->access->size ? access.size : 0;
    access_report(&access, conflict->lane, &place, &incident);
    text_free(&detail);
    return finding;
}

static void report_conflict(Cause cause, const Conflict *conflict)
{
    ClusterRaces *cluster = conflict->check->cluster;
    Grade least = cluster->detector->grid->settings->strict ? GRADE_HARMLESS : GRADE_WARNING;
    if (advice_grade(cause) < least)
        return;
    Reported wanted = {.key = {conflict->check->site->index, conflict->earlier->site, cause}};
    Reported *reported =
        map_get_slice(&cluster->reported, (const char *)wanted.key, sizeof wanted.key);
    if (!reported) {
        wanted.finding = report_first(cause, conflict);
        wanted.serial = cluster->serial;
        wanted.lanes = 1U << conflict->lane;
        if (!wanted.finding)
            return;
        reported = arena_copy(&cluster->arena, &wanted, sizeof wanted);
        map_put_slice(&cluster->reported, &cluster->arena, (const char *)reported->key,
                      sizeof wanted.key, reported);
    }
    Lanes counted = reported->serial == cluster->serial ? reported->lanes : 0;
    reported->serial = cluster->serial;
    reported->lanes = counted | conflict->lanes;
    finding_repeat(reported->finding, lane_count(conflict->lanes & ~counted));
}

static bool may_be_spare_read(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    return check->cluster->detector->sites.kernel.is_triton && check->space == PTX_GLOBAL &&
           is_same_block(conflict) && !(check->traits & conflict->earlier_traits & TRAIT_WRITE) &&
           !((check->traits | conflict->earlier_traits) & TRAIT_ASYNC);
}

static void defer_spare_read(const Conflict *conflict)
{
    const AccessCheck *check = conflict->check;
    BlockRaces *block = check->warp->block;
    bool is_later = !(check->traits & TRAIT_WRITE);
    const Site *site = is_later ? check->site : earlier_site(conflict);
    unsigned warp = is_later ? check->stamp.agent : conflict->earlier->agent;
    for (size_t i = 0; i < block->spare_reads.count; i++) {
        if (block->spare_reads.items[i].site == site && block->spare_reads.items[i].warp == warp)
            return;
    }
    *LIST_ADD(&check->cluster->arena, &block->spare_reads) =
        (SpareRead){*check->access, *check, *conflict->earlier, *conflict, site, warp};
}

void verdict_judge(const Conflict *conflict)
{
    if ((conflict->check->traits | conflict->earlier_traits) & TRAIT_ACCEPTED)
        return;
    Cause cause = classify(conflict);
    if (is_toolkit_idiom(cause, conflict))
        return;
    if ((cause == CAUSE_UNORDERED || cause == CAUSE_EQUAL_BY_CHANCE) && may_be_spare_read(conflict))
        defer_spare_read(conflict);
    else
        report_conflict(cause, conflict);
}

static bool is_used(BlockRaces *block, const SpareRead *read)
{
    const Sites *sites = &block->cluster->detector->sites;
    const Origin *load = read->site->path.origin;
    const PtxBody *body = sites_body(sites, load);
    const bool **dependents = (const bool **)memo_of(block->cluster, read->site);
    if (!*dependents)
        *dependents = slice_dependents(body, load->statement, &block->cluster->arena);
    const Code *code = sites->grid->code;
    for (size_t i = 0; i < code->origins.count; i++) {
        const Origin *user = code->origins.items[i];
        if (user->function == load->function && user->statement &&
            (*dependents)[user->statement - body->instructions.items] &&
            (block->warps[read->warp].has_stored[i] ||
             ptx_kind(user->statement) == PTX_KIND_BRANCH))
            return true;
    }
    return false;
}

void verdict_end_block(BlockRaces *block)
{
    for (size_t i = 0; i < block->spare_reads.count; i++) {
        SpareRead *read = &block->spare_reads.items[i];
        read->check.access = &read->access;
        read->conflict.check = &read->check;
        read->conflict.earlier = &read->earlier;
        block->cluster->serial++;
        report_conflict(!is_used(block, read)          ? CAUSE_TRITON_COPY
                        : read->conflict.is_same_value ? CAUSE_EQUAL_BY_CHANCE
                                                       : CAUSE_UNORDERED,
                        &read->conflict);
    }
    block->spare_reads.count = 0;
}

void verdict_exit(BlockRaces *block, Window *window, uint64_t line_offset, const Record *record,
                  Traits traits, Lanes lanes)
{
    const Site *site = sites_at(&block->cluster->detector->sites, record->site);
    const Block *peer = find_block(block->block->cluster, record->block);
    if (traits & TRAIT_ACCEPTED || !peer)
        return;
    Instruction instruction = {.origin = site->path.origin};
    Access access = {peer->warps[record->agent], &instruction, PTX_SHARED,
                     .reads = (traits & (TRAIT_WRITE | TRAIT_ATOMIC)) != TRAIT_WRITE,
                     .writes = traits & TRAIT_WRITE};
    uint64_t offset = line_offset + (unsigned)__builtin_ctzll(record->bytes);
    Place place = {PTX_SHARED, window->base + offset, window, offset};
    Incident incident = {FAULT_OTHER, "access to the shared memory of an exited block",
                         "nothing keeps the block that owns this memory from exiting first; end "
                         "the kernel with a cluster.sync()",
                         .path = &site->path};
    access_report(&access, lowest_lane(lanes), &place, &incident);
}
