// The plain moves that the decoder builds other things from.
#ifndef PTXRUN_CPU_DECODE_MOVES_H
#define PTXRUN_CPU_DECODE_MOVES_H

#include "cpu/decode/statement.h"

// d, a. For a predicate, the mode holds the lanes to negate.
Handler copy_handler(Width width);

void emit_copy(Decoder *decoder, Register to, Register from);
// A register of `width` that holds the value, truncated or extended with zeros.
Register resize_register(Decoder *decoder, Register from, Width width);
Register add_registers(Decoder *decoder, Register a, Register b);
Register offset_register(Decoder *decoder, Register from, uint64_t offset);

// Extends the low bits of a 32-bit register, as `type` says, to a register of either width.
void emit_extension(Decoder *decoder, Register to, Register from, PtxType type);
// Sets a 32-bit register to the bits of `from` that start at `shift`.
void emit_field(Decoder *decoder, Register to, Register from, unsigned shift);
// Sets `to` to `word`, with `bits` bits at `shift` replaced by the low bits of `field`.
void emit_insertion(Decoder *decoder, Register to, Register word, Register field, unsigned shift,
                    unsigned bits);
void emit_pairing(Decoder *decoder, Register to, Register low, Register high);

#endif
