// Cuts a spec's text into logical lines: no comments, no indentation, continuations joined, and
// the typography of web pages turned back into ASCII.
#ifndef PTXRUN_SPEC_LINES_H
#define PTXRUN_SPEC_LINES_H

#include "base/error.h"
#include "base/text.h"

typedef enum LineKind { LINE_END, LINE_HEADER, LINE_ENTRY } LineKind;

// `[key value]` or `key = value`. Zeroed at first, and reused from line to line.
typedef struct Line {
    LineKind kind;
    Text key;
    Text value;
    Location where;
    Location value_where;
} Line;

// Start with `{.next = text, .end = text + length, .where = {path, 1, 1}}`. The text is UTF-8 with
// "\n" for line ends, and has a terminator at `end`.
typedef struct LineReader {
    const char *next;
    const char *end;
    Location where;
    bool
        pasted; // this line has no-break spaces or curly quotes, so even its quoted text is suspect
} LineReader;

bool line_read(LineReader *reader, Line *line, Error *error);
void line_free(Line *line);

#endif
