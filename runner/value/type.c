#include "value/type.h"

#include <inttypes.h>
#include <string.h>

#include "base/map.h"

// Every scalar of a struct is listed with its path, so nesting could multiply a short spec into
// any amount of memory. These keep it bounded.
enum { MOST_LEAVES = 1 << 17, DEEPEST_NESTING = 200, MOST_ARENA_BYTES = 512 << 20 };
enum { LARGEST_STRUCT = 16 << 20 }; // padding included

static size_t nesting_of(const char *path)
{
    size_t depth = 0;
    for (; *path; path++)
        depth += *path == '.';
    return depth;
}

// More than MOST_LEAVES where there are too many, however many that is.
static uint64_t count_leaves(const Field *field)
{
    uint64_t count = field->type->leaf_count;
    for (unsigned axis = 0; axis < field->shape.rank; axis++)
        count =
            MIN_OF(count, MOST_LEAVES + 1) * MIN_OF(field->shape.extents[axis], MOST_LEAVES + 1);
    return count;
}

static bool lay_out(Arena *arena, Type *type, Field *fields, Error *error)
{
    Map names = {0};
    for (Field *field = fields; field < fields + type->field_count; field++) {
        if (map_get(&names, field->name))
            return INVALID(error, NOWHERE, "%s has two fields named '%s'; rename one", type->name,
                           field->name);
        map_put(&names, arena, field->name, field);
        uint64_t leaves = count_leaves(field);
        if (leaves == 0)
            return INVALID(error, NOWHERE, "the field '%s' of %s has no elements; leave it out",
                           field->name, type->name);
        type->leaf_count += leaves;
        if (type->leaf_count > MOST_LEAVES)
            return INVALID(error, NOWHERE,
                           "%s holds more than the limit of %d scalars; make its large arrays "
                           "buffers of their own",
                           type->name, MOST_LEAVES);
        size_t alignment = MAX_OF(field->alignment, field->type->alignment);
        field->offset = align_up(type->size, alignment);
        type->size = field->offset + field->type->size * shape_count(&field->shape);
        type->alignment = MAX_OF(type->alignment, alignment);
        if (type->size > LARGEST_STRUCT)
            return INVALID(error, NOWHERE, "%s is larger than the limit of %s; make it smaller",
                           type->name, byte_size(LARGEST_STRUCT).text);
    }
    type->size = align_up(type->size, type->alignment);
    return true;
}

// Lists the leaves of one element of a field at `*next`, and moves that on.
static bool add_leaves(Arena *arena, const Field *field, uint64_t index, Leaf **next, Error *error)
{
    Text subscript = {0};
    shape_format_index(&field->shape, (int64_t)index, &subscript);
    bool ok = true;
    for (size_t i = 0; ok && i < field->type->leaf_count; i++) {
        Leaf leaf = field->type->leaves[i];
        leaf.path = arena_printf(arena, ".%s%s%s", field->name, text_string(&subscript), leaf.path);
        leaf.offset += field->offset + index * field->type->size;
        *(*next)++ = leaf;
        if (nesting_of(leaf.path) > DEEPEST_NESTING)
            ok = INVALID(error, NOWHERE, "structs nest deeper than the limit of %d",
                         DEEPEST_NESTING);
        else if (arena->total > MOST_ARENA_BYTES)
            ok = INVALID(error, NOWHERE,
                         "the structs take more than %s to describe; declare fewer or smaller ones",
                         byte_size(MOST_ARENA_BYTES).text);
    }
    text_free(&subscript);
    return ok;
}

const Type *type_make_struct(Arena *arena, const char *name, Field *fields, size_t count,
                             Error *error)
{
    if (count == 0) {
        error_set(error, STATUS_INVALID, NOWHERE,
                  "%s has no fields; an empty C++ struct is one byte, so write { u8 unused }",
                  name);
        return NULL;
    }
    Type *type = ARENA_NEW(arena, Type);
    *type = (Type){arena_string(arena, name), .alignment = 1, fields, count};
    if (!lay_out(arena, type, fields, error))
        return NULL;
    Leaf *next = ARENA_ARRAY(arena, Leaf, type->leaf_count);
    type->leaves = next;
    for (const Field *field = fields; field < fields + count; field++) {
        for (uint64_t index = 0; index < shape_count(&field->shape); index++) {
            if (!add_leaves(arena, field, index, &next, error))
                return NULL;
        }
    }
    return type;
}

// Formats the part of a field from `axis` inward, and returns where that part ends.
static const char *format_axes(const Field *field, unsigned axis, const char *at, Text *out)
{
    if (axis == field->shape.rank) {
        type_format_element(field->type, at, out);
        return at + field->type->size;
    }
    for (uint64_t i = 0; i < field->shape.extents[axis]; i++) {
        text_add(out, i ? ", " : "[");
        at = format_axes(field, axis + 1, at, out);
    }
    text_add_char(out, ']');
    return at;
}

void type_format_element(const Type *type, const void *element, Text *out)
{
    if (type_is_scalar(type)) {
        text_add(out, scalar_format(type->leaves[0].scalar, element).text);
        return;
    }
    for (size_t i = 0; i < type->field_count; i++) {
        text_add(out, i ? ", " : "{");
        format_axes(&type->fields[i], 0, (const char *)element + type->fields[i].offset, out);
    }
    text_add_char(out, '}');
}

bool type_is_uniform(const Type *type)
{
    Scalar scalar = type->leaves[0].scalar;
    for (size_t i = 1; i < type->leaf_count; i++) {
        if (type->leaves[i].scalar != scalar)
            return false;
    }
    return type->size == type->leaf_count * scalar_info(scalar)->size;
}

uint64_t shape_count(const Shape *shape)
{
    uint64_t count = 1;
    for (unsigned axis = 0; axis < shape->rank; axis++)
        count *= shape->extents[axis];
    return count;
}

uint64_t array_bytes(const ArrayType *array)
{
    uint64_t bytes = array_host_bytes(array);
    return type_is_packed(array->element) ? (bytes + 1) / 2 : bytes;
}

uint64_t array_host_bytes(const ArrayType *array)
{
    return shape_count(&array->shape) * array->element->size;
}

void shape_format(const Shape *shape, Text *out)
{
    for (unsigned axis = 0; axis < shape->rank; axis++)
        text_printf(out, "%s%" PRIu64, axis ? ", " : "[", shape->extents[axis]);
    text_add(out, shape->rank ? "]" : "");
}

void array_format_type(const ArrayType *array, Text *out)
{
    text_add(out, array->element->name);
    shape_format(&array->shape, out);
}

void shape_format_index(const Shape *shape, int64_t index, Text *out)
{
    if (shape->rank == 0 && index == 0)
        return;
    // Only the first axis leaves its range: the element before m[0, 0] is m[-1, last].
    uint64_t inner[MAX_RANK] = {0};
    Integer rest = index;
    for (unsigned axis = shape->rank; axis-- > 1;) {
        Integer extent = MAX_OF(shape->extents[axis], 1);
        inner[axis] = (uint64_t)((rest % extent + extent) % extent);
        rest = (rest - inner[axis]) / extent;
    }
    text_printf(out, "[%s", integer_format(rest).text);
    for (unsigned axis = 1; axis < shape->rank; axis++)
        text_printf(out, ", %" PRIu64, inner[axis]);
    text_add_char(out, ']');
}
