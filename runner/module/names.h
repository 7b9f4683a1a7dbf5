// C++ names: demangled, taken apart, and compared as a programmer would write them.
#ifndef PTXRUN_MODULE_NAMES_H
#define PTXRUN_MODULE_NAMES_H

#include "base/text.h"

typedef struct SourceName {
    const char *name;      // "ns::gemm<float>"; the name as it is where it is not mangled
    const char *signature; // "ns::gemm<float>(float*, int)"; `name` where no types are known
    bool has_params;
    Strings params; // "float*", "int"
} SourceName;

// Leaves out what nobody types: the result type, ABI tags and the compiler's own namespaces.
SourceName name_demangle(Arena *arena, const char *mangled);

// One spelling for all that mean the same: spacing, the place of `const`, `size_t`, `16u`.
char *name_normalize(Arena *arena, const char *name);
// "gemm" for "gemm<float>".
size_t name_length_without_arguments(const char *name);
// "gemm<float>" for "gemm<float>(float*)".
size_t name_length_without_params(const char *name);
// The length of "ns::" in "ns::f<a::b>"; 0 where the name lies in no namespace or class.
size_t name_scope_length(const char *name);
const char *name_without_scopes(const char *name);
// "float" and "16" for "gemm<float, 16>".
Strings name_arguments(Arena *arena, const char *name);
// The length of "(Op)" in "(Op)1", as a demangled name has an enumerator; else 0.
size_t name_cast_length(const char *argument);
// Whether a template argument is a name, and not a number.
bool name_is_enumerator(const char *argument);

#endif
