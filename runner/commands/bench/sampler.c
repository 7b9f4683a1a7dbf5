#include "commands/bench/sampler.h"

#include <math.h>

#include "commands/bench/news.h"
#include "commands/bench/trial.h"

enum { MOST_TRIALS = 256, FEWEST_TIGHT_ROUNDS = 20, MOST_ROUNDS = 100000 };
// In seconds.
static const double DEFAULT_MAX_TIME = 1;
static const double WARM_UP = 0.02; // for the clocks to rise
static const double STEP = 0.1;

// The combinations that are on the device together, and take turns.
typedef struct Batch {
    Trial *trials[MOST_TRIALS];
    size_t count;
    uint64_t bytes;
    double start; // of sampling; 0 while trials are still being added
    size_t turn;
    bool is_warm;
    size_t rounds;
    size_t next_look; // the round at which to ask again whether the medians are tight
} Batch;

struct Sampler {
    Bench *bench;
    volatile size_t *at_work;
    Batch batch;
    bool device_lost;
};

Sampler *sampler_create(Bench *bench, volatile size_t *at_work)
{
    Sampler *sampler = memory_alloc(1, sizeof *sampler);
    sampler->bench = bench;
    sampler->at_work = at_work;
    return sampler;
}

static void start_work_on(Sampler *sampler, const Combination *combination)
{
    *sampler->at_work = (size_t)(combination - sampler->bench->combinations.items);
}

static void check(Sampler *sampler, const Combination *combination, Workbench *workbench,
                  Text *news)
{
    RunOptions run = trial_options(sampler->bench, combination, workbench);
    Result result = {0};
    start_work_on(sampler, combination);
    run_spec(sampler->bench->spec, &run, workbench->backends, &result);
    if (result.status == STATUS_PASS && (result.launches == 0 || result.read_stdin)) {
        result.status = STATUS_INVALID;
        error_set(&result.error, STATUS_INVALID, (Location){.file = sampler->bench->spec->path},
                  result.read_stdin ? "bench reads its data more than once, so not from standard "
                                      "input; save it to a file"
                                    : "no kernel is launched, so there is nothing to time");
    }
    news_add_result(news, sampler->bench, combination, PHASE_CHECKED, &result);
    sampler->device_lost = result.device_lost;
    result_free(&result);
}

// Tells how the trial ended, and frees it.
static void settle(Sampler *sampler, Trial *trial, Text *news)
{
    if (trial->result.status == STATUS_PASS)
        trial_report(trial, news);
    news_add_result(news, sampler->bench, trial->combination, PHASE_SETTLED, &trial->result);
    sampler->device_lost |= trial->result.device_lost;
    trial_free(trial);
}

// The CPU device shares its memory with everything else on the machine.
static bool has_room(const Sampler *sampler, const Trial *trial)
{
    const DeviceInfo *device = &sampler->bench->device;
    return (double)sampler->batch.bytes + (double)trial->bytes <=
           (double)device->memory * (device->is_gpu ? 0.9 : 0.5);
}

// One that does not get on beside the others will be the first of the next batch.
static void admit(Sampler *sampler, Combination *combination, Workbench *workbench, Text *news)
{
    Batch *batch = &sampler->batch;
    bool is_alone = batch->count == 0;
    Trial *trial = NULL;
    start_work_on(sampler, combination);
    if (trial_plan(&trial, sampler->bench, combination, workbench) &&
        (is_alone || has_room(sampler, trial)) && trial_start(trial, is_alone)) {
        batch->trials[batch->count++] = trial;
        batch->bytes += trial->bytes;
    } else if (is_alone || trial->result.device_lost ||
               (trial->result.status == STATUS_FAULT || trial->result.status == STATUS_TIMEOUT)) {
        settle(sampler, trial, news);
    } else {
        trial_free(trial);
        batch->start = clock_now();
    }
}

static double share_done(const Sampler *sampler)
{
    const BenchOptions *options = sampler->bench->options;
    const Batch *batch = &sampler->batch;
    double rounds = (double)batch->rounds;
    if (options->samples || options->profile)
        return rounds / MAX_OF(options->samples, 1);
    double budget =
        (options->max_time > 0 ? options->max_time : DEFAULT_MAX_TIME) * (double)batch->count;
    return fmax(fmin((clock_now() - batch->start) / budget, rounds / FEWEST_SAMPLES),
                rounds / MOST_ROUNDS);
}

// All go on until the last is tight, so that all have met the same conditions.
static bool is_enough(Sampler *sampler)
{
    Batch *batch = &sampler->batch;
    if (share_done(sampler) >= 1)
        return true;
    if (sampler->bench->options->samples || batch->rounds < batch->next_look ||
        batch->rounds < FEWEST_TIGHT_ROUNDS || clock_now() - batch->start < STEP)
        return false;
    batch->next_look = batch->rounds + batch->rounds / 4;
    for (size_t i = 0; i < batch->count; i++) {
        if (!trial_is_tight(batch->trials[i]))
            return false;
    }
    return true;
}

static void take_turn(Sampler *sampler, Text *news)
{
    Batch *batch = &sampler->batch;
    Trial *trial = batch->trials[batch->turn];
    start_work_on(sampler, trial->combination);
    // The others have had the cache meanwhile.
    bool warms = !batch->is_warm || (sampler->bench->options->hot && batch->count > 1);
    if ((!warms || trial_warm(trial)) && (!batch->is_warm || trial_sample(trial))) {
        batch->turn++;
        return;
    }
    settle(sampler, trial, news);
    batch->count--;
    for (size_t i = batch->turn; i < batch->count; i++)
        batch->trials[i] = batch->trials[i + 1];
}

static void end_batch(Sampler *sampler, Text *news)
{
    for (size_t i = 0; i < sampler->batch.count; i++)
        settle(sampler, sampler->batch.trials[i], news);
    sampler->batch = (Batch){0};
    news_add_progress(news, 0, true);
}

static void sample(Sampler *sampler, Text *news)
{
    Batch *batch = &sampler->batch;
    Deadline pause = deadline_after(STEP);
    while (!deadline_passed(pause) && !sampler->device_lost) {
        if (batch->turn == 0 && !batch->is_warm)
            batch->is_warm =
                sampler->bench->options->profile || clock_now() - batch->start > WARM_UP;
        take_turn(sampler, news);
        if (batch->turn < batch->count || sampler->device_lost)
            continue;
        batch->turn = 0;
        batch->rounds += batch->is_warm;
        if (batch->count == 0 || is_enough(sampler)) {
            end_batch(sampler, news);
            return;
        }
    }
    news_add_progress(news, fmin(share_done(sampler), 1) * (double)batch->count, false);
}

static Combination *find_next(const Bench *bench, const Combination *after, Phase phase)
{
    EACH_COMBINATION (combination, bench) {
        if (combination->phase == phase && (!after || combination > after))
            return combination;
    }
    return NULL;
}

bool sampler_step(Sampler *sampler, Workbench *workbench, Text *news)
{
    Batch *batch = &sampler->batch;
    const Combination *last = batch->count ? batch->trials[batch->count - 1]->combination : NULL;
    Combination *unchecked = find_next(sampler->bench, NULL, PHASE_UNCHECKED);
    Combination *waiting = find_next(sampler->bench, last, PHASE_CHECKED);
    if (unchecked) {
        check(sampler, unchecked, workbench, news);
    } else if (waiting && batch->start == 0 && batch->count < MOST_TRIALS) {
        admit(sampler, waiting, workbench, news);
    } else if (batch->count > 0) {
        batch->start = batch->start > 0 ? batch->start : clock_now();
        sample(sampler, news);
    }
    if (sampler->device_lost)
        sampler_stop(sampler);
    return !sampler->device_lost;
}

// A step sets a trial up and runs it, or runs it twice.
double sampler_step_limit(const Bench *bench)
{
    double longest = 0;
    EACH_COMBINATION (combination, bench)
        longest = fmax(longest, trial_options(bench, combination, &(Workbench){0}).timeout);
    return 2 * longest + STEP;
}

void sampler_stop(Sampler *sampler)
{
    for (size_t i = 0; i < sampler->batch.count; i++)
        trial_free(sampler->batch.trials[i]);
    sampler->batch = (Batch){0};
}
