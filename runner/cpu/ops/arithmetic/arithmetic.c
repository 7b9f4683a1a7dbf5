#include "cpu/ops/arithmetic/arithmetic.h"

static const PtxOpcode OPCODES[OP_COUNT] = {
#define X(name, sources) PTX_OP_##name,
    OPERATIONS(X)
#undef X
};

static Operation find_operation(const Decoder *decoder)
{
    Operation operation = 0;
    while (operation < OP_COUNT - 1 && OPCODES[operation] != decoder_op(decoder))
        operation++;
    return operation;
}

void decode_arithmetic(Decoder *decoder)
{
    Operation operation = find_operation(decoder);
    PtxType type = take_modifier(decoder, "f32x2") ? PTX_F32X2 : take_type(decoder);
    bool full_range = operation == OP_DIV && take_modifier(decoder, "full");
    if (full_range || take_modifier(decoder, "approx"))
        decode_approximate(decoder, operation, type, full_range);
    else if (type == PTX_F32)
        decode_f32(decoder, operation);
    else if (type == PTX_F32X2)
        decode_f32x2(decoder, operation);
    else if (type == PTX_F64)
        decode_f64(decoder, operation);
    else if (is_half_type(type))
        decode_half(decoder, operation, type);
    else if (take_modifier(decoder, "cc"))
        decode_carrying(decoder, operation, type, false);
    else
        decode_integer(decoder, operation, type);
}

void decode_with_carry(Decoder *decoder)
{
    PtxOpcode op = decoder_op(decoder);
    Operation operation = op == PTX_OP_ADDC ? OP_ADD : op == PTX_OP_SUBC ? OP_SUB : OP_MAD;
    decode_carrying(decoder, operation, take_type(decoder), true);
}
