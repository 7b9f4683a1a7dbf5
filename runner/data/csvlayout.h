// Where in a CSV file the numbers are, and how they are written.
#ifndef PTXRUN_DATA_CSVLAYOUT_H
#define PTXRUN_DATA_CSVLAYOUT_H

#include "data/csv.h"
#include "data/csvcell.h"

enum { SHOWN_BYTES = 40 };
#define SHOW(slice) (int)MIN_OF(slice_length(slice), SHOWN_BYTES), (slice).start

// Zeroed but for `next`, it stands before the first line.
typedef struct CsvLine {
    Slice text;
    const char *next;
    unsigned number;
} CsvLine;

typedef struct CsvReader {
    const CsvRequest *request;
    CsvLine header; // the last line above the numbers; its number is 0 where there is none
    CsvLine first;  // the first line of numbers
    char separator;
    char decimal_mark;
    size_t labels;   // cells at the start of each row that name it, as the index of pandas does
    size_t unheaded; // how many of those have no cell in the header
    size_t margin;   // cells before the first column: labels, or empty ones
    CellSplitter *splitter;
    CsvTable *table;
    Error *error;
} CsvReader;

// Fills in the reader, and all of its table but the elements. Every row then has all its cells.
bool csv_find_layout(CsvReader *reader, const char *text);

// Passes over empty rows and comments. False after the last line.
bool csv_next_line(CsvLine *line);

typedef bool (*CellVisitor)(CsvReader *reader, const CsvLine *line, size_t column, Slice cell,
                            void *context);

// Visits the cells that hold the table's numbers, until a visit fails.
bool csv_visit_row(CsvReader *reader, const CsvLine *line, CellVisitor visit, void *context);

// Fails with the reason why the cell is no number.
bool csv_refuse_cell(const CsvReader *reader, const CsvLine *line, size_t column, Slice cell);

static inline Location csv_place(const CsvReader *reader, const CsvLine *line)
{
    return (Location){reader->request->path, line->number, 0};
}

#endif
