// A line plot as SVG.
#ifndef PTXRUN_DATA_PLOT_H
#define PTXRUN_DATA_PLOT_H

#include "base/text.h"

// A point that is not finite leaves a gap in its line.
typedef struct PlotPoint {
    double x;
    double y;
    double low; // of the error bar
    double high;
} PlotPoint;

typedef struct PlotSeries {
    const char *name;
    LIST(PlotPoint) points;
} PlotSeries;

typedef struct PlotAxis {
    const char *label; // with the unit
    bool logarithmic;
    bool from_zero;
    LIST(double) marks; // if there are any, the ticks stand at these rather than at round numbers
    // Where there are names, they stand at 0, 1, 2, ... in place of numbers.
    LIST(const char *) names;
} PlotAxis;

typedef struct Plot {
    const char *title; // may be NULL
    PlotAxis x;
    PlotAxis y;
    LIST(PlotSeries) series; // more than one get a legend
    bool error_bars;
    bool no_lines;
} Plot;

// Names may hold any bytes.
void plot_format_svg(const Plot *plot, Text *out);

#endif
