// Tables as line plots: the other columns against the first, or a lone one against the row number.
#include <math.h>

#include "data/plot.h"
#include "data/writer.h"

// A long table is cut into this many stretches of rows, each drawn by its lowest and highest point.
// That is more than there are pixels, so no peak is lost.
enum { STRETCHES = 2000, MOST_SERIES = 64 };

typedef struct Extremes {
    PlotPoint earlier;
    PlotPoint later;
    bool seen;
} Extremes;

typedef struct LinePlot {
    Plot plot;
    const ScalarColumn *x; // NULL for the row number
    const ScalarColumn *ys;
    Extremes *extremes; // of each series, in the current stretch
    uint64_t stretch;   // in rows
} LinePlot;

static bool prepare_svg(TableWriter *writer, Error *error)
{
    const ScalarColumn *scalars = writer->scalars.items;
    bool has_x = writer->table->column_count > 1 && type_is_scalar(writer->table->columns[0].type);
    size_t count = writer->scalars.count - has_x;
    if (count > MOST_SERIES)
        return INVALID(error, NOWHERE, "a plot has at most %d lines, and this would have %zu",
                       MOST_SERIES, count);
    LinePlot *chart = writer->state = ARENA_NEW(&writer->arena, LinePlot);
    chart->x = has_x ? scalars : NULL;
    chart->ys = scalars + has_x;
    chart->extremes = ARENA_ARRAY(&writer->arena, Extremes, count);
    chart->stretch = shape_count(&writer->table->shape) / STRETCHES + 1;
    chart->plot.x.label = has_x ? scalars->name : "row";
    chart->plot.y.label = count == 1 ? chart->ys->name : NULL;
    for (size_t i = 0; i < count; i++)
        LIST_ADD(&writer->arena, &chart->plot.series)->name = chart->ys[i].name;
    return true;
}

static void observe(Extremes *extremes, PlotPoint point)
{
    if (!isfinite(point.y))
        return;
    double earlier = extremes->earlier.y;
    double later = extremes->later.y;
    if (!extremes->seen)
        *extremes = (Extremes){point, point, true};
    else if (point.y <= fmin(earlier, later))
        *extremes = (Extremes){earlier >= later ? extremes->earlier : extremes->later, point, true};
    else if (point.y >= fmax(earlier, later))
        *extremes = (Extremes){earlier <= later ? extremes->earlier : extremes->later, point, true};
}

static void end_stretch(TableWriter *writer)
{
    LinePlot *chart = writer->state;
    for (size_t i = 0; i < chart->plot.series.count; i++) {
        PlotSeries *series = &chart->plot.series.items[i];
        Extremes *extremes = &chart->extremes[i];
        *LIST_ADD(&writer->arena, &series->points) =
            extremes->seen ? extremes->earlier : (PlotPoint){.x = NAN, .y = NAN};
        if (extremes->seen && chart->stretch > 1)
            *LIST_ADD(&writer->arena, &series->points) = extremes->later;
        extremes->seen = false;
    }
}

static bool write_svg(TableWriter *writer, Rows rows, Error *error)
{
    (void)error;
    LinePlot *chart = writer->state;
    for (size_t row = 0; row < rows.count; row++) {
        uint64_t index = rows.first + row;
        if (index > 0 && index % chart->stretch == 0)
            end_stretch(writer);
        double x = chart->x ? scalar_real(chart->x->scalar, scalar_at(chart->x, rows, row))
                            : (double)index;
        for (size_t i = 0; i < chart->plot.series.count; i++) {
            double y = scalar_real(chart->ys[i].scalar, scalar_at(&chart->ys[i], rows, row));
            observe(&chart->extremes[i], (PlotPoint){.x = x, .y = y});
        }
    }
    return true;
}

static bool finish_svg(TableWriter *writer, Error *error)
{
    (void)error;
    end_stretch(writer);
    plot_format_svg(&((LinePlot *)writer->state)->plot, &writer->text);
    return true;
}

const FormatOps WRITE_SVG = {prepare_svg, write_svg, finish_svg};
