#include "commands/bench/bench.h"

#include "base/file.h"
#include "base/outfile.h"
#include "commands/bench/tune.h"
#include "commands/bench/views.h"
#include "commands/reports.h"
#include "plan/host.h"
#include "worker/backstop.h"

static bool check_output(const char *flag, const char *path, const BenchOptions *options,
                         Error *error)
{
    if (path && options->json && string_equals(path, "-"))
        return INVALID(error, NOWHERE, "--json and %s cannot both have standard output", flag);
    return report_check_name(flag, path, error);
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
    if (options->timing.profile && (options->timing.hot || options->baseline))
        return INVALID(error, NOWHERE, "--profile leaves the timing to the profiler; drop %s",
                       options->timing.hot ? "--hot" : "--baseline");
    if (options->baseline && options->timing.samples > 0 &&
        options->timing.samples < FEWEST_SAMPLES)
        return INVALID(error, NOWHERE,
                       "--baseline needs at least %d samples to tell a slowdown from noise",
                       FEWEST_SAMPLES);
    bool has_budget = options->budget.count > 0 || options->budget.seconds > 0;
    if (has_budget && options->baseline)
        return INVALID(error, NOWHERE,
                       "a search would not try the combinations that the baseline has; drop "
                       "--budget, and pin the fastest with -D");
    if (options->timing.profile && (has_budget || options->resume))
        return INVALID(error, NOWHERE, "--profile leaves the timing to the profiler; drop %s",
                       has_budget ? "--budget" : "--resume");
    return check_sweeps(&options->sweeps, error) &&
           check_output("--csv", options->csv, options, error) &&
           check_output("--plot", options->plot, options, error);
}

// No report may replace a file that some combination reads, nor the baseline, nor the other report.
static bool check_files(Bench *bench, Error *error)
{
    const BenchOptions *options = bench->options;
    if (!options->csv && !options->plot)
        return true;
    FileLedger ledger = {0};
    RunOptions run = options->run;
    run.skip_outputs = true;
    Error left_for_the_run;
    for (size_t i = 0; i < bench->cases.count; i++) {
        FileUses uses = {0};
        run.defines = bench->cases.items[i].defines;
        files_list(bench->spec, &run, &ledger.arena, &uses);
        for (size_t k = 0; k < uses.count; k++) {
            if (!uses.items[k].is_written)
                ledger_add(&ledger, &uses.items[k], &left_for_the_run);
        }
    }
    if (options->baseline)
        ledger_add(&ledger, &(FileUse){ROLE_INPUT, false, options->baseline, NOWHERE, "--baseline"},
                   &left_for_the_run);
    bool ok = report_enter(&ledger, "--csv", options->csv, error) &&
              report_enter(&ledger, "--plot", options->plot, error);
    ledger_free(&ledger);
    return ok;
}

// Only writes that are still in the cache, or reads from it, can outrun the memory.
static void note_above_peak(const Bench *bench)
{
    double peak = bench->device.peak_bandwidth;
    double most = 0;
    EACH_COMBINATION (combination, bench) {
        EACH_ROW (row, combination)
            most = MAX_OF(most, row->measured.bytes / row->measured.time.median);
    }
    if (peak > 0 && most > peak)
        notes_add(bench->options->notes, NOTE_INFO, (Location){.file = bench->spec->path},
                  "%.0f%% of peak is more than the memory can deliver: %s, or `bytes` counts more "
                  "than the kernel moves",
                  100 * most / peak,
                  bench->options->timing.hot
                      ? "under --hot the data stays in the L2 cache"
                      : "what the kernel writes may still be in the L2 cache when it ends");
}

static void note_doubts(const Bench *bench)
{
    Notes *notes = bench->options->notes;
    size_t samples = 0;
    size_t throttled = 0;
    size_t loose = 0;
    bool searched = bench->options->budget.count > 0 || bench->options->budget.seconds > 0;
    EACH_COMBINATION (combination, bench) {
        EACH_ROW (row, combination) {
            samples += row->measured.time.count;
            throttled += row->measured.throttled;
            loose +=
                (!searched || combination->is_confirmed) && !summary_is_tight(&row->measured.time);
        }
    }
    if (throttled > 0)
        notes_add(notes, NOTE_WARNING, NOWHERE,
                  "the GPU's clocks were throttled (power or heat) in %zu of %zu samples",
                  throttled, samples);
    if (loose > 0 && !bench->is_cut_short && !bench->options->timing.samples &&
        !bench->options->timing.profile)
        notes_add(notes, NOTE_INFO, NOWHERE,
                  "time ran out before %zu median%s had settled; --max-time allows more", loose,
                  plural(loose));
    unsigned asked = bench->options->timing.samples;
    if (samples > 0 && asked > 0 && asked < FEWEST_SAMPLES && !bench->options->timing.profile)
        notes_add(notes, NOTE_WARNING, NOWHERE,
                  "with fewer than %d samples the intervals are too narrow, and a difference may "
                  "be noise",
                  FEWEST_SAMPLES);
    if (bench->lacked_room)
        notes_add(notes, NOTE_INFO, NOWHERE,
                  "the combinations did not fit the device together, so not all took turns; their "
                  "ratios are less certain");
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
    take_error_of(bench, first_failure ? first_failure : bench->combinations.items[0]);
    if (ran == 0)
        return false;
    if (count == 1)
        return FAIL(&bench->error, STATUS_FAIL, NOWHERE,
                    "the spec did not pass, so it has no time");
    return FAIL(&bench->error, STATUS_FAIL, NOWHERE,
                "%zu of %zu combinations did not pass, and %s no time", failed, count,
                failed == 1 ? "has" : "have");
}

static bool judge_warnings(Bench *bench)
{
    const Notes *notes = bench->options->notes;
    for (size_t i = 0; bench->options->run.strict && i < notes->list.count; i++) {
        const Note *note = &notes->list.items[i];
        if (note->level == NOTE_WARNING)
            return FAIL(&bench->error, STATUS_FAIL, note->where,
                        "--strict takes a warning for a failure: %s", note->message);
    }
    return true;
}

static void judge(Bench *bench, const Baseline *baseline)
{
    bench_rank(bench);
    note_doubts(bench);
    note_above_peak(bench);
    if (bench->is_cut_short) {
        bench->status = bench->error.status;
        return;
    }
    bool passed = judge_combinations(bench);
    Error error;
    if (!baseline_compare(baseline, bench, &error) &&
        (passed || bench->error.status == STATUS_FAIL)) {
        if (passed)
            bench->error = error;
        else
            error_append(&bench->error, "\n%s", error.message);
        passed = false;
    }
    bench->status = passed && judge_warnings(bench) ? STATUS_PASS : bench->error.status;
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
    text_add(&trouble.text, bench->interrupted ? bench->interrupted : "");
    if (bench->status != STATUS_PASS && !is_error_of_a_combination(bench))
        report_error(&trouble, &bench->error);
    report_to_stderr(&trouble);
}

bool bench_run(const Spec *spec, const BenchOptions *options, Status *status, Error *error)
{
    Bench bench = {.spec = spec, .options = options, .start = clock_now()};
    Baseline baseline = {0};
    bool ok = check_options(options, error) && check_spec(spec, options, error) &&
              plan_check_host_allowed(spec, &options->run, error) &&
              cases_expand(spec, &options->run.defines, &options->sweeps, &bench.arena,
                           &bench.cases, error) &&
              check_files(&bench, error) && baseline_read(&bench, &baseline, error);
    // Under a profiler the work is done in this process, and has nothing to keep.
    if (!options->timing.profile)
        interrupts_catch(true);
    ok = ok && bench_tune(&bench, &baseline, error);
    if (!ok && bench.interrupted)
        fputs(bench.interrupted, stderr);
    if (ok) {
        judge(&bench, &baseline);
        save(&bench, options->csv, bench_format_csv);
        save(&bench, options->plot, bench_format_plot);
        print(&bench);
        *status = bench.status;
    }
    EACH_COMBINATION (combination, &bench)
        json_decref(combination->error);
    baseline_free(&baseline);
    arena_free(&bench.arena);
    return ok;
}
