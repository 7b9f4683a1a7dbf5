// From a kernel's PTX to its Code.
#ifndef PTXRUN_CPU_DECODE_KERNEL_H
#define PTXRUN_CPU_DECODE_KERNEL_H

#include "cpu/decode/decoder.h"
#include "cpu/machine/code.h"

typedef void (*OpcodeDecoder)(Decoder *decoder);

// What the decoder needs from the layer above it, which implements the opcodes.
typedef struct InstructionSet {
    const OpcodeDecoder *decoders;  // by PtxOpcode; NULL for one that the device lacks
    void (*rewrite)(PtxBody *body); // before the body is decoded
    void (*enter_function)(Decoder *decoder);
    void (*leave_function)(Decoder *decoder); // where control runs off the end of the body
} InstructionSet;

// `code` starts zeroed, and is freed by the caller either way.
bool code_decode(const InstructionSet *set, Image *image, const Kernel *kernel, Code *code,
                 Error *error);
void code_free(Code *code);

#endif
