// Compiles the right side of a line in [types].
#include "base/map.h"
#include "formula/compile.h"

enum { LARGEST_ALIGNMENT = 1 << 16 };

// The operand of alignas is a number or a type.
static bool compile_alignment(Compiler *compiler, const Node *node, Field *field)
{
    const Type *like = NULL;
    if (node->kind == NODE_NAME && !compile_find_type(compiler, node, &like))
        return false;
    uint64_t alignment = like ? like->alignment : 0;
    if (!like && !compile_count(compiler, node, &alignment))
        return false;
    if (__builtin_popcountll(alignment) != 1 || alignment > LARGEST_ALIGNMENT)
        return REFUSE(compiler, node,
                      "an alignment is a power of two up to %d, such as 16, and this is %s",
                      LARGEST_ALIGNMENT, integer_format(alignment).text);
    field->alignment = MAX_OF(field->alignment, alignment);
    return true;
}

static bool compile_field(Compiler *compiler, const Node *node, Field *field)
{
    const Node *type = node->children;
    field->name = arena_string(compiler->scope->type_arena, node->name);
    field->type = compile_type(compiler, type);
    if (!field->type || !compile_shape(compiler, type->next, field->type, &field->shape))
        return false;
    for (const Node *operand = type->children; operand; operand = operand->next) {
        if (!compile_alignment(compiler, operand, field))
            return false;
    }
    if (field->alignment && field->alignment < field->type->alignment)
        return REFUSE(compiler, type->children,
                      "%s is aligned to %zu bytes, and alignas cannot lower that; remove it",
                      field->type->name, field->type->alignment);
    if (type_is_packed(field->type))
        return REFUSE(compiler, node,
                      "a field cannot be e2m1, since two such numbers share a byte; declare '%s' "
                      "as u8, with half as many elements",
                      node->name);
    return shape_count(&field->shape) > 0 ||
           REFUSE(compiler, node, "the field '%s' has no elements; leave it out", node->name);
}

const Type *compile_type_definition(Compiler *compiler, const Node *node, const char *name)
{
    if (node->kind == NODE_NAME)
        return compile_type(compiler, node);
    if (!node->children)
        return compile_error(compiler, node, "a struct needs a field, as in { f32 x }");

    Arena *arena = compiler->scope->type_arena;
    Field *fields = ARENA_ARRAY(arena, Field, node_child_count(node));
    Map seen = {0};
    size_t count = 0;
    for (const Node *child = node->children; child; child = child->next) {
        if (map_get(&seen, child->name))
            return compile_error(compiler, child, "there is already a field '%s'; rename one",
                                 child->name);
        map_put(&seen, compiler->arena, child->name, &fields[count]);
        if (!compile_field(compiler, child, &fields[count++]))
            return NULL;
    }
    return type_make_struct(arena, name, fields, count, compiler->error);
}
