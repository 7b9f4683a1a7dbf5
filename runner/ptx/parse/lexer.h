// PTX's tokens, one at a time, and the means to say that another was expected.
#ifndef PTXRUN_PTX_PARSE_LEXER_H
#define PTXRUN_PTX_PARSE_LEXER_H

#include <string.h>

#include "ptx/parse/module.h"

// A token of one punctuation mark has that character as its kind.
enum {
    PTX_TOKEN_END = 0,
    PTX_TOKEN_WORD = 256, // ld, %r1, $L__BB0_2, _
    PTX_TOKEN_DOTTED,     // .global, .L2::128B
    PTX_TOKEN_NUMBER,
    PTX_TOKEN_STRING,
    PTX_TOKEN_SHIFT_LEFT,
    PTX_TOKEN_SHIFT_RIGHT,
    PTX_TOKEN_LESS_EQUAL,
    PTX_TOKEN_GREATER_EQUAL,
    PTX_TOKEN_EQUAL,
    PTX_TOKEN_NOT_EQUAL,
    PTX_TOKEN_AND,
    PTX_TOKEN_OR,
    PTX_TOKEN_BAD, // a stray byte, or a string or comment that never ends
};

typedef struct PtxToken {
    int kind;
    unsigned line;
    const char *text;
    size_t length;
} PtxToken;

// Holds no memory, so a copy can look ahead.
typedef struct PtxLexer {
    const PtxModule *module;
    Error *error;  // NULL to fail without a word
    PtxFlaw *flaw; // NULL to pass over flaws
    PtxToken token;
    const char *next; // where the search for the following token starts
    unsigned line;    // of `next`
    uint32_t previous_end;
} PtxLexer;

// Reads the first token at or after `offset`, which lies in `line`.
PtxLexer ptx_lexer_at(const PtxModule *module, uint32_t offset, unsigned line, Error *error);
void ptx_advance(PtxLexer *lexer);
// The kind of the token after the current one.
int ptx_peek(const PtxLexer *lexer);
// Moves to the first token of a later line.
void ptx_skip_line(PtxLexer *lexer);
// Moves past the bracket that closes the current one.
bool ptx_skip_brackets(PtxLexer *lexer);

static inline bool ptx_token_is(const PtxToken *token, const char *text)
{
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

static inline bool ptx_accept(PtxLexer *lexer, int kind)
{
    if (lexer->token.kind != kind)
        return false;
    ptx_advance(lexer);
    return true;
}

static inline bool ptx_accept_text(PtxLexer *lexer, const char *text)
{
    if (!ptx_token_is(&lexer->token, text))
        return false;
    ptx_advance(lexer);
    return true;
}

// Whether the current token is a name, rather than the one word that is a constant.
static inline bool ptx_at_name(const PtxLexer *lexer)
{
    return lexer->token.kind == PTX_TOKEN_WORD && !ptx_token_is(&lexer->token, "WARP_SZ");
}

// Where the current token starts.
static inline uint32_t ptx_offset(const PtxLexer *lexer)
{
    return (uint32_t)(lexer->token.text - lexer->module->text);
}

// From `start` to the end of the last token passed.
static inline PtxSpan ptx_span_since(const PtxLexer *lexer, uint32_t start)
{
    return (PtxSpan){start, lexer->previous_end};
}

static inline char *ptx_token_copy(const PtxToken *token, Arena *arena)
{
    return arena_slice(arena, token->text, token->length);
}

Location ptx_token_location(const PtxLexer *lexer, const PtxToken *token);
void ptx_set_expected(const PtxLexer *lexer, const char *what);

// For `return ...`. The first fails at a token, the second with "expected WHAT, found ...".
#define PTX_FAIL(lexer, token, ...)                                                                \
    ((lexer)->error && INVALID((lexer)->error, ptx_token_location(lexer, token), __VA_ARGS__))
#define PTX_EXPECTED(lexer, what) (ptx_set_expected(lexer, what), false)

// Notes a flaw at the current token, unless there is one already.
void ptx_flaw(const PtxLexer *lexer, const char *format, ...) PRINTF_LIKE(2, 3);

// Passes one punctuation mark, or fails.
bool ptx_expect(PtxLexer *lexer, char mark);
bool ptx_check_nesting(const PtxLexer *lexer, size_t depth);

#endif
