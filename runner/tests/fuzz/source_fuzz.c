// The input is the C++ source that a module's line information points at.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

// k is defined on line 5 of the source, and apply<(Op)1> on line 6.
static const char MODULE[] = ".version 8.0\n.target sm_80\n.address_size 64\n"
                             ".const .u32 gain;\n"
                             ".entry k(.param .u64 k_param_0, .param .f32 k_param_1) {\n"
                             ".loc 1 5 0\nret; }\n"
                             ".entry _Z5applyIL2Op1EEvPf(.param .u64 apply_param_0) {\n"
                             ".loc 1 6 0\nret; }\n";

static void ask_about_source(const Program *program)
{
    static const char *const KERNELS[] = {"k", "apply", "apply<Op::Mul>"};
    for (size_t i = 0; i < COUNT_OF(KERNELS); i++) {
        Error error = {0};
        if (!program_find_kernel(program, KERNELS[i], &error))
            fuzz_check_error(&error);
    }
    Arena arena = {0};
    symbol_has_source_initializer(program, program->symbols.items);
    symbol_source_integer(program, program->symbols.items);
    program_find_misspelt_macro(program, "UNROL", &arena);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int module = memfd_create("module", 0);
    if (module < 0 ||
        dprintf(module, "%s.file 1 \"%s\"\n", MODULE, fuzz_file(data, size, ".cu")) < 0)
        abort();
    char name[64];
    snprintf(name, sizeof name, "/proc/self/fd/%d", module);
    const char *path = name;
    Error error = {0};
    const Program *program =
        program_open(&(ProgramRequest){.paths = &path, .path_count = 1}, NULL, NULL, &error);
    if (!program)
        abort();
    ask_about_source(program);
    program_release(program);
    close(module);
    return 0;
}
