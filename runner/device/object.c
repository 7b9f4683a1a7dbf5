#include "device/object.h"

#include <inttypes.h>
#include <math.h>

enum { TMA_ROW_ALIGNMENT = 16, TMA_LARGEST_BOX = 256 };

const char *object_kind_name(ObjectKind kind)
{
    return kind == OBJECT_TEXTURE ? "texture" : kind == OBJECT_SURFACE ? "surface" : "tensor map";
}

size_t object_handle_size(ObjectKind kind)
{
    return kind == OBJECT_TENSOR_MAP ? TENSOR_MAP_SIZE : sizeof(uint64_t);
}

static bool is_texel(const Type *type)
{
    Scalar scalar = type->leaves[0].scalar;
    const ScalarInfo *info = scalar_info(scalar);
    for (size_t i = 1; i < type->leaf_count; i++)
        if (type->leaves[i].scalar != scalar)
            return false;
    bool is_lane = info->is_real ? scalar == SCALAR_F16 || scalar == SCALAR_F32
                                 : info->size <= 4 && scalar != SCALAR_BOOL;
    return is_lane && type->leaf_count <= 4 && type->leaf_count != 3 &&
           type->size == type->leaf_count * info->size;
}

static bool check_texels(const DeviceObject *object, Error *error)
{
    const Region *buffer = object->buffer;
    return is_texel(buffer->type.element) ||
           INVALID(error, NOWHERE,
                   "a %s cannot hold %s, as %s does; it takes f16, f32 and integers of up to 32 "
                   "bits, alone or in vectors of 2 or 4",
                   object_kind_name(object->kind), buffer->type.element->name, buffer->name);
}

static bool has_address_mode(const DeviceObject *object, AddressMode mode)
{
    for (unsigned axis = 0; axis < object->buffer->type.shape.rank; axis++)
        if (object->texture.address[axis] == mode)
            return true;
    return false;
}

static bool check_addressing(const DeviceObject *object, Error *error)
{
    const Texture *texture = &object->texture;
    bool repeats =
        has_address_mode(object, ADDRESS_WRAP) || has_address_mode(object, ADDRESS_MIRROR);
    bool has_border = has_address_mode(object, ADDRESS_BORDER);
    if (texture->in_linear_memory && object->buffer->type.shape.rank > 1)
        return INVALID(error, NOWHERE,
                       "`memory = linear` is for buffers of one axis, and %s has %u",
                       object->buffer->name, object->buffer->type.shape.rank);
    if (texture->in_linear_memory &&
        (texture->filters || texture->normalized_coordinates || repeats || has_border))
        return INVALID(
            error, NOWHERE,
            "a texture in linear memory is read by index, so `filter`, `coordinates` and "
            "`address` would do nothing; use `memory = array` and tex1D");
    if (repeats && !texture->normalized_coordinates)
        return INVALID(error, NOWHERE,
                       "`wrap` and `mirror` need `coordinates = normalized`; without that the GPU "
                       "clamps instead");
    return texture->border == 0 || has_border ||
           INVALID(error, NOWHERE, "`border` does nothing without `address = border`");
}

static bool check_reading(const DeviceObject *object, Error *error)
{
    const Texture *texture = &object->texture;
    const ScalarInfo *lane = scalar_info(object->buffer->type.element->leaves[0].scalar);
    if (texture->reads_normalized && (lane->is_real || lane->size > 2))
        return INVALID(error, NOWHERE,
                       "`read = normalized` is for integers of 8 or 16 bits, not %s", lane->name);
    if (lane->is_real || texture->reads_normalized)
        return true;
    if (texture->filters)
        return INVALID(error, NOWHERE,
                       "`filter = linear` gives floats, and %s holds %s; use floats, or `read = "
                       "normalized` with integers of 8 or 16 bits",
                       object->buffer->name, lane->name);
    double border = texture->border;
    return (border == floor(border) && border >= (double)lane->lowest &&
            border <= (double)lane->highest) ||
           INVALID(error, NOWHERE, "a `border` of %s is no %s", real_format(border).text,
                   lane->name);
}

static bool check_box(const DeviceObject *object, Error *error)
{
    const TensorMap *map = &object->map;
    const ArrayType *array = &map->view;
    for (unsigned axis = 0; axis < array->shape.rank; axis++)
        if (map->box[axis] == 0 || map->box[axis] > TMA_LARGEST_BOX)
            return INVALID(error, NOWHERE, "each size of `box` must be from 1 to %d, not %u",
                           TMA_LARGEST_BOX, map->box[axis]);
    size_t row = map->box[array->shape.rank - 1] * array->element->size;
    if (row % TMA_ROW_ALIGNMENT != 0)
        return INVALID(
            error, NOWHERE,
            "a row of `box` (its last size) has %zu bytes, and must have a multiple of %d", row,
            TMA_ROW_ALIGNMENT);
    return map->swizzle == 0 || row <= map->swizzle ||
           INVALID(error, NOWHERE,
                   "a row of `box` (its last size) has %zu bytes, and `swizzle = %u` allows %u",
                   row, map->swizzle, map->swizzle);
}

void tensor_map_make_dense(TensorMap *map)
{
    uint64_t stride = map->view.element->size;
    for (unsigned axis = MIN_OF(map->view.shape.rank, TENSOR_MAP_MAX_RANK); axis-- > 0;) {
        map->strides[axis] = stride;
        stride *= map->view.shape.extents[axis];
    }
}

static bool check_view(const DeviceObject *object, Error *error)
{
    const TensorMap *map = &object->map;
    const Shape *shape = &map->view.shape;
    Integer end = (Integer)map->offset + map->view.element->size;
    for (unsigned axis = 0; axis < shape->rank; axis++) {
        bool is_last = axis + 1 == shape->rank;
        if (is_last ? map->strides[axis] != map->view.element->size
                    : map->strides[axis] % TMA_ROW_ALIGNMENT != 0)
            return INVALID(error, NOWHERE,
                           "the last of `strides` must be 1, and each other a multiple of %d bytes",
                           TMA_ROW_ALIGNMENT);
        end += (Integer)(shape->extents[axis] - 1) * map->strides[axis];
    }
    if (map->offset % TMA_ROW_ALIGNMENT != 0)
        return INVALID(error, NOWHERE, "`offset` must be a multiple of %d bytes",
                       TMA_ROW_ALIGNMENT);
    return end <= array_bytes(&object->buffer->type) ||
           INVALID(error, NOWHERE,
                   "the tensor ends at byte %s, but %s has only %" PRIu64
                   "; lower `view`, `offset` or `strides`",
                   integer_format(end).text, object->buffer->name,
                   array_bytes(&object->buffer->type));
}

static bool check_tensor_map(const DeviceObject *object, Error *error)
{
    const Region *buffer = object->buffer;
    const Type *element = object->map.view.element;
    const Shape *shape = &object->map.view.shape;
    if (!type_is_scalar(element))
        return INVALID(error, NOWHERE, "a tensor map takes a buffer of scalars, and %s holds %s",
                       buffer->name, element->name);
    const ScalarInfo *scalar = scalar_info(element->leaves[0].scalar);
    if (object->map.fills_with_nan && (!scalar->is_real || scalar->size == 1))
        return INVALID(error, NOWHERE, "`fill = nan` is for f16, bf16, f32 and f64, not %s",
                       scalar->name);
    uint64_t row = shape->extents[shape->rank - 1] * element->size;
    if (shape->rank > 1 && row % TMA_ROW_ALIGNMENT != 0 &&
        object->map.strides[shape->rank - 2] == row)
        return INVALID(
            error, NOWHERE,
            "a row of %s has %" PRIu64 " bytes, and a tensor map needs a multiple of %d; "
            "pad its last axis to %zu",
            buffer->name, row, TMA_ROW_ALIGNMENT, align_up(row, TMA_ROW_ALIGNMENT) / element->size);
    return check_view(object, error) && check_box(object, error);
}

bool object_check(const DeviceObject *object, Error *error)
{
    const Region *buffer = object->buffer;
    bool is_map = object->kind == OBJECT_TENSOR_MAP;
    unsigned most_axes = is_map ? TENSOR_MAP_MAX_RANK : TEXTURE_MAX_RANK;
    const ArrayType *type = is_map ? &object->map.view : &buffer->type;
    unsigned rank = type->shape.rank;
    if (rank == 0 || rank > most_axes)
        return INVALID(error, NOWHERE, "a %s has 1 to %u axes, and %s has %u",
                       object_kind_name(object->kind), most_axes, buffer->name, rank);
    if (array_bytes(type) == 0)
        return INVALID(error, NOWHERE, "a %s cannot be empty, as %s is",
                       object_kind_name(object->kind), buffer->name);
    if (is_map)
        return check_tensor_map(object, error);
    return check_texels(object, error) &&
           (object->kind == OBJECT_SURFACE ||
            (check_addressing(object, error) && check_reading(object, error)));
}
