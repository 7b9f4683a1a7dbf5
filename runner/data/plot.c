#include "data/plot.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/encoding.h"

// In pixels.
enum {
    AREA_WIDTH = 640,
    AREA_HEIGHT = 380,
    TOP = 44,
    BOTTOM = 60,
    RIGHT = 40,
    CHARACTER = 7, // a generous width at the font's size
    LEGEND_ROW = 20,
};
enum { MOST_TICKS = 24, WANTED_TICKS = 7, MOST_MARKED_POINTS = 40, MOST_LOG_TICKS = 8 };

// Told apart with the common kinds of colour blindness too. Beyond them the dashes change.
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#333333"};
static const char *const DASHES[] = {"none", "7 4", "2 3"};

typedef struct Tick {
    double value;
    char text[32];
} Tick;

typedef struct Scale {
    const PlotAxis *axis;
    double low; // these two are logarithms on such an axis
    double high;
    double start; // the pixel of `low`, and the way from there to `high`
    double length;
    Tick ticks[MOST_TICKS];
    size_t tick_count;
} Scale;

typedef struct Canvas {
    const Plot *plot;
    Scale x;
    Scale y;
    Text *out;
} Canvas;

// Held well within the range of a double, so that spans and ticks cannot overflow.
static double transform(const Scale *scale, double value)
{
    if (scale->axis->logarithmic)
        return log10(value);
    return isfinite(value) ? fmax(fmin(value, DBL_MAX / 16), -DBL_MAX / 16) : value;
}

static double pixel(const Scale *scale, double value)
{
    return scale->start +
           (transform(scale, value) - scale->low) / (scale->high - scale->low) * scale->length;
}

static void include(Scale *scale, double value)
{
    value = transform(scale, value);
    if (isfinite(value)) {
        scale->low = fmin(scale->low, value);
        scale->high = fmax(scale->high, value);
    }
}

static void add_tick(Scale *scale, double value, int digits)
{
    if (scale->tick_count == MOST_TICKS)
        return;
    Tick *tick = &scale->ticks[scale->tick_count++];
    tick->value = value;
    snprintf(tick->text, sizeof tick->text, "%.*g", MIN_OF(MAX_OF(digits, 6), 17), value + 0.0);
}

// At multiples of 1, 2 or 5 times a power of ten, widening the range to the next on each side.
static void place_linear_ticks(Scale *scale)
{
    double size = fmax(fabs(scale->low), fabs(scale->high));
    if (scale->high - scale->low <= size * 1e-14 || size < 1e-290) {
        scale->low -= size < 1e-290 ? 1 : size / 10;
        scale->high += size < 1e-290 ? 1 : size / 10;
    }
    double rough = (scale->high - scale->low) / WANTED_TICKS;
    double power = pow(10, floor(log10(rough)));
    double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    int64_t first = (int64_t)floor(scale->low / step + 1e-9);
    int64_t last = (int64_t)ceil(scale->high / step - 1e-9);
    scale->low = (double)first * step;
    scale->high = (double)last * step;
    int digits = (int)log10(fmax(size / power, 1)) + 1;
    for (int64_t i = first; i <= last; i++)
        add_tick(scale, (double)i * step, digits);
}

static void add_margins(Scale *scale)
{
    double margin = scale->high > scale->low ? (scale->high - scale->low) / 25 : 1;
    scale->low -= margin;
    scale->high += margin;
}

// One that would run into an earlier one is left out.
static void place_marks(Scale *scale)
{
    add_margins(scale);
    for (size_t i = 0; i < scale->axis->marks.count; i++) {
        double value = scale->axis->marks.items[i];
        bool has_room = true;
        for (const Tick *tick = scale->ticks; tick < scale->ticks + scale->tick_count; tick++)
            has_room &= fabs(pixel(scale, value) - pixel(scale, tick->value)) >
                        (double)(strlen(tick->text) + 1) * CHARACTER;
        if (has_room)
            add_tick(scale, value, 12);
    }
}

static void place_log_ticks(Scale *scale)
{
    add_margins(scale);
    static const double WITHIN_DECADE[] = {1, 2, 5};
    double decades = scale->high - scale->low;
    int step = (int)ceil(decades / MOST_LOG_TICKS);
    for (int power = (int)floor(scale->low); power <= scale->high; power += step) {
        for (size_t i = 0; i < (decades < 3 ? COUNT_OF(WITHIN_DECADE) : 1); i++) {
            double value = WITHIN_DECADE[i] * pow(10, power);
            if (log10(value) >= scale->low && log10(value) <= scale->high)
                add_tick(scale, value, 0);
        }
    }
}

static void place_ticks(Scale *scale)
{
    size_t names = scale->axis->names.count;
    if (scale->axis->from_zero)
        include(scale, 0);
    if (scale->low > scale->high)
        scale->low = scale->high = 0;
    if (names > 0) {
        scale->low = -0.5;
        scale->high = (double)names - 0.5;
        for (size_t i = 0; i < names; i += (names + MOST_TICKS - 1) / MOST_TICKS)
            add_tick(scale, (double)i, 0);
    } else if (scale->axis->marks.count > 0) {
        place_marks(scale);
    } else if (scale->axis->logarithmic) {
        place_log_ticks(scale);
    } else {
        place_linear_ticks(scale);
    }
}

static const char *tick_text(const Scale *scale, const Tick *tick)
{
    return scale->axis->names.count ? scale->axis->names.items[(size_t)tick->value] : tick->text;
}

static double widest_tick(const Scale *scale)
{
    size_t widest = 0;
    for (size_t i = 0; i < scale->tick_count; i++)
        widest = MAX_OF(widest, utf8_length(tick_text(scale, &scale->ticks[i])));
    return (double)widest * CHARACTER;
}

// Names that would run into each other are slanted.
static bool slants_ticks(const Scale *scale)
{
    return (widest_tick(scale) + CHARACTER) * (double)scale->tick_count > AREA_WIDTH;
}

static void fit_scales(Canvas *canvas)
{
    const Plot *plot = canvas->plot;
    canvas->x = (Scale){&plot->x, INFINITY, -INFINITY, .length = AREA_WIDTH};
    canvas->y = (Scale){&plot->y, INFINITY, -INFINITY, TOP + AREA_HEIGHT, .length = -AREA_HEIGHT};
    for (size_t s = 0; s < plot->series.count; s++) {
        const PlotSeries *series = &plot->series.items[s];
        for (size_t i = 0; i < series->points.count; i++) {
            const PlotPoint *point = &series->points.items[i];
            include(&canvas->x, point->x);
            include(&canvas->y, point->y);
            include(&canvas->y, plot->error_bars ? point->low : NAN);
            include(&canvas->y, plot->error_bars ? point->high : NAN);
        }
    }
    place_ticks(&canvas->x);
    place_ticks(&canvas->y);
    canvas->x.start = fmax(widest_tick(&canvas->y) + 48,
                           slants_ticks(&canvas->x) ? widest_tick(&canvas->x) * 0.87 : 0);
}

typedef struct Label {
    const char *text;
    double x;
    double y;
    const char *anchor;
    int angle;
    int size;
} Label;

static void draw_label(Text *out, Label label)
{
    if (!label.text)
        return;
    text_printf(out,
                "<text transform=\"translate(%.1f %.1f) rotate(%d)\" text-anchor=\"%s\" "
                "font-size=\"%d\">",
                label.x, label.y, label.angle, label.anchor, label.size);
    encoding_add_xml(out, label.text, strlen(label.text));
    text_add(out, "</text>\n");
}

static void draw_axes(const Canvas *canvas, double height)
{
    Text *out = canvas->out;
    double left = canvas->x.start;
    double base = canvas->y.start;
    bool slanted = slants_ticks(&canvas->x);
    for (const Tick *tick = canvas->x.ticks; tick < canvas->x.ticks + canvas->x.tick_count;
         tick++) {
        double x = pixel(&canvas->x, tick->value);
        text_printf(out, "<path d=\"M%.1f %dv%d\" stroke=\"#e2e2e2\"/>\n", x, TOP, AREA_HEIGHT);
        draw_label(out, (Label){tick_text(&canvas->x, tick), x, base + 18,
                                slanted ? "end" : "middle", slanted ? -30 : 0, 12});
    }
    for (const Tick *tick = canvas->y.ticks; tick < canvas->y.ticks + canvas->y.tick_count;
         tick++) {
        double y = pixel(&canvas->y, tick->value);
        text_printf(out, "<path d=\"M%.1f %.1fh%d\" stroke=\"#e2e2e2\"/>\n", left, y, AREA_WIDTH);
        draw_label(out, (Label){tick_text(&canvas->y, tick), left - 8, y + 4, "end", 0, 12});
    }
    text_printf(out, "<path d=\"M%.1f %dv%dh%d\" fill=\"none\" stroke=\"#555\"/>\n", left, TOP,
                AREA_HEIGHT, AREA_WIDTH);
    double middle = left + AREA_WIDTH / 2.0;
    draw_label(out, (Label){canvas->plot->title, middle, 26, "middle", 0, 15});
    draw_label(out, (Label){canvas->plot->x.label, middle, height - 16, "middle", 0, 13});
    draw_label(out, (Label){canvas->plot->y.label, 22, TOP + AREA_HEIGHT / 2.0, "middle", -90, 13});
}

static bool is_drawn(const Canvas *canvas, const PlotSeries *series, size_t index)
{
    return index < series->points.count &&
           isfinite(pixel(&canvas->x, series->points.items[index].x)) &&
           isfinite(pixel(&canvas->y, series->points.items[index].y));
}

// Without lines, the series of one name stand side by side, so that none hides another.
static double point_x(const Canvas *canvas, const PlotSeries *series, const PlotPoint *point)
{
    const Plot *plot = canvas->plot;
    double place = ((double)(series - plot->series.items) + 0.5) / (double)plot->series.count;
    return pixel(&canvas->x, point->x + (plot->no_lines ? (place - 0.5) * 0.4 : 0));
}

static void draw_line(const Canvas *canvas, const PlotSeries *series, const char *dashes)
{
    text_printf(canvas->out, "<path fill=\"none\" stroke-dasharray=\"%s\" d=\"", dashes);
    for (size_t i = 0; i < series->points.count; i++) {
        const PlotPoint *point = &series->points.items[i];
        if (is_drawn(canvas, series, i))
            text_printf(canvas->out, "%c%.1f %.1f", is_drawn(canvas, series, i - 1) ? 'L' : 'M',
                        pixel(&canvas->x, point->x), pixel(&canvas->y, point->y));
    }
    text_add(canvas->out, "\"/>\n");
}

static void draw_points(const Canvas *canvas, const PlotSeries *series)
{
    bool marks_all = canvas->plot->error_bars || series->points.count <= MOST_MARKED_POINTS;
    for (size_t i = 0; i < series->points.count; i++) {
        const PlotPoint *point = &series->points.items[i];
        bool is_alone = !is_drawn(canvas, series, i - 1) && !is_drawn(canvas, series, i + 1);
        if (!is_drawn(canvas, series, i) || !(marks_all || is_alone))
            continue;
        double x = point_x(canvas, series, point);
        text_printf(canvas->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.2\"/>\n", x,
                    pixel(&canvas->y, point->y));
        double low = pixel(&canvas->y, point->low);
        double high = pixel(&canvas->y, point->high);
        if (canvas->plot->error_bars && isfinite(low) && isfinite(high))
            text_printf(canvas->out,
                        "<path class=\"error-bar\" stroke-width=\"1\" "
                        "d=\"M%.1f %.1fh12m-6 0V%.1fm-6 0h12\"/>\n",
                        x - 6, low, high);
    }
}

static void draw_series(const Canvas *canvas, size_t index)
{
    const PlotSeries *series = &canvas->plot->series.items[index];
    const char *colour = COLOURS[index % COUNT_OF(COLOURS)];
    const char *dashes = DASHES[index / COUNT_OF(COLOURS) % COUNT_OF(DASHES)];
    double legend_x = canvas->x.start + AREA_WIDTH + 18;
    double legend_y = TOP + 8 + (double)index * LEGEND_ROW;
    bool has_legend = canvas->plot->series.count > 1;
    text_printf(canvas->out,
                "<g stroke=\"%s\" fill=\"%s\" stroke-width=\"1.8\" stroke-linejoin=\"round\">\n",
                colour, colour);
    if (!canvas->plot->no_lines)
        draw_line(canvas, series, dashes);
    draw_points(canvas, series);
    if (has_legend)
        text_printf(canvas->out, "<path stroke-dasharray=\"%s\" d=\"M%.1f %.1fh22\"/>\n", dashes,
                    legend_x, legend_y);
    text_add(canvas->out, "</g>\n");
    if (has_legend)
        draw_label(canvas->out, (Label){series->name, legend_x + 28, legend_y + 4, "start", 0, 12});
}

void plot_format_svg(const Plot *plot, Text *out)
{
    Canvas canvas = {.plot = plot, .out = out};
    fit_scales(&canvas);
    size_t legend = 0;
    for (size_t i = 0; plot->series.count > 1 && i < plot->series.count; i++)
        legend = MAX_OF(legend, utf8_length(plot->series.items[i].name) * CHARACTER + 24);
    double width = canvas.x.start + AREA_WIDTH + RIGHT + (double)legend;
    double plot_height =
        TOP + AREA_HEIGHT + BOTTOM + (slants_ticks(&canvas.x) ? widest_tick(&canvas.x) / 2 : 0);
    double height = fmax(plot_height, TOP + (double)(plot->series.count + 1) * LEGEND_ROW);

    text_printf(out,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
                "viewBox=\"0 0 %.0f %.0f\" font-family=\"Helvetica, Arial, sans-serif\" "
                "fill=\"#222\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                width, height, width, height);
    draw_axes(&canvas, plot_height);
    for (size_t i = 0; i < plot->series.count; i++)
        draw_series(&canvas, i);
    text_add(out, "</svg>\n");
}
