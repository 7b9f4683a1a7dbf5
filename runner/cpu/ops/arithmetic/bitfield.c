// Counting, finding and moving bits and bytes.
#include "cpu/ops/arithmetic/lanewise.h"

enum { VARIANT_SHIFT_AMOUNT = 1, VARIANT_WRAP = 1 };

#define NOT_FOUND UINT32_MAX

// The number of bits up to the highest that is set.
static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

SCALAR(popc)
{
    return (uint64_t)__builtin_popcountll(in->a & low_bits(in->bits));
}

SCALAR(clz)
{
    return in->bits - bit_length(in->a & low_bits(in->bits));
}

SCALAR(brev)
{
    uint64_t x = __builtin_bswap64(in->a);
    x = (x & 0x0F0F0F0F0F0F0F0F) << 4 | (x >> 4 & 0x0F0F0F0F0F0F0F0F);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    return x >> (64 - in->bits);
}

SCALAR(bfind)
{
    unsigned length = bit_length(in->is_signed && (int64_t)in->a < 0 ? ~in->a : in->a);
    if (length == 0)
        return NOT_FOUND;
    return in->mode & VARIANT_SHIFT_AMOUNT ? in->bits - length : length - 1;
}

// The position of the c-th set bit of a, counting from bit b: upwards, or downwards if c < 0.
SCALAR(fns)
{
    int64_t offset = (int32_t)in->c;
    if (offset == 0)
        return in->b < 32 && in->a >> in->b & 1 ? in->b : NOT_FOUND;
    int64_t step = offset > 0 ? 1 : -1;
    for (uint64_t position = in->b; position < 32; position += (uint64_t)step) {
        offset -= in->a >> position & 1 ? step : 0;
        if (offset == 0)
            return position;
    }
    return NOT_FOUND;
}

// How much of a field lies within the register.
static unsigned field_length(unsigned position, unsigned length, unsigned bits)
{
    return position >= bits ? 0 : MIN_OF(length, bits - position);
}

SCALAR(bfe)
{
    unsigned position = in->b & 0xFF;
    unsigned length = in->c & 0xFF;
    if (length == 0)
        return 0;
    if (position >= in->bits)
        return in->is_signed && (int64_t)in->a < 0 ? UINT64_MAX : 0;
    return extend(in->a >> position, field_length(position, length, in->bits), in->is_signed);
}

SCALAR(bfi)
{
    unsigned position = in->c & 0xFF;
    unsigned length = field_length(position, in->d & 0xFF, in->bits);
    if (length == 0)
        return in->b;
    uint64_t field = low_bits(length) << position;
    return (in->b & ~field) | (in->a << position & field);
}

// A position or width under .clamp or .wrap.
static unsigned limit_count(const Sources *in, uint64_t count)
{
    return in->mode & VARIANT_WRAP ? count & 31 : MIN_OF((uint32_t)count, 32);
}

SCALAR(szext)
{
    unsigned length = limit_count(in, in->b);
    return length ? extend(in->a, length, in->is_signed) : 0;
}

SCALAR(bmsk)
{
    return low_bits(limit_count(in, in->b)) << limit_count(in, in->a);
}

void decode_bitfield(Decoder *decoder)
{
    // Operands are `t` for the instruction's type and `u` for u32, the result first.
    static const struct {
        PtxOpcode op;
        Handler handler;
        const char *operands;
        const char *variants;
        unsigned most_bits;
    } ROWS[] = {
        {PTX_OP_POPC, popc, "ut", NULL, 64},
        {PTX_OP_CLZ, clz, "ut", NULL, 64},
        {PTX_OP_BREV, brev, "tt", NULL, 64},
        {PTX_OP_BFIND, bfind, "ut", NULL, 64},
        {PTX_OP_FNS, fns, "ttuu", NULL, 32},
        {PTX_OP_BFE, bfe, "ttuu", NULL, 64},
        {PTX_OP_BFI, bfi, "tttuu", NULL, 64},
        {PTX_OP_SZEXT, szext, "ttu", "clamp wrap", 32},
        {PTX_OP_BMSK, bmsk, "tuu", "clamp wrap", 32},
    };
    size_t row = 0;
    while (row < COUNT_OF(ROWS) - 1 && ROWS[row].op != decoder_op(decoder))
        row++;
    PtxType type = take_type(decoder);
    int variant = ROWS[row].variants ? take_choice(decoder, ROWS[row].variants) : 0;
    if (ROWS[row].handler == bfind)
        variant = take_modifier(decoder, "shiftamt");
    if (variant < 0 || !is_integer_type(type) || data_bits(type) < 32 ||
        data_bits(type) > ROWS[row].most_bits)
        return;

    const char *operands = ROWS[row].operands;
    Signature signature = {.result = operands[0] == 't' ? type : PTX_U32};
    for (unsigned i = 0; operands[i + 1]; i++)
        signature.sources[i] = operands[i + 1] == 't' ? type : PTX_U32;
    emit_scalar(decoder, ROWS[row].handler, (uint32_t)variant, signature);
}

// Byte `index` of the result. Its selector names a byte of b:a, or with 8 added that byte's sign.
LANE_FUNCTION uint32_t select_byte(uint32_t a, uint32_t b, uint32_t selectors, unsigned index)
{
    uint32_t selector = selectors >> 4 * index;
    uint32_t byte = (selector & 4 ? b : a) >> 8 * (selector & 3) & 0xFF;
    return (selector & 8 ? (byte >> 7) * 0xFF : byte) << 8 * index;
}

LANE_FUNCTION uint32_t permute(uint32_t a, uint32_t b, uint32_t selectors)
{
    return select_byte(a, b, selectors, 0) | select_byte(a, b, selectors, 1) |
           select_byte(a, b, selectors, 2) | select_byte(a, b, selectors, 3);
}

VECTOR3(prmt, U32, U32, U32, U32, permute(a, b, c))

#define PRMT_MODES "f4e b4e rc8 ecl ecr rc16"

SCALAR(prmt_by_mode)
{
    static const uint16_t SELECTORS[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
        {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
        {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
    };
    return permute((uint32_t)in->a, (uint32_t)in->b, SELECTORS[in->mode & MODE_VARIANT][in->c & 3]);
}

void decode_prmt(Decoder *decoder)
{
    int variant = take_choice(decoder, PRMT_MODES);
    if (take_type(decoder) != PTX_B32)
        return;
    if (variant < 0)
        emit_uniform(decoder, prmt, 0, PTX_B32, 3);
    else
        emit_scalar(decoder, prmt_by_mode, (uint32_t)variant, uniform_signature(PTX_B32, 3));
}
