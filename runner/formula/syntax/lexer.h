// The tokens of a value.
#ifndef PTXRUN_FORMULA_SYNTAX_LEXER_H
#define PTXRUN_FORMULA_SYNTAX_LEXER_H

#include "formula/syntax/syntax.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_FLOAT,
    TOKEN_TEXT,
    TOKEN_NAME, // also ns::name and ${name}
    TOKEN_OPERATOR,
    TOKEN_MARK, // one character of punctuation
} TokenKind;

typedef struct Token {
    TokenKind kind;
    uint32_t start;
    uint32_t end;
    Operator op;
    char mark;
    Unsigned128 integer;
    double real;
} Token;

// The first token at or after `offset`.
bool token_read(const Source *source, size_t offset, Token *token, Error *error);

// The length of the name that `text` starts with; 0 if it starts with none.
size_t name_length(const char *text);

#endif
