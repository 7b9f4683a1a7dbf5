#include "commands/bench/measure.h"

#include <math.h>

#include "worker/backstop.h"

enum { PROGRESS_UNITS = 10000, MOST_TOGETHER = 256 };
// As for `ptxrun test`: a variant that hangs must not stop the sweep.
static const double DEFAULT_TIMEOUT = 60;

static void describe_job(void *context, size_t number, Job *job)
{
    const Measurer *measurer = context;
    const BenchOptions *options = measurer->bench->options;
    const Case *sweep = measurer->queue.items[number]->sweep;
    *job = (Job){measurer->kind, measurer->bench->spec, options->run, .most_printed = 1,
                 .timing = measurer->timing};
    job->run.defines = sweep->defines;
    job->run.skip_outputs = true;
    job->run.host_memo = measurer->host_memo;
    job->run.no_check |= options->timing.profile; // or it would profile the checking copy too
    if (job->run.timeout == 0)
        job->run.timeout = sweep->test.timeout > 0 ? sweep->test.timeout : DEFAULT_TIMEOUT;
}

static void show_progress(void *context, double jobs)
{
    Measurer *measurer = context;
    Deadline budget = measurer->budget;
    double share = fmax((measurer->done + jobs) / (double)measurer->planned,
                        budget.seconds > 0 ? (clock_now() - budget.start) / budget.seconds : 0);
    uint64_t units = MAX_OF((uint64_t)(fmin(share, 1) * PROGRESS_UNITS), measurer->shown);
    progress_advance(measurer->progress, units - measurer->shown);
    measurer->shown = units;
}

static void refuse_untimable(const Bench *bench, Result *result)
{
    if (result->status != STATUS_PASS || (result->launches > 0 && !result->read_stdin))
        return;
    result->status = STATUS_INVALID;
    error_set(&result->error, STATUS_INVALID, (Location){.file = bench->spec->path},
              result->read_stdin ? "bench reads its data more than once, so not from standard "
                                   "input; save it to a file"
                                 : "no kernel is launched, so there is nothing to time");
}

static void keep_failure(Measurer *measurer, Combination *combination, const Result *result)
{
    Bench *bench = measurer->bench;
    Report findings = {.spec = bench->spec, .verbosity = VERBOSITY_QUIET};
    report_findings(&findings, result);
    if (measurer->kind == JOB_TIME)
        text_printf(&findings.text,
                    "it passed its first check, and failed during or after timing%s\n",
                    measurer->timing.hot ? "; under --hot its buffers are not restored between "
                                           "samples, nor its __device__ variables"
                                         : "");
    combination->status = result->status;
    combination->findings = text_finish(&findings.text, &bench->arena);
    combination->error = json_from_result_error(result);
}

static void keep_timings(Bench *bench, Combination *combination, const Timings *timings)
{
    combination->batch = timings->batch;
    combination->total = timings->total;
    for (size_t i = 0; i < timings->launches.count; i++) {
        Measurement measured = timings->launches.items[i];
        measured.label = arena_string(&bench->arena, measured.label);
        measured.kernel = arena_string(&bench->arena, measured.kernel);
        measured.arguments = arena_string(&bench->arena, measured.arguments);
        *LIST_ADD(&bench->arena, &combination->rows) = (Row){combination, .measured = measured};
    }
}

static void keep_notes(Measurer *measurer, const Notes *notes)
{
    progress_hide(measurer->progress);
    for (size_t i = 0; i < notes->list.count; i++) {
        const Note *note = &notes->list.items[i];
        notes_add(measurer->bench->options->notes, note->level, note->where, "%s", note->message);
    }
}

// A time or a failure, in the place of any earlier time.
static void keep_outcome(Measurer *measurer, Combination *combination, const JobResult *result)
{
    combination->is_tried = true;
    combination->rows.count = 0;
    if (result->run.status == STATUS_PASS)
        keep_timings(measurer->bench, combination, &result->timings);
    else
        keep_failure(measurer, combination, &result->run);
}

static void keep_interrupted(Bench *bench, const Combination *combination, Result *result)
{
    Report findings = {.spec = bench->spec, .verbosity = VERBOSITY_QUIET};
    const char *label = combination->sweep->label;
    result->status = result->error.status = STATUS_FAIL;
    if (*label)
        error_prepend(&result->error, "%s: ", label);
    report_findings(&findings, result);
    bench->interrupted = text_finish(&findings.text, &bench->arena);
}

// Want of memory may pass, and --samples is a promise that an interim result has not kept yet.
static bool is_worth_keeping(const Measurer *measurer, const JobResult *result)
{
    Status status = result->run.status;
    if (!measurer->journal || status == STATUS_UNAVAILABLE || measurer->kind == JOB_COMPILE)
        return false;
    return status != STATUS_PASS ||
           (!measurer->is_confirming && !(result->is_interim && measurer->timing.samples));
}

static bool take_result(void *context, JobResult *result)
{
    Measurer *measurer = context;
    Combination *combination = measurer->queue.items[result->number];
    Result *run = &result->run;
    keep_notes(measurer, &run->notes);
    if (result->is_interrupted) {
        keep_interrupted(measurer->bench, combination, run);
        return true;
    }
    if (measurer->kind == JOB_COMPILE) {
        combination->code_digest = result->code_digest;
        if (run->status == STATUS_PASS)
            return !deadline_passed(measurer->budget);
    } else if (measurer->kind == JOB_RUN) {
        refuse_untimable(measurer->bench, run);
        if (run->status == STATUS_PASS) {
            measurer->sampling_ahead +=
                MAX_OF(measurer->timing.samples, FEWEST_SAMPLES) * run->launch_seconds;
            return true;
        }
    } else if (result->is_interim && measurer->is_confirming) {
        return true;
    }

    keep_outcome(measurer, combination, result);
    if (is_worth_keeping(measurer, result))
        journal_put(measurer->journal, combination, result);
    if (result->is_interim)
        return true;
    combination->is_confirmed = measurer->is_confirming;
    combination->is_passed_over = false;
    if (measurer->kind == JOB_TIME && run->status == STATUS_PASS) {
        measurer->bench->lacked_room |=
            measurer->batch > 0 && combination->batch != measurer->batch;
        measurer->batch = combination->batch;
    }
    measurer->done += !measurer->is_confirming;
    show_progress(measurer, 0);
    return true;
}

// For those of so many combinations that have not failed.
static JobQueue queue_jobs(Measurer *measurer, JobKind kind, Combination *const *combinations,
                           size_t count)
{
    measurer->kind = kind;
    measurer->batch = 0;
    measurer->queue.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (combinations[i]->status == STATUS_PASS)
            *LIST_ADD(&measurer->bench->arena, &measurer->queue) = combinations[i];
    }
    return (JobQueue){measurer->queue.count,
                      measurer,
                      describe_job,
                      take_result,
                      kind == JOB_TIME ? MOST_TOGETHER : 1,
                      show_progress};
}

static bool run_jobs(Measurer *measurer, JobKind kind, Combination *const *combinations,
                     size_t count, Error *error)
{
    JobQueue jobs = queue_jobs(measurer, kind, combinations, count);
    return jobs.count == 0 || interrupt_signal() || pool_run(measurer->pool, &jobs, error);
}

static void compile(Measurer *measurer, const Combinations *combinations)
{
    JobQueue jobs = queue_jobs(measurer, JOB_COMPILE, combinations->items, combinations->count);
    if (measurer->precompiler)
        precompile(measurer->precompiler, &jobs);
}

// However short the budget, one combination is tried.
static bool has_time(const Measurer *measurer, size_t in_batch)
{
    Deadline budget = measurer->budget;
    budget.start -= in_batch > 0 ? measurer->sampling_ahead : 0;
    return !deadline_passed(budget) || (measurer->done == 0 && in_batch == 0);
}

bool measurer_try(Measurer *measurer, const Combinations *chosen, Error *error)
{
    compile(measurer, chosen);
    bool ok = true;
    for (size_t next = 0;
         ok && next < chosen->count && !interrupt_signal() && has_time(measurer, 0);) {
        size_t first = next;
        measurer->sampling_ahead = 0;
        do
            ok = run_jobs(measurer, JOB_RUN, chosen->items + next++, 1, error);
        while (ok && next < MIN_OF(first + BATCH_SIZE, chosen->count) &&
               has_time(measurer, next - first));
        ok = ok && run_jobs(measurer, JOB_TIME, chosen->items + first, next - first, error);
    }
    return ok;
}

bool measurer_confirm(Measurer *measurer, const Combinations *leaders, Error *error)
{
    measurer->is_confirming = true;
    return run_jobs(measurer, JOB_TIME, leaders->items, leaders->count, error);
}

void measurer_resume(Measurer *measurer, const Combinations *all)
{
    Bench *bench = measurer->bench;
    Combinations known = {0};
    for (size_t i = 0; measurer->journal && i < all->count; i++) {
        if (journal_has(measurer->journal, all->items[i]))
            *LIST_ADD(&bench->arena, &known) = all->items[i];
    }
    compile(measurer, &known);
    for (size_t i = 0; i < known.count; i++) {
        JobResult result = {0};
        if (journal_get(measurer->journal, known.items[i], &result)) {
            keep_notes(measurer, &result.run.notes);
            keep_outcome(measurer, known.items[i], &result);
            bench->resumed++;
            measurer->done++;
        }
        result_free(&result.run);
    }
    Notes *notes = bench->options->notes;
    if (known.count == 0)
        notes_add(notes, NOTE_INFO, NOWHERE,
                  "there is nothing to resume for this spec with this device and these flags");
    if (bench->resumed > 0)
        notes_add(notes, NOTE_INFO, NOWHERE, "going on from %zu earlier result%s", bench->resumed,
                  plural(bench->resumed));
    size_t stale = known.count - bench->resumed;
    if (stale > 0 && !interrupt_signal())
        notes_add(notes, NOTE_INFO, NOWHERE,
                  "not using %zu earlier result%s: the module, the spec, its data, the device or "
                  "ptxrun has changed since",
                  stale, plural(stale));
}

bool measurer_open(Measurer *measurer, size_t planned, Error *error)
{
    Bench *bench = measurer->bench;
    const BenchOptions *options = bench->options;
    // One worker, as two would disturb each other.
    PoolOptions pool = {1, options->device, options->timing.profile, .notes = options->notes};
    if (pool.device.kind == DEVICE_ANY)
        pool.device.kind = DEVICE_GPU;
    measurer->pool = pool_create(&pool);
    measurer->host_memo = host_memo_create();
    measurer->planned = planned;
    const DeviceInfo *device = pool_device(measurer->pool, 1, error);
    if (!device) {
        if (options->device.kind == DEVICE_ANY && !interrupt_signal())
            error_append(
                error, "\nbench never falls back on the CPU device; ask for it with --device cpu");
        return false;
    }
    bench->device = *device;
    if (bench->cases.count > 1 && !options->timing.profile) {
        measurer->precompiler = precompiler_create(measurer->pool, &bench->device);
        measurer->journal = journal_open(bench);
    }
    measurer->progress = progress_start("benchmarking", PROGRESS_UNITS);
    return true;
}

void measurer_close(Measurer *measurer, bool is_finished)
{
    progress_finish(measurer->progress);
    if (measurer->journal)
        journal_close(measurer->journal, is_finished);
    precompiler_free(measurer->precompiler);
    pool_free(measurer->pool);
    host_memo_free(measurer->host_memo);
}
