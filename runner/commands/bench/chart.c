// A benchmark as a plot: time against the swept number that takes the most values, with a line for
// each launch and setting of the other vars. Without such a number, the rows stand side by side.
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/map.h"
#include "commands/bench/views.h"
#include "data/plot.h"

// An axis is logarithmic once its largest value is this many times its least. Beside a
// logarithmic x, y takes the same span, so that a power law is a straight line.
enum { LOG_SPAN_X = 8, LOG_SPAN_Y = 50, MOST_MARKS = 10 };
#define NO_VAR SIZE_MAX

typedef struct Chart {
    Arena arena;
    const Bench *bench;
    Plot plot;
    size_t x_var;
    bool has_several_launches;
    Map series_numbers; // by name
    Map steps;          // to the first label that each had
    TimeUnit unit;
} Chart;

static double number_of(const Combination *combination, size_t var)
{
    const char *text = combination->sweep->swept.items[var].value;
    char *end = NULL;
    double value = strtod(text, &end);
    return end != text && !*end ? value : NAN;
}

// The distinct values of a var as an axis, which has no marks unless all are numbers.
static PlotAxis axis_of(Chart *chart, size_t var)
{
    PlotAxis axis = {.label = bench_swept(chart->bench)->items[var].name};
    Map seen = {0};
    double least = INFINITY;
    double most = -INFINITY;
    EACH_COMBINATION (combination, chart->bench) {
        const char *text = combination->sweep->swept.items[var].value;
        double value = number_of(combination, var);
        if (!isfinite(value))
            return (PlotAxis){0};
        if (!map_get(&seen, text))
            *LIST_ADD(&chart->arena, &axis.marks) = value;
        map_put(&seen, &chart->arena, text, combination);
        least = fmin(least, value);
        most = fmax(most, value);
    }
    axis.logarithmic = least > 0 && most >= LOG_SPAN_X * least;
    return axis;
}

static void choose_x_axis(Chart *chart)
{
    const Assignments *swept = bench_swept(chart->bench);
    chart->x_var = NO_VAR;
    for (size_t var = 0; var < swept->count; var++) {
        PlotAxis axis = axis_of(chart, var);
        if (axis.marks.count > MAX_OF(chart->plot.x.marks.count, 1)) {
            chart->plot.x = axis;
            chart->x_var = var;
        }
    }
    if (chart->plot.x.marks.count > MOST_MARKS)
        chart->plot.x.marks.count = 0;
    chart->plot.no_lines = chart->x_var == NO_VAR;
    if (chart->plot.no_lines)
        chart->plot.x.label = swept->count == 0   ? "launch"
                              : swept->count == 1 ? swept->items[0].name
                                                  : "combination";
}

static void choose_y_axis(Chart *chart)
{
    double least = INFINITY;
    double most = 0;
    EACH_COMBINATION (combination, chart->bench) {
        chart->has_several_launches |= combination->rows.count > 1;
        EACH_ROW (row, combination) {
            least = fmin(least, row->measured.time.median);
            most = fmax(most, row->measured.time.median);
        }
    }
    bool logarithmic =
        least > 0 && most >= (chart->plot.x.logarithmic ? LOG_SPAN_X : LOG_SPAN_Y) * least;
    chart->unit = time_unit(logarithmic ? least : most);
    chart->plot.y =
        (PlotAxis){arena_printf(&chart->arena, "median %s (%s), with its %d%% interval",
                                chart->bench->device.is_gpu ? "time" : "wall time, not GPU time",
                                chart->unit.name, CONFIDENCE),
                   logarithmic, .from_zero = !logarithmic};
}

// A launch without a label goes by its kernel, which may itself be swept.
static const char *launch_name(Chart *chart, const Row *row)
{
    const char *key = arena_printf(&chart->arena, "%zu", row->measured.step);
    if (!map_get(&chart->steps, key))
        map_put(&chart->steps, &chart->arena, key, (void *)row->measured.label);
    return map_get(&chart->steps, key);
}

static PlotSeries *series_of(Chart *chart, const Row *row)
{
    const Assignments *swept = &row->combination->sweep->swept;
    Text text = {0};
    if (chart->has_several_launches && swept->count > 0)
        text_add(&text, launch_name(chart, row));
    for (size_t var = 0; chart->x_var != NO_VAR && var < swept->count; var++) {
        if (var != chart->x_var)
            text_printf(&text, "%s%s=%s", text.length ? ", " : "", swept->items[var].name,
                        swept->items[var].value);
    }
    const char *name = text_finish(&text, &chart->arena);
    size_t *number = map_get(&chart->series_numbers, name);
    if (!number) {
        number = arena_copy(&chart->arena, &chart->plot.series.count, sizeof *number);
        map_put(&chart->series_numbers, &chart->arena, name, number);
        LIST_ADD(&chart->arena, &chart->plot.series)->name = name;
    }
    return &chart->plot.series.items[*number];
}

static double place_of(Chart *chart, const Row *row)
{
    const Combination *combination = row->combination;
    const Assignments *swept = &combination->sweep->swept;
    if (chart->x_var != NO_VAR)
        return number_of(combination, chart->x_var);
    if (swept->count == 0 || row == combination->rows.items)
        *LIST_ADD(&chart->arena, &chart->plot.x.names) = swept->count == 0 ? row->measured.label
                                                         : swept->count == 1
                                                             ? swept->items[0].value
                                                             : combination->sweep->label;
    return (double)chart->plot.x.names.count - 1;
}

static int compare_x(const void *a, const void *b)
{
    double first = ((const PlotPoint *)a)->x;
    double second = ((const PlotPoint *)b)->x;
    return (first > second) - (first < second);
}

void bench_format_plot(const Bench *bench, Text *out)
{
    Chart chart = {.bench = bench, .plot.error_bars = true};
    chart.plot.title = arena_printf(&chart.arena, "%s on %s, %s", path_name(bench->spec->path),
                                    bench->device.name, bench_mode(bench->options));
    choose_x_axis(&chart);
    choose_y_axis(&chart);
    EACH_COMBINATION (combination, bench) {
        EACH_ROW (row, combination) {
            const Summary *time = &row->measured.time;
            double unit = chart.unit.seconds;
            PlotSeries *series = series_of(&chart, row);
            *LIST_ADD(&chart.arena, &series->points) = (PlotPoint){
                place_of(&chart, row), time->median / unit, time->low / unit, time->high / unit};
        }
    }
    for (size_t i = 0; i < chart.plot.series.count; i++) {
        PlotSeries *series = &chart.plot.series.items[i];
        qsort(series->points.items, series->points.count, sizeof(PlotPoint), compare_x);
    }
    plot_format_svg(&chart.plot, out);
    arena_free(&chart.arena);
}
