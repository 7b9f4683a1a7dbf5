// What each PTX opcode does, whatever its modifiers: the rows are in opcodes.def.
// ptx/parse/effect.h applies a row to one parsed instruction.
#ifndef PTXRUN_PTX_ISA_OPCODES_H
#define PTXRUN_PTX_ISA_OPCODES_H

#include <stddef.h>

// An instruction as the ISA lists it, which may take several words: PTX_OP_CP_ASYNC_BULK.
typedef enum PtxOpcode {
    PTX_OP_UNKNOWN, // a typo, or newer than the table
#define X(id, ...) PTX_OP_##id,
#include "ptx/isa/opcodes.def"
#undef X
    PTX_OP_COUNT,
} PtxOpcode;

typedef enum PtxOpcodeKind {
    PTX_KIND_UNKNOWN,
    PTX_KIND_COMPUTE,    // its results follow from the thread's own operands (and the carry flag)
    PTX_KIND_COLLECTIVE, // the lanes of a warp do it together: shfl, mma, ldmatrix
    PTX_KIND_MEMORY,     // one thread's access, complete when the next instruction starts
    PTX_KIND_ASYNC,      // starts work that a later instruction waits for
    PTX_KIND_SYNC,       // barriers, mbarriers, and the commits and waits of asynchronous work
    PTX_KIND_FENCE,
    PTX_KIND_HINT,  // changes only timing: prefetch, nanosleep
    PTX_KIND_STATE, // reads or changes some other state: alloca, txq
    PTX_KIND_BRANCH,
    PTX_KIND_CALL,
    PTX_KIND_RETURN,
    PTX_KIND_STOP, // ends the thread or the launch
} PtxOpcodeKind;

// What decides how many bytes an access covers.
typedef enum PtxExtent {
    PTX_EXTENT_NONE,
    PTX_EXTENT_TYPE,   // the instruction's type, times its .vN
    PTX_EXTENT_ROWS,   // one 16-byte row of a matrix for each of the first lanes
    PTX_EXTENT_TILE,   // a wmma tile, with its stride
    PTX_EXTENT_COPY,   // cp.async: a constant, of which the source may supply less
    PTX_EXTENT_BULK,   // the third operand, in units of 16 bytes
    PTX_EXTENT_FILL,   // the second operand, in units of 8 bytes
    PTX_EXTENT_LINE,   // 128 bytes: a cache line or a tensor map
    PTX_EXTENT_OPAQUE, // a texture, a tensor map, a descriptor, tensor memory or other GPUs
} PtxExtent;

typedef enum PtxOrder {
    PTX_ORDER_WEAK,
    PTX_ORDER_VOLATILE,
    PTX_ORDER_RELAXED,
    PTX_ORDER_ACQUIRE,
    PTX_ORDER_RELEASE,
    PTX_ORDER_ACQ_REL,
    PTX_ORDER_SC,
} PtxOrder;

// From narrow to wide.
typedef enum PtxScope {
    PTX_SCOPE_NONE,
    PTX_SCOPE_CTA,
    PTX_SCOPE_CLUSTER,
    PTX_SCOPE_GPU,
    PTX_SCOPE_SYS,
} PtxScope;

// The letters of PtxOpcodeInfo.addresses.
typedef enum PtxAccessKind {
    PTX_ACCESS_NONE = 'n', // named, but neither read nor written
    PTX_ACCESS_READ = 'r',
    PTX_ACCESS_WRITE = 'w',
    PTX_ACCESS_ATOMIC = 'a',
    PTX_ACCESS_MBARRIER = 'b',
    PTX_ACCESS_DESCRIPTOR = 'd', // last, and no operand: shared memory read through a descriptor
} PtxAccessKind;

typedef struct PtxOpcodeInfo {
    const char *name; // "cp.async.bulk"
    PtxOpcodeKind kind;
    unsigned results;      // how many operands, from the first, are written
    const char *addresses; // a PtxAccessKind for each operand in square brackets; NULL for none
    PtxExtent extent;
    PtxOrder order; // these two hold where no modifier says otherwise
    PtxScope scope;
} PtxOpcodeInfo;

const PtxOpcodeInfo *ptx_opcode_info(PtxOpcode opcode);
// The opcode of a mnemonic such as "bar.cta.red.popc.u32".
PtxOpcode ptx_opcode_find(const char *mnemonic, size_t length);
// What an opcode does at its nth operand in square brackets. An unknown one may do anything there,
// which is given as PTX_ACCESS_ATOMIC.
PtxAccessKind ptx_opcode_access(PtxOpcode opcode, unsigned nth);

#endif
