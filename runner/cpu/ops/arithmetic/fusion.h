// Which products the GPU's assembler fuses into which sums.
#ifndef PTXRUN_CPU_OPS_ARITHMETIC_FUSION_H
#define PTXRUN_CPU_OPS_ARITHMETIC_FUSION_H

#include "ptx/parse/body.h"

typedef enum FusionRole {
    FUSION_OTHER,
    FUSION_PRODUCT,
    FUSION_QUOTIENT,
    FUSION_SUM,
    FUSION_COPY
} FusionRole;

// A product or quotient as an operand sees it, perhaps through mov and neg.
typedef struct Term {
    struct FusionNode *product; // NULL where the operand is none
    bool negated;
} Term;

// What is known of one instruction.
typedef struct FusionNode {
    FusionRole role;
    PtxType type;
    bool ftz;
    bool saturates;
    bool ends_block;

    // A product or quotient
    unsigned sums;          // that use it
    bool is_needed;         // something uses its rounded value
    bool is_fused;          // into at least one sum
    bool is_overwritten[2]; // a factor, before one of its sums
    bool divides_by_constant;
    PtxOperand factors[2]; // for whoever rewrites the body

    // A sum, or in terms[0] a copy
    Term terms[2];
    int fused_term; // -1 for neither
} FusionNode;

// One node for each instruction; NULL where the body has too many branches to run at all.
FusionNode *fusion_plan(const PtxBody *body, Arena *arena);

#endif
