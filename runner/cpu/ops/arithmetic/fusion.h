// Which products the GPU's assembler fuses into which sums.
#ifndef PTXRUN_CPU_OPS_ARITHMETIC_FUSION_H
#define PTXRUN_CPU_OPS_ARITHMETIC_FUSION_H

#include "ptx/parse/body.h"

typedef enum Part { PART_OTHER, PART_PRODUCT, PART_QUOTIENT, PART_SUM, PART_COPY } Part;

// A product or quotient as an operand sees it, perhaps through mov and neg.
typedef struct Term {
    struct Step *product; // NULL where the operand is none
    bool negated;
} Term;

// What is known of one instruction.
typedef struct Step {
    Part part;
    PtxType type;
    bool ftz;
    bool saturates;
    bool starts_block;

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
} Step;

// One step for each instruction.
Step *fusion_plan(const PtxBody *body, Arena *arena);

#endif
