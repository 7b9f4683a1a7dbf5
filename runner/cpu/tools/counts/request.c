// The rules are those of an H100's counters, as runner/tests/data/counts records them.
// docs/counts.md states them for users.
#include "cpu/tools/counts/request.h"

#include "cpu/machine/machine.h"

typedef uint32_t __attribute__((vector_size(32), aligned(4), may_alias)) EightKeys;

// The lanes that are the first of their group to use a block of 2^shift bytes. Each lane's key is
// compared with those 1, 2, ... lanes below it, eight lanes at a time. What takes no part has the
// key of the lowest lane that does, so that it hides no other.
VECTORIZED static Lanes first_users(const Request *request, unsigned shift, unsigned group)
{
    // Groups start at multiples of 8 lanes, which this moves to the two bits that `shift` frees.
    enum { WIDTH = 8, GROUP_SHIFT = 27 };
    _Alignas(32) uint32_t padded[WIDTH + WARP_SIZE], is_repeat[WARP_SIZE];
    uint32_t *keys = padded + WIDTH, lowest = lowest_lane(request->lanes);
    uint32_t group_mask = ~(group - 1);
    uint32_t filler = (uint32_t)request->offsets[lowest] >> shift | (lowest & group_mask)
                                                                        << GROUP_SHIFT;
    *(EightKeys *)padded = (EightKeys){0} + filler;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t key = (uint32_t)request->offsets[lane] >> shift | (lane & group_mask)
                                                                       << GROUP_SHIFT;
        uint32_t takes_part = -(uint32_t)((request->lanes & LANE_BITS[lane]) != 0);
        keys[lane] = (key & takes_part) | (filler & ~takes_part);
    }
#pragma GCC unroll 4
    for (int first = 0; first < WARP_SIZE; first += WIDTH) {
        EightKeys own = *(EightKeys *)(keys + first), found = {0};
#pragma GCC unroll 32
        for (int below = 1; below < first + WIDTH; below++)
            found |= (EightKeys)(own == *(EightKeys *)(keys + first - below));
        *(EightKeys *)(is_repeat + first) = found;
    }
    Lanes repeats = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        repeats |= LANE_BITS[lane] & is_repeat[lane];
    return (request->lanes & ~repeats) | 1U << lowest;
}

static unsigned log2_of(unsigned power)
{
    return (unsigned)__builtin_ctz(power);
}

static inline unsigned count_different(const Request *request, unsigned size)
{
    return lane_count(first_users(request, log2_of(size), WARP_SIZE));
}

VECTORIZED static RequestCost global_cost(const Request *request)
{
    unsigned sectors = count_different(request, SECTOR_SIZE);
    unsigned most_bytes = lane_count(request->lanes) * request->size;
    // Lanes in different sectors have different addresses.
    unsigned bytes = sectors == lane_count(request->lanes)
                         ? most_bytes
                         : count_different(request, request->size) * request->size;
    return (RequestCost){sectors, sectors - (bytes + SECTOR_SIZE - 1) / SECTOR_SIZE};
}

// Whether each lane has the address of the lane whose number differs in `bit`, if that takes part.
static bool lanes_pair_up(const Request *request, unsigned bit)
{
    FOR_EACH_LANE (lane, request->lanes) {
        if (request->lanes >> (lane ^ bit) & 1 &&
            request->offsets[lane] != request->offsets[lane ^ bit])
            return false;
    }
    return true;
}

// Lanes go to the banks in groups that ask for a row's worth of bytes. A group takes as many
// wavefronts as the most different words that it needs from one bank.
static RequestCost shared_cost(const Request *request)
{
    unsigned width = MAX_OF(request->size, BANK_WIDTH), shift = log2_of(width);
    unsigned columns = BANK_ROW >> shift, group = columns;
    if (group < WARP_SIZE && request->may_pair &&
        (lanes_pair_up(request, 1) || lanes_pair_up(request, 2)))
        group *= 2;
    Lanes different = first_users(request, shift, group);
    RequestCost total = {0};
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        uint8_t depths[BANK_COUNT] = {0};
        unsigned deepest = 0;
        FOR_EACH_LANE (lane, different & ALL_LANES >> (WARP_SIZE - group) << first) {
            unsigned depth = ++depths[(uint32_t)request->offsets[lane] >> shift & (columns - 1)];
            deepest = MAX_OF(deepest, depth);
        }
        total.cost += deepest;
        total.excess += deepest - (deepest > 0);
    }
    return total;
}

RequestCost request_cost(const Request *request)
{
    if (request->traffic <= TRAFFIC_GLOBAL_STORE)
        return global_cost(request);
    if (request->traffic <= TRAFFIC_SHARED_STORE)
        return shared_cost(request);
    unsigned lanes = lane_count(request->lanes);
    return (RequestCost){lanes, lanes - count_different(request, request->size)};
}

// Whether the addresses are those of a table: `run` lanes a row, `step` bytes from lane to lane
// and `stride` bytes from row to row.
static bool fits_rows(const uint64_t *addresses, unsigned count, unsigned run)
{
    uint64_t step = addresses[1] - addresses[0];
    uint64_t stride = run < count ? addresses[run] - addresses[0] : 0;
    for (unsigned i = 0; i < count; i++) {
        if (addresses[i] != addresses[0] + i / run * stride + i % run * step)
            return false;
    }
    return true;
}

void request_describe(const Request *request, Waste *waste)
{
    uint64_t addresses[WARP_SIZE] = {0};
    unsigned count = 0;
    FOR_EACH_LANE (lane, request->lanes)
        addresses[count++] = (uint64_t)request->offsets[lane];
    int64_t step = (int64_t)(addresses[1] - addresses[0]);
    unsigned run = 2;
    while (run < count && addresses[run] - addresses[run - 1] == (uint64_t)step)
        run++;
    bool is_dense = step >= -(int64_t)request->size && step <= (int64_t)request->size;
    // In a block that is narrower than a warp, a column is walked in several runs.
    bool is_regular = fits_rows(addresses, count, run) && (run > 2 || count != 3);
    bool is_mostly_strided = !is_dense && run >= WARP_SIZE / 4;

    waste->run = run;
    if (!is_regular && !is_mostly_strided) {
        waste->layout = LAYOUT_SCATTERED;
    } else if (!is_dense || (step == 0 && run >= count)) {
        waste->layout = LAYOUT_STRIDED;
        waste->stride = step;
    } else if (run < count) {
        waste->layout = LAYOUT_ROWS;
        waste->stride = (int64_t)(addresses[run] - addresses[0]);
    } else {
        waste->layout = LAYOUT_MISALIGNED;
        waste->stride = (int64_t)(MIN_OF(addresses[0], addresses[count - 1]) % SECTOR_SIZE);
    }
}
