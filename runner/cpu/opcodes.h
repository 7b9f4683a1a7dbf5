// Every opcode that the CPU device has, with its decoder. docs/cpu-device.md lists the same.
#ifndef PTXRUN_CPU_OPCODES_H
#define PTXRUN_CPU_OPCODES_H

#include "cpu/decoder.h"

// A name is the text before the first dot: "wmma" for wmma.load.a.sync. Decoders may be shared.

// Functions of registers alone, and matrices: in cpu/math/.
#define MATH_OPCODES(X)

// Data movement, control, synchronisation.
#define MACHINE_OPCODES(X)

#define OPCODES(X) MATH_OPCODES(X) MACHINE_OPCODES(X)

#define X(name, decode) void decode(Decoder *decoder);
OPCODES(X)
#undef X

#endif
