// ld.param and st.param of a parameter that they name. It is not memory here, but registers.
#ifndef PTXRUN_CPU_OPS_MEMORY_PARAM_H
#define PTXRUN_CPU_OPS_MEMORY_PARAM_H

#include "cpu/decode/statement.h"

// The parameter that the address in operand `index` names; NULL if none, or one kept in memory.
const PtxVariable *direct_param(Decoder *decoder, unsigned index);

// Moves `count` elements of `size` bytes, from offset `start` on. Their role tells which way.
void transfer_param(Decoder *decoder, const PtxVariable *variable, int64_t start, unsigned size,
                    unsigned count, const DraftOperand *elements);

#endif
