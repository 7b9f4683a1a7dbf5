// The cells of one line of a CSV file, and the numbers in them.
#ifndef PTXRUN_DATA_CSVCELL_H
#define PTXRUN_DATA_CSVCELL_H

#include "base/text.h"

typedef struct Span {
    const char *start;
    const char *end;
} Span;

static inline size_t span_length(Span span)
{
    return (size_t)(span.end - span.start);
}

// Without the white space around it, no-break spaces included.
Span span_trim(Span span);

// Takes the next cell off the front of `rest`, without its quotes; false after the last. A
// separator of ' ' stands for any run of blanks.
bool cell_next(Span *rest, char separator, Span *cell);

// The separator that a line suggests, or '\0' where it has one cell. With `comma_is_decimal` a
// comma separates only beside a quote or a blank.
char cell_find_separator(Span line, bool comma_is_decimal);
// Of two lines' suggestions, the one that is less likely to be part of a number.
char cell_stronger_separator(char a, char b);

// The same number as strtod reads it.
typedef struct PlainNumber {
    char text[1200]; // any double fits, written out in full
} PlainNumber;

// Whether the cell is a number with that decimal mark, '.' or ','. The other mark, spaces and
// apostrophes may group the digits in threes.
bool cell_to_number(Span cell, char decimal_mark, PlainNumber *number);
// ... with either mark.
bool cell_is_number(Span cell);
// Whether it is more like a mistyped or missing number ("1.O", "5%", "N/A") than like a name.
bool cell_resembles_number(Span cell);

// Appends text as a cell that no reader takes for a formula, or for several cells.
void cell_add_text(Text *out, const char *text);

#endif
