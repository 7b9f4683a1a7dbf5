// Tables as text: aligned, CSV, or one element a line.
#include <string.h>

#include "base/encoding.h"
#include "data/csvcell.h"
#include "data/writer.h"

enum { FLUSH_BYTES = 64 << 10, HELD_CELLS = 1 << 16, COLUMN_GAP = 2 };

static bool end_line(TableWriter *writer, Error *error)
{
    text_add_char(&writer->text, '\n');
    return writer->text.length < FLUSH_BYTES || writer_flush(writer, error);
}

static bool prepare_lines(TableWriter *writer, Error *error)
{
    return writer->table->column_count == 1 ||
           INVALID(error, NOWHERE, "only one value can be printed a line at a time");
}

static bool write_lines(TableWriter *writer, Rows rows, Error *error)
{
    const Type *type = writer->table->columns[0].type;
    for (size_t row = 0; row < rows.count; row++) {
        type_format_element(type, (const char *)rows.columns[0] + row * type->size, &writer->text);
        if (!end_line(writer, error))
            return false;
    }
    return true;
}

const FormatOps WRITE_LINES = {prepare_lines, write_lines, NULL};

static bool prepare_csv(TableWriter *writer, Error *error)
{
    (void)error;
    for (size_t i = 0; i < writer->scalars.count; i++) {
        cell_add_text(&writer->text, writer->scalars.items[i].name);
        text_add_char(&writer->text, i + 1 < writer->scalars.count ? ',' : '\n');
    }
    return true;
}

static bool write_csv(TableWriter *writer, Rows rows, Error *error)
{
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t i = 0; i < writer->scalars.count; i++) {
            const ScalarColumn *source = &writer->scalars.items[i];
            if (i > 0)
                text_add_char(&writer->text, ',');
            text_add(&writer->text,
                     scalar_format(source->scalar, scalar_at(source, rows, row)).text);
        }
        if (!end_line(writer, error))
            return false;
    }
    return true;
}

const FormatOps WRITE_CSV = {prepare_csv, write_csv, NULL};

// Rows are held back to learn how wide the columns are. In a very long table they may widen later.
typedef struct Aligned {
    const char **names; // NULL once they are written
    size_t *widths;
    LIST(NumberText) held;
} Aligned;

static bool prepare_aligned(TableWriter *writer, Error *error)
{
    (void)error;
    Aligned *aligned = writer->state = ARENA_NEW(&writer->arena, Aligned);
    aligned->names = ARENA_ARRAY(&writer->arena, const char *, writer->scalars.count);
    aligned->widths = ARENA_ARRAY(&writer->arena, size_t, writer->scalars.count);
    for (size_t i = 0; i < writer->scalars.count; i++) {
        const char *name = writer->scalars.items[i].name;
        Text safe = {0};
        encoding_add_printable(&safe, name, strlen(name));
        aligned->names[i] = text_finish(&safe, &writer->arena);
        aligned->widths[i] = utf8_length(aligned->names[i]);
    }
    return true;
}

static bool add_aligned_cell(TableWriter *writer, size_t index, const char *cell, Error *error)
{
    const Aligned *aligned = writer->state;
    size_t width = aligned->widths[index] + (index > 0 ? COLUMN_GAP : 0);
    text_printf(&writer->text, "%*s%s", (int)(width - utf8_length(cell)), "", cell);
    return index + 1 < writer->scalars.count || end_line(writer, error);
}

static bool release_held(TableWriter *writer, Error *error)
{
    Aligned *aligned = writer->state;
    size_t columns = writer->scalars.count;
    bool ok = true;
    for (size_t i = 0; ok && aligned->names && i < columns; i++)
        ok = add_aligned_cell(writer, i, aligned->names[i], error);
    for (size_t i = 0; ok && columns > 0 && i < aligned->held.count; i++)
        ok = add_aligned_cell(writer, i % columns, aligned->held.items[i].text, error);
    aligned->names = NULL;
    aligned->held.count = 0;
    return ok;
}

static bool write_aligned(TableWriter *writer, Rows rows, Error *error)
{
    Aligned *aligned = writer->state;
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t i = 0; i < writer->scalars.count; i++) {
            const ScalarColumn *source = &writer->scalars.items[i];
            NumberText *cell = LIST_ADD(&writer->arena, &aligned->held);
            *cell = scalar_format(source->scalar, scalar_at(source, rows, row));
            aligned->widths[i] = MAX_OF(aligned->widths[i], strlen(cell->text));
        }
        if (aligned->held.count >= HELD_CELLS && !release_held(writer, error))
            return false;
    }
    return true;
}

const FormatOps WRITE_ALIGNED = {prepare_aligned, write_aligned, release_held};
