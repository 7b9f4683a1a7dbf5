// The opcodes that several families of types share, and each family's decoder for them.
#ifndef PTXRUN_CPU_OPS_ARITHMETIC_ARITHMETIC_H
#define PTXRUN_CPU_OPS_ARITHMETIC_ARITHMETIC_H

#include "cpu/ops/arithmetic/lanewise.h"

// Enumerator, opcode, sources.
#define OPERATIONS(X)                                                                              \
    X(ADD, "add", 2)                                                                               \
    X(SUB, "sub", 2)                                                                               \
    X(MUL, "mul", 2)                                                                               \
    X(MAD, "mad", 3)                                                                               \
    X(FMA, "fma", 3)                                                                               \
    X(DIV, "div", 2)                                                                               \
    X(REM, "rem", 2)                                                                               \
    X(MIN, "min", 2)                                                                               \
    X(MAX, "max", 2)                                                                               \
    X(ABS, "abs", 1)                                                                               \
    X(NEG, "neg", 1)                                                                               \
    X(RCP, "rcp", 1)                                                                               \
    X(SQRT, "sqrt", 1)                                                                             \
    X(RSQRT, "rsqrt", 1)                                                                           \
    X(EX2, "ex2", 1)                                                                               \
    X(LG2, "lg2", 1)                                                                               \
    X(SIN, "sin", 1)                                                                               \
    X(COS, "cos", 1)                                                                               \
    X(TANH, "tanh", 1)

typedef enum Operation {
#define X(name, opcode, sources) OP_##name,
    OPERATIONS(X)
#undef X
        OP_COUNT
} Operation;

unsigned operation_sources(Operation operation);

void decode_integer(Decoder *decoder, Operation operation, PtxType type);
// With .cc; `reads_carry` for addc, subc and madc.
void decode_carrying(Decoder *decoder, Operation operation, PtxType type, bool reads_carry);
void decode_f32(Decoder *decoder, Operation operation);
void decode_f64(Decoder *decoder, Operation operation);
void decode_half(Decoder *decoder, Operation operation, PtxType type);
// With .approx, or with `full_range` div.full.
void decode_approximate(Decoder *decoder, Operation operation, PtxType type, bool full_range);

// The low or high half of a product of two extended values of that many bits.
uint64_t multiply_half(uint64_t a, uint64_t b, unsigned bits, bool is_signed, bool high);

// MODE_NAN and MODE_XORSIGN, for min and max.
uint32_t take_extremum_flags(Decoder *decoder);

// add, min or max on f16, bf16 or a pair of them, rounded to nearest: what atom and red do.
uint32_t half_reduce(Operation operation, PtxType type, uint32_t a, uint32_t b);

#endif
