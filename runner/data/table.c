#include "data/table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "data/writer.h"

static const FormatOps *const OPS[] = {
    [TABLE_TEXT] = &WRITE_ALIGNED, [TABLE_LINES] = &WRITE_LINES, [TABLE_CSV] = &WRITE_CSV,
    [TABLE_NPY] = &WRITE_BINARY,   [TABLE_RAW] = &WRITE_BINARY,  [TABLE_PNG] = &WRITE_PNG,
    [TABLE_SVG] = &WRITE_SVG,
};

static const struct {
    const char *name;
    TableFormat format;
} NAMES[] = {
    {"npy", TABLE_NPY},  {"bin", TABLE_RAW}, {"raw", TABLE_RAW}, {"csv", TABLE_CSV},
    {"txt", TABLE_TEXT}, {"png", TABLE_PNG}, {"svg", TABLE_SVG}, {"csv-decimal-point", TABLE_CSV}};

bool table_find_format(const char *path, const char *name, TableFormat *format, Error *error)
{
    const char *dot = name ? NULL : strrchr(path_name(path), '.');
    const char *wanted = name ? name : dot ? dot + 1 : "";
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strcasecmp(wanted, NAMES[i].name) == 0) {
            *format = NAMES[i].format;
            return true;
        }
    }
    if (name)
        return INVALID(error, NOWHERE,
                       "cannot write the format '%s'; use npy, bin, csv, txt, png or svg", name);
    return INVALID(error, NOWHERE,
                   "the name '%s' does not tell a format; end it in .npy, .bin, .csv, .txt, .png "
                   "or .svg",
                   path);
}

static void list_scalar_columns(TableWriter *writer)
{
    for (size_t index = 0; index < writer->table->column_count; index++) {
        const Column *column = &writer->table->columns[index];
        for (size_t i = 0; i < column->type->leaf_count; i++) {
            const Leaf *leaf = &column->type->leaves[i];
            *LIST_ADD(&writer->arena, &writer->scalars) =
                (ScalarColumn){arena_printf(&writer->arena, "%s%s", column->name, leaf->path),
                               index, leaf->scalar, leaf->offset, column->type->size};
        }
    }
}

static TableWriter *prepare(const Table *table, OutFile *file, Error *error)
{
    if (table->column_count == 0) {
        error_set(error, STATUS_INVALID, NOWHERE, "there is nothing to write; name some values");
        return NULL;
    }
    TableWriter *writer = memory_alloc(1, sizeof *writer);
    writer->table = table;
    writer->file = file;
    list_scalar_columns(writer);
    if (OPS[table->format]->prepare(writer, error))
        return writer;
    table_free(writer);
    return NULL;
}

bool table_check(const Table *table, Error *error)
{
    TableWriter *writer = prepare(table, NULL, error);
    bool ok = writer != NULL;
    table_free(writer);
    return ok;
}

TableWriter *table_start(const Table *table, OutFile *file, Error *error)
{
    TableWriter *writer = prepare(table, file, error);
    if (!writer || writer_flush(writer, error))
        return writer;
    table_free(writer);
    return NULL;
}

bool table_takes_any_order(const TableWriter *writer)
{
    return writer->any_order;
}

bool table_write(TableWriter *writer, uint64_t first_row, size_t count, const void *const *columns,
                 Error *error)
{
    return count == 0 ||
           OPS[writer->table->format]->write(writer, (Rows){first_row, count, columns}, error);
}

bool table_finish(TableWriter *writer, Error *error)
{
    const FormatOps *ops = OPS[writer->table->format];
    return (!ops->finish || ops->finish(writer, error)) && writer_flush(writer, error);
}

void table_free(TableWriter *writer)
{
    if (!writer)
        return;
    free(writer->pixels);
    text_free(&writer->text);
    arena_free(&writer->arena);
    free(writer);
}

bool writer_flush(TableWriter *writer, Error *error)
{
    bool ok = outfile_write(writer->file, writer->text.bytes, writer->text.length, error);
    text_truncate(&writer->text, 0);
    return ok;
}
