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

static bool is_in_array(const Compiler *compiler)
{
    return compiler->setting.shape && compiler->setting.shape->rank > 0;
}

// Where a formula uses the index `letter`, outside the formulas of further fields; else NULL.
static const Node *find_index(const Node *node, char letter)
{
    if (node->kind == NODE_NAME)
        return name_is_index(node->name, letter) ? node : NULL;
    const Node *found = NULL;
    for (const Node *child = node->children; !found && child; child = child->next)
        found = child->kind == NODE_FILLED ? NULL : find_index(child, letter);
    return found;
}

// Sets `*name` to the formula's j, j0, ... if that is a var or a buffer, else to NULL.
static bool find_own_j(Compiler *compiler, const Node *formula, const Node **name)
{
    Binding binding = {0};
    const Node *j = find_index(formula, 'j');
    bool ok = !j || compile_find_untyped(compiler, j, &binding);
    *name = binding.kind == BINDING_NONE ? NULL : j;
    return ok;
}

// A field that is an array, from one formula for all its elements.
static bool compile_each_element(Compiler *compiler, const Node *formula, const ArrayType *type,
                                 Expr **leaves)
{
    FieldIndex inner = compiler->inner_field;
    FieldIndex outer = compiler->outer_field;
    ArrayType item = {.element = type->element};
    bool ok = true;
    for (uint64_t k = 0; ok && k < shape_count(&type->shape); k++) {
        compiler->inner_field = (FieldIndex){&type->shape, k};
        if (!outer.shape && !is_in_array(compiler))
            compiler->outer_field = compiler->inner_field;
        ok = compile_part(compiler, formula, &item, leaves + k * count_leaves(&item));
    }
    compiler->inner_field = inner;
    compiler->outer_field = outer;
    return ok;
}

// `TYPE[...]: contents`, as for a buffer.
static bool compile_filled_field(Compiler *compiler, const Node *node, const ArrayType *type,
                                 Expr **leaves)
{
    const Node *stated = node->children;
    const Node *formula = stated->next;
    if (stated->kind != NODE_INDEX || stated->children->kind != NODE_NAME)
        return REFUSE(compiler, node,
                      "expected a type before the ':', as in f32[3]: j; the fields "
                      "of a struct go in order, without their names");
    ArrayType found = {.element = compile_type(compiler, stated->children)};
    if (!found.element ||
        !compile_shape(compiler, stated->children->next, found.element, &found.shape))
        return false;
    if (found.shape.rank == 0)
        found.shape = type->shape;
    if (found.element != type->element || type->shape.rank == 0 ||
        shape_count(&found.shape) != shape_count(&type->shape))
        return REFUSE(compiler, stated, "this is %s, but the field is %s",
                      type_phrase(compiler->arena, found), type_phrase(compiler->arena, *type));
    if (formula->kind == NODE_LIST)
        return compile_items(compiler, formula, &found, leaves);

    const Node *own_j = NULL;
    if (!find_own_j(compiler, formula, &own_j))
        return false;
    if (own_j)
        return REFUSE(compiler, own_j,
                      "'%s' is the index within the field here, and also a name of yours; rename "
                      "that",
                      own_j->name);
    const Node *i = find_index(formula, 'i');
    if (i && !find_index(formula, 'j') && (is_in_array(compiler) || compiler->outer_field.shape))
        return REFUSE(compiler, i,
                      "'%s' counts the structs here, and would be the same throughout the field; "
                      "write j for the index within the field, or add 0*j if this is meant",
                      i->name);
    return compile_each_element(compiler, formula, &found, leaves);
}

static bool compile_compound(Compiler *compiler, const Node *node, const ArrayType *type,
                             Expr **leaves)
{
    bool is_array = type->shape.rank > 0;
    if (node->kind == NODE_BRACES && !is_array)
        return compile_fields(compiler, node, type->element, leaves);
    if (is_array && (node->kind == NODE_LIST || (node->kind == NODE_BRACES && !node->name)))
        return compile_items(compiler, node, type, leaves);
    // A formula that uses the field's index needs no type before it.
    const Node *own_j = NULL;
    if (is_array && !find_own_j(compiler, node, &own_j))
        return false;
    bool i_is_free = !is_in_array(compiler) && !compiler->outer_field.shape;
    if (is_array && !own_j && (find_index(node, 'j') || (i_is_free && find_index(node, 'i'))))
        return compile_each_element(compiler, node, type, leaves);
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
        return REFUSE(compiler, node,
                      "this field is an array; list its elements, as in [a, b, ...], or fill it "
                      "from a formula, as in %s[]: %s",
                      type->element->name, compile_excerpt(compiler, node).text);
    return REFUSE(compiler, node, "%s has %zu field%s; write a value for each, as {a, b, ...}",
                  type_phrase(compiler->arena, *type), type->element->field_count,
                  plural(type->element->field_count));
}

static bool compile_part(Compiler *compiler, const Node *node, const ArrayType *type, Expr **leaves)
{
    if (node->kind == NODE_FILLED)
        return compile_filled_field(compiler, node, type, leaves);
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
