// A guess at a launch that keeps a kernel inside its buffers.
#ifndef PTXRUN_COMMANDS_INIT_GEOMETRY_H
#define PTXRUN_COMMANDS_INIT_GEOMETRY_H

#include "commands/init/guess.h"

typedef struct GuessedGeometry {
    unsigned axes; // 1 to 3
    uint32_t block[3];
    bool is_block_fixed;
    uint64_t per_block; // the elements along x that a block works on
    bool has_rows;      // one axis, but indexed as row * n + column
    uint64_t n;
} GuessedGeometry;

GuessedGeometry geometry_guess(const Kernel *kernel, const Guess *guess);

// Whether an integer argument looks like a size.
bool geometry_is_size(const GuessedGeometry *geometry, const KernelInput *input);
// "n", "4 * n", "n * n": how many elements of `size` bytes to put behind a pointer.
const char *geometry_length(Arena *arena, const GuessedGeometry *geometry,
                            const KernelInput *pointer, size_t size);

#endif
