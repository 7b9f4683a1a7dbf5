// The code that the program has loaded, and which of it a kernel came from. Not thread-safe.
#ifndef PTXRUN_INJECT_IMAGES_H
#define PTXRUN_INJECT_IMAGES_H

#include "inject/libraries.h"

typedef struct LoadedImage {
    uint32_t serial; // from 1
    const void *owner;
    bool is_library;  // `owner` is a CUlibrary, and not a CUmodule
    bool is_used;     // the program has asked this library for a kernel
    uint64_t address; // of code that the program keeps for as long as it is loaded; else 0
    Text copy;        // of other code
} LoadedImage;

// `code` is a cubin, a fatbin, the runtime's wrapper around one, or PTX.
void images_add(const void *owner, bool is_library, const void *code, bool is_preserved);
void images_add_file(const void *owner, bool is_library, const char *path);
void images_note_use(CUlibrary library);
void images_remove(const void *owner);

// A launch may name a CUkernel in place of a CUfunction. NULL for neither.
CUfunction function_of_handle(void *handle);
// NULL where the program was not seen to load it. Valid until the next change.
const LoadedImage *image_of_function(CUfunction function);
// Appends nothing where it cannot be read.
void image_read(const LoadedImage *image, Text *out);

#endif
