// PTX's types, state spaces and warp size.
#ifndef PTXRUN_PTX_PARSE_TYPES_H
#define PTXRUN_PTX_PARSE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WARP_SIZE = 32 };

typedef enum PtxClass {
    PTX_CLASS_NONE,
    PTX_CLASS_BITS,
    PTX_CLASS_UNSIGNED,
    PTX_CLASS_SIGNED,
    PTX_CLASS_FLOAT,
    PTX_CLASS_PREDICATE,
    PTX_CLASS_OPAQUE, // a texture, sampler or surface reference
} PtxClass;

// Enumerator, name, bits in all, packed elements, class. The floats come after all integers.
#define PTX_TYPES(X)                                                                               \
    X(PRED, "pred", 1, 1, PREDICATE)                                                               \
    X(B1, "b1", 1, 1, BITS)                                                                        \
    X(B8, "b8", 8, 1, BITS)                                                                        \
    X(B16, "b16", 16, 1, BITS)                                                                     \
    X(B32, "b32", 32, 1, BITS)                                                                     \
    X(B64, "b64", 64, 1, BITS)                                                                     \
    X(B128, "b128", 128, 1, BITS)                                                                  \
    X(B1024, "b1024", 1024, 1, BITS)                                                               \
    X(U2, "u2", 2, 1, UNSIGNED)                                                                    \
    X(U4, "u4", 4, 1, UNSIGNED)                                                                    \
    X(U8, "u8", 8, 1, UNSIGNED)                                                                    \
    X(U16, "u16", 16, 1, UNSIGNED)                                                                 \
    X(U32, "u32", 32, 1, UNSIGNED)                                                                 \
    X(U64, "u64", 64, 1, UNSIGNED)                                                                 \
    X(U16X2, "u16x2", 32, 2, UNSIGNED)                                                             \
    X(S2, "s2", 2, 1, SIGNED)                                                                      \
    X(S4, "s4", 4, 1, SIGNED)                                                                      \
    X(S8, "s8", 8, 1, SIGNED)                                                                      \
    X(S16, "s16", 16, 1, SIGNED)                                                                   \
    X(S32, "s32", 32, 1, SIGNED)                                                                   \
    X(S64, "s64", 64, 1, SIGNED)                                                                   \
    X(S16X2, "s16x2", 32, 2, SIGNED)                                                               \
    X(F16, "f16", 16, 1, FLOAT)                                                                    \
    X(F16X2, "f16x2", 32, 2, FLOAT)                                                                \
    X(BF16, "bf16", 16, 1, FLOAT)                                                                  \
    X(BF16X2, "bf16x2", 32, 2, FLOAT)                                                              \
    X(TF32, "tf32", 32, 1, FLOAT)                                                                  \
    X(F32, "f32", 32, 1, FLOAT)                                                                    \
    X(F32X2, "f32x2", 64, 2, FLOAT)                                                                \
    X(F64, "f64", 64, 1, FLOAT)                                                                    \
    X(E4M3, "e4m3", 8, 1, FLOAT)                                                                   \
    X(E4M3X2, "e4m3x2", 16, 2, FLOAT)                                                              \
    X(E5M2, "e5m2", 8, 1, FLOAT)                                                                   \
    X(E5M2X2, "e5m2x2", 16, 2, FLOAT)                                                              \
    X(E4M3X4, "e4m3x4", 32, 4, FLOAT)                                                              \
    X(E5M2X4, "e5m2x4", 32, 4, FLOAT)                                                              \
    X(E2M3, "e2m3", 8, 1, FLOAT)                                                                   \
    X(E2M3X2, "e2m3x2", 16, 2, FLOAT)                                                              \
    X(E2M3X4, "e2m3x4", 32, 4, FLOAT)                                                              \
    X(E3M2, "e3m2", 8, 1, FLOAT)                                                                   \
    X(E3M2X2, "e3m2x2", 16, 2, FLOAT)                                                              \
    X(E3M2X4, "e3m2x4", 32, 4, FLOAT)                                                              \
    X(E2M1, "e2m1", 4, 1, FLOAT)                                                                   \
    X(E2M1X2, "e2m1x2", 8, 2, FLOAT)                                                               \
    X(E2M1X4, "e2m1x4", 16, 4, FLOAT)                                                              \
    X(UE8M0, "ue8m0", 8, 1, FLOAT)                                                                 \
    X(UE8M0X2, "ue8m0x2", 16, 2, FLOAT)                                                            \
    X(UE4M3, "ue4m3", 8, 1, FLOAT)                                                                 \
    X(TEXREF, "texref", 64, 1, OPAQUE)                                                             \
    X(SAMPLERREF, "samplerref", 64, 1, OPAQUE)                                                     \
    X(SURFREF, "surfref", 64, 1, OPAQUE)

typedef enum PtxType {
    PTX_NO_TYPE,
#define X(id, name, bits, elements, class) PTX_##id,
    PTX_TYPES(X)
#undef X
        PTX_TYPE_COUNT,
} PtxType;

typedef struct PtxTypeInfo {
    const char *name; // without the dot
    unsigned bits;
    unsigned size; // bytes, rounded up
    unsigned elements;
    PtxClass kind;
} PtxTypeInfo;

const PtxTypeInfo *ptx_type_info(PtxType type);
// By its name without the dot; PTX_NO_TYPE for any other word.
PtxType ptx_type_find(const char *name);
PtxType ptx_type_find_slice(const char *name, size_t length);
// Whether a variable can have it; the others, such as .bf16, are for instructions alone.
bool ptx_type_is_fundamental(PtxType type);

typedef enum PtxSpace {
    PTX_GENERIC, // no space is named
    PTX_REG,
    PTX_GLOBAL, // from here to PTX_PARAM, those that a generic address can point into
    PTX_CONST,
    PTX_SHARED,
    PTX_LOCAL,
    PTX_PARAM,
    PTX_TEX,
    PTX_SPACE_COUNT,
} PtxSpace;

// "global", ...
const char *ptx_space_name(PtxSpace space);
// By its name without the dot, ignoring a "::cta" suffix; PTX_GENERIC for any other word.
PtxSpace ptx_space_find(const char *name);
PtxSpace ptx_space_find_slice(const char *name, size_t length);

#endif
