#include "commands/bench/state.h"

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

typedef struct Rivals {
    const Row *fastest;
    size_t count;
    bool splits_by_work; // of all the rows of a [launch]: some state the same work
} Rivals;

static void enter(Rivals *rivals, const Row *row)
{
    if (rivals->count++ == 0 || row->measured.time.median < rivals->fastest->measured.time.median)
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
    EACH_COMBINATION (combination, bench) {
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
