#include "cpu/tools/races/conflicts.h"

#include "cpu/tools/races/verdict.h"

// A group with more slots is not searched where its summary will do.
enum { SMALL_GROUP = 16 };

typedef struct LineCheck {
    const AccessCheck *check;
    ShadowLine *line;
    uint64_t offset;  // of the line in its window
    Record own;       // the access, as it will be entered
    ByteMask differs; // where a write stores something other than what is there
    ByteMask changes; // that, and where nothing had been written
    bool repeats_other_block;
} LineCheck;

static bool is_one_lane(Lanes lanes)
{
    return !(lanes & (lanes - 1));
}

static ByteMask bytes_with(const ShadowLine *line, Traits traits)
{
    ByteMask bytes = 0;
    for (const RecordGroup *group = line->groups; group; group = group->next)
        bytes |= group->traits & traits ? group->bytes : 0;
    return bytes;
}

// Memory that was never written holds some value too, which the first write may happen to match.
static ByteMask find_first_writes(const LineCheck *line, ByteMask bytes)
{
    bytes = part_unwritten(line->check, line->offset, bytes);
    return bytes ? bytes & ~bytes_with(line->line, TRAIT_WRITE) : 0;
}

// Order

static bool is_own_warp(const AccessCheck *check, const Record *record)
{
    return record->block == check->stamp.block && record->agent == check->warp->order->index;
}

// Of `ours`, the lanes that some other thread among `theirs` stands against.
static Lanes opposed_lanes(Lanes ours, Lanes theirs, bool is_same_warp)
{
    return !theirs ? 0 : is_same_warp && is_one_lane(theirs) ? ours & ~theirs : ours;
}

// Whether each byte of the two is one lane's, and the same lane's in both.
static inline bool is_same_mapping(const Record *a, const Record *b)
{
    return a->lanes == b->lanes && a->bytes == b->bytes && a->shift == b->shift &&
           (a->shift != SHIFT_BROADCAST || is_one_lane(a->lanes));
}

// The bytes at which some lane of the record is not ordered before some lane of the access.
static ByteMask find_unordered(const LineCheck *line, const Record *record)
{
    const Record *own = &line->own;
    const WarpOrder *warp = line->check->warp->order;
    bool is_same_warp = is_own_warp(line->check, record);
    unsigned shift = MIN_OF(own->shift, record->shift);
    if (is_same_warp && (is_same_mapping(own, record) || is_one_lane(own->lanes | record->lanes)))
        return 0;
    ByteMask unordered = 0;
    for (const View *view = warp->views; view != warp->views + warp->view_count; view++) {
        if (!(view->lanes & own->lanes))
            continue;
        Lanes unknown = record->lanes & ~order_known_lanes(warp, view, record_stamp(record));
        for (ByteMask left = unknown ? record->bytes & own->bytes : 0, step; left; left &= ~step) {
            unsigned at = lowest_byte(left);
            step = shift == SHIFT_BROADCAST ? left : left & bytes_at(at, 1U << shift);
            if (opposed_lanes(record_lanes_at(own, at) & view->lanes,
                              record_lanes_at(record, at) & unknown, is_same_warp))
                unordered |= step;
        }
    }
    return unordered;
}

// Picks a lane of each access at the byte, which are not ordered if there are two such.
static void choose_lanes(const LineCheck *line, const Record *record, unsigned at,
                         Conflict *conflict)
{
    const WarpOrder *warp = line->check->warp->order;
    Lanes ours = record_lanes_at(&line->own, at), theirs = record_lanes_at(record, at);
    conflict->lane = lowest_lane(ours);
    conflict->earlier_lane = lowest_lane(theirs);
    FOR_EACH_LANE (lane, ours) {
        Lanes known = order_known_lanes(warp, order_view(warp, lane), record_stamp(record));
        Lanes others = theirs & ~known & ~(is_own_warp(line->check, record) ? 1U << lane : 0);
        if (others) {
            conflict->lane = lane;
            conflict->earlier_lane = lowest_lane(others);
            return;
        }
    }
}

// Whether the lane is ordered after some lane of a record that has the byte.
static bool follows(const LineCheck *line, unsigned lane, const Record *record, unsigned at)
{
    const WarpOrder *warp = line->check->warp->order;
    Lanes known = order_known_lanes(warp, order_view(warp, lane), record_stamp(record));
    return record_lanes_at(record, at) &
           (known | (is_own_warp(line->check, record) ? 1U << lane : 0));
}

// A strong write is ordered before whatever follows a strong read that has seen it.
static bool follows_observation(const LineCheck *line, unsigned lane, unsigned at)
{
    ByteMask byte = bytes_at(at, 1);
    for (RecordGroup *group = line->line->groups; group; group = group->next) {
        if (!is_observing(group->traits))
            continue;
        if (group->crowded & byte)
            return true;
        FOR_EACH_RECORD(record, group, byte)
        {
            if (follows(line, lane, record, at))
                return true;
        }
    }
    return false;
}

// Whether the reader follows one of several unordered writes of the value that memory holds.
static bool follows_agreement(const LineCheck *line, unsigned lane, unsigned at)
{
    ByteMask byte = bytes_at(at, 1);
    for (RecordGroup *group = line->line->groups; group; group = group->next) {
        if ((group->traits & (TRAIT_WRITE | TRAIT_ATOMIC)) != TRAIT_WRITE)
            continue;
        if (group->crowded & byte && !group->is_contested)
            return true;
        FOR_EACH_RECORD(record, group, byte)
        {
            if (record->is_agreed && !(record->contested & words_of(byte)) &&
                follows(line, lane, record, at))
                return true;
        }
    }
    return false;
}

// Pairs

static bool is_plain_write(Traits traits)
{
    return (traits & (TRAIT_WRITE | TRAIT_ATOMIC | TRAIT_ASYNC)) == TRAIT_WRITE;
}

// Of the bytes, those at which the order of the two accesses makes a difference.
static ByteMask find_significant(const LineCheck *line, Traits traits, const Record *record,
                                 ByteMask bytes)
{
    Traits own = line->check->traits;
    if (is_plain_write(own) && is_plain_write(traits))
        return bytes & (line->differs | bytes_of(record->contested | line->own.contested));
    if (!(traits & TRAIT_WRITE))
        return bytes & line->changes;
    return own & TRAIT_WRITE ? bytes : bytes & bytes_of(record->changed);
}

static void judge(const LineCheck *line, const RecordGroup *group, const Record *record,
                  ByteMask bytes)
{
    const AccessCheck *check = line->check;
    ByteMask significant = find_significant(line, group->traits, record, bytes);
    ByteMask shown = significant ? significant : bytes;
    unsigned at = lowest_byte(shown);
    Conflict conflict = {
        .check = check,
        .earlier = record,
        .earlier_traits = group->traits,
        .offset = line->offset + at,
        .is_same_value = !significant,
        .is_flag = bytes_with(line->line, TRAIT_POLLED) >> at & 1,
        .has_rival_lanes = line->own.shift == SHIFT_BROADCAST && !is_one_lane(line->own.lanes),
    };
    choose_lanes(line, record, at, &conflict);
    conflict.relation = order_relation(check->warp->order, conflict.lane, record_stamp(record),
                                       conflict.earlier_lane);
    if (conflict.relation != RELATION_ORDERED && group->observed & words_of(bytes_at(at, 1)) &&
        follows_observation(line, conflict.lane, at))
        return;
    if (!(check->traits & TRAIT_WRITE) && is_plain_write(group->traits))
        conflict.is_agreed = significant ? !(record->contested & words_of(significant)) &&
                                               follows_agreement(line, conflict.lane, at)
                                         : record->is_agreed;
    else
        conflict.is_agreed = !significant && line->own.is_agreed;
    for (; shown && line->own.shift != SHIFT_BROADCAST; shown &= shown - 1)
        conflict.lanes |= record_lanes_at(&line->own, lowest_byte(shown));
    conflict.lanes = conflict.lanes ? conflict.lanes : line->own.lanes;
    verdict_judge(&conflict);
}

// Even an access that comes later may not see a write, if it takes another way to memory.
static bool needs_more_than_order(Traits later, Traits earlier)
{
    return (later | earlier) & TRAIT_NON_COHERENT ||
           (later & (TRAIT_ASYNC_PROXY | TRAIT_TENSOR_MAP) && earlier & TRAIT_WRITE &&
            !(earlier & (TRAIT_ASYNC_PROXY | TRAIT_MBARRIER)));
}

// Whether whatever would race with the earlier access would race with this write too.
static bool stands_for(Traits write, Traits earlier)
{
    if (write & (TRAIT_ATOMIC | TRAIT_SIGNAL) || write & ~earlier & TRAIT_ACCEPTED)
        return write == earlier && !(write & TRAIT_ATOMIC);
    return !(write & TRAIT_STRONG) || write == earlier ||
           (write & earlier & TRAIT_VOLATILE && !(earlier & TRAIT_POLLED));
}

// What a write does to an earlier record. Returns whether that has lost bytes.
static bool overwrite(LineCheck *line, RecordGroup *group, Record *record, ByteMask unordered)
{
    Record *own = &line->own;
    ByteMask overlap = record->bytes & own->bytes;
    bool is_other_block = record->block != own->block;
    if (group->traits & TRAIT_WRITE) {
        if (unordered && !find_significant(line, group->traits, record, unordered)) {
            own->is_agreed = true;
            line->repeats_other_block |= is_other_block;
        }
        own->may_be_stale |= record->may_be_stale || (is_other_block && record->contested);
    } else {
        own->may_be_stale |= is_other_block && !(group->traits & TRAIT_STRONG);
    }
    if (record->time == own->time && is_own_warp(line->check, record))
        own->contested |= words_of(overlap & ~unordered & line->differs);

    // A write that changes nothing cannot stand for one that did, nor for a read that it races
    // with.
    ByteMask hidden = overlap & (line->changes | ~(unordered | bytes_of(record->changed)));
    if (!stands_for(line->check->traits, group->traits))
        hidden = 0;
    if (hidden)
        record_remove(record, hidden);
    if (group->traits & TRAIT_WRITE && record->bytes & line->differs) {
        record->contested |= words_of(record->bytes & line->differs);
        group->is_contested = true;
    }
    return hidden != 0;
}

static bool is_only_of_block(const RecordGroup *group, uint64_t block)
{
    FOR_EACH_RECORD(record, group, UINT64_MAX)
    return !group->is_mixed && record->block == block;
    return true;
}

// Whether no record of the group could race with the access, whatever their order.
static bool is_compatible(const LineCheck *line, const RecordGroup *group)
{
    const AccessCheck *check = line->check;
    Traits both = check->traits & group->traits, either = check->traits | group->traits;
    if (!(either & TRAIT_WRITE))
        return true;
    if (either & TRAIT_GUARD && either & TRAIT_CONDITIONAL &&
        !check->cluster->detector->grid->settings->strict)
        return true;
    return both & TRAIT_STRONG && (!(either & TRAIT_VOLATILE) || either & TRAIT_POLLED) &&
           (both & TRAIT_GRID_SCOPE || is_only_of_block(group, check->stamp.block));
}

// For a strong access that is compatible with a group of strong writes. A tested read has seen
// them. A tested atomic that writes then stands for the earlier atomics: whatever follows it
// follows them, as the holder of the last ticket follows all the others.
static bool observe(const LineCheck *line, RecordGroup *group)
{
    Traits traits = line->check->traits;
    if (!(traits & group->traits & TRAIT_ATOMIC) || traits & ~group->traits & TRAIT_ACCEPTED) {
        group->observed |= words_of(line->own.bytes);
        return false;
    }
    FOR_EACH_RECORD(record, group, line->own.bytes)
    record_remove(record, line->own.bytes);
    return true;
}

// Returns whether some record has lost bytes.
static inline bool check_group(LineCheck *line, RecordGroup *group)
{
    const AccessCheck *check = line->check;
    bool writes = check->traits & TRAIT_WRITE, has_hidden = false;
    // A flag that many threads set to one value.
    if (group_capacity(group) > SMALL_GROUP && group->traits == check->traits &&
        is_plain_write(check->traits) && !line->differs && !group->is_contested) {
        line->own.is_agreed = true;
        line->repeats_other_block = group->is_mixed;
        return false;
    }
    if (group->is_full && group->crowded & line->own.bytes)
        atomic_store_explicit(&check->cluster->detector->has_gaps, true, memory_order_relaxed);
    bool is_fussy = needs_more_than_order(check->traits, group->traits);
    FOR_EACH_RECORD(record, group, line->own.bytes)
    {
        ByteMask unordered = find_unordered(line, record);
        if (unordered || is_fussy)
            judge(line, group, record, unordered ? unordered : record->bytes & line->own.bytes);
        if (writes)
            has_hidden |= overwrite(line, group, record, unordered);
    }
    return has_hidden;
}

// Returns whether the access had to look into some group. Writes come first, since a write learns
// from them whether it is agreed.
static inline bool check_groups(LineCheck *line, Traits kind)
{
    bool has_looked = false;
    for (RecordGroup **link = &line->line->groups, *group; (group = *link);) {
        bool has_hidden = false;
        if (!(group->bytes & line->own.bytes) || (group->traits & TRAIT_WRITE) != kind) {
            link = &group->next;
            continue;
        }
        if (!is_compatible(line, group)) {
            has_looked = true;
            has_hidden = check_group(line, group);
        } else if (kind && is_observing(line->check->traits) && group->traits & TRAIT_STRONG) {
            has_looked = true;
            has_hidden = observe(line, group);
        }
        group->crowded &= has_hidden ? ~line->own.bytes : UINT64_MAX;
        link = has_hidden ? history_tidy(link, &line->check->cluster->pool) : &group->next;
    }
    return has_looked;
}

static inline Record record_of(const AccessCheck *check, const LinePart *part)
{
    return (Record){.bytes = part->bytes,
                    .time = check->stamp.time % (UINT64_C(1) << TIME_BITS),
                    .agent = check->stamp.agent % (1U << AGENT_BITS),
                    .shift = part->shift % (SHIFT_BROADCAST + 1),
                    .block = check->stamp.block % (UINT64_C(1) << BLOCK_BITS),
                    .site = check->site->index % (1U << SITE_BITS),
                    .lanes = part->lanes};
}

static Traits quiet_key(Traits traits)
{
    return traits | 1U << TRAIT_BITS;
}

static inline bool is_quiet(const AccessCheck *check, ShadowLine *line, ByteMask bytes)
{
    return atomic_load_explicit(&check->shadow->has_quiet_lines, memory_order_relaxed) &&
           atomic_load_explicit(&line->quiet_traits, memory_order_acquire) ==
               quiet_key(check->traits) &&
           !(bytes & ~atomic_load_explicit(&line->quiet, memory_order_relaxed));
}

// Bytes are quiet while they are crowded with one kind of access, and have no other that matters.
static inline void update_quiet(const AccessCheck *check, ShadowLine *line, ByteMask bytes,
                                bool is_crowded)
{
    Traits traits = check->traits;
    Traits key = atomic_load_explicit(&line->quiet_traits, memory_order_relaxed);
    ByteMask quiet = atomic_load_explicit(&line->quiet, memory_order_relaxed);
    if (is_crowded && (!key || key == quiet_key(traits))) {
        atomic_store_explicit(&line->quiet, quiet | bytes, memory_order_relaxed);
        atomic_store_explicit(&line->quiet_traits, quiet_key(traits), memory_order_release);
        if (!atomic_load_explicit(&check->shadow->has_quiet_lines, memory_order_relaxed))
            atomic_store_explicit(&check->shadow->has_quiet_lines, true, memory_order_relaxed);
    } else if (quiet & bytes && (key | traits) & TRAIT_WRITE) {
        atomic_store_explicit(&line->quiet, quiet & ~bytes, memory_order_relaxed);
    }
}

static inline void enter(const AccessCheck *check, ShadowLine *line, const Record *record,
                         bool has_looked)
{
    const Detector *detector = check->cluster->detector;
    bool is_store = (check->traits & (TRAIT_WRITE | TRAIT_ATOMIC)) == TRAIT_WRITE;
    Witnesses witnesses = is_store                     ? WITNESSES_NONE
                          : check->space == PTX_GLOBAL ? detector->global_witnesses
                                                       : detector->shared_witnesses;
    const RecordGroup *group =
        history_add(line, &check->cluster->pool, check->traits, record, witnesses);
    if (!group)
        report_out_of_memory(check->warp->block->block);
    update_quiet(check, line, record->bytes,
                 group && !has_looked && !is_store && !(record->bytes & ~group->crowded));
}

static inline void note_use(const AccessCheck *check, ShadowLine *line)
{
    if (check->space == PTX_GLOBAL || line->packing || line->groups)
        return;
    BlockRaces *owner = OBSERVER_STATE(&check->cluster->detector->observer, check->window->block);
    *LIST_ADD(&check->cluster->arena, &owner->used_lines) = line;
}

static inline void unpack(BlockRaces *block, ShadowLine *line)
{
    ClusterRaces *cluster = block->cluster;
    if (line->packing && !history_unpack(line, &cluster->pool, &cluster->detector->sites))
        report_out_of_memory(block->block);
}

// Of a write.
static inline __attribute__((always_inline)) void
compare_values(LineCheck *line, const LinePart *part, const uint8_t *stored)
{
    line->changes = line->differs =
        stored ? part_differences(line->check, part, stored) : part->bytes;
    if (line->differs != part->bytes)
        line->changes |= find_first_writes(line, part->bytes & ~line->differs);
    line->own.changed = words_of(line->changes);
    line->own.is_agreed = part->shift == SHIFT_BROADCAST && !is_one_lane(part->lanes);
}

VECTORIZED static void check_line(const AccessCheck *check, const LinePart *part,
                                  const uint8_t *stored, ShadowLine *shadow)
{
    ClusterRaces *cluster = check->cluster;
    unpack(check->warp->block, shadow);
    LineCheck line = {check, shadow, part->line * LINE_SIZE, record_of(check, part), 0, 0, false};
    bool writes = check->traits & TRAIT_WRITE, has_looked = false;
    if (writes)
        compare_values(&line, part, stored);
    // A thread on another core might act on the early store, and the second would undo that.
    bool may_be_flag = stored && check->space == PTX_GLOBAL && !(check->traits & TRAIT_STRONG) &&
                       (check->traits & TRAIT_SIGNAL ||
                        bytes_with(shadow, TRAIT_POLLED | TRAIT_ATOMIC) & part->bytes);
    if (shadow->groups)
        has_looked = check_groups(&line, TRAIT_WRITE);
    if (shadow->groups && writes)
        has_looked |= check_groups(&line, 0);
    // Lanes take their turns in rising order, so the last stands for the others.
    if (writes && is_observing(check->traits) && part->shift == SHIFT_BROADCAST)
        line.own.lanes = 0x80000000U >> __builtin_clz(part->lanes);
    enter(check, shadow, &line.own, has_looked);
    if (stored && line.differs && !may_be_flag)
        part_store_early(check, part, stored);
    if (line.repeats_other_block && cluster->detector->global_witnesses == WITNESSES_BLOCKS &&
        !(cluster->repeated.count &&
          cluster->repeated.items[cluster->repeated.count - 1] == shadow))
        *LIST_ADD(&cluster->arena, &cluster->repeated) = shadow;
}

// The two commonest histories need no comparing: none at all, and one plain read
// by the very lanes that now write. Returns false for any other.
static inline __attribute__((always_inline)) bool enter_packed(const AccessCheck *check,
                                                               const LinePart *part,
                                                               const uint8_t *stored,
                                                               ShadowLine *line)
{
    if (!part_is_whole_line(part) || check->traits & TRAIT_STRONG ||
        check->traits != (check->site->traits | (stored ? TRAIT_WRITE : 0)))
        return false;
    Packing packing = stored ? PACKED_WRITE : PACKED_READ;
    if (line->packing) {
        const PackedRecord *read = &line->packed;
        if (line->packing != PACKED_READ || check->traits != TRAIT_WRITE ||
            read->block != check->stamp.block || line->warp != check->stamp.agent ||
            line->first_lane != lowest_lane(part->lanes) || read->shift != part->shift ||
            sites_at(&check->cluster->detector->sites, read->site)->traits)
            return false;
        packing = read->time == check->stamp.time ? PACKED_UPDATE : PACKED_WRITE;
    } else if (line->groups || atomic_load_explicit(&line->quiet_traits, memory_order_relaxed)) {
        return false;
    }
    ByteMask changes = stored ? part_differences(check, part, stored) : 0;
    if (changes)
        part_store_early(check, part, stored);
    if (stored && ~changes)
        changes |= part_unwritten(check, part->line * LINE_SIZE, ~changes);
    Record own = record_of(check, part);
    line->packed = (PackedRecord){own.time, words_of(changes), own.block, own.site, own.shift};
    line->warp = (uint8_t)check->stamp.agent;
    line->first_lane = (uint8_t)lowest_lane(part->lanes);
    line->packing = (uint8_t)packing;
    return true;
}

VECTORIZED void conflicts_check(const AccessCheck *check, const LinePart *part,
                                const uint8_t *stored)
{
    ShadowLine *line = &check->shadow->lines[part->line];
    if (is_quiet(check, line, part->bytes))
        return;
    bool is_global = check->space == PTX_GLOBAL;
    if (is_global)
        spin_lock(&line->lock);
    note_use(check, line);
    if (!enter_packed(check, part, stored, line))
        check_line(check, part, stored, line);
    if (is_global)
        spin_unlock(&line->lock);
}

void conflicts_enter(const AccessCheck *check, const LinePart *part)
{
    ShadowLine *line = &check->shadow->lines[part->line];
    if (is_quiet(check, line, part->bytes))
        return;
    Record record = record_of(check, part);
    note_use(check, line);
    unpack(check->warp->block, line);
    enter(check, line, &record, false);
}

// A block is there until its last thread exits, so an access must be ordered before only one.
// The machine itself watches over copies that are under way.
void conflicts_check_exit(BlockRaces *block)
{
    Clock *known = NULL;
    for (unsigned i = 0; i < block->order.warp_count; i++)
        order_snapshot(&block->order.warps[i], ALL_LANES, &known);
    for (size_t i = 1; i < block->block->shared.count; i++) {
        Window *window = &block->block->shared.items[i];
        for (uint64_t offset = 0; offset < window->size; offset += LINE_SIZE) {
            ShadowLine *line = &block->windows[i].lines[offset / LINE_SIZE];
            unpack(block, line);
            for (RecordGroup *group = line->groups; group; group = group->next) {
                FOR_EACH_RECORD(record, group, ~bytes_of(group->observed))
                {
                    if (record->block == block->order.index || record->agent >= WARP_SIZE)
                        continue;
                    Lanes late =
                        record->lanes & ~clock_lanes(known, PROXY_GENERIC, record_stamp(record));
                    if (late)
                        verdict_exit(block, window, offset, record, group->traits, late);
                }
            }
        }
    }
    clock_clear(&known);
}
