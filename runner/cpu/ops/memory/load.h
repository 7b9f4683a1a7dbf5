// Loads and stores that the decoder adds of its own accord.
#ifndef PTXRUN_CPU_OPS_MEMORY_LOAD_H
#define PTXRUN_CPU_OPS_MEMORY_LOAD_H

#include "cpu/decode/statement.h"

// Loads or stores, by its role, a 32-bit word of the current function's frame.
void emit_frame_word(Decoder *decoder, uint32_t offset, DraftOperand word);

#endif
