#include "spec/lines.h"

#include <ctype.h>
#include <string.h>

#include "base/encoding.h"
#include "spec/schema.h"

enum { INVISIBLE = -1, END_OF_TEXT = 0, SHOWN_BYTES = 60 };

// What word processors and web pages put in the place of ASCII.
static const struct {
    uint32_t first, last;
    int plain;
} LOOKALIKES[] = {
    {0x00A0, 0x00A0, ' '},       {0x00AD, 0x00AD, INVISIBLE}, {0x2000, 0x200A, ' '},
    {0x200B, 0x200F, INVISIBLE}, {0x2018, 0x201B, '\''},      {0x201C, 0x201F, '"'},
    {0x202F, 0x202F, ' '},       {0x205F, 0x205F, ' '},       {0x2060, 0x2060, INVISIBLE},
    {0x2212, 0x2212, '-'},       {0x3000, 0x3000, ' '},       {0xFEFF, 0xFEFF, INVISIBLE},
};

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

static Character peek(const LineReader *reader)
{
    unsigned char first = (unsigned char)*reader->next;
    if (first < 0x80)
        return (Character){first, 1, false};
    uint32_t code = first;
    size_t length = utf8_decode(reader->next, (size_t)(reader->end - reader->next), &code);
    for (size_t i = 0; i < COUNT_OF(LOOKALIKES); i++) {
        if (code >= LOOKALIKES[i].first && code <= LOOKALIKES[i].last)
            return (Character){LOOKALIKES[i].plain, length, true};
    }
    return (Character){(int)code, MAX_OF(length, 1), false};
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

static void trim_end(Text *text)
{
    while (isspace(last_byte(text)))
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

// Appends the rest of the physical line, less its comment, or what comes before `stop`.
static bool take_line(LineReader *reader, char stop, Brackets *brackets, Text *out, Error *error)
{
    for (Character c = peek(reader); !ends_line(c.plain) && c.plain != stop; c = peek(reader)) {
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

static bool read_value(LineReader *reader, Line *line, Error *error)
{
    const char *after_equals = reader->next;
    skip_blanks(reader);
    line->value_where = reader->where;
    if (reader->next > after_equals && (*reader->next == ';' || *reader->next == '#'))
        skip_to_line_end(reader);

    Brackets brackets = {0};
    for (int last = 0;; take_plain(reader, peek(reader), &line->value)) {
        size_t start = line->value.length;
        if (!take_line(reader, '\n', &brackets, &line->value, error))
            return false;
        while (line->value.length > start && isspace(last_byte(&line->value)))
            text_truncate(&line->value, line->value.length - 1);
        bool has_content = line->value.length > start;
        last = has_content ? last_byte(&line->value) : last;
        if (*reader->next == END_OF_TEXT || (brackets.depth == 0 && last != ','))
            break;
        if (brackets.depth == 0 && has_content && starts_afresh(*reader))
            return INVALID(error, ((Location){reader->where.file, reader->where.line, 0}),
                           "this line ends in ',', so its value would go on to the next one; "
                           "remove the comma");
    }
    if (brackets.depth > 0)
        return INVALID(error, brackets.where,
                       "this '%c' is never closed; close it, or put quotes around text that "
                       "holds a bracket",
                       brackets.outermost);
    trim_end(&line->value);
    return true;
}

static const char *cure_for_stray_line(const char *text)
{
    if (string_starts_with(text, "//") || string_starts_with(text, "/*"))
        return "a comment starts with ';' or '#'";
    if (text[strcspn(text, ":([{")] == ':' && !strstr(text, "::"))
        return "write '=' after the key, not ':'";
    if (isalpha((unsigned char)*text) && !strpbrk(text, ",()[]{}+*/"))
        return "put '=' and a value after the key";
    return "a value goes on to the next line only while a bracket is open or its line ends in ','";
}

static bool read_entry(LineReader *reader, Line *line, Error *error)
{
    line->kind = LINE_ENTRY;
    if (!take_line(reader, '=', &(Brackets){0}, &line->key, error))
        return false;
    trim_end(&line->key);
    const char *key = text_string(&line->key);
    if (*reader->next != '=' || string_starts_with(key, "//"))
        return INVALID(error, line->where,
                       "expected 'key = value' or '[section]', found '%.*s'; %s", SHOWN_BYTES, key,
                       cure_for_stray_line(key));
    if (!*key)
        return INVALID(error, line->where, "the key before '=' is missing");
    skip(reader, peek(reader));
    return read_value(reader, line, error);
}

static bool read_header(LineReader *reader, Line *line, Error *error)
{
    line->kind = LINE_HEADER;
    skip(reader, peek(reader));
    skip_blanks(reader);
    for (Character c = peek(reader); !ends_line(c.plain) && !is_blank(c.plain) && c.plain != ']';
         c = peek(reader))
        take_plain(reader, c, &line->key);
    skip_blanks(reader);
    line->value_where = reader->where;
    if (!take_line(reader, '\n', &(Brackets){0}, &line->value, error))
        return false;

    trim_end(&line->value);
    const char *bracket = strrchr(text_string(&line->value), ']');
    if (!bracket)
        return INVALID(error, line->where, "this section's header lacks its closing ']'");
    if (bracket[1])
        return INVALID(error, line->where,
                       "unexpected '%.*s' after the section's header; keys go on lines of their "
                       "own, and a comment needs a space before its ';' or '#'",
                       SHOWN_BYTES, bracket + 1);
    text_truncate(&line->value, line->value.length - 1);
    trim_end(&line->value);
    return true;
}

bool line_read(LineReader *reader, Line *line, Error *error)
{
    text_truncate(&line->key, 0);
    text_truncate(&line->value, 0);
    skip_to_content(reader);
    line->where = reader->where;
    if (*reader->next == '[')
        return read_header(reader, line, error);
    if (*reader->next != END_OF_TEXT)
        return read_entry(reader, line, error);
    line->kind = LINE_END;
    if (reader->next < reader->end)
        return INVALID(error, reader->where, "a spec is text, but here is a zero byte");
    return true;
}

void line_free(Line *line)
{
    text_free(&line->key);
    text_free(&line->value);
}
