// A mul and an add that name no rounding mode may be fused, and the GPU's assembler does fuse them.
// This makes the same choices, so that both devices round alike. The rules are in
// docs/cpu-arithmetic.md.
#ifndef PTXRUN_CPU_OPS_ARITHMETIC_CONTRACT_H
#define PTXRUN_CPU_OPS_ARITHMETIC_CONTRACT_H

#include "ptx/parse/body.h"

// Rewrites the body's instructions, and may add registers.
void contract_products(PtxBody *body);

// An approximate division is a product of two factors. Rewritten, each step is a div with one of
// these modifiers, which no PTX text can spell.
#define DIVIDEND_FACTOR "/dividend"
#define RECIPROCAL_FACTOR "/reciprocal"
#define CONSTANT_RECIPROCAL_FACTOR "/constant"
#define PRODUCT_OF_FACTORS "/product"

#endif
