// From syntax to typed formulas. A value's text is parsed into Nodes (syntax/), compiled here into
// Exprs, with its names resolved and its conversions explicit, and evaluated by eval/.
// A function returns NULL once it has filled in the error.
#ifndef PTXRUN_FORMULA_COMPILE_H
#define PTXRUN_FORMULA_COMPILE_H

#include "formula/scope.h"

typedef LIST(const Array *) ArrayList;

// Where a formula stands, which decides what it may say. Zeroed: a lone scalar.
typedef struct Setting {
    const Shape *shape; // of the array that `i` runs over; NULL where there is no index
    const char *fills;  // the array's name, where rand() is allowed
    bool is_first_fill; // old(x) is then simply x
    bool is_param;      // a bare buffer is its address
    bool rounds;        // a real goes to the nearest integer, where one is needed
} Setting;

// An element of a struct's array field, whose formula is compiled once for each. Zeroed: none.
typedef struct FieldIndex {
    const Shape *shape;
    uint64_t flat;
} FieldIndex;

// The state of compiling one value.
typedef struct Compiler {
    Scope *scope;
    Arena *arena;
    const Source *source; // must outlive the formulas
    Setting setting;
    Error *error;
    ArrayList reads; // as they are now, not old(); may repeat
    unsigned random_calls;
    bool in_old;
    FieldIndex inner_field; // what j counts
    FieldIndex outer_field; // what i counts, where the struct is no element of an array
    unsigned slot_count;
    const char *slot_names[MAX_SLOTS];
} Compiler;

Compiler compiler_start(Scope *scope, const Source *source, Setting setting, Error *error);

Expr *compile(Compiler *compiler, const Node *node);
// Converted, with a check where that could lose something.
Expr *compile_as(Compiler *compiler, const Node *node, NumberKind kind);
// An integer that is not zero where the formula holds.
Expr *compile_condition(Compiler *compiler, const Node *node);

// Evaluates at once, refusing a formula that needs a device or a [repeat].
bool compile_constant(Compiler *compiler, const Expr *expr, Number *number);
// A whole number from 0 up that is known while planning.
bool compile_count(Compiler *compiler, const Node *node, uint64_t *count);

// The text that a quoted literal, a text var or a ?: between such gives; else `*text` is NULL.
bool compile_text(Compiler *compiler, const Node *node, const char **text);

// The type that a name stands for, directly or as a text var; else `*type` is NULL.
bool compile_find_type(Compiler *compiler, const Node *node, const Type **type);
// The same, refusing an unknown name.
const Type *compile_type(Compiler *compiler, const Node *node);
// The type that a tree from parse_type_definition declares under that name.
const Type *compile_type_definition(Compiler *compiler, const Node *node, const char *name);
// The extents from `first` on. Refuses an array whose size in bytes could overflow.
bool compile_shape(Compiler *compiler, const Node *first, const Type *element, Shape *shape);

// The array that a bare name stands for; else `*array` is NULL.
bool compile_find_array(Compiler *compiler, const Node *node, Array **array);

// One formula for each leaf of an element of `type`, from a scalar formula, braces or an element.
bool compile_element(Compiler *compiler, const Node *node, const Type *type, Expr **leaves);
// The type of the element that `node` reads, if it is such a read; else `*type` is NULL.
bool compile_element_type(Compiler *compiler, const Node *node, const Type **type);

// Fails, pointing at `node`. For `return compile_error(...)` from a function that gives a pointer.
void *compile_error(Compiler *compiler, const Node *node, const char *format, ...)
    PRINTF_LIKE(3, 4);
#define REFUSE(compiler, node, ...) (compile_error(compiler, node, __VA_ARGS__), false)

// Points an error that has no place yet at `node`. Returns false.
bool compile_locate(Compiler *compiler, const Node *node);

// "a u8" or "an f32[4, 4]", for a message.
const char *type_phrase(Arena *arena, ArrayType type);

static inline const char *element_phrase(Arena *arena, const Type *type)
{
    return type_phrase(arena, (ArrayType){.element = type});
}

static inline Excerpt compile_excerpt(const Compiler *compiler, const Node *node)
{
    return node_excerpt(compiler->source, node);
}

#endif
