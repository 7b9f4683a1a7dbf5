#include "cpu/tools/counts/request.h"

#include "cpu/machine/machine.h"

// How many different blocks of 2^shift bytes the lanes start in, which are left in `blocks`.
static unsigned distinct_blocks(const Request *request, Lanes lanes, unsigned shift,
                                uint64_t blocks[WARP_SIZE])
{
    // An open hash table, of places in `blocks` counted from 1.
    enum { TABLE_BITS = 8 };
    uint8_t table[1 << TABLE_BITS] = {0};
    unsigned count = 0;
    FOR_EACH_LANE (lane, lanes) {
        uint64_t block = request->addresses[lane] >> shift;
        uint8_t at = (uint8_t)(block * UINT64_C(0x9E3779B97F4A7C15) >> (64 - TABLE_BITS));
        while (table[at] && blocks[table[at] - 1] != block)
            at++;
        if (!table[at]) {
            blocks[count++] = block;
            table[at] = (uint8_t)count;
        }
    }
    return count;
}

static unsigned count_blocks(const Request *request, unsigned size)
{
    uint64_t blocks[WARP_SIZE];
    return distinct_blocks(request, request->lanes, (unsigned)__builtin_ctz(size), blocks);
}

static RequestCost global_cost(const Request *request)
{
    unsigned sectors = count_blocks(request, SECTOR_SIZE);
    unsigned bytes = count_blocks(request, request->size) * request->size;
    return (RequestCost){sectors, sectors - (bytes + SECTOR_SIZE - 1) / SECTOR_SIZE};
}

// The most different words that these lanes need from one bank.
static unsigned deepest_bank(const Request *request, Lanes lanes)
{
    unsigned width = MAX_OF(request->size, BANK_WIDTH), deepest = 0;
    uint64_t units[WARP_SIZE];
    uint8_t depths[BANK_COUNT] = {0};
    unsigned count = distinct_blocks(request, lanes, (unsigned)__builtin_ctz(width), units);
    for (unsigned i = 0; i < count; i++) {
        unsigned depth = ++depths[units[i] & (BANK_ROW / width - 1)];
        deepest = MAX_OF(deepest, depth);
    }
    return deepest;
}

// Whether each lane has the address of the lane whose number differs in `bit`, if that takes part.
static bool lanes_pair_up(const Request *request, unsigned bit)
{
    FOR_EACH_LANE (lane, request->lanes) {
        if (request->lanes >> (lane ^ bit) & 1 &&
            request->addresses[lane] != request->addresses[lane ^ bit])
            return false;
    }
    return true;
}

static RequestCost shared_cost(const Request *request)
{
    unsigned group = BANK_ROW / MAX_OF(request->size, BANK_WIDTH);
    if (group < WARP_SIZE && request->traffic == TRAFFIC_SHARED_LOAD && !request->is_matrix &&
        (lanes_pair_up(request, 1) || lanes_pair_up(request, 2)))
        group *= 2;
    RequestCost total = {0};
    for (unsigned first = 0; first < WARP_SIZE; first += group) {
        Lanes lanes = request->lanes & ALL_LANES >> (WARP_SIZE - group) << first;
        unsigned depth = deepest_bank(request, lanes);
        total.cost += depth;
        total.excess += depth - (lanes != 0);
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
    return (RequestCost){lanes, lanes - count_blocks(request, request->size)};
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
        addresses[count++] = request->addresses[lane];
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
