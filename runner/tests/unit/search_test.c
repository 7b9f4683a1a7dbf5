// The search of `bench --budget`, replayed on a space that was measured whole on a GPU.
#include "tests/unit/support.h"

#include <math.h>

#include "base/file.h"
#include "commands/bench/search.h"

enum { VARS = 7, STEP = 16, SEEDS = 100 };

typedef struct Space {
    Arena arena;
    Cases cases;
    LIST(double) times;
    double best;
} Space;

// After its comments and a heading, each line has the vars and then the time.
static Space read_gemm(void)
{
    Space space = {.best = INFINITY};
    Text text = {0};
    Error error;
    assert_true(
        file_read("runner/tests/data/bench/gemm_h100.csv", "table", 1 << 20, &text, &error));
    char *rest = text_finish(&text, &space.arena);
    for (char *line = NULL; (line = strsep(&rest, "\n"));) {
        if (*line < '0' || *line > '9')
            continue;
        Case *point = LIST_ADD(&space.arena, &space.cases);
        for (size_t var = 0; var < VARS; var++)
            LIST_ADD(&space.arena, &point->swept)->value = strsep(&line, ",");
        double time = *LIST_ADD(&space.arena, &space.times) = strtod(line, NULL);
        space.best = fmin(space.best, time);
    }
    return space;
}

// The speed of the best point found over that of the best there is, averaged over the seeds.
static double mean_share(const Space *space, size_t budget, size_t random_start)
{
    double sum = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Search *search = search_create(&space->cases, seed, random_start);
        double best = INFINITY;
        for (size_t tried = 0; tried < budget;) {
            size_t points[STEP];
            size_t count = search_propose(search, points, MIN_OF(STEP, budget - tried));
            for (size_t i = 0; i < count; i++) {
                search_report(search, points[i], space->times.items[points[i]]);
                best = fmin(best, space->times.items[points[i]]);
            }
            tried += count;
        }
        sum += space->best / best;
        search_free(search);
    }
    return sum / SEEDS;
}

TEST(nears_the_best_gemm_sooner_than_random_draws)
{
    Space space = read_gemm();
    assert_true(space.cases.count > 2000);
    double searched = mean_share(&space, 200, 2 * (size_t)STEP);
    double drawn = mean_share(&space, 200, SIZE_MAX);
    print_message("# 200 trials: %.3f of the best speed, and %.3f at random\n", searched, drawn);
    assert_true(searched >= 0.97);
    assert_true(searched > drawn);
    arena_free(&space.arena);
}

TEST(proposes_each_point_once_though_all_fail)
{
    Space space = read_gemm();
    space.cases.count = 50;
    Search *search = search_create(&space.cases, 0, 0);
    unsigned proposed[50] = {[7] = 1};
    search_report(search, 7, INFINITY);
    size_t points[STEP];
    for (size_t count = 0; (count = search_propose(search, points, STEP)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            proposed[points[i]]++;
            search_report(search, points[i], INFINITY);
        }
    }
    for (size_t i = 0; i < COUNT_OF(proposed); i++)
        assert_int_equal(proposed[i], 1);
    search_free(search);
    arena_free(&space.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nears_the_best_gemm_sooner_than_random_draws),
        cmocka_unit_test(proposes_each_point_once_though_all_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
