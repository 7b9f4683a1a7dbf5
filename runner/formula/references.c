// Compiles references into arrays: x, x[i], m[r, c], v[i].pos[2], old(x)[i] and their addresses.
#include <inttypes.h>

#include "formula/build.h"

// A reference as far as it has been read, from the array inwards.
typedef struct Reference {
    Array *array;
    bool is_old;
    bool for_address;
    ArrayType type; // of what it refers to
    Expr *index;    // NULL until an element is picked; then in units of `stride` bytes
    uint64_t stride;
    uint64_t offset;
} Reference;

static bool resolve(Compiler *compiler, const Node *node, Reference *reference);

static bool is_old_call(const Node *node)
{
    return node->kind == NODE_CALL && string_equals(node->name, "old") &&
           node_child_count(node) == 1;
}

static bool resolve_array(Compiler *compiler, const Node *node, Reference *reference)
{
    Binding binding = {0};
    if (node->kind == NODE_NAME && !compile_is_local(compiler, node->name)) {
        if (!compile_find(compiler, node, &binding))
            return false;
        if (binding.kind == BINDING_NONE) {
            compile_unknown_name(compiler, node);
            return false;
        }
    }
    if (!binding.array)
        return REFUSE(compiler, node, "'%s' is not a buffer, so it has no elements and no address",
                      compile_excerpt(compiler, node).text);
    reference->array = binding.array;
    reference->type = binding.array->type;
    reference->stride = binding.array->type.element->size;
    return true;
}

// A bare array stands for its element at the current index.
static bool pick_current(Compiler *compiler, const Node *node, Reference *reference)
{
    if (reference->index)
        return true;
    const Shape *shape = compiler->setting.shape;
    uint64_t count = shape_count(&reference->type.shape);
    uint64_t wanted = shape ? shape_count(shape) : 1;
    const char *name = reference->array->name;
    bool is_single = reference->type.shape.rank == 0 || reference->for_address;
    if (!is_single && count != wanted)
        return REFUSE(compiler, node,
                      "%s has %" PRIu64 " element%s, but %" PRIu64 " %s needed here; write %s[...] "
                      "to pick one, or &%s for its address",
                      name, count, plural(count), wanted, wanted == 1 ? "is" : "are", name, name);
    if (!is_single && count > 1 && compiler->slot_count > INDEX_SLOT + 1)
        return REFUSE(compiler, node,
                      "a bare %s would be the same element in every term; write %s[%s], or %s[i] "
                      "if that is meant",
                      name, name, compiler->slot_names[compiler->slot_count - 1], name);
    reference->index =
        is_single || !shape ? build_integer(compiler, node, 0) : build_index(compiler, node);
    reference->type.shape = (Shape){0};
    return true;
}

// Gathers the indices of m[r, c] and m[r][c] alike, and gives what is being indexed.
static const Node *collect_indices(const Node *node, const Node **indices, size_t *count)
{
    if (node->kind != NODE_INDEX)
        return node;
    const Node *base = collect_indices(node->children, indices, count);
    for (const Node *index = node->children->next; index; index = index->next) {
        if (*count < MAX_RANK)
            indices[*count] = index;
        ++*count;
    }
    return base;
}

static Expr *compile_subscripts(Compiler *compiler, const Node *node, const Reference *reference,
                                const Node *const *indices, size_t count)
{
    const Shape *shape = &reference->type.shape;
    if (count == 0 || (count != 1 && count != shape->rank))
        return compile_error(compiler, node,
                             "'%s' has %zu indices for %u dimension%s; give one for each, or one "
                             "flat index",
                             compile_excerpt(compiler, node).text, count, shape->rank,
                             plural(shape->rank));
    Expr *flat = NULL;
    for (size_t axis = 0; axis < count; axis++) {
        Expr *index = compile_as(compiler, indices[axis], NUMBER_INTEGER);
        if (!index)
            return NULL;
        Expr *subscript = build(compiler, node, EXPR_SUBSCRIPT, NUMBER_INTEGER);
        if (flat)
            build_attach(subscript, 0, flat);
        build_attach(subscript, 1, index);
        subscript->subscript.array = reference->array;
        subscript->subscript.extent = count == 1 ? shape_count(shape) : shape->extents[axis];
        subscript->subscript.may_be_end = reference->for_address && count == 1;
        flat = subscript;
    }
    return flat;
}

static Expr *scaled(Compiler *compiler, const Node *node, Expr *index, uint64_t stride)
{
    return build_binary(compiler, node, OP_MULTIPLY, index, build_integer(compiler, node, stride));
}

static bool resolve_index(Compiler *compiler, const Node *node, Reference *reference)
{
    const Node *indices[MAX_RANK];
    size_t count = 0;
    if (!resolve(compiler, collect_indices(node, indices, &count), reference))
        return false;
    if (reference->array->is_handle)
        return REFUSE(compiler, node, "'%s' is a texture; to read its elements, name its buffer",
                      reference->array->name);
    Expr *index = compile_subscripts(compiler, node, reference, indices, count);
    if (!index)
        return false;
    if (reference->index) {
        // An array within a struct: from here on, count in bytes.
        index = build_binary(compiler, node, OP_ADD,
                             scaled(compiler, node, reference->index, reference->stride),
                             scaled(compiler, node, index, reference->type.element->size));
        reference->stride = 1;
    }
    reference->index = index;
    reference->type.shape = (Shape){0};
    return true;
}

static bool refuse_field(Compiler *compiler, const Node *node, const ArrayType *type)
{
    const Type *element = type->element;
    if (type->shape.rank > 0)
        return REFUSE(compiler, node, "'%s' is an array; pick an element before its field",
                      compile_excerpt(compiler, node->children).text);
    compile_error(compiler, node, "%s has no field '%s'", element->name, node->name);
    for (size_t i = 0; i < element->field_count; i++)
        error_append(compiler->error, "%s%s", i ? ", " : "; it has ", element->fields[i].name);
    return false;
}

static bool resolve_member(Compiler *compiler, const Node *node, Reference *reference)
{
    if (!resolve(compiler, node->children, reference) ||
        !pick_current(compiler, node->children, reference))
        return false;
    const Type *type = reference->type.element;
    for (size_t i = 0; reference->type.shape.rank == 0 && i < type->field_count; i++) {
        const Field *field = &type->fields[i];
        if (string_equals(field->name, node->name)) {
            reference->type = (ArrayType){field->type, field->shape};
            reference->offset += field->offset;
            return true;
        }
    }
    return refuse_field(compiler, node, &reference->type);
}

static bool resolve(Compiler *compiler, const Node *node, Reference *reference)
{
    if (!compile_descend(compiler, node))
        return false;
    bool ok = false;
    if (is_old_call(node)) {
        bool outer = compiler->in_old;
        compiler->in_old = reference->is_old = true;
        ok = resolve(compiler, node->children, reference);
        compiler->in_old = outer;
    } else if (node->kind == NODE_INDEX) {
        ok = resolve_index(compiler, node, reference);
    } else if (node->kind == NODE_MEMBER) {
        ok = resolve_member(compiler, node, reference);
    } else {
        ok = resolve_array(compiler, node, reference);
    }
    compiler->scope->depth--;
    return ok;
}

static bool resolve_element(Compiler *compiler, const Node *node, Reference *reference)
{
    reference->is_old = compiler->in_old;
    return resolve(compiler, node, reference) && pick_current(compiler, node, reference);
}

static Expr *build_access(Compiler *compiler, const Node *node, const Reference *reference,
                          ExprKind kind, NumberKind gives)
{
    Expr *expr = build_unary(compiler, node, kind, gives, reference->index);
    expr->needs |= kind == EXPR_LOAD ? NEEDS_MEMORY : NEEDS_ADDRESS;
    expr->access.array = reference->array;
    expr->access.stride = reference->stride;
    expr->access.offset = reference->offset;
    return expr;
}

static Expr *build_load(Compiler *compiler, const Node *node, const Reference *reference,
                        Scalar scalar, size_t offset)
{
    Expr *expr = build_access(compiler, node, reference, EXPR_LOAD, number_kind_of(scalar));
    expr->hint.type = type_of_scalar(scalar);
    expr->is_wide = scalar_is_wide(scalar);
    expr->access.scalar = scalar;
    expr->access.offset += offset;
    expr->access.is_sign_unknown = reference->array->is_sign_unknown;
    expr->access.is_old = reference->is_old && !compiler->setting.is_first_fill;
    if (expr->access.is_old)
        reference->array->needs_old = true;
    else
        *LIST_ADD(compiler->scope->arena, &compiler->reads) = reference->array;
    return expr;
}

static bool refuse_type(Compiler *compiler, const Node *node, const ArrayType *found,
                        const char *wanted)
{
    compile_error(compiler, node, "'%s' is %s, but %s is needed here",
                  compile_excerpt(compiler, node).text, type_phrase(compiler->arena, *found),
                  wanted);
    if (found->shape.rank > 0)
        error_append(compiler->error, "; pick an element with [...]");
    else if (!type_is_scalar(found->element))
        error_append(compiler->error, "; pick a field, such as .%s",
                     found->element->fields[0].name);
    return false;
}

Expr *compile_read(Compiler *compiler, const Node *node)
{
    Reference reference = {0};
    if (!resolve_element(compiler, node, &reference))
        return NULL;
    const Type *type = reference.type.element;
    if (reference.type.shape.rank > 0 || !type_is_scalar(type)) {
        refuse_type(compiler, node, &reference.type, "a number");
        return NULL;
    }
    return build_load(compiler, node, &reference, type->leaves[0].scalar, 0);
}

Expr *compile_address(Compiler *compiler, const Node *node, const Node *target)
{
    Binding whole = {0};
    if (target->kind == NODE_NAME && !compile_is_local(compiler, target->name) &&
        !compile_find_untyped(compiler, target, &whole))
        return NULL;
    Reference reference = {.array = whole.array, .for_address = true, .is_old = compiler->in_old};
    if (whole.array)
        reference.index = build_integer(compiler, node, 0);
    else if (!resolve_element(compiler, target, &reference))
        return NULL;
    if (reference.is_old)
        return compile_error(compiler, node, "old(...) has no address; take that of the buffer");
    return build_access(compiler, node, &reference, EXPR_ADDRESS, NUMBER_ADDRESS);
}

// A float2 may fill a double2, or a struct another that is laid out alike.
static bool same_leaf_paths(const Type *a, const Type *b)
{
    if (a->leaf_count != b->leaf_count)
        return false;
    for (size_t i = 0; a != b && i < a->leaf_count; i++) {
        if (!string_equals(a->leaves[i].path, b->leaves[i].path))
            return false;
    }
    return true;
}

bool compile_whole_read(Compiler *compiler, const Node *node, const ArrayType *type, Expr **leaves)
{
    Reference reference = {0};
    if (!resolve_element(compiler, node, &reference))
        return false;
    const Type *element = reference.type.element;
    uint64_t count = shape_count(&type->shape);
    if (shape_count(&reference.type.shape) != count || !same_leaf_paths(element, type->element))
        return refuse_type(compiler, node, &reference.type, type_phrase(compiler->arena, *type));
    for (size_t k = 0; k < count * element->leaf_count; k++) {
        const Leaf *leaf = &element->leaves[k % element->leaf_count];
        leaves[k] = build_load(compiler, node, &reference, leaf->scalar,
                               k / element->leaf_count * element->size + leaf->offset);
    }
    return true;
}

bool compile_element_type(Compiler *compiler, const Node *node, const Type **type)
{
    const Node *base = node;
    while (base->kind == NODE_INDEX || base->kind == NODE_MEMBER || is_old_call(base))
        base = base->children;
    Array *array = NULL;
    Reference reference = {0};
    // On a copy, so that a randint() in an index is not counted twice.
    Compiler trial = *compiler;
    trial.reads = (ArrayList){0};
    bool ok = compile_find_array(&trial, base, &array) &&
              (!array || resolve_element(&trial, node, &reference));
    *type = reference.type.element;
    return ok;
}
