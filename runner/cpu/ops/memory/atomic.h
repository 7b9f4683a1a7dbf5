// The operations of atom and red, which asynchronous reductions share.
#ifndef PTXRUN_CPU_OPS_MEMORY_ATOMIC_H
#define PTXRUN_CPU_OPS_MEMORY_ATOMIC_H

#include "cpu/decode/decoder.h"

#define UPDATES "add and or xor inc dec min max exch cas"
typedef enum Update { ADD, AND, OR, XOR, INC, DEC, MIN, MAX, EXCH, CAS } Update;

typedef struct Reduction {
    Update update;
    PtxType type; // PTX_NO_TYPE for a plain copy
    bool flushes; // subnormals, in a sum of f32
} Reduction;

// Combines `size` bytes of elements into those at `to`, each atomically; or just copies them.
void reduce_into(uint8_t *to, const uint8_t *from, size_t size, Reduction reduction);

#endif
