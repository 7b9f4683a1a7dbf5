// Arithmetic on f16, bf16 and their pairs. It is done in double, where products are exact, and
// rounded once.
#include "cpu/math/arithmetic.h"
#include "cpu/math/ieee.h"

static double extremum(double a, double b, bool maximum, uint32_t mode)
{
    if (mode & MODE_XORSIGN) {
        double magnitude = extremum(fabs(a), fabs(b), maximum, mode & MODE_NAN);
        return !signbit(a) == !signbit(b) ? magnitude : -magnitude;
    }
    if (isnan(a) || isnan(b))
        return mode & MODE_NAN ? NAN : isnan(a) ? b : a;
    bool a_is_less = a < b || (a == b && signbit(a));
    return a_is_less != maximum ? a : b;
}

static double compute(Operation operation, double a, double b, double c, uint32_t mode)
{
    switch (operation) {
    case OP_ADD:
        return sum_to_odd(a, b);
    case OP_SUB:
        return sum_to_odd(a, -b);
    case OP_MUL:
        return a * b;
    case OP_FMA:
        return sum_to_odd(a * b, c);
    case OP_ABS:
        return fabs(a);
    case OP_NEG:
        return -a;
    default:
        return extremum(a, b, operation == OP_MAX, mode);
    }
}

// The mode's variant is the operation.
SCALAR(half_operation)
{
    const Minifloat *format = float_format(in->type);
    uint32_t mode = in->mode & ~(uint32_t)MODE_VARIANT;
    uint64_t result = 0;
    for (unsigned shift = 0; shift < in->bits; shift += 16) {
        double value = compute(in->mode & MODE_VARIANT, narrow_source(format, in->a >> shift, mode),
                               narrow_source(format, in->b >> shift, mode),
                               narrow_source(format, in->c >> shift, mode), mode);
        result |= (uint64_t)narrow_result(format, value, mode) << shift;
    }
    return result;
}

uint32_t half_reduce(Operation operation, DataType type, uint32_t a, uint32_t b)
{
    Sources in = {.a = a, .b = b, .mode = operation, .type = type, .bits = data_bits(type)};
    return (uint32_t)half_operation_lane(&in);
}

void decode_half(Decoder *decoder, Operation operation, DataType type)
{
    bool is_f16 = float_format(type) == &MINIFLOAT_F16;
    uint32_t mode = operation | (is_f16 ? take_flag(decoder, "ftz", MODE_FTZ) : 0);
    if (operation == OP_MIN || operation == OP_MAX) {
        mode |= take_extremum_flags(decoder);
    } else if (operation <= OP_FMA && operation != OP_MAD) {
        take_modifier(decoder, "rn");
        mode |= is_f16 ? take_flag(decoder, "sat", MODE_SATURATE) : 0;
        mode |= operation == OP_FMA ? take_flag(decoder, "relu", MODE_RELU) : 0;
    } else if (operation != OP_ABS && operation != OP_NEG) {
        return;
    }
    emit_scalar(decoder, half_operation, mode,
                uniform_signature(type, operation_sources(operation)));
}
