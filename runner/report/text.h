// Diagnostics and results as text for people. Whatever bytes names and messages hold, what is
// appended is safe to show on a terminal.
#ifndef PTXRUN_REPORT_TEXT_H
#define PTXRUN_REPORT_TEXT_H

#include <stdio.h>

#include "run/result.h"
#include "spec/spec.h"

typedef enum Verbosity { VERBOSITY_QUIET = -1, VERBOSITY_NORMAL, VERBOSITY_VERBOSE } Verbosity;

typedef enum Colour { COLOUR_RED = 31, COLOUR_GREEN, COLOUR_YELLOW, COLOUR_CYAN = 36 } Colour;

// Zeroed, it is empty and plain.
typedef struct Report {
    Text text;
    const Spec *spec; // whose line is shown under an error that lies in it; may be NULL
    Verbosity verbosity;
    bool coloured;
} Report;

// Whether `stream` is a terminal that wants colours.
bool stream_takes_colour(FILE *stream);

void report_add(Report *report, const char *string);
void report_add_coloured(Report *report, Colour colour, const char *string);
// Ends with a line feed. Lines after the first begin with `indent`.
void report_add_lines(Report *report, const char *indent, const char *lines);
// The same with the first line indented too, and nothing for no lines.
void report_add_indented(Report *report, const char *indent, const char *lines);

// "file:line:column: error: cause", then the line with a caret.
void report_error(Report *report, const Error *error);
// Adds nothing where the verbosity hides the note.
void report_note(Report *report, const Note *note);
// Verdicts, faults and the error, without the notes.
void report_findings(Report *report, const Result *result);
// "checked for bad addresses but not for races or unwritten values", or "not checked for faults".
void report_coverage(Text *out, const Result *result);
// The files written, and a closing line with the status and the device.
void report_summary(Report *report, const Result *result);
// What --dry-run shows.
void report_plan(Report *report, const Result *result);

// These two empty the report.
void report_to_stderr(Report *report);
bool report_to_stdout(Report *report, Error *error);

#endif
