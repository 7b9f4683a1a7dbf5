// The types that need no declaration: the lookup half of type.h.
#include <pthread.h>
#include <stdio.h>

#include "value/type.h"

enum { MOST_LANES = 4 };

// CUDA's vectors are STEM1 to STEM4; the half-precision ones come only in pairs.
static const struct {
    const char *stem;
    Scalar scalar;
    bool pair_only;
} VECTOR_FAMILIES[] = {
    {"char", SCALAR_I8, false},      {"uchar", SCALAR_U8, false},
    {"short", SCALAR_I16, false},    {"ushort", SCALAR_U16, false},
    {"int", SCALAR_I32, false},      {"uint", SCALAR_U32, false},
    {"longlong", SCALAR_I64, false}, {"ulonglong", SCALAR_U64, false},
    {"float", SCALAR_F32, false},    {"double", SCALAR_F64, false},
    {"half", SCALAR_F16, true},      {"bfloat16", SCALAR_BF16, true},
};

// A type's own name, then its other spellings.
static const char *const SPELLINGS[][12] = {
    {"i8", "char", "signed char", "int8_t"},
    {"u8", "unsigned char", "uchar", "uint8_t"},
    {"i16", "short", "short int", "signed short", "signed short int", "int16_t"},
    {"u16", "unsigned short", "unsigned short int", "ushort", "uint16_t"},
    {"i32", "int", "signed", "signed int", "int32_t"},
    {"u32", "unsigned", "unsigned int", "uint", "uint32_t"},
    {"i64", "long", "long int", "signed long", "signed long int", "long long", "long long int",
     "signed long long", "signed long long int"},
    {"i64", "int64_t", "ptrdiff_t", "ssize_t", "intptr_t"},
    {"u64", "unsigned long", "unsigned long int", "unsigned long long", "unsigned long long int",
     "ulong", "uint64_t", "size_t", "uintptr_t"},
    {"i128", "__int128", "signed __int128", "__int128_t"},
    {"u128", "unsigned __int128", "__uint128_t"},
    {"f16", "half", "__half"},
    {"bf16", "bfloat16", "nv_bfloat16", "__nv_bfloat16"},
    {"f32", "float"},
    {"f64", "double"},
    {"e4m3", "__nv_fp8_e4m3"},
    {"e5m2", "__nv_fp8_e5m2"},
    {"e2m1", "fp4"},
    {"half2", "__half2"},
    {"bfloat162", "nv_bfloat162", "__nv_bfloat162"},
    {"uint3", "dim3"},
    {"float2", "cuComplex", "cuFloatComplex"},
    {"double2", "cuDoubleComplex"},
    {"double4", "double4_16a"},
    {"longlong1", "long1"},
    {"longlong2", "long2"},
    {"longlong3", "long3"},
    {"longlong4", "long4", "long4_16a", "longlong4_16a"},
    {"longlong4_32a", "long4_32a"},
    {"ulonglong1", "ulong1"},
    {"ulonglong2", "ulong2"},
    {"ulonglong3", "ulong3"},
    {"ulonglong4", "ulong4", "ulong4_16a", "ulonglong4_16a"},
    {"ulonglong4_32a", "ulong4_32a"},
};

typedef struct BuiltinType {
    Type type;
    char name[24];
    Field fields[MOST_LANES];
    Leaf leaves[MOST_LANES];
} BuiltinType;

// The scalars come first, in the order of their enum.
static BuiltinType builtins[SCALAR_COUNT + COUNT_OF(VECTOR_FAMILIES) * (MOST_LANES + 1)];
static size_t builtin_count;
static pthread_once_t builtins_made = PTHREAD_ONCE_INIT;

static void add_scalar(Scalar scalar)
{
    const ScalarInfo *info = scalar_info(scalar);
    BuiltinType *builtin = &builtins[builtin_count++];
    builtin->leaves[0] = (Leaf){"", scalar, 0};
    builtin->type = (Type){info->name, info->size, info->size, NULL, 0, builtin->leaves, 1};
}

static void add_vector(size_t family, size_t lanes, const char *suffix, size_t most_alignment)
{
    static const char *const PATHS[MOST_LANES] = {".x", ".y", ".z", ".w"};
    Scalar scalar = VECTOR_FAMILIES[family].scalar;
    size_t size = scalar_info(scalar)->size;
    BuiltinType *builtin = &builtins[builtin_count++];
    snprintf(builtin->name, sizeof builtin->name, "%s%c%s", VECTOR_FAMILIES[family].stem,
             (char)('0' + lanes), suffix);
    for (size_t lane = 0; lane < lanes; lane++) {
        builtin->fields[lane] =
            (Field){PATHS[lane] + 1, &builtins[scalar].type, .offset = lane * size};
        builtin->leaves[lane] = (Leaf){PATHS[lane], scalar, lane * size};
    }
    size_t alignment = lanes == 3 ? size : MIN_OF(lanes * size, most_alignment);
    builtin->type = (Type){builtin->name, lanes * size,    alignment, builtin->fields,
                           lanes,         builtin->leaves, lanes};
}

static void make_builtins(void)
{
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++)
        add_scalar(scalar);
    for (size_t family = 0; family < COUNT_OF(VECTOR_FAMILIES); family++) {
        for (size_t lanes = 1; lanes <= MOST_LANES; lanes++) {
            if (lanes == 2 || !VECTOR_FAMILIES[family].pair_only)
                add_vector(family, lanes, "", 16);
        }
        if (scalar_info(VECTOR_FAMILIES[family].scalar)->size == 8)
            add_vector(family, MOST_LANES, "_32a", 32);
    }
}

const Type *type_of_scalar(Scalar scalar)
{
    pthread_once(&builtins_made, make_builtins);
    return &builtins[scalar].type;
}

static const char *own_name(const char *name)
{
    for (size_t row = 0; row < COUNT_OF(SPELLINGS); row++) {
        for (const char *const *spelling = SPELLINGS[row] + 1; *spelling; spelling++) {
            if (string_equals(*spelling, name))
                return SPELLINGS[row][0];
        }
    }
    return name;
}

const Type *type_find_builtin(const char *name)
{
    pthread_once(&builtins_made, make_builtins);
    name = own_name(name);
    for (size_t i = 0; i < builtin_count; i++) {
        if (string_equals(builtins[i].type.name, name))
            return &builtins[i].type;
    }
    return NULL;
}

void type_offer_builtins(Suggestion *suggestion)
{
    pthread_once(&builtins_made, make_builtins);
    for (size_t i = 0; i < builtin_count; i++)
        suggestion_offer(suggestion, builtins[i].type.name);
    for (size_t row = 0; row < COUNT_OF(SPELLINGS); row++) {
        for (const char *const *spelling = SPELLINGS[row] + 1; *spelling; spelling++)
            suggestion_offer(suggestion, *spelling);
    }
}
