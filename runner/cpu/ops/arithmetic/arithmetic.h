// The opcodes that several families of types share, and each family's decoder for them.
#ifndef PTXRUN_CPU_OPS_ARITHMETIC_ARITHMETIC_H
#define PTXRUN_CPU_OPS_ARITHMETIC_ARITHMETIC_H

#include "cpu/ops/arithmetic/lanewise.h"

// The name in the ISA table, and how many sources it has.
#define OPERATIONS(X)                                                                              \
    X(ADD, 2)                                                                                      \
    X(SUB, 2)                                                                                      \
    X(MUL, 2)                                                                                      \
    X(MAD, 3)                                                                                      \
    X(FMA, 3)                                                                                      \
    X(DIV, 2)                                                                                      \
    X(REM, 2)                                                                                      \
    X(MIN, 2)                                                                                      \
    X(MAX, 2)                                                                                      \
    X(ABS, 1)                                                                                      \
    X(NEG, 1)                                                                                      \
    X(RCP, 1)                                                                                      \
    X(SQRT, 1)                                                                                     \
    X(RSQRT, 1)                                                                                    \
    X(EX2, 1)                                                                                      \
    X(LG2, 1)                                                                                      \
    X(SIN, 1)                                                                                      \
    X(COS, 1)                                                                                      \
    X(TANH, 1)

typedef enum Operation {
#define X(name, sources) OP_##name,
    OPERATIONS(X)
#undef X
        OP_COUNT
} Operation;

static inline unsigned operation_sources(Operation operation)
{
    static const unsigned SOURCES[OP_COUNT] = {
#define X(name, sources) sources,
        OPERATIONS(X)
#undef X
    };
    return SOURCES[operation];
}

void decode_integer(Decoder *decoder, Operation operation, PtxType type);
// With .cc; `reads_carry` for addc, subc and madc.
void decode_carrying(Decoder *decoder, Operation operation, PtxType type, bool reads_carry);
void decode_f32(Decoder *decoder, Operation operation);
void decode_f32x2(Decoder *decoder, Operation operation);
void decode_f64(Decoder *decoder, Operation operation);
void decode_half(Decoder *decoder, Operation operation, PtxType type);
// With .approx, or with `full_range` div.full.
void decode_approximate(Decoder *decoder, Operation operation, PtxType type, bool full_range);

// cvt to or from fp4, fp6 or ue8m0.
bool is_microscale_conversion(const PtxInstruction *cvt);
void decode_microscale_conversion(Decoder *decoder);

// The low or high half of a product of two extended values of that many bits.
uint64_t multiply_half(uint64_t a, uint64_t b, unsigned bits, bool is_signed, bool high);

// MODE_NAN and MODE_XORSIGN, for min and max.
static inline uint32_t take_extremum_flags(Decoder *decoder)
{
    uint32_t mode = take_flag(decoder, "NaN", MODE_NAN);
    if (take_modifier(decoder, "xorsign") && take_modifier(decoder, "abs"))
        mode |= MODE_XORSIGN;
    return mode;
}

// min.f32, or with MODE_HIGH max.f32.
uint32_t f32_extremum(uint32_t a, uint32_t b, uint32_t mode);

// add, min or max on f16, bf16 or a pair of them, rounded to nearest: what atom and red do.
uint32_t half_reduce(Operation operation, PtxType type, uint32_t a, uint32_t b);

#endif
