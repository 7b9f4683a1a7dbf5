// Stores the numbers of a CSV file, once csvlayout.c has found them.
#include "data/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "data/csvlayout.h"
#include "value/convert.h"

static bool store_integer(const char *text, Scalar scalar, void *to, bool *is_whole)
{
    WideInteger value = {.is_negative = *text == '-'};
    const char *digits = text + value.is_negative;
    bool is_hexadecimal = digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X');
    const char *rest = is_hexadecimal ? wide_parse(digits + 2, 16, &value.magnitude)
                                      : wide_parse(digits, 10, &value.magnitude);
    if (!rest)
        return false;
    if (*rest && (*rest != '.' || rest[1 + strspn(rest + 1, "0")])) {
        // With an exponent or a fraction. A long double holds every 64-bit integer, and no more.
        long double real = strtold(text, NULL);
        *is_whole = real == truncl(real) && (fabsl(real) < 0x1p64L || !scalar_is_wide(scalar));
        if (!*is_whole || !wide_from_real(real, &value))
            return false;
    }
    return scalar_store_wide(scalar, value, to);
}

static bool store_real(const char *text, Scalar scalar, void *to)
{
    double value = strtod(text, NULL);
    return (!isinf(value) || strstr(text, "inf")) &&
           convert_scalars((Strided){SCALAR_F64, &value, 0}, (Strided){scalar, to, 0}, 1) == 1;
}

typedef struct Cursor {
    char *element;
    size_t position; // within the element
    const size_t *order;
} Cursor;

static bool store_cell(CsvReader *reader, const CsvLine *line, size_t column, Slice cell,
                       void *context)
{
    Cursor *cursor = context;
    const Type *type = reader->request->element;
    const Leaf *leaf = &type->leaves[cursor->order[cursor->position]];
    char *to = cursor->element + leaf->offset;
    if (++cursor->position == type->leaf_count)
        *cursor = (Cursor){cursor->element + type->size, 0, cursor->order};

    PlainNumber number;
    if (!cell_to_number(cell, reader->decimal_mark, &number))
        return csv_refuse_cell(reader, line, column, cell);
    bool is_whole = true;
    if (scalar_info(leaf->scalar)->is_real
            ? store_real(number.text, leaf->scalar, to)
            : store_integer(number.text, leaf->scalar, to, &is_whole))
        return true;
    error_set(reader->error, STATUS_INVALID, csv_place(reader, line), "%.*s in column %zu ",
              SHOW(cell), column + 1);
    if (!is_whole && scalar_is_wide(leaf->scalar))
        error_append(reader->error, "is not exactly an integer; write out all its digits");
    else
        convert_explain(leaf->scalar, is_whole, reader->error);
    return false;
}

// Which leaf of the element each column goes to.
static const size_t *order_columns(const CsvReader *reader, Arena *arena)
{
    const Type *type = reader->request->element;
    const char **names = ARENA_ARRAY(arena, const char *, type->leaf_count);
    Slice header = reader->table->columns == type->leaf_count ? reader->header.text : (Slice){0};
    Slice rest = cells_split(reader->splitter, header, reader->separator);
    Slice cell;
    for (size_t column = reader->unheaded; column < reader->margin + type->leaf_count; column++) {
        bool has_name = cell_next(&rest, &cell);
        if (column >= reader->margin)
            names[column - reader->margin] =
                has_name ? arena_slice(arena, cell.start, slice_length(cell)) : "";
    }
    size_t *order = ARENA_ARRAY(arena, size_t, type->leaf_count);
    if (convert_match_names(names, type, order, reader->error))
        return order;
    error_locate(reader->error, csv_place(reader, &reader->header));
    return NULL;
}

static bool store_rows(CsvReader *reader)
{
    CsvTable *table = reader->table;
    const Type *type = reader->request->element;
    table->elements = calloc(table->rows * table->columns / type->leaf_count + 1, type->size);
    if (!table->elements)
        return UNAVAILABLE(reader->error, NOWHERE,
                           "not enough host memory for '%s'; a .npy file needs none",
                           reader->request->path);
    Arena arena = {0};
    Cursor cursor = {table->elements, 0, order_columns(reader, &arena)};
    bool ok = cursor.order != NULL;
    for (CsvLine line = reader->first; ok;) {
        ok = csv_visit_row(reader, &line, store_cell, &cursor);
        if (!csv_next_line(&line))
            break;
    }
    arena_free(&arena);
    return ok;
}

bool csv_read_table(const CsvRequest *request, const char *text, CsvTable *table, Error *error)
{
    *table = (CsvTable){0};
    CellSplitter splitter = {0};
    CsvReader reader = {request, .decimal_mark = request->decimal_mark, .splitter = &splitter,
                        .table = table, .error = error};
    bool ok = csv_find_layout(&reader, text) && store_rows(&reader);
    cell_splitter_free(&splitter);
    return ok;
}
