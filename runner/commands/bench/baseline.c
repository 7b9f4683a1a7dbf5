#include "commands/bench/baseline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/map.h"

enum { LARGEST_BASELINE = 64 << 20 };
static const double DEFAULT_SLOWDOWN = 0.05;
#define RECORD_AGAIN "record it again with `ptxrun bench SPEC --json`"

static const char *string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

static double number_at(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? json_number_value(number) : NAN;
}

// The sign is required, as 0.05 and 5 could each mean 5%.
static bool parse_slowdown(const char *text, double *share, Error *error)
{
    char *end = NULL;
    *share = text ? strtod(text, &end) / 100 : DEFAULT_SLOWDOWN;
    return !text || (end != text && string_equals(end, "%") && *share >= 0 && isfinite(*share)) ||
           INVALID(error, NOWHERE, "--max-slowdown takes a percentage such as 5%%, not '%s'", text);
}

static bool load(Baseline *baseline, Error *error)
{
    Text bytes = {0};
    Text text = {0};
    bool ok = file_read(baseline->path, "baseline", LARGEST_BASELINE, &bytes, error) &&
              encoding_decode(baseline->path, bytes.bytes, bytes.length, &text, error);
    if (ok) {
        json_error_t problem;
        baseline->record = json_loadb(text_string(&text), text.length, 0, &problem);
        ok = baseline->record ||
             INVALID(error, ((Location){baseline->path, (unsigned)MAX_OF(problem.line, 0), 0}),
                     "the baseline is not JSON (%s); " RECORD_AGAIN, problem.text);
    }
    text_free(&bytes);
    text_free(&text);
    return ok;
}

static bool is_timed(const json_t *row)
{
    return string_equals(string_at(row, "status"), "pass");
}

static Summary stored_summary(const json_t *row)
{
    return (Summary){0, number_at(row, "median"), number_at(row, "median_low"),
                     number_at(row, "median_high"), number_at(row, "spread")};
}

static bool check_row(const json_t *rows, size_t index, Location where, Error *error)
{
    const json_t *row = json_array_get(rows, index);
    if (!is_timed(row))
        return true;
    Summary time = stored_summary(row);
    if (!(time.median > 0 && time.low >= 0 && time.high > 0 && time.spread >= 0))
        return INVALID(error, where, "row %zu of the baseline lacks its time; " RECORD_AGAIN,
                       index + 1);
    return number_at(row, "samples") >= FEWEST_SAMPLES ||
           INVALID(error, where,
                   "row %zu of the baseline has fewer than %d samples, too few to tell a slowdown "
                   "from noise; " RECORD_AGAIN,
                   index + 1, FEWEST_SAMPLES);
}

static bool check_record(const Baseline *baseline, const BenchOptions *options, Error *error)
{
    Location where = {.file = baseline->path};
    const json_t *rows = json_object_get(baseline->record, "rows");
    double schema = number_at(baseline->record, "schema");
    if (schema > JSON_SCHEMA)
        return INVALID(error, where,
                       "the baseline has schema %g, and this ptxrun reads up to %d; upgrade "
                       "ptxrun, or " RECORD_AGAIN,
                       schema, JSON_SCHEMA);
    if (!(schema >= 1) || !json_is_array(rows))
        return INVALID(error, where, "this is not the record of a benchmark; " RECORD_AGAIN);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (!check_row(rows, i, where, error))
            return false;
    }
    const char *mode = string_at(baseline->record, "mode");
    return string_equals(mode, bench_mode(options)) ||
           INVALID(error, where,
                   "the baseline was timed '%s', and this run would be '%s'; use the same flags "
                   "for both",
                   mode, bench_mode(options));
}

// Those that pin a swept var only choose rows.
static bool has_same_defines(const Baseline *baseline, const Bench *bench)
{
    const Assignments *swept = bench_swept(bench);
    json_t *ours = json_from_assignments(&bench->options->run.defines);
    json_t *theirs = json_deep_copy(json_object_get(baseline->record, "defines"));
    for (size_t i = 0; i < swept->count; i++) {
        json_object_del(ours, swept->items[i].name);
        json_object_del(theirs, swept->items[i].name);
    }
    bool same = json_equal(ours, theirs);
    json_decref(ours);
    json_decref(theirs);
    return same;
}

bool baseline_read(const Bench *bench, Baseline *baseline, Error *error)
{
    const BenchOptions *options = bench->options;
    baseline->path = options->baseline;
    if (!baseline->path)
        return !options->max_slowdown ||
               INVALID(error, NOWHERE, "--max-slowdown needs a --baseline to compare with");
    if (!parse_slowdown(options->max_slowdown, &baseline->max_slowdown, error) ||
        !load(baseline, error) || !check_record(baseline, options, error))
        return false;
    if (!has_same_defines(baseline, bench))
        notes_add(options->notes, NOTE_WARNING, (Location){.file = baseline->path},
                  "the baseline was recorded with other -D values than this run has");
    return true;
}

bool baseline_check_device(const Baseline *baseline, const DeviceInfo *device, Error *error)
{
    const char *name = string_at(json_object_get(baseline->record, "device_info"), "name");
    return !baseline->record || string_equals(name, device->name) ||
           INVALID(error, ((Location){.file = baseline->path}),
                   "the baseline is from another device, %s, and this is %s; keep a baseline for "
                   "each",
                   name, device->name);
}

// A -D that pins a swept var asks for only some of the baseline's rows.
static bool is_pinned_out(const json_t *row, const Bench *bench)
{
    const Assignments *defines = &bench->options->run.defines;
    const Assignments *swept = bench_swept(bench);
    const json_t *vars = json_object_get(row, "vars");
    for (size_t d = 0; d < defines->count; d++) {
        for (size_t s = 0; s < swept->count; s++) {
            const Assignment *var = &swept->items[s];
            if (string_equals(var->name, defines->items[d].name) &&
                !string_equals(var->value, string_at(vars, var->name)))
                return true;
        }
    }
    return false;
}

typedef struct Matching {
    Arena arena;
    Map stored;         // the baseline's timed rows, by key
    Map covered;        // the keys of this run's rows, and of combinations that failed
    const char *absent; // from the baseline
    const char *unlike; // how the first row that did other work differs
    Text regressions;
} Matching;

// The order in which vars are swept does not count. The launch "" stands for all of them.
static const char *key_of(Matching *matching, const json_t *vars, const char *launch)
{
    char *sorted = json_dumps(vars, JSON_SORT_KEYS);
    const char *key = arena_printf(&matching->arena, "%s%s", sorted ? sorted : "", launch);
    free(sorted);
    return key;
}

static const char *stored_key(Matching *matching, const json_t *row, const char *launch)
{
    return key_of(matching, json_object_get(row, "vars"), launch);
}

// Returns the key.
static const char *cover(Matching *matching, const Combination *combination, const char *launch)
{
    json_t *vars = json_from_assignments(&combination->sweep->swept);
    const char *key = key_of(matching, vars, launch);
    json_decref(vars);
    map_put(&matching->covered, &matching->arena, key, matching);
    return key;
}

static size_t count_commas(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == ',';
    return count;
}

// Whether a field says that the two rows did other work. What either lacks says nothing, and nor do
// the parameters of a kernel whose signature has changed.
static bool field_differs(const json_t *before, const json_t *now)
{
    if (!before || json_is_null(before) || json_is_null(now))
        return false;
    if (json_is_number(before) && json_is_number(now))
        return fabs(json_number_value(before) - json_number_value(now)) >
               1e-9 * fabs(json_number_value(now));
    if (json_is_string(before) && json_is_string(now) &&
        (!json_string_length(before) || !json_string_length(now) ||
         count_commas(json_string_value(before)) != count_commas(json_string_value(now))))
        return false;
    return !json_equal(before, now);
}

// NULL where the two have the same size and launch shape.
static const char *describe_unlike(Arena *arena, const json_t *stored, const Row *row,
                                   const char *name)
{
    static const char *const FIELDS[] = {"grid",  "block",        "bytes",
                                         "flops", "buffer_bytes", "integer_params"};
    const Measurement *measured = &row->measured;
    json_t *now = json_pack(
        "[o o o o o o]", json_from_dim3(measured->grid), json_from_dim3(measured->block),
        measured->bytes > 0 ? json_from_real(measured->bytes) : json_null(),
        measured->flops > 0 ? json_from_real(measured->flops) : json_null(),
        json_from_count(row->combination->total.buffer_bytes), json_from_text(measured->arguments));
    const char *unlike = NULL;
    for (size_t i = 0; !unlike && i < COUNT_OF(FIELDS); i++) {
        const json_t *before = json_object_get(stored, FIELDS[i]);
        if (!field_differs(before, json_array_get(now, i)))
            continue;
        char *then = json_dumps(before, JSON_ENCODE_ANY);
        char *here = json_dumps(json_array_get(now, i), JSON_ENCODE_ANY);
        unlike = arena_printf(arena, "%s had %s = %s, and now has %s", name, FIELDS[i], then, here);
        free(then);
        free(here);
    }
    json_decref(now);
    return unlike;
}

static void compare_row(const Baseline *baseline, Matching *matching, Row *row)
{
    const char *name =
        row_name(&matching->arena, row->measured.label, row->combination->sweep->label);
    const json_t *stored =
        map_get(&matching->stored, cover(matching, row->combination, row->measured.label));
    if (!stored) {
        matching->absent = matching->absent ? matching->absent : name;
        return;
    }
    const char *unlike = describe_unlike(&matching->arena, stored, row, name);
    if (unlike) {
        matching->unlike = matching->unlike ? matching->unlike : unlike;
        return;
    }
    Summary before = stored_summary(stored);
    row->has_baseline = true;
    row->to_baseline = ratio_of(&row->measured.time, &before, false);
    row->regressed =
        row->to_baseline.value > 1 + baseline->max_slowdown && row->to_baseline.low > 1;
    if (row->regressed)
        text_printf(&matching->regressions, "\n%s: %.1f%% slower", name,
                    100 * (row->to_baseline.value - 1));
}

static bool judge(const Baseline *baseline, Matching *matching, const Bench *bench, Error *error)
{
    Location where = {.file = baseline->path};
    if (matching->absent)
        return INVALID(error, where, "the baseline has no time for %s; " RECORD_AGAIN,
                       matching->absent);
    if (matching->unlike)
        return INVALID(error, where,
                       "the baseline is of another size or launch shape: %s\nrun with the values "
                       "that it was recorded with, or " RECORD_AGAIN,
                       matching->unlike);
    const json_t *rows = json_object_get(baseline->record, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *launch = string_at(row, "launch");
        if (is_timed(row) && !map_get(&matching->covered, stored_key(matching, row, launch)) &&
            !map_get(&matching->covered, stored_key(matching, row, "")) &&
            !is_pinned_out(row, bench))
            return INVALID(error, where,
                           "the baseline has %s, and this run does not; sweep the same values, "
                           "or " RECORD_AGAIN,
                           row_name(&matching->arena, launch, string_at(row, "combination")));
    }
    return matching->regressions.length == 0 ||
           FAIL(error, STATUS_FAIL, where, "slower than the baseline by more than %g%%%s",
                100 * baseline->max_slowdown, matching->regressions.bytes);
}

bool baseline_compare(const Baseline *baseline, Bench *bench, Error *error)
{
    if (!baseline->record)
        return true;
    Matching matching = {0};
    const json_t *rows = json_object_get(baseline->record, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (is_timed(row))
            map_put(&matching.stored, &matching.arena,
                    stored_key(&matching, row, string_at(row, "launch")), row);
    }
    EACH_COMBINATION (combination, bench) {
        if (combination->status != STATUS_PASS && combination->status != STATUS_SKIP)
            cover(&matching, combination, "");
        EACH_ROW (row, combination)
            compare_row(baseline, &matching, row);
    }
    bool ok = judge(baseline, &matching, bench, error);
    text_free(&matching.regressions);
    arena_free(&matching.arena);
    return ok;
}

void baseline_free(Baseline *baseline)
{
    json_decref(baseline->record);
    *baseline = (Baseline){0};
}
