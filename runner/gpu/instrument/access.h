// What an instruction does to memory, as far as a check needs to know.
#ifndef PTXRUN_GPU_INSTRUMENT_ACCESS_H
#define PTXRUN_GPU_INSTRUMENT_ACCESS_H

#include "ptx/parse/body.h"

typedef struct MemoryAccess {
    const PtxOperand *address;
    PtxSpace space;
    bool in_cluster;  // .shared::cluster, so perhaps in another block
    const char *verb; // "read", "write" or "atomic"
    PtxType element;
    uint32_t alignment;
    // Its size in bits is `bits`, plus `bits_per_count` times the 32-bit operand `count`, if any.
    uint32_t bits;
    const PtxOperand *count;
    uint32_t bits_per_count;
    const PtxOperand *unless; // a predicate that cancels the access; may be NULL
    unsigned lanes;           // only so many lanes of a warp give an address; 0 for all
} MemoryAccess;

typedef struct MemoryUse {
    MemoryAccess accesses[2];
    unsigned count;
    bool is_unknown;    // it touches memory in a way that is not understood
    bool is_collective; // the whole warp must run it, or none
    bool is_awaited;    // other threads wait for its effect, so leaving it out could hang them
    const PtxOperand *result; // what it loads into; may be NULL
} MemoryUse;

MemoryUse memory_use_of(const PtxInstruction *instruction);

// The register or variable that an address starts from; NULL for an absolute one.
static inline const PtxOperand *access_base(const MemoryAccess *access)
{
    return access->address->count > 0 ? &access->address->items[0] : NULL;
}

#endif
