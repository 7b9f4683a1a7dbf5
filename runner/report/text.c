#include "report/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/outfile.h"

// A longer line of the spec is shown around its caret only.
enum { EXCERPT_WIDTH = 100, EXCERPT_LEAD = 60 };

bool stream_takes_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && !string_equals(terminal, "dumb") &&
           isatty(fileno(stream));
}

void report_add(Report *report, const char *string)
{
    for (;; string++) {
        size_t length = strcspn(string, "\n");
        encoding_add_printable(&report->text, string, length);
        string += length;
        if (!*string)
            return;
        // A line break in a name must not forge a line of the report.
        text_add(&report->text, "\\n");
    }
}

void report_add_coloured(Report *report, Colour colour, const char *string)
{
    if (report->coloured)
        text_printf(&report->text, "\033[1;%dm", (int)colour);
    report_add(report, string);
    if (report->coloured)
        text_add(&report->text, "\033[0m");
}

// Adds the first line, and returns the start of the second.
static const char *add_line(Report *report, const char *lines)
{
    size_t length = strcspn(lines, "\n");
    encoding_add_printable(&report->text, lines, length);
    text_add_char(&report->text, '\n');
    return lines + length + (lines[length] != '\0');
}

void report_add_indented(Report *report, const char *indent, const char *lines)
{
    while (*lines) {
        text_add(&report->text, indent);
        lines = add_line(report, lines);
    }
}

void report_add_lines(Report *report, const char *indent, const char *lines)
{
    report_add_indented(report, indent, add_line(report, lines));
}

static void add_location(Report *report, Location where)
{
    report_add(report, where.file ? where.file : "ptxrun");
    if (where.file && where.line)
        text_printf(&report->text, ":%u", where.line);
    if (where.file && where.line && where.column)
        text_printf(&report->text, ":%u", where.column);
    text_add(&report->text, ": ");
}

static void add_heading(Report *report, Location where, Colour colour, const char *label)
{
    add_location(report, where);
    report_add_coloured(report, colour, label);
    text_add(&report->text, ": ");
}

static Location line_only(Location where)
{
    return (Location){where.file, where.line, 0};
}

// NULL where the place is not in the spec.
static const char *find_line(const Spec *spec, Location where)
{
    if (!spec || !spec->text || !where.file || !where.line ||
        !string_equals(where.file, spec->path))
        return NULL;
    const char *line = spec->text;
    for (unsigned number = 1; line && number < where.line; number++) {
        line = strchr(line, '\n');
        line = line ? line + 1 : NULL;
    }
    return line;
}

// Passes over up to `count` characters of a line, adding them to `out` if there is one.
static const char *take_characters(const char *line, unsigned count, Text *out)
{
    for (; count > 0 && *line && *line != '\n'; count--) {
        size_t length = 1;
        while ((*line & 0x80) && (line[length] & 0xC0) == 0x80)
            length++;
        if (out)
            encoding_add_printable(out, *line == '\t' ? " " : line, length);
        line += length;
    }
    return line;
}

static void add_excerpt(Report *report, Location where)
{
    const char *line = find_line(report->spec, where);
    if (!line)
        return;
    unsigned before = where.column ? where.column - 1 : 0;
    unsigned hidden = before >= EXCERPT_WIDTH ? before - EXCERPT_LEAD : 0;
    Text shown = {0};
    text_add(&shown, hidden ? "..." : "");
    line = take_characters(take_characters(line, hidden, NULL), before - hidden, &shown);
    int caret = (int)utf8_length(text_string(&shown));
    line = take_characters(line, EXCERPT_WIDTH - (before - hidden), &shown);
    text_printf(&report->text, "%7u | %s%s\n", where.line, text_string(&shown),
                *line && *line != '\n' ? "..." : "");
    text_free(&shown);
    if (where.column) {
        text_printf(&report->text, "%7s | %*s", "", caret, "");
        report_add_coloured(report, COLOUR_GREEN, "^");
        text_add_char(&report->text, '\n');
    }
}

void report_error(Report *report, const Error *error)
{
    Location where = error_location(error);
    if (error->status == STATUS_SKIP) {
        add_heading(report, line_only(where), COLOUR_YELLOW, "skipped");
        report_add_lines(report, "  ", error->message);
        return;
    }
    add_heading(report, where, COLOUR_RED, "error");
    const char *rest = add_line(report, error->message);
    add_excerpt(report, where);
    report_add_indented(report, "  ", rest);
}

void report_note(Report *report, const Note *note)
{
    if ((note->level == NOTE_DETAIL && report->verbosity < VERBOSITY_VERBOSE) ||
        (note->level == NOTE_INFO && report->verbosity < VERBOSITY_NORMAL))
        return;
    if (note->level == NOTE_WARNING)
        add_heading(report, note->where, COLOUR_YELLOW, "warning");
    else
        add_heading(report, note->where, COLOUR_CYAN, "note");
    report_add_lines(report, "  ", note->message);
}

static void add_verdict(Report *report, const Verdict *verdict)
{
    if (verdict->passed && report->verbosity == VERBOSITY_QUIET)
        return;
    add_heading(report, line_only(verdict->where), verdict->passed ? COLOUR_GREEN : COLOUR_RED,
                verdict->passed ? "ok" : "FAILED");
    report_add_lines(report, "  ", verdict->message);
}

static void add_fault(Report *report, const LaunchFault *fault)
{
    if (fault->expected && report->verbosity == VERBOSITY_QUIET)
        return;
    if (fault->expected)
        add_heading(report, line_only(fault->where), COLOUR_CYAN, "as expected");
    else
        add_location(report, line_only(fault->where));
    Text lines = {0};
    fault_format(&fault->fault, &lines);
    report_add_lines(report, "  ", text_string(&lines));
    text_free(&lines);
}

// Whether a verdict or a fault already says what the result's error does.
static bool error_is_told(const Result *result)
{
    for (size_t i = 0; result->status == STATUS_FAIL && i < result->verdicts.count; i++) {
        if (!result->verdicts.items[i].passed)
            return !string_starts_with(result->error.message, "interrupted");
    }
    for (size_t i = 0; result->status == STATUS_FAULT && i < result->faults.count; i++) {
        if (!result->faults.items[i].expected)
            return true;
    }
    return false;
}

void report_findings(Report *report, const Result *result)
{
    // Both lists are in the order of the run, which outside a [repeat] is that of the lines.
    const LaunchFault *faults = result->faults.items;
    size_t next = 0;
    for (size_t i = 0; i < result->verdicts.count; i++) {
        const Verdict *verdict = &result->verdicts.items[i];
        for (; next < result->faults.count && faults[next].where.line < verdict->where.line; next++)
            add_fault(report, &faults[next]);
        add_verdict(report, verdict);
    }
    for (; next < result->faults.count; next++)
        add_fault(report, &faults[next]);
    if (result->status != STATUS_PASS && !error_is_told(result))
        report_error(report, &result->error);
}

void report_summary(Report *report, const Result *result)
{
    if (report->verbosity == VERBOSITY_QUIET)
        return;
    for (size_t i = 0; i < result->written.count; i++) {
        text_add(&report->text, "wrote ");
        report_add(report, result->written.items[i]);
        text_add_char(&report->text, '\n');
    }
    if (!result->has_device || result->status == STATUS_SKIP || result->status == STATUS_INVALID)
        return;
    size_t held = 0;
    for (size_t i = 0; i < result->verdicts.count; i++)
        held += result->verdicts.items[i].passed;
    report_add_coloured(report, result->status == STATUS_PASS ? COLOUR_GREEN : COLOUR_RED,
                        status_name(result->status));
    text_printf(&report->text, ": %" PRIu64 " launch%s on %s (", result->launches,
                result->launches == 1 ? "" : "es", result->device.id);
    report_add(report, result->device.name);
    text_add_char(&report->text, ')');
    if (result->verdicts.count)
        text_printf(&report->text, ", %zu of %zu expectation%s held", held, result->verdicts.count,
                    plural(result->verdicts.count));
    if (result->launches > 0 && result->status != STATUS_TIMEOUT) {
        text_add(&report->text, ", ");
        report_coverage(&report->text, result);
    }
    if (report->verbosity == VERBOSITY_VERBOSE)
        text_printf(&report->text, ", %.3f s of which %.3f s in launches", result->seconds,
                    result->launch_seconds);
    text_add_char(&report->text, '\n');
}

void report_to_stderr(Report *report)
{
    fwrite(text_string(&report->text), 1, report->text.length, stderr);
    text_free(&report->text);
}

bool report_to_stdout(Report *report, Error *error)
{
    bool ok = outfile_save(NULL, "-", text_string(&report->text), report->text.length, error);
    text_free(&report->text);
    return ok;
}
