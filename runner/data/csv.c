#include "data/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "data/csvcell.h"
#include "value/convert.h"

enum { SHOWN_BYTES = 40 };
#define SHOW(slice) (int)MIN_OF(slice_length(slice), SHOWN_BYTES), (slice).start

static const char NAME_THE_MARK[] =
    "say which with file(..., \"csv-decimal-point\") or file(..., \"csv-decimal-comma\")";

// Zeroed but for `next`, it stands before the first line.
typedef struct Line {
    Slice text;
    const char *next;
    unsigned number;
} Line;

typedef struct CsvReader {
    const CsvRequest *request;
    Line header; // the last line above the numbers; its number is 0 where there is none
    Line first;  // the first line of numbers
    char separator;
    char decimal_mark;
    size_t margin; // empty cells before the first column
    CellSplitter *splitter;
    CsvTable *table;
    Error *error;
} CsvReader;

static Location place_of(const CsvReader *reader, const Line *line)
{
    return (Location){reader->request->path, line->number, 0};
}

// A spreadsheet writes an empty row as its separators, but a lone "" is a missing value.
static bool is_empty(Slice text)
{
    text = slice_trim(text);
    if (slice_length(text) == 2 && string_starts_with(text.start, "\"\""))
        return false;
    return strspn(text.start, ",;|\t \"") >= slice_length(text);
}

// Passes over empty rows and comments. "#N/A" is no comment.
static bool next_line(Line *line)
{
    while (*line->next) {
        line->text = (Slice){line->next, strchrnul(line->next, '\n')};
        line->next = line->text.end + (*line->text.end != '\0');
        line->number++;
        if (!is_empty(line->text) && !string_starts_with(line->text.start, "# "))
            return true;
    }
    return false;
}

typedef struct Census {
    size_t margin; // empty cells at the start
    size_t cells;  // from there to the last that is not empty
    size_t filled;
    size_t passing; // filled cells that pass the test
    size_t total;   // with the empty ones at either end
} Census;

static Census count_cells(const CsvReader *reader, Slice text, char separator, bool (*test)(Slice))
{
    Census census = {0};
    Slice rest = cells_split(reader->splitter, text, separator);
    for (Slice cell; cell_next(&rest, &cell); census.total++) {
        if (slice_length(cell) == 0)
            continue;
        if (census.filled++ == 0)
            census.margin = census.total;
        census.cells = census.total + 1 - census.margin;
        census.passing += test && test(cell);
    }
    return census;
}

static char line_separator(const CsvReader *reader, Slice text)
{
    if (reader->separator)
        return reader->separator;
    return cell_find_separator(text, reader->request->decimal_mark == ',');
}

static bool holds_only_numbers(const CsvReader *reader, Slice text)
{
    Census census = count_cells(reader, text, line_separator(reader, text), cell_is_number);
    if (census.filled > 0 && census.passing == census.filled)
        return true;
    // "1,5 2,5" is no title, whatever is made of it later.
    census = count_cells(reader, text, ' ', cell_is_number);
    return census.filled > 0 && census.passing == census.filled;
}

static bool not_a_number(const CsvReader *reader, const Line *line, size_t column, Slice cell)
{
    if (slice_length(cell) == 0)
        return INVALID(reader->error, place_of(reader, line),
                       "column %zu is empty; fill it in, with nan if no value is known",
                       column + 1);
    if (cell_is_number(cell))
        return INVALID(reader->error, place_of(reader, line),
                       "'%.*s' in column %zu is not a number with the decimal mark '%c'; use one "
                       "mark throughout",
                       SHOW(cell), column + 1, reader->decimal_mark);
    return INVALID(reader->error, place_of(reader, line),
                   "'%.*s' in column %zu is not a number; below its header, the file may hold "
                   "only plain numbers",
                   SHOW(cell), column + 1);
}

static bool refuse_empty(const CsvReader *reader, const Line *line, size_t column)
{
    return not_a_number(reader, line, column, (Slice){line->next, line->next});
}

// For a line that is meant as data, but is not all numbers.
static bool refuse_line(const CsvReader *reader, const Line *line)
{
    Slice rest = cells_split(reader->splitter, line->text, line_separator(reader, line->text));
    Slice cell = rest;
    size_t column = 0;
    while (cell_next(&rest, &cell) && cell_is_number(cell))
        column++;
    return not_a_number(reader, line, column, cell);
}

// Titles and a header may stand above the numbers. Excel may start with "sep=;".
static bool find_first_row(CsvReader *reader, const char *text)
{
    Line line = {.next = text};
    Line suspect = {0};
    while (next_line(&line)) {
        if (slice_length(line.text) == 5 && string_starts_with(line.text.start, "sep=")) {
            reader->separator = line.text.start[4];
        } else if (holds_only_numbers(reader, line.text)) {
            reader->first = line;
            return true;
        } else {
            reader->header = line;
            char separator = line_separator(reader, line.text);
            if (!suspect.number &&
                count_cells(reader, line.text, separator, cell_resembles_number).passing)
                suspect = line;
        }
    }
    if (suspect.number)
        return refuse_line(reader, &suspect);
    return INVALID(reader->error, ((Location){reader->request->path, 0, 0}),
                   "the file holds no numbers");
}

static char find_separator(const CsvReader *reader, bool comma_is_decimal)
{
    char separator = '\0';
    Line line = reader->first;
    do
        separator =
            cell_stronger_separator(separator, cell_find_separator(line.text, comma_is_decimal));
    while (next_line(&line));
    return separator;
}

// What speaks for reading "1,5" or "1 234" on every line as one number.
typedef struct OneColumn {
    bool possible;
    bool ragged;       // some lines would have fewer cells
    bool leading_zero; // "1,05"
    uint64_t rows;
    uint64_t cells;
    size_t widest;
    Line example;
} OneColumn;

static OneColumn weigh_one_column(const CsvReader *reader)
{
    OneColumn one = {0};
    bool may_be_point = reader->request->decimal_mark == '.' || reader->separator == ' ';
    bool may_be_comma = reader->request->decimal_mark != '.';
    Line line = reader->first;
    do {
        Slice text = slice_trim(line.text);
        PlainNumber number;
        if (!(may_be_comma && cell_to_number(text, ',', &number)) &&
            !(may_be_point && cell_to_number(text, '.', &number)))
            return one;
        const char *mark = memchr(text.start, reader->separator, slice_length(text));
        one.leading_zero |= mark && mark[1] == '0' && mark[2] >= '0' && mark[2] <= '9';
        size_t cells = count_cells(reader, text, reader->separator, NULL).cells;
        one.ragged |= cells * one.rows != one.cells;
        one.cells += cells;
        one.widest = MAX_OF(one.widest, cells);
        one.rows++;
        if (cells > 1 && !one.example.number)
            one.example = line;
    } while (next_line(&line));
    one.possible = one.example.number != 0;
    return one;
}

static bool wants_integers(const CsvReader *reader)
{
    return !scalar_info(reader->request->element->leaves[0].scalar)->is_real;
}

// Reading a line as one number takes two signs, so that no single mistake can lead there.
static bool settle_columns(CsvReader *reader)
{
    const CsvRequest *request = reader->request;
    OneColumn one = weigh_one_column(reader);
    if (!one.possible)
        return true;
    size_t names = count_cells(reader, reader->header.text, reader->separator, NULL).cells;
    bool is_comma = reader->separator == ',';
    if ((request->expected == one.rows) + (names == 1) + one.ragged + one.leading_zero >= 2 &&
        request->expected != one.cells) {
        reader->separator = '\0';
        return true;
    }
    if (request->expected == one.cells || names == one.widest ||
        (!one.ragged && request->element->leaf_count == one.widest) ||
        (is_comma && (request->decimal_mark || (wants_integers(reader) && !one.leading_zero))))
        return true;
    if (is_comma && wants_integers(reader))
        return INVALID(reader->error, place_of(reader, &one.example),
                       "'%.*s' could be two numbers, or one with its digits in groups; name the "
                       "columns in a header, or remove the commas",
                       SHOW(one.example.text));
    return INVALID(reader->error, place_of(reader, &one.example), "'%.*s' could be %s; %s",
                   SHOW(one.example.text),
                   is_comma ? "two numbers, or one with a decimal comma"
                            : "several numbers, or one with its digits in groups",
                   is_comma ? NAME_THE_MARK
                            : "separate the columns with commas, or remove the spaces");
}

static bool choose_separator(CsvReader *reader)
{
    if (reader->separator)
        return true;
    char mark = reader->request->decimal_mark;
    reader->separator = find_separator(reader, mark == ',');
    // In "1,5 2,5" the commas leave cells that are no numbers.
    Census census = count_cells(reader, reader->first.text, reader->separator, cell_is_number);
    if (reader->separator == ',' && census.passing < census.filled)
        reader->separator = find_separator(reader, true);
    if (reader->separator == ' ' || (reader->separator == ',' && mark != ','))
        return settle_columns(reader);
    return true;
}

static bool refuse_row_numbers(const CsvReader *reader, const Line *header)
{
    return INVALID(reader->error, place_of(reader, header),
                   "the first column has no name, so it may be row numbers; remove it (in pandas "
                   "index=False, in R row.names=FALSE) or name it");
}

// R quotes its row names, and unlike pandas may leave no room for them in the header.
static bool has_unnamed_first_column(const CsvReader *reader, Census names)
{
    const char *row = reader->first.text.start;
    bool is_row_name = string_starts_with(row, "\"1\"") && row[3] && row[4] != '"';
    return reader->table->columns > 1 && names.cells + 1 == reader->table->columns &&
           (names.margin == reader->margin + 1 || is_row_name);
}

// An empty column is no margin if it has a name: that is how pandas writes NaN.
static bool check_named_columns(const CsvReader *reader, Census names)
{
    size_t end = reader->margin + reader->table->columns;
    size_t names_end = names.margin + names.cells;
    if (names.filled < names.cells || names.margin > reader->margin || names_end < end ||
        names_end > count_cells(reader, reader->first.text, reader->separator, NULL).total)
        return true;
    if (names.margin < reader->margin)
        return refuse_empty(reader, &reader->first, names.margin);
    return names_end == end || refuse_empty(reader, &reader->first, end);
}

// A first row with a typing error must not pass for a header, nor row numbers for data.
static bool check_header(const CsvReader *reader)
{
    const Line *header = &reader->header;
    if (!header->number)
        return true;
    Census census = count_cells(reader, header->text, reader->separator, cell_resembles_number);
    uint64_t columns = reader->table->columns;
    if (has_unnamed_first_column(reader, census))
        return refuse_row_numbers(reader, header);
    bool is_title = census.passing < census.filled && census.cells != columns &&
                    2 * census.passing <= census.filled && census.passing < columns;
    if (census.filled > 0 && (census.passing == 0 || is_title))
        return check_named_columns(reader, census);
    refuse_line(reader, header);
    error_append(reader->error, "\nif this line is a title or header, start it with \"# \"");
    return false;
}

static bool check_row_length(const CsvReader *reader, const Line *line)
{
    Census census = count_cells(reader, line->text, reader->separator, NULL);
    size_t end = reader->margin + reader->table->columns;
    if (census.filled == 0)
        return refuse_empty(reader, line, 0);
    if (census.margin >= reader->margin && census.margin + census.cells == end)
        return true;
    if (!holds_only_numbers(reader, line->text))
        return refuse_line(reader, line);
    if (census.margin + 1 == reader->margin && reader->table->doubtful_line)
        return refuse_row_numbers(reader, &reader->first);
    if (census.margin + census.cells < end && census.total >= end)
        return refuse_empty(reader, line, census.margin + census.cells);
    return INVALID(
        reader->error, place_of(reader, line),
        "this row has %zu number%s, but line %u has %" PRIu64 "; every row needs the same columns",
        census.filled, plural(census.filled), reader->first.number, reader->table->columns);
}

typedef bool (*CellVisitor)(CsvReader *reader, const Line *line, size_t column, Slice cell,
                            void *context);

static bool visit_row(CsvReader *reader, const Line *line, CellVisitor visit, void *context)
{
    Slice rest = cells_split(reader->splitter, line->text, reader->separator);
    Slice cell;
    size_t end = reader->margin + reader->table->columns;
    for (size_t column = 0; column < end && cell_next(&rest, &cell); column++) {
        if (column >= reader->margin && !visit(reader, line, column, cell, context))
            return false;
    }
    return true;
}

// "1.234" and "1,234" are numbers with either mark, but not the same ones.
typedef struct MarkEvidence {
    Line line;
    char doubtful[SHOWN_BYTES + 1];
} MarkEvidence;

static bool look_for_mark(CsvReader *reader, const Line *line, size_t column, Slice cell,
                          void *context)
{
    MarkEvidence *evidence = context;
    PlainNumber with_point;
    PlainNumber with_comma;
    if (reader->decimal_mark)
        return true;
    bool takes_point = cell_to_number(cell, '.', &with_point);
    bool takes_comma = cell_to_number(cell, ',', &with_comma);
    if (takes_point != takes_comma)
        reader->decimal_mark = takes_point ? '.' : ',';
    else if (!takes_point)
        return not_a_number(reader, line, column, cell);
    else if (!string_equals(with_point.text, with_comma.text) && !strchr(evidence->doubtful, ',') &&
             (reader->separator == ';' || wants_integers(reader) ||
              memchr(cell.start, ',', slice_length(cell)))) {
        evidence->line = *line;
        snprintf(evidence->doubtful, sizeof evidence->doubtful, "%s", cell.start);
    }
    return true;
}

// Counts the rows and finds the decimal mark. A point is in doubt only in an integer, or between
// semicolons, which are what countries with a decimal comma use.
static bool survey_rows(CsvReader *reader)
{
    MarkEvidence evidence = {0};
    Line line = reader->first;
    do {
        if (!check_row_length(reader, &line) ||
            (!reader->decimal_mark && !visit_row(reader, &line, look_for_mark, &evidence)))
            return false;
        reader->table->rows++;
    } while (next_line(&line));
    if (!reader->decimal_mark && evidence.line.number)
        return INVALID(reader->error, place_of(reader, &evidence.line),
                       "the mark in '%s' could be a decimal mark or set off thousands; %s",
                       evidence.doubtful, NAME_THE_MARK);
    if (!reader->decimal_mark)
        reader->decimal_mark = '.';
    return true;
}

static bool is_column_number(CsvReader *reader, const Line *line, size_t column, Slice cell,
                             void *context)
{
    (void)line;
    (void)context;
    NumberText number = integer_format(column - reader->margin);
    return slice_length(cell) == strlen(number.text) && string_starts_with(cell.start, number.text);
}

// As pandas writes every real: with a decimal mark or an exponent.
static bool is_written_as_real(Slice cell)
{
    return strspn(cell.start, "-0123456789") < slice_length(cell);
}

// Data may start with 0, 1, ... too, but then it is seldom written unlike all the other rows.
static bool first_row_stands_out(const CsvReader *reader)
{
    for (Line line = reader->first; next_line(&line);) {
        Census census = count_cells(reader, line.text, reader->separator, is_written_as_real);
        if (census.passing < census.filled)
            return false;
    }
    return reader->table->rows > 1;
}

// A long double holds every 64-bit integer.
static bool store_integer(const char *text, Scalar scalar, void *to, bool *is_whole)
{
    long double value = strtold(text, NULL);
    const ScalarInfo *info = scalar_info(scalar);
    *is_whole = value == truncl(value);
    if (!*is_whole || value < (long double)info->lowest || value > (long double)info->highest)
        return false;
    int64_t bits = value < 0 ? (int64_t)value : (int64_t)(uint64_t)value;
    scalar_store_integers(scalar, &bits, 1, to, 0);
    return true;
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

static bool store_cell(CsvReader *reader, const Line *line, size_t column, Slice cell,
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
        return not_a_number(reader, line, column, cell);
    bool is_whole = true;
    if (scalar_info(leaf->scalar)->is_real
            ? store_real(number.text, leaf->scalar, to)
            : store_integer(number.text, leaf->scalar, to, &is_whole))
        return true;
    error_set(reader->error, STATUS_INVALID, place_of(reader, line), "%.*s in column %zu ",
              SHOW(cell), column + 1);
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
    for (size_t column = 0; column < reader->margin + type->leaf_count; column++) {
        bool has_name = cell_next(&rest, &cell);
        if (column >= reader->margin)
            names[column - reader->margin] =
                has_name ? arena_slice(arena, cell.start, slice_length(cell)) : "";
    }
    size_t *order = ARENA_ARRAY(arena, size_t, type->leaf_count);
    if (convert_match_names(names, type, order, reader->error))
        return order;
    error_locate(reader->error, place_of(reader, &reader->header));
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
    for (Line line = reader->first; ok;) {
        ok = visit_row(reader, &line, store_cell, &cursor);
        if (!next_line(&line))
            break;
    }
    arena_free(&arena);
    return ok;
}

static bool read_table(CsvReader *reader, const char *text)
{
    CsvTable *table = reader->table;
    if (!find_first_row(reader, text) || !choose_separator(reader))
        return false;
    Census first = count_cells(reader, reader->first.text, reader->separator, NULL);
    reader->margin = first.margin;
    table->columns = first.cells;
    if (!reader->header.number && visit_row(reader, &reader->first, is_column_number, NULL))
        table->doubtful_line = reader->first.number;
    if (!check_header(reader) || !survey_rows(reader))
        return false;
    if (table->doubtful_line && !first_row_stands_out(reader))
        table->doubtful_line = 0;
    return store_rows(reader);
}

bool csv_read_table(const CsvRequest *request, const char *text, CsvTable *table, Error *error)
{
    *table = (CsvTable){0};
    CellSplitter splitter = {0};
    CsvReader reader = {request, .decimal_mark = request->decimal_mark, .splitter = &splitter,
                        .table = table, .error = error};
    bool ok = read_table(&reader, text);
    cell_splitter_free(&splitter);
    return ok;
}
