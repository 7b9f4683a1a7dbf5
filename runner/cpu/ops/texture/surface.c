// suld, sust and sured. With .b the x coordinate counts bytes, and with .p texels.
#include <inttypes.h>
#include <stdio.h>

#include "cpu/machine/findings.h"
#include "cpu/ops/texture/view.h"

// As their modifiers are listed.
typedef enum Boundary { BOUNDARY_TRAP, BOUNDARY_CLAMP, BOUNDARY_ZERO } Boundary;
typedef enum Reduction { REDUCE_ADD, REDUCE_MIN, REDUCE_MAX, REDUCE_AND, REDUCE_OR } Reduction;

// Instruction.mode.
typedef struct SurfaceMode {
    unsigned rank : 2;
    unsigned boundary : 2;
    unsigned is_formatted : 1; // .p
    unsigned count : 3;        // of data registers
    unsigned size : 4;         // bytes in each
    unsigned reduction : 3;
    unsigned is_signed : 1;
} SurfaceMode;

REINTERPRET(mode_bits, uint32_t, SurfaceMode)
REINTERPRET(mode_of, SurfaceMode, uint32_t)

// The operands.
enum { HANDLE, COORDINATES, DATA = COORDINATES + TEXTURE_MAX_RANK };

// One lane's bytes in a surface.
typedef struct SurfaceBytes {
    Sampler sampler;
    uint64_t address;
    unsigned size;
} SurfaceBytes;

static void report_coordinates(const Access *access, unsigned lane, FaultKind kind,
                               const SurfaceBytes *target, const int64_t *at)
{
    const Sampler *sampler = &target->sampler;
    char detail[256];
    const char *name = sampler->object->buffer->name;
    if (kind == FAULT_MISALIGNED)
        snprintf(detail, sizeof detail,
                 "x is %" PRId64
                 " in the surface of %s; it counts bytes, and must be a multiple of %u",
                 at[0], name, target->size);
    else
        snprintf(detail, sizeof detail,
                 "%u bytes at (%" PRId64 ", %" PRId64 ", %" PRId64
                 ") are not within the surface of %s, "
                 "which is %" PRId64 " bytes wide, %" PRId64 " high and %" PRId64 " deep",
                 target->size, at[0], at[1], at[2], name,
                 sampler->extents[0] * sampler->channels * sampler->channel_size,
                 sampler->extents[1], sampler->extents[2]);
    report(access->warp, access->instruction, lane,
           &(Incident){.kind = kind,
                       .summary = kind == FAULT_MISALIGNED ? "misaligned surface access"
                                                           : "out-of-bounds surface access",
                       .detail = detail});
}

// False where there are none: a load then gives zeros, and a store does nothing.
static bool find_target(const Access *access, unsigned lane, SurfaceBytes *target)
{
    Warp *warp = access->warp;
    const Instruction *instruction = access->instruction;
    SurfaceMode mode = mode_of(instruction->mode);
    const Sampler *sampler = &target->sampler;
    if (!find_sampler(warp, instruction, lane, read_lane(OPERAND(HANDLE), lane, 64), OBJECT_SURFACE,
                      &target->sampler))
        return false;
    // .2d reaches the first plane of a volume.
    if (mode.rank != sampler->rank && (mode.rank != 2 || sampler->rank != 3)) {
        report_geometry(warp, instruction, lane, sampler, "");
        return false;
    }
    int64_t at[TEXTURE_MAX_RANK];
    for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++)
        at[axis] = (int32_t)read_lane(OPERAND(COORDINATES + axis), lane, 32);
    unsigned texel_size = sampler->channels * sampler->channel_size;
    target->size =
        mode.is_formatted && !access->reads ? texel_size : (unsigned)mode.count * mode.size;
    at[0] *= mode.is_formatted ? target->size : 1;
    if (at[0] % target->size != 0) {
        report_coordinates(access, lane, FAULT_MISALIGNED, target, at);
        return false;
    }

    int64_t last[] = {(sampler->extents[0] * texel_size / target->size - 1) * target->size,
                      sampler->extents[1] - 1, sampler->extents[2] - 1};
    for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++) {
        if (mode.boundary == BOUNDARY_CLAMP)
            at[axis] = MAX_OF(MIN_OF(at[axis], last[axis]), 0);
        if (at[axis] >= 0 && at[axis] <= last[axis])
            continue;
        if (mode.boundary == BOUNDARY_TRAP)
            report_coordinates(access, lane, FAULT_OUT_OF_BOUNDS, target, at);
        return false;
    }
    target->address = row_address(sampler, at[1], at[2]) + (uint64_t)at[0];
    return true;
}

// A texel at a time, since the buffer's rows are aligned no better than that.
static void move_bytes(Access access, unsigned lane, const SurfaceBytes *target, uint8_t *data)
{
    access.size = MIN_OF(target->size, target->sampler.channels * target->sampler.channel_size);
    for (unsigned done = 0; done < target->size; done += access.size) {
        uint8_t *bytes =
            access_lane(&access, lane, target->address + done, access.writes ? data + done : NULL);
        if (bytes)
            memcpy(access.writes ? bytes : data + done, access.writes ? data + done : bytes,
                   access.size);
    }
}

HANDLER(load_surface)
{
    SurfaceMode mode = mode_of(instruction->mode);
    Access access = {warp, instruction, PTX_GLOBAL, .reads = true};
    FOR_EACH_LANE (lane, lanes) {
        uint8_t data[LARGEST_ACCESS] = {0};
        SurfaceBytes target;
        if (find_target(&access, lane, &target))
            move_bytes(access, lane, &target, data);
        for (unsigned i = 0; i < mode.count; i++) {
            uint64_t value = 0;
            memcpy(&value, &data[(size_t)i * mode.size], mode.size);
            write_lane(OPERAND(DATA + i), lane, 8U * mode.size, value);
        }
    }
}

// With .p each register is converted to a channel, and the channels that get none become zero.
HANDLER(store_surface)
{
    SurfaceMode mode = mode_of(instruction->mode);
    Access access = {warp, instruction, PTX_GLOBAL, .writes = true};
    FOR_EACH_LANE (lane, lanes) {
        uint8_t data[LARGEST_ACCESS] = {0};
        SurfaceBytes target;
        if (!find_target(&access, lane, &target))
            continue;
        size_t size = mode.is_formatted ? target.sampler.channel_size : mode.size;
        for (unsigned i = 0; i < mode.count; i++) {
            uint64_t value = read_lane(OPERAND(DATA + i), lane, 8U * mode.size);
            if (mode.is_formatted)
                value = sampler_narrow(&target.sampler, (uint32_t)value);
            memcpy(&data[i * size], &value, size);
        }
        move_bytes(access, lane, &target, data);
    }
}

static uint64_t reduce(SurfaceMode mode, uint64_t old, uint64_t value)
{
    uint64_t sign = (uint64_t)mode.is_signed << (8 * mode.size - 1);
    switch ((Reduction)mode.reduction) {
    case REDUCE_ADD:
        return old + value;
    case REDUCE_MIN:
        return MIN_OF(old ^ sign, value ^ sign) ^ sign;
    case REDUCE_MAX:
        return MAX_OF(old ^ sign, value ^ sign) ^ sign;
    case REDUCE_AND:
        return old & value;
    default:
        return old | value;
    }
}

HANDLER(reduce_surface)
{
    SurfaceMode mode = mode_of(instruction->mode);
    Access access = {warp, instruction, PTX_GLOBAL, mode.size, .reads = true, .writes = true};
    pthread_mutex_t *lock = &warp->block->grid->wide_lock;
    FOR_EACH_LANE (lane, lanes) {
        SurfaceBytes target;
        Place place;
        uint8_t *bytes = find_target(&access, lane, &target)
                             ? access_begin(&access, lane, target.address, NULL, &place)
                             : NULL;
        if (!bytes)
            continue;
        if (mode.is_formatted)
            mode.is_signed = scalar_info(target.sampler.channel)->lowest < 0;
        // Only sured can write a surface at the same time without a race.
        uint64_t value = 0;
        pthread_mutex_lock(lock);
        memcpy(&value, bytes, mode.size);
        value = reduce(mode, value, read_lane(OPERAND(DATA), lane, 8U * mode.size));
        memcpy(bytes, &value, mode.size);
        pthread_mutex_unlock(lock);
        access_end(&access, lane, &place, true);
    }
}

void decode_surface(Decoder *decoder)
{
    PtxOpcode op = decoder_op(decoder);
    bool loads = op == PTX_OP_SULD;
    int is_formatted = take_choice(decoder, "b p");
    int reduction = op == PTX_OP_SURED ? take_choice(decoder, "add min max and or") : 0;
    unsigned rank = take_geometry(decoder);
    take_choice(decoder, "ca cg cs cv wb wt");
    unsigned count = 1U << (take_choice(decoder, "v2 v4") + 1);
    PtxType type = take_type(decoder);
    int boundary = take_choice(decoder, "trap clamp zero");
    unsigned size = data_bits(type) / 8;
    if (is_formatted < 0 || (loads && is_formatted) || reduction < 0 || rank == 0 || size == 0 ||
        size > 8)
        return;

    add_handle_and_coordinates(decoder, loads, rank, PTX_S32);
    allow_wide_registers(decoder);
    for (unsigned i = 0; i < count; i++)
        (loads ? add_result_part : add_source_part)(decoder, !loads, i, type);
    SurfaceMode mode = {rank & 3,
                        (unsigned)MAX_OF(boundary, 0) & 3,
                        is_formatted != 0,
                        count & 7,
                        size & 15,
                        (unsigned)reduction & 7,
                        scalar_class(type) == PTX_CLASS_SIGNED};
    emit(decoder,
         loads               ? load_surface
         : op == PTX_OP_SUST ? store_surface
                             : reduce_surface,
         mode_bits(mode));
}
