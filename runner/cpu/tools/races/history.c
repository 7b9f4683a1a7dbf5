#include "cpu/tools/races/history.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_CHUNK = 8 << 10,
    LARGEST_CHUNK = 4 << 20,
    LARGEST_FULL_GROUP = 16, // a larger one keeps a quarter of its slots empty
    // Where any two threads might synchronise, every record counts. These bound the cost of that: a
    // group that outgrows them is full, and counts as crowded. Each read looks at all the writes.
    MOST_READS = 1 << 18,
    MOST_WRITES = 1024,
    MOST_RECORDS_WHEN_SHORT = 32,
    SHORT_OF_MEMORY = 1 << 30,
    // Past this many bytes, what a thread does to one line by several statements in a row goes
    // into the record of the first. A report may then name that one for the others.
    SPARING_OF_MEMORY = 1 << 27,
};

typedef struct PoolChunk {
    struct PoolChunk *next;
    size_t size;
    _Alignas(16) char bytes[];
} PoolChunk;

Lanes record_lanes_at(const Record *record, unsigned byte)
{
    if (record->shift == SHIFT_BROADCAST)
        return record->lanes;
    ByteMask before = record->bytes & ((UINT64_C(1) << byte) - 1);
    Lanes lanes = record->lanes;
    for (unsigned n = (unsigned)__builtin_popcountll(before) >> record->shift; n > 0; n--)
        lanes &= lanes - 1;
    return lanes & -lanes;
}

void record_remove(Record *record, ByteMask bytes)
{
    if (record->shift == SHIFT_BROADCAST || !(record->bytes & ~bytes)) {
        record->bytes &= ~bytes;
        return;
    }
    ByteMask left = record->bytes;
    FOR_EACH_LANE (lane, record->lanes) {
        ByteMask element = bytes_at((unsigned)__builtin_ctzll(left), 1U << record->shift);
        left &= ~element;
        if (!(element & ~bytes)) {
            record->bytes &= ~element;
            record->lanes &= ~(1U << lane);
        }
    }
}

static bool add_chunk(GroupPool *pool, size_t least)
{
    size_t size = pool->chunks ? MIN_OF(4 * pool->chunks->size, LARGEST_CHUNK) : SMALLEST_CHUNK;
    size = MAX_OF(size, sizeof(PoolChunk) + least);
    PoolChunk *chunk = pages_allocate(size);
    if (!chunk)
        return false;
    atomic_fetch_add_explicit(pool->total, size, memory_order_relaxed);
    chunk->next = pool->chunks;
    chunk->size = size;
    pool->chunks = chunk;
    pool->next = chunk->bytes;
    pool->left = size - sizeof *chunk;
    return true;
}

void history_free_pool(GroupPool *pool)
{
    for (PoolChunk *chunk = pool->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        pages_free(chunk, chunk->size);
    }
}

// Its contents are arbitrary.
static inline RecordGroup *take_group(GroupPool *pool, unsigned size_class)
{
    RecordGroup *group = pool->unused[size_class];
    if (group) {
        pool->unused[size_class] = group->next;
        return group;
    }
    size_t size = sizeof *group + (sizeof(Record) << size_class);
    if (pool->left < size && !add_chunk(pool, size))
        return NULL;
    group = (RecordGroup *)pool->next;
    pool->next += size;
    pool->left -= size;
    return group;
}

static void free_group(RecordGroup **link, GroupPool *pool)
{
    RecordGroup *group = *link;
    *link = group->next;
    group->next = pool->unused[group->size_class];
    pool->unused[group->size_class] = group;
}

static size_t room_in(size_t capacity)
{
    return capacity <= LARGEST_FULL_GROUP ? capacity : capacity - capacity / 4;
}

static size_t first_slot(const RecordGroup *group, const Record *record)
{
    uint64_t key = (uint64_t)record->block << 32 ^ (uint64_t)record->agent << 52 ^ record->lanes;
    key *= 0x9E3779B97F4A7C15;
    return (size_t)((key ^ key >> 32) * 0x9E3779B97F4A7C15 >> 40) & (group_capacity(group) - 1);
}

// A thread's access replaces its earlier one from the same site. Returns whether `old` now holds
// both.
static bool absorb(Record *old, const Record *record, bool is_sparing)
{
    if (old->block != record->block || old->agent != record->agent || old->lanes != record->lanes ||
        old->shift != record->shift || (old->site != record->site && !is_sparing))
        return false;
    bool is_broadcast = old->shift == SHIFT_BROADCAST;
    if (old->time == record->time && (is_broadcast || old->bytes == record->bytes)) {
        old->bytes |= record->bytes;
        old->changed |= record->changed;
        old->contested |= record->contested;
        old->may_be_stale |= record->may_be_stale;
        old->is_agreed |= record->is_agreed;
        return true;
    }
    if (old->time > record->time || old->changed & words_of(record->bytes) & ~record->changed)
        return false;
    if (!(old->bytes & ~record->bytes) && (is_broadcast || old->bytes == record->bytes)) {
        *old = *record;
        return true;
    }
    if (is_broadcast && old->bytes & ~record->bytes)
        old->bytes &= ~record->bytes;
    return false;
}

// Emptied slots may cut a search short. That costs a record, and nothing else.
static bool insert(RecordGroup *group, const GroupPool *pool, const Record *record)
{
    bool is_sparing = atomic_load_explicit(pool->total, memory_order_relaxed) > SPARING_OF_MEMORY;
    size_t capacity = group_capacity(group), slot = first_slot(group, record);
    for (size_t left = capacity; left > 0; left--, slot = (slot + 1) & (capacity - 1)) {
        Record *old = &group->records[slot];
        if (old->bytes) {
            if (absorb(old, record, is_sparing))
                return true;
        } else if (group->used < room_in(capacity)) {
            group->used++;
            *old = *record;
            return true;
        } else {
            break;
        }
    }
    return false;
}

static int compare_owners(const void *left, const void *right)
{
    const Record *a = left, *b = right;
    if (a->block != b->block)
        return a->block < b->block ? -1 : 1;
    return (int)a->agent - (int)b->agent;
}

// Finds the bytes that two witnesses have accessed, among `count` records at the group's start.
// Returns how many are left once those that add nothing are dropped, if `drops`.
static size_t find_crowded(RecordGroup *group, size_t count, Witnesses witnesses, bool drops)
{
    Record *records = group->records;
    qsort(records, count, sizeof *records, compare_owners);
    ByteMask earlier = 0, own = 0, crowded = 0;
    Record last = records[0];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Record record = records[i];
        if (record.block != last.block ||
            (witnesses != WITNESSES_BLOCKS && record.agent != last.agent)) {
            earlier |= own;
            own = 0;
        }
        last = record;
        if (!drops || record.bytes & ~crowded)
            records[kept++] = record;
        own |= record.bytes;
        crowded |= earlier & own;
    }
    group->crowded |= crowded;
    return kept;
}

// Moves the group at `link`, which has no room, to a table that has.
static bool rebuild(RecordGroup **link, GroupPool *pool, const Record *record, Witnesses witnesses)
{
    RecordGroup *old = *link;
    size_t count = 0;
    FOR_EACH_RECORD(live, old, UINT64_MAX)
    old->records[count++] = *live;
    bool is_short = atomic_load_explicit(pool->total, memory_order_relaxed) > SHORT_OF_MEMORY;
    if (witnesses != WITNESSES_NONE && count > 1 && (old->is_mixed || witnesses == WITNESSES_WARPS))
        count = find_crowded(old, count, witnesses, true);
    size_t most = old->traits & TRAIT_WRITE ? MOST_WRITES : MOST_READS;
    if (count >= (is_short ? MOST_RECORDS_WHEN_SHORT : most)) {
        find_crowded(old, count, WITNESSES_NONE, false);
        old->is_full = true;
    }
    // A table doubles, so it may hold more than the bound, and the largest cannot double again.
    for (; count > MOST_READS; count--)
        old->crowded |= old->records[count - 1].bytes;
    memset(old->records + count, 0, (group_capacity(old) - count) * sizeof(Record));

    // Some to spare, or a group that gains and loses one record at a time is rebuilt for each.
    size_t wanted = count + count / 8 + ((record->bytes & ~old->crowded) != 0);
    unsigned size_class = 0;
    while (room_in((size_t)1 << size_class) < wanted)
        size_class++;
    assert(size_class < SIZE_CLASS_COUNT);
    RecordGroup *group = take_group(pool, size_class);
    if (!group)
        return false;
    *group = *old;
    group->size_class = size_class % (1U << SIZE_CLASS_BITS);
    group->used = 0;
    memset(group->records, 0, sizeof(Record) << size_class);
    for (size_t i = 0; i < count; i++)
        insert(group, pool, &old->records[i]);
    free_group(link, pool);
    *link = group;
    return true;
}

static uint64_t some_block(const RecordGroup *group)
{
    const Record *record = group->records;
    while (!record->bytes)
        record++;
    return record->block;
}

RecordGroup *history_add(ShadowLine *line, GroupPool *pool, Traits traits, const Record *record,
                         Witnesses witnesses)
{
    RecordGroup **link = &line->groups;
    while (*link && (*link)->traits != traits)
        link = &(*link)->next;
    RecordGroup *group = *link;
    if (!group) {
        if (!(group = *link = take_group(pool, 0)))
            return NULL;
        *group = (RecordGroup){.bytes = record->bytes,
                               .traits = traits % (1 << TRAIT_BITS),
                               .is_contested = record->contested != 0,
                               .used = 1};
        group->records[0] = *record;
        return group;
    }
    if (group->observed)
        group->observed &= (WordMask)~words_of(record->bytes);
    if (!(record->bytes & ~group->crowded))
        return group;
    group->is_mixed = group->is_mixed || some_block(group) != record->block;
    group->is_contested |= record->contested != 0;
    group->bytes |= record->bytes;
    if (insert(group, pool, record))
        return group;
    if (!rebuild(link, pool, record, witnesses))
        return NULL;
    if (record->bytes & ~(*link)->crowded)
        insert(*link, pool, record);
    return *link;
}

bool history_unpack(ShadowLine *line, GroupPool *pool, const Sites *sites)
{
    PackedRecord packed = line->packed;
    Record record = {
        .bytes = UINT64_MAX,
        .time = packed.time,
        .agent = line->warp,
        .shift = packed.shift,
        .block = packed.block,
        .site = packed.site,
        .lanes = ALL_LANES >> (WARP_SIZE - (LINE_SIZE >> packed.shift)) << line->first_lane,
        .changed = packed.changed,
        .contested = line->packing == PACKED_UPDATE ? packed.changed : 0,
    };
    Traits traits =
        sites_at(sites, packed.site)->traits | (line->packing > PACKED_READ ? TRAIT_WRITE : 0);
    line->packed = (PackedRecord){0};
    line->packing = PACKED_NOTHING;
    return history_add(line, pool, traits, &record, WITNESSES_NONE) != NULL;
}

RecordGroup **history_tidy(RecordGroup **link, GroupPool *pool)
{
    RecordGroup *group = *link;
    ByteMask bytes = 0;
    uint32_t used = 0;
    group->is_contested = false;
    FOR_EACH_RECORD(record, group, UINT64_MAX)
    {
        bytes |= record->bytes;
        used++;
        group->is_contested |= record->contested != 0;
    }
    if (!bytes) {
        free_group(link, pool);
        return link;
    }
    group->bytes = bytes;
    group->used = used % (1U << USED_BITS);
    return &group->next;
}

void history_forget(ShadowLine *line, GroupPool *pool, ByteMask bytes)
{
    atomic_store_explicit(&line->quiet, 0, memory_order_relaxed);
    for (RecordGroup **link = &line->groups; *link; link = history_tidy(link, pool)) {
        (*link)->crowded &= ~bytes;
        FOR_EACH_RECORD(record, *link, bytes)
        record_remove(record, bytes);
    }
}

void history_clear(ShadowLine *line, GroupPool *pool)
{
    while (!line->packing && line->groups)
        free_group(&line->groups, pool);
    line->packing = PACKED_NOTHING;
    line->groups = NULL;
    atomic_store_explicit(&line->quiet, 0, memory_order_relaxed);
    atomic_store_explicit(&line->quiet_traits, 0, memory_order_relaxed);
}

void history_forget_repeats(ShadowLine *line, uint64_t block)
{
    for (RecordGroup *group = line->packing ? NULL : line->groups; group; group = group->next) {
        if (!(group->traits & TRAIT_WRITE) || !group->is_mixed)
            continue;
        // Of the other blocks, one stands apart; any of the rest is then a second.
        uint64_t first = block;
        ByteMask by_first = 0, by_others = 0;
        FOR_EACH_RECORD(record, group, UINT64_MAX)
        {
            first = first == block ? record->block : first;
            if (record->block != block)
                *(record->block == first ? &by_first : &by_others) |= record->bytes;
        }
        FOR_EACH_RECORD(record, group, UINT64_MAX)
        {
            if (record->block == block && !record->changed && !record->contested &&
                !(record->bytes & ~(by_first & by_others))) {
                record->bytes = 0;
                group->used--;
            }
        }
    }
}
