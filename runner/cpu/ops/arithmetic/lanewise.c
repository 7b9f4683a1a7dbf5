#include "cpu/ops/arithmetic/lanewise.h"

#include <fenv.h>
#include <string.h>

_Static_assert(PTX_TYPE_COUNT <= 64, "a mode has six bits for a type");

uint32_t take_flag(Decoder *decoder, const char *name, uint32_t flag)
{
    return take_modifier(decoder, name) ? flag : 0;
}

int take_rounding(Decoder *decoder, int fallback)
{
    int rounding = take_choice(decoder, "rn rz rm rp");
    return rounding < 0 ? fallback : rounding;
}

Signature uniform_signature(PtxType type, unsigned sources)
{
    Signature signature = {.result = type};
    for (unsigned i = 0; i < sources; i++)
        signature.sources[i] = type;
    return signature;
}

void emit_typed(Decoder *decoder, Handler handler, uint32_t mode, Signature signature)
{
    if (!handler || signature.result == PTX_NO_TYPE) {
        reject_unsupported(decoder);
        return;
    }
    add_result(decoder, 0, signature.result);
    for (unsigned i = 0; i < MOST_SOURCES && signature.sources[i] != PTX_NO_TYPE; i++)
        add_source(decoder, i + 1, signature.sources[i]);
    emit(decoder, handler, mode);
}

void emit_uniform(Decoder *decoder, Handler handler, uint32_t mode, PtxType type, unsigned sources)
{
    emit_typed(decoder, handler, mode, uniform_signature(type, sources));
}

void emit_scalar(Decoder *decoder, Handler handler, uint32_t mode, Signature signature)
{
    mode |= (uint32_t)signature.sources[0] << MODE_SOURCE_TYPE_SHIFT;
    mode |= (uint32_t)signature.result << MODE_RESULT_TYPE_SHIFT;
    for (unsigned i = 0; i < MOST_SOURCES && signature.sources[i] != PTX_NO_TYPE; i++) {
        mode += 1U << MODE_SOURCE_COUNT_SHIFT;
        if (data_bits(signature.sources[i]) == 64)
            mode |= 1U << (MODE_WIDE_SOURCES_SHIFT + i);
    }
    emit_typed(decoder, handler, mode, signature);
}

bool is_integer_type(PtxType type)
{
    PtxClass kind = scalar_class(type);
    return (kind == PTX_CLASS_BITS || kind == PTX_CLASS_UNSIGNED || kind == PTX_CLASS_SIGNED) &&
           data_bits(type) >= 16 && data_bits(type) <= 64;
}

unsigned integer_type_index(PtxType type)
{
    return data_bits(type) / 32 * 2 + (scalar_class(type) == PTX_CLASS_SIGNED);
}

void run_rounded(Warp *warp, const Instruction *instruction, Lanes lanes, Handler handler)
{
    static const int HOST_MODES[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    Rounding rounding = instruction->mode & MODE_VARIANT;
    if (rounding == ROUND_NEAREST_EVEN) {
        handler(warp, instruction, lanes);
        return;
    }
    fesetround(HOST_MODES[rounding]);
    handler(warp, instruction, lanes);
    fesetround(FE_TONEAREST);
}

VECTORIZED static void extend_lanes(uint64_t *restrict to, const void *restrict from, bool is_wide,
                                    const Sources *in)
{
    if (is_wide) {
        memcpy(to, from, WARP_SIZE * sizeof *to);
        return;
    }
    const LaneU32 *words = from;
    uint64_t kept = low_bits(in->bits);
    uint64_t sign = in->is_signed ? kept / 2 + 1 : 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        to[lane] = ((words[lane] & kept) ^ sign) - sign;
}

void run_scalar(Warp *warp, const Instruction *instruction, Lanes lanes,
                uint64_t (*function)(const Sources *))
{
    uint32_t mode = instruction->mode;
    Sources in = {.mode = mode,
                  .type = mode >> MODE_SOURCE_TYPE_SHIFT & 63,
                  .result_type = mode >> MODE_RESULT_TYPE_SHIFT & 63};
    in.bits = data_bits(in.type);
    in.is_signed = scalar_class(in.type) == PTX_CLASS_SIGNED;
    unsigned result_bits = data_bits(in.result_type);
    unsigned count = mode >> MODE_SOURCE_COUNT_SHIFT & 7;

    uint64_t values[MOST_SOURCES][WARP_SIZE] = {0};
    for (unsigned i = 0; i < MIN_OF(count, MOST_SOURCES); i++)
        extend_lanes(values[i], OPERAND(i + 1), mode >> (MODE_WIDE_SOURCES_SHIFT + i) & 1, &in);
    void *result = OPERAND(0);
    FOR_EACH_LANE (lane, lanes) {
        in.a = values[0][lane];
        in.b = values[1][lane];
        in.c = values[2][lane];
        in.d = values[3][lane];
        write_lane(result, lane, result_bits, function(&in));
    }
}
