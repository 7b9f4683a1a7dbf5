// The input is the shared library of a [host] step, whose function's signature is read.
#include "compile/declarations.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    Declaration function;
    declarations_read_function(&arena, (const char *)data, size, "ptxrun_function", "f", &function);
    arena_free(&arena);
    return 0;
}
