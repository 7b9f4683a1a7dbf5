// What a kernel seems to want of its parameters and symbols: which are sizes, how far apart its
// blocks work, and of what type its arrays are. Good for a first spec, and never for a check.
#ifndef PTXRUN_COMMANDS_INIT_GUESS_H
#define PTXRUN_COMMANDS_INIT_GUESS_H

#include "module/program.h"

enum { AXIS_X = 1, AXIS_Y = 2, AXIS_Z = 4 };

// How far an index moves from one block to the next along x: fixed + per_thread * block size.
typedef struct BlockStep {
    uint32_t fixed;
    uint32_t per_thread;
} BlockStep;

// A value that comes from outside: a parameter, a field of one, or what a pointer points at.
typedef struct KernelInput {
    uint64_t offset;     // within its parameter
    unsigned size;       // of its first access
    const Type *type;    // NULL where nothing tells
    unsigned confidence; // in `type`

    // As an integer
    bool is_compared;
    bool is_bound;       // compared with a thread's index
    BlockStep step;      // of that index
    bool is_stride;      // multiplies a thread's index
    unsigned pitch_unit; // as a stride in bytes: the size of the elements that it steps over
    bool is_handle;      // of a texture or surface

    // As an address
    bool is_pointer;
    bool is_read;
    bool is_written;
    BlockStep byte_step;
    struct KernelInput *element; // NULL while nothing is accessed through it
} KernelInput;

typedef LIST(KernelInput *) KernelInputs;

// Zeroed, it is empty.
typedef struct Guess {
    PtxGraph graph;       // owns the rest
    KernelInput **inputs; // by the index of a value in the graph
    KernelInputs *params; // for each parameter, the parts that are loaded
    KernelInput dynamic_shared;
    unsigned axes;    // whose indices are read
    uint64_t tile[2]; // the most threads along x and y for which a .shared array has room, or 0
    bool syncs_grid;
} Guess;

// Knows nothing of machine code, or of a body that cannot be parsed.
void guess_kernel(const Program *program, const Kernel *kernel, Guess *guess);
// The symbol's address; NULL where the kernel was not seen to access it.
const KernelInput *guess_symbol(const Guess *guess, const Symbol *symbol);
void guess_free(Guess *guess);

static inline uint64_t step_length(BlockStep step, uint64_t block)
{
    return step.fixed + step.per_thread * block;
}

#endif
