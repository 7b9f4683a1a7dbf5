// Whether memory that a spec gives one type is taken for another by a kernel. Only what is proved
// counts, and a u8 is a raw byte that may be taken for anything.
#ifndef PTXRUN_PLAN_MISMATCH_H
#define PTXRUN_PLAN_MISMATCH_H

#include "module/program.h"

typedef enum Agreement {
    TYPES_AGREE,
    TYPES_DIFFER,
    TYPES_UNDECIDED, // the declared type is only a carrier, such as uint4: ask the code
} Agreement;

// By the source's type of each element. Where they differ, `how` says in what, unless the names of
// the two types say it all.
Agreement compare_with_declared(const ArrayType *given, const Type *declared, Text *how);

typedef struct CodeEvidence {
    const PtxElementUse *against; // an access that cannot be meant for this type, or NULL
    const Type *wanted;           // what that access is for, where one scalar type would do
    bool confirms;                // some access computes with the very type
} CodeEvidence;

typedef struct CodeQuestion {
    const ArrayType *given;
    const PtxMemoryUse *use;
    bool may_be_words; // the source leaves the type open, so floats may be summed as integers
    size_t alignment;  // of a struct that is passed by value, as the PTX declares it; else 0
} CodeQuestion;

// By what the code does with the bytes. With `against`, `how` says what that is, as in "reads it
// as f32".
CodeEvidence compare_with_code(CodeQuestion question, Text *how);

#endif
