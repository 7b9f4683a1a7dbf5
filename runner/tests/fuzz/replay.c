// Gives each file that is named to a fuzz target, without libFuzzer.
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        Text text = {0};
        Error error;
        if (!file_read(argv[i], "input", PTX_MAX_SIZE, &text, &error)) {
            fprintf(stderr, "%s\n", error.message);
            text_free(&text);
            return EXIT_FAILURE;
        }
        fprintf(stderr, "%s\n", argv[i]);
        // Without a terminator, so that a sanitizer sees a read past the end.
        uint8_t *data = memory_alloc(MAX_OF(text.length, 1), 1);
        memcpy(data, text_string(&text), text.length);
        LLVMFuzzerTestOneInput(data, text.length);
        free(data);
        text_free(&text);
    }
    return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
