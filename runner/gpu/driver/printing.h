// Whether the driver's printf buffer has held all that a kernel printed.
//
// The buffer is a ring of 256-byte records that overwrites its oldest, and the driver tells nobody
// when it does. A loss leaves a whole buffer's worth of text, though, so a launch whose text cannot
// have filled the buffer has lost nothing.
#ifndef PTXRUN_GPU_DRIVER_PRINTING_H
#define PTXRUN_GPU_DRIVER_PRINTING_H

#include "gpu/driver/state.h"

// What a program's format strings tell of its calls.
typedef struct PrintfFormats {
    uint64_t call_size;       // the most bytes of the buffer that one takes, apart from strings
    size_t shortest_unbroken; // the least text without a line break that one prints; 0 for none
    bool has_strings;         // %s
} PrintfFormats;

PrintfFormats printf_formats_of(const Program *program);

// The most bytes of the buffer that printing this text can have taken.
uint64_t printf_most_used(const PrintfFormats *formats, const char *text, size_t length);

// Fails unless the buffer has more than `needed` bytes. `larger` is LaunchOutput.printf_size.
bool printf_check_room(const Gpu *gpu, const Launch *launch, uint64_t needed, uint64_t *larger,
                       Error *error);

#endif
