// A randomised local search around the best points so far.
//
// The first points are drawn at random. After that each untried point has a weight, which is large
// where it differs from one of the best in few vars, and by few places in their lists; a point near
// several of the best adds up their pulls. Proposals are drawn in proportion to that weight. As a
// neighbourhood is used up, its remaining weight shrinks, and the draws move on to more distant
// points and to those around the runners-up. So the search leaves a local optimum without a
// restart, and steps over the holes that `where` and failures make.
//
// Only the order of costs counts, so neither their scale nor an outlier does.
#include "commands/bench/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/map.h"

enum { MOST_ELITE = 8 };
// A point's pull is this many times that of the one before it among the best...
static const double RANK_DECAY = 0.5;
// ... and falls by this factor with each var that differs.
static const double DISTANCE_DECAY = 0.03;

typedef struct Ranked {
    size_t point;
    double key;
} Ranked;

struct Search {
    Arena arena;
    size_t count;
    size_t axes;
    uint32_t *places; // of each point's value in each var's list
    bool *is_numeric; // by var; other values are all equally far apart
    bool *is_taken;   // by point
    size_t taken;
    size_t random_start; // so many are drawn at random
    uint64_t state;      // of the random numbers
    Ranked elite[MOST_ELITE];
    size_t elite_count;
};

// SplitMix64 (Steele, Lea and Flood, 2014), between 0 and 1 and never either.
static double draw(Search *search)
{
    uint64_t bits = search->state += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return ((double)((bits ^ (bits >> 31)) >> 12) + 0.5) * 0x1p-52;
}

// Keeps the `most` lowest keys, in order.
static void keep_lowest(Ranked *list, size_t *count, size_t most, Ranked entry)
{
    if (*count == most && entry.key >= list[most - 1].key)
        return;
    size_t at = *count < most ? (*count)++ : most - 1;
    for (; at > 0 && list[at - 1].key > entry.key; at--)
        list[at] = list[at - 1];
    list[at] = entry;
}

typedef struct Level {
    double number;
    uint32_t place;
} Level;

static int compare_levels(const void *a, const void *b)
{
    double first = (*(Level *const *)a)->number;
    double second = (*(Level *const *)b)->number;
    return (first > second) - (first < second);
}

static void read_axis(Search *search, const Cases *cases, size_t axis)
{
    Arena arena = {0};
    Map by_text = {0};
    LIST(Level *) levels = {0};
    bool is_numeric = true;
    for (size_t i = 0; i < cases->count; i++) {
        const char *text = cases->items[i].swept.items[axis].value;
        if (map_get(&by_text, text))
            continue;
        char *end = NULL;
        Level *level = *LIST_ADD(&arena, &levels) = ARENA_NEW(&arena, Level);
        level->number = strtod(text, &end);
        is_numeric &= end != text && !*end && !isnan(level->number);
        map_put(&by_text, &arena, text, level);
    }
    if (is_numeric && levels.count > 1)
        qsort((void *)levels.items, levels.count, sizeof(Level *), compare_levels);
    for (size_t i = 0; i < levels.count; i++)
        levels.items[i]->place = (uint32_t)i;
    for (size_t i = 0; i < cases->count; i++) {
        const Level *level = map_get(&by_text, cases->items[i].swept.items[axis].value);
        search->places[i * search->axes + axis] = level->place;
    }
    search->is_numeric[axis] = is_numeric;
    arena_free(&arena);
}

Search *search_create(const Cases *cases, uint64_t seed, size_t random_start)
{
    Search *search = memory_alloc(1, sizeof *search);
    *search = (Search){.count = cases->count,
                       .axes = cases->items[0].swept.count,
                       .random_start = random_start,
                       .state = seed};
    search->places = ARENA_ARRAY(&search->arena, uint32_t, search->count * search->axes);
    search->is_numeric = ARENA_ARRAY(&search->arena, bool, search->axes);
    search->is_taken = ARENA_ARRAY(&search->arena, bool, search->count);
    for (size_t axis = 0; axis < search->axes; axis++)
        read_axis(search, cases, axis);
    return search;
}

void search_free(Search *search)
{
    arena_free(&search->arena);
    free(search);
}

static double weight_of(const Search *search, size_t point)
{
    const uint32_t *own = &search->places[point * search->axes];
    double weight = 0;
    double pull = 1;
    for (size_t i = 0; i < search->elite_count; i++) {
        const uint32_t *other = &search->places[search->elite[i].point * search->axes];
        double nearness = 1;
        for (size_t axis = 0; axis < search->axes; axis++) {
            uint32_t steps = MAX_OF(own[axis], other[axis]) - MIN_OF(own[axis], other[axis]);
            if (steps > 0)
                nearness *= DISTANCE_DECAY / (search->is_numeric[axis] ? steps : 1);
        }
        weight += pull * nearness;
        pull *= RANK_DECAY;
    }
    return weight;
}

static void take(Search *search, size_t point)
{
    search->taken += !search->is_taken[point];
    search->is_taken[point] = true;
}

// The lowest keys of -log(u) / weight are a weighted sample (Efraimidis and Spirakis, 2006).
size_t search_propose(Search *search, size_t *points, size_t most)
{
    bool is_blind = search->taken < search->random_start || search->elite_count == 0;
    Ranked *chosen = memory_alloc(most, sizeof *chosen);
    size_t count = 0;
    for (size_t point = 0; point < search->count; point++) {
        if (!search->is_taken[point])
            keep_lowest(
                chosen, &count, most,
                (Ranked){point, -log(draw(search)) / (is_blind ? 1 : weight_of(search, point))});
    }
    for (size_t i = 0; i < count; i++)
        take(search, points[i] = chosen[i].point);
    free(chosen);
    return count;
}

void search_report(Search *search, size_t point, double cost)
{
    take(search, point);
    if (isfinite(cost))
        keep_lowest(search->elite, &search->elite_count, MOST_ELITE, (Ranked){point, cost});
}
