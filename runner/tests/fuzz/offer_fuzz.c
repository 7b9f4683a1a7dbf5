// The input is a launch as a captured program offers it, and also the value of --launch.
#include "commands/capture/choice.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    Text message = {0};
    CaptureOptions options = {0};
    OfferedLaunch launch;
    Error error;
    text_append(&message, (const char *)data, size);
    *LIST_ADD(&arena, &options.kernels) = "s*";
    if (offer_parse(&message, &arena, &launch))
        choice_matches(&options, &launch);
    if (ordinals_parse(text_string(&message), &arena, &options.ordinals, &error))
        choice_has_ordinal(&options, size);
    else
        fuzz_check_error(&error);
    text_free(&message);
    arena_free(&arena);
    return 0;
}
