// What one instruction does with its operands, to control and to memory: its opcode's row of the
// ISA table, refined by its modifiers. Any instruction may be asked about, however malformed.
#ifndef PTXRUN_PTX_PARSE_EFFECT_H
#define PTXRUN_PTX_PARSE_EFFECT_H

#include "ptx/parse/body.h"

static inline PtxOpcodeKind ptx_kind(const PtxInstruction *instruction)
{
    return ptx_opcode_info(instruction->op)->kind;
}

// The roles of an operand, as bits. The registers within square brackets are read.
enum {
    PTX_ROLE_READ = 1,
    PTX_ROLE_WRITE = 2,   // with PTX_ROLE_READ for wgmma's accumulator
    PTX_ROLE_ADDRESS = 4, // in square brackets; always with PTX_ROLE_READ
};

// An unknown opcode is taken to read and write every operand that is not an address.
unsigned ptx_operand_role(const PtxInstruction *instruction, uint32_t index);

// Calls `visit` for each mention of a register, the guard's too, with PTX_ROLE_ bits. Writing one
// lane of a vector register reads it too. A guard does not make the results count as read.
typedef void PtxRegisterVisitor(void *context, const PtxRegister *reg, unsigned role);
void ptx_visit_registers(const PtxInstruction *instruction, PtxRegisterVisitor *visit,
                         void *context);

// Whether it is a branch, a return, an exit or a trap. Under a guard it may also fall through.
bool ptx_ends_block(const PtxInstruction *instruction);
// The operands that name where a branch goes. Those of invalid PTX need not be labels.
uint32_t ptx_branch_targets(const PtxInstruction *instruction, const PtxOperand **targets);

typedef enum PtxProxy {
    PTX_PROXY_GENERIC,
    PTX_PROXY_ASYNC, // bulk and tensor copies, wgmma, tcgen05
    PTX_PROXY_TENSORMAP,
    PTX_PROXY_ALIAS,
    PTX_PROXY_TEXTURE, // surfaces too
} PtxProxy;

// One access covers `bits + count * bits_per_count` bits from its address.
typedef struct PtxAccess {
    const PtxOperand *address; // NULL for PTX_ACCESS_DESCRIPTOR
    PtxAccessKind kind;        // never PTX_ACCESS_NONE
    PtxSpace space;
    bool in_cluster; // .shared::cluster
    bool is_opaque;  // the instruction alone does not say which bytes; the rest is then zero
    uint32_t alignment;
    uint32_t bits;
    const PtxOperand *count; // a size or a stride, or NULL
    uint32_t bits_per_count;
    const PtxOperand *unless; // a predicate under which nothing is read, or NULL
    uint32_t lanes;           // if not 0, only so many lanes, from the first, give an address
} PtxAccess;

enum { PTX_MAX_ACCESSES = 6 };

typedef struct PtxMemoryEffect {
    PtxAccess accesses[PTX_MAX_ACCESSES]; // in the order of the operands
    unsigned count;
    PtxOrder order; // also of a fence or a cluster's barrier, which have no accesses
    PtxScope scope;
    PtxProxy proxy;       // through which it accesses; for a proxy fence, the one that it orders
    bool is_non_coherent; // ld.global.nc and ldu
} PtxMemoryEffect;

// Each address of an unknown opcode is an opaque PTX_ACCESS_ATOMIC.
PtxMemoryEffect ptx_memory_effect(const PtxInstruction *instruction);

// The state space of the nth operand in square brackets, counting from 0.
PtxSpace ptx_address_space(const PtxInstruction *instruction, unsigned nth);

// The M, N and K of a modifier such as .m16n8k16. False where it has none.
bool ptx_instruction_shape(const PtxInstruction *instruction, uint32_t sizes[3]);

#endif
