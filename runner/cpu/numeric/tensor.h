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

// A product is worked out in tiles of 8 by 8 results.
enum { TILE_SIDE = 8, TILE_SIZE = TILE_SIDE * TILE_SIDE };

// How products of floats are added up. tensor.c says what one fused sum is.
typedef enum Summation {
    SUM_AT_ONCE,   // in one fused sum with C
    SUM_IN_HALVES, // in two, one after the other: wmma on tf32
    SUM_AS_F16,    // mma on fp8: converted to f16, in two sums without C, which is added afterwards
    SUM_COARSELY,  // wgmma on fp8: in one fused sum that keeps 13 bits
} Summation;

// A and B are packed along k as in registers: into words of 32 bits, or of 64 for f64. C has one
// such word for each element.
typedef struct Product {
    Element a_type, b_type, c_type, d_type;
    unsigned rows;    // at most 64
    unsigned columns; // like the rows, a multiple of TILE_SIDE
    unsigned words;   // in a row of A: at most 8, or 16 of f64
    Summation summation;
    bool negates;   // the products
    bool saturates; // .satfinite, for integers
    bool is_xor;    // of bits, rather than and
    const void *a;  // [words][rows]
    const void *b;  // [words][columns], with twice the words if A is sparse
    void *c;        // [rows / 8][columns / 8][8][8]; becomes D
    // NULL, or for each row of a sparse A its metadata, first elements in the lowest bits.
    const uint64_t *metadata;
} Product;

// Whether products of `a` and `b` can be added to a `sum`.
bool tensor_has_types(Element a, Element b, Element sum);

// f64 rounds in the host's current mode.
void tensor_multiply(const Product *product);

// One element of mma.m8n8k4 on f16, for which an sm_90 has no tensor core: it uses f32 arithmetic.
uint32_t tensor_emulate(const uint32_t a[4], const uint32_t b[4], uint32_t c, Element c_type,
                        Element d_type);

#endif
