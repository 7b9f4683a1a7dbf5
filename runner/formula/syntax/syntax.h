// The tree of a value as it was written, before any name has a meaning.
#ifndef PTXRUN_FORMULA_SYNTAX_SYNTAX_H
#define PTXRUN_FORMULA_SYNTAX_SYNTAX_H

#include <stdint.h>

#include "base/error.h"
#include "value/scalar.h"

enum {
    MAX_NESTING = 200, // of brackets, and of names defined by other names
    MAX_HEIGHT = 1000, // of a tree: a + b + c + ... is as high as it is long
};

// The text of one value, and where it starts.
typedef struct Source {
    const char *text;
    Location where;
} Source;

Location source_location(const Source *source, size_t offset);

typedef enum Operator {
    OP_NONE,
    OP_OR,
    OP_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FLOOR_DIVIDE,
    OP_MODULO,
    OP_POWER,
    OP_NOT,
    OP_INVERT,
    // These are written as functions.
    OP_MIN,
    OP_MAX,
    OP_CEIL_DIVIDE,
    OP_DISTANCE, // abs(a - b), of integers
    OP_COUNT,
} Operator;

typedef struct OperatorInfo {
    const char *spelling;
    unsigned precedence; // as an infix operator; 0 if it is none
} OperatorInfo;

const OperatorInfo *operator_info(Operator op);

static inline bool operator_compares(Operator op)
{
    return op >= OP_EQUAL && op <= OP_GREATER_EQUAL;
}

typedef enum NodeKind {
    NODE_INTEGER,
    NODE_REAL,
    NODE_FLOAT, // a real with an f suffix, or 0f3F800000
    NODE_TEXT,  // its span includes the quotes
    NODE_NAME,
    NODE_UNARY,
    NODE_BINARY,
    NODE_CHOICE,  // condition ? a : b
    NODE_CALL,    // name(children)
    NODE_INDEX,   // first child[other children]
    NODE_MEMBER,  // child.name
    NODE_ADDRESS, // &child
    NODE_LIST,    // [children]
    NODE_BRACES,  // name{children}; the name may be NULL
    NODE_FILLED,  // first child: second child
    NODE_WIDE,    // an integer of more than 64 bits
    NODE_NAMED,   // .name = child
} NodeKind;

// Small, because a list may have millions.
typedef struct Node {
    uint8_t kind; // a NodeKind
    uint8_t op;   // an Operator
    bool parenthesized;
    uint16_t height;
    uint32_t start; // in the source
    uint32_t end;
    union {
        uint64_t integer;
        const Unsigned128 *wide;
        double real;
        const char *name;
    };
    struct Node *children;
    struct Node *next;
} Node;

size_t node_child_count(const Node *node);

// The start of the node's text, on one line, for a message. Use as `node_excerpt(...).text`.
typedef struct Excerpt {
    char text[72];
} Excerpt;
Excerpt node_excerpt(const Source *source, const Node *node);

// One value: a formula, list, struct or `TYPE[...]: contents`.
Node *parse_value(Arena *arena, const Source *source, Error *error);
// Any number of values between commas, as the children of a list.
Node *parse_values(Arena *arena, const Source *source, Error *error);
// The same, but each may be a NODE_NAMED.
Node *parse_arguments(Arena *arena, const Source *source, Error *error);
// The right side of a line in [types]. A name is an alias. Braces hold a NODE_MEMBER for each
// field, whose first child names its type and whose other children are its extents. The children of
// that first child are the operands of the field's alignas(...).
Node *parse_type_definition(Arena *arena, const Source *source, Error *error);

// Whether a formula could spell `text` as a name.
bool is_plain_name(const char *text);

#endif
