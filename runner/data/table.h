// Columns of elements, written as a table, a data file or a picture.
#ifndef PTXRUN_DATA_TABLE_H
#define PTXRUN_DATA_TABLE_H

#include "base/outfile.h"
#include "value/type.h"

typedef enum TableFormat {
    TABLE_TEXT,  // aligned, under a header
    TABLE_LINES, // one element a line and nothing else
    TABLE_CSV,
    TABLE_NPY,
    TABLE_RAW,
    TABLE_PNG,
    TABLE_SVG,
} TableFormat;

// By `name` ("npy", "bin", "csv", ...), or by the extension of `path` where `name` is NULL.
bool table_find_format(const char *path, const char *name, TableFormat *format, Error *error);

typedef struct Column {
    const char *name;
    const Type *type;
} Column;

typedef struct Table {
    TableFormat format;
    const Column *columns;
    size_t column_count;
    Shape shape; // of each column
} Table;

// Whether the format can hold such columns, so that a spec is refused before it runs.
bool table_check(const Table *table, Error *error);

typedef struct TableWriter TableWriter;

// `table` and `file` stay the caller's, who commits the file after table_finish.
TableWriter *table_start(const Table *table, OutFile *file, Error *error);
// Whether table_write may be called from several threads, in any order. Otherwise: in order.
bool table_takes_any_order(const TableWriter *writer);
// `columns[c]` points at `count` elements of column c.
bool table_write(TableWriter *writer, uint64_t first_row, size_t count, const void *const *columns,
                 Error *error);
bool table_finish(TableWriter *writer, Error *error);
void table_free(TableWriter *writer);

#endif
