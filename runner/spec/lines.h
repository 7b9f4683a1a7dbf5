// Cuts a spec's text into logical lines: no comments, no indentation, continuations joined, and
// the typography of web pages turned back into ASCII.
#ifndef PTXRUN_SPEC_LINES_H
#define PTXRUN_SPEC_LINES_H

#include "base/error.h"
#include "base/text.h"

// Start with `{.next = text, .end = text + length, .where = {path, 1, 1}}`. The text is UTF-8 with
// "\n" for line ends, and has a terminator at `end`.
typedef struct LineReader {
    const char *next;
    const char *end;
    Location where;
    // This line has no-break spaces or curly quotes, so even its quoted text is cleaned of them.
    bool pasted;
} LineReader;

// Replaces `line` by the next logical line, which is empty only at the end of the text. Continued
// lines keep their line breaks and indentation.
bool line_read(LineReader *reader, Text *line, Location *where, Error *error);

#endif
