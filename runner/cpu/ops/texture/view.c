#include "cpu/ops/texture/view.h"

#include <inttypes.h>

#include "cpu/machine/findings.h"

bool find_sampler(Warp *warp, const Instruction *instruction, unsigned lane, uint64_t handle,
                  ObjectKind kind, Sampler *sampler)
{
    const DeviceObject *object = memory_object(warp->block->grid->memory, handle);
    const char *wanted = object_kind_name(kind);
    if (object && object->kind == kind) {
        *sampler = sampler_of(object);
        return true;
    }
    if (object)
        report_fatal(warp, instruction, lane, FAULT_OTHER, "wrong kind of object",
                     "this needs a %s, and was given the %s of %s; declare it as [%s NAME]", wanted,
                     object_kind_name(object->kind), object->buffer->name, wanted);
    else
        report_fatal(warp, instruction, lane, FAULT_OTHER, "invalid handle",
                     "0x%" PRIx64
                     " is no %s object; declare a [%s NAME], and give that name in `params`",
                     handle, wanted, wanted);
    return false;
}

void report_geometry(Warp *warp, const Instruction *instruction, unsigned lane,
                     const Sampler *sampler, const char *cure)
{
    const DeviceObject *object = sampler->object;
    report_misuse(warp, instruction, lane, "wrong geometry",
                  "the %s of %s has %u %s%s, so a GPU finds nothing there for this instruction%s",
                  object_kind_name(object->kind), object->buffer->name, sampler->rank,
                  sampler->rank == 1 ? "axis" : "axes",
                  object->texture.in_linear_memory ? " in linear memory" : "", cure);
}

uint64_t row_address(const Sampler *sampler, int64_t y, int64_t z)
{
    int64_t texels = (z * sampler->extents[1] + y) * sampler->extents[0];
    return sampler->object->buffer->address +
           (uint64_t)texels * sampler->channels * sampler->channel_size;
}

unsigned take_geometry(Decoder *decoder)
{
    return (unsigned)(take_choice(decoder, "1d 2d 3d") + 1);
}

void add_handle_and_coordinates(Decoder *decoder, unsigned index, unsigned rank, PtxType type)
{
    // Between the two may stand a sampler of its own, as in OpenCL.
    if (address_parts(decoder, index) <= rank ||
        decoder_instruction(decoder)->operands[index].count != 2)
        reject_unsupported(decoder);
    add_address_part(decoder, index, 0, PTX_B64);
    for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++) {
        if (axis < rank)
            add_address_part(decoder, index, 1 + axis, type);
        else
            add_constant(decoder, 0, PTX_B32);
    }
}

// The mode.
enum { AXIS_MASK = 3, OF_SURFACE = 4 };

// The operands are the result, the handle and a mipmap level, of which there is only the first.
HANDLER(query_extent)
{
    const LaneU64 *handles = OPERAND(1);
    const LaneU32 *levels = OPERAND(2);
    LaneU32 *result = OPERAND(0);
    unsigned axis = instruction->mode & AXIS_MASK;
    ObjectKind kind = instruction->mode & OF_SURFACE ? OBJECT_SURFACE : OBJECT_TEXTURE;
    FOR_EACH_LANE (lane, lanes) {
        Sampler sampler;
        if (!find_sampler(warp, instruction, lane, handles[lane], kind, &sampler))
            return;
        // A texture's array of one axis is one of two, with a single row.
        bool is_array = object_is_array_texture(sampler.object);
        bool has_axis = axis < MAX_OF(sampler.rank, is_array ? 2U : 1U);
        result[lane] = has_axis && levels[lane] == 0 ? (uint32_t)sampler.extents[axis] : 0;
    }
}

// The driver loads no kernel that asks an object for anything but its extents.
void decode_query(Decoder *decoder)
{
    int axis = take_choice(decoder, "width height depth");
    if (axis < 0 || take_type(decoder) != PTX_B32)
        return;
    add_result(decoder, 0, PTX_B32);
    add_address_part(decoder, 1, 0, PTX_B64);
    if (take_modifier(decoder, "level"))
        add_source(decoder, 2, PTX_S32);
    else
        add_constant(decoder, 0, PTX_S32);
    emit(decoder, query_extent,
         (uint32_t)axis | (decoder_op(decoder) == PTX_OP_SUQ ? OF_SURFACE : 0U));
}
