// Extended-precision arithmetic: add.cc, addc and their like.
#include "cpu/ops/arithmetic/arithmetic.h"

// Beside the operation, which is the mode's variant.
enum { READS_CARRY = 1 << 16, WRITES_CARRY = 1 << 17, IS_SIGNED = 1 << 18, IS_WIDE = 1 << 19 };

// The operands are d, the carry flag, a, b and for mad c.
HANDLER(add_with_carry)
{
    uint32_t mode = instruction->mode;
    Operation operation = mode & MODE_VARIANT;
    unsigned bits = mode & IS_WIDE ? 64 : 32;
    bool is_signed = mode & IS_SIGNED;
    LaneU32 *flag = OPERAND(1);
    FOR_EACH_LANE (lane, lanes) {
        uint64_t a = read_lane(OPERAND(2), lane, bits);
        uint64_t b = read_lane(OPERAND(3), lane, bits);
        if (operation == OP_MAD) {
            a = multiply_half(extend(a, bits, is_signed), extend(b, bits, is_signed), bits,
                              is_signed, mode & MODE_HIGH);
            b = read_lane(OPERAND(4), lane, bits);
        }
        // The GPU subtracts by adding the complement, so its flag is clear after a borrow. That
        // shows only where a chain mixes sums and differences.
        if (operation == OP_SUB)
            b = ~b;
        unsigned carry = mode & READS_CARRY ? flag[lane] & 1 : operation == OP_SUB;
        unsigned __int128 sum =
            (unsigned __int128)(a & low_bits(bits)) + (b & low_bits(bits)) + carry;
        write_lane(OPERAND(0), lane, bits, (uint64_t)sum);
        if (mode & WRITES_CARRY)
            flag[lane] = (uint32_t)(sum >> bits);
    }
}

void decode_carrying(Decoder *decoder, Operation operation, PtxType type, bool reads_carry)
{
    int half = operation == OP_MAD ? take_choice(decoder, "lo hi") : 0;
    if (half < 0 || !is_integer_type(type) || data_bits(type) < 32 ||
        (operation != OP_ADD && operation != OP_SUB && operation != OP_MAD))
        return;

    uint32_t mode = operation;
    mode |= reads_carry ? READS_CARRY | take_flag(decoder, "cc", WRITES_CARRY) : WRITES_CARRY;
    mode |= half ? MODE_HIGH : 0;
    mode |= scalar_class(type) == PTX_CLASS_SIGNED ? IS_SIGNED : 0;
    mode |= data_bits(type) == 64 ? IS_WIDE : 0;
    add_result(decoder, 0, type);
    add_carry(decoder);
    for (unsigned i = 1; i <= operation_sources(operation); i++)
        add_source(decoder, i, type);
    emit(decoder, add_with_carry, mode);
}
