// Code while it is being decoded: its instructions still name registers by number.
#ifndef PTXRUN_CPU_DECODE_DRAFT_H
#define PTXRUN_CPU_DECODE_DRAFT_H

#include "cpu/machine/code.h"

// Register 0 is a predicate that holds in every lane.
typedef uint32_t Register;
enum { ALWAYS = 0 };

#define NO_FUNCTION UINT32_MAX

typedef struct DraftRegister {
    Width width;
    uint32_t function; // that saves it on recursion, or NO_FUNCTION
    bool is_pinned;    // has a slot of its own whatever the instructions do with it
    const Preset *preset;

    // Worked out by draft_finish.
    Register replacement;
    uint32_t writes;
    uint32_t segment;  // of its first mention
    uint32_t last_use; // an instruction
    bool is_mentioned;
    bool is_read;
    bool starts_unwritten;
    bool outlives_segment;
    Slot slot;
} DraftRegister;

typedef struct DraftOperand {
    Register id;
    Role role;
} DraftOperand;

#define SOURCE(id) ((DraftOperand){id, ROLE_SOURCE})
#define RESULT(id) ((DraftOperand){id, ROLE_RESULT})
#define NUMBER(value) ((DraftOperand){(uint32_t)(value), ROLE_NUMBER})

typedef struct DraftInstruction {
    Handler run;
    uint32_t mode;
    Origin *origin;
    Register guard;
    bool guard_negated;
    Dependence dependence;
    bool is_copy;    // of operand 1 to operand 0
    bool is_control; // ends the segment
    bool is_dropped;
    uint32_t segment;
    uint32_t operand_count;
    DraftOperand *operands;
} DraftInstruction;

// The registers that Function names by slot.
typedef struct FunctionRegisters {
    Register inside;
    Register return_to;
    Register frame;
    Register caller_top;
} FunctionRegisters;

typedef struct Draft {
    Arena arena;
    Code *code;
    LIST(DraftRegister) registers;
    LIST(DraftInstruction) instructions;
    FunctionRegisters *functions;
    Map presets;
    Register scratch;
} Draft;

void draft_start(Draft *draft, Code *code);
Register draft_register(Draft *draft, Width width, uint32_t function);
Register draft_pinned_register(Draft *draft, Width width, uint32_t function);
// Equal presets share a register.
Register draft_preset(Draft *draft, Preset preset);

// Gives every register its slot, and every segment its instructions.
bool draft_finish(Draft *draft, Error *error);

#endif
