// The input is a module (PTX, or by its first bytes a cubin or fatbin), which is read in full and
// given its checks.
#include <stdlib.h>

#include "gpu/instrument/instrument.h"
#include "module/verify.h"
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_ptx(data, size, most, seed);
}

static void look_up_kernels(const Program *program)
{
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        Error error;
        Text signature = {0};
        kernel_reach(program, kernel);
        kernel_format_signature(kernel, &signature);
        if (!program_find_kernel(program, text_string(&signature), &error))
            fuzz_check_error(&error);
        text_free(&signature);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size, ".ptx");
    ProgramRequest request = {.paths = &path, .path_count = 1, .allow_unresolved = true};
    Error error = {0};
    const Program *program = program_open(&request, NULL, NULL, &error);
    if (!program) {
        fuzz_check_error(&error);
        return 0;
    }
    look_up_kernels(program);
    if (!program_verify(program, &error))
        fuzz_check_error(&error);
    Instrumented checked = {0};
    if (!instrument_obstacle(program) && !instrument_program(program, NULL, &checked, &error))
        fuzz_check_error(&error);
    instrumented_free(&checked);
    program_release(program);
    return 0;
}
