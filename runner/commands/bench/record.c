// A benchmark as JSON, and the same fields as CSV.
#include <string.h>

#include "commands/bench/views.h"
#include "data/csvcell.h"
#include "plan/shell.h"

// What is 0 was not stated, or the device has no such thing.
static json_t *real_or_null(double value)
{
    return value > 0 ? json_from_real(value) : json_null();
}

static json_t *json_from_ratio(Ratio ratio)
{
    return json_pack("{so so so sb}", "ratio", json_from_real(ratio.value), "low",
                     json_from_real(ratio.low), "high", json_from_real(ratio.high), "measurable",
                     ratio_is_measurable(ratio));
}

static json_t *json_from_standing(Standing standing, bool among_launches)
{
    const Row *fastest = standing.fastest;
    if (!fastest)
        return json_null();
    json_t *object = json_from_ratio(standing.ratio);
    json_put(object, "fastest",
             json_from_text(among_launches ? fastest->measured.label
                                           : fastest->combination->sweep->label));
    return object;
}

static json_t *json_from_counts(const LaunchCounts *counts)
{
    json_t *object = json_object();
    json_put(object, "instructions", json_from_count(counts->instructions));
    json_put(object, "global_bytes_read", json_from_count(counts->global_bytes_read));
    json_put(object, "global_bytes_written", json_from_count(counts->global_bytes_written));
    json_put(object, "shared_bytes_read", json_from_count(counts->shared_bytes_read));
    json_put(object, "shared_bytes_written", json_from_count(counts->shared_bytes_written));
    return object;
}

static void put_measurement(json_t *object, const Measurement *measured, const DeviceInfo *device)
{
    const Summary *time = &measured->time;
    json_put(object, "median", json_from_real(time->median));
    json_put(object, "median_low", json_from_real(time->low));
    json_put(object, "median_high", json_from_real(time->high));
    json_put(object, "spread", json_from_real(time->spread));
    json_put(object, "samples", json_from_count(time->count));
    json_put(object, "throttled_samples", json_from_count(measured->throttled));
    json_put(object, "launches_per_sample", json_from_count(measured->launches));
    json_put(object, "bytes", real_or_null(measured->bytes));
    json_put(object, "flops", real_or_null(measured->flops));
    double bandwidth = measured->bytes / time->median;
    json_put(object, "bytes_per_second", real_or_null(bandwidth));
    json_put(object, "flops_per_second", real_or_null(measured->flops / time->median));
    json_put(object, "share_of_peak_bandwidth",
             real_or_null(device->peak_bandwidth > 0 ? bandwidth / device->peak_bandwidth : 0));
    json_put(object, "grid", json_from_dim3(measured->grid));
    json_put(object, "block", json_from_dim3(measured->block));
    json_put(object, "registers",
             device->is_gpu ? json_from_count(measured->usage.registers) : json_null());
    json_put(object, "shared_bytes", json_from_count(measured->shared));
    json_put(object, "local_bytes", json_from_count(measured->usage.local));
    json_put(object, "occupancy", real_or_null(device->is_gpu ? measured->usage.occupancy : 0));
    json_put(object, "counts", device->is_gpu ? json_null() : json_from_counts(&measured->counts));
}

static json_t *json_from_total(const Combination *combination)
{
    const Total *total = &combination->total;
    json_t *object = json_object();
    json_put(object, "median", json_from_real(total->time.median));
    json_put(object, "median_low", json_from_real(total->time.low));
    json_put(object, "median_high", json_from_real(total->time.high));
    json_put(object, "launches", json_from_count(total->launches));
    json_put(object, "vs_combinations",
             combination->standing.fastest ? json_from_ratio(combination->standing.ratio)
                                           : json_null());
    return object;
}

static json_t *json_from_winners(const Bench *bench)
{
    json_t *winners = json_array();
    EACH_RANKED (combination, bench) {
        if (!combination_has_won(combination))
            continue;
        Text flags = {0};
        shell_add_defines(&flags, &combination->sweep->defines);
        json_t *object = json_object();
        json_put(object, "combination", json_from_text(combination->sweep->label));
        json_put(object, "vars", json_from_assignments(&combination->sweep->swept));
        json_put(object, "flags", json_from_text(text_string(&flags)));
        json_put(object, "total", json_from_total(combination));
        json_array_append_new(winners, object);
        text_free(&flags);
    }
    return winners;
}

// Without a row, it stands for a combination that has no time.
static json_t *json_from_row(const Bench *bench, const Combination *combination, const Row *row)
{
    json_t *object = json_object();
    json_put(object, "combination", json_from_text(combination->sweep->label));
    json_put(object, "vars", json_from_assignments(&combination->sweep->swept));
    json_put(object, "status", json_from_text(status_name(combination->status)));
    if (!row) {
        json_object_set(object, "error", combination->error);
        return object;
    }
    json_put(object, "launch", json_from_text(row->measured.label));
    json_put(object, "kernel", json_from_text(row->measured.kernel));
    put_measurement(object, &row->measured, &bench->device);
    json_put(object, "integer_params", json_from_text(row->measured.arguments));
    json_put(object, "buffer_bytes", json_from_count(combination->total.buffer_bytes));
    json_put(object, "total", json_from_total(combination));
    json_put(object, "measured_again", json_boolean(combination->is_confirmed));
    json_put(object, "vs_launches", json_from_standing(row->among_launches, true));
    json_put(object, "vs_combinations", json_from_standing(row->among_combinations, false));
    json_t *baseline = row->has_baseline ? json_from_ratio(row->to_baseline) : json_null();
    if (row->has_baseline)
        json_put(baseline, "regressed", json_boolean(row->regressed));
    json_put(object, "vs_baseline", baseline);
    return object;
}

static json_t *json_from_rows(const Bench *bench)
{
    json_t *rows = json_array();
    EACH_RANKED (combination, bench) {
        if (combination->status != STATUS_PASS)
            json_array_append_new(rows, json_from_row(bench, combination, NULL));
        EACH_ROW (row, combination)
            json_array_append_new(rows, json_from_row(bench, combination, row));
    }
    return rows;
}

static const char *clock_name(const Bench *bench)
{
    return bench->device.is_gpu ? "gpu" : "wall";
}

json_t *json_from_bench(const Bench *bench)
{
    json_t *record = json_record(bench->status, &bench->device,
                                 bench->status == STATUS_PASS ? NULL : &bench->error);
    json_put(record, "spec", json_from_text(bench->spec->path));
    json_put(record, "defines", json_from_assignments(&bench->options->run.defines));
    json_put(record, "mode", json_from_text(bench_mode(bench->options)));
    json_put(record, "clock", json_from_text(clock_name(bench)));
    json_put(record, "confidence", json_from_real(CONFIDENCE / 100.0));
    json_put(record, "combinations", json_from_count(bench->cases.count));
    json_put(record, "tried", json_from_count(bench->combinations.count));
    json_put(record, "resumed", json_from_count(bench->resumed));
    json_put(record, "fastest", json_from_winners(bench));
    json_put(record, "rows", json_from_rows(bench));
    json_put(record, "notes", json_from_notes(bench->options->notes));
    return record;
}

// After the swept vars. New ones go at the end.
static const char *const CSV_COLUMNS[] = {
    "launch",
    "kernel",
    "status",
    "clock",
    "median",
    "median_low",
    "median_high",
    "spread",
    "samples",
    "throttled_samples",
    "launches_per_sample",
    "bytes_per_second",
    "flops_per_second",
    "share_of_peak_bandwidth",
    "registers",
    "shared_bytes",
    "local_bytes",
    "occupancy",
    "vs_launches.ratio",
    "vs_launches.low",
    "vs_launches.high",
    "vs_combinations.ratio",
    "vs_combinations.low",
    "vs_combinations.high",
    "vs_baseline.ratio",
    "vs_baseline.low",
    "vs_baseline.high",
    "counts.instructions",
    "counts.global_bytes_read",
    "counts.global_bytes_written",
    "counts.shared_bytes_read",
    "counts.shared_bytes_written",
    "total.median",
};

static void add_cell(Text *out, const json_t *object, const char *path)
{
    const char *dot = strchr(path, '.');
    const json_t *value =
        dot ? json_object_get(json_object_getn(object, path, (size_t)(dot - path)), dot + 1)
            : json_object_get(object, path);
    if (json_is_string(value))
        cell_add_text(out, json_string_value(value));
    else if (json_is_integer(value))
        text_add(out, integer_format(json_integer_value(value)).text);
    else if (json_is_real(value))
        text_printf(out, "%.6g", json_real_value(value));
}

// A var that has a column's name is told apart by its place in the JSON.
static void add_var_heading(Text *out, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(CSV_COLUMNS); i++)
        text_add(out, string_equals(name, CSV_COLUMNS[i]) ? "vars." : "");
    text_printf(out, "%s,", name);
}

void bench_format_csv(const Bench *bench, Text *out)
{
    const Assignments *swept = bench_swept(bench);
    for (size_t i = 0; i < swept->count; i++)
        add_var_heading(out, swept->items[i].name);
    for (size_t i = 0; i < COUNT_OF(CSV_COLUMNS); i++)
        text_printf(out, "%s%c", CSV_COLUMNS[i], i + 1 < COUNT_OF(CSV_COLUMNS) ? ',' : '\n');

    json_t *rows = json_from_rows(bench);
    for (size_t r = 0; r < json_array_size(rows); r++) {
        json_t *row = json_array_get(rows, r);
        json_put(row, "clock", json_from_text(clock_name(bench)));
        for (size_t i = 0; i < swept->count; i++) {
            add_cell(out, json_object_get(row, "vars"), swept->items[i].name);
            text_add_char(out, ',');
        }
        for (size_t i = 0; i < COUNT_OF(CSV_COLUMNS); i++) {
            add_cell(out, row, CSV_COLUMNS[i]);
            text_add_char(out, i + 1 < COUNT_OF(CSV_COLUMNS) ? ',' : '\n');
        }
    }
    json_decref(rows);
}
