#include "cpu/tools/races/clock.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { PROXY_BITS = 2 };

// A leaf is for one block and proxy. Its epochs are sorted by agent and then by falling time, and
// those of one agent have no lane in common.
struct Clock {
    atomic_uint references;
    uint32_t count; // of epochs
    uint64_t key;   // of a branch: the bits above `bit`, which all its keys share
    uint64_t bit;   // the highest in which the two sides of a branch differ; 0 in a leaf
    union {
        Clock *sides[2];
        Time floor;
    };
    Epoch epochs[];
};

static Clock *keep(Clock *clock)
{
    if (clock)
        atomic_fetch_add_explicit(&clock->references, 1, memory_order_relaxed);
    return clock;
}

static void drop(Clock *clock)
{
    if (!clock || atomic_fetch_sub_explicit(&clock->references, 1, memory_order_acq_rel) > 1)
        return;
    if (clock->bit) {
        drop(clock->sides[0]);
        drop(clock->sides[1]);
    }
    free(clock);
}

static Clock *new_node(uint64_t key, uint64_t bit, size_t room)
{
    Clock *node = memory_resize(NULL, sizeof *node + room * sizeof(Epoch));
    atomic_init(&node->references, 1);
    node->count = 0;
    node->key = key;
    node->bit = bit;
    return node;
}

static uint64_t bits_above(uint64_t key, uint64_t bit)
{
    return key & -bit & ~bit;
}

static bool goes_before(const Epoch *a, const Epoch *b)
{
    return a->agent != b->agent ? a->agent < b->agent : a->time > b->time;
}

static bool is_same_leaf(const Clock *a, const Clock *b)
{
    return a->floor == b->floor && a->count == b->count &&
           memcmp(a->epochs, b->epochs, a->count * sizeof(Epoch)) == 0;
}

static Clock *join_leaves(Clock *a, Clock *b)
{
    Clock *leaf = new_node(a->key, 0, a->count + b->count);
    leaf->floor = MAX_OF(a->floor, b->floor);
    Epoch *last = NULL;
    Lanes taken = 0; // by the epochs so far of the last one's agent
    for (uint32_t i = 0, k = 0; i < a->count || k < b->count;) {
        bool takes_a = k == b->count || (i < a->count && goes_before(&a->epochs[i], &b->epochs[k]));
        Epoch epoch = takes_a ? a->epochs[i++] : b->epochs[k++];
        bool is_same_agent = last && last->agent == epoch.agent;
        epoch.lanes &= is_same_agent ? ~taken : ALL_LANES;
        if (!epoch.lanes || (epoch.agent < WARP_SIZE && epoch.time <= leaf->floor))
            continue;
        taken = (is_same_agent ? taken : 0) | epoch.lanes;
        if (is_same_agent && last->time == epoch.time)
            last->lanes |= epoch.lanes;
        else
            *(last = &leaf->epochs[leaf->count++]) = epoch;
    }
    Clock *same = is_same_leaf(leaf, b) ? b : is_same_leaf(leaf, a) ? a : NULL;
    if (!same)
        return leaf;
    free(leaf);
    return keep(same);
}

// Takes over the references to the sides.
static Clock *new_branch(uint64_t key, uint64_t bit, Clock *const sides[2])
{
    Clock *branch = new_node(bits_above(key, bit), bit, 0);
    memcpy(branch->sides, sides, sizeof branch->sides);
    return branch;
}

// Gives `a` or `b` itself wherever the other adds nothing, which lets later joins stop there.
static Clock *join(Clock *a, Clock *b)
{
    if (!a || !b || a == b)
        return keep(a ? a : b);
    if (a->bit < b->bit)
        return join(b, a);
    Clock *sides[2];
    uint64_t differences = a->bit ? bits_above(a->key ^ b->key, a->bit) : a->key ^ b->key;
    if (differences) {
        uint64_t bit = UINT64_C(1) << (63 - __builtin_clzll(differences));
        sides[(a->key & bit) != 0] = keep(a);
        sides[(a->key & bit) == 0] = keep(b);
        return new_branch(a->key, bit, sides);
    }
    if (!a->bit)
        return join_leaves(a, b);
    for (unsigned i = 0; i < 2; i++) {
        bool holds_b = ((b->key & a->bit) != 0) == i;
        sides[i] = join(a->sides[i], a->bit == b->bit ? b->sides[i] : holds_b ? b : NULL);
    }
    Clock *same = b->bit && memcmp(sides, b->sides, sizeof sides) == 0 ? b
                  : memcmp(sides, a->sides, sizeof sides) == 0         ? a
                                                                       : NULL;
    if (!same)
        return new_branch(a->key, a->bit, sides);
    drop(sides[0]);
    drop(sides[1]);
    return keep(same);
}

void clock_clear(Clock **clock)
{
    drop(*clock);
    *clock = NULL;
}

void clock_join(Clock **clock, Clock *other)
{
    if (!other || other == *clock)
        return;
    Clock *joined = join(*clock, other);
    drop(*clock);
    *clock = joined;
}

void clock_add(Clock **clock, uint64_t block, Time floor, Epoch epoch)
{
    assert(epoch.time >> TIME_BITS == 0);
    Clock *leaf = new_node(block << PROXY_BITS, 0, 1);
    leaf->floor = floor;
    if (epoch.lanes && epoch.time > (epoch.agent < WARP_SIZE ? floor : 0))
        leaf->epochs[leaf->count++] = epoch;
    clock_join(clock, leaf);
    drop(leaf);
}

void clock_show(Clock **clock, const Clock *seen, Proxy proxy)
{
    if (seen && seen->bit) {
        clock_show(clock, seen->sides[0], proxy);
        clock_show(clock, seen->sides[1], proxy);
    } else if (seen && seen->key % (1 << PROXY_BITS) == PROXY_GENERIC) {
        Clock *leaf = new_node(seen->key | proxy, 0, seen->count);
        leaf->floor = seen->floor;
        leaf->count = seen->count;
        memcpy(leaf->epochs, seen->epochs, seen->count * sizeof(Epoch));
        clock_join(clock, leaf);
        drop(leaf);
    }
}

Lanes clock_lanes(const Clock *clock, Proxy proxy, Timestamp stamp)
{
    uint64_t key = stamp.block << PROXY_BITS | proxy;
    while (clock && clock->bit)
        clock = clock->sides[(key & clock->bit) != 0];
    if (!clock || clock->key != key)
        return 0;
    if (stamp.agent < WARP_SIZE && stamp.time < clock->floor)
        return ALL_LANES;
    Lanes lanes = 0;
    for (uint32_t i = 0; i < clock->count && clock->epochs[i].agent <= stamp.agent; i++) {
        const Epoch *epoch = &clock->epochs[i];
        if (epoch->agent == stamp.agent && stamp.time < epoch->time)
            lanes |= epoch->lanes;
    }
    return lanes;
}
