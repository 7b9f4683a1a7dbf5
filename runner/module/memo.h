// What is worked out about a program when it is first asked for. Private to this folder.
#ifndef PTXRUN_MODULE_MEMO_H
#define PTXRUN_MODULE_MEMO_H

#include "module/store.h"

typedef struct KernelMemo {
    bool is_analysed;
    const PtxUsage *usage;
    bool has_read_source;
} KernelMemo;

typedef struct ProgramMemo {
    KernelMemo *kernels;
    struct NameIndex *kernel_names;
    struct NameIndex *symbol_names;
    Map sources; // from a path to its SourceText
    bool is_verified;
    const Error *refusal; // NULL where the PTX is valid
} ProgramMemo;

// The value of an enumerator such as "Op::Add", where the kernel's source is at hand and plain.
bool kernel_find_enumerator(const Program *program, const Kernel *kernel, const char *type,
                            const char *name, long long *value);
// "template <int N> __global__ void f", where a source that ptxrun compiled has that; else NULL.
const char *program_find_template(const Program *program, const char *name, Arena *arena);
// Adds what the compiler says of the kernel's parameters, where it can be asked.
void kernel_apply_declaration(const Program *program, Kernel *kernel);
// Sets what a C++ spelling such as "float const*" says of a parameter.
void param_apply_source_type(Param *param, const char *spelling);
// The built-in type that a spelling such as "const unsigned int" names, or NULL.
const Type *source_builtin_type(const char *spelling, size_t length);

#endif
