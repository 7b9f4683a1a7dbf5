// The opcodes that the CPU device has. Each folder lists its own in opcodes.def, as rows of an
// enumerator of PtxOpcode and a decoder. Opcodes may share a decoder.
#ifndef PTXRUN_CPU_OPS_OPCODES_H
#define PTXRUN_CPU_OPS_OPCODES_H

#include "cpu/decode/decoder.h"

#define X(opcode, decode) void decode(Decoder *decoder);
#include "cpu/ops/opcodes.def"
#undef X

extern const struct InstructionSet CPU_INSTRUCTIONS;

#endif
