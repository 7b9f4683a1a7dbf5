// Which untyped registers hold floats. LLVM loads and stores a float as .b32 or .b64, so only the
// arithmetic on it shows what an access takes the buffer for.
#ifndef PTXRUN_CPU_DECODE_REALS_H
#define PTXRUN_CPU_DECODE_REALS_H

#include "ptx/parse/body.h"

// For each register of the body: PTX_F32 or PTX_F64 if an instruction takes it as one, or else
// PTX_NO_TYPE.
const PtxType *find_real_registers(const PtxBody *body, Arena *arena);

#endif
