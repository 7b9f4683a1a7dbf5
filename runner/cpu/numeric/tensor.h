// The arithmetic of a matrix product, D = A B + C, rounded and summed as an sm_90 does it.
#ifndef PTXRUN_CPU_NUMERIC_TENSOR_H
#define PTXRUN_CPU_NUMERIC_TENSOR_H

#include "cpu/ops/matrix/fragment.h"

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
