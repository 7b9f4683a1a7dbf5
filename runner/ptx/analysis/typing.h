// What kind of number each value of a graph is, going by the instructions that make it and that use
// it. The type on a load or a store says little: compilers move floats as integers, and from sm_100
// on everything as bits.
#ifndef PTXRUN_PTX_ANALYSIS_TYPING_H
#define PTXRUN_PTX_ANALYSIS_TYPING_H

#include "ptx/analysis/graph.h"
#include "value/type.h"

enum {
    PTX_AS_COPY = 1 << 0,    // loaded or stored as it is
    PTX_AS_BITS = 1 << 1,    // masked, shifted or the like, which is done to any type
    PTX_AS_INTEGER = 1 << 2, // added or compared, as tricks also do to the bits of a float
    PTX_AS_COUNT = 1 << 3,   // summed, multiplied, converted or an index, as those bits are not
    PTX_AS_SIGNED = 1 << 4,  // where the sign matters
    PTX_AS_UNSIGNED = 1 << 5,
    PTX_AS_SHARED = 1 << 6,   // copied to or from shared memory
    PTX_AS_THREAD = 1 << 7,   // made from %tid
    PTX_AS_TOP_HALF = 1 << 8, // shifted down by half its bits
};

typedef struct PtxTyping {
    uint32_t reals; // a bit for each Scalar that floating-point instructions take it for
    uint32_t how;
} PtxTyping;

// Each has an entry for each value of the graph.
typedef struct PtxTypings {
    PtxTyping *made;
    PtxTyping *used;
} PtxTypings;

PtxTypings ptx_graph_typings(PtxGraph *graph);
// Of the element that a load or a store accesses.
PtxTyping ptx_access_typing(const PtxTypings *typings, const PtxValue *access);
// The bit in `reals` for a floating-point type; 0 for any other.
uint32_t ptx_real_bit(PtxType type);
// Of several formats the narrowest, since code widens those that it cannot compute in; NULL for
// none.
const Type *ptx_narrowest_real(uint32_t reals);
// The integer type of that size, or the next smaller one.
const Type *integer_of_size(size_t size, bool is_signed);

#endif
