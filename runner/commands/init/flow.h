// What a kernel seems to do with its parameters and symbols, from following values through its
// PTX once, in the order of the text. All of it is a guess: good for advice, never for a check.
#ifndef PTXRUN_COMMANDS_INIT_FLOW_H
#define PTXRUN_COMMANDS_INIT_FLOW_H

#include "module/program.h"

enum { AXIS_X = 1, AXIS_Y = 2, AXIS_Z = 4 };

// How far an index moves from one block to the next along x: fixed + per_thread * block size.
typedef struct Step {
    uint32_t fixed;
    uint32_t per_thread;
} Step;

// A value that comes from outside: a parameter, a field of one, or what a pointer points at.
typedef struct Origin {
    uint64_t offset; // within its parameter
    unsigned size;
    PtxType type; // the most telling one that it was used as

    // As an integer.
    bool is_compared;
    bool is_bound;       // compared with a thread's index
    Step step;           // of that index
    bool is_stride;      // multiplies a thread's index
    unsigned pitch_unit; // as a stride in bytes: the size of the elements that it steps over
    bool is_handle;      // of a texture or surface

    // As an address.
    bool is_pointer;
    bool is_read;
    bool is_written;
    Step byte_step;
    struct Origin *element; // NULL while nothing is accessed through it
} Origin;

typedef LIST(Origin *) Origins;

// Zeroed, it is empty.
typedef struct Flow {
    Arena arena;
    Origins *params;       // for each parameter, the parts that are loaded
    Map symbols;           // see flow_of_symbol
    Origin dynamic_shared; // its address
    unsigned axes;         // whose indices are read
    // The most threads along x and y for which a .shared array that they index has room; 0 for
    // none.
    uint64_t tile[2];
    bool syncs_grid;
    bool has_stack; // .local variables or calls
} Flow;

// Knows nothing of machine code, or of a body that cannot be parsed.
void flow_follow(const Program *program, const Kernel *kernel, Flow *flow);
// The symbol's address; NULL where the kernel was not seen to take it.
const Origin *flow_of_symbol(const Flow *flow, const Symbol *symbol);
void flow_free(Flow *flow);

static inline uint64_t step_length(Step step, uint64_t block)
{
    return step.fixed + step.per_thread * block;
}

#endif
