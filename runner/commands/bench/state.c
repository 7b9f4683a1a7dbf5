#include "commands/bench/state.h"

#include <stdlib.h>

#include "base/map.h"

const char *bench_mode(const BenchOptions *options)
{
    return options->timing.profile ? "profile" : options->timing.hot ? "hot" : "cold";
}

const char *row_name(Arena *arena, const char *label, const char *combination)
{
    return combination[0] ? arena_printf(arena, "%s [%s]", label, combination) : label;
}

bool bench_has_times(const Bench *bench)
{
    EACH_COMBINATION (combination, bench) {
        if (combination->rows.count > 0)
            return true;
    }
    return false;
}

const Assignments *bench_swept(const Bench *bench)
{
    return &bench->cases.items[0].swept;
}

double combination_work(const Combination *combination)
{
    return combination->total.flops > 0 ? combination->total.flops : combination->total.bytes;
}

bool combination_has_won(const Combination *combination)
{
    return combination->standing.fastest == combination && combination->is_confirmed;
}

// A tie goes to one that has been measured again, and then to the first in the sweep.
static int compare_totals(const Combination *a, const Combination *b)
{
    if (a->is_passed_over != b->is_passed_over)
        return a->is_passed_over ? 1 : -1;
    if (a->total.time.median != b->total.time.median)
        return a->total.time.median < b->total.time.median ? -1 : 1;
    if (a->is_confirmed != b->is_confirmed)
        return a->is_confirmed ? -1 : 1;
    return (a->sweep > b->sweep) - (a->sweep < b->sweep);
}

static int compare_ranks(const void *first, const void *second)
{
    const Combination *a = *(Combination *const *)first;
    const Combination *b = *(Combination *const *)second;
    if (a->sorts_with && b->sorts_with)
        return a->sorts_with == b->sorts_with ? compare_totals(a, b)
                                              : compare_totals(a->sorts_with, b->sorts_with);
    if (a->sorts_with || b->sorts_with)
        return a->sorts_with ? -1 : 1;
    return (a->sweep > b->sweep) - (a->sweep < b->sweep);
}

typedef struct Contest {
    const Combination *fastest;
    size_t count;
} Contest;

static Contest *contest_of(Map *contests, Arena *arena, const Combination *combination)
{
    const char *key = arena_printf(arena, "%a", combination_work(combination));
    if (!map_get(contests, key))
        map_put(contests, arena, key, ARENA_NEW(arena, Contest));
    return map_get(contests, key);
}

void bench_sort(Bench *bench)
{
    Arena arena = {0};
    Map contests = {0};
    EACH_COMBINATION (combination, bench) {
        Contest *contest =
            combination->rows.count ? contest_of(&contests, &arena, combination) : NULL;
        if (contest && (contest->count++ == 0 || compare_totals(combination, contest->fastest) < 0))
            contest->fastest = combination;
    }
    bench->ranking.count = 0;
    EACH_COMBINATION (combination, bench) {
        const Contest *contest =
            combination->rows.count ? contest_of(&contests, &arena, combination) : NULL;
        const Combination *fastest = combination->sorts_with = contest ? contest->fastest : NULL;
        combination->standing = (TotalStanding){0};
        if (contest && contest->count > 1)
            combination->standing = (TotalStanding){
                fastest, combination == fastest
                             ? (Ratio){1, 1, 1}
                             : ratio_of(&combination->total.time, &fastest->total.time,
                                        combination->batch == fastest->batch)};
        *LIST_ADD(&bench->arena, &bench->ranking) = combination;
    }
    if (bench->ranking.count > 1)
        qsort((void *)bench->ranking.items, bench->ranking.count, sizeof(Combination *),
              compare_ranks);
    arena_free(&arena);
}

typedef struct Rivals {
    const Row *fastest;
    size_t count;
    bool splits_by_work; // of all the rows of a [launch]: some state the same work
} Rivals;

static void enter(Rivals *rivals, const Row *row)
{
    // Rows come in the order of the ranking.
    if (rivals->count++ == 0 ||
        (row->measured.time.median < rivals->fastest->measured.time.median &&
         row->combination->is_passed_over == rivals->fastest->combination->is_passed_over))
        rivals->fastest = row;
}

static Standing standing_of(const Row *row, const Rivals *rivals)
{
    const Row *fastest = rivals->fastest;
    // One sample says nothing of the noise.
    if (rivals->count < 2 || row->measured.time.count < 2)
        return (Standing){0};
    if (row == fastest)
        return (Standing){row, {1, 1, 1}};
    bool interleaved = row->combination->batch == fastest->combination->batch;
    return (Standing){fastest, ratio_of(&row->measured.time, &fastest->measured.time, interleaved)};
}

// The rows of the same [launch], or with `same_work` those that also state the same work.
static Rivals *rivals_of(Map *groups, Arena *arena, const Row *row, bool same_work)
{
    const char *key = same_work ? arena_printf(arena, "%zu %a %a", row->measured.step,
                                               row->measured.bytes, row->measured.flops)
                                : arena_printf(arena, "%zu", row->measured.step);
    if (!map_get(groups, key))
        map_put(groups, arena, key, ARENA_NEW(arena, Rivals));
    return map_get(groups, key);
}

// In a sweep over sizes and variants, it is the variants at each size that compete.
void bench_rank(Bench *bench)
{
    Arena arena = {0};
    Map groups = {0};
    bench_sort(bench);
    EACH_RANKED (combination, bench) {
        Rivals launches = {0};
        EACH_ROW (row, combination) {
            Rivals *equals = rivals_of(&groups, &arena, row, true);
            Rivals *all = rivals_of(&groups, &arena, row, false);
            enter(equals, row);
            enter(all, row);
            all->splits_by_work |= equals->count > 1;
            enter(&launches, row);
        }
        EACH_ROW (row, combination)
            row->among_launches = standing_of(row, &launches);
    }
    EACH_COMBINATION (combination, bench) {
        EACH_ROW (row, combination) {
            bool by_work = rivals_of(&groups, &arena, row, false)->splits_by_work;
            row->among_combinations = standing_of(row, rivals_of(&groups, &arena, row, by_work));
        }
    }
    arena_free(&arena);
}
