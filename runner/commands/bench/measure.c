#include "commands/bench/measure.h"

#include "base/progress.h"
#include "worker/backstop.h"
#include "worker/pool.h"

// The shares of one combination in the progress bar.
enum { CHECK_UNITS = 20, TIME_UNITS = 80, MOST_TOGETHER = 256 };
// As for `ptxrun test`: a variant that hangs must not stop the sweep.
static const double DEFAULT_TIMEOUT = 60;

typedef struct Measurer {
    Bench *bench;
    Pool *pool;
    HostMemo host_memo;
    JobKind kind;
    LIST(Combination *) queue;
    double latest_batch;
    Progress *progress;
    uint64_t units_done;
    uint64_t units_shown;
} Measurer;

static void describe_job(void *context, size_t number, Job *job)
{
    const Measurer *measurer = context;
    const BenchOptions *options = measurer->bench->options;
    const Case *sweep = measurer->queue.items[number]->sweep;
    *job = (Job){measurer->kind, measurer->bench->spec, options->run, .most_printed = 1,
                 .timing = options->timing};
    job->run.defines = sweep->defines;
    job->run.skip_outputs = true;
    job->run.host_memo = measurer->host_memo;
    if (job->run.timeout == 0)
        job->run.timeout = sweep->test.timeout > 0 ? sweep->test.timeout : DEFAULT_TIMEOUT;
}

static void show_progress(void *context, double jobs)
{
    Measurer *measurer = context;
    uint64_t units = measurer->units_done + (uint64_t)(jobs * TIME_UNITS);
    units = MAX_OF(units, measurer->units_shown);
    progress_advance(measurer->progress, units - measurer->units_shown);
    measurer->units_shown = units;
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

static void keep_failure(Bench *bench, Combination *combination, const Result *result)
{
    Report findings = {.spec = bench->spec, .verbosity = VERBOSITY_QUIET};
    report_findings(&findings, result);
    combination->status = result->status;
    combination->findings = text_finish(&findings.text, &bench->arena);
    combination->error = json_from_result_error(result);
}

static void keep_timings(Bench *bench, Combination *combination, const Timings *timings)
{
    combination->batch = timings->batch;
    for (size_t i = 0; i < timings->launches.count; i++) {
        Measurement measured = timings->launches.items[i];
        measured.label = arena_string(&bench->arena, measured.label);
        measured.kernel = arena_string(&bench->arena, measured.kernel);
        *LIST_ADD(&bench->arena, &combination->rows) = (Row){combination, .measured = measured};
    }
}

static bool take_result(void *context, JobResult *result)
{
    Measurer *measurer = context;
    Bench *bench = measurer->bench;
    Combination *combination = measurer->queue.items[result->number];
    Result *run = &result->run;
    progress_hide(measurer->progress);
    for (size_t i = 0; i < run->notes.list.count; i++) {
        const Note *note = &run->notes.list.items[i];
        notes_add(bench->options->notes, note->level, note->where, "%s", note->message);
    }
    if (measurer->kind == JOB_RUN)
        refuse_untimable(bench, run);
    else if (run->status != STATUS_PASS)
        notes_add(bench->options->notes, NOTE_WARNING, (Location){.file = bench->spec->path},
                  "%s passed its check, but failed when it was run again%s",
                  *combination->sweep->label ? combination->sweep->label : "it",
                  bench->options->timing.hot
                      ? "; under --hot its buffers are not restored in between"
                      : "");

    if (run->status != STATUS_PASS) {
        keep_failure(bench, combination, run);
    } else if (measurer->kind == JOB_TIME) {
        keep_timings(bench, combination, &result->timings);
        bench->batches += combination->batch != measurer->latest_batch;
        measurer->latest_batch = combination->batch;
    }
    measurer->units_done += measurer->kind == JOB_TIME   ? TIME_UNITS
                            : run->status == STATUS_PASS ? CHECK_UNITS
                                                         : CHECK_UNITS + TIME_UNITS;
    show_progress(measurer, 0);
    return true;
}

// Does a job of this kind for each combination that has not failed.
static bool run_jobs(Measurer *measurer, JobKind kind, Error *error)
{
    Bench *bench = measurer->bench;
    measurer->kind = kind;
    measurer->queue.count = 0;
    EACH_COMBINATION (combination, bench) {
        if (combination->status == STATUS_PASS)
            *LIST_ADD(&bench->arena, &measurer->queue) = combination;
    }
    JobQueue jobs = {measurer->queue.count,
                     measurer,
                     describe_job,
                     take_result,
                     kind == JOB_TIME ? MOST_TOGETHER : 1,
                     show_progress};
    return pool_run(measurer->pool, &jobs, error);
}

static bool open_device(Measurer *measurer, Error *error)
{
    Bench *bench = measurer->bench;
    const DeviceInfo *device = pool_device(measurer->pool, error);
    if (device)
        bench->device = *device;
    else if (bench->options->device.kind == DEVICE_ANY && !interrupt_signal())
        error_append(error,
                     "\nbench never falls back on the CPU device; ask for it with --device cpu");
    return device != NULL;
}

bool bench_measure(Bench *bench, const Baseline *baseline, Error *error)
{
    const BenchOptions *options = bench->options;
    // One worker, as two would disturb each other.
    PoolOptions pool = {1, options->device, options->timing.profile, .notes = options->notes};
    if (pool.device.kind == DEVICE_ANY)
        pool.device.kind = DEVICE_GPU;
    Measurer measurer = {
        .bench = bench, .pool = pool_create(&pool), .host_memo = host_memo_create()};
    measurer.progress =
        progress_start("benchmarking", bench->combinations.count * (CHECK_UNITS + TIME_UNITS));
    bool ok = open_device(&measurer, error) &&
              baseline_check_device(baseline, &bench->device, error) &&
              run_jobs(&measurer, JOB_RUN, error) && run_jobs(&measurer, JOB_TIME, error);
    progress_finish(measurer.progress);
    pool_free(measurer.pool);
    host_memo_free(measurer.host_memo);
    return ok;
}
