#include "report/observed.h"

#include <inttypes.h>

#include "base/file.h"
#include "report/sources.h"
#include "run/observed.h"

// For each launch, unless the report is verbose.
enum { MOST_SHOWN_LINES = 10 };

static const struct {
    const char *title;
    const char *name; // in JSON
} TRAFFIC[TRAFFIC_KINDS] = {
    {"global loads", "global_load"},     {"global stores", "global_store"},
    {"shared loads", "shared_load"},     {"shared stores", "shared_store"},
    {"global atomics", "global_atomic"}, {"shared atomics", "shared_atomic"},
};

static void add_title(Report *report, const char *indent, const char *title)
{
    text_printf(&report->text, "%s%-15s ", indent, title);
}

static void add_traffic(Report *report, const char *indent, const Counts *counts, Traffic traffic)
{
    uint64_t requests = counts->of[traffic_count(traffic, PART_REQUESTS)];
    uint64_t cost = counts->of[traffic_count(traffic, PART_COST)];
    uint64_t excess = counts->of[traffic_count(traffic, PART_EXCESS)];
    if (requests == 0)
        return;
    Text *text = &report->text;
    add_title(report, indent, TRAFFIC[traffic].title);
    text_printf(text, "%" PRIu64 " request%s, %" PRIu64, requests, plural(requests), cost);
    if (traffic <= TRAFFIC_GLOBAL_STORE)
        text_printf(text, " sector%s (fewest possible %" PRIu64 ")\n", plural(cost), cost - excess);
    else if (traffic <= TRAFFIC_SHARED_STORE)
        text_printf(text, " wavefront%s, %" PRIu64 " bank conflict%s\n", plural(cost), excess,
                    plural(excess));
    else
        text_printf(text, " lane%s, %" PRIu64 " collision%s\n", plural(cost), excess,
                    plural(excess));
}

// `wastes` is NULL for a launch's total, which also shows what is 0.
static void add_counts(Report *report, const char *indent, const Counts *counts,
                       const Waste *wastes)
{
    Text *text = &report->text;
    const uint64_t *of = counts->of;
    for (Traffic traffic = 0; traffic < TRAFFIC_KINDS; traffic++) {
        add_traffic(report, indent, counts, traffic);
        if (!wastes || wastes[traffic].excess == 0)
            continue;
        Text cause = {0};
        waste_describe(&wastes[traffic], &cause);
        text_printf(text, "%s  ", indent);
        report_add_coloured(report, COLOUR_YELLOW, text_string(&cause));
        text_add_char(text, '\n');
        text_free(&cause);
    }
    if (of[COUNT_LOCAL_REQUESTS]) {
        add_title(report, indent, "local memory");
        text_printf(text, "%" PRIu64 " request%s\n", of[COUNT_LOCAL_REQUESTS],
                    plural(of[COUNT_LOCAL_REQUESTS]));
    }
    if (of[COUNT_BARRIERS]) {
        add_title(report, indent, "barriers");
        text_printf(text, "%" PRIu64 " arrival%s of a warp\n", of[COUNT_BARRIERS],
                    plural(of[COUNT_BARRIERS]));
    }
    if (of[COUNT_IDLE_LANES] || (!wastes && of[COUNT_WARP_INSTRUCTIONS])) {
        add_title(report, indent, "idle lanes");
        text_printf(text, "%.3g%% in %" PRIu64 " warp instruction%s\n",
                    100.0 * (double)of[COUNT_IDLE_LANES] / WARP_SIZE /
                        (double)of[COUNT_WARP_INSTRUCTIONS],
                    of[COUNT_WARP_INSTRUCTIONS], plural(of[COUNT_WARP_INSTRUCTIONS]));
    }
    if (of[COUNT_FLOPS] || !wastes ||
        (of[COUNT_GLOBAL_BYTES] && !counts_sum(counts, PART_REQUESTS))) {
        add_title(report, indent, "arithmetic");
        text_printf(text, "%" PRIu64 " flop%s", of[COUNT_FLOPS], plural(of[COUNT_FLOPS]));
        if (of[COUNT_GLOBAL_BYTES])
            text_printf(text, ", %.3g for each of %" PRIu64 " global bytes",
                        (double)of[COUNT_FLOPS] / (double)of[COUNT_GLOBAL_BYTES],
                        of[COUNT_GLOBAL_BYTES]);
        text_add_char(text, '\n');
    }
}

static bool has_something_to_show(const Counts *counts)
{
    return counts_sum(counts, PART_REQUESTS) || counts->of[COUNT_GLOBAL_BYTES] ||
           counts->of[COUNT_LOCAL_REQUESTS] || counts->of[COUNT_BARRIERS] ||
           counts->of[COUNT_IDLE_LANES] || counts->of[COUNT_FLOPS];
}

static void add_source_line(Report *report, Location where, const char *text)
{
    text_add(&report->text, "  ");
    report_add(report, where.file ? path_name(where.file) : "");
    text_printf(&report->text, ":%u%s", where.line, *text ? ": " : "");
    report_add(report, text);
    text_add_char(&report->text, '\n');
}

static void add_launch(Report *report, Sources *sources, const CountedLaunch *launch)
{
    text_add(&report->text, "counts of ");
    report_add(report, launch->label);
    text_printf(&report->text, " (line %u)", launch->where.line);
    if (launch->runs > 1)
        text_printf(&report->text, ", summed over %" PRIu64 " runs", launch->runs);
    text_add_char(&report->text, '\n');
    add_counts(report, "  ", &launch->total, NULL);
    size_t shown = 0;
    for (size_t i = 0; i < launch->lines.count; i++) {
        const LineCounts *line = &launch->lines.items[i];
        if (!has_something_to_show(&line->counts) ||
            (++shown > MOST_SHOWN_LINES && report->verbosity < VERBOSITY_VERBOSE))
            continue;
        add_source_line(report, line->where, sources_line(sources, line->where, launch->ptx_path));
        add_counts(report, "    ", &line->counts, line->wastes);
    }
    if (shown > MOST_SHOWN_LINES && report->verbosity < VERBOSITY_VERBOSE)
        text_printf(&report->text, "  ... and %zu more line%s, which -v shows\n",
                    shown - MOST_SHOWN_LINES, plural(shown - MOST_SHOWN_LINES));
}

static void add_access(Report *report, const TraceStep *step)
{
    text_printf(&report->text, "    %s ", step->action);
    report_add(report, step->element);
    text_printf(&report->text, "%s%s\n", *step->value ? " = " : "", step->value);
}

static void add_trace(Report *report, Sources *sources, const TracedThread *trace)
{
    Text *text = &report->text;
    const char *ptx_path = "";
    for (size_t i = 0; i < trace->steps.count; i++) {
        const TracedStep *traced = &trace->steps.items[i];
        const TraceStep *step = &traced->step;
        bool follows_cut = trace->left_out > 0 && i == trace->head;
        if (follows_cut)
            text_printf(text,
                        "  ... cut here: %" PRIu64 " step%s left out; --trace-limit %" PRIu64
                        " shows all\n",
                        trace->left_out, plural(trace->left_out),
                        trace->left_out + trace->steps.count);
        if (traced->launch) {
            ptx_path = traced->ptx_path;
            text_add(text, "trace of ");
            report_add(report, traced->launch);
            text_add(text, ": ");
            fault_format_thread(&trace->thread, text);
            text_add(text, trace->element ? ", the last to write " : "");
            report_add(report, trace->element ? trace->element : "");
            text_add_char(text, '\n');
        }
        if (!step->action || follows_cut)
            add_source_line(report, step->line,
                            step->instruction ? step->instruction
                                              : sources_line(sources, step->line, ptx_path));
        if (step->action)
            add_access(report, step);
    }
}

void report_observed(Report *report, const Result *result)
{
    const Observed *observed = result->observed;
    if (!observed)
        return;
    Sources sources = {0};
    if (observed->trace)
        add_trace(report, &sources, observed->trace);
    for (size_t i = 0; i < observed->launches.count; i++)
        add_launch(report, &sources, &observed->launches.items[i]);
    arena_free(&sources.arena);
}

static json_t *from_counts(const Counts *counts, bool is_total)
{
    json_t *object = json_object();
    for (Count count = 0; count < COUNT_KINDS; count++) {
        if (is_total || counts->of[count] > 0)
            json_put(object, count_name(count), json_from_count(counts->of[count]));
    }
    uint64_t bytes = counts->of[COUNT_GLOBAL_BYTES];
    if (is_total || bytes > 0)
        json_put(object, "flops_per_byte",
                 bytes ? json_from_real((double)counts->of[COUNT_FLOPS] / (double)bytes)
                       : json_null());
    return object;
}

static json_t *from_waste(const Waste *waste)
{
    json_t *object = json_object();
    Text message = {0};
    waste_describe(waste, &message);
    json_put(object, "access", json_string(TRAFFIC[waste->traffic].name));
    json_put(object, "array", json_from_text(waste->array));
    bool has_stride = waste->layout == LAYOUT_STRIDED || waste->layout == LAYOUT_ROWS;
    json_put(object, "stride", has_stride ? json_integer(waste->stride) : json_null());
    json_put(object, "message", json_from_text(text_string(&message)));
    text_free(&message);
    return object;
}

static json_t *from_launch(const CountedLaunch *launch)
{
    json_t *object = json_object(), *lines = json_array();
    json_put(object, "label", json_from_text(launch->label));
    json_put_location(object, launch->where);
    json_put(object, "runs", json_from_count(launch->runs));
    json_put(object, "total", from_counts(&launch->total, true));
    for (size_t i = 0; i < launch->lines.count; i++) {
        const LineCounts *line = &launch->lines.items[i];
        if (!has_something_to_show(&line->counts))
            continue;
        json_t *item = from_counts(&line->counts, false), *causes = json_array();
        json_put_location(item, line->where);
        for (Traffic traffic = 0; traffic < TRAFFIC_KINDS; traffic++) {
            if (line->wastes[traffic].excess > 0)
                json_array_append_new(causes, from_waste(&line->wastes[traffic]));
        }
        json_put(item, "causes", causes);
        json_array_append_new(lines, item);
    }
    json_put(object, "lines", lines);
    return object;
}

static json_t *from_trace(const TracedThread *trace)
{
    json_t *object = json_object(), *steps = json_array();
    json_put(object, "block", json_from_dim3(trace->thread.block));
    json_put(object, "thread", json_from_dim3(trace->thread.thread));
    json_put(object, "left_out", json_from_count(trace->left_out));
    json_put(object, "cut_at", trace->left_out ? json_from_count(trace->head) : json_null());
    const char *launch = NULL;
    for (size_t i = 0; i < trace->steps.count; i++) {
        const TraceStep *step = &trace->steps.items[i].step;
        launch = trace->steps.items[i].launch ? trace->steps.items[i].launch : launch;
        json_t *item = json_object();
        json_put(item, "launch", json_from_text(launch));
        json_put_location(item, step->line);
        if (step->action) {
            json_put(item, "access", json_string(step->action));
            json_put(item, "element", json_from_text(step->element));
            json_put(item, "value", json_from_text(*step->value ? step->value : NULL));
        }
        json_array_append_new(steps, item);
    }
    json_put(object, "steps", steps);
    return object;
}

void json_put_observed(json_t *record, const Result *result)
{
    const Observed *observed = result->observed;
    if (observed && observed->trace)
        json_put(record, "trace", from_trace(observed->trace));
    if (!observed || !observed->has_counts)
        return;
    json_t *counts = json_object(), *launches = json_array();
    for (size_t i = 0; i < observed->launches.count; i++)
        json_array_append_new(launches, from_launch(&observed->launches.items[i]));
    json_put(counts, "total", from_counts(&observed->total, true));
    json_put(counts, "launches", launches);
    json_put(record, "counts", counts);
}
