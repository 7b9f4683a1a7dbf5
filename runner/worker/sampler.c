#include "worker/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "worker/backstop.h"
#include "worker/timing/trial.h"

enum { FEWEST_TIGHT_ROUNDS = 20, MOST_ROUNDS = 100000 };
// In seconds.
static const double DEFAULT_MAX_TIME = 1;
static const double WARM_UP = 0.02; // for the clocks to rise
static const double SHORTEST_SAMPLING = 0.1;
static const double PROGRESS_INTERVAL = 0.1;
static const double INTERIM_INTERVAL = 0.5;

typedef struct Entrant {
    const Job *job;
    JobResult result;
    Trial trial;
} Entrant;

typedef struct TimingSession {
    Workbench *workbench;
    const JobListener *listener;
    TimingOptions options;
    bool device_lost;

    // The batch: those that are on the device together.
    Entrant **entrants;
    size_t count;
    uint64_t bytes;
    double start; // of its sampling
    size_t rounds;
    size_t next_look; // the round at which to ask again whether the medians are tight
} TimingSession;

static Trial *start_work_on(const TimingSession *sampler, Entrant *entrant)
{
    if (sampler->listener->started)
        sampler->listener->started(sampler->listener->context, entrant->job);
    return &entrant->trial;
}

static void discard(Entrant *entrant)
{
    trial_close(&entrant->trial);
    result_free(&entrant->result.run);
    free(entrant);
}

static void finish(TimingSession *sampler, Entrant *entrant)
{
    JobResult *result = &entrant->result;
    if (result->run.status == STATUS_PASS)
        trial_summarize(&entrant->trial, &result->timings);
    result->timings.batch = sampler->start;
    result->is_interrupted = interrupt_signal() && result->run.status == STATUS_TIMEOUT;
    result->ends_worker = sampler->device_lost = result->run.device_lost;
    sampler->listener->finished(sampler->listener->context, result);
    discard(entrant);
}

// The CPU device shares its memory with everything else on the machine.
static bool has_room(const TimingSession *sampler, const Trial *trial)
{
    const DeviceInfo *device = &sampler->entrants[0]->result.run.device;
    return (double)sampler->bytes + (double)trial->bytes <=
           (double)device->memory * (device->is_gpu ? 0.9 : 0.5);
}

// Returns false for a job that does not get on beside the others. It will head the next batch.
static bool admit(TimingSession *sampler, const Job *job)
{
    Entrant *entrant = memory_alloc(1, sizeof *entrant);
    Result *result = &entrant->result.run;
    entrant->job = job;
    entrant->result.number = job->number;
    Trial *trial = start_work_on(sampler, entrant);
    trial->run = job->run;
    trial->run.programs = sampler->workbench->programs;
    trial->options = job->timing;

    bool is_alone = sampler->count == 0;
    if (trial_plan(trial, job->spec, sampler->workbench->backends, result) &&
        (is_alone || has_room(sampler, trial)) && trial_start(trial, is_alone)) {
        sampler->entrants[sampler->count++] = entrant;
        sampler->bytes += trial->bytes;
    } else if (is_alone || result->device_lost || result->status == STATUS_FAULT ||
               result->status == STATUS_TIMEOUT) {
        finish(sampler, entrant);
    } else {
        discard(entrant);
        return false;
    }
    return true;
}

static double share_done(const TimingSession *sampler)
{
    const TimingOptions *options = &sampler->options;
    double rounds = (double)sampler->rounds;
    if (options->samples || options->profile)
        return rounds / MAX_OF(options->samples, 1);
    double budget =
        (options->max_time > 0 ? options->max_time : DEFAULT_MAX_TIME) * (double)sampler->count;
    return fmax(fmin((clock_now() - sampler->start) / budget, rounds / FEWEST_SAMPLES),
                rounds / MOST_ROUNDS);
}

// All go on until the last is tight, so that all have met the same conditions.
static bool is_enough(TimingSession *sampler)
{
    if (share_done(sampler) >= 1)
        return true;
    if (sampler->options.samples || sampler->rounds < sampler->next_look ||
        sampler->rounds < FEWEST_TIGHT_ROUNDS || clock_now() - sampler->start < SHORTEST_SAMPLING)
        return false;
    sampler->next_look = sampler->rounds + sampler->rounds / 4;
    for (size_t i = 0; i < sampler->count; i++) {
        if (!trial_is_tight(&sampler->entrants[i]->trial))
            return false;
    }
    return true;
}

static bool can_go_on(const TimingSession *sampler)
{
    return !sampler->device_lost && !interrupt_signal();
}

// Gives each a turn. One that fails leaves the batch.
static void run_round(TimingSession *sampler, bool counts)
{
    // Under --hot, the others have had the cache meanwhile.
    bool warms = !counts || (sampler->options.hot && sampler->count > 1);
    size_t kept = 0;
    for (size_t i = 0; i < sampler->count; i++) {
        Entrant *entrant = sampler->entrants[i];
        if (!can_go_on(sampler) || ((!warms || trial_warm(start_work_on(sampler, entrant))) &&
                                    (!counts || trial_sample(start_work_on(sampler, entrant)))))
            sampler->entrants[kept++] = entrant;
        else
            finish(sampler, entrant);
    }
    sampler->count = kept;
    sampler->rounds += counts;
}

// So that Ctrl-C or a kill does not lose all of a long batch.
static void send_interim(const TimingSession *sampler)
{
    for (size_t i = 0; i < sampler->count; i++) {
        Entrant *entrant = sampler->entrants[i];
        JobResult interim = {entrant->job->number, .is_interim = true,
                             .timings.batch = sampler->start};
        trial_summarize(&entrant->trial, &interim.timings);
        sampler->listener->finished(sampler->listener->context, &interim);
    }
}

static void time_batch(TimingSession *sampler)
{
    double told = sampler->start = clock_now();
    double sent = told;
    while (sampler->count > 0 && can_go_on(sampler) && !is_enough(sampler)) {
        run_round(sampler, sampler->options.profile || clock_now() - sampler->start > WARM_UP);
        if (clock_now() - told > PROGRESS_INTERVAL) {
            told = clock_now();
            sampler->listener->advanced(sampler->listener->context,
                                        fmin(share_done(sampler), 1) * (double)sampler->count);
        }
        if (sampler->rounds >= FEWEST_SAMPLES && clock_now() - sent > INTERIM_INTERVAL &&
            can_go_on(sampler)) {
            send_interim(sampler);
            sent = clock_now();
        }
    }
    for (size_t i = 0; i < sampler->count; i++) {
        if (!can_go_on(sampler)) {
            discard(sampler->entrants[i]);
            continue;
        }
        trial_verify(start_work_on(sampler, sampler->entrants[i]));
        finish(sampler, sampler->entrants[i]);
    }
    sampler->count = sampler->rounds = sampler->next_look = 0;
    sampler->bytes = 0;
}

bool sampler_run(const Jobs *jobs, Workbench *workbench, const JobListener *listener)
{
    TimingSession sampler = {workbench, listener, jobs->items[0].timing,
                             .entrants = (Entrant **)memory_alloc(jobs->count, sizeof(Entrant *))};
    for (size_t next = 0; next < jobs->count && can_go_on(&sampler);) {
        while (next < jobs->count && can_go_on(&sampler) && admit(&sampler, &jobs->items[next]))
            next++;
        time_batch(&sampler);
    }
    backstop_disarm();
    free((void *)sampler.entrants);
    return !sampler.device_lost;
}
