#include "formula/syntax/syntax.h"

#include <ctype.h>
#include <string.h>

static const OperatorInfo OPERATORS[OP_COUNT] = {
    [OP_NONE] = {"", 0},           [OP_OR] = {"||", 1},
    [OP_AND] = {"&&", 2},          [OP_BIT_OR] = {"|", 3},
    [OP_BIT_XOR] = {"xor", 0},     [OP_BIT_AND] = {"&", 4},
    [OP_EQUAL] = {"==", 5},        [OP_NOT_EQUAL] = {"!=", 5},
    [OP_LESS] = {"<", 6},          [OP_LESS_EQUAL] = {"<=", 6},
    [OP_GREATER] = {">", 6},       [OP_GREATER_EQUAL] = {">=", 6},
    [OP_SHIFT_LEFT] = {"<<", 7},   [OP_SHIFT_RIGHT] = {">>", 7},
    [OP_ADD] = {"+", 8},           [OP_SUBTRACT] = {"-", 8},
    [OP_MULTIPLY] = {"*", 9},      [OP_DIVIDE] = {"/", 9},
    [OP_FLOOR_DIVIDE] = {"//", 9}, [OP_MODULO] = {"%", 9},
    [OP_POWER] = {"**", 10},       [OP_NOT] = {"!", 0},
    [OP_INVERT] = {"~", 0},        [OP_MIN] = {"min", 0},
    [OP_MAX] = {"max", 0},         [OP_CEIL_DIVIDE] = {"cdiv", 0},
    [OP_DISTANCE] = {"abs", 0},
};

const OperatorInfo *operator_info(Operator op)
{
    return &OPERATORS[op];
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

Location source_location(const Source *source, size_t offset)
{
    Location where = source->where;
    if (where.line == 0)
        return where;
    for (size_t i = 0; i < offset; i++) {
        if (source->text[i] == '\n') {
            where.line++;
            where.column = 1;
        } else if (!continues_character(source->text[i])) {
            where.column++;
        }
    }
    return where;
}

size_t node_child_count(const Node *node)
{
    size_t count = 0;
    for (const Node *child = node->children; child; child = child->next)
        count++;
    return count;
}

Excerpt node_excerpt(const Source *source, const Node *node)
{
    enum { LONGEST = 60 };
    Excerpt excerpt = {{0}};
    size_t length = 0;
    for (size_t i = node->start; i < node->end; i++) {
        char c = source->text[i];
        if (length >= LONGEST && (!continues_character(c) || length >= LONGEST + 4)) {
            memcpy(excerpt.text + length, "...", sizeof "...");
            break;
        }
        if (!isspace((unsigned char)c))
            excerpt.text[length++] = c;
        else if (length > 0 && excerpt.text[length - 1] != ' ')
            excerpt.text[length++] = ' ';
    }
    return excerpt;
}

bool is_plain_name(const char *text)
{
    if (!isalpha((unsigned char)text[0]) && text[0] != '_')
        return false;
    while (isalnum((unsigned char)*text) || *text == '_')
        text++;
    return *text == '\0';
}
