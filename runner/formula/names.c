// Compiles names: indices, vars, built-in constants and types.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "formula/build.h"

// The largest array, in bytes: far above any device, and far below any overflow.
static const uint64_t LARGEST_ARRAY = (uint64_t)1 << 60;

static const struct Constant {
    const char *name;
    Number number;
    bool is_bool;
    bool is_reserved;
} CONSTANTS[] = {
    {"pi", {NUMBER_REAL, .real = M_PI}, false, false},
    {"inf", {NUMBER_REAL, .real = INFINITY}, false, false},
    {"nan", {NUMBER_REAL, .real = NAN}, false, false},
    {"null", {NUMBER_ADDRESS, .integer = 0}, false, true},
    {"true", {NUMBER_INTEGER, .integer = 1}, true, true},
    {"false", {NUMBER_INTEGER, .integer = 0}, true, true},
};

static const struct Constant *find_constant(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(CONSTANTS); i++) {
        const struct Constant *constant = &CONSTANTS[i];
        if ((constant->is_bool ? strcasecmp : strcmp)(constant->name, name) == 0)
            return constant;
    }
    return NULL;
}

bool name_is_index(const char *name, char letter)
{
    return name[0] == letter &&
           (!name[1] || (name[1] >= '0' && name[1] < '0' + MAX_RANK && !name[2]));
}

static bool is_index(const Compiler *compiler, const char *name)
{
    return name_is_index(name, 'i') || (compiler->inner_field.shape && name_is_index(name, 'j'));
}

bool name_is_reserved(const char *name)
{
    const struct Constant *constant = find_constant(name);
    return name_is_index(name, 'i') || string_equals(name, "undef") ||
           (constant && constant->is_reserved);
}

// The innermost sum whose variable this is; 0 for none.
static unsigned find_slot(const Compiler *compiler, const char *name)
{
    unsigned slot = compiler->slot_count - 1;
    while (slot > INDEX_SLOT && !string_equals(compiler->slot_names[slot], name))
        slot--;
    return slot;
}

bool compile_is_local(const Compiler *compiler, const char *name)
{
    return is_index(compiler, name) || find_slot(compiler, name) != INDEX_SLOT;
}

bool compile_find_untyped(Compiler *compiler, const Node *node, Binding *binding)
{
    Scope *scope = compiler->scope;
    *binding = (Binding){0};
    if (!scope->find(scope, node->name, binding, compiler->error))
        return compile_locate(compiler, node);
    const struct Constant *constant = binding->kind ? NULL : find_constant(node->name);
    if (constant) {
        *binding = (Binding){.kind = BINDING_NUMBER, .number = constant->number};
        binding->hint.type = constant->is_bool ? type_of_scalar(SCALAR_BOOL) : NULL;
    }
    if (binding->kind == BINDING_NONE &&
        !scope->find_symbol(scope, node->name, binding, compiler->error))
        return compile_locate(compiler, node);
    return true;
}

bool compile_find(Compiler *compiler, const Node *node, Binding *binding)
{
    return compile_find_untyped(compiler, node, binding) &&
           (!binding->array || binding->array->type.element ||
            REFUSE(compiler, node,
                   "PTX declares '%s' as bytes, which does not tell what they mean; give it a "
                   "value of a stated type first, in [constants] or [expect %s]",
                   node->name, node->name));
}

bool compile_find_array(Compiler *compiler, const Node *node, Array **array)
{
    Binding binding = {0};
    bool ok = node->kind != NODE_NAME || compile_is_local(compiler, node->name) ||
              compile_find(compiler, node, &binding);
    *array = binding.array;
    return ok;
}

static bool follows_floor_division(const Source *source, const Node *node)
{
    size_t end = node->start;
    while (end > 0 && source->text[end - 1] == ' ')
        end--;
    return end >= 2 && string_starts_with(source->text + end - 2, "//");
}

void *compile_unknown_name(Compiler *compiler, const Node *node)
{
    if (string_equals(node->name, "undef"))
        return compile_error(compiler, node, "undef stands alone, as in f32[n]: undef");
    if (type_find_builtin(node->name))
        return compile_error(compiler, node,
                             "'%s' is a type; write %s[COUNT] for an array, or %s(VALUE) for a "
                             "scalar, or quote it to name the type in a var",
                             node->name, node->name, node->name);
    if (takes_no_arguments(node->name))
        return compile_error(compiler, node, "'%s' is a function; write %s()", node->name,
                             node->name);
    Suggestion suggestion = {.typed = node->name};
    compiler->scope->offer_names(compiler->scope, &suggestion);
    for (size_t i = 0; i < COUNT_OF(CONSTANTS); i++)
        suggestion_offer(&suggestion, CONSTANTS[i].name);
    compile_error(compiler, node, "unknown name '%s'", node->name);
    if (!suggestion_append(&suggestion, compiler->error))
        error_append(compiler->error,
                     "; define it in [vars] or [buffers], or quote it if it is text");
    if (follows_floor_division(compiler->source, node))
        error_append(compiler->error, "\n// divides; a comment starts at ; or #");
    return NULL;
}

static Expr *compile_index(Compiler *compiler, const Node *node)
{
    FieldIndex field = node->name[0] == 'j' ? compiler->inner_field : compiler->outer_field;
    const Shape *shape = field.shape ? field.shape : compiler->setting.shape;
    if (!shape)
        return compile_error(compiler, node,
                             "'%s' is the index of an element, but this is a single value; only a "
                             "formula for an array has one",
                             node->name);
    unsigned axis = (unsigned)(node->name[1] - '0');
    if (!node->name[1] || (axis == 0 && shape->rank == 1))
        return field.shape ? build_integer(compiler, node, field.flat)
                           : build_index(compiler, node);
    if (axis >= shape->rank)
        return compile_error(compiler, node,
                             "there is no '%s', as this array has %u dimension%s; the first is %c0",
                             node->name, shape->rank, plural(shape->rank), node->name[0]);
    uint64_t stride = 1;
    for (unsigned inner = axis + 1; inner < shape->rank; inner++)
        stride *= shape->extents[inner];
    if (field.shape)
        return build_integer(compiler, node, field.flat / stride % shape->extents[axis]);
    Expr *expr = build_index(compiler, node);
    expr->kind = EXPR_AXIS;
    expr->axis.extent = shape->extents[axis];
    expr->axis.stride = stride;
    return expr;
}

static Expr *compile_binding(Compiler *compiler, const Node *node, const Binding *binding)
{
    Expr *expr = NULL;
    switch (binding->kind) {
    case BINDING_NUMBER:
        expr = build(compiler, node, EXPR_CONSTANT, binding->number.kind);
        expr->constant = binding->number;
        expr->hint = binding->hint;
        return expr;
    case BINDING_COUNTER:
        expr = build(compiler, node, EXPR_COUNTER, NUMBER_INTEGER);
        expr->slot = binding->counter;
        expr->needs = NEEDS_COUNTER;
        return expr;
    case BINDING_ARRAY:
        return compiler->setting.is_param && !binding->array->is_handle
                   ? compile_address(compiler, node, node)
                   : compile_read(compiler, node);
    case BINDING_TEXT:
        return compile_error(compiler, node, "'%s' is the text \"%s\", but a number is needed here",
                             node->name, binding->text);
    default:
        return compile_unknown_name(compiler, node);
    }
}

Expr *compile_name(Compiler *compiler, const Node *node)
{
    unsigned slot = find_slot(compiler, node->name);
    if (slot != INDEX_SLOT) {
        Expr *expr = build(compiler, node, EXPR_SLOT, NUMBER_INTEGER);
        expr->slot = slot;
        expr->slots = 1U << slot;
        return expr;
    }
    if (is_index(compiler, node->name))
        return compile_index(compiler, node);
    Binding binding;
    return compile_find_untyped(compiler, node, &binding)
               ? compile_binding(compiler, node, &binding)
               : NULL;
}

bool compile_find_type(Compiler *compiler, const Node *node, const Type **type)
{
    Scope *scope = compiler->scope;
    Binding binding = {0};
    *type = NULL;
    bool ok = scope->find_type(scope, node->name, type, compiler->error) &&
              (*type || scope->find(scope, node->name, &binding, compiler->error)) &&
              (!binding.text || scope->find_type(scope, binding.text, type, compiler->error));
    return ok || compile_locate(compiler, node);
}

// f32 for float32, and so on; else NULL.
static const char *translate_numpy_type(const char *name)
{
    static const char *const STEMS[][2] = {
        {"float", "f"}, {"bfloat", "bf"}, {"int", "i"}, {"uint", "u"}};
    for (size_t i = 0; i < COUNT_OF(STEMS); i++) {
        if (!string_starts_with(name, STEMS[i][0]))
            continue;
        char ours[8];
        snprintf(ours, sizeof ours, "%s%.4s", STEMS[i][1], name + strlen(STEMS[i][0]));
        const Type *type = type_find_builtin(ours);
        return type ? type->name : NULL;
    }
    return NULL;
}

const Type *compile_type(Compiler *compiler, const Node *node)
{
    const Type *type = NULL;
    const char *text = NULL;
    Node name = {.kind = NODE_NAME, .start = node->start, .end = node->end, .name = node->name};
    if (!compile_find_type(compiler, node, &type) || type || !compile_text(compiler, &name, &text))
        return type;
    Suggestion suggestion = {.typed = text ? text : node->name};
    suggestion.best = translate_numpy_type(suggestion.typed);
    if (!suggestion.best)
        compiler->scope->offer_types(compiler->scope, &suggestion);
    compile_error(compiler, node, "unknown type '%s'", suggestion.typed);
    if (!suggestion_append(&suggestion, compiler->error))
        error_append(compiler->error,
                     "; use one such as f32, i32 or float4, or declare it in [types]");
    return NULL;
}

bool compile_shape(Compiler *compiler, const Node *first, const Type *element, Shape *shape)
{
    *shape = (Shape){0};
    uint64_t bytes = element->size;
    for (const Node *node = first; node; node = node->next) {
        if (shape->rank == MAX_RANK)
            return REFUSE(compiler, node, "an array has at most %d dimensions; merge some",
                          MAX_RANK);
        uint64_t *extent = &shape->extents[shape->rank++];
        if (!compile_count(compiler, node, extent))
            return false;
        if (__builtin_mul_overflow(bytes, MAX_OF(*extent, 1), &bytes) || bytes > LARGEST_ARRAY)
            return REFUSE(compiler, node, "this array is larger than %s, and so than any device",
                          byte_size(LARGEST_ARRAY).text);
    }
    return true;
}
