#include "commands/capture/views.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

enum { LONGEST_SHOWN_NAME = 100, SHELL_SIGNAL_BASE = 128 };

static void add_kernel(Report *report, const CaptureRecord *record)
{
    Text name = {0};
    if (record->is_graph && record->kernel_count)
        text_printf(&name, "a graph of %u kernel%s, from ", record->kernel_count,
                    plural(record->kernel_count));
    bool is_cut =
        strlen(record->kernel) > LONGEST_SHOWN_NAME && report->verbosity < VERBOSITY_VERBOSE;
    text_printf(&name, "%.*s%s", is_cut ? LONGEST_SHOWN_NAME : INT32_MAX, record->kernel,
                is_cut ? "..." : "");
    report_add(report, name.bytes);
    text_free(&name);
}

static void add_axes(Report *report, const uint32_t axes[3])
{
    Text text = {0};
    format_axes(axes, &text);
    text_printf(&report->text, "  %-14s", axes[0] ? text.bytes : "");
    text_free(&text);
}

void capture_list(Report *report, const Capture *capture)
{
    if (capture->records.count)
        text_printf(&report->text, "%6s  %6s  %-14s  %-14s  %6s  kernel\n", "launch", "times",
                    "grid", "block", "shared");
    for (size_t i = 0; i < capture->records.count; i++) {
        const CaptureRecord *record = capture->records.items[i];
        text_printf(&report->text, "%6" PRIu64 "  %6" PRIu64, record->ordinal, record->repeats);
        add_axes(report, record->geometry.grid);
        add_axes(report, record->geometry.block);
        text_printf(&report->text, "  %6" PRIu32 "  ", record->geometry.shared);
        add_kernel(report, record);
        text_add_char(&report->text, '\n');
    }
}

static void add_record(Report *report, const CaptureRecord *record)
{
    const char *word = CAPTURE_STATES[record->state].name;
    bool is_sound = record->state == CAPTURE_SAME || record->state == CAPTURE_VARIES;
    if (is_sound && report->verbosity == VERBOSITY_QUIET)
        return;
    report_add_coloured(report, is_sound ? COLOUR_GREEN : COLOUR_YELLOW, word);
    text_printf(&report->text, "%*s", (int)(sizeof "unverified" - strlen(word)), "");
    if (record->folder) {
        report_add(report, record->folder);
        report_add(report, record->needs_gpu ? " (GPU only)" : "");
    } else {
        text_printf(&report->text, "launch %" PRIu64 ", ", record->ordinal);
        add_kernel(report, record);
    }
    report_add(report, record->reason ? ": " : "");
    report_add_lines(report, "", record->reason ? record->reason : "");
}

static const char *why_nothing(const Capture *capture)
{
    if (capture->passed_over)
        return "the program made no launch that the flags choose; --list alone shows its launches";
    return capture->processes ? "the program launched no kernel" : "the program did not use a GPU";
}

void capture_summarize(Report *report, const Capture *capture)
{
    size_t counts[CAPTURE_STATE_COUNT] = {0};
    for (size_t i = 0; !capture->options.only_lists && i < capture->records.count; i++) {
        counts[capture->records.items[i]->state]++;
        add_record(report, capture->records.items[i]);
    }
    if (capture->records.count == 0 && !capture->why_blind)
        report_note(report, &(Note){NOTE_WARNING, NOWHERE, why_nothing(capture)});
    if (capture->options.only_lists || capture->records.count == 0 ||
        report->verbosity == VERBOSITY_QUIET)
        return;
    size_t written = capture->records.count - counts[CAPTURE_REFUSED];
    text_printf(&report->text, "%zu launch%s captured in ", written, written == 1 ? "" : "es");
    report_add(report, capture->options.out_dir);
    const char *lead = ": ";
    for (CaptureState state = 0; state < CAPTURE_STATE_COUNT; state++) {
        if (!counts[state])
            continue;
        text_printf(&report->text, "%s%zu %s", state == CAPTURE_REFUSED ? "; " : lead,
                    counts[state], CAPTURE_STATES[state].counted);
        lead = ", ";
    }
    text_add_char(&report->text, '\n');
}

static json_t *json_from_axes(const uint32_t axes[3])
{
    return json_from_dim3((Dim3){axes[0], axes[1], axes[2]});
}

static json_t *json_from_record(const CaptureRecord *record, bool has_repeats)
{
    json_t *object = json_object();
    json_put(object, "launch", json_from_count(record->ordinal));
    json_put(object, "process", json_integer(record->process));
    json_put(object, "kernel", json_from_text(record->kernel));
    json_put(object, "graph", json_boolean(record->is_graph));
    json_put(object, "grid", json_from_axes(record->geometry.grid));
    json_put(object, "block", json_from_axes(record->geometry.block));
    json_put(object, "shared", json_from_count(record->geometry.shared));
    json_put(object, "times", has_repeats ? json_from_count(record->repeats) : json_null());
    json_put(object, "state", json_string(CAPTURE_STATES[record->state].name));
    json_put(object, "reason", json_from_text(record->reason));
    json_put(object, "folder", json_from_text(record->folder));
    json_put(object, "needs_gpu", record->folder ? json_boolean(record->needs_gpu) : json_null());
    return object;
}

void capture_put_json(json_t *record, const Capture *capture)
{
    json_t *launches = json_array();
    size_t captured = 0;
    size_t refused = 0;
    for (size_t i = 0; i < capture->records.count; i++) {
        const CaptureRecord *own = capture->records.items[i];
        json_array_append_new(launches, json_from_record(own, capture->options.only_lists));
        captured += own->folder != NULL;
        refused += own->state == CAPTURE_REFUSED;
    }
    int status = capture->wait_status;
    json_put(record, "exit_status",
             json_integer(WIFSIGNALED(status) ? SHELL_SIGNAL_BASE + WTERMSIG(status)
                                              : WEXITSTATUS(status)));
    json_put(record, "captured", json_from_count(captured));
    json_put(record, "refused", json_from_count(refused));
    json_put(record, "launches", launches);
}
