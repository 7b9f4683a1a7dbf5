// NVRTC has the C library's device functions built in, but none of its headers, types or macros.
#include "compile/headers.h"

#include <string.h>

// What the compiler's messages call them all.
#define STAND_IN_NAME "ptxrun's C library"

// The 64-bit types are `long long`, as in the toolkit's own headers under NVRTC.
static const char INTEGERS[] =
    "#define PTXRUN_INTEGERS \\\n"
    "  typedef signed char int8_t; typedef unsigned char uint8_t; \\\n"
    "  typedef short int16_t; typedef unsigned short uint16_t; \\\n"
    "  typedef int int32_t; typedef unsigned uint32_t; \\\n"
    "  typedef long long int64_t, intptr_t, intmax_t; \\\n"
    "  typedef unsigned long long uint64_t, uintptr_t, uintmax_t; \\\n"
    "  typedef int8_t int_least8_t, int_fast8_t; typedef uint8_t uint_least8_t, uint_fast8_t; \\\n"
    "  typedef int16_t int_least16_t; typedef uint16_t uint_least16_t; \\\n"
    "  typedef int32_t int_least32_t; typedef uint32_t uint_least32_t; \\\n"
    "  typedef int64_t int_least64_t, int_fast64_t; typedef uint64_t uint_least64_t, "
    "uint_fast64_t;\n"
    "PTXRUN_INTEGERS\n"
    "namespace std { PTXRUN_INTEGERS }\n"
    "#ifndef INT8_MAX\n"
    "#define INT8_MAX 127\n#define INT8_MIN (-128)\n#define UINT8_MAX 255\n"
    "#define INT16_MAX 32767\n#define INT16_MIN (-32768)\n#define UINT16_MAX 65535\n"
    "#define INT32_MAX 2147483647\n#define INT32_MIN (-INT32_MAX - 1)\n"
    "#define UINT32_MAX 4294967295U\n"
    "#define INT64_MAX 9223372036854775807LL\n#define INT64_MIN (-INT64_MAX - 1)\n"
    "#define UINT64_MAX 18446744073709551615ULL\n#define SIZE_MAX UINT64_MAX\n"
    "#define INTPTR_MAX INT64_MAX\n#define INTPTR_MIN INT64_MIN\n#define UINTPTR_MAX UINT64_MAX\n"
    "#define PTRDIFF_MAX INT64_MAX\n#define PTRDIFF_MIN INT64_MIN\n"
    "#define INT8_C(x) x\n#define UINT8_C(x) x\n#define INT16_C(x) x\n#define UINT16_C(x) x\n"
    "#define INT32_C(x) x\n#define UINT32_C(x) x##U\n"
    "#define INT64_C(x) x##LL\n#define UINT64_C(x) x##ULL\n"
    "#endif\n";

static const char FLOAT_LIMITS[] =
    "#ifndef FLT_MAX\n"
    "#define FLT_MAX 3.40282346638528859812e+38F\n#define FLT_MIN 1.17549435082228750797e-38F\n"
    "#define FLT_EPSILON 1.1920928955078125e-7F\n#define FLT_MANT_DIG 24\n"
    "#define DBL_MAX 1.79769313486231570815e+308\n#define DBL_MIN 2.22507385850720138309e-308\n"
    "#define DBL_EPSILON 2.22044604925031308085e-16\n#define DBL_MANT_DIG 53\n"
    "#define FLT_RADIX 2\n#define FLT_DIG 6\n#define DBL_DIG 15\n"
    "#define FLT_MAX_EXP 128\n#define FLT_MIN_EXP (-125)\n"
    "#define DBL_MAX_EXP 1024\n#define DBL_MIN_EXP (-1021)\n"
    "#endif\n";

static const char IMPLICIT[] =
    "#define CHAR_BIT 8\n#define SCHAR_MAX 127\n#define SCHAR_MIN (-128)\n#define UCHAR_MAX 255\n"
    "#define CHAR_MAX 127\n#define CHAR_MIN (-128)\n"
    "#define offsetof(type, member) ((size_t)&((type *)0)->member)\n"
    "#define SHRT_MAX 32767\n#define SHRT_MIN (-32768)\n#define USHRT_MAX 65535\n"
    "#define INT_MAX 2147483647\n#define INT_MIN (-INT_MAX - 1)\n#define UINT_MAX 4294967295U\n"
    "#define LONG_MAX 9223372036854775807L\n#define LONG_MIN (-LONG_MAX - 1)\n"
    "#define ULONG_MAX 18446744073709551615UL\n"
    "#define LLONG_MAX 9223372036854775807LL\n#define LLONG_MIN (-LLONG_MAX - 1)\n"
    "#define ULLONG_MAX 18446744073709551615ULL\n"
    "#if __CUDACC_VER_MAJOR__ >= 13\n"
    "#define INFINITY __builtin_bit_cast(float, 0x7F800000)\n"
    "#define NAN __builtin_bit_cast(float, 0x7FC00000)\n"
    "#else\n"
    "#define INFINITY (1.0f / 0.0f)\n#define NAN __int_as_float(0x7FC00000)\n"
    "#endif\n"
    "#define HUGE_VALF INFINITY\n#define HUGE_VAL ((double)INFINITY)\n"
    "#define M_E 2.7182818284590452354\n#define M_LOG2E 1.4426950408889634074\n"
    "#define M_LOG10E 0.43429448190325182765\n#define M_LN2 0.69314718055994530942\n"
    "#define M_LN10 2.30258509299404568402\n#define M_PI 3.14159265358979323846\n"
    "#define M_PI_2 1.57079632679489661923\n#define M_PI_4 0.78539816339744830962\n"
    "#define M_1_PI 0.31830988618379067154\n#define M_2_PI 0.63661977236758134308\n"
    "#define M_2_SQRTPI 1.12837916709551257390\n#define M_SQRT2 1.41421356237309504880\n"
    "#define M_SQRT1_2 0.70710678118654752440\n"
    "typedef unsigned uint; typedef unsigned short ushort; typedef unsigned long ulong;\n";

static const char STD_NAMES[] =
    "namespace std {\n"
    "using ::size_t; using ::ptrdiff_t; using ::printf; using ::malloc; using ::free;\n"
    "using ::memcpy; using ::memset; using ::abs; using ::fabs; using ::sqrt; using ::cbrt;\n"
    "using ::exp; using ::exp2; using ::expm1; using ::log; using ::log2; using ::log10;\n"
    "using ::log1p; using ::pow; using ::sin; using ::cos; using ::tan; using ::asin;\n"
    "using ::acos; using ::atan; using ::atan2; using ::sinh; using ::cosh; using ::tanh;\n"
    "using ::erf; using ::erfc; using ::floor; using ::ceil; using ::round; using ::trunc;\n"
    "using ::rint; using ::fmod; using ::fmin; using ::fmax; using ::fma; using ::hypot;\n"
    "using ::copysign; using ::isnan; using ::isinf; using ::isfinite; using ::signbit;\n"
    "}\n";

static const char ALGORITHMS[] =
    "namespace std {\n"
    "template <class T> __device__ constexpr const T &min(const T &a, const T &b)\n"
    "{ return b < a ? b : a; }\n"
    "template <class T> __device__ constexpr const T &max(const T &a, const T &b)\n"
    "{ return a < b ? b : a; }\n"
    "template <class T> __device__ constexpr const T &clamp(const T &x, const T &lo, const T &hi)\n"
    "{ return x < lo ? lo : hi < x ? hi : x; }\n"
    "}\n";

// Headers of the C++ library that libcu++ has too. Names are taken one by one, since with all of
// cuda::std in std, `using namespace std` would make abs and sqrt ambiguous.
#define FROM_LIBCUXX(header, names) "#include <cuda/std/" header ">\nnamespace std {\n" names "}\n"
#define USE(name) "using ::cuda::std::" #name ";\n"
#define USE_V(name) USE(name) "#if __cplusplus >= 201703L\n" USE(name##_v) "#endif\n"
#define USE_T(name) USE(name) USE(name##_t)

// clang-format off
static const char ARRAY[] = FROM_LIBCUXX("array", USE(array) USE(get));
static const char LIMITS[] = FROM_LIBCUXX("limits", USE(numeric_limits));
static const char TUPLE[] = FROM_LIBCUXX("tuple", USE(tuple) USE(make_tuple) USE(tie) USE(get));
static const char UTILITY[] = FROM_LIBCUXX("utility",
    USE(move) USE(forward) USE(swap) USE(declval) USE(pair) USE(make_pair)
    USE(integer_sequence) USE(make_integer_sequence) USE(index_sequence) USE(make_index_sequence));
static const char TYPE_TRAITS[] = FROM_LIBCUXX("type_traits",
    USE(integral_constant) USE(bool_constant) USE(true_type) USE(false_type) USE(void_t)
    USE_V(is_same) USE_V(is_void) USE_V(is_integral) USE_V(is_floating_point) USE_V(is_arithmetic)
    USE_V(is_signed) USE_V(is_unsigned) USE_V(is_pointer) USE_V(is_reference) USE_V(is_const)
    USE_V(is_enum) USE_V(is_base_of) USE_V(is_convertible) USE_V(is_trivially_copyable)
    USE_T(enable_if) USE_T(conditional) USE_T(decay) USE_T(common_type) USE_T(underlying_type)
    USE_T(make_signed) USE_T(make_unsigned) USE_T(remove_cv) USE_T(remove_const)
    USE_T(remove_reference) USE_T(remove_pointer));
// clang-format on

// The real cuda.h declares host functions, which NVRTC refuses. This is all that kernels use of it.
static const char DRIVER_TYPES[] =
    "#include <stdint.h>\n"
    "#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)\n"
    "typedef struct CUtensorMap_st {\n"
    "  alignas(__CUDACC_VER_MAJOR__ >= 13 ? 128 : 64) unsigned long long opaque[16];\n"
    "} CUtensorMap;\n";

static const struct {
    const char *text;
    const char *names[10];
} STAND_INS[] = {
    {IMPLICIT, {IMPLICIT_HEADER}},
    {INTEGERS, {"stdint.h", "cstdint", "inttypes.h", "cinttypes"}},
    {DRIVER_TYPES, {"cuda.h"}},
    {FLOAT_LIMITS, {"float.h", "cfloat"}},
    {STD_NAMES, {"cmath", "cstdio", "cstdlib", "cstring", "cstddef"}},
    {ALGORITHMS, {"algorithm"}},
    {ARRAY, {"array"}},
    {LIMITS, {"limits"}},
    {TUPLE, {"tuple"}},
    {TYPE_TRAITS, {"type_traits"}},
    {UTILITY, {"utility"}},
    {"\n",
     {"math.h", "stdio.h", "stdlib.h", "string.h", "stddef.h", "stdbool.h", "assert.h", "cassert",
      "limits.h", "climits"}},
};

void headers_list_stand_ins(Arena *arena, const Map *namesakes, Strings *names, Strings *texts)
{
    for (size_t i = 0; i < COUNT_OF(STAND_INS); i++) {
        for (size_t j = 0; j < COUNT_OF(STAND_INS[i].names) && STAND_INS[i].names[j]; j++) {
            const char *namesake = map_get(namesakes, STAND_INS[i].names[j]);
            *LIST_ADD(arena, names) = STAND_INS[i].names[j];
            *LIST_ADD(arena, texts) =
                arena_printf(arena, "#pragma once\n#line 1 \"" STAND_IN_NAME "\"\n%s%s\n",
                             STAND_INS[i].text, namesake ? namesake : "");
        }
    }
}

const char *headers_find_stand_in(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(STAND_INS); i++) {
        for (size_t j = 0; j < COUNT_OF(STAND_INS[i].names) && STAND_INS[i].names[j]; j++) {
            if (string_equals(STAND_INS[i].names[j], name))
                return STAND_INS[i].text;
        }
    }
    return NULL;
}

char *headers_tidy_log(Arena *arena, const char *log)
{
    Text kept = {0};
    while (*log) {
        const char *end = strstr(log, "\n\n");
        size_t length = end ? (size_t)(end - log) + 2 : strlen(log);
        char *message = arena_slice(arena, log, length);
        bool is_noise =
            string_starts_with(message, "Remark: ") ||
            strstr(message, "warning #177-D: function") ||
            (strstr(message, "warning #47-D") && strstr(message, " of " STAND_IN_NAME ")"));
        text_add(&kept, is_noise ? "" : message);
        log += length;
    }
    return text_finish(&kept, arena);
}
