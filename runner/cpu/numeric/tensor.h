// The arithmetic of a matrix product, D = A B + C, rounded and summed as an sm_90 does it.
#ifndef PTXRUN_CPU_NUMERIC_TENSOR_H
#define PTXRUN_CPU_NUMERIC_TENSOR_H

#include <stdbool.h>
#include <stdint.h>

// Enumerator, spelling, bits.
#define ELEMENTS(X)                                                                                \
    X(F16, "f16", 16)                                                                              \
    X(BF16, "bf16", 16)                                                                            \
    X(TF32, "tf32", 32)                                                                            \
    X(E4M3, "e4m3", 8)                                                                             \
    X(E5M2, "e5m2", 8)                                                                             \
    X(F32, "f32", 32)                                                                              \
    X(F64, "f64", 64)                                                                              \
    X(S32, "s32", 32)                                                                              \
    X(S8, "s8", 8)                                                                                 \
    X(U8, "u8", 8)                                                                                 \
    X(S4, "s4", 4)                                                                                 \
    X(U4, "u4", 4)                                                                                 \
    X(B1, "b1", 1)

typedef enum Element {
#define X(name, spelling, bits) ELEMENT_##name,
    ELEMENTS(X)
#undef X
        ELEMENT_NONE
} Element;

unsigned element_bits(Element element);

// The most elements of any matrix that an instruction takes: A of m16n8k256.
enum { MOST_ELEMENTS = 16 * 256 };

enum { MOST_RESULTS = 256 };

typedef struct Product {
    Element a_type, b_type, c_type, d_type;
    unsigned rows, columns, depth;
    unsigned step;             // how many products of floats are summed between roundings
    bool saturates;            // .satfinite, for integers
    bool is_xor;               // of bits, rather than and
    uint64_t a[MOST_ELEMENTS]; // [rows][depth]
    uint64_t b[MOST_ELEMENTS]; // [columns][depth]
    uint64_t c[MOST_RESULTS];  // [rows][columns]; becomes D
} Product;

// f64 rounds in the host's current mode.
void tensor_multiply(Product *product);

// One element of mma.m8n8k4 on f16, for which an sm_90 has no tensor core: it uses f32 arithmetic.
uint32_t tensor_emulate(const uint32_t a[4], const uint32_t b[4], uint32_t c, Element c_type,
                        Element d_type);

#endif
