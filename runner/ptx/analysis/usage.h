// What a kernel does with the memory that it is given: its parameters, the module's variables, and
// whatever the pointers in those lead to. It is a summary of a graph, and outlives it.
#ifndef PTXRUN_PTX_ANALYSIS_USAGE_H
#define PTXRUN_PTX_ANALYSIS_USAGE_H

#include "ptx/analysis/typing.h"

typedef struct PtxMemoryUse PtxMemoryUse;

// One element of one load or store in the code.
typedef struct PtxElementUse {
    PtxOffset offset;    // from the start of the memory
    uint32_t size;       // 0 for a block of bytes
    uint32_t lanes;      // the N of its .vN
    uint32_t named_real; // the bit of the instruction's own .f32 or .f64, or 0
    bool is_write;
    bool is_vague; // it may as well be an access to other memory
    PtxTyping typing;
    const PtxMemoryUse *target; // the use of what is loaded, as a pointer; NULL for none
    Location where;
    // Where its guard is `index < limit`, and the kernel compares that parameter only with
    // multiples of `limit_step`: as Triton does with a size that it was promised is one.
    const PtxVariable *limit;
    uint32_t limit_step;
} PtxElementUse;

struct PtxMemoryUse {
    LIST(const PtxElementUse *) elements;
    bool is_read;
    bool is_written;
    bool escapes; // its address is passed on, so there may be other accesses
};

typedef struct PtxUsage {
    const PtxMemoryUse **params; // the bytes of each parameter
    Map variables;
    bool is_complete; // otherwise unseen code may use any variable
    bool has_stack;
} PtxUsage;

// `graph` is of a kernel.
const PtxUsage *ptx_graph_usage(PtxGraph *graph, const PtxFunction *kernel, Arena *arena);
// Of a module's variable, by its definition; NULL where the code does not mention it.
const PtxMemoryUse *ptx_variable_use(const PtxUsage *usage, const PtxVariable *variable);

// All that is done through the pointer which lies at `offset` in `memory`. Its list is in `arena`.
PtxMemoryUse ptx_pointee_use(const PtxMemoryUse *memory, uint64_t offset, Arena *arena);
// What the code takes the element for; an integer where nothing tells.
const Type *ptx_element_type(const PtxElementUse *element);
// Whether the element may overlap the `size` bytes at `offset`.
bool ptx_element_reaches(const PtxElementUse *element, uint64_t offset, uint64_t size);

#endif
