// A decoded instruction, and the registers that its handler works on. One call of a handler
// executes the instruction for a whole warp.
#ifndef PTXRUN_CPU_MACHINE_INSTRUCTION_H
#define PTXRUN_CPU_MACHINE_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vectorized.h"
#include "ptx/parse/types.h"

// A set of a warp's threads: bit n is lane n.
typedef uint32_t Lanes;
#define ALL_LANES UINT32_MAX

// Declares `lane` and visits the members of a set in rising order.
#define FOR_EACH_LANE(lane, lanes)                                                                 \
    for (Lanes lane##_left = (lanes), (lane) = 0;                                                  \
         lane##_left && ((lane) = (Lanes)__builtin_ctz(lane##_left), true);                        \
         lane##_left &= lane##_left - 1)

// A warp's register file. A register holds its 32 lanes side by side, aligned to 64 bytes:
// - up to 32 bits: uint32_t[32]. An 8- or 16-bit value lies in the low bits, and the others are
//   arbitrary, so readers truncate and writers need not;
// - 64 bits: uint64_t[32];
// - a predicate: one Lanes.
// Immediates and special registers are registers too. Two operands are either the same register or
// do not overlap. Lanes that are not executing hold arbitrary bits.
typedef struct Warp Warp;

// The byte offset of a register in that file.
typedef uint32_t Slot;

typedef struct Instruction Instruction;

// `lanes` are those that execute, the guard applied; there is at least one.
typedef void (*Handler)(Warp *warp, const Instruction *instruction, Lanes lanes);

// A wgmma has up to 128 accumulators.
enum { INLINE_OPERANDS = 6, MOST_OPERANDS = 160 };

struct Instruction {
    Handler run;
    Slot guard;
    Lanes guard_flip; // all ones under @!p
    Lanes spare;      // lanes in which nothing reads the old value of operand 0
    uint32_t mode;    // the handler's own: rounding, sizes, flags
    Slot operands[INLINE_OPERANDS];
    const Slot *more_operands;
    const struct Origin *origin; // where it stands in the PTX
};

static inline void *slot_at(Warp *warp, Slot slot)
{
    return (char *)warp + slot;
}

// Operands count from 0, in the order in which the decoder added them.
static inline void *operand_at(Warp *warp, const Instruction *instruction, unsigned index)
{
    return slot_at(warp, index < INLINE_OPERANDS
                             ? instruction->operands[index]
                             : instruction->more_operands[index - INLINE_OPERANDS]);
}

// Copy the given lanes of a register and leave the others.
void blend32(void *to, const void *from, Lanes lanes);
void blend64(void *to, const void *from, Lanes lanes);

static inline void blend_predicate(void *to, Lanes from, Lanes lanes)
{
    Lanes *predicate = to;
    *predicate = (*predicate & ~lanes) | (from & lanes);
}

// Element types for pointers into the register file, where one register is read as several types.
typedef uint32_t __attribute__((may_alias)) LaneU32;
typedef int32_t __attribute__((may_alias)) LaneS32;
typedef float __attribute__((may_alias)) LaneF32;
typedef uint64_t __attribute__((may_alias)) LaneU64;
typedef int64_t __attribute__((may_alias)) LaneS64;
typedef double __attribute__((may_alias)) LaneF64;

// Stands before a loop over lanes, whose result may be the same register as a source.
#ifdef __clang__
// Under a sanitizer such a loop stays scalar, which is no fault.
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT_LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 8")
#endif

// Starts the definition of a handler. The macros below use its parameters.
#define HANDLER(name) static void name(Warp *warp, const Instruction *instruction, Lanes lanes)

// An operand as an array of 32: `const LaneF32 *a = OPERAND(1);`.
#define OPERAND(index) operand_at(warp, instruction, index)
#define PREDICATE(index) (*(const LaneU32 *)OPERAND(index))

// Sets operand 0, an array of `Element`, to an expression of `lane`. The expression is evaluated in
// all 32 lanes so that it vectorises: it must be safe on any bits, and read only its own lane.
//
//     VECTORIZED HANDLER(add_u32)
//     {
//         const LaneU32 *a = OPERAND(1), *b = OPERAND(2);
//         SET_RESULT(LaneU32, a[lane] + b[lane]);
//     }
//
// A slow instruction uses FOR_EACH_LANE and writes its result in place instead.
#define SET_RESULT(Element, ...)                                                                   \
    do {                                                                                           \
        _Alignas(32) Element partial_[WARP_SIZE];                                                  \
        bool whole_ = (lanes | instruction->spare) == ALL_LANES;                                   \
        __typeof__(&partial_[0]) out_ = whole_ ? OPERAND(0) : (void *)partial_;                    \
        INDEPENDENT_LANES                                                                          \
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)                                          \
            out_[lane] = (__VA_ARGS__);                                                            \
        if (!whole_)                                                                               \
            (sizeof(Element) == 8 ? blend64 : blend32)(OPERAND(0), partial_, lanes);               \
    } while (0)

// LANE_BITS[n] is 1 << n: a table vectorises where a shift by the loop's counter may not.
extern const uint32_t LANE_BITS[WARP_SIZE];

// Sets operand 0, a predicate, to a condition on `lane`, likewise.
#define SET_PREDICATE(...)                                                                         \
    do {                                                                                           \
        Lanes holds_ = 0;                                                                          \
        INDEPENDENT_LANES                                                                          \
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)                                          \
            holds_ |= LANE_BITS[lane] & -(Lanes)(__VA_ARGS__);                                     \
        blend_predicate(OPERAND(0), holds_, lanes);                                                \
    } while (0)

#endif
