// cp.async.bulk.tensor and cp.reduce.async.bulk.tensor: which bytes of the tensor go with which of
// the tile. bulk.c moves them.
//
// A tile is a sequence of rows. A row lies along axis 0, and the other axes are walked. In tiled
// mode the walk fills a box. In im2col mode each row is a pixel: the walk starts within a bounding
// box of the image, and wraps into the next image. What lies outside the tensor is filled by a
// load, and left out by a store.
//
// An interleaved tensor has the axes (W, H, D, C, N), and each element of it is 16 or 32 bytes of
// channels. There a row is one element, and the axis that is not walked is C.
//
// The ISA leaves much of this open. specs/hopper/tensor_cases.ini holds it to what a GPU does.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cpu/decode/statement.h"
#include "cpu/machine/findings.h"
#include "cpu/ops/memory/bulk.h"
#include "cpu/ops/memory/tensormap.h"
#include "cpu/ops/opcodes.h"

// The coordinates follow the map, and the offsets of im2col follow those.
enum { MAP = BULK_OWN_OPERANDS, FIRST_COORDINATE };
enum { MAP_ALIGNMENT = 64, TILE_ALIGNMENT = 128, NAN_FILL = 0x7FF7 };
#define LARGEST_SIZE (UINT64_C(1) << 31) // along an axis, though the driver encodes up to 2^32

// One lane's copy.
typedef struct TensorCopy {
    Warp *warp;
    const Instruction *instruction;
    unsigned lane;
    BulkForm form;
    TensorLayout tensor;
    int64_t start[TENSOR_MAP_MAX_RANK];
    int64_t offsets[TENSOR_MAP_MAX_RANK];
    BulkLayout tile;
} TensorCopy;

static unsigned channel_axis(const TensorLayout *tensor)
{
    return tensor->interleave ? tensor->rank - 2 : 0;
}

// For im2col: which of W, H and D the axis is, or -1.
static int image_axis(const TensorLayout *tensor, unsigned axis)
{
    if (!tensor->is_im2col || axis == channel_axis(tensor) || axis == tensor->rank - 1)
        return -1;
    return tensor->interleave ? (int)axis : (int)axis - 1;
}

// The coordinates that the walk takes along an axis, from `first` up to `end`.
typedef struct AxisRange {
    int64_t first;
    int64_t end;
} AxisRange;

static AxisRange range_along(const TensorCopy *copy, unsigned axis)
{
    const TensorLayout *tensor = &copy->tensor;
    int image = image_axis(tensor, axis);
    if (image >= 0)
        return (AxisRange){tensor->lower[image],
                           (int64_t)tensor->sizes[axis] + tensor->upper[image]};
    bool is_last = axis == tensor->rank - 1;
    return (AxisRange){copy->start[axis],
                       is_last ? INT64_MAX : copy->start[axis] + tensor->box[axis]};
}

// Adds the part of a row that lies within the tensor.
static bool add_row(BulkCopy *bulk, const TensorCopy *copy, const int64_t *at, uint32_t offset)
{
    const TensorLayout *tensor = &copy->tensor;
    uint64_t address = tensor->address;
    for (unsigned axis = tensor->interleave ? 0 : 1; axis < tensor->rank; axis++) {
        int image = image_axis(tensor, axis);
        uint64_t index = (uint64_t)(at[axis] + (image < 0 ? 0 : copy->offsets[image]));
        if (index >= tensor->sizes[axis])
            return true;
        address += index * tensor->strides[axis];
    }
    if (tensor->interleave)
        return bulk_add_run(bulk, address, offset, tensor->interleave);
    int64_t start = at[0] * (int64_t)tensor->strides[0];
    uint64_t width = tensor->sizes[0] * tensor->strides[0];
    // A store writes whole units, even where the tensor ends within one.
    if (copy->form.is_store)
        width = align_up(width, BULK_UNIT);
    int64_t first = MAX_OF(start, 0), end = MIN_OF(start + copy->tile.row_size, (int64_t)width);
    return first >= end ||
           bulk_add_run(bulk, address + (uint64_t)first, offset + (uint32_t)(first - start),
                        (uint32_t)(end - first));
}

static void next_row(const TensorCopy *copy, int64_t *at)
{
    for (unsigned axis = 0; axis < copy->tensor.rank; axis++) {
        if (axis == channel_axis(&copy->tensor))
            continue;
        AxisRange range = range_along(copy, axis);
        at[axis] += copy->tensor.steps[axis];
        if (at[axis] < range.end)
            return;
        at[axis] = range.first;
    }
}

static void add_rows(BulkCopy *bulk, const void *context)
{
    const TensorCopy *copy = context;
    int64_t at[TENSOR_MAP_MAX_RANK];
    memcpy(at, copy->start, sizeof at);
    for (uint32_t row = 0; row < copy->tile.rows; row++, next_row(copy, at)) {
        if (!add_row(bulk, copy, at, row * copy->tile.pitch))
            return;
    }
}

// A GPU stops at all of these with an illegal instruction. Returns false.
PRINTF_LIKE(2, 3) static bool refuse(const TensorCopy *copy, const char *format, ...)
{
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    report_fatal(copy->warp, copy->instruction, copy->lane, FAULT_OTHER, "invalid tensor copy",
                 "%s", detail);
    return false;
}

static bool read_map(TensorCopy *copy, uint64_t address)
{
    Access access = {copy->warp,      copy->instruction, PTX_GENERIC,
                     TENSOR_MAP_SIZE, .reads = true,     .is_tensor_map = true};
    if (space_of(address) == PTX_SHARED || space_of(address) == PTX_LOCAL)
        return refuse(copy,
                      "the tensor map is in %s memory; it must be in global or constant "
                      "memory, or be a __grid_constant__ parameter",
                      ptx_space_name(space_of(address)));
    const uint8_t *map = access_is_aligned(&access, copy->lane, address, MAP_ALIGNMENT)
                             ? access_range(&access, copy->lane, address)
                             : NULL;
    // Without a map nothing tells how many bytes the mbarrier is to get.
    if (!map) {
        refuse(copy, "it has no tensor map to go by");
        return false;
    }
    copy->tensor = tensor_map_unpack(map);
    return true;
}

static bool can_reduce(Update update, PtxType type)
{
    bool compares = update == MIN || update == MAX;
    switch (type) {
    case PTX_U32:
        return true;
    case PTX_S32:
    case PTX_U64:
        return update != INC && update != DEC;
    case PTX_S64:
        return compares;
    case PTX_F16:
    case PTX_BF16:
        return compares || update == ADD;
    default:
        return update == ADD && (type == PTX_F32 || type == PTX_F64);
    }
}

static bool check_map(const TensorCopy *copy)
{
    const TensorLayout *tensor = &copy->tensor;
    if (tensor->address == 0 || tensor->type == PTX_NO_TYPE || tensor->rank > TENSOR_MAP_MAX_RANK ||
        (tensor->interleave && tensor->rank < 3))
        return refuse(copy, "the 128 bytes at that address are not a tensor map");
    if (tensor->rank != copy->form.rank)
        return refuse(copy, "the instruction is for %u dimension%s, and the tensor map has %u",
                      copy->form.rank, plural(copy->form.rank), tensor->rank);
    if (tensor->is_im2col != copy->form.is_im2col)
        return refuse(copy, "the tensor map is %s, and the instruction is not",
                      tensor->is_im2col ? "for im2col" : "tiled");
    for (unsigned axis = 0; axis < tensor->rank; axis++) {
        if (tensor->sizes[axis] > LARGEST_SIZE)
            return refuse(copy,
                          "the tensor map has %" PRIu64 " elements along axis %u, and may have "
                          "2^31; a size of 0 counts as 2^32",
                          tensor->sizes[axis], axis);
    }
    if (copy->form.update >= 0 && !can_reduce((Update)copy->form.update, tensor->type))
        return refuse(copy, "the tensor map holds %s, for which there is no such reduction",
                      ptx_type_info(tensor->type)->name);
    return true;
}

static bool check_start(const TensorCopy *copy)
{
    const TensorLayout *tensor = &copy->tensor;
    if (copy->start[0] * (int64_t)tensor->strides[0] % BULK_UNIT != 0)
        return refuse(copy,
                      "the innermost coordinate is %" PRId64 ", and must be a multiple of "
                      "%" PRIu64 " elements, which is %d bytes",
                      copy->start[0], BULK_UNIT / tensor->strides[0], BULK_UNIT);
    for (unsigned axis = 0; axis < tensor->rank; axis++) {
        int64_t start = copy->start[axis];
        AxisRange range = range_along(copy, axis);
        if (start < range.first || start >= range.end)
            return refuse(copy,
                          "coordinate %u is %" PRId64 ", outside the bounding box of im2col, "
                          "which goes from %" PRId64 " to %" PRId64,
                          axis, start, range.first, range.end - 1);
        if (copy->form.is_store && range.first < 0)
            return refuse(copy,
                          "along axis %u the box starts at %" PRId64 ", and only a load may "
                          "start before the tensor",
                          axis, range.first);
    }
    return true;
}

static bool lay_out_tile(TensorCopy *copy)
{
    const TensorLayout *tensor = &copy->tensor;
    uint64_t rows = 1;
    for (unsigned axis = 0; axis < tensor->rank; axis++) {
        if (axis != channel_axis(tensor))
            rows *= (tensor->box[axis] + tensor->steps[axis] - 1) / tensor->steps[axis];
    }
    rows = tensor->is_im2col ? tensor->pixels : rows;
    uint32_t row_size = (uint32_t)tensor->strides[0] * (tensor->interleave ? 1 : tensor->box[0]);
    // A row that is narrower than its swizzle leaves a gap.
    uint32_t pitch = tensor->swizzle && !tensor->interleave ? tensor->swizzle : row_size;
    if (row_size % BULK_UNIT != 0 || row_size > pitch)
        return refuse(copy,
                      "a row of the box has %u bytes; it must have a multiple of %d, and no "
                      "more than the swizzle",
                      row_size, BULK_UNIT);
    if (rows * pitch > LARGEST_SMALL_OBJECT)
        return refuse(copy, "the box has %s, more than any shared memory",
                      byte_size(rows * pitch).text);
    copy->tile = (BulkLayout){(uint32_t)rows,
                              row_size,
                              pitch,
                              tensor->swizzle,
                              TILE_ALIGNMENT,
                              tensor->fills_with_nan ? NAN_FILL : 0,
                              .rounds_to_tf32 = tensor->rounds_to_tf32};
    if (copy->form.update >= 0)
        copy->tile.reduction =
            (Reduction){(Update)copy->form.update, tensor->type, tensor->flushes};
    return true;
}

HANDLER(copy_tensor)
{
    unsigned rank = bulk_form(instruction).rank;
    FOR_EACH_LANE (lane, bulk_distinct_lanes(warp, instruction, lanes, rank)) {
        TensorCopy copy = {warp, instruction, lane, .form = bulk_form(instruction)};
        for (unsigned axis = 0; axis < rank; axis++)
            copy.start[axis] = ((const LaneS32 *)OPERAND(FIRST_COORDINATE + axis))[lane];
        for (unsigned i = 0; copy.form.is_im2col && !copy.form.is_store && i + 2 < rank; i++)
            copy.offsets[i] =
                (uint16_t)((const LaneU32 *)OPERAND(FIRST_COORDINATE + rank + i))[lane];
        if (!read_map(&copy, ((const LaneU64 *)OPERAND(MAP))[lane]) || !check_map(&copy) ||
            !check_start(&copy) || !lay_out_tile(&copy))
            return;
        bulk_issue(warp, instruction, lane, &copy.tile, add_rows, &copy);
    }
}

void decode_tensor_copy(Decoder *decoder)
{
    BulkForm form = take_bulk_form(decoder);
    form.rank = (uint8_t)(take_choice(decoder, "1d 2d 3d 4d 5d") + 1);
    form.is_im2col = take_choice(decoder, "tile im2col im2col_no_offs") > 0;
    unsigned map = !form.is_store;
    bool has_offsets = form.is_im2col && !form.is_store;
    if (form.is_remote || form.rank < (form.is_im2col ? 3 : 1) ||
        address_parts(decoder, map) != form.rank + 1U)
        return;
    add_bulk_operands(decoder, form, 2, 3U + has_offsets);
    add_address(decoder, map, PTX_GENERIC);
    for (unsigned axis = 0; axis < form.rank; axis++)
        add_address_part(decoder, map, axis + 1, PTX_S32);
    for (unsigned i = 0; has_offsets && i + 2 < form.rank; i++)
        add_source_part(decoder, 3, i, PTX_U16);
    emit_bulk(decoder, copy_tensor, form);
}
