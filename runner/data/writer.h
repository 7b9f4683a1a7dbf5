// What each format of table.h implements.
#ifndef PTXRUN_DATA_WRITER_H
#define PTXRUN_DATA_WRITER_H

#include "data/table.h"

// One scalar of a row. A column of vectors or structs has several.
typedef struct ScalarColumn {
    const char *name; // "v.x"
    size_t column;
    Scalar scalar;
    size_t offset;
    size_t stride;
} ScalarColumn;

typedef struct Rows {
    uint64_t first;
    size_t count;
    const void *const *columns;
} Rows;

struct TableWriter {
    Arena arena;
    const Table *table;
    OutFile *file;
    LIST(ScalarColumn) scalars;
    bool any_order;
    void *state;  // the format's own, in the arena
    Text text;    // what waits to be written
    void *pixels; // from malloc
};

typedef struct FormatOps {
    // Checks the table and makes the state, but writes nothing: there may be no file.
    bool (*prepare)(TableWriter *writer, Error *error);
    bool (*write)(TableWriter *writer, Rows rows, Error *error);
    bool (*finish)(TableWriter *writer, Error *error); // may be NULL
} FormatOps;

extern const FormatOps WRITE_ALIGNED, WRITE_LINES, WRITE_CSV, WRITE_BINARY, WRITE_PNG, WRITE_SVG;

static inline const char *scalar_at(const ScalarColumn *source, Rows rows, size_t row)
{
    return (const char *)rows.columns[source->column] + row * source->stride + source->offset;
}

// Writes and empties `text`.
bool writer_flush(TableWriter *writer, Error *error);

#endif
