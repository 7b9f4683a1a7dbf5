// Finds the table in a text, in these steps: the first row of numbers, with the header above it and
// the row labels beside it; the separator; the decimal mark. Each step reads the
// file in the one way that the evidence allows, and refuses it where two ways remain. A declared
// count can settle such a doubt, but never alone turns a well-formed table into another.
#include "data/csvlayout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char NAME_THE_MARK[] =
    "say which with file(..., \"csv-decimal-point\") or file(..., \"csv-decimal-comma\")";

// A spreadsheet writes an empty row as its separators, but a lone "" is a missing value.
static bool is_empty(Slice text)
{
    text = slice_trim(text);
    if (slice_length(text) == 2 && string_starts_with(text.start, "\"\""))
        return false;
    return strspn(text.start, ",;|\t \"") >= slice_length(text);
}

// "#N/A" is no comment.
bool csv_next_line(CsvLine *line)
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
        if (slice_length(cell) == 0 || census.total < reader->labels)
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

bool csv_refuse_cell(const CsvReader *reader, const CsvLine *line, size_t column, Slice cell)
{
    if (slice_length(cell) == 0)
        return INVALID(reader->error, csv_place(reader, line),
                       "column %zu is empty; fill it in, with nan if no value is known",
                       column + 1);
    if (cell_is_number(cell))
        return INVALID(reader->error, csv_place(reader, line),
                       "'%.*s' in column %zu is not a number with the decimal mark '%c'; use one "
                       "mark throughout",
                       SHOW(cell), column + 1, reader->decimal_mark);
    return INVALID(reader->error, csv_place(reader, line),
                   "'%.*s' in column %zu is not a number; below its header, the file may hold "
                   "only plain numbers",
                   SHOW(cell), column + 1);
}

static bool refuse_empty(const CsvReader *reader, const CsvLine *line, size_t column)
{
    return csv_refuse_cell(reader, line, column, (Slice){line->next, line->next});
}

// For a line that is meant as data, but is not all numbers.
static bool refuse_line(const CsvReader *reader, const CsvLine *line)
{
    Slice rest = cells_split(reader->splitter, line->text, line_separator(reader, line->text));
    Slice cell = rest;
    size_t column = 0;
    while (cell_next(&rest, &cell) && (column < reader->labels || cell_is_number(cell)))
        column++;
    return csv_refuse_cell(reader, line, column, cell);
}

// As pandas writes every real: with a decimal mark or an exponent.
static bool is_written_as_real(Slice cell)
{
    return cell.start[strspn(cell.start, "-0123456789")] != '\0';
}

static bool is_integer(Slice cell, uint64_t value)
{
    return string_equals(cell.start, integer_format(value).text);
}

// Whether the filled cells of a line are `*next`, `*next + 1`, ..., which it moves on.
static bool counts_on(const CsvReader *reader, const CsvLine *line, uint64_t *next)
{
    Slice rest = cells_split(reader->splitter, line->text, line_separator(reader, line->text));
    for (Slice cell; cell_next(&rest, &cell);) {
        if (slice_length(cell) > 0 && !is_integer(cell, (*next)++))
            return false;
    }
    return true;
}

// What pandas writes as the header of columns that have no names.
static bool holds_column_numbers(const CsvReader *reader, const CsvLine *line)
{
    return counts_on(reader, line, &(uint64_t){0});
}

typedef struct FirstColumn {
    uint64_t rows;
    bool counts_rows; // from 0 or from 1
    bool has_fraction;
} FirstColumn;

static FirstColumn survey_first_column(const CsvReader *reader, CsvLine line, char separator)
{
    FirstColumn column = {0};
    bool from_zero = true;
    bool from_one = true;
    do {
        Slice rest = cells_split(reader->splitter, line.text, separator);
        Slice cell = rest;
        cell_next(&rest, &cell);
        from_zero = from_zero && is_integer(cell, column.rows);
        from_one = from_one && is_integer(cell, column.rows + 1);
        column.has_fraction |= is_written_as_real(cell) && cell_is_number(cell);
        column.rows++;
    } while (csv_next_line(&line));
    column.counts_rows = from_zero || from_one;
    return column;
}

// pandas leaves its index nameless, and calls it "Unnamed: 0" once it has read that back.
static size_t count_nameless(const CsvReader *reader, const CsvLine *header, char separator)
{
    Slice rest = cells_split(reader->splitter, header->text, separator);
    size_t count = 0;
    for (Slice cell; cell_next(&rest, &cell); count++) {
        if (slice_length(cell) > 0 && !string_starts_with(cell.start, "Unnamed: 0"))
            break;
    }
    return count;
}

// R's write.table and pandas' to_string give the labels no cell in the header. R quotes them, and
// pandas aligns each name with the end of its column.
static bool has_unheaded_labels(const CsvLine *header, const CsvLine *row, char separator)
{
    const char *start = row->text.start;
    if (string_starts_with(start, "\"1\"") && start[3] == separator && start[4] != '"')
        return true;
    return separator == ' ' && *header->text.start == ' ' && *start != ' ' &&
           slice_length(header->text) == slice_length(row->text);
}

// Whether `row` is labels and then numbers, one for each name in `header`. If so, the reader takes
// note of the labels and the separator.
static bool find_labels(CsvReader *reader, const CsvLine *header, const CsvLine *row)
{
    char separator = line_separator(reader, row->text);
    CsvReader trial = *reader;
    size_t nameless = count_nameless(reader, header, separator);
    trial.unheaded = nameless == 0 && has_unheaded_labels(header, row, separator);
    trial.labels = nameless;
    Census names = count_cells(&trial, header->text, separator, NULL);
    trial.labels += trial.unheaded;
    Census numbers = count_cells(&trial, row->text, separator, cell_is_number);
    // A row may end in missing values, which are refused later.
    bool has_their_width =
        names.cells == numbers.cells || names.cells + trial.labels == numbers.total;
    if (count_cells(reader, row->text, separator, NULL).margin >= trial.labels ||
        names.cells == 0 || !has_their_width || (numbers.passing == 0 && numbers.filled > 0))
        return false;
    trial.table->columns = names.cells;
    trial.separator = separator;
    trial.header = *header;
    trial.first = *row;
    *reader = trial;
    return true;
}

// Columns may be named by any numbers, such as years. Then only the index below the empty corner
// tells that line from data with a missing value.
static bool heads_an_index(const CsvReader *reader, const CsvLine *line, const CsvLine *row)
{
    char separator = line_separator(reader, row->text);
    if (count_nameless(reader, line, separator) != 1)
        return false;
    FirstColumn column = survey_first_column(reader, *row, separator);
    return column.counts_rows && column.rows > 1;
}

// Titles and a header may stand above the numbers. Excel may start with "sep=;".
static bool find_first_row(CsvReader *reader, const char *text)
{
    CsvLine line = {.next = text};
    CsvLine suspect = {0};
    while (csv_next_line(&line)) {
        if (slice_length(line.text) == 5 && string_starts_with(line.text.start, "sep=")) {
            reader->separator = line.text.start[4];
        } else if (reader->header.number && find_labels(reader, &reader->header, &line)) {
            return true;
        } else if (holds_only_numbers(reader, line.text)) {
            reader->first = line;
            CsvLine next = line;
            if (csv_next_line(&next) &&
                (holds_column_numbers(reader, &line) || heads_an_index(reader, &line, &next)))
                find_labels(reader, &line, &next);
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
    CsvLine line = reader->first;
    do {
        char suggested = cell_find_separator(line.text, comma_is_decimal);
        if (cell_stronger_separator(separator, suggested) == separator)
            continue;
        separator = suggested;
        if (!cell_holds_stronger_separator(line.next, separator))
            break;
    } while (csv_next_line(&line));
    return separator;
}

// What speaks for reading "1,5" or "1 234" on every line as one number.
typedef struct OneColumn {
    bool with_comma;   // every line is a number with a decimal comma
    bool with_point;   // ... with a decimal point, and perhaps with its digits in groups
    bool ragged;       // some lines would have fewer cells
    bool leading_zero; // "1,05"
    uint64_t rows;
    uint64_t cells;
    size_t widest;
    CsvLine example; // a line of several cells
} OneColumn;

static OneColumn weigh_one_column(const CsvReader *reader, bool may_have_point)
{
    OneColumn one = {.with_comma = reader->request->decimal_mark != '.',
                     .with_point = may_have_point};
    CsvLine line = reader->first;
    do {
        Slice text = slice_trim(line.text);
        PlainNumber number;
        one.with_comma = one.with_comma && cell_to_number(text, ',', &number);
        one.with_point = one.with_point && cell_to_number(text, '.', &number);
        if (!one.with_comma && !one.with_point)
            return (OneColumn){0};
        const char *mark = memchr(text.start, reader->separator, slice_length(text));
        one.leading_zero |= mark && mark[1] == '0' && mark[2] >= '0' && mark[2] <= '9';
        size_t cells = count_cells(reader, text, reader->separator, NULL).cells;
        one.ragged |= cells * one.rows != one.cells;
        one.cells += cells;
        one.widest = MAX_OF(one.widest, cells);
        one.rows++;
        if (cells > 1 && !one.example.number)
            one.example = line;
    } while (csv_next_line(&line));
    return one;
}

static bool wants_integers(const CsvReader *reader)
{
    return !scalar_info(reader->request->element->leaves[0].scalar)->is_real;
}

static bool refuse_columns(const CsvReader *reader, const OneColumn *one)
{
    Location where = csv_place(reader, &one->example);
    if (reader->separator == ',' && one->with_comma && !wants_integers(reader))
        return INVALID(reader->error, where,
                       "'%.*s' could be two numbers, or one with a decimal comma; %s",
                       SHOW(one->example.text), NAME_THE_MARK);
    return INVALID(reader->error, where,
                   "'%.*s' could be several numbers, or one with its digits in groups; declare the "
                   "count, give each column a name in a header, or remove the %s",
                   SHOW(one->example.text), reader->separator == ',' ? "commas" : "spaces");
}

// Decides whether the commas or spaces separate columns, or are part of one number on each line.
static bool settle_columns(CsvReader *reader)
{
    const CsvRequest *request = reader->request;
    Slice header = reader->header.text;
    bool is_comma = reader->separator == ',';
    size_t names = count_cells(reader, header, reader->separator, NULL).cells;
    bool has_one_name = names == 1 && reader->header.number + 1 == reader->first.number;
    OneColumn one =
        weigh_one_column(reader, !is_comma || request->decimal_mark == '.' || has_one_name);
    if (!one.example.number || request->expected == one.cells)
        return true;

    bool may_be_fractions = is_comma && one.with_comma && !wants_integers(reader);
    // "Time, s" may be one name, since the rows below it have no space after their commas.
    bool may_be_one_name = may_be_fractions && names == 2 && *header.start != '"' &&
                           memmem(header.start, slice_length(header), ", ", 2);
    bool names_the_columns = names == one.widest && !may_be_one_name;
    bool fills_a_vector = !one.ragged && request->element->leaf_count == one.widest;
    // Any two signs will do, so that no single mistake leads there. A spreadsheet's column of
    // fractions needs only one, since no spreadsheet writes a table that has it.
    int signs = (request->expected == one.rows) + (names == 1 || may_be_one_name) + one.ragged +
                one.leading_zero;
    if (signs >= 2 || (may_be_fractions && !names_the_columns && !fills_a_vector &&
                       (has_one_name || one.ragged))) {
        reader->separator = '\0';
        return true;
    }
    bool may_be_grouped = one.leading_zero || (has_one_name && one.with_point);
    return names_the_columns || fills_a_vector ||
           (is_comma && (request->decimal_mark || (wants_integers(reader) && !may_be_grouped))) ||
           refuse_columns(reader, &one);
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

// A first column without a name is left out only where it cannot be data.
static bool check_labels(CsvReader *reader)
{
    FirstColumn column = survey_first_column(reader, reader->first, reader->separator);
    uint64_t expected = reader->request->expected;
    size_t columns = reader->table->columns;
    bool is_nameless = !reader->unheaded && *reader->header.text.start != 'U';
    if (!is_nameless && expected == column.rows * (columns + reader->labels)) {
        reader->labels = reader->unheaded = 0;
        return true;
    }
    reader->table->remark = "its first column has no name, so it was left out as row labels";
    return !column.has_fraction || expected == column.rows * columns ||
           INVALID(reader->error, csv_place(reader, &reader->header),
                   "the first column has no name, so it could be data or row labels; name it, or "
                   "remove it (in pandas index=False)");
}

// Names for all columns but a first that counts the rows could also be the words of a title.
static bool check_title(CsvReader *reader)
{
    size_t names = count_cells(reader, reader->header.text, reader->separator, NULL).cells;
    size_t columns = count_cells(reader, reader->first.text, reader->separator, NULL).cells;
    if (names < 2 || names + 1 != columns)
        return true;
    FirstColumn column = survey_first_column(reader, reader->first, reader->separator);
    uint64_t expected = reader->request->expected;
    if (!column.counts_rows || expected == column.rows * columns)
        return true;
    reader->labels = reader->unheaded = 1;
    reader->table->columns = names;
    return expected == column.rows * names ||
           INVALID(reader->error, csv_place(reader, &reader->header),
                   "this line could be a title, or names for all columns but a first of row "
                   "numbers; declare the count, or start a title with \"# \"");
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

// A first row with a typing error must not pass for a header.
static bool check_header(const CsvReader *reader)
{
    const CsvLine *header = &reader->header;
    if (!header->number || reader->labels > 0)
        return true;
    Census census = count_cells(reader, header->text, reader->separator, cell_resembles_number);
    uint64_t columns = reader->table->columns;
    bool is_title = census.passing < census.filled && census.cells != columns &&
                    2 * census.passing <= census.filled && census.passing < columns;
    if (census.filled > 0 && (census.passing == 0 || is_title))
        return check_named_columns(reader, census);
    refuse_line(reader, header);
    error_append(reader->error, "\nif this line is a title or header, start it with \"# \"");
    return false;
}

static bool check_row_length(const CsvReader *reader, const CsvLine *line)
{
    Census census = count_cells(reader, line->text, reader->separator, NULL);
    size_t end = reader->margin + reader->table->columns;
    if (census.filled == 0)
        return refuse_empty(reader, line, reader->labels);
    if (census.margin >= reader->margin && census.margin + census.cells == end)
        return true;
    if (!holds_only_numbers(reader, line->text) ||
        (reader->labels > 0 && census.margin > reader->margin))
        return refuse_line(reader, line);
    if (census.margin + census.cells < end && census.total >= end)
        return refuse_empty(reader, line, census.margin + census.cells);
    return INVALID(
        reader->error, csv_place(reader, line),
        "this row has %zu number%s, but line %u has %" PRIu64 "; every row needs the same columns",
        census.filled, plural(census.filled), reader->first.number, reader->table->columns);
}

bool csv_visit_row(CsvReader *reader, const CsvLine *line, CellVisitor visit, void *context)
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
    CsvLine line;
    char doubtful[SHOWN_BYTES + 1];
} MarkEvidence;

static bool look_for_mark(CsvReader *reader, const CsvLine *line, size_t column, Slice cell,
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
        return csv_refuse_cell(reader, line, column, cell);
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
    CsvLine line = reader->first;
    do {
        if (!check_row_length(reader, &line) ||
            (!reader->decimal_mark && !csv_visit_row(reader, &line, look_for_mark, &evidence)))
            return false;
        reader->table->rows++;
    } while (csv_next_line(&line));
    if (!reader->decimal_mark && evidence.line.number)
        return INVALID(reader->error, csv_place(reader, &evidence.line),
                       "the mark in '%s' could be a decimal mark or set off thousands; %s",
                       evidence.doubtful, NAME_THE_MARK);
    if (!reader->decimal_mark)
        reader->decimal_mark = '.';
    return true;
}

// Whether pandas could have written the rows below the first: it writes all the numbers of a column
// as integers, or all as reals.
static bool columns_are_typed(const CsvReader *reader, bool *all_are_reals)
{
    bool *is_real = memory_alloc(reader->table->columns, sizeof *is_real);
    bool are_typed = true;
    bool is_first = true;
    *all_are_reals = true;
    for (CsvLine line = reader->first; are_typed && csv_next_line(&line); is_first = false) {
        Slice rest = cells_split(reader->splitter, line.text, reader->separator);
        Slice cell;
        for (size_t column = 0; column < reader->table->columns && cell_next(&rest, &cell);
             column++) {
            are_typed &= is_first || is_real[column] == is_written_as_real(cell);
            is_real[column] = is_written_as_real(cell);
            *all_are_reals &= is_real[column];
        }
    }
    free(is_real);
    return are_typed;
}

static bool just_counts_up(const CsvReader *reader)
{
    uint64_t next = 0;
    CsvLine line = reader->first;
    while (counts_on(reader, &line, &next)) {
        if (!csv_next_line(&line))
            return true;
    }
    return false;
}

// A first row of 0, 1, ... could be data, or the header of a frame whose columns have no names.
static bool settle_first_row(CsvReader *reader)
{
    CsvTable *table = reader->table;
    uint64_t expected = reader->request->expected;
    bool all_are_reals = false;
    if (reader->first.number > 1 || reader->margin > 0 || table->rows == 1 ||
        expected == table->rows * table->columns || !holds_column_numbers(reader, &reader->first) ||
        just_counts_up(reader) || !columns_are_typed(reader, &all_are_reals))
        return true;
    // One integer too many, with a 0 in front, is as likely a wrong count.
    if (expected == (table->rows - 1) * table->columns && (table->columns > 1 || all_are_reals)) {
        table->rows--;
        return csv_next_line(&reader->first);
    }
    table->remark = "its first row may be the column numbers that pandas writes as a header; "
                    "header=False leaves them out";
    return expected > 0 ||
           INVALID(reader->error, csv_place(reader, &reader->first),
                   "this row could be data, or the column numbers that pandas writes as a header; "
                   "declare the count, put a line of names above data, or save with header=False");
}

bool csv_find_layout(CsvReader *reader, const char *text)
{
    if (!find_first_row(reader, text) || !choose_separator(reader) ||
        !(reader->labels > 0 ? check_labels(reader) : check_title(reader)))
        return false;
    reader->margin = reader->labels;
    if (reader->labels == 0) {
        Census first = count_cells(reader, reader->first.text, reader->separator, NULL);
        reader->margin = first.margin;
        reader->table->columns = first.cells;
    }
    return check_header(reader) && survey_rows(reader) && settle_first_row(reader);
}
