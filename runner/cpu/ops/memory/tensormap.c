#include "cpu/ops/memory/tensormap.h"

#include <stdio.h>
#include <string.h>

#include "cpu/decode/moves.h"
#include "cpu/machine/observer.h"
#include "cpu/ops/opcodes.h"

// The first ten are what tensormap.replace can name, in the order of FIELD_NAMES.
typedef enum MapField {
    FIELD_ADDRESS,
    FIELD_RANK,
    FIELD_BOX,
    FIELD_SIZE,
    FIELD_STRIDE,
    FIELD_STEP,
    FIELD_TYPE,
    FIELD_INTERLEAVE,
    FIELD_SWIZZLE,
    FIELD_FILL,
    FIELD_STRIDE_HIGH,
    FIELD_IM2COL,
    FIELD_TF32,
    FIELD_PROMOTION,
    FIELD_PIXELS,
    FIELD_LOWER_CORNER,
    FIELD_UPPER_CORNER,
} MapField;
#define FIELD_NAMES                                                                                \
    "global_address rank box_dim global_dim global_stride element_stride elemtype "                \
    "interleave_layout swizzle_mode fill_mode"

// Where each lies: the entries for the axes follow one another. `bias` is taken off when it is
// stored.
static const struct {
    unsigned first_bit;
    unsigned bits;
    unsigned bias;
} FIELDS[] = {
    [FIELD_ADDRESS] = {0, 64, 0},
    [FIELD_IM2COL] = {64, 1, 0},
    [FIELD_RANK] = {68, 3, 0}, // less one, as tensormap.replace gives it
    [FIELD_TYPE] = {71, 4, 0},
    [FIELD_INTERLEAVE] = {75, 2, 0},
    [FIELD_SWIZZLE] = {77, 2, 0},
    [FIELD_FILL] = {79, 1, 0},
    [FIELD_TF32] = {80, 1, 0},
    [FIELD_PROMOTION] = {81, 2, 0},
    [FIELD_STRIDE] = {96, 32, 0}, // in units of 16 bytes, from axis 1 on
    [FIELD_STRIDE_HIGH] = {224, 4, 0},
    [FIELD_SIZE] = {256, 32, 1},
    [FIELD_STEP] = {416, 3, 1},
    [FIELD_BOX] = {440, 8, 1},
    [FIELD_PIXELS] = {480, 16, 1},
    [FIELD_LOWER_CORNER] = {448, 16, 0}, // shared evenly by the axes of the image
    [FIELD_UPPER_CORNER] = {464, 16, 0},
};

enum { STRIDE_UNIT = 16 };

// By the code of FIELD_TYPE. tensormap.replace has two more: f32 and flushed f32 with FIELD_TF32.
static const PtxType TYPES[16] = {PTX_U8,  PTX_U16, PTX_U32, PTX_S32, PTX_U64, PTX_S64,
                                  PTX_F16, PTX_F32, PTX_F32, PTX_F64, PTX_BF16};
enum { CODE_F32 = 7, CODE_FLUSHED_F32 = 8, CODE_TF32 = 11 };

static uint64_t field_mask(MapField field)
{
    return UINT64_MAX >> (64 - FIELDS[field].bits);
}

static uint64_t get_field(const uint8_t *map, MapField field, unsigned axis)
{
    unsigned bit = FIELDS[field].first_bit + axis * FIELDS[field].bits;
    uint64_t word;
    memcpy(&word, map + bit / 8, sizeof word);
    return (word >> bit % 8 & field_mask(field)) + FIELDS[field].bias;
}

static void set_field(uint8_t *map, MapField field, unsigned axis, uint64_t value)
{
    unsigned bit = FIELDS[field].first_bit + axis * FIELDS[field].bits;
    uint64_t word, mask = field_mask(field) << bit % 8;
    memcpy(&word, map + bit / 8, sizeof word);
    word = (word & ~mask) | ((value - FIELDS[field].bias) << bit % 8 & mask);
    memcpy(map + bit / 8, &word, sizeof word);
}

static void replace_field(uint8_t *map, MapField field, unsigned axis, uint64_t value)
{
    if (field == FIELD_STRIDE) {
        value /= STRIDE_UNIT;
        set_field(map, FIELD_STRIDE_HIGH, axis, value >> 32);
    } else if (field == FIELD_TYPE && value >= CODE_TF32) {
        set_field(map, FIELD_TF32, 0, true);
        value += (uint64_t)CODE_F32 - CODE_TF32;
    }
    if (field != FIELD_STRIDE || axis + 1 < TENSOR_MAP_MAX_RANK)
        set_field(map, field, axis, value);
}

static int32_t corner_along(const uint8_t *map, MapField field, unsigned image_axes, unsigned axis)
{
    unsigned bits = FIELDS[field].bits / image_axes;
    uint32_t value = (uint32_t)get_field(map, field, 0) >> (axis * bits);
    return (int32_t)(value << (32 - bits)) >> (32 - bits);
}

static unsigned span_of(uint64_t code, unsigned least)
{
    return code ? least << (code - 1) : 0;
}

TensorLayout tensor_map_unpack(const uint8_t *map)
{
    TensorLayout layout = {
        .address = get_field(map, FIELD_ADDRESS, 0),
        .is_im2col = get_field(map, FIELD_IM2COL, 0),
        .rank = (unsigned)get_field(map, FIELD_RANK, 0) + 1,
        .type = TYPES[get_field(map, FIELD_TYPE, 0)],
        .flushes = get_field(map, FIELD_TYPE, 0) == CODE_FLUSHED_F32,
        .fills_with_nan = get_field(map, FIELD_FILL, 0),
        .interleave = span_of(get_field(map, FIELD_INTERLEAVE, 0), 16),
        .swizzle = span_of(get_field(map, FIELD_SWIZZLE, 0), 32),
        .pixels = (uint32_t)get_field(map, FIELD_PIXELS, 0),
    };
    layout.rounds_to_tf32 = layout.type == PTX_F32 && get_field(map, FIELD_TF32, 0);
    layout.strides[0] = layout.interleave ? layout.interleave : data_bits(layout.type) / 8;
    for (unsigned axis = 0; axis < MIN_OF(layout.rank, TENSOR_MAP_MAX_RANK); axis++) {
        layout.sizes[axis] = get_field(map, FIELD_SIZE, axis);
        layout.box[axis] = (uint32_t)get_field(map, FIELD_BOX, axis);
        layout.steps[axis] = (uint32_t)get_field(map, FIELD_STEP, axis);
        if (axis > 0)
            layout.strides[axis] =
                STRIDE_UNIT * (get_field(map, FIELD_STRIDE_HIGH, axis - 1) << 32 |
                               get_field(map, FIELD_STRIDE, axis - 1));
        if (layout.is_im2col && axis + 2 < layout.rank) {
            layout.lower[axis] = corner_along(map, FIELD_LOWER_CORNER, layout.rank - 2, axis);
            layout.upper[axis] = corner_along(map, FIELD_UPPER_CORNER, layout.rank - 2, axis);
        }
    }
    return layout;
}

// As on a GPU, a scalar that has no code of its own is moved as an unsigned integer.
static uint64_t type_code(const ScalarInfo *scalar)
{
    char name[16];
    snprintf(name, sizeof name, "%s%s", scalar->name[0] == 'i' ? "s" : "",
             scalar->name + (scalar->name[0] == 'i'));
    PtxType type = ptx_type_find(name);
    for (uint64_t code = 0; code < CODE_TF32; code++) {
        if (TYPES[code] == type)
            return code;
    }
    return scalar->size == 8 ? 4 : scalar->size / 2;
}

static uint64_t span_code(unsigned span, unsigned least)
{
    return span ? (uint64_t)__builtin_ctz(span / least) + 1 : 0;
}

void tensor_map_encode(const DeviceObject *object, uint8_t *map)
{
    const ArrayType *array = &object->map.view;
    memset(map, 0, TENSOR_MAP_SIZE);
    set_field(map, FIELD_ADDRESS, 0, object->buffer->address + object->map.offset);
    set_field(map, FIELD_RANK, 0, array->shape.rank - 1);
    set_field(map, FIELD_TYPE, 0, type_code(scalar_info(array->element->leaves[0].scalar)));
    set_field(map, FIELD_SWIZZLE, 0, span_code(object->map.swizzle, 32));
    set_field(map, FIELD_PROMOTION, 0, span_code(object->map.promotion, 64));
    set_field(map, FIELD_FILL, 0, object->map.fills_with_nan);
    for (unsigned axis = 0; axis < array->shape.rank; axis++) {
        unsigned outer = array->shape.rank - 1 - axis;
        set_field(map, FIELD_SIZE, axis, array->shape.extents[outer]);
        set_field(map, FIELD_BOX, axis, object->map.box[outer]);
        if (axis > 0)
            replace_field(map, FIELD_STRIDE, axis - 1, object->map.strides[outer]);
    }
}

// tensormap.replace. The mode is the space.

enum { MAP_ADDRESS, NEW_VALUE, FIELD_NUMBER, AXIS_NUMBER };

HANDLER(replace)
{
    Access access = {warp, instruction, instruction->mode, TENSOR_MAP_SIZE, .writes = true};
    FOR_EACH_LANE (lane, lanes) {
        uint64_t address = ((const LaneU64 *)OPERAND(MAP_ADDRESS))[lane];
        uint8_t *map = access_is_aligned(&access, lane, address, sizeof address)
                           ? access_range(&access, lane, address)
                           : NULL;
        if (map)
            replace_field(map, instruction->operands[FIELD_NUMBER],
                          instruction->operands[AXIS_NUMBER],
                          ((const LaneU64 *)OPERAND(NEW_VALUE))[lane]);
    }
}

void decode_tensormap_replace(Decoder *decoder)
{
    take_opcode_words(decoder);
    take_modifier(decoder, "tile");
    take_modifier(decoder, "b1024");
    int field = take_choice(decoder, FIELD_NAMES);
    PtxSpace space = take_space(decoder);
    PtxType type = take_type(decoder);
    bool has_axis = field >= FIELD_BOX && field <= FIELD_STEP;
    uint64_t axis = 0, code = 0;
    if (field < 0 ||
        (has_axis && (!operand_literal(decoder, 1, &axis) || axis >= TENSOR_MAP_MAX_RANK)))
        return;
    // Higher codes are for the packed types and wider swizzles of later GPUs.
    if (field >= FIELD_TYPE && operand_literal(decoder, 1, &code) &&
        code > (field == FIELD_TYPE ? CODE_TF32 + 1 : field_mask((MapField)field)))
        return;
    add_address(decoder, 0, space);
    add_operand(decoder, SOURCE(resize_register(
                             decoder, source_part(decoder, 1U + has_axis, 0, type), WIDTH_PAIR)));
    add_operand(decoder, NUMBER(field));
    add_operand(decoder, NUMBER(axis));
    emit(decoder, replace, space);
}

// tensormap.cp_fenceproxy: a warp copies one map from shared to global memory.

HANDLER(publish)
{
    unsigned lane = lowest_lane(lanes);
    uint64_t to = ((const LaneU64 *)OPERAND(0))[lane], from = ((const LaneU64 *)OPERAND(1))[lane];
    Access source = {warp, instruction, PTX_SHARED, TENSOR_MAP_SIZE, .reads = true};
    Access target = {warp, instruction, PTX_GLOBAL, TENSOR_MAP_SIZE, .writes = true};
    const uint8_t *map = access_range(&source, lane, from);
    uint8_t *copy = map ? access_range(&target, lane, to) : NULL;
    if (copy)
        memcpy(copy, map, TENSOR_MAP_SIZE);
    atomic_thread_fence(memory_order_seq_cst);
    NOTIFY(warp->block->grid, fence, warp, instruction, lanes);
}

void decode_tensormap_copy(Decoder *decoder)
{
    take_prefixed(decoder, "");
    wait_for_warp(decoder);
    add_address(decoder, 0, PTX_GLOBAL);
    add_address(decoder, 1, PTX_SHARED);
    use_operand(decoder, 2); // the size of a map
    emit(decoder, publish, 0);
}
