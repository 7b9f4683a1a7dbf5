// The input is the `options` of a [module]. Nothing that reaches a compiler's command line may mean
// anything to a shell.
#include <stdlib.h>

#include "compile/options.h"
#include "tests/fuzz/fuzz.h"

static void check_words(const Strings *words)
{
    for (size_t i = 0; i < words->count; i++) {
        if (words->items[i][0] != '-' || !word_is_plain(words->items[i], "-+=,."))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    CompileOptions options = {0};
    Error error;
    if (compile_options_parse(&arena, arena_slice(&arena, (const char *)data, size), ".", &options,
                              &error)) {
        check_words(&options.early_macros);
        check_words(&options.for_nvcc);
        check_words(&options.for_nvrtc);
        if (options.arch && !word_is_plain(options.arch, ""))
            abort();
    } else {
        fuzz_check_error(&error);
    }
    arena_free(&arena);
    return 0;
}
