#include "ptx/parse/lexer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

enum { LONGEST_QUOTE = 60 };

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline bool is_name_char(char c)
{
    // A bit for each ASCII character: digits and $, then letters and _.
    static const uint64_t BITS[4] = {0x03FF001000000000, 0x07FFFFFE87FFFFFE, 0, 0};
    return BITS[(unsigned char)c >> 6] >> (c & 63) & 1;
}

static inline const char *skip_name(const char *at)
{
    while (is_name_char(*at))
        at++;
    return at;
}

// Null where the comment never ends.
static const char *skip_block_comment(const char *at, unsigned *line)
{
    unsigned lines = 0;
    for (at += 2; *at; at++) {
        if (at[0] == '*' && at[1] == '/') {
            *line += lines;
            return at + 2;
        }
        lines += *at == '\n';
    }
    return NULL;
}

// The line markers that a C preprocessor leaves count as comments, as does old debug information.
static bool starts_line_comment(const char *at)
{
    if (at[0] == '#')
        return string_starts_with(at, "#line") || (at[1] == ' ' && is_digit(at[2]));
    if (at[0] == '@')
        return at[1] == '@';
    return at[0] == '/' && at[1] == '/';
}

static inline const char *skip_space(const char *at, unsigned *line)
{
    for (;;) {
        char c = *at;
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            *line += c == '\n';
            at++;
        } else if (c != '/' && c != '#' && c != '@') {
            return at;
        } else if (starts_line_comment(at)) {
            at = strchrnul(at, '\n');
        } else {
            const char *after = c == '/' && at[1] == '*' ? skip_block_comment(at, line) : NULL;
            if (!after)
                return at;
            at = after;
        }
    }
}

static const char *skip_number(const char *start)
{
    const char *at = start;
    while (is_digit(*at))
        at++;
    if (*at == '.') {
        for (at++; is_digit(*at);)
            at++;
    }
    if ((*at == 'e' || *at == 'E') && (at[1] == '+' || at[1] == '-') && is_digit(at[2]))
        at += 2;
    return skip_name(at);
}

static const char *skip_dotted(const char *at)
{
    at = skip_name(at + 1);
    while (at[0] == ':' && at[1] == ':' && is_name_char(at[2]))
        at = skip_name(at + 2);
    return at;
}

static const char *scan_string(const char *at, int *kind)
{
    for (at++; *at && *at != '\n' && *at != '"'; at++) {
        if (at[0] == '\\' && at[1] && at[1] != '\n')
            at++;
    }
    *kind = *at == '"' ? PTX_TOKEN_STRING : PTX_TOKEN_BAD;
    return at + (*at == '"');
}

static const char *scan_operator(const char *at, int *kind)
{
    static const struct {
        char text[3];
        int kind;
    } PAIRS[] = {
        {"<<", PTX_TOKEN_SHIFT_LEFT}, {">>", PTX_TOKEN_SHIFT_RIGHT},
        {"<=", PTX_TOKEN_LESS_EQUAL}, {">=", PTX_TOKEN_GREATER_EQUAL},
        {"==", PTX_TOKEN_EQUAL},      {"!=", PTX_TOKEN_NOT_EQUAL},
        {"&&", PTX_TOKEN_AND},        {"||", PTX_TOKEN_OR},
    };
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
        if (at[0] == PAIRS[i].text[0] && at[1] == PAIRS[i].text[1]) {
            *kind = PAIRS[i].kind;
            return at + 2;
        }
    }
    if (at[0] == '/' && at[1] == '*') {
        *kind = PTX_TOKEN_BAD;
        return strchr(at, '\0');
    }
    *kind = *at > ' ' && *at < 0x7F ? *at : PTX_TOKEN_BAD;
    return at + 1;
}

static inline const char *scan_token(const char *at, int *kind)
{
    char c = *at;
    if (c == ',' || c == ';' || c == '[' || c == ']') {
        *kind = (unsigned char)c;
        return at + 1;
    }
    if (is_digit(c)) {
        *kind = PTX_TOKEN_NUMBER;
        return skip_number(at);
    }
    if (is_name_char(c) || (c == '%' && is_name_char(at[1]))) {
        *kind = PTX_TOKEN_WORD;
        return skip_name(at + 1);
    }
    if (c == '.' && is_name_char(at[1])) {
        *kind = PTX_TOKEN_DOTTED;
        return skip_dotted(at);
    }
    return c == '"' ? scan_string(at, kind) : scan_operator(at, kind);
}

void ptx_advance(PtxLexer *lexer)
{
    const PtxModule *module = lexer->module;
    lexer->previous_end = (uint32_t)(lexer->next - module->text);
    const char *start = skip_space(lexer->next, &lexer->line);
    int kind = PTX_TOKEN_END;
    lexer->next = start == module->text + module->size ? start : scan_token(start, &kind);
    lexer->token = (PtxToken){kind, lexer->line, start, (size_t)(lexer->next - start)};
}

PtxLexer ptx_lexer_at(const PtxModule *module, uint32_t offset, unsigned line, Error *error)
{
    PtxLexer lexer = {
        .module = module, .error = error, .next = module->text + offset, .line = line};
    ptx_advance(&lexer);
    return lexer;
}

int ptx_peek(const PtxLexer *lexer)
{
    PtxLexer ahead = *lexer;
    ptx_advance(&ahead);
    return ahead.token.kind;
}

void ptx_skip_line(PtxLexer *lexer)
{
    unsigned line = lexer->token.line;
    while (lexer->token.kind != PTX_TOKEN_END && lexer->token.line == line)
        ptx_advance(lexer);
}

bool ptx_skip_brackets(PtxLexer *lexer)
{
    PtxToken opening = lexer->token;
    size_t depth = 0;
    do {
        int kind = lexer->token.kind;
        if (kind == PTX_TOKEN_END)
            return PTX_FAIL(lexer, &opening, "this '%c' is never closed", opening.kind);
        depth += kind == '(' || kind == '[' || kind == '{';
        depth -= kind == ')' || kind == ']' || kind == '}';
        ptx_advance(lexer);
    } while (depth > 0);
    return true;
}

Location ptx_token_location(const PtxLexer *lexer, const PtxToken *token)
{
    const char *start = token->text;
    while (start > lexer->module->text && start[-1] != '\n')
        start--;
    return (Location){lexer->module->path, token->line, (unsigned)(token->text - start) + 1};
}

static void append_found(Error *error, const PtxToken *token)
{
    if (token->kind == PTX_TOKEN_END)
        error_append(error, "the end of the file");
    else if (token->kind != PTX_TOKEN_BAD)
        error_append(error, "'%.*s'", (int)MIN_OF(token->length, LONGEST_QUOTE), token->text);
    else if (token->text[0] == '"')
        error_append(error, "a string that never ends");
    else if (token->text[0] == '/')
        error_append(error, "a comment that never ends");
    else
        error_append(error, "the byte 0x%02X", (unsigned char)token->text[0]);
}

void ptx_set_expected(const PtxLexer *lexer, const char *what)
{
    if (!lexer->error)
        return;
    error_set(lexer->error, STATUS_INVALID, ptx_token_location(lexer, &lexer->token),
              "expected %s, found ", what);
    append_found(lexer->error, &lexer->token);
}

void ptx_flaw(const PtxLexer *lexer, const char *format, ...)
{
    if (!lexer->flaw || lexer->flaw->line)
        return;
    lexer->flaw->line = lexer->token.line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(lexer->flaw->message, sizeof lexer->flaw->message, format, arguments);
    va_end(arguments);
}

bool ptx_expect(PtxLexer *lexer, char mark)
{
    char quoted[] = {'\'', mark, '\'', '\0'};
    return ptx_accept(lexer, mark) || PTX_EXPECTED(lexer, quoted);
}

bool ptx_check_nesting(const PtxLexer *lexer, size_t depth)
{
    return depth <= PTX_MAX_NESTING ||
           PTX_FAIL(lexer, &lexer->token, "nested more than %d deep", PTX_MAX_NESTING);
}

char *ptx_span_text(const PtxModule *module, PtxSpan span, Arena *arena)
{
    Text text = {0};
    for (PtxLexer lexer = ptx_lexer_at(module, span.start, 1, NULL);
         lexer.token.kind != PTX_TOKEN_END && ptx_offset(&lexer) < span.end; ptx_advance(&lexer)) {
        if (text.length && lexer.previous_end < ptx_offset(&lexer))
            text_add_char(&text, ' ');
        text_append(&text, lexer.token.text, lexer.token.length);
    }
    return text_finish(&text, arena);
}
