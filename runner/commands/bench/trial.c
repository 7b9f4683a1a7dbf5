#include "commands/bench/trial.h"

#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "commands/bench/news.h"

// As for `ptxrun test`: a variant that hangs must not stop the sweep.
static const double DEFAULT_TIMEOUT = 60;
// The seconds that a sample of several passes may take: a short launch may stand beside long ones.
static const double LONGEST_AVERAGING = 0.01;

// What the launches of one step add up to in one pass.
typedef struct Pass {
    uint64_t launches;
    double seconds;
    double bytes;
    double flops;
    bool throttled;
    LaunchCounts counts;
} Pass;

typedef struct Timeline {
    Row row; // without a label until the step has run
    Pass pass;
    LIST(double) timings; // one from each pass of the sample being taken
    bool throttled;       // in any of those
    LIST(double) samples;
} Timeline;

#define EACH_TIMELINE(timeline, trial)                                                             \
    for (Timeline * (timeline) = (trial)->timelines;                                               \
         (timeline) < (trial)->timelines + (trial)->session.plan.steps.count; (timeline)++)

RunOptions trial_options(const Bench *bench, const Combination *combination,
                         const Workbench *workbench)
{
    RunOptions run = bench->options->run;
    run.defines = combination->sweep->defines;
    if (run.timeout == 0)
        run.timeout = combination->sweep->test.timeout;
    if (run.timeout == 0)
        run.timeout = DEFAULT_TIMEOUT;
    run.skip_outputs = true;
    run.programs = workbench->programs;
    return run;
}

static bool restores(const Trial *trial)
{
    return !trial->bench->options->hot;
}

bool trial_plan(Trial **made, const Bench *bench, Combination *combination, Workbench *workbench)
{
    Trial *trial = *made = memory_alloc(1, sizeof *trial);
    trial->bench = bench;
    trial->combination = combination;
    trial->passes = 1;
    trial->run = trial_options(bench, combination, workbench);
    if (!session_plan(&trial->session, bench->spec, &trial->run, workbench->backends,
                      &trial->result))
        return false;
    // Checking is for the run before; checked code would not be the code to time.
    Plan *plan = &trial->session.plan;
    plan->settings.check = trial->result.checked = false;
    trial->timelines = ARENA_ARRAY(&trial->arena, Timeline, plan->steps.count);
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        const Variable *variable = plan->names.variables.items[i];
        if (!variable->symbol)
            trial->bytes += array_bytes(&variable->array.type) *
                            (1U + variable->array.needs_old + restores(trial));
    }
    return true;
}

static bool fail_trial(Trial *trial)
{
    trial->result.status = trial->result.error.status;
    trial->result.device_lost = trial->session.storage.device->lost;
    return error_locate(&trial->result.error, (Location){.file = trial->bench->spec->path});
}

static bool describe_launch(Trial *trial, const ReadyLaunch *ready, Error *error)
{
    Device *device = trial->session.storage.device;
    const Launch *launch = ready->launch;
    Row *row = &trial->timelines[ready->step].row;
    *row = (Row){trial->combination, ready->step, ready->label, launch->kernel->source_name,
                 .measured = {.grid = launch->grid, .block = launch->block}};
    bool ok = device->ops->usage(device, launch, &row->measured.usage, error);
    row->measured.shared = row->measured.usage.static_shared + launch->shared;
    return ok;
}

static bool time_launch(void *context, const ReadyLaunch *ready, const LaunchOutput *output,
                        Error *error)
{
    Trial *trial = context;
    Device *device = trial->session.storage.device;
    const BenchOptions *options = trial->bench->options;
    Timeline *timeline = &trial->timelines[ready->step];
    Pass *pass = &timeline->pass;
    LaunchOutput counted = {output->printed, output->faults, .counts = &pass->counts};
    Timing timing = {.cold = !options->hot && !options->profile, .no_gate = options->profile};
    Sample sample = {0};
    if ((!timeline->row.label && !describe_launch(trial, ready, error)) ||
        !device->ops->time(device, ready->launch, &counted, timing, &sample, error))
        return false;
    pass->launches++;
    pass->seconds += sample.seconds;
    pass->bytes += ready->bytes;
    pass->flops += ready->flops;
    pass->throttled |= sample.throttled;
    return true;
}

static void keep_pass(Trial *trial, Timeline *timeline)
{
    const Pass *pass = &timeline->pass;
    const LaunchCounts *counts = &pass->counts;
    Measurement *measured = &timeline->row.measured;
    uint64_t n = pass->launches;
    *LIST_ADD(&trial->arena, &timeline->timings) = pass->seconds / (double)n;
    timeline->throttled |= pass->throttled;
    measured->launches = n * trial->passes;
    measured->bytes = pass->bytes / (double)n;
    measured->flops = pass->flops / (double)n;
    measured->counts = (LaunchCounts){
        counts->instructions / n, counts->global_bytes_read / n, counts->global_bytes_written / n,
        counts->shared_bytes_read / n, counts->shared_bytes_written / n};
}

static void keep_sample(Trial *trial, Timeline *timeline)
{
    *LIST_ADD(&trial->arena, &timeline->samples) =
        sample_from(timeline->timings.items, timeline->timings.count);
    timeline->row.measured.throttled += timeline->throttled;
    timeline->timings.count = 0;
    timeline->throttled = false;
}

static bool replay_failed(Trial *trial)
{
    const char *label = trial->combination->sweep->label;
    notes_add(&trial->result.notes, NOTE_WARNING, (Location){.file = trial->bench->spec->path},
              "%s passed its check, but failed when it was run again%s", label[0] ? label : "it",
              restores(trial) ? "" : "; under --hot its buffers are not restored in between");
    return false;
}

static bool run_pass(Trial *trial)
{
    Plan *plan = &trial->session.plan;
    Device *device = trial->session.storage.device;
    EACH_TIMELINE (timeline, trial)
        timeline->pass = (Pass){0};
    // The time limit holds for each pass.
    plan->settings.deadline = deadline_after(trial->run.timeout);
    if (!device->ops->configure(device, &plan->settings, &trial->result.error) ||
        !snapshot_restore(&trial->snapshot, &trial->result.error))
        return fail_trial(trial);
    return session_replay(&trial->session, &(LaunchHook){time_launch, trial}) ||
           replay_failed(trial);
}

// For its shortest launch, by the pass that has just run.
static size_t passes_wanted(const Trial *trial)
{
    size_t passes = 1;
    EACH_TIMELINE (timeline, trial) {
        uint64_t n = timeline->pass.launches;
        if (n == 0)
            continue;
        size_t timings = timings_to_average(timeline->pass.seconds / (double)n);
        passes = MAX_OF(passes, (timings + n - 1) / n);
    }
    return passes;
}

// A disturbed pass is slow and asks for too few, so the most that any asks for holds.
bool trial_warm(Trial *trial)
{
    double start = clock_now();
    if (!run_pass(trial))
        return false;
    if (trial->has_samples || !trial->bench->device.is_gpu)
        return true;
    double affordable = LONGEST_AVERAGING / (clock_now() - start);
    trial->passes = MAX_OF(trial->passes, (size_t)fmin((double)passes_wanted(trial), affordable));
    return true;
}

bool trial_sample(Trial *trial)
{
    trial->has_samples = true;
    for (size_t i = 0; i < trial->passes; i++) {
        if (!run_pass(trial))
            return false;
        EACH_TIMELINE (timeline, trial) {
            if (timeline->pass.launches > 0)
                keep_pass(trial, timeline);
        }
    }
    EACH_TIMELINE (timeline, trial) {
        if (timeline->timings.count > 0)
            keep_sample(trial, timeline);
    }
    return true;
}

bool trial_start(Trial *trial, bool is_alone)
{
    if (!session_start(&trial->session))
        return false;
    if (restores(trial) &&
        !snapshot_take(&trial->snapshot, &trial->session.storage, is_alone, &trial->result.error))
        return fail_trial(trial);
    return trial->bench->options->profile || trial_warm(trial);
}

bool trial_is_tight(Trial *trial)
{
    EACH_TIMELINE (timeline, trial) {
        if (timeline->samples.count == 0)
            continue;
        Summary summary = summarize(timeline->samples.items, timeline->samples.count);
        if (!summary_is_tight(&summary))
            return false;
    }
    return true;
}

void trial_report(Trial *trial, Text *news)
{
    Map uses = {0}; // of each label, which must name one row
    EACH_TIMELINE (timeline, trial) {
        Row *row = &timeline->row;
        if (timeline->samples.count == 0)
            continue;
        if (!map_get(&uses, row->label))
            map_put(&uses, &trial->arena, row->label, ARENA_NEW(&trial->arena, size_t));
        size_t *count = map_get(&uses, row->label);
        if (++*count > 1)
            row->label = arena_printf(&trial->arena, "%s #%zu", row->label, *count);
        row->measured.time = summarize(timeline->samples.items, timeline->samples.count);
        news_add_row(news, trial->bench, row);
    }
}

void trial_free(Trial *trial)
{
    snapshot_free(&trial->snapshot);
    session_close(&trial->session);
    result_free(&trial->result);
    arena_free(&trial->arena);
    free(trial);
}
