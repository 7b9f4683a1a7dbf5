// Def-use chains, and where each pointer comes from.
//
// The graph has a node for each value that the code computes, with edges to the values that it is
// computed from. It is in static single assignment form: where several definitions of a register
// reach a use, a merge node stands between. So a register that is reused for something else does
// not mix two values up.
//
// The graph of a kernel also holds a copy of the callee for each call, and follows values through
// .param and .local variables. Code built with -G or -O0 thus looks much like optimised code.
#ifndef PTXRUN_PTX_ANALYSIS_GRAPH_H
#define PTXRUN_PTX_ANALYSIS_GRAPH_H

#include "ptx/parse/effect.h"

typedef struct PtxValue PtxValue;

// The numbers `constant + k * stride`, for any integer k. With a stride of 0 it is one number.
typedef struct PtxOffset {
    int64_t constant;
    uint64_t stride;
    uint64_t largest_stride; // among the terms of the sum: 32 for 32 * i + 4 * j
} PtxOffset;

enum { PTX_MAX_BASES = 4 };

// A value as `base + offset`. A base is a variable's address, or 64 bits that were loaded, from a
// parameter say: PTX does not tell pointers from integers. A plain number has no base.
typedef struct PtxPointer {
    PtxValue *bases[PTX_MAX_BASES]; // any one of these
    uint8_t base_count;
    bool is_reached; // false for a value that no run computes
    bool is_address; // for certain: it comes from a variable, a .ptr parameter or a cvta
    bool is_generic; // of a variable: as a generic address, not one within its own space
    bool has_other;  // it may instead come from none of the bases, as a null pointer does
    bool is_vague;   // computed from the bases in a way that addresses are not
    PtxOffset offset;
} PtxPointer;

typedef enum PtxValueKind {
    PTX_VALUE_UNKNOWN,
    PTX_VALUE_CONSTANT, // operand
    PTX_VALUE_SPECIAL,  // operand
    PTX_VALUE_VARIABLE, // the address of `variable`; there is one node for each
    PTX_VALUE_OFFSET,   // an operand such as x+4: inputs[0] + offset; x[r] has r as inputs[1]
    PTX_VALUE_VECTOR,   // an operand {inputs}
    PTX_VALUE_MERGE,    // any one of its inputs
    PTX_VALUE_RESULT,   // of `instruction`, with an input for each operand that it reads
    PTX_VALUE_PART,     // piece number `offset` of inputs[0], which a mov unpacks
    // One element at the address inputs[0] + offset. An atomic is a load and a store.
    PTX_VALUE_LOAD,  // further inputs are the stack slots that it reads
    PTX_VALUE_STORE, // of inputs[1]
} PtxValueKind;

typedef struct PtxUser {
    PtxValue *value;
    struct PtxUser *next;
} PtxUser;

struct PtxValue {
    PtxValueKind kind;
    uint32_t index; // in PtxGraph.values
    const PtxInstruction *instruction;
    union {
        const PtxOperand *operand;
        const PtxVariable *variable;
        const PtxModule *module; // of a load or a store
    };
    LIST(PtxValue *) inputs;
    PtxUser *users;
    const PtxValue *guard; // of a load or a store; NULL for none
    int64_t offset;
    uint32_t size; // of a load or a store; 0 where it moves a block, or does not say

    PtxPointer pointer;
    // Of a base: the address gets to code or memory that the graph does not follow. Of a stack
    // slot: its contents do.
    bool escapes;
    bool is_stack; // a .local or .param variable whose contents are followed, or an access to one
    bool is_queued;
};

// Zeroed, it is empty.
typedef struct PtxGraph {
    Arena arena;
    LIST(PtxValue *) values;
    PtxValue **params; // the variable of each of the function's parameters
    Map variables;     // see ptx_graph_variable
    bool is_complete;  // it holds all the code that may run, apart from the driver's functions
    bool has_stack;    // the code has .local variables or calls

    // Private
    LIST(PtxBody *) bodies;
    LIST(struct PtxAddressUse *) addresses;
    PtxValue *unknown;
} PtxGraph;

// Finds the definitions of names that other files may hold. Each gives NULL where there is none.
// `*module` becomes the one that has the function, or NULL where that is machine code.
typedef struct PtxLinker {
    const PtxFunction *(*function)(const void *context, const PtxModule **module,
                                   const PtxFunction *declared);
    const PtxVariable *(*variable)(const void *context, const PtxModule *module,
                                   const PtxVariable *declared);
    const void *context;
} PtxLinker;

// Both take a zeroed graph, which must be freed either way. They are false, and the graph says
// nothing, where the body cannot be parsed or would take more than linear time.
//
// Of one body alone, with nothing followed through memory: what it says holds for every run.
bool ptx_graph_of_body(PtxGraph *graph, const PtxBody *body);
// Of a kernel with all that it calls. Stack slots are taken to be written only through their own
// variable's address.
bool ptx_graph_of_kernel(PtxGraph *graph, const PtxModule *module, const PtxFunction *kernel,
                         const PtxLinker *linker);
void ptx_graph_free(PtxGraph *graph);

// What an operand in square brackets holds, its own offset included. For a graph of one body, and
// an `address` of that body's instruction number `index`.
PtxPointer ptx_graph_address(const PtxGraph *graph, size_t index, const PtxOperand *address);
// The address of a load or a store.
PtxPointer ptx_access_address(const PtxValue *access);
// The node of a module's variable, by its definition; NULL where the code does not mention it.
const PtxValue *ptx_graph_variable(const PtxGraph *graph, const PtxVariable *variable);

// Whether that input of the value is always one number, and which.
bool ptx_constant_input(const PtxValue *value, size_t input, int64_t *constant);
// The .shared variable that a load or a store may access; NULL for any other value.
const PtxValue *ptx_shared_variable(const PtxValue *value);

// The greatest number that divides all of its numbers; 0 for the constant 0.
uint64_t ptx_offset_divisor(PtxOffset offset);

// The one base that the value always comes from, or NULL.
static inline const PtxValue *ptx_pointer_base(const PtxPointer *pointer)
{
    bool is_sure = pointer->base_count == 1 && !pointer->has_other && !pointer->is_vague;
    return is_sure ? pointer->bases[0] : NULL;
}

// The variable that the value always points into, or NULL.
static inline const PtxVariable *ptx_pointer_variable(const PtxPointer *pointer)
{
    const PtxValue *base = ptx_pointer_base(pointer);
    return base && base->kind == PTX_VALUE_VARIABLE ? base->variable : NULL;
}

#endif
