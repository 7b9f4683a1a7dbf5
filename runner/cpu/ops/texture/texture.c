// tex and tld4. An object has a single mipmap level, so levels and gradients change nothing.
#include "cpu/ops/texture/view.h"

// The mode.
enum {
    RANK_MASK = 3,
    BY_INDEX = 1 << 2, // the coordinates are integers
    HAS_LEVEL = 1 << 3,
    GATHERS = 1 << 4,
    GIVES_HALVES = 1 << 5,
    GIVES_PAIRS = 1 << 6, // of halves
    CHANNEL_SHIFT = 8,    // that tld4 gathers
};

// The operands, after a result for each channel.
enum {
    IS_RESIDENT = TEXEL_CHANNELS,
    HANDLE,
    COORDINATES,
    OFFSETS = COORDINATES + TEXTURE_MAX_RANK,
    LEVEL = OFFSETS + TEXTURE_MAX_RANK,
};

// One lane's instruction.
typedef struct Fetch {
    Warp *warp;
    const Instruction *instruction;
    unsigned lane;
    Sampler sampler;
    uint32_t coordinates[TEXTURE_MAX_RANK];
    int32_t offsets[TEXTURE_MAX_RANK];
} Fetch;

static uint32_t lane_operand(const Fetch *fetch, unsigned operand)
{
    return ((const LaneU32 *)operand_at(fetch->warp, fetch->instruction, operand))[fetch->lane];
}

// Sets texel number `texel` of each of the texture's channels.
static void read_texel(const Fetch *fetch, const Footprint *footprint, unsigned texel,
                       uint32_t channels[TEXEL_CHANNELS][FOOTPRINT_TEXELS])
{
    const Sampler *sampler = &fetch->sampler;
    int64_t x = footprint->indices[0][texel & 1];
    int64_t y = footprint->indices[1][texel >> 1 & 1];
    int64_t z = footprint->indices[2][texel >> 2];
    if (x == OUTSIDE_TEXTURE || y == OUTSIDE_TEXTURE || z == OUTSIDE_TEXTURE) {
        for (unsigned i = 0; i < sampler->channels; i++)
            channels[i][texel] = sampler_border(sampler);
        return;
    }
    unsigned size = sampler->channels * sampler->channel_size;
    Access access = {fetch->warp, fetch->instruction, PTX_GLOBAL, size, .reads = true};
    const uint8_t *bytes =
        access_lane(&access, fetch->lane, row_address(sampler, y, z) + (uint64_t)x * size, NULL);
    for (size_t i = 0; bytes && i < sampler->channels; i++)
        memcpy(&channels[i][texel], bytes + i * sampler->channel_size, sampler->channel_size);
}

// By index there is no border: what lies outside is zero. tex.level clamps instead.
static bool locate_by_index(const Fetch *fetch, Footprint *footprint)
{
    bool has_level = fetch->instruction->mode & HAS_LEVEL;
    *footprint = (Footprint){0};
    for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++) {
        int64_t index = (int64_t)(int32_t)fetch->coordinates[axis] + fetch->offsets[axis];
        footprint->indices[axis][0] = MIN_OF(MAX_OF(index, 0), fetch->sampler.extents[axis] - 1);
        if (!has_level && footprint->indices[axis][0] != index)
            return false;
    }
    return !has_level || lane_operand(fetch, LEVEL) == 0;
}

// A channel that the texture lacks is left as it is.
static void sample(const Fetch *fetch, uint32_t results[TEXEL_CHANNELS])
{
    const Sampler *sampler = &fetch->sampler;
    uint32_t mode = fetch->instruction->mode;
    bool blends = sampler->object->texture.filters && !(mode & BY_INDEX);
    Sampling sampling = mode & GATHERS ? SAMPLE_GATHERED : blends ? SAMPLE_BLENDED : SAMPLE_NEAREST;
    float point[TEXTURE_MAX_RANK];
    memcpy(point, fetch->coordinates, sizeof point);
    Footprint footprint;
    if (!(mode & BY_INDEX))
        footprint = sampler_locate(sampler, sampling, point, fetch->offsets);
    else if (!locate_by_index(fetch, &footprint))
        return;

    uint32_t channels[TEXEL_CHANNELS][FOOTPRINT_TEXELS] = {0};
    for (unsigned texel = 0; texel < FOOTPRINT_TEXELS; texel++) {
        if (sampling == SAMPLE_GATHERED ? texel < 4 : footprint_uses(&footprint, texel))
            read_texel(fetch, &footprint, texel, channels);
    }
    if (sampling == SAMPLE_GATHERED) {
        static const unsigned COUNTERCLOCKWISE[] = {2, 3, 1, 0};
        for (unsigned i = 0; i < COUNT_OF(COUNTERCLOCKWISE); i++)
            results[i] =
                sampler_gather(sampler, channels[mode >> CHANNEL_SHIFT][COUNTERCLOCKWISE[i]]);
        return;
    }
    for (unsigned i = 0; i < sampler->channels; i++)
        results[i] = blends ? sampler_blend(sampler, &footprint, channels[i])
                            : sampler_convert(sampler, channels[i][0]);
}

// tex1Dfetch reads linear memory, and nothing else does. Arrays of one and two axes are alike.
static bool has_geometry(const Fetch *fetch)
{
    const Sampler *sampler = &fetch->sampler;
    unsigned rank = fetch->instruction->mode & RANK_MASK;
    bool is_fetch = rank == 1 && fetch->instruction->mode & BY_INDEX;
    bool is_linear = sampler->object->texture.in_linear_memory;
    if (is_fetch == is_linear && (rank == 3) == (sampler->rank == 3))
        return true;
    report_geometry(fetch->warp, fetch->instruction, fetch->lane, sampler,
                    is_fetch                 ? "; tex1Dfetch needs `memory = linear`"
                    : is_linear && rank == 1 ? "; tex1D needs `memory = array`"
                                             : "");
    return false;
}

HANDLER(read_texture)
{
    uint32_t mode = instruction->mode;
    const LaneU64 *handles = OPERAND(HANDLE);
    FOR_EACH_LANE (lane, lanes) {
        Fetch fetch = {warp, instruction, .lane = lane};
        if (!find_sampler(warp, instruction, lane, handles[lane], OBJECT_TEXTURE, &fetch.sampler))
            return;
        for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++) {
            fetch.coordinates[axis] = lane_operand(&fetch, COORDINATES + axis);
            fetch.offsets[axis] =
                (int32_t)extend(lane_operand(&fetch, OFFSETS + axis), mode & GATHERS ? 6 : 4, true);
        }
        uint32_t results[TEXEL_CHANNELS] = {0};
        if (has_geometry(&fetch))
            sample(&fetch, results);
        for (unsigned i = 0; mode & GIVES_HALVES && i < TEXEL_CHANNELS; i++)
            results[i] = f32_to_f16(results[i]);
        for (size_t i = 0; mode & GIVES_PAIRS && i < TEXEL_CHANNELS / 2; i++)
            results[i] = results[2 * i] | results[2 * i + 1] << 16;
        for (unsigned i = 0; i < TEXEL_CHANNELS; i++)
            write_lane(OPERAND(i), lane, 32, results[i]);
    }
    blend_predicate(OPERAND(IS_RESIDENT), ALL_LANES, lanes);
}

static void add_results(Decoder *decoder, unsigned count, PtxType type)
{
    for (unsigned i = 0; i < TEXEL_CHANNELS; i++) {
        if (i < count)
            add_result_part(decoder, 0, i, type);
        else
            add_temporary_result(decoder, PTX_B32);
    }
    if (operand_parts(decoder, 0) > count)
        add_result_part(decoder, 0, count, PTX_PRED);
    else
        add_temporary_result(decoder, PTX_PRED);
}

// d{|p}, [a, c]{, lod | , dPdx, dPdy}{, offsets}{, depth to compare}
void decode_texture(Decoder *decoder)
{
    bool gathers = decoder_op(decoder) == PTX_OP_TLD4;
    int channel = gathers ? take_choice(decoder, "r g b a") : 0;
    // How many operands choose the mipmap level.
    unsigned mipmap = (unsigned)(take_choice(decoder, "level grad") + 1);
    take_modifier(decoder, "base");
    unsigned rank = take_geometry(decoder);
    int is_pair = take_choice(decoder, "v4 v2");
    PtxType result = take_type(decoder);
    PtxType coordinate = take_type(decoder);
    const PtxInstruction *ptx = decoder_instruction(decoder);
    unsigned offsets = 2 + mipmap;
    bool has_offsets =
        ptx->operand_count > offsets && ptx->operands[offsets].kind == PTX_OPERAND_VECTOR;
    if (channel < 0 || rank == 0 || is_pair != (result == PTX_F16X2) || data_bits(result) > 32 ||
        ptx->operand_count != offsets + has_offsets)
        return;

    add_results(decoder, is_pair ? 2 : TEXEL_CHANNELS, result);
    add_handle_and_coordinates(decoder, 1, rank, coordinate);
    for (unsigned axis = 0; axis < TEXTURE_MAX_RANK; axis++) {
        if (has_offsets && axis < rank)
            add_source_part(decoder, offsets, axis, PTX_S32);
        else
            add_constant(decoder, 0, PTX_S32);
    }
    for (unsigned i = 0; i < mipmap; i++)
        add_source_part(decoder, 2 + i, 0, mipmap == 1 ? coordinate : PTX_F32);
    emit(decoder, read_texture,
         rank | (coordinate == PTX_F32 ? 0U : BY_INDEX) | (mipmap == 1 ? HAS_LEVEL : 0U) |
             (gathers ? GATHERS : 0U) | (is_half_type(result) ? GIVES_HALVES : 0U) |
             (is_pair ? GIVES_PAIRS : 0U) | (uint32_t)channel << CHANNEL_SHIFT);
}
