#include "commands/bench/bench.h"

#include "base/file.h"
#include "base/outfile.h"
#include "commands/bench/measure.h"
#include "commands/bench/views.h"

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
    if (options->timing.profile && (options->timing.hot || options->baseline))
        return INVALID(error, NOWHERE, "--profile leaves the timing to the profiler; drop %s",
                       options->timing.hot ? "--hot" : "--baseline");
    if (options->baseline && options->timing.samples > 0 &&
        options->timing.samples < FEWEST_SAMPLES)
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
    if (loose > 0 && !bench->options->timing.samples && !bench->options->timing.profile)
        notes_add(notes, NOTE_INFO, NOWHERE,
                  "time ran out before %zu median%s had settled; --max-time allows more", loose,
                  plural(loose));
    unsigned asked = bench->options->timing.samples;
    if (samples > 0 && asked > 0 && asked < FEWEST_SAMPLES && !bench->options->timing.profile)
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

static void judge(Bench *bench, const Baseline *baseline)
{
    bench_rank(bench);
    note_doubts(bench);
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
    Bench bench = {.spec = spec, .options = options};
    Baseline baseline = {0};
    bool ok = check_options(options, error) && check_spec(spec, options, error) &&
              list_combinations(&bench, error) && baseline_read(&bench, &baseline, error) &&
              bench_measure(&bench, &baseline, error);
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
