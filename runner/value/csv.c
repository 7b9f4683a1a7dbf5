#include "value/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "value/convert.h"
#include "value/csvcell.h"

enum { SHOWN_BYTES = 40 };
#define SHOW(span) (int)MIN_OF(span_length(span), SHOWN_BYTES), (span).start

static const char NAME_THE_MARK[] =
    "say which with file(..., \"csv-decimal-point\") or file(..., \"csv-decimal-comma\")";

// Zeroed but for `next`, it stands before the first line.
typedef struct Line {
    Span text;
    const char *next;
    unsigned number;
} Line;

typedef struct Reader {
    const CsvRequest *request;
    Line header; // the last line above the numbers; its number is 0 where there is none
    Line first;  // the first line of numbers
    char separator;
    char decimal_mark;
    size_t margin; // empty cells before the first column
    CsvTable *table;
    Error *error;
} Reader;

static Location place_of(const Reader *reader, const Line *line)
{
    return (Location){reader->request->path, line->number, 0};
}

// A spreadsheet writes an empty row as its separators, but a lone "" is a missing value.
static bool is_empty(Span text)
{
    text = span_trim(text);
    if (span_length(text) == 2 && string_starts_with(text.start, "\"\""))
        return false;
    return strspn(text.start, ",;|\t \"") >= span_length(text);
}

// Passes over empty rows and comments. "#N/A" is no comment.
static bool next_line(Line *line)
{
    while (*line->next) {
        line->text = (Span){line->next, strchrnul(line->next, '\n')};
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
} Census;

static Census count_cells(Span text, char separator, bool (*test)(Span))
{
    Census census = {0};
    Span cell;
    for (size_t index = 0; cell_next(&text, separator, &cell); index++) {
        if (span_length(cell) == 0)
            continue;
        if (census.filled++ == 0)
            census.margin = index;
        census.cells = index + 1 - census.margin;
        census.passing += test && test(cell);
    }
    return census;
}

static char line_separator(const Reader *reader, Span text)
{
    if (reader->separator)
        return reader->separator;
    return cell_find_separator(text, reader->request->decimal_mark == ',');
}

static bool holds_only_numbers(const Reader *reader, Span text)
{
    Census census = count_cells(text, line_separator(reader, text), cell_is_number);
    if (census.filled > 0 && census.passing == census.filled)
        return true;
    // "1,5 2,5" is no title, whatever is made of it later.
    census = count_cells(text, ' ', cell_is_number);
    return census.filled > 0 && census.passing == census.filled;
}

static bool not_a_number(const Reader *reader, const Line *line, size_t column, Span cell)
{
    if (span_length(cell) == 0)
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

// For a line that is meant as data, but is not all numbers.
static bool refuse_line(const Reader *reader, const Line *line)
{
    Span rest = line->text;
    char separator = line_separator(reader, rest);
    Span cell = rest;
    size_t column = 0;
    while (cell_next(&rest, separator, &cell) && cell_is_number(cell))
        column++;
    return not_a_number(reader, line, column, cell);
}

// Titles and a header may stand above the numbers. Excel may start with "sep=;".
static bool find_first_row(Reader *reader, const char *text)
{
    Line line = {.next = text};
    Line suspect = {0};
    while (next_line(&line)) {
        if (span_length(line.text) == 5 && string_starts_with(line.text.start, "sep=")) {
            reader->separator = line.text.start[4];
        } else if (holds_only_numbers(reader, line.text)) {
            reader->first = line;
            return true;
        } else {
            reader->header = line;
            char separator = line_separator(reader, line.text);
            if (!suspect.number && count_cells(line.text, separator, cell_resembles_number).passing)
                suspect = line;
        }
    }
    if (suspect.number)
        return refuse_line(reader, &suspect);
    return INVALID(reader->error, ((Location){reader->request->path, 0, 0}),
                   "the file holds no numbers");
}

static char find_separator(const Reader *reader, bool comma_is_decimal)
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
    Line example;
} OneColumn;

static OneColumn weigh_one_column(const Reader *reader)
{
    OneColumn one = {0};
    Line line = reader->first;
    do {
        Span text = span_trim(line.text);
        PlainNumber number;
        if (!cell_to_number(text, ',', &number) &&
            !(reader->separator == ' ' && cell_to_number(text, '.', &number)))
            return one;
        const char *mark = memchr(text.start, reader->separator, span_length(text));
        one.leading_zero |= mark && mark[1] == '0' && mark[2] >= '0' && mark[2] <= '9';
        size_t cells = count_cells(text, reader->separator, NULL).cells;
        one.ragged |= cells * one.rows != one.cells;
        one.cells += cells;
        one.rows++;
        if (cells > 1 && !one.example.number)
            one.example = line;
    } while (next_line(&line));
    one.possible = one.example.number != 0;
    return one;
}

// Reading a line as one number takes two signs, so that no single mistake can lead there.
static bool settle_columns(Reader *reader)
{
    const CsvRequest *request = reader->request;
    OneColumn one = weigh_one_column(reader);
    if (!one.possible)
        return true;
    size_t names = count_cells(reader->header.text, reader->separator, NULL).cells;
    bool is_comma = reader->separator == ',';
    if ((request->expected == one.rows) + (names == 1) + one.ragged + one.leading_zero >= 2 &&
        request->expected != one.cells) {
        reader->separator = '\0';
        if (is_comma)
            reader->decimal_mark = ',';
        return true;
    }
    uint64_t columns = one.cells / one.rows;
    bool wants_reals = scalar_info(request->element->leaves[0].scalar)->is_real;
    if (request->expected == one.cells || (is_comma && !wants_reals) ||
        (!one.ragged && (names == columns || request->element->leaf_count == columns)))
        return true;
    return INVALID(reader->error, place_of(reader, &one.example), "'%.*s' could be %s; %s",
                   SHOW(one.example.text),
                   is_comma ? "two numbers, or one with a decimal comma"
                            : "several numbers, or one with its digits in groups",
                   is_comma ? NAME_THE_MARK
                            : "separate the columns with commas, or remove the spaces");
}

static bool choose_separator(Reader *reader)
{
    if (reader->separator)
        return true;
    char mark = reader->request->decimal_mark;
    reader->separator = find_separator(reader, mark == ',');
    // In "1,5 2,5" the commas leave cells that are no numbers.
    Census census = count_cells(reader->first.text, reader->separator, cell_is_number);
    if (reader->separator == ',' && census.passing < census.filled)
        reader->separator = find_separator(reader, true);
    if (reader->separator == ' ' || (reader->separator == ',' && !mark))
        return settle_columns(reader);
    return true;
}

// A first row with a typing error must not pass for a header, nor row numbers for data.
static bool check_header(const Reader *reader)
{
    const Line *header = &reader->header;
    if (!header->number)
        return true;
    Census census = count_cells(header->text, reader->separator, cell_resembles_number);
    uint64_t columns = reader->table->columns;
    if (columns > 1 && census.margin == reader->margin + 1 && census.cells + 1 == columns)
        return INVALID(reader->error, place_of(reader, header),
                       "the first column has no name, so it may be row numbers; remove it (in "
                       "pandas, index=False) or name it");
    bool is_title = census.passing < census.filled && census.cells != columns &&
                    2 * census.passing <= census.filled && census.passing < columns;
    if (census.filled > 0 && (census.passing == 0 || is_title))
        return true;
    refuse_line(reader, header);
    error_append(reader->error, "\nif this line is a title or header, start it with \"# \"");
    return false;
}

static bool check_row_length(const Reader *reader, const Line *line)
{
    Census census = count_cells(line->text, reader->separator, NULL);
    size_t end = reader->margin + reader->table->columns;
    if (census.filled == 0)
        return not_a_number(reader, line, 0, (Span){line->next, line->next});
    if (census.margin >= reader->margin && census.margin + census.cells == end)
        return true;
    if (!holds_only_numbers(reader, line->text))
        return refuse_line(reader, line);
    return INVALID(
        reader->error, place_of(reader, line),
        "this row has %zu number%s, but line %u has %" PRIu64 "; every row needs the same columns",
        census.filled, plural(census.filled), reader->first.number, reader->table->columns);
}

typedef bool (*CellVisitor)(Reader *reader, const Line *line, size_t column, Span cell,
                            void *context);

static bool visit_row(Reader *reader, const Line *line, CellVisitor visit, void *context)
{
    Span rest = line->text;
    Span cell;
    size_t end = reader->margin + reader->table->columns;
    for (size_t column = 0; column < end && cell_next(&rest, reader->separator, &cell); column++) {
        if (column >= reader->margin && !visit(reader, line, column, cell, context))
            return false;
    }
    return true;
}

// "1.234" and "1,234" are numbers with either mark, but not the same ones.
typedef struct MarkEvidence {
    Line line;
    Span doubtful;
} MarkEvidence;

static bool look_for_mark(Reader *reader, const Line *line, size_t column, Span cell, void *context)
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
    else if (!string_equals(with_point.text, with_comma.text) &&
             (!evidence->line.number ||
              !memchr(evidence->doubtful.start, ',', span_length(evidence->doubtful))) &&
             (reader->separator == ';' || memchr(cell.start, ',', span_length(cell))))
        *evidence = (MarkEvidence){*line, cell};
    return true;
}

// Counts the rows and finds the decimal mark. A point is in doubt only between semicolons, which
// are what countries with a decimal comma use.
static bool survey_rows(Reader *reader)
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
                       "the mark in '%.*s' could be a decimal mark or set off thousands; %s",
                       SHOW(evidence.doubtful), NAME_THE_MARK);
    if (!reader->decimal_mark)
        reader->decimal_mark = '.';
    return true;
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

static bool store_cell(Reader *reader, const Line *line, size_t column, Span cell, void *context)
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
static const size_t *order_columns(const Reader *reader, Arena *arena)
{
    const Type *type = reader->request->element;
    const char **names = ARENA_ARRAY(arena, const char *, type->leaf_count);
    Span rest = reader->table->columns == type->leaf_count ? reader->header.text : (Span){0};
    Span cell;
    for (size_t column = 0; column < reader->margin + type->leaf_count; column++) {
        bool has_name = cell_next(&rest, reader->separator, &cell);
        if (column >= reader->margin)
            names[column - reader->margin] =
                has_name ? arena_slice(arena, cell.start, span_length(cell)) : "";
    }
    size_t *order = ARENA_ARRAY(arena, size_t, type->leaf_count);
    if (convert_match_names(names, type, order, reader->error))
        return order;
    error_locate(reader->error, place_of(reader, &reader->header));
    return NULL;
}

static bool store_rows(Reader *reader)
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

bool csv_parse(const CsvRequest *request, const char *text, CsvTable *table, Error *error)
{
    *table = (CsvTable){0};
    Reader reader = {request, .decimal_mark = request->decimal_mark, .table = table,
                     .error = error};
    if (!find_first_row(&reader, text) || !choose_separator(&reader))
        return false;
    Census first = count_cells(reader.first.text, reader.separator, NULL);
    reader.margin = first.margin;
    table->columns = first.cells;
    return check_header(&reader) && survey_rows(&reader) && store_rows(&reader);
}
