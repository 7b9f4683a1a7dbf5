// The input is the value of --trace, and of --print.
#include <stdlib.h>

#include "plan/selector.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    const char *text = arena_slice(&arena, (const char *)data, size);
    Error error;
    TraceSelector trace;
    if (!selector_parse_trace(&arena, text, &trace, &error))
        fuzz_check_error(&error);
    else if (trace.rank > MAX_RANK || (trace.array && (!*trace.array || trace.thread.label)))
        abort();
    SharedSelector shared;
    if (!selector_parse_shared(&arena, text, &shared, &error))
        fuzz_check_error(&error);
    else if (!shared.name || (shared.where.run > 0 && !shared.where.label))
        abort();
    arena_free(&arena);
    return 0;
}
