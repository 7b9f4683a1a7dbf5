// What an opcode's decoder uses to turn one PTX statement into instructions:
//
//     void decode_add(Decoder *decoder)
//     {
//         bool saturate = take_modifier(decoder, "sat");
//         DataType type = take_type(decoder);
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
#ifndef PTXRUN_CPU_DECODER_H
#define PTXRUN_CPU_DECODER_H

#include "base/memory.h"
#include "cpu/instruction.h"

typedef struct Decoder Decoder;

// Enumerator, spelling, bits, class.
#define DATA_TYPES(X)                                                                              \
    X(PRED, "pred", 1, PREDICATE)                                                                  \
    X(B8, "b8", 8, BITS)                                                                           \
    X(B16, "b16", 16, BITS)                                                                        \
    X(B32, "b32", 32, BITS)                                                                        \
    X(B64, "b64", 64, BITS)                                                                        \
    X(B128, "b128", 128, BITS)                                                                     \
    X(U8, "u8", 8, UNSIGNED)                                                                       \
    X(U16, "u16", 16, UNSIGNED)                                                                    \
    X(U32, "u32", 32, UNSIGNED)                                                                    \
    X(U64, "u64", 64, UNSIGNED)                                                                    \
    X(S8, "s8", 8, SIGNED)                                                                         \
    X(S16, "s16", 16, SIGNED)                                                                      \
    X(S32, "s32", 32, SIGNED)                                                                      \
    X(S64, "s64", 64, SIGNED)                                                                      \
    X(F16, "f16", 16, FLOAT)                                                                       \
    X(BF16, "bf16", 16, FLOAT)                                                                     \
    X(TF32, "tf32", 32, FLOAT)                                                                     \
    X(F32, "f32", 32, FLOAT)                                                                       \
    X(F64, "f64", 64, FLOAT)                                                                       \
    X(U16X2, "u16x2", 32, PACKED)                                                                  \
    X(S16X2, "s16x2", 32, PACKED)                                                                  \
    X(F16X2, "f16x2", 32, PACKED)                                                                  \
    X(BF16X2, "bf16x2", 32, PACKED)                                                                \
    X(E4M3X2, "e4m3x2", 16, PACKED)                                                                \
    X(E5M2X2, "e5m2x2", 16, PACKED)

typedef enum DataType {
    TYPE_NONE,
#define X(name, spelling, bits, class) TYPE_##name,
    DATA_TYPES(X)
#undef X
        TYPE_COUNT
} DataType;

typedef enum TypeClass {
    CLASS_NONE,
    CLASS_PREDICATE,
    CLASS_BITS,
    CLASS_UNSIGNED,
    CLASS_SIGNED,
    CLASS_FLOAT,
    CLASS_PACKED,
} TypeClass;

unsigned data_bits(DataType type);
TypeClass data_class(DataType type);

// The statement

// "add" for add.rn.f32: for a decoder that serves several opcodes.
const char *decoder_opcode(const Decoder *decoder);
// 90 for `.target sm_90a`.
unsigned decoder_target(const Decoder *decoder);

// Modifiers, written without the dot. Each call takes the leftmost match that is still there.

bool take_modifier(Decoder *decoder, const char *name);
// The position in `names`, which are separated by spaces ("rn rz rm rp"), or -1 if none is there.
int take_choice(Decoder *decoder, const char *names);
// TYPE_NONE if there is none.
DataType take_type(Decoder *decoder);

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

void add_source(Decoder *decoder, unsigned index, DataType type);
void add_result(Decoder *decoder, unsigned index, DataType type);
// One register of {a, b, ...} or a|b. Part 0 of a plain operand is the operand.
void add_source_part(Decoder *decoder, unsigned index, unsigned part, DataType type);
void add_result_part(Decoder *decoder, unsigned index, unsigned part, DataType type);
// For ld, st and cvt: lets the statement's registers be wider than the type. Sources are then
// truncated, and results extended (by their sign for signed types), with no help from the handler.
void allow_wide_registers(Decoder *decoder);

// A source with the same bits in every lane.
void add_constant(Decoder *decoder, uint64_t bits, DataType type);
// The carry flag, to read or write or both: a 32-bit register that holds 0 or 1.
void add_carry(Decoder *decoder);

// A register for passing a value between the instructions of one statement.
typedef struct Temporary {
    uint32_t id;
} Temporary;
Temporary add_temporary_result(Decoder *decoder, DataType type);
void add_temporary_source(Decoder *decoder, Temporary temporary);

// Memory

typedef enum Space {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_CONST,
    SPACE_PARAM,
} Space;

// SPACE_GENERIC if no modifier names one.
Space take_space(Decoder *decoder);
// `[base + offset]`, as one 64-bit source that holds each lane's address in `space`.
void add_address(Decoder *decoder, unsigned index, Space space);

// Finishing

// For .sync.aligned, before any operand is added: the statement waits for all lanes of the warp
// that have not exited, and they execute it together.
void wait_for_warp(Decoder *decoder);

// Makes an instruction of the operands added since the last. A statement may emit several; mind
// that a result may be the same register as a source. A NULL handler means unsupported.
void emit(Decoder *decoder, Handler handler, uint32_t mode);

// Valid PTX that this device lacks (exit 4), and faulty PTX (exit 2). Both name the statement and
// its line; the text says what is wrong with it.
void reject_unsupported(Decoder *decoder);
void reject_invalid(Decoder *decoder, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
