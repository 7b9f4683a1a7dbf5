// Compiles an element of any type into one scalar formula for each of its leaves.
#include <inttypes.h>

#include "formula/build.h"

static bool compile_part(Compiler *compiler, const Node *node, const ArrayType *type,
                         Expr **leaves);

static size_t count_leaves(const ArrayType *type)
{
    return shape_count(&type->shape) * type->element->leaf_count;
}

static bool compile_fields(Compiler *compiler, const Node *node, const Type *type, Expr **leaves)
{
    const Type *named = node->name ? compile_type(compiler, node) : type;
    if (!named)
        return false;
    if (named != type)
        return REFUSE(compiler, node, "this is %s, but %s is needed here",
                      element_phrase(compiler->arena, named),
                      element_phrase(compiler->arena, type));
    size_t count = node_child_count(node);
    if (count != type->field_count) {
        compile_error(compiler, node, "%zu value%s for the %zu field%s of %s", count, plural(count),
                      type->field_count, plural(type->field_count), type->name);
        for (size_t i = 0; i < type->field_count; i++)
            error_append(compiler->error, "%s%s", i ? ", " : "; give ", type->fields[i].name);
        return false;
    }
    const Field *field = type->fields;
    for (const Node *child = node->children; child; child = child->next, field++) {
        ArrayType part = {field->type, field->shape};
        if (!compile_part(compiler, child, &part, leaves))
            return false;
        leaves += count_leaves(&part);
    }
    return true;
}

// A field that is an array, from a flat or a nested list.
static bool compile_items(Compiler *compiler, const Node *node, const ArrayType *type,
                          Expr **leaves)
{
    size_t count = node_child_count(node);
    bool is_nested = type->shape.rank > 1 && count == type->shape.extents[0] &&
                     node->children->kind == node->kind;
    ArrayType item = {type->element, {0}};
    for (unsigned axis = 1; is_nested && axis < type->shape.rank; axis++)
        item.shape.extents[item.shape.rank++] = type->shape.extents[axis];
    if (!is_nested && count != shape_count(&type->shape))
        return REFUSE(compiler, node,
                      "%zu value%s for a field of %" PRIu64 " elements; give them all", count,
                      plural(count), shape_count(&type->shape));
    for (const Node *child = node->children; child; child = child->next) {
        if (!compile_part(compiler, child, &item, leaves))
            return false;
        leaves += count_leaves(&item);
    }
    return true;
}

static bool compile_either(Compiler *compiler, const Node *node, const ArrayType *type,
                           Expr **leaves)
{
    const Node *then = node->children->next;
    size_t count = count_leaves(type);
    Expr **others = ARENA_ARRAY(compiler->arena, Expr *, count);
    Expr *condition = compile_condition(compiler, node->children);
    bool ok = condition && compile_part(compiler, then, type, leaves) &&
              compile_part(compiler, then->next, type, others);
    for (size_t k = 0; ok && k < count; k++) {
        leaves[k] = build_choice(compiler, node, condition, leaves[k], others[k]);
        ok = leaves[k] != NULL;
    }
    return ok;
}

static void compile_zeros(Compiler *compiler, const Node *node, const ArrayType *type,
                          Expr **leaves)
{
    const Type *element = type->element;
    for (size_t k = 0; k < count_leaves(type); k++) {
        leaves[k] = build_integer(compiler, node, 0);
        if (element->leaves[k % element->leaf_count].scalar == SCALAR_PTR)
            leaves[k]->gives = NUMBER_ADDRESS;
    }
}

static bool compile_compound(Compiler *compiler, const Node *node, const ArrayType *type,
                             Expr **leaves)
{
    bool is_array = type->shape.rank > 0;
    if (node->kind == NODE_BRACES && !is_array)
        return compile_fields(compiler, node, type->element, leaves);
    if (is_array && (node->kind == NODE_LIST || (node->kind == NODE_BRACES && !node->name)))
        return compile_items(compiler, node, type, leaves);
    if (node->kind == NODE_CHOICE)
        return compile_either(compiler, node, type, leaves);
    if (node->kind == NODE_INTEGER && node->integer == 0) {
        compile_zeros(compiler, node, type, leaves);
        return true;
    }
    const Type *read = NULL;
    if (!compile_element_type(compiler, node, &read))
        return false;
    if (read)
        return compile_whole_read(compiler, node, type, leaves);
    if (is_array)
        return REFUSE(compiler, node, "this field is an array; write its elements as [a, b, ...]");
    return REFUSE(compiler, node, "%s has %zu field%s; write a value for each, as {a, b, ...}",
                  type_phrase(compiler->arena, *type), type->element->field_count,
                  plural(type->element->field_count));
}

static bool compile_part(Compiler *compiler, const Node *node, const ArrayType *type, Expr **leaves)
{
    if (type->shape.rank == 0 && type_is_scalar(type->element)) {
        *leaves = compile(compiler, node);
        return *leaves != NULL;
    }
    if (!compile_descend(compiler, node))
        return false;
    bool ok = compile_compound(compiler, node, type, leaves);
    compiler->scope->depth--;
    return ok;
}

static Expr *fit_leaf(Compiler *compiler, Expr *expr, Scalar scalar)
{
    if (compiler->setting.rounds && expr->gives == NUMBER_REAL &&
        number_kind_of(scalar) == NUMBER_INTEGER)
        return build_rounding(compiler, expr);
    if (expr->gives != NUMBER_ADDRESS || scalar == SCALAR_PTR)
        return build_conversion(compiler, expr, number_kind_of(scalar));
    if (scalar == SCALAR_U64 || scalar == SCALAR_I64)
        return expr;
    return compile_error(compiler, expr->node,
                         "'%s' is an address, which takes 64 bits and cannot be stored as %s",
                         compile_excerpt(compiler, expr->node).text, scalar_info(scalar)->name);
}

bool compile_element(Compiler *compiler, const Node *node, const Type *type, Expr **leaves)
{
    bool ok = compile_part(compiler, node, &(ArrayType){.element = type}, leaves);
    for (size_t k = 0; ok && k < type->leaf_count; k++) {
        leaves[k] = fit_leaf(compiler, leaves[k], type->leaves[k].scalar);
        ok = leaves[k] != NULL;
    }
    return ok;
}
