// The cells of one line of a CSV file, and the numbers in them.
#ifndef PTXRUN_DATA_CSVCELL_H
#define PTXRUN_DATA_CSVCELL_H

#include <csv.h>

#include "base/text.h"

typedef struct Slice {
    const char *start;
    const char *end;
} Slice;

static inline size_t slice_length(Slice slice)
{
    return (size_t)(slice.end - slice.start);
}

// Without the white space around it, no-break spaces included.
Slice slice_trim(Slice slice);

// Zeroed at first, and reused from line to line of one text.
typedef struct CellSplitter {
    struct csv_parser parser;
    bool is_ready;
    Slice line; // the last that it split, which is often asked for again
    Text cells; // of that line, with a NUL after each
} CellSplitter;

// The cells of a line, for cell_next, until the splitter is used again. A separator of ' ' stands
// for any run of spaces, and '\0' leaves one cell.
Slice cells_split(CellSplitter *splitter, Slice line, char separator);
// Takes the next cell, trimmed and without its quotes, off the front; false after the last.
bool cell_next(Slice *cells, Slice *cell);
void cell_splitter_free(CellSplitter *splitter);

// The separator that a line suggests, or '\0' where it has one cell. With `comma_is_decimal` a
// comma separates only beside a quote or a blank.
char cell_find_separator(Slice line, bool comma_is_decimal);
// Of two lines' suggestions, the one that is less likely to be part of a number.
char cell_stronger_separator(char a, char b);
// False where no line of the text could suggest a stronger one.
bool cell_holds_stronger_separator(const char *text, char separator);

// The same number as strtod reads it.
typedef struct PlainNumber {
    char text[1200]; // any double fits, written out in full
} PlainNumber;

// Whether the cell is a number with that decimal mark, '.' or ','. The other mark, spaces and
// apostrophes may group the digits in threes.
bool cell_to_number(Slice cell, char decimal_mark, PlainNumber *number);
// ... with either mark.
bool cell_is_number(Slice cell);
// Whether it is more like a mistyped or missing number ("1.O", "5%", "N/A") than like a name.
bool cell_resembles_number(Slice cell);

// Appends text as a cell that no reader takes for a formula, or for several cells.
void cell_add_text(Text *out, const char *text);

#endif
