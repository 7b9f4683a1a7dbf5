#include "data/csvcell.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/encoding.h"

// No-break, narrow no-break, thin and zero-width. The lone bytes in these lists are how Excel's
// plain "CSV", which is not UTF-8, spells the character before them.
#define WIDE_SPACES "\u00A0", "\xA0", "\u202F", "\u2009", "\u200B"

static const char *const SPACES[] = {" ", "\t", WIDE_SPACES, NULL};
static const char *const GROUP_MARKS[] = {" ", "'", "\u2019", "\x92", WIDE_SPACES, NULL};
static const char *const MINUS_SIGNS[] = {"\u2212", "\u2013", "\x96", NULL};

static const struct {
    const char *word;
    const char *value;
} WORDS[] = {{"nan", "nan"},      {"inf", "inf"}, {"infinity", "inf"}, {"\u221E", "inf"},
             {"nan(ind)", "nan"}, {"true", "1"},  {"false", "0"}};

static const char *const MISSING_VALUES[] = {"",     "-",    "--",   "?",       "NA", "N/A",
                                             "null", "None", "<NA>", "missing", "#NV"};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(Slice slice, const char *word)
{
    return slice_length(slice) == strlen(word) && strncasecmp(slice.start, word, strlen(word)) == 0;
}

// Takes one of `choices`, none of which holds a digit, off the front or the back.
static bool take(Slice *slice, const char *const *choices, bool from_back)
{
    if (slice->start == slice->end || is_digit(from_back ? slice->end[-1] : *slice->start))
        return false;
    for (; *choices; choices++) {
        if (!from_back && **choices != *slice->start)
            continue;
        size_t length = strlen(*choices);
        if (length > slice_length(*slice) ||
            memcmp(from_back ? slice->end - length : slice->start, *choices, length) != 0)
            continue;
        if (from_back)
            slice->end -= length;
        else
            slice->start += length;
        return true;
    }
    return false;
}

static bool take_char(Slice *slice, char wanted)
{
    bool found = slice->start < slice->end && *slice->start == wanted;
    slice->start += found;
    return found;
}

static bool is_visible_ascii(char c)
{
    return c > ' ' && c <= '~';
}

Slice slice_trim(Slice slice)
{
    if (slice.start < slice.end && is_visible_ascii(*slice.start) &&
        is_visible_ascii(slice.end[-1]))
        return slice;
    while (take(&slice, SPACES, false) || take(&slice, SPACES, true)) {
    }
    return slice;
}

static void keep_cell(void *bytes, size_t length, void *context)
{
    CellSplitter *splitter = context;
    if (length == 0 && csv_get_delim(&splitter->parser) == ' ')
        return;
    Slice cell = length ? slice_trim((Slice){bytes, (char *)bytes + length}) : (Slice){0};
    // Some programs quote with apostrophes, or put a no-break space before the quote.
    if (slice_length(cell) >= 2 && cell.end[-1] == *cell.start && strchr("\"'", *cell.start))
        cell = slice_trim((Slice){cell.start + 1, cell.end - 1});
    text_append(&splitter->cells, cell.start, slice_length(cell));
    text_add_char(&splitter->cells, '\0');
}

Slice cells_split(CellSplitter *splitter, Slice line, char separator)
{
    struct csv_parser *parser = &splitter->parser;
    if (!splitter->is_ready)
        csv_init(parser, 0);
    splitter->is_ready = true;
    if (line.start != splitter->line.start || line.end != splitter->line.end ||
        csv_get_delim(parser) != (unsigned char)separator) {
        splitter->line = line;
        csv_set_delim(parser, (unsigned char)separator);
        csv_set_blk_size(parser, slice_length(line) + 1);
        text_truncate(&splitter->cells, 0);
        csv_parse(parser, line.start, slice_length(line), keep_cell, NULL, splitter);
        csv_fini(parser, keep_cell, NULL, splitter);
    }
    const char *cells = text_string(&splitter->cells);
    return (Slice){cells, cells + splitter->cells.length};
}

bool cell_next(Slice *cells, Slice *cell)
{
    if (cells->start == cells->end)
        return false;
    *cell = (Slice){cells->start, strchr(cells->start, '\0')};
    cells->start = cell->end + 1;
    return true;
}

void cell_splitter_free(CellSplitter *splitter)
{
    csv_free(&splitter->parser);
    text_free(&splitter->cells);
}

static const char STRONGEST_FIRST[] = ";|\t, ";

char cell_stronger_separator(char a, char b)
{
    return (char)(strchr(STRONGEST_FIRST, a) < strchr(STRONGEST_FIRST, b) ? a : b);
}

bool cell_holds_stronger_separator(const char *text, char separator)
{
    for (const char *stronger = STRONGEST_FIRST; *stronger != separator; stronger++) {
        if (strchr(text, *stronger))
            return true;
    }
    return false;
}

// For a character that is neither the first nor the last of its line.
static bool separates(const char *at, bool comma_is_decimal)
{
    if (*at == ',')
        return !comma_is_decimal || !is_digit(at[1]);
    if (*at == '\t')
        return at[-1] != ',' && at[1] != ',';
    return *at == ';' || *at == '|' || *at == ' ';
}

char cell_find_separator(Slice line, bool comma_is_decimal)
{
    line = slice_trim(line);
    char separator = '\0';
    bool quoted = false;
    for (const char *at = line.start; at < line.end; at++) {
        quoted ^= *at == '"';
        if (quoted || is_digit(*at))
            continue;
        bool is_inner = at > line.start && at + 1 < line.end;
        if (is_inner ? separates(at, comma_is_decimal) : strchr(";|,", *at) != NULL)
            separator = cell_stronger_separator(separator, *at);
    }
    return separator;
}

static bool take_minus(Slice *slice)
{
    return take_char(slice, '-') || (!take_char(slice, '+') && take(slice, MINUS_SIGNS, false));
}

static size_t copy_digits(Slice *slice, char **out)
{
    const char *start = slice->start;
    while (slice->start < slice->end && is_digit(*slice->start))
        *(*out)++ = *slice->start++;
    return (size_t)(slice->start - start);
}

// "1,234,567". Only one mark serves in a number, and none follows a leading zero.
static bool copy_whole_part(Slice *slice, char decimal_mark, char **out, size_t *digits)
{
    const char *start = slice->start;
    *digits = copy_digits(slice, out);
    if (*digits == 0 || *digits > 3 || *start == '0' || slice->start == slice->end ||
        *slice->start == decimal_mark)
        return true;
    char mark = *slice->start;
    while (slice->start < slice->end && *slice->start == mark &&
           (take_char(slice, decimal_mark == '.' ? ',' : '.') || take(slice, GROUP_MARKS, false))) {
        if (copy_digits(slice, out) != 3)
            return false;
    }
    return true;
}

static bool copy_decimal(Slice slice, char decimal_mark, char *out)
{
    size_t digits = 0;
    if (!copy_whole_part(&slice, decimal_mark, &out, &digits))
        return false;
    if (take_char(&slice, decimal_mark == '.' ? '.' : ',')) {
        *out++ = '.';
        digits += copy_digits(&slice, &out);
    }
    // Fortran writes 1.0D+03.
    if (slice.start < slice.end && strchr("eEdD", *slice.start)) {
        slice.start++;
        *out++ = 'e';
        if (take_minus(&slice))
            *out++ = '-';
        if (copy_digits(&slice, &out) == 0)
            return false;
    }
    *out = '\0';
    return digits > 0 && slice.start == slice.end;
}

static bool copy_hexadecimal(Slice slice, char *out)
{
    if (slice_length(slice) < 3 || strncasecmp(slice.start, "0x", 2) != 0)
        return false;
    memcpy(out, slice.start, slice_length(slice));
    out[slice_length(slice)] = '\0';
    return out[2 + strspn(out + 2, "0123456789abcdefABCDEF")] == '\0';
}

bool cell_to_number(Slice cell, char decimal_mark, PlainNumber *number)
{
    if (slice_length(cell) >= sizeof number->text)
        return false;
    char *out = number->text;
    if (take_minus(&cell))
        *out++ = '-';
    if (copy_decimal(cell, decimal_mark, out) || copy_hexadecimal(cell, out))
        return true;
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (is_word(cell, WORDS[i].word)) {
            memcpy(out, WORDS[i].value, strlen(WORDS[i].value) + 1);
            return true;
        }
    }
    return false;
}

bool cell_is_number(Slice cell)
{
    PlainNumber number;
    return cell_to_number(cell, '.', &number) || cell_to_number(cell, ',', &number);
}

// "about 1.5", but not "Column 1".
static bool ends_in_fraction(Slice cell)
{
    const char *space = memrchr(cell.start, ' ', slice_length(cell));
    Slice last = {space ? space + 1 : cell.start, cell.end};
    return cell_is_number(last) && (memchr(last.start, '.', slice_length(last)) ||
                                    memchr(last.start, ',', slice_length(last)));
}

// "#DIV/0!", "#NAME?" and "#N/A", in any language.
static bool is_spreadsheet_error(Slice cell)
{
    return slice_length(cell) > 1 && *cell.start == '#' &&
           (strchr("!?", cell.end[-1]) || (slice_length(cell) <= sizeof "#N/A" + 1 &&
                                           memchr(cell.start, '/', slice_length(cell))));
}

bool cell_resembles_number(Slice cell)
{
    if (cell_is_number(cell) || ends_in_fraction(cell) || is_spreadsheet_error(cell))
        return true;
    for (size_t i = 0; i < COUNT_OF(MISSING_VALUES); i++) {
        if (is_word(cell, MISSING_VALUES[i]))
            return true;
    }
    size_t digits = 0;
    size_t letters = 0;
    while (cell.start < cell.end) {
        uint32_t code = 0;
        size_t length = utf8_decode(cell.start, slice_length(cell), &code);
        cell.start += MAX_OF(length, 1);
        utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
        bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
        // A name starts with a letter, and "2*x" is a formula.
        if ((is_letter && digits == 0) || code == '*')
            return false;
        digits += category == UTF8PROC_CATEGORY_ND;
        letters += is_letter;
    }
    return digits > 0 && letters < 4;
}

void cell_add_text(Text *out, const char *text)
{
    Text safe = {0};
    if (text[0] && strchr("=+-@\t", text[0]) && !cell_is_number((Slice){text, strchr(text, '\0')}))
        text_add_char(&safe, '\'');
    encoding_add_printable(&safe, text, strlen(text));
    if (strpbrk(text, ",;|\"\t\n")) {
        size_t room = 2 * safe.length + 2;
        char *quoted = memory_resize(NULL, room);
        text_append(out, quoted, csv_write(quoted, room, safe.bytes, safe.length));
        free(quoted);
    } else {
        text_add(out, text_string(&safe));
    }
    text_free(&safe);
}
