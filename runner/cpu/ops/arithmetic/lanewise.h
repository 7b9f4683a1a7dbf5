// Defining and emitting instructions whose result in each lane depends on that lane alone. Common
// forms get a vector handler for each type. The others get one scalar function for all types, which
// reads what it needs from the instruction's mode.
#ifndef PTXRUN_CPU_OPS_ARITHMETIC_LANEWISE_H
#define PTXRUN_CPU_OPS_ARITHMETIC_LANEWISE_H

#include "cpu/numeric/ieee.h"
#include "cpu/ops/opcodes.h"

// Instruction.mode starts with the bits of ieee.h. An opcode that does not round may keep a choice
// of its own in MODE_VARIANT.
enum {
    MODE_WHOLE = 1 << 8, // .rni and its like
    MODE_NAN = 1 << 9,
    MODE_XORSIGN = 1 << 10,
    MODE_HIGH = 1 << 11,
    // These are filled in by emit_scalar.
    MODE_SOURCE_TYPE_SHIFT = 12,
    MODE_RESULT_TYPE_SHIFT = 18,
    MODE_SOURCE_COUNT_SHIFT = 24,
    MODE_WIDE_SOURCES_SHIFT = 27,
};

// `flag` if the statement has the modifier, else 0.
uint32_t take_flag(Decoder *decoder, const char *name, uint32_t flag);
// .rn, .rz, .rm or .rp as a Rounding; `fallback` if there is none.
int take_rounding(Decoder *decoder, int fallback);

// Emits `d, a, b, ...` with all operands of one type.
void emit_uniform(Decoder *decoder, Handler handler, uint32_t mode, PtxType type, unsigned sources);

enum { MOST_SOURCES = 4 };

typedef struct Signature {
    PtxType result;
    PtxType sources[MOST_SOURCES]; // up to the first PTX_NO_TYPE
} Signature;

Signature uniform_signature(PtxType type, unsigned sources);
void emit_typed(Decoder *decoder, Handler handler, uint32_t mode, Signature signature);
// For a handler defined by SCALAR.
void emit_scalar(Decoder *decoder, Handler handler, uint32_t mode, Signature signature);

// Signed, unsigned or untyped, of 16 to 64 bits.
bool is_integer_type(PtxType type);
// 0 to 5 for u16, s16, u32, s32, u64 and s64, for which `type` must be one of the above.
unsigned integer_type_index(PtxType type);

// Vector handlers

// What a register of each type holds, and the value that this stands for.
typedef LaneU32 StoredU8, StoredS8, StoredU16, StoredS16, StoredU32;
typedef LaneS32 StoredS32;
typedef LaneU64 StoredU64;
typedef LaneS64 StoredS64;
typedef LaneF32 StoredF32;
typedef LaneF64 StoredF64;
typedef uint8_t ValueU8;
typedef int8_t ValueS8;
typedef uint16_t ValueU16;
typedef int16_t ValueS16;
typedef uint32_t ValueU32;
typedef int32_t ValueS32;
typedef uint64_t ValueU64;
typedef int64_t ValueS64;
typedef float ValueF32;
typedef double ValueF64;

// Each defines a handler from its result type, its source types and an expression of a, b, c and
// `mode`, which must be safe on any bits: VECTOR2(add_32, U32, U32, U32, a + b).
#define VECTOR1(name, D, A, ...) VECTOR_HANDLER(name, D, A, A, A, 1, 1, __VA_ARGS__)
#define VECTOR2(name, D, A, B, ...) VECTOR_HANDLER(name, D, A, B, B, 2, 2, __VA_ARGS__)
#define VECTOR3(name, D, A, B, C, ...) VECTOR_HANDLER(name, D, A, B, C, 2, 3, __VA_ARGS__)

#define VECTOR_HANDLER(name, D, A, B, C, second, third, ...)                                       \
    LANE_FUNCTION Stored##D name##_lane(Value##A a, Value##B b, Value##C c, uint32_t mode)         \
    {                                                                                              \
        (void)b, (void)c, (void)mode;                                                              \
        return (Stored##D)(__VA_ARGS__);                                                           \
    }                                                                                              \
    VECTORIZED HANDLER(name)                                                                       \
    {                                                                                              \
        const Stored##A *a = OPERAND(1);                                                           \
        const Stored##B *b = OPERAND(second);                                                      \
        const Stored##C *c = OPERAND(third);                                                       \
        uint32_t mode = instruction->mode;                                                         \
        SET_RESULT(Stored##D,                                                                      \
                   name##_lane((Value##A)a[lane], (Value##B)b[lane], (Value##C)c[lane], mode));    \
    }

// Runs a handler with the host's arithmetic rounding as the instruction's mode says.
void run_rounded(Warp *warp, const Instruction *instruction, Lanes lanes, Handler handler);

// Defines name_rounded, which does that for the handler `name`.
#define ROUNDED(name)                                                                              \
    HANDLER(name##_rounded)                                                                        \
    {                                                                                              \
        run_rounded(warp, instruction, lanes, name);                                               \
    }

// Scalar handlers

// The sources in one lane, each extended to 64 bits as the first one's type says.
typedef struct Sources {
    uint64_t a, b, c, d;
    uint32_t mode;
    PtxType type; // of the first source, as are `bits` and `is_signed`
    unsigned bits;
    bool is_signed;
    PtxType result_type;
} Sources;

void run_scalar(Warp *warp, const Instruction *instruction, Lanes lanes,
                uint64_t (*function)(const Sources *));

// Starts a function of `in`, and defines the handler `name` that applies it to each lane.
#define SCALAR(name)                                                                               \
    static uint64_t name##_lane(const Sources *in);                                                \
    HANDLER(name)                                                                                  \
    {                                                                                              \
        run_scalar(warp, instruction, lanes, name##_lane);                                         \
    }                                                                                              \
    static uint64_t name##_lane(const Sources *in)

// One lane of a register of that many bits.
static inline uint64_t read_lane(const void *operand, unsigned lane, unsigned bits)
{
    return bits == 64 ? ((const LaneU64 *)operand)[lane] : ((const LaneU32 *)operand)[lane];
}

static inline void write_lane(void *operand, unsigned lane, unsigned bits, uint64_t value)
{
    if (bits == 64)
        ((LaneU64 *)operand)[lane] = value;
    else
        ((LaneU32 *)operand)[lane] = (uint32_t)value;
}

#endif
