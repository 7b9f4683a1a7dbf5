// Each Cluster, and so each host thread, counts into a Tally of its own, which is added to the
// profile when the cluster is freed. Sums do not depend on the order, and of equally wasteful
// requests that of the lowest cluster is kept, so the profile is the same on every run.
//
// Instructions are counted a segment at a time. Single instructions are followed only in a segment
// that has guarded ones.
//
// A statement mostly repeats one arrangement of addresses, at other places. So it remembers the
// last one with its cost, and request_cost runs only when the arrangement changes.
#include "cpu/tools/counts/counter.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/machine/observer.h"
#include "cpu/machine/warp.h"
#include "cpu/tools/counts/flops.h"
#include "cpu/tools/counts/request.h"
#include "cpu/tools/naming.h"

// What a statement's accesses are to the GPU's load/store unit.
typedef enum Route {
    ROUTE_PLAIN,
    ROUTE_MATRIX,   // ldmatrix and stmatrix
    ROUTE_FRAGMENT, // wmma.load and wmma.store
    ROUTE_COPY,     // cp.async: a load of global memory, whose shared side has a counter of its own
    ROUTE_OTHER,    // bulk copies, textures and the like move bytes, but make no requests
} Route;

// All that the cost of an AccessEvent depends on.
typedef struct Arrangement {
    uint64_t key; // see key_of; 0 before the first
    int32_t deltas[WARP_SIZE];
} Arrangement;

// The accesses of one statement.
typedef struct AccessTally {
    Arrangement last;
    uint64_t repeats; // of `last`, which `counts` lacks
    RequestCost last_cost;
    Traffic last_traffic;
    uint32_t last_bytes;
    Route route;
    bool has_next_piece; // of a fragment: the last request has taken the next event in
    Counts counts;
    Waste waste;
    uint64_t waste_cluster;
} AccessTally;

typedef struct SegmentTally {
    uint64_t runs;
    uint64_t lanes;
} SegmentTally;

// A request that the machine tells lane by lane.
typedef struct Gathering {
    const Origin *origin; // NULL for none
    const Window *windows[2];
    Request requests[2]; // of global and of shared memory, since a generic one may reach both
    uint64_t addresses[WARP_SIZE];
    Lanes lanes; // of all spaces
    bool is_local;
} Gathering;

typedef struct Tally {
    Arena arena;
    const Cluster *cluster;
    SegmentTally *segments;
    AccessTally **accesses; // by origin, as are the next two; NULL until needed
    uint64_t *guarded_off;  // lanes
    uint64_t *barriers;
    Gathering gathering;
} Tally;

typedef struct Counter {
    Observer observer;
    Profile *profile;
    const Segment *segments;
    bool *has_guards;         // by segment
    uint64_t *waste_clusters; // by origin: 1 + where this launch found the profile's waste, or 0
} Counter;

static Tally *tally_of(const Observer *self, const Warp *warp)
{
    return OBSERVER_STATE(self, warp);
}

static Route route_of(const Origin *origin)
{
    switch (origin->statement ? origin->statement->op : PTX_OP_UNKNOWN) {
    case PTX_OP_LD:
    case PTX_OP_LDU:
    case PTX_OP_ST:
    case PTX_OP_ATOM:
    case PTX_OP_RED:
        return ROUTE_PLAIN;
    case PTX_OP_WMMA_LOAD:
    case PTX_OP_WMMA_STORE:
        return ROUTE_FRAGMENT;
    case PTX_OP_LDMATRIX:
    case PTX_OP_STMATRIX:
        return ROUTE_MATRIX;
    case PTX_OP_CP_ASYNC:
        return ROUTE_COPY;
    default:
        return ROUTE_OTHER;
    }
}

static AccessTally *accesses_of(Tally *tally, const Origin *origin)
{
    AccessTally **accesses = &tally->accesses[origin->index];
    if (!*accesses) {
        *accesses = ARENA_NEW(&tally->arena, AccessTally);
        (*accesses)->route = route_of(origin);
    }
    return *accesses;
}

static Traffic traffic_of(const Access *access, PtxSpace space)
{
    bool is_shared = space == PTX_SHARED;
    if (access->reads && access->writes)
        return is_shared ? TRAFFIC_SHARED_ATOMIC : TRAFFIC_GLOBAL_ATOMIC;
    if (access->writes)
        return is_shared ? TRAFFIC_SHARED_STORE : TRAFFIC_GLOBAL_STORE;
    return is_shared ? TRAFFIC_SHARED_LOAD : TRAFFIC_GLOBAL_LOAD;
}

static bool may_pair(const AccessTally *accesses, const Access *access)
{
    return accesses->route == ROUTE_PLAIN && access->space == PTX_SHARED && !access->writes;
}

static void add_requests(Counts *counts, Traffic traffic, RequestCost cost, uint64_t times)
{
    counts->of[traffic_count(traffic, PART_REQUESTS)] += times;
    counts->of[traffic_count(traffic, PART_COST)] += times * cost.cost;
    counts->of[traffic_count(traffic, PART_EXCESS)] += times * cost.excess;
}

static void settle_repeats(AccessTally *accesses)
{
    add_requests(&accesses->counts, accesses->last_traffic, accesses->last_cost, accesses->repeats);
    accesses->counts.of[COUNT_GLOBAL_BYTES] += accesses->repeats * accesses->last_bytes;
    accesses->repeats = 0;
}

// Also keeps the request if it is the statement's most wasteful so far.
static RequestCost measure(Tally *tally, const Origin *origin, const Request *request,
                           const Window *window)
{
    AccessTally *accesses = accesses_of(tally, origin);
    RequestCost cost = request_cost(request);
    if (cost.excess <= accesses->waste.excess)
        return cost;
    Region region = region_of_window(&tally->arena, window, origin);
    accesses->waste = (Waste){.traffic = request->traffic,
                              .array = region.name,
                              .element_size = (uint32_t)region.type.element->size,
                              .size = request->size,
                              .cost = cost.cost,
                              .excess = cost.excess};
    accesses->waste_cluster = tally->cluster->index;
    request_describe(request, &accesses->waste);
    return cost;
}

// Lanes may be in different objects, too far apart for offsets. Each row of such addresses is
// moved to a place of its own.
static void find_offsets(const uint64_t *addresses, Request *request)
{
    enum { FARTHEST = 1 << 30, FAR_ROWS = FARTHEST + 2 * BANK_ROW };
    uint64_t origin = addresses[lowest_lane(request->lanes)] / BANK_ROW * BANK_ROW;
    FOR_EACH_LANE (lane, request->lanes) {
        uint64_t offset = addresses[lane] - origin;
        if (offset + FARTHEST > 2 * (uint64_t)FARTHEST) {
            Lanes same_row = 0;
            FOR_EACH_LANE (other, request->lanes)
                same_row |= (Lanes)(addresses[other] / BANK_ROW == addresses[lane] / BANK_ROW)
                            << other;
            offset = FAR_ROWS + lowest_lane(same_row) * BANK_ROW + addresses[lane] % BANK_ROW;
        }
        request->offsets[lane] = (int32_t)offset;
    }
}

static void finish_gathering(Tally *tally)
{
    Gathering *gathering = &tally->gathering;
    if (!gathering->origin)
        return;
    Counts *counts = &accesses_of(tally, gathering->origin)->counts;
    for (size_t i = 0; i < COUNT_OF(gathering->requests); i++) {
        Request *request = &gathering->requests[i];
        if (!request->lanes)
            continue;
        find_offsets(gathering->addresses, request);
        add_requests(counts, request->traffic,
                     measure(tally, gathering->origin, request, gathering->windows[i]), 1);
        request->lanes = 0;
    }
    counts->of[COUNT_LOCAL_REQUESTS] += gathering->is_local;
    gathering->origin = NULL;
    gathering->lanes = 0;
    gathering->is_local = false;
}

static void gather_lane(Tally *tally, const Access *access, unsigned lane, const Place *place)
{
    const Origin *origin = access->instruction->origin;
    AccessTally *accesses = accesses_of(tally, origin);
    if (place->space == PTX_GLOBAL)
        accesses->counts.of[COUNT_GLOBAL_BYTES] += access->size;
    if (accesses->route == ROUTE_OTHER || is_read_only(place->space) ||
        (accesses->route == ROUTE_COPY && access->writes))
        return;
    Gathering *gathering = &tally->gathering;
    if (gathering->origin != origin || gathering->lanes >> lane & 1)
        finish_gathering(tally);
    gathering->origin = origin;
    gathering->lanes |= 1U << lane;
    if (place->space == PTX_LOCAL) {
        gathering->is_local = true;
        return;
    }
    bool is_shared = place->space == PTX_SHARED;
    Request *request = &gathering->requests[is_shared];
    gathering->windows[is_shared] = place->window;
    request->traffic = traffic_of(access, place->space);
    // A cp.async may read less than it copies.
    request->size = accesses->route == ROUTE_COPY ? access->instruction->mode : access->size;
    request->may_pair = may_pair(accesses, access);
    request->lanes |= 1U << lane;
    gathering->addresses[lane] = place->address;
}

// The lanes, the pattern, the space, and where the first address lies in a sector or a word.
static inline uint64_t key_of(const AccessEvent *event)
{
    PtxSpace space = event->place.space;
    uint64_t phase =
        event->place.address & (space == PTX_SHARED ? BANK_WIDTH - 1 : SECTOR_SIZE - 1);
    return (uint64_t)event->lanes << 32 | event->pattern << 16 | space << 8 | phase;
}

static void read_event(const AccessTally *accesses, const AccessEvent *event, Request *request)
{
    const Access *access = event->access;
    request->traffic = traffic_of(access, event->place.space);
    request->lanes = event->lanes;
    request->size = access->size;
    request->may_pair = may_pair(accesses, access);
    uint32_t first = (uint32_t)event->place.address % BANK_ROW;
    if (event->pattern == PATTERN_SCATTERED) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            request->offsets[lane] = (int32_t)(first + (uint32_t)event->deltas[lane]);
    } else {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            request->offsets[lane] = (int32_t)first + event_delta(event, lane);
    }
}

static void count_new_arrangement(Tally *tally, AccessTally *accesses, const AccessEvent *event)
{
    settle_repeats(accesses);
    Arrangement *last = &accesses->last;
    last->key = key_of(event);
    if (event->pattern == PATTERN_SCATTERED)
        memcpy(last->deltas, event->deltas, sizeof last->deltas);
    last->deltas[HALF_WARP] = event->deltas[HALF_WARP];
    Request request;
    read_event(accesses, event, &request);
    accesses->last_cost =
        measure(tally, event->access->instruction->origin, &request, event->place.window);
    accesses->last_traffic = request.traffic;
    accesses->last_bytes =
        event->place.space == PTX_GLOBAL ? lane_count(event->lanes) * request.size : 0;
    accesses->repeats = 1;
}

// The machine moves a fragment an element at a time where a GPU takes two in one request: it reads
// 16-bit elements that lie across the lines along them, and transposes afterwards, and it moves
// neighbouring words together.
static void count_fragment(Tally *tally, AccessTally *accesses, const AccessEvent *event)
{
    enum { LANES_IN_LINE = 4 };
    if (event->place.space == PTX_GLOBAL)
        accesses->counts.of[COUNT_GLOBAL_BYTES] += lane_count(event->lanes) * event->access->size;
    if (accesses->has_next_piece) {
        accesses->has_next_piece = false;
        return;
    }
    Request request;
    read_event(accesses, event, &request);
    int64_t first = request.offsets[0], step = request.offsets[1] - first;
    for (unsigned lane = 0; request.size == 2 && lane < WARP_SIZE; lane++)
        request.offsets[lane] =
            (int32_t)(first + lane / LANES_IN_LINE * (step / 2) + lane % LANES_IN_LINE * 4);
    accesses->has_next_piece =
        request.size == 2 || (request.size <= 8 && step == 2 * request.size &&
                              request.offsets[LANES_IN_LINE] - first != request.size);
    request.size <<= accesses->has_next_piece;
    add_requests(&accesses->counts, request.traffic,
                 measure(tally, event->access->instruction->origin, &request, event->place.window),
                 1);
}

__attribute__((noinline)) static void count_unlike_last(Tally *tally, const AccessEvent *event)
{
    AccessTally *accesses = accesses_of(tally, event->access->instruction->origin);
    PtxSpace space = event->place.space;
    if (is_read_only(space))
        return;
    if (accesses->route >= ROUTE_COPY || lane_count(event->lanes) == 1) {
        FOR_EACH_LANE (lane, event->lanes) {
            Place place = event_place(event, lane);
            gather_lane(tally, event->access, lane, &place);
        }
    } else if (space == PTX_LOCAL) {
        accesses->counts.of[COUNT_LOCAL_REQUESTS]++;
    } else if (accesses->route == ROUTE_FRAGMENT) {
        count_fragment(tally, accesses, event);
    } else {
        count_new_arrangement(tally, accesses, event);
    }
}

__attribute__((noinline)) static void count_scattered(Tally *tally, AccessTally *accesses,
                                                      const AccessEvent *event)
{
    if (memcmp(event->deltas, accesses->last.deltas, sizeof accesses->last.deltas) == 0)
        accesses->repeats++;
    else
        count_new_arrangement(tally, accesses, event);
}

// The rarer ways are functions apart, so that this one needs no frame.
static void count_access(Observer *self, const AccessEvent *event)
{
    Tally *tally = tally_of(self, event->access->warp);
    AccessTally *accesses = tally->accesses[event->access->instruction->origin->index];
    if (!accesses || accesses->last.key != key_of(event) ||
        accesses->last.deltas[HALF_WARP] != event->deltas[HALF_WARP])
        count_unlike_last(tally, event);
    else if (event->pattern == PATTERN_SCATTERED)
        count_scattered(tally, accesses, event);
    else
        accesses->repeats++;
}

static void count_range(Observer *self, const Access *access, unsigned lane, const Place *place)
{
    if (!access->is_tensor_map)
        gather_lane(tally_of(self, access->warp), access, lane, place);
}

VECTORIZED static void count_segment(Observer *self, Warp *warp, const Segment *segment,
                                     Lanes lanes)
{
    const Counter *counter = (const Counter *)self;
    Tally *tally = tally_of(self, warp);
    ptrdiff_t index = segment - counter->segments;
    tally->segments[index].runs++;
    tally->segments[index].lanes += lane_count(lanes);
    if (counter->has_guards[index] || warp->followers)
        observer_follow(self, warp, counter->has_guards[index]);
    if (tally->gathering.origin)
        finish_gathering(tally);
}

static bool is_guarded(const Instruction *instruction)
{
    return instruction->origin->statement && instruction->origin->statement->guard;
}

static void count_guarded_off(Observer *self, Warp *warp, const Instruction *instruction,
                              Lanes lanes, Lanes executing)
{
    if (lanes != executing && is_guarded(instruction) && ends_statement(instruction))
        tally_of(self, warp)->guarded_off[instruction->origin->index] +=
            lane_count(lanes & ~executing);
}

static void count_barrier(Observer *self, Warp *warp, const Instruction *instruction,
                          unsigned number)
{
    (void)number;
    tally_of(self, warp)->barriers[instruction->origin->index]++;
}

static void count_cluster_barrier(Observer *self, Warp *warp, const Instruction *instruction,
                                  Lanes lanes)
{
    (void)lanes;
    count_barrier(self, warp, instruction, 0);
}

static bool launch_start(Observer *self, Grid *grid, Error *error)
{
    (void)error;
    Counter *counter = (Counter *)self;
    const Code *code = grid->code;
    Profile *profile = counter->profile;
    profile->latest = (Counts){0};
    if (!profile->statements) {
        profile->statement_count = code->origins.count;
        profile->statements = ARENA_ARRAY(&profile->arena, StatementProfile *, code->origins.count);
    }
    assert(profile->statement_count == code->origins.count);
    counter->segments = code->segments.items;
    counter->waste_clusters = ARENA_ARRAY(&grid->arena, uint64_t, code->origins.count);
    counter->has_guards = ARENA_ARRAY(&grid->arena, bool, code->segments.count);
    for (size_t i = 0; i < code->segments.count; i++) {
        const Segment *segment = &code->segments.items[i];
        for (const Instruction *at = segment->first; at != segment->end; at++)
            counter->has_guards[i] |= is_guarded(at);
    }
    return true;
}

static bool cluster_create(Observer *self, Cluster *cluster)
{
    const Code *code = cluster->grid->code;
    Tally *tally = OBSERVER_STATE(self, cluster) = memory_alloc(1, sizeof *tally);
    tally->cluster = cluster;
    tally->segments = ARENA_ARRAY(&tally->arena, SegmentTally, code->segments.count);
    tally->accesses = ARENA_ARRAY(&tally->arena, AccessTally *, code->origins.count);
    tally->guarded_off = ARENA_ARRAY(&tally->arena, uint64_t, code->origins.count);
    tally->barriers = ARENA_ARRAY(&tally->arena, uint64_t, code->origins.count);
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        for (unsigned i = 0; i < cluster->grid->warps; i++)
            OBSERVER_STATE(self, cluster->blocks[rank]->warps[i]) = tally;
    }
    return true;
}

static void cluster_end(Observer *self, Cluster *cluster)
{
    finish_gathering(OBSERVER_STATE(self, cluster));
}

static StatementProfile *profile_of(Profile *profile, const Origin *origin)
{
    StatementProfile **statement = &profile->statements[origin->index];
    if (!*statement) {
        *statement = ARENA_NEW(&profile->arena, StatementProfile);
        (*statement)->line = origin_line(origin);
        (*statement)->flops = statement_flops(origin->statement);
    }
    return *statement;
}

static void keep_waste(Counter *counter, const Origin *origin, const AccessTally *accesses)
{
    Waste *kept = &profile_of(counter->profile, origin)->waste;
    uint64_t *cluster = &counter->waste_clusters[origin->index];
    if (accesses->waste.excess < MAX_OF(kept->excess, 1) ||
        (accesses->waste.excess == kept->excess && accesses->waste_cluster + 1 >= *cluster))
        return;
    *kept = accesses->waste;
    kept->array = arena_string(&counter->profile->arena, kept->array);
    *cluster = accesses->waste_cluster + 1;
}

static void add_count(Profile *profile, StatementProfile *statement, Count count, uint64_t amount)
{
    statement->counts.of[count] += amount;
    profile->latest.of[count] += amount;
}

static void add_statement(Counter *counter, Tally *tally, const Origin *origin, SegmentTally ran)
{
    Profile *profile = counter->profile;
    StatementProfile *statement = profile_of(profile, origin);
    uint64_t executed = ran.lanes - MIN_OF(tally->guarded_off[origin->index], ran.lanes);
    add_count(profile, statement, COUNT_WARP_INSTRUCTIONS, ran.runs);
    add_count(profile, statement, COUNT_IDLE_LANES, ran.runs * WARP_SIZE - executed);
    add_count(profile, statement, COUNT_FLOPS, executed * statement->flops);
    add_count(profile, statement, COUNT_BARRIERS, tally->barriers[origin->index]);
    AccessTally *accesses = tally->accesses[origin->index];
    if (!accesses)
        return;
    settle_repeats(accesses);
    counts_add(&statement->counts, &accesses->counts);
    counts_add(&profile->latest, &accesses->counts);
    keep_waste(counter, origin, accesses);
}

static void cluster_free(Observer *self, Cluster *cluster)
{
    Tally *tally = OBSERVER_STATE(self, cluster);
    if (!tally)
        return;
    Grid *grid = cluster->grid;
    const Code *code = grid->code;
    pthread_mutex_lock(&grid->lock);
    // The segments hold the statements in the order of their origins.
    Origin *const *origin = code->origins.items;
    for (size_t i = 0; i < code->segments.count; i++) {
        for (uint32_t left = code->segments.items[i].statements; left > 0; origin++) {
            if (!(*origin)->statement)
                continue;
            if (tally->segments[i].runs > 0)
                add_statement((Counter *)self, tally, *origin, tally->segments[i]);
            left--;
        }
    }
    pthread_mutex_unlock(&grid->lock);
    arena_free(&tally->arena);
    free(tally);
}

void counter_attach(Grid *grid, Profile *profile)
{
    static const ObserverOps OPS = {
        .launch_start = launch_start,
        .cluster_create = cluster_create,
        .cluster_free = cluster_free,
        .cluster_end = cluster_end,
        .access = count_access,
        .access_range = count_range,
        .barrier_arrive = count_barrier,
        .cluster_arrive = count_cluster_barrier,
        .segment = count_segment,
        .before_instruction = count_guarded_off,
    };
    Counter *counter = ARENA_NEW(&grid->arena, Counter);
    observer_attach(grid, &counter->observer, &OPS);
    counter->profile = profile;
}
