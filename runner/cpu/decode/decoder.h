// What an opcode's decoder uses to turn one PTX statement into instructions:
//
//     void decode_add(Decoder *decoder)
//     {
//         bool saturate = take_modifier(decoder, "sat");
//         PtxType type = take_type(decoder);
//         ...
//         add_result(decoder, 0, type);
//         add_source(decoder, 1, type);
//         add_source(decoder, 2, type);
//         emit(decoder, add_u32, 0);
//     }
//
// The first failure is kept and later calls do no harm, so a decoder need not check each. After it
// returns, a modifier that it did not take makes the statement unsupported, as does emitting
// nothing, and an operand that it did not use makes it invalid. The guard is applied by the caller.
#ifndef PTXRUN_CPU_DECODE_DECODER_H
#define PTXRUN_CPU_DECODE_DECODER_H

#include "base/memory.h"
#include "cpu/machine/instruction.h"
#include "ptx/parse/effect.h"

typedef struct Decoder Decoder;

unsigned data_bits(PtxType type);
// Two values in one register, as f16x2.
bool is_pair_type(PtxType type);
// PTX_CLASS_NONE for a pair.
PtxClass scalar_class(PtxType type);

// The statement

const PtxInstruction *decoder_instruction(const Decoder *decoder);
PtxOpcode decoder_op(const Decoder *decoder);

// Modifiers, written without the dot. Each call takes the leftmost match that is still there.

bool take_modifier(Decoder *decoder, const char *name);
// Takes those that are part of the opcode's name, as .async and .bulk are of cp.async.bulk.
void take_opcode_words(Decoder *decoder);
// The position in `names`, which are separated by spaces ("rn rz rm rp"), or -1 if none is there.
int take_choice(Decoder *decoder, const char *names);
// PTX_NO_TYPE if there is none. The types that only matrices have, such as u4, are left.
PtxType take_type(Decoder *decoder);

// Operands. `index` counts the statement's operands from 0. Each add_ call appends to the operands
// of the next instruction to be emitted. A register must have the type's size; an immediate is
// converted to the type; `!p` is negated; `_` is a register that nothing reads.

unsigned operand_count(const Decoder *decoder);
// How many registers the operand has: n for {a, b, ...}, 2 for a|b, otherwise 1.
unsigned operand_parts(const Decoder *decoder, unsigned index);
// Whether it is an integer literal, such as lop3's table. If so, it counts as used.
bool operand_literal(Decoder *decoder, unsigned index, uint64_t *value);

// For video instructions: what follows the dot of `r.b0`, or NULL; and the sign of `-r`. Once asked
// for, these are no longer part of the statement's operands.
const char *take_selector(Decoder *decoder, unsigned index);
bool take_minus(Decoder *decoder, unsigned index);

void add_source(Decoder *decoder, unsigned index, PtxType type);
void add_result(Decoder *decoder, unsigned index, PtxType type);
// One register of {a, b, ...} or a|b. Part 0 of a plain operand is the operand.
void add_source_part(Decoder *decoder, unsigned index, unsigned part, PtxType type);
void add_result_part(Decoder *decoder, unsigned index, unsigned part, PtxType type);
// For ld, st and cvt: lets the statement's registers be wider than the type. Sources are then
// truncated, and results extended (by their sign for signed types), with no help from the handler.
void allow_wide_registers(Decoder *decoder);

// A source with the same bits in every lane.
void add_constant(Decoder *decoder, uint64_t bits, PtxType type);
// The carry flag, to read or write or both: a 32-bit register that holds 0 or 1.
void add_carry(Decoder *decoder);

// A register for passing a value between the instructions of one statement.
typedef struct Temporary {
    uint32_t id;
} Temporary;
Temporary add_temporary_result(Decoder *decoder, PtxType type);
void add_temporary_source(Decoder *decoder, Temporary temporary);

// Memory

// PTX_GENERIC if no modifier names one.
PtxSpace take_space(Decoder *decoder);
// `[base + offset]`, as one 64-bit source that holds each lane's address in `space`.
void add_address(Decoder *decoder, unsigned index, PtxSpace space);
// For `[a, {x, y}]`: how many values stand in the brackets, and one of them as a source.
unsigned address_parts(const Decoder *decoder, unsigned index);
void add_address_part(Decoder *decoder, unsigned index, unsigned part, PtxType type);

// Finishing

// For .sync.aligned, before any operand is added: the statement waits for all lanes of the warp
// that have not exited, and they execute it together.
void wait_for_warp(Decoder *decoder);

// Makes an instruction of the operands added since the last. A statement may emit several; mind
// that a result may be the same register as a source. A NULL handler means unsupported.
void emit(Decoder *decoder, Handler handler, uint32_t mode);

// In place of `emit`, for an instruction of a whole warpgroup. Its four warps meet, and the handler
// runs once, for all lanes of the first; warpgroup_member gives the others.
void emit_for_warpgroup(Decoder *decoder, Handler handler, uint32_t mode);

// Valid PTX that this device lacks (exit 4), and faulty PTX (exit 2). Both name the statement and
// its line; the text says what is wrong with it.
void reject_unsupported(Decoder *decoder);
void reject_invalid(Decoder *decoder, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
