// Bitwise logic and shifts.
#include "cpu/ops/arithmetic/lanewise.h"

#define PREDICATE_LOGIC(name, expression)                                                          \
    HANDLER(name)                                                                                  \
    {                                                                                              \
        blend_predicate(OPERAND(0), expression, lanes);                                            \
    }

PREDICATE_LOGIC(and_pred, PREDICATE(1) & PREDICATE(2))
PREDICATE_LOGIC(or_pred, PREDICATE(1) | PREDICATE(2))
PREDICATE_LOGIC(xor_pred, PREDICATE(1) ^ PREDICATE(2))
PREDICATE_LOGIC(not_pred, ~PREDICATE(1))
VECTOR2(and_32, U32, U32, U32, (a & b))
VECTOR2(and_64, U64, U64, U64, (a & b))
VECTOR2(or_32, U32, U32, U32, a | b)
VECTOR2(or_64, U64, U64, U64, a | b)
VECTOR2(xor_32, U32, U32, U32, a ^ b)
VECTOR2(xor_64, U64, U64, U64, a ^ b)
VECTOR1(not_32, U32, U32, ~a)
VECTOR1(not_64, U64, U64, ~a)

void decode_logic(Decoder *decoder)
{
    static const struct {
        PtxOpcode op;
        unsigned sources;
        Handler predicate, narrow, wide;
    } ROWS[] = {
        {PTX_OP_AND, 2, and_pred, and_32, and_64},
        {PTX_OP_OR, 2, or_pred, or_32, or_64},
        {PTX_OP_XOR, 2, xor_pred, xor_32, xor_64},
        {PTX_OP_NOT, 1, not_pred, not_32, not_64},
    };
    PtxType type = take_type(decoder);
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        if (ROWS[i].op != decoder_op(decoder))
            continue;
        if (type == PTX_PRED)
            emit_uniform(decoder, ROWS[i].predicate, 0, type, ROWS[i].sources);
        else if (is_integer_type(type))
            emit_uniform(decoder, data_bits(type) == 64 ? ROWS[i].wide : ROWS[i].narrow, 0, type,
                         ROWS[i].sources);
    }
}

SCALAR(cnot)
{
    return in->a == 0;
}

void decode_cnot(Decoder *decoder)
{
    PtxType type = take_type(decoder);
    if (is_integer_type(type))
        emit_scalar(decoder, cnot, 0, uniform_signature(type, 1));
}

// Bit `row` of the truth table, in all 32 places.
LANE_FUNCTION uint32_t table_row(uint32_t table, unsigned row)
{
    return 0 - (table >> row & 1);
}

LANE_FUNCTION uint32_t look_up_two(uint32_t table, uint32_t b, uint32_t c)
{
    return (~b & ~c & table_row(table, 0)) | (~b & c & table_row(table, 1)) |
           (b & ~c & table_row(table, 2)) | (b & c & table_row(table, 3));
}

// The mode is the truth table.
VECTOR3(lop3, U32, U32, U32, U32,
        (a & look_up_two(mode >> 4, b, c)) | (~a & look_up_two(mode, b, c)))

// Sets p to (d != 0) OP q, where a mode of 1 is `or` and 0 is `and`.
HANDLER(lop3_predicate)
{
    const LaneU32 *d = OPERAND(1);
    Lanes q = PREDICATE(2);
    SET_PREDICATE((d[lane] != 0) + (q >> lane & 1) + instruction->mode >= 2);
}

void decode_lop3(Decoder *decoder)
{
    int combination = take_choice(decoder, "and or");
    uint64_t table;
    if (take_type(decoder) != PTX_B32 || !operand_literal(decoder, 4, &table))
        return;
    if (combination < 0) {
        emit_uniform(decoder, lop3, table & 0xFF, PTX_B32, 3);
        return;
    }
    // Twice, as d may be the sink, or one of the sources.
    Temporary result = add_temporary_result(decoder, PTX_B32);
    for (unsigned pass = 0; pass < 2; pass++) {
        if (pass == 1)
            add_result_part(decoder, 0, 0, PTX_B32);
        for (unsigned i = 1; i <= 3; i++)
            add_source(decoder, i, PTX_B32);
        emit(decoder, lop3, table & 0xFF);
    }
    add_result_part(decoder, 0, 1, PTX_PRED);
    add_temporary_source(decoder, result);
    add_source(decoder, 5, PTX_PRED);
    emit(decoder, lop3_predicate, (uint32_t)combination);
}

// A count past the width shifts everything out.
VECTOR2(shl_32, U32, U32, U32, b < 32 ? a << b : 0)
VECTOR2(shl_64, U64, U64, U32, b < 64 ? a << b : 0)
VECTOR2(shr_u16, U32, U16, U32, (uint32_t)a >> MIN_OF(b, 31))
VECTOR2(shr_s16, S32, S16, U32, a >> MIN_OF(b, 31))
VECTOR2(shr_u32, U32, U32, U32, b < 32 ? a >> b : 0)
VECTOR2(shr_s32, S32, S32, U32, a >> MIN_OF(b, 31))
VECTOR2(shr_u64, U64, U64, U32, b < 64 ? a >> b : 0)
VECTOR2(shr_s64, S64, S64, U32, a >> MIN_OF(b, 63))

// The mode is a constant count below the width, as in nearly all address arithmetic.
VECTOR1(shl_32_by, U32, U32, a << (mode & 31))
VECTOR1(shl_64_by, U64, U64, a << (mode & 63))

void decode_shift(Decoder *decoder)
{
    static const Handler RIGHT[] = {shr_u16, shr_s16, shr_u32, shr_s32, shr_u64, shr_s64};
    PtxType type = take_type(decoder);
    if (!is_integer_type(type))
        return;
    bool wide = data_bits(type) == 64;
    Signature signature = {type, {type, PTX_U32}};
    uint64_t count;
    if (decoder_op(decoder) == PTX_OP_SHR)
        emit_typed(decoder, RIGHT[integer_type_index(type)], 0, signature);
    else if (operand_literal(decoder, 2, &count) && count < data_bits(type))
        emit_uniform(decoder, wide ? shl_64_by : shl_32_by, (uint32_t)count, type, 1);
    else
        emit_typed(decoder, wide ? shl_64 : shl_32, 0, signature);
}

// The mode is the mask of the count's bits that matter.
VECTOR3(shf_left, U32, U32, U32, U32, ((uint64_t)b << 32 | a) << MIN_OF(c & mode, 32) >> 32)
VECTOR3(shf_right, U32, U32, U32, U32, ((uint64_t)b << 32 | a) >> MIN_OF(c & mode, 32))

void decode_shf(Decoder *decoder)
{
    int right = take_choice(decoder, "l r");
    int wraps = take_choice(decoder, "clamp wrap");
    if (right >= 0 && wraps >= 0 && take_type(decoder) == PTX_B32)
        emit_uniform(decoder, right ? shf_right : shf_left, wraps ? 31 : UINT32_MAX, PTX_B32, 3);
}
