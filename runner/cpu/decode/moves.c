#include "cpu/decode/moves.h"

VECTORIZED HANDLER(copy_word)
{
    const LaneU32 *a = OPERAND(1);
    SET_RESULT(LaneU32, a[lane]);
}

VECTORIZED HANDLER(copy_pair)
{
    const LaneU64 *a = OPERAND(1);
    SET_RESULT(LaneU64, a[lane]);
}

HANDLER(copy_predicate)
{
    blend_predicate(OPERAND(0), PREDICATE(1) ^ instruction->mode, lanes);
}

Handler copy_handler(Width width)
{
    return width == WIDTH_PAIR ? copy_pair : width == WIDTH_WORD ? copy_word : copy_predicate;
}

void emit_copy(Decoder *decoder, Register to, Register from)
{
    EMIT_WITH(decoder, copy_handler(register_width(decoder, to)), 0, RESULT(to), SOURCE(from));
    last_instruction(decoder)->is_copy = true;
}

VECTORIZED HANDLER(add_words)
{
    const LaneU32 *a = OPERAND(1), *b = OPERAND(2);
    SET_RESULT(LaneU32, a[lane] + b[lane]);
}

VECTORIZED HANDLER(add_pairs)
{
    const LaneU64 *a = OPERAND(1), *b = OPERAND(2);
    SET_RESULT(LaneU64, a[lane] + b[lane]);
}

// For these, the mode is the type's bits and operand 2 its sign bit, or 0.
VECTORIZED HANDLER(extend_to_word)
{
    const LaneU32 *a = OPERAND(1);
    uint32_t mask = instruction->mode, sign = instruction->operands[2];
    SET_RESULT(LaneU32, ((a[lane] & mask) ^ sign) - sign);
}

VECTORIZED HANDLER(extend_to_pair)
{
    const LaneU32 *a = OPERAND(1);
    uint32_t mask = instruction->mode, sign = instruction->operands[2];
    SET_RESULT(LaneU64, (uint64_t)((a[lane] & mask) ^ sign) - sign);
}

static uint32_t low_mask(unsigned bits)
{
    return bits >= 32 ? UINT32_MAX : (1U << bits) - 1;
}

void emit_extension(Decoder *decoder, Register to, Register from, PtxType type)
{
    uint32_t mask = low_mask(data_bits(type));
    uint32_t sign = scalar_class(type) == PTX_CLASS_SIGNED ? mask / 2 + 1 : 0;
    EMIT_WITH(decoder, register_width(decoder, to) == WIDTH_PAIR ? extend_to_pair : extend_to_word,
              mask, RESULT(to), SOURCE(from), NUMBER(sign));
}

VECTORIZED HANDLER(field_of_word)
{
    const LaneU32 *a = OPERAND(1);
    uint32_t shift = instruction->mode;
    SET_RESULT(LaneU32, a[lane] >> shift);
}

VECTORIZED HANDLER(field_of_pair)
{
    const LaneU64 *a = OPERAND(1);
    uint32_t shift = instruction->mode;
    SET_RESULT(LaneU32, (uint32_t)(a[lane] >> shift));
}

void emit_field(Decoder *decoder, Register to, Register from, unsigned shift)
{
    if (register_width(decoder, from) == WIDTH_PAIR)
        EMIT_WITH(decoder, field_of_pair, shift, RESULT(to), SOURCE(from));
    else
        EMIT_WITH(decoder, field_of_word, shift, RESULT(to), SOURCE(from));
}

VECTORIZED HANDLER(insert_field)
{
    const LaneU32 *word = OPERAND(1), *field = OPERAND(2);
    uint32_t shift = instruction->mode, mask = instruction->operands[3];
    SET_RESULT(LaneU32, (word[lane] & ~mask) | (field[lane] << shift & mask));
}

void emit_insertion(Decoder *decoder, Register to, Register word, Register field, unsigned shift,
                    unsigned bits)
{
    EMIT_WITH(decoder, insert_field, shift, RESULT(to), SOURCE(word), SOURCE(field),
              NUMBER(low_mask(bits) << shift));
    set_dependence(decoder, DEPENDS_ON_SOME);
}

VECTORIZED HANDLER(pair_words)
{
    const LaneU32 *low = OPERAND(1), *high = OPERAND(2);
    SET_RESULT(LaneU64, (uint64_t)high[lane] << 32 | low[lane]);
}

void emit_pairing(Decoder *decoder, Register to, Register low, Register high)
{
    EMIT_WITH(decoder, pair_words, 0, RESULT(to), SOURCE(low), SOURCE(high));
    set_dependence(decoder, DEPENDS_ON_SOME);
}

Register resize_register(Decoder *decoder, Register from, Width width)
{
    if (register_width(decoder, from) == width)
        return from;
    Register to = new_register(decoder, width);
    if (width == WIDTH_PAIR)
        emit_extension(decoder, to, from, PTX_U32);
    else
        emit_field(decoder, to, from, 0);
    return to;
}

Register add_registers(Decoder *decoder, Register a, Register b)
{
    Width width = register_width(decoder, a);
    Register sum = new_register(decoder, width);
    EMIT_WITH(decoder, width == WIDTH_PAIR ? add_pairs : add_words, 0, RESULT(sum), SOURCE(a),
              SOURCE(b));
    return sum;
}

Register offset_register(Decoder *decoder, Register from, uint64_t offset)
{
    if (offset == 0)
        return from;
    Register addend = constant_register(decoder, offset, register_width(decoder, from));
    return add_registers(decoder, from, addend);
}
