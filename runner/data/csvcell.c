#include "data/csvcell.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/encoding.h"

// No-break, narrow no-break, thin and zero-width.
#define WIDE_SPACES "\u00A0", "\u202F", "\u2009", "\u200B"

static const char *const SPACES[] = {" ", "\t", WIDE_SPACES, NULL};
static const char *const GROUP_MARKS[] = {" ", "'", "\u2019", WIDE_SPACES, NULL};
static const char *const MINUS_SIGNS[] = {"-", "\u2212", "\u2013", NULL};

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

static bool is_word(Span span, const char *word)
{
    return span_length(span) == strlen(word) && strncasecmp(span.start, word, strlen(word)) == 0;
}

// Takes one of `choices`, none of which holds a digit, off the front or the back.
static bool take(Span *span, const char *const *choices, bool from_back)
{
    if (span->start == span->end || is_digit(from_back ? span->end[-1] : *span->start))
        return false;
    for (; *choices; choices++) {
        if (!from_back && **choices != *span->start)
            continue;
        size_t length = strlen(*choices);
        if (length > span_length(*span) ||
            memcmp(from_back ? span->end - length : span->start, *choices, length) != 0)
            continue;
        if (from_back)
            span->end -= length;
        else
            span->start += length;
        return true;
    }
    return false;
}

static bool take_char(Span *span, const char *choices)
{
    bool found = span->start < span->end && strchr(choices, *span->start);
    span->start += found;
    return found;
}

Span span_trim(Span span)
{
    while (take(&span, SPACES, false) || take(&span, SPACES, true)) {
    }
    return span;
}

bool cell_next(Span *rest, char separator, Span *cell)
{
    if (!rest->start)
        return false;
    if (separator == ' ')
        *rest = span_trim(*rest);
    const char *at = rest->start;
    for (bool quoted = false; at < rest->end; at++) {
        quoted ^= *at == '"';
        if (!quoted && (*at == separator || (separator == ' ' && *at == '\t')))
            break;
    }
    *cell = span_trim((Span){rest->start, at});
    if (span_length(*cell) >= 2 && (*cell->start == '"' || *cell->start == '\'') &&
        cell->end[-1] == *cell->start)
        *cell = span_trim((Span){cell->start + 1, cell->end - 1});
    rest->start = at < rest->end ? at + 1 : NULL;
    return true;
}

char cell_stronger_separator(char a, char b)
{
    static const char STRONGEST_FIRST[] = ";|\t, ";
    return (char)(strchr(STRONGEST_FIRST, a) < strchr(STRONGEST_FIRST, b) ? a : b);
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

char cell_find_separator(Span line, bool comma_is_decimal)
{
    line = span_trim(line);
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

static size_t copy_digits(Span *span, char **out)
{
    const char *start = span->start;
    while (span->start < span->end && is_digit(*span->start))
        *(*out)++ = *span->start++;
    return (size_t)(span->start - start);
}

// "1,234,567". Only one mark serves in a number, and none follows a leading zero.
static bool copy_whole_part(Span *span, char decimal_mark, char **out, size_t *digits)
{
    const char *start = span->start;
    *digits = copy_digits(span, out);
    if (*digits == 0 || *digits > 3 || *start == '0' || span->start == span->end)
        return true;
    char mark = *span->start;
    while (span->start < span->end && *span->start == mark &&
           (take_char(span, decimal_mark == '.' ? "," : ".") || take(span, GROUP_MARKS, false))) {
        if (copy_digits(span, out) != 3)
            return false;
    }
    return true;
}

static bool copy_decimal(Span span, char decimal_mark, char *out)
{
    size_t digits = 0;
    if (!copy_whole_part(&span, decimal_mark, &out, &digits))
        return false;
    if (take_char(&span, decimal_mark == '.' ? "." : ",")) {
        *out++ = '.';
        digits += copy_digits(&span, &out);
    }
    // Fortran writes 1.0D+03.
    if (take_char(&span, "eEdD")) {
        *out++ = 'e';
        if (!take_char(&span, "+") && take(&span, MINUS_SIGNS, false))
            *out++ = '-';
        if (copy_digits(&span, &out) == 0)
            return false;
    }
    *out = '\0';
    return digits > 0 && span.start == span.end;
}

static bool copy_hexadecimal(Span span, char *out)
{
    if (span_length(span) < 3 || strncasecmp(span.start, "0x", 2) != 0)
        return false;
    memcpy(out, span.start, span_length(span));
    out[span_length(span)] = '\0';
    return out[2 + strspn(out + 2, "0123456789abcdefABCDEF")] == '\0';
}

bool cell_to_number(Span cell, char decimal_mark, PlainNumber *number)
{
    if (span_length(cell) >= sizeof number->text)
        return false;
    char *out = number->text;
    if (!take_char(&cell, "+") && take(&cell, MINUS_SIGNS, false))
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

bool cell_is_number(Span cell)
{
    PlainNumber number;
    return cell_to_number(cell, '.', &number) || cell_to_number(cell, ',', &number);
}

// "about 1.5", but not "Column 1".
static bool ends_in_fraction(Span cell)
{
    const char *space = memrchr(cell.start, ' ', span_length(cell));
    Span last = {space ? space + 1 : cell.start, cell.end};
    return cell_is_number(last) && (memchr(last.start, '.', span_length(last)) ||
                                    memchr(last.start, ',', span_length(last)));
}

// "#DIV/0!", "#NAME?" and "#N/A", in any language.
static bool is_spreadsheet_error(Span cell)
{
    return span_length(cell) > 1 && *cell.start == '#' &&
           (strchr("!?", cell.end[-1]) ||
            (span_length(cell) <= sizeof "#N/A" + 1 && memchr(cell.start, '/', span_length(cell))));
}

// Also Arabic, Persian and full-width ones.
static bool is_any_digit(uint32_t code)
{
    static const uint32_t ZEROS[] = {'0', 0x660, 0x6F0, 0xFF10};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(ZEROS); i++)
        found |= code - ZEROS[i] < 10;
    return found;
}

// Unicode has its alphabets before the signs and currencies, and East Asian scripts after them.
static bool is_any_letter(uint32_t code)
{
    if (code < 0x80)
        return isalpha((int)code);
    return !is_any_digit(code) &&
           ((code >= 0xC0 && code < 0x2000) || (code >= 0x3040 && code < 0xD800));
}

bool cell_resembles_number(Span cell)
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
        size_t length = utf8_decode(cell.start, span_length(cell), &code);
        cell.start += MAX_OF(length, 1);
        // A name starts with a letter, and "2*x" is a formula.
        if ((is_any_letter(code) && digits == 0) || code == '*')
            return false;
        digits += is_any_digit(code);
        letters += is_any_letter(code);
    }
    return digits > 0 && letters < 4;
}

void cell_add_text(Text *out, const char *text)
{
    Text safe = {0};
    if (text[0] && strchr("=+-@\t", text[0]) && !cell_is_number((Span){text, strchr(text, '\0')}))
        text_add_char(&safe, '\'');
    encoding_add_printable(&safe, text, strlen(text));
    bool quote = strpbrk(text, ",;|\"\t\n") != NULL;
    text_add(out, quote ? "\"" : "");
    for (const char *at = text_string(&safe); *at; at++)
        text_append(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    text_add(out, quote ? "\"" : "");
    text_free(&safe);
}
