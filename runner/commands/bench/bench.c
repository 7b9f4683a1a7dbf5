#include "commands/bench/bench.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/outfile.h"
#include "base/process.h"
#include "base/progress.h"
#include "commands/bench/baseline.h"
#include "commands/bench/news.h"
#include "commands/bench/sampler.h"
#include "commands/bench/views.h"

// The shares of one combination in the progress bar.
enum { CHECK_UNITS = 20, ALL_UNITS = 100 };

typedef struct Driver {
    Bench bench;
    Baseline baseline;
    volatile size_t *at_work; // shared with the worker
    Sampler *sampler;
    Progress *progress;
    uint64_t progress_shown;
    bool refused; // with the reason in the bench's error
    int stop_signal;
} Driver;

static bool work(void *context, size_t job, Workbench *workbench, Text *reply)
{
    (void)job;
    Driver *driver = context;
    bool can_go_on = sampler_step(driver->sampler, workbench, reply);
    news_apply(&driver->bench, reply, NULL);
    return can_go_on;
}

static double time_limit(void *context, size_t job)
{
    (void)job;
    return sampler_step_limit(&((Driver *)context)->bench);
}

static void blame_lost_worker(Driver *driver, const Error *error)
{
    Bench *bench = &driver->bench;
    Result result = {.status = error->status, .error = *error};
    error_locate(&result.error, (Location){.file = bench->spec->path});
    Text news = {0};
    news_add_result(&news, bench, &bench->combinations.items[*driver->at_work], PHASE_SETTLED,
                    &result);
    news_apply(bench, &news, NULL);
    text_free(&news);
}

// Returns whether anything is left to do.
static bool show_progress(Driver *driver)
{
    const Bench *bench = &driver->bench;
    size_t settled = 0;
    uint64_t done = (uint64_t)(bench->batch_progress * (ALL_UNITS - CHECK_UNITS));
    EACH_COMBINATION (combination, bench) {
        settled += combination->phase == PHASE_SETTLED;
        done += combination->phase == PHASE_SETTLED   ? ALL_UNITS
                : combination->phase == PHASE_CHECKED ? CHECK_UNITS
                                                      : 0;
    }
    done = MAX_OF(done, driver->progress_shown);
    progress_advance(driver->progress, done - driver->progress_shown);
    driver->progress_shown = done;
    return settled < bench->combinations.count;
}

static bool finished(void *context, size_t job, const JobOutcome *outcome)
{
    (void)job;
    Driver *driver = context;
    Bench *bench = &driver->bench;
    progress_hide(driver->progress);
    if (outcome->reply)
        news_apply(bench, outcome->reply, bench->options->notes);
    else
        blame_lost_worker(driver, outcome->error);
    driver->refused = bench->has_device &&
                      !baseline_check_device(&driver->baseline, &bench->device, &bench->error);
    return show_progress(driver) && !driver->refused;
}

// Profilers do not follow a fork. So here a fault ends the sweep, as it ends the device.
static bool work_in_this_process(Driver *driver, const Pool *pool, Error *error)
{
    Workbench workbench = {backends_create(pool->device), program_cache_create()};
    bool ok = backends_get(workbench.backends, DEVICE_ANY, pool->notes, error) != NULL;
    for (bool more = ok, alive = true; more;) {
        Text reply = {0};
        alive = alive && sampler_step(driver->sampler, &workbench, &reply);
        more = finished(driver, 0, &(JobOutcome){.reply = &reply});
        text_free(&reply);
        if (more && !alive) {
            ok = more = FAIL(error, STATUS_FAIL, NOWHERE,
                             "a combination faulted or overran, and --profile cannot go on after "
                             "that; run without it to see which");
        }
    }
    sampler_stop(driver->sampler);
    backends_free(workbench.backends);
    program_cache_free(workbench.programs);
    return ok;
}

static bool measure(Driver *driver, Error *error)
{
    Bench *bench = &driver->bench;
    void *shared =
        mmap(NULL, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return UNAVAILABLE(error, NOWHERE, "not enough host memory to start a worker");
    driver->at_work = shared;
    driver->sampler = sampler_create(bench, driver->at_work);
    // One worker, as two would disturb each other, for as many steps as it takes.
    Pool pool = {.job_count = SIZE_MAX,
                 .workers = 1,
                 .device = bench->options->device,
                 .notes = bench->options->notes,
                 .context = driver,
                 .work = work,
                 .time_limit = time_limit,
                 .finished = finished};
    if (pool.device.kind == DEVICE_ANY)
        pool.device.kind = DEVICE_GPU;
    driver->progress = progress_start("benchmarking", bench->combinations.count * ALL_UNITS);
    bool ok = bench->options->profile ? work_in_this_process(driver, &pool, error)
                                      : pool_run(&pool, &driver->stop_signal, error);
    progress_finish(driver->progress);
    free(driver->sampler);
    munmap(shared, sizeof(size_t));
    if (!ok && !bench->has_device && bench->options->device.kind == DEVICE_ANY)
        error_append(error,
                     "\nbench never falls back on the CPU device; ask for it with --device cpu");
    if (driver->refused)
        *error = bench->error;
    return ok && !driver->refused;
}

static bool check_output(const char *flag, const char *path, const BenchOptions *options,
                         Error *error)
{
    if (path && options->json && string_equals(path, "-"))
        return INVALID(error, NOWHERE, "--json and %s cannot both have standard output", flag);
    if (path && path_has_extension(path, ".ini"))
        return INVALID(error, NOWHERE, "%s would overwrite the spec '%s'; name another file", flag,
                       path);
    return !path || outfile_check_path(NULL, path, error);
}

static bool check_spec(const Spec *spec, const BenchOptions *options, Error *error)
{
    bool expects = false;
    for (size_t i = 0; i < spec->sections.count; i++) {
        const Section *section = &spec->sections.items[i];
        expects |= section->kind == SECTION_EXPECT || section->kind == SECTION_EXPECT_STDOUT;
        if (section->kind == SECTION_EXPECT_ERROR)
            return INVALID(error, section->where,
                           "a launch that must fault cannot be timed; use `ptxrun test`");
    }
    if (!expects)
        notes_add(options->notes, NOTE_INFO, (Location){.file = spec->path},
                  "there is no [expect], so a kernel that is wrong would be timed like any other");
    return true;
}

static bool check_sweeps(const Assignments *sweeps, Error *error)
{
    for (size_t i = 0; i < sweeps->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (string_equals(sweeps->items[earlier].name, sweeps->items[i].name))
                return INVALID(error, NOWHERE,
                               "--sweep names %s twice; give its values as one list",
                               sweeps->items[i].name);
        }
    }
    return true;
}

static bool check_options(const BenchOptions *options, Error *error)
{
    if (options->plot && !path_has_extension(options->plot, ".svg"))
        return INVALID(error, NOWHERE, "--plot writes SVG; give it a name that ends in .svg");
    if (options->profile && (options->hot || options->baseline))
        return INVALID(error, NOWHERE, "--profile leaves the timing to the profiler; drop %s",
                       options->hot ? "--hot" : "--baseline");
    if (options->baseline && options->samples > 0 && options->samples < FEWEST_SAMPLES)
        return INVALID(error, NOWHERE,
                       "--baseline needs at least %d samples to tell a slowdown from noise",
                       FEWEST_SAMPLES);
    return check_sweeps(&options->sweeps, error) &&
           check_output("--csv", options->csv, options, error) &&
           check_output("--plot", options->plot, options, error);
}

static bool list_combinations(Bench *bench, Error *error)
{
    Cases cases = {0};
    if (!cases_expand(bench->spec, &bench->options->run.defines, &bench->options->sweeps,
                      &bench->arena, &cases, error))
        return false;
    for (size_t i = 0; i < cases.count; i++)
        LIST_ADD(&bench->arena, &bench->combinations)->sweep = &cases.items[i];
    return cases.count > 0 || INVALID(error, NOWHERE, "the sweep has no combination to time");
}

static void note_doubts(const Bench *bench)
{
    Notes *notes = bench->options->notes;
    size_t samples = 0;
    size_t throttled = 0;
    size_t loose = 0;
    EACH_COMBINATION (combination, bench) {
        EACH_ROW (row, combination) {
            samples += row->measured.time.count;
            throttled += row->measured.throttled;
            loose += !summary_is_tight(&row->measured.time);
        }
    }
    if (throttled > 0)
        notes_add(notes, NOTE_WARNING, NOWHERE,
                  "the GPU's clocks were throttled (power or heat) in %zu of %zu samples",
                  throttled, samples);
    if (loose > 0 && !bench->options->samples && !bench->options->profile)
        notes_add(notes, NOTE_INFO, NOWHERE,
                  "time ran out before %zu median%s had settled; --max-time allows more", loose,
                  plural(loose));
    unsigned asked = bench->options->samples;
    if (samples > 0 && asked > 0 && asked < FEWEST_SAMPLES && !bench->options->profile)
        notes_add(notes, NOTE_WARNING, NOWHERE,
                  "with fewer than %d samples the intervals are too narrow, and a difference may "
                  "be noise",
                  FEWEST_SAMPLES);
    if (bench->batches > 1)
        notes_add(notes, NOTE_INFO, NOWHERE,
                  "the combinations did not all fit the device at once, so they took turns in %u "
                  "batches; ratios between batches are less certain",
                  bench->batches);
}

static void take_error_of(Bench *bench, const Combination *combination)
{
    const json_t *error = combination->error;
    const char *message = json_string_value(json_object_get(error, "message"));
    Location where = {json_string_value(json_object_get(error, "file")),
                      (unsigned)json_integer_value(json_object_get(error, "line")),
                      (unsigned)json_integer_value(json_object_get(error, "column"))};
    error_set(&bench->error, combination->status, where, "%s", message ? message : "");
}

// Where no combination could even run, that is the outcome. Otherwise any without a time fails it.
static bool judge_combinations(Bench *bench)
{
    const Combination *first_failure = NULL;
    size_t failed = 0;
    size_t skipped = 0;
    size_t ran = 0;
    EACH_COMBINATION (combination, bench) {
        Status status = combination->status;
        skipped += status == STATUS_SKIP;
        ran += status != STATUS_SKIP && status != STATUS_INVALID && status != STATUS_UNAVAILABLE;
        if (status != STATUS_PASS && status != STATUS_SKIP && failed++ == 0)
            first_failure = combination;
    }
    size_t count = bench->combinations.count;
    if (!first_failure && skipped < count)
        return true;
    take_error_of(bench, first_failure ? first_failure : bench->combinations.items);
    if (ran == 0)
        return false;
    if (count == 1)
        return FAIL(&bench->error, STATUS_FAIL, NOWHERE,
                    "the spec did not pass, so it has no time");
    return FAIL(&bench->error, STATUS_FAIL, NOWHERE,
                "%zu of %zu combinations did not pass, and %s no time", failed, count,
                failed == 1 ? "has" : "have");
}

static void judge(Driver *driver)
{
    Bench *bench = &driver->bench;
    bench_rank(bench);
    note_doubts(bench);
    bool passed = judge_combinations(bench);
    Error error;
    if (!baseline_compare(&driver->baseline, bench, &error) &&
        (passed || bench->error.status == STATUS_FAIL)) {
        if (passed)
            bench->error = error;
        else
            error_append(&bench->error, "\n%s", error.message);
        passed = false;
    }
    bench->status = passed ? STATUS_PASS : bench->error.status;
}

// Also where nothing has a time, or the file of an earlier run would pass for this one's.
static void save(Bench *bench, const char *path, void (*format)(const Bench *, Text *))
{
    if (!path)
        return;
    Text text = {0};
    format(bench, &text);
    if (!outfile_save(NULL, path, text.bytes, text.length, &bench->error))
        bench->status = bench->error.status;
    text_free(&text);
}

// As it is where nothing could run.
static bool is_error_of_a_combination(const Bench *bench)
{
    EACH_COMBINATION (combination, bench) {
        const char *message = json_string_value(json_object_get(combination->error, "message"));
        if (message && string_equals(message, bench->error.message))
            return true;
    }
    return false;
}

static void print(Bench *bench)
{
    const BenchOptions *options = bench->options;
    Report report = {.coloured = stream_takes_colour(stdout)};
    if (options->json)
        json_format(json_from_bench(bench), &report.text);
    else if (!options->csv || !string_equals(options->csv, "-"))
        bench_add_table(&report, bench);
    if (!report_to_stdout(&report, &bench->error))
        bench->status = bench->error.status;

    Report trouble = {.coloured = stream_takes_colour(stderr)};
    bench_add_failures(&trouble, bench);
    if (bench->status != STATUS_PASS && !is_error_of_a_combination(bench))
        report_error(&trouble, &bench->error);
    report_to_stderr(&trouble);
}

bool bench_run(const Spec *spec, const BenchOptions *options, Status *status, Error *error)
{
    Driver driver = {.bench = {.spec = spec, .options = options}};
    Bench *bench = &driver.bench;
    bool ok = check_options(options, error) && check_spec(spec, options, error) &&
              list_combinations(bench, error) && baseline_read(bench, &driver.baseline, error) &&
              measure(&driver, error);
    if (driver.stop_signal)
        process_die_of(driver.stop_signal);
    if (ok) {
        judge(&driver);
        save(bench, options->csv, bench_format_csv);
        save(bench, options->plot, bench_format_plot);
        print(bench);
        *status = bench->status;
    }
    EACH_COMBINATION (combination, bench)
        json_decref(combination->error);
    baseline_free(&driver.baseline);
    arena_free(&bench->arena);
    return ok;
}
