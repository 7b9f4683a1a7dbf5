// A benchmark as a table for people.
#include <math.h>
#include <string.h>

#include "base/encoding.h"
#include "base/map.h"
#include "commands/bench/views.h"
#include "plan/shell.h"

TimeUnit time_unit(double seconds)
{
    return seconds < 1e-3 ? (TimeUnit){"us", 1e-6}
           : seconds < 1  ? (TimeUnit){"ms", 1e-3}
                          : (TimeUnit){"s", 1};
}

// A column that stays empty is left out.
typedef enum ColumnId {
    COLUMN_LAUNCH,
    COLUMN_CALLS,
    COLUMN_MEDIAN,
    COLUMN_SPREAD,
    COLUMN_SAMPLES,
    COLUMN_BANDWIDTH,
    COLUMN_PEAK,
    COLUMN_FLOPS,
    COLUMN_REGISTERS,
    COLUMN_SHARED,
    COLUMN_LOCAL,
    COLUMN_OCCUPANCY,
    COLUMN_INSTRUCTIONS,
    COLUMN_GLOBAL_TRAFFIC,
    COLUMN_SHARED_TRAFFIC,
    COLUMN_VS_LAUNCHES,
    COLUMN_VS_COMBINATIONS,
    COLUMN_VS_BASELINE,
    COLUMN_COUNT,
} ColumnId;

static const char *const HEADINGS[COLUMN_COUNT] = {
    [COLUMN_LAUNCH] = "launch",
    [COLUMN_CALLS] = "calls",
    [COLUMN_MEDIAN] = "median",
    [COLUMN_SPREAD] = "spread",
    [COLUMN_SAMPLES] = "samples",
    [COLUMN_BANDWIDTH] = "GB/s",
    [COLUMN_PEAK] = "peak",
    [COLUMN_FLOPS] = "GFLOP/s",
    [COLUMN_REGISTERS] = "regs",
    [COLUMN_SHARED] = "shared",
    [COLUMN_LOCAL] = "local",
    [COLUMN_OCCUPANCY] = "occupancy",
    [COLUMN_INSTRUCTIONS] = "instructions",
    [COLUMN_GLOBAL_TRAFFIC] = "global r/w",
    [COLUMN_SHARED_TRAFFIC] = "shared r/w",
    [COLUMN_VS_LAUNCHES] = "vs fastest launch",
    [COLUMN_VS_COMBINATIONS] = "vs fastest",
    [COLUMN_VS_BASELINE] = "vs baseline",
};

// Each line has a cell for each swept var, then those of ColumnId; NULL is empty.
typedef struct TextGrid {
    Arena arena;
    size_t vars;
    LIST(const char **) lines;
} TextGrid;

static const char **add_line(TextGrid *grid)
{
    const char **cells = ARENA_ARRAY(&grid->arena, const char *, grid->vars + COLUMN_COUNT);
    *LIST_ADD(&grid->arena, &grid->lines) = cells;
    return cells;
}

static const char *printable(TextGrid *grid, const char *string)
{
    Text text = {0};
    encoding_add_printable(&text, string, strlen(string));
    return text_finish(&text, &grid->arena);
}

// To four digits, without an exponent.
static const char *figure(Arena *arena, double value)
{
    return value > 0
               ? arena_printf(arena, "%.*f", (int)fmin(fmax(3 - floor(log10(value)), 0), 6), value)
               : NULL;
}

static const char *percent(Arena *arena, double share)
{
    return share > 0 ? arena_printf(arena, "%.0f%%", 100 * share) : NULL;
}

static const char *ratio_text(Arena *arena, Ratio ratio)
{
    if (!ratio_is_measurable(ratio))
        return "no measurable difference";
    int digits = ratio.value < 1.1 ? 3 : ratio.value < 100 ? 2 : 0;
    return arena_printf(arena, "%.*fx (%.*f to %.*f)", digits, ratio.value, digits, ratio.low,
                        digits, ratio.high);
}

static const char *standing_text(Arena *arena, const Row *row, Standing standing)
{
    if (!standing.fastest)
        return NULL;
    return standing.fastest == row ? "fastest" : ratio_text(arena, standing.ratio);
}

static const char *traffic(Arena *arena, uint64_t read, uint64_t written)
{
    return read || written
               ? arena_printf(arena, "%s / %s", byte_size(read).text, byte_size(written).text)
               : NULL;
}

static void fill_device_cells(Arena *arena, const DeviceInfo *device, const Measurement *measured,
                              const char **cells)
{
    const LaunchCounts *counts = &measured->counts;
    if (!device->is_gpu) {
        cells[COLUMN_INSTRUCTIONS] = arena_string(arena, integer_format(counts->instructions).text);
        cells[COLUMN_GLOBAL_TRAFFIC] =
            traffic(arena, counts->global_bytes_read, counts->global_bytes_written);
        cells[COLUMN_SHARED_TRAFFIC] =
            traffic(arena, counts->shared_bytes_read, counts->shared_bytes_written);
        return;
    }
    if (device->peak_bandwidth > 0)
        cells[COLUMN_PEAK] =
            percent(arena, measured->bytes / measured->time.median / device->peak_bandwidth);
    cells[COLUMN_REGISTERS] = arena_printf(arena, "%u", measured->usage.registers);
    cells[COLUMN_SHARED] = arena_string(arena, integer_format(measured->shared).text);
    cells[COLUMN_LOCAL] = arena_string(arena, integer_format(measured->usage.local).text);
    cells[COLUMN_OCCUPANCY] = percent(arena, measured->usage.occupancy);
}

static const char *time_text(Arena *arena, double seconds)
{
    TimeUnit unit = time_unit(seconds);
    return arena_printf(arena, "%s %s", seconds > 0 ? figure(arena, seconds / unit.seconds) : "0",
                        unit.name);
}

static void fill_time_cells(Arena *arena, const Summary *time, double bytes, double flops,
                            const char **cells)
{
    cells[COLUMN_MEDIAN] = time_text(arena, time->median);
    cells[COLUMN_SPREAD] =
        time->count > 1 ? arena_printf(arena, "%.1f%%", 100 * time->spread) : NULL;
    cells[COLUMN_SAMPLES] = arena_printf(arena, "%zu", time->count);
    cells[COLUMN_BANDWIDTH] = figure(arena, bytes / time->median / 1e9);
    cells[COLUMN_FLOPS] = figure(arena, flops / time->median / 1e9);
}

static void fill_total_cells(Arena *arena, const Combination *combination, const char **cells)
{
    const Total *total = &combination->total;
    TotalStanding standing = combination->standing;
    cells[COLUMN_LAUNCH] = "(total)";
    fill_time_cells(arena, &total->time, total->bytes, total->flops, cells);
    if (standing.fastest && total->time.count > 1)
        cells[COLUMN_VS_COMBINATIONS] =
            standing.fastest == combination ? "fastest" : ratio_text(arena, standing.ratio);
}

static void fill_cells(TextGrid *grid, const Bench *bench, const Row *row, const char **cells)
{
    Arena *arena = &grid->arena;
    const Measurement *measured = &row->measured;
    cells[COLUMN_LAUNCH] = printable(grid, row->measured.label);
    if (measured->launches > 1)
        cells[COLUMN_CALLS] = arena_string(arena, integer_format(measured->launches).text);
    fill_time_cells(arena, &measured->time, measured->bytes, measured->flops, cells);
    fill_device_cells(arena, &bench->device, measured, cells);
    cells[COLUMN_VS_LAUNCHES] = standing_text(arena, row, row->among_launches);
    cells[COLUMN_VS_COMBINATIONS] = standing_text(arena, row, row->among_combinations);
    if (row->has_baseline)
        cells[COLUMN_VS_BASELINE] = arena_printf(arena, "%s%s", ratio_text(arena, row->to_baseline),
                                                 row->regressed ? " REGRESSED" : "");
}

// Returns the cells after the vars.
static const char **add_combination_line(TextGrid *grid, const Combination *combination)
{
    const char **cells = add_line(grid);
    for (size_t i = 0; i < grid->vars; i++)
        cells[i] = printable(grid, combination->sweep->swept.items[i].value);
    return cells + grid->vars;
}

static void fill_grid(TextGrid *grid, const Bench *bench)
{
    const Assignments *swept = bench_swept(bench);
    grid->vars = swept->count;
    const char **headings = add_line(grid);
    for (size_t i = 0; i < grid->vars + COLUMN_COUNT; i++)
        headings[i] = i < grid->vars ? swept->items[i].name : HEADINGS[i - grid->vars];
    EACH_RANKED (combination, bench) {
        if (combination->status != STATUS_PASS)
            add_combination_line(grid, combination)[COLUMN_MEDIAN] =
                combination->status == STATUS_FAIL ? "wrong" : status_name(combination->status);
        EACH_ROW (row, combination)
            fill_cells(grid, bench, row, add_combination_line(grid, combination));
        if (combination->rows.count > 0 && combination->total.launches > 1)
            fill_total_cells(&grid->arena, combination, add_combination_line(grid, combination));
    }
}

static void add_grid(Report *report, TextGrid *grid)
{
    size_t columns = grid->vars + COLUMN_COUNT;
    size_t *widths = ARENA_ARRAY(&grid->arena, size_t, columns);
    for (size_t line = 1; line < grid->lines.count; line++) {
        for (size_t c = 0; c < columns; c++) {
            const char *cell = grid->lines.items[line][c];
            if (cell)
                widths[c] =
                    MAX_OF(MAX_OF(widths[c], utf8_length(cell)), strlen(grid->lines.items[0][c]));
        }
    }
    Text *out = &report->text;
    for (size_t line = 0; line < grid->lines.count; line++) {
        for (size_t c = 0; c < columns; c++) {
            const char *cell = grid->lines.items[line][c] ? grid->lines.items[line][c] : "";
            if (widths[c] == 0)
                continue;
            int padding = (int)(widths[c] - utf8_length(cell));
            bool is_number = c > grid->vars + COLUMN_LAUNCH && c < grid->vars + COLUMN_VS_LAUNCHES;
            text_printf(out, "%*s%s%*s  ", is_number ? padding : 0, "", cell,
                        is_number ? 0 : padding, "");
        }
        while (out->bytes[out->length - 1] == ' ')
            text_truncate(out, out->length - 1);
        text_add_char(out, '\n');
    }
}

static void add_heading(Report *report, const Bench *bench)
{
    const BenchOptions *options = bench->options;
    report_add(report, bench->spec->path);
    text_printf(&report->text, " on %s (", bench->device.id);
    report_add(report, bench->device.name);
    text_printf(&report->text, "), %s\n\n",
                !bench->device.is_gpu     ? "wall time of the interpreter, not GPU time"
                : options->timing.profile ? "for a profiler: times include its overhead"
                : options->timing.hot     ? "hot: back to back"
                                          : "cold: cache flushed, buffers restored");
}

static void add_winners(Report *report, const Bench *bench, Arena *arena)
{
    Text lines = {0};
    size_t tried = bench->combinations.count;
    if (tried < bench->cases.count)
        text_printf(&lines, "tried %zu of %zu combinations\n", tried, bench->cases.count);
    for (size_t i = 0; i < bench->ranking.count; i++) {
        const Combination *combination = bench->ranking.items[i];
        if (!combination_has_won(combination))
            continue;
        size_t ties = 0;
        for (size_t k = i + 1;
             k < bench->ranking.count && bench->ranking.items[k]->sorts_with == combination; k++)
            ties += !ratio_is_measurable(bench->ranking.items[k]->standing.ratio);
        text_printf(&lines, "fastest, at %s", time_text(arena, combination->total.time.median));
        if (ties > 0)
            text_printf(&lines, " (with %zu more at no measurable distance)", ties);
        text_add_char(&lines, ':');
        shell_add_defines(&lines, &combination->sweep->defines);
        text_add_char(&lines, '\n');
    }
    text_printf(&report->text, "%s%s", lines.length ? "\n" : "", text_string(&lines));
    text_free(&lines);
}

void bench_add_table(Report *report, const Bench *bench)
{
    if (!bench_has_times(bench))
        return;
    TextGrid grid = {0};
    fill_grid(&grid, bench);
    add_heading(report, bench);
    add_grid(report, &grid);
    add_winners(report, bench, &grid.arena);
    arena_free(&grid.arena);
}

// Those that went wrong in the same way are told of once.
void bench_add_failures(Report *report, const Bench *bench)
{
    Arena arena = {0};
    Map told = {0}; // by findings
    EACH_COMBINATION (combination, bench) {
        if (combination->status == STATUS_PASS)
            continue;
        const char *label = combination->sweep->label;
        const char *earlier = map_get(&told, combination->findings);
        if (label[0]) {
            text_add(&report->text, earlier ? "" : "\n");
            report_add_coloured(report, COLOUR_RED, label);
            text_add(&report->text, earlier ? ": the same as " : ":");
            report_add_lines(report, "", earlier ? earlier : "");
        }
        if (!earlier) {
            text_add(&report->text, combination->findings);
            map_put(&told, &arena, combination->findings, (void *)label);
        }
    }
    arena_free(&arena);
}
