#include "worker/timing/trial.h"

#include <math.h>

#include "base/map.h"
#include "run/vacuity.h"

// The seconds that a sample of several passes may take: a short launch may stand beside long ones.
static const double LONGEST_AVERAGING = 0.01;

// What the launches of one step add up to in one pass.
typedef struct PassTotals {
    uint64_t launches;
    double seconds;
    double bytes;
    double flops;
    bool throttled;
    LaunchCounts counts;
} PassTotals;

typedef struct Timeline {
    Measurement measured; // without a label until the step has run
    PassTotals pass;
    LIST(double) timings; // one from each pass of the sample being taken
    bool throttled;       // in any of those
    LIST(double) samples;
} Timeline;

#define EACH_TIMELINE(timeline, trial)                                                             \
    for (Timeline * (timeline) = (trial)->timelines;                                               \
         (timeline) < (trial)->timelines + (trial)->session.plan.steps.count; (timeline)++)

bool trial_plan(Trial *trial, const Spec *spec, Backends *backends, Result *result)
{
    // Checking is for the run before; checked code would not be the code to time.
    trial->run.check = false;
    trial->run.no_check = true;
    trial->passes = 1;
    if (!session_plan(&trial->session, spec, &trial->run, backends, result))
        return false;
    const Plan *plan = &trial->session.plan;
    trial->timelines = ARENA_ARRAY(&trial->arena, Timeline, plan->steps.count);
    trial->whole = ARENA_NEW(&trial->arena, Timeline);
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        const Variable *variable = plan->names.variables.items[i];
        uint64_t bytes = variable->symbol ? 0 : array_bytes(&variable->array.type);
        trial->total.buffer_bytes += bytes;
        trial->bytes += bytes * (1U + variable->array.needs_old + !trial->options.hot);
    }
    return true;
}

static bool fail_trial(Trial *trial)
{
    Result *result = trial->session.result;
    result->status = result->error.status;
    result->device_lost = trial->session.storage.device->lost;
    return error_locate(&result->error, (Location){.file = trial->session.plan.spec->path});
}

static const char *integer_arguments(Trial *trial, const ReadyLaunch *ready)
{
    const LaunchStep *step = &trial->session.plan.steps.items[ready->step].launch;
    Text text = {0};
    for (size_t i = 0; i < kernel_visible_params(step->kernel); i++) {
        const Contents *contents = step->params[i];
        const Type *type = contents->type.element;
        bool is_object = false;
        for (size_t k = 0; k < step->objects.count; k++)
            is_object |= step->objects.items[k].param == i;
        if (is_object || contents->needs & NEEDS_ADDRESS || !type_is_scalar(type) ||
            contents->type.shape.rank > 0 || scalar_info(type->leaves[0].scalar)->is_real)
            continue;
        text_add(&text, text.length ? ", " : "");
        type_format_element(
            type, (const char *)ready->launch->params + step->kernel->params[i].offset, &text);
    }
    return text_finish(&text, &trial->arena);
}

static bool describe_launch(Trial *trial, const ReadyLaunch *ready, Error *error)
{
    Device *device = trial->session.storage.device;
    const Launch *launch = ready->launch;
    Measurement *measured = &trial->timelines[ready->step].measured;
    *measured = (Measurement){ready->step,
                              ready->label,
                              launch->kernel->source_name,
                              integer_arguments(trial, ready),
                              .grid = launch->grid,
                              .block = launch->block};
    bool ok = device->ops->usage(device, launch, &measured->usage, error);
    measured->shared = measured->usage.static_shared + launch->shared;
    return ok;
}

static bool time_launch(void *context, const ReadyLaunch *ready, const LaunchOutput *output,
                        Error *error)
{
    Trial *trial = context;
    Device *device = trial->session.storage.device;
    const TimingOptions *options = &trial->options;
    Timeline *timeline = &trial->timelines[ready->step];
    PassTotals *pass = &timeline->pass;
    LaunchOutput counted = {output->printed, output->faults, .counts = &pass->counts};
    Timing timing = {.cold = !options->hot && !options->profile, .no_gate = options->profile};
    Sample sample = {0};
    if ((!timeline->measured.label && !describe_launch(trial, ready, error)) ||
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
    const PassTotals *pass = &timeline->pass;
    const LaunchCounts *counts = &pass->counts;
    Measurement *measured = &timeline->measured;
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

static void keep_total(Trial *trial)
{
    Total *total = &trial->total;
    double seconds = 0;
    *total = (Total){.buffer_bytes = total->buffer_bytes};
    EACH_TIMELINE (timeline, trial) {
        seconds += timeline->pass.seconds;
        total->launches += timeline->pass.launches;
        total->bytes += timeline->pass.bytes;
        total->flops += timeline->pass.flops;
    }
    *LIST_ADD(&trial->arena, &trial->whole->timings) = seconds;
}

static void keep_sample(Trial *trial, Timeline *timeline)
{
    *LIST_ADD(&trial->arena, &timeline->samples) =
        sample_from(timeline->timings.items, timeline->timings.count);
    timeline->measured.throttled += timeline->throttled;
    timeline->timings.count = 0;
    timeline->throttled = false;
}

static bool start_pass(Trial *trial, bool restores)
{
    Plan *plan = &trial->session.plan;
    Device *device = trial->session.storage.device;
    // The time limit holds for each pass.
    plan->settings.deadline = deadline_after(trial->run.timeout);
    if (!device->ops->configure(device, &plan->settings, &trial->session.result->error) ||
        (restores && !snapshot_restore(&trial->snapshot, &trial->session.result->error)))
        return fail_trial(trial);
    return true;
}

static bool run_pass(Trial *trial)
{
    EACH_TIMELINE (timeline, trial)
        timeline->pass = (PassTotals){0};
    return start_pass(trial, !trial->options.hot) &&
           session_replay(&trial->session, &(LaunchHook){time_launch, .context = trial});
}

static bool has_expectation(const Plan *plan)
{
    for (size_t i = 0; i < plan->steps.count; i++) {
        SectionKind kind = plan->steps.items[i].kind;
        if (kind == SECTION_EXPECT || kind == SECTION_EXPECT_STDOUT)
            return true;
    }
    return false;
}

bool trial_verify(Trial *trial)
{
    Session *session = &trial->session;
    if (!has_expectation(&session->plan) || trial->options.profile)
        return true;
    if (!start_pass(trial, true))
        return false;
    // What the samples launched must not count as this pass's history.
    vacuity_close(session);
    return vacuity_open(session, &session->result->error) ? session_run(session)
                                                          : fail_trial(trial);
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
    if (trial->has_samples || !trial->session.result->device.is_gpu)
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
        keep_total(trial);
    }
    keep_sample(trial, trial->whole);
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
    SnapshotKind kind = trial->options.hot ? SNAPSHOT_NAMED
                        : is_alone         ? SNAPSHOT_FITTING
                                           : SNAPSHOT_WHOLE;
    if (!snapshot_take(&trial->snapshot, &trial->session.storage, kind,
                       &trial->session.result->error))
        return fail_trial(trial);
    return trial->options.profile || trial_warm(trial);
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

void trial_summarize(Trial *trial, Timings *timings)
{
    timings->total = trial->total;
    timings->total.time = summarize(trial->whole->samples.items, trial->whole->samples.count);
    Map uses = {0}; // of each label, which must name one row
    EACH_TIMELINE (timeline, trial) {
        Measurement *measured = &timeline->measured;
        if (timeline->samples.count == 0)
            continue;
        if (!map_get(&uses, measured->label))
            map_put(&uses, &trial->arena, measured->label, ARENA_NEW(&trial->arena, size_t));
        size_t *count = map_get(&uses, measured->label);
        if (++*count > 1)
            measured->label = arena_printf(&trial->arena, "%s #%zu", measured->label, *count);
        measured->time = summarize(timeline->samples.items, timeline->samples.count);
        *LIST_ADD(&trial->arena, &timings->launches) = *measured;
    }
}

void trial_close(Trial *trial)
{
    snapshot_free(&trial->snapshot);
    session_close(&trial->session);
    arena_free(&trial->arena);
}
