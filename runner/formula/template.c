#include "formula/template.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "formula/syntax/lexer.h"

// Text vars can double each other's length, so the result needs a limit of its own.
enum { LONGEST_TEXT = 16 << 20 };

typedef struct TemplateReader {
    Scope *scope;
    TextSpan rest;
    Text text;
    Template *template;
    Error *error;
} TemplateReader;

TextSpan span_of_source(const Source *source)
{
    return (TextSpan){source, 0, strlen(source->text)};
}

// The position after the quoted text that starts at `start`; `start` itself if none does.
static size_t skip_quoted(const char *text, size_t start, size_t end)
{
    char quote = text[start];
    for (size_t i = start + 1; (quote == '"' || quote == '\'') && i < end; i++) {
        if (text[i] == quote)
            return i + 1;
        i += quote == '"' && text[i] == '\\';
    }
    return start;
}

bool span_is_quoted(TextSpan span)
{
    return span.end > span.start &&
           skip_quoted(span.source->text, span.start, span.end) == span.end;
}

static size_t find_item_end(const char *text, size_t start, size_t end,
                            bool (*ends_item)(const char *, size_t))
{
    size_t at = skip_quoted(text, start, end);
    if (at > start)
        return at;
    for (; at < end && text[at] != ','; at++) {
        if (isspace((unsigned char)text[at]) && ends_item && ends_item(text + start, at - start))
            break;
    }
    while (isspace((unsigned char)text[at - 1]))
        at--;
    return at;
}

TextSpans span_split(Arena *arena, const Source *source,
                     bool (*ends_item)(const char *item, size_t length))
{
    TextSpans items = {0};
    size_t end = strlen(source->text);
    for (size_t at = 0;;) {
        at += strspn(source->text + at, ", \t\n");
        if (at == end)
            return items;
        size_t item_end = MAX_OF(find_item_end(source->text, at, end, ends_item), at + 1);
        *LIST_ADD(arena, &items) = (TextSpan){source, at, item_end};
        at = item_end;
    }
}

static Location here(const TemplateReader *reader)
{
    return source_location(reader->rest.source, reader->rest.start);
}

static const char *next_bytes(const TemplateReader *reader)
{
    return reader->rest.source->text + reader->rest.start;
}

// Reads up to `most` digits, and gives how many there were.
static size_t read_digits(const char *text, unsigned base, size_t most, unsigned *value)
{
    static const char DIGITS[] = "0123456789abcdef";
    size_t count = 0;
    for (*value = 0; count < most; count++) {
        const char *digit = memchr(DIGITS, tolower((unsigned char)text[count]), base);
        if (!digit)
            break;
        *value = *value * base + (unsigned)(digit - DIGITS);
    }
    return count;
}

static bool read_escape(TemplateReader *reader)
{
    static const char LETTERS[] = "ntrabfve\\\"'?$";
    static const char MEANINGS[] = "\n\t\r\a\b\f\v\033\\\"'?$";
    const char *text = next_bytes(reader) + 1;
    const char *letter = strchr(LETTERS, text[0]);
    unsigned value = letter ? (unsigned char)MEANINGS[letter - LETTERS] : 0;
    size_t length = letter           ? 1
                    : text[0] == 'x' ? 1 + read_digits(text + 1, 16, 2, &value)
                                     : read_digits(text, 8, 3, &value);
    if (value == 0 || value > UINT8_MAX)
        return INVALID(reader->error, here(reader),
                       "'\\%.*s' is not an escape that text can hold; write \\\\ for a backslash, "
                       "or put the text in 'single quotes'",
                       (int)MAX_OF(length, 1), text);
    text_add_char(&reader->text, (char)value);
    reader->rest.start += 1 + length;
    return true;
}

static TemplatePart *end_part(TemplateReader *reader)
{
    TemplatePart *part = LIST_ADD(reader->scope->arena, reader->template);
    part->text = text_finish(&reader->text, reader->scope->arena);
    return part;
}

static bool refuse_name(TemplateReader *reader, const char *name, const Binding *binding)
{
    if (binding->kind == BINDING_ARRAY)
        return INVALID(reader->error, here(reader),
                       "'%s' is a buffer; only a var can stand in text", name);
    Suggestion suggestion = {.typed = name};
    reader->scope->offer_names(reader->scope, &suggestion);
    error_set(reader->error, STATUS_INVALID, here(reader), "unknown var '%s'", name);
    if (!suggestion_append(&suggestion, reader->error))
        error_append(reader->error, "; define it in [vars]");
    return false;
}

static bool read_substitution(TemplateReader *reader)
{
    const char *text = next_bytes(reader) + 2;
    size_t length = name_length(text);
    if (length == 0 || text[length] != '}')
        return INVALID(reader->error, here(reader),
                       "expected ${NAME}; to put a formula into text, give it a name in [vars]");
    const char *name = arena_slice(reader->scope->arena, text, length);
    Binding binding = {0};
    if (!reader->scope->find(reader->scope, name, &binding, reader->error))
        return error_locate(reader->error, here(reader));

    if (binding.kind == BINDING_TEXT) {
        text_add(&reader->text, binding.text);
    } else if (binding.kind == BINDING_NUMBER) {
        text_add(&reader->text, number_format(binding.number).text);
    } else if (binding.kind == BINDING_COUNTER) {
        TemplatePart *part = end_part(reader);
        part->has_counter = true;
        part->counter = binding.counter;
    } else {
        return refuse_name(reader, name, &binding);
    }
    reader->rest.start += length + 3;
    return reader->text.length <= LONGEST_TEXT ||
           INVALID(reader->error, here(reader), "this text is longer than the limit of %s",
                   byte_size(LONGEST_TEXT).text);
}

bool template_compile(Scope *scope, TextSpan span, Template *template, Error *error)
{
    *template = (Template){0};
    TemplateReader reader = {.scope = scope, .rest = span, .template = template, .error = error};
    int quote = span_is_quoted(span) ? *next_bytes(&reader) : 0;
    if (quote) {
        reader.rest.start++;
        reader.rest.end--;
    }
    bool ok = true;
    while (ok && reader.rest.start < reader.rest.end) {
        const char *text = next_bytes(&reader);
        if (quote == '"' && text[0] == '\\')
            ok = read_escape(&reader);
        else if (quote != '\'' && text[0] == '$' && text[1] == '{')
            ok = read_substitution(&reader);
        else
            text_add_char(&reader.text, span.source->text[reader.rest.start++]);
    }
    end_part(&reader);
    return ok;
}

char *template_render(const Template *template, const uint64_t *counters, Arena *arena)
{
    Text text = {0};
    for (size_t i = 0; i < template->count; i++) {
        const TemplatePart *part = &template->items[i];
        text_add(&text, part->text);
        if (part->has_counter)
            text_printf(&text, "%" PRIu64, counters ? counters[part->counter] : 0);
    }
    return text_finish(&text, arena);
}

const char *template_expand(Scope *scope, TextSpan span, Error *error)
{
    Template template;
    if (!template_compile(scope, span, &template, error))
        return NULL;
    if (template.count == 1)
        return template.items[0].text;
    error_set(
        error, STATUS_INVALID, source_location(span.source, span.start),
        "this text must be known before the run, so it cannot use the variable of a [repeat]");
    return NULL;
}
