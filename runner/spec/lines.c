#include "spec/lines.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

#include "base/encoding.h"
#include "spec/schema.h"

enum { INVISIBLE = -1, END_OF_TEXT = 0 };

typedef struct Character {
    int plain; // what it stands for
    size_t length;
    bool is_lookalike;
} Character;

// Open brackets of a value.
typedef struct Brackets {
    size_t depth;
    char outermost;
    Location where;
} Brackets;

// The ASCII that a word processor or a web page replaced by `code`, or else `code` itself. 0x91 to
// 0x94 are the curly quotes of a file that Windows saved as "ANSI".
static int plain_form(uint32_t code)
{
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    if (category == UTF8PROC_CATEGORY_ZS)
        return ' ';
    if (category == UTF8PROC_CATEGORY_CF)
        return INVISIBLE;
    if ((code >= 0x2018 && code <= 0x201B) || code == 0x91 || code == 0x92)
        return '\'';
    if ((code >= 0x201C && code <= 0x201F) || code == 0x93 || code == 0x94)
        return '"';
    return code == 0x2212 ? '-' : (int)code;
}

static Character peek(const LineReader *reader)
{
    uint32_t code = (unsigned char)*reader->next;
    if (code < 0x80)
        return (Character){(int)code, 1, false};
    size_t length = utf8_decode(reader->next, (size_t)(reader->end - reader->next), &code);
    int plain = plain_form(code);
    return (Character){plain, MAX_OF(length, 1), plain != (int)code};
}

static void skip(LineReader *reader, Character c)
{
    reader->next += c.length;
    reader->where.column++;
    reader->pasted |= c.is_lookalike && c.plain == ' ';
    if (c.plain == '\n') {
        reader->where.line++;
        reader->where.column = 1;
        reader->pasted = false;
    }
}

static void take_as_written(LineReader *reader, Character c, Text *out)
{
    text_append(out, reader->next, c.length);
    skip(reader, c);
}

static void take_plain(LineReader *reader, Character c, Text *out)
{
    if (!c.is_lookalike)
        text_append(out, reader->next, c.length);
    else if (c.plain != INVISIBLE)
        text_add_char(out, (char)c.plain);
    skip(reader, c);
}

static bool is_blank(int c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == INVISIBLE;
}

static bool ends_line(int c)
{
    return c == '\n' || c == END_OF_TEXT;
}

static int last_byte(const Text *text)
{
    return text->length ? (unsigned char)text->bytes[text->length - 1] : 0;
}

static void skip_blanks(LineReader *reader)
{
    for (Character c = peek(reader); is_blank(c.plain); c = peek(reader))
        skip(reader, c);
}

static void skip_to_line_end(LineReader *reader)
{
    reader->next = strchrnul(reader->next, '\n');
}

// Passes over empty lines, comments and indentation.
static void skip_to_content(LineReader *reader)
{
    for (;;) {
        skip_blanks(reader);
        Character c = peek(reader);
        if (c.plain == ';' || c.plain == '#')
            skip_to_line_end(reader);
        else if (c.plain == '\n')
            skip(reader, c);
        else
            return;
    }
}

// Drops white space from the end, but nothing before `start`.
static void trim_end(Text *text, size_t start)
{
    while (text->length > start && isspace(last_byte(text)))
        text_truncate(text, text->length - 1);
}

// Text in straight quotes stays as it is, unless the line shows signs of having been pasted.
static bool take_quoted(LineReader *reader, Text *out, Error *error)
{
    Location start = reader->where;
    Character opening = peek(reader);
    reader->pasted |= opening.is_lookalike;
    take_plain(reader, opening, out);
    bool escaped = false;
    for (Character c = peek(reader); !ends_line(c.plain); c = peek(reader)) {
        bool is_quote = c.plain == opening.plain && (opening.is_lookalike || !c.is_lookalike);
        if (is_quote || (reader->pasted && c.plain == ' '))
            take_plain(reader, c, out);
        else
            take_as_written(reader, c, out);
        if (is_quote && !escaped)
            return true;
        escaped = !escaped && c.plain == '\\' && opening.plain == '"';
    }
    return INVALID(error, start, "this quote is not closed on its line; end the text with %c%s",
                   opening.plain, opening.plain == '"' ? ", and write a line break as \\n" : "");
}

static void count_bracket(Brackets *brackets, int c, Location where)
{
    if (c == '(' || c == '[' || c == '{') {
        if (brackets->depth++ == 0)
            *brackets = (Brackets){1, (char)c, where};
    } else if ((c == ')' || c == ']' || c == '}') && brackets->depth > 0) {
        brackets->depth--;
    }
}

// Appends the rest of the physical line, less its comment.
static bool take_line(LineReader *reader, Brackets *brackets, Text *out, Error *error)
{
    for (Character c = peek(reader); !ends_line(c.plain); c = peek(reader)) {
        int previous = last_byte(out);
        bool is_quote = c.plain == '"' || c.plain == '\'';
        if ((c.plain == ';' || c.plain == '#') && isspace(previous)) {
            skip_to_line_end(reader);
        } else if (!is_quote) {
            count_bracket(brackets, c.plain, reader->where);
            take_plain(reader, c, out);
        } else if (isalnum(previous) || previous >= 0x80) {
            take_as_written(reader, c, out); // an apostrophe, as in a path
        } else if (!take_quoted(reader, out, error)) {
            return false;
        }
    }
    return true;
}

// Whether what follows reads as `name = ...` or as a header, rather than as more of a list.
static bool starts_afresh(LineReader ahead)
{
    static const char NAME[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:";
    skip_to_content(&ahead);
    if (*ahead.next == '[') {
        ahead.next++;
        skip_blanks(&ahead);
        return schema_find_section(ahead.next, strcspn(ahead.next, " \t]\n")) != NULL;
    }
    size_t length = strspn(ahead.next, NAME);
    ahead.next += length;
    skip_blanks(&ahead);
    return length > 0 && ahead.next[0] == '=' && ahead.next[1] != '=';
}

bool line_read(LineReader *reader, Text *line, Location *where, Error *error)
{
    text_truncate(line, 0);
    skip_to_content(reader);
    *where = reader->where;
    Brackets brackets = {0};
    for (int last = 0;; take_plain(reader, peek(reader), line)) {
        size_t start = line->length;
        if (!take_line(reader, &brackets, line, error))
            return false;
        trim_end(line, start);
        // Only a value can go on.
        if (start == 0 && (*text_string(line) == '[' || !strchr(text_string(line), '=')))
            return true;
        bool has_content = line->length > start;
        last = has_content ? last_byte(line) : last;
        if (*reader->next == END_OF_TEXT || (brackets.depth == 0 && last != ','))
            break;
        if (brackets.depth == 0 && has_content && starts_afresh(*reader))
            return INVALID(error, ((Location){reader->where.file, reader->where.line, 0}),
                           "this line ends in ',', so its value would go on to the next one; "
                           "remove the comma");
    }
    trim_end(line, 0);
    return brackets.depth == 0 ||
           INVALID(error, brackets.where,
                   "this '%c' is never closed; close it, or put quotes around text that holds a "
                   "bracket",
                   brackets.outermost);
}
