// The fastest of many noisy times is probably a lucky one. So no combination is named on its first
// time: the leaders are timed again, in turns and at full precision, until the fastest of each
// contest is one that has been. If the device has slowed down meanwhile, that could take all of
// them, so after a few rounds the best of those that were timed again wins.
#include "commands/bench/tune.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "commands/bench/measure.h"
#include "commands/bench/search.h"
#include "worker/backstop.h"

// Of a contest, the first two are leaders, and more of those that are within the margin.
enum { FEWEST_LEADERS = 2, MOST_LEADERS = 8, MOST_ROUNDS = 4 };
static const double LEADERS_MARGIN = 1.1;
// Without a budget, each core has so many to compile before timing goes on.
enum { VARIANTS_PER_CORE = 16 };
// A search needs only the order of the times, so by default it samples each for so many seconds.
static const double SEARCH_MAX_TIME = 0.02;
// Of a budget in seconds, this share is left for the leaders.
static const double LEADERS_SHARE = 0.1;

typedef struct Tuner {
    Measurer measurer;
    Combinations all; // in the order of the cases
} Tuner;

static bool try_all(Tuner *tuner, Error *error)
{
    Measurer *measurer = &tuner->measurer;
    size_t most = (size_t)VARIANTS_PER_CORE * parallel_workers();
    Combinations chosen = {0};
    bool ok = true;
    for (size_t next = 0; ok && next < tuner->all.count && !interrupt_signal();) {
        for (chosen.count = 0; next < tuner->all.count && chosen.count < most; next++) {
            if (!tuner->all.items[next]->is_tried)
                *LIST_ADD(&measurer->bench->arena, &chosen) = tuner->all.items[next];
        }
        ok = measurer_try(measurer, &chosen, error);
    }
    return ok;
}

// Where the work differs, it is the rate that counts.
static double cost_of(const Combination *combination)
{
    double work = combination_work(combination);
    return combination->status != STATUS_PASS
               ? INFINITY
               : combination->total.time.median / (work > 0 ? work : 1);
}

static bool search_within_budget(Tuner *tuner, Error *error)
{
    Measurer *measurer = &tuner->measurer;
    Bench *bench = measurer->bench;
    // A small budget takes smaller steps, so that it too can learn from what it has seen.
    size_t step = MIN_OF(MAX_OF(measurer->planned / 8, 1), BATCH_SIZE);
    Search *search = search_create(&bench->cases, bench->options->seed, 2 * step);
    size_t tried = 0;
    for (size_t i = 0; i < tuner->all.count; i++) {
        if (tuner->all.items[i]->is_tried)
            search_report(search, i, cost_of(tuner->all.items[i]));
        tried += tuner->all.items[i]->is_tried;
    }
    bool ok = true;
    while (ok && tried < measurer->planned && !interrupt_signal() &&
           (tried == 0 || !deadline_passed(measurer->budget))) {
        size_t points[BATCH_SIZE];
        Combination *batch[BATCH_SIZE];
        size_t count = search_propose(search, points, MIN_OF(step, measurer->planned - tried));
        for (size_t i = 0; i < count; i++)
            batch[i] = tuner->all.items[points[i]];
        ok = measurer_try(measurer, &(Combinations){batch, count, count}, error);
        for (size_t i = 0; i < count; i++) {
            if (batch[i]->is_tried)
                search_report(search, points[i], cost_of(batch[i]));
        }
        tried += count;
    }
    search_free(search);
    return ok;
}

// Those of each contest whose fastest has not been timed again.
static void choose_leaders(Bench *bench, Combinations *leaders)
{
    bench_sort(bench);
    leaders->count = 0;
    size_t place = 0;
    EACH_RANKED (combination, bench) {
        const Combination *fastest = combination->standing.fastest;
        place = combination == fastest ? 0 : place + 1;
        if (!fastest || fastest->is_confirmed || place >= MOST_LEADERS)
            continue;
        if (place < FEWEST_LEADERS ||
            combination->total.time.median <= LEADERS_MARGIN * fastest->total.time.median)
            *LIST_ADD(&bench->arena, leaders) = combination;
    }
}

static bool confirm_leaders(Tuner *tuner, Error *error)
{
    Measurer *measurer = &tuner->measurer;
    Bench *bench = measurer->bench;
    const BenchOptions *options = bench->options;
    measurer->timing = options->timing;
    if (options->budget.seconds > 0 && options->timing.max_time == 0)
        measurer->timing.max_time = fmin(LEADERS_SHARE * options->budget.seconds / MOST_LEADERS, 1);
    Combinations leaders = {0};
    bool ok = true;
    Deadline whole_budget = {bench->start, options->budget.seconds};
    for (unsigned round = 0; ok && !interrupt_signal(); round++) {
        if (round >= MOST_ROUNDS || (round > 0 && deadline_passed(whole_budget))) {
            EACH_COMBINATION (combination, bench)
                combination->is_passed_over = !combination->is_confirmed;
        }
        choose_leaders(bench, &leaders);
        if (leaders.count == 0)
            break;
        ok = measurer_confirm(measurer, &leaders, error);
    }
    return ok;
}

static bool try_combinations(Tuner *tuner, Error *error)
{
    Measurer *measurer = &tuner->measurer;
    Bench *bench = measurer->bench;
    const BenchOptions *options = bench->options;
    if (options->resume)
        measurer_resume(measurer, &tuner->all);
    bool searches = options->budget.seconds > 0 || measurer->planned < tuner->all.count;
    if (searches && options->timing.max_time == 0)
        measurer->timing.max_time = SEARCH_MAX_TIME;
    measurer->budget = (Deadline){bench->start, (1 - LEADERS_SHARE) * options->budget.seconds};
    bool ok = searches ? search_within_budget(tuner, error) : try_all(tuner, error);
    for (size_t i = 0; i < tuner->all.count; i++) {
        if (tuner->all.items[i]->is_tried)
            *LIST_ADD(&bench->arena, &bench->combinations) = tuner->all.items[i];
    }
    return ok && (options->timing.profile || confirm_leaders(tuner, error));
}

bool bench_tune(Bench *bench, const Baseline *baseline, Error *error)
{
    const BenchOptions *options = bench->options;
    Tuner tuner = {.measurer = {bench, .timing = options->timing}};
    size_t count = bench->cases.count;
    for (size_t i = 0; i < count; i++) {
        Combination *combination = ARENA_NEW(&bench->arena, Combination);
        combination->sweep = &bench->cases.items[i];
        *LIST_ADD(&bench->arena, &tuner.all) = combination;
    }
    size_t planned = options->budget.count ? MIN_OF(options->budget.count, count) : count;
    bool ok = measurer_open(&tuner.measurer, planned, error) &&
              baseline_check_device(baseline, &bench->device, error) &&
              try_combinations(&tuner, error);
    if (interrupt_signal())
        ok = FAIL(error, STATUS_FAIL, NOWHERE, "stopped by a signal (%s)",
                  strsignal(interrupt_signal()));
    bool can_resume = tuner.measurer.journal && bench->combinations.count > 0;
    measurer_close(&tuner.measurer, ok);
    if (!ok && can_resume)
        error_append(error, " after %zu of %zu combinations; add --resume to go on from there",
                     bench->combinations.count, planned);
    if (!ok && bench->combinations.count > 0) {
        bench->is_cut_short = true;
        bench->error = *error;
    }
    return bench->combinations.count > 0;
}
