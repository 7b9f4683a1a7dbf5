// A function's body, parsed on demand. Names are resolved and constants folded, but nothing is
// verified: an instruction is a guard, dotted words and operands, whether or not the ISA has it.
#ifndef PTXRUN_PTX_PARSE_BODY_H
#define PTXRUN_PTX_PARSE_BODY_H

#include "ptx/isa/opcodes.h"
#include "ptx/parse/module.h"

// One register that the body mentions or has as a parameter. Those of a %r<N> range that nothing
// mentions are not listed; equal names in different scopes are different registers.
typedef struct PtxRegister {
    const char *name;
    PtxType type;
    unsigned lanes;           // 1, or the N of .reg .vN
    uint32_t index;           // in PtxBody.registers
    const PtxVariable *param; // the function's .reg parameter or result that it is, or NULL
} PtxRegister;

typedef enum PtxConstantKind {
    PTX_CONSTANT_SIGNED,
    PTX_CONSTANT_UNSIGNED,
    PTX_CONSTANT_F32, // 0f3F800000, which keeps its exact bits
    PTX_CONSTANT_F64, // 0d..., and every decimal real
} PtxConstantKind;

typedef struct PtxConstant {
    PtxConstantKind kind;
    uint64_t bits;
} PtxConstant;

// The constant as an operand or initialiser of `type` holds it. A real is rounded to a float type
// (.f16, .f32, .f64) and to .b32 or .b64; an integer is converted to a float type, and otherwise
// keeps all of its 64 bits.
uint64_t ptx_constant_bits(PtxConstant constant, PtxType type);

typedef enum PtxLabelKind {
    PTX_LABEL_CODE,
    PTX_LABEL_PROTOTYPE,      // name: .callprototype
    PTX_LABEL_CALL_TARGETS,   // name: .calltargets
    PTX_LABEL_BRANCH_TARGETS, // name: .branchtargets
} PtxLabelKind;

typedef struct PtxOperand PtxOperand;

typedef struct PtxLabel {
    const char *name;
    PtxLabelKind kind;
    uint32_t index;       // in PtxBody.labels
    uint32_t instruction; // the one that follows; the instruction count at the end of the body
    unsigned line;
    uint32_t declared_at;
    const PtxFunction *prototype; // its params and results
    PtxOperand *targets;          // functions, or labels
    uint32_t target_count;
} PtxLabel;

typedef enum PtxOperandKind {
    PTX_OPERAND_REGISTER, // reg, selector, negated, minus, offset
    PTX_OPERAND_SPECIAL,  // name ("%tid"), selector ("x"): any undeclared name that starts with %
    PTX_OPERAND_CONSTANT, // constant; WARP_SZ is 32
    PTX_OPERAND_VARIABLE, // variable, offset (in bytes, also for x[3]), generic: its address
    PTX_OPERAND_FUNCTION, // function
    PTX_OPERAND_LABEL,    // label
    // [base + offset]: items[0] is a register or a variable, with no offset of its own; an absolute
    // address has no items. Further items follow commas, as in [texture, {x, y}].
    PTX_OPERAND_ADDRESS,
    // The address of x[r+3]: items are the variable and the register, and offset is that of x[3].
    // It stands alone in mov and cvta, and elsewhere as the base of an address.
    PTX_OPERAND_ELEMENT,
    PTX_OPERAND_VECTOR, // {items}
    PTX_OPERAND_PAIR,   // items[0]|items[1]
    PTX_OPERAND_LIST,   // (items), in a call
    PTX_OPERAND_SINK,   // _
    PTX_OPERAND_NAME,   // name: declared nowhere, which ptxas would refuse
} PtxOperandKind;

struct PtxOperand {
    PtxOperandKind kind;
    bool negated;    // !p
    bool minus;      // -r, in video instructions
    bool generic;    // generic(x)
    bool has_offset; // x+4, and x+0 too
    uint32_t count;
    PtxSpan span;
    union {
        const PtxRegister *reg;
        const PtxVariable *variable;
        const PtxFunction *function;
        const PtxLabel *label;
        const char *name;
        PtxConstant constant;
        PtxOperand *items;
    };
    const char *selector; // what follows a dot: "x", "b0", "h1"; NULL for none
    int64_t offset;
};

static inline bool ptx_operand_has_items(const PtxOperand *operand)
{
    return operand->kind >= PTX_OPERAND_ADDRESS && operand->kind <= PTX_OPERAND_LIST;
}

// What one step of the index in x[i] moves by. For ptxas it is one scalar, however many dimensions
// x has, and even where x is an array of vectors.
static inline uint32_t ptx_element_size(const PtxVariable *array)
{
    return ptx_type_info(array->type)->size;
}

// The lane that a selector names: 0 to 3 for x, y, z, w or r, g, b, a; otherwise -1.
int ptx_selector_lane(const char *selector);

// A .loc directive. Look `file` up with ptx_source_file.
typedef struct PtxLoc {
    uint32_t file;
    uint32_t line;
    uint32_t column;
    const char *function;            // the inlined function that the place is in, mangled; or NULL
    const struct PtxLoc *inlined_at; // the call that this was inlined into, or NULL; never a cycle
} PtxLoc;

typedef struct PtxInstruction {
    const PtxRegister *guard; // @p, or NULL
    bool guard_negated;
    PtxOpcode op;
    const char *opcode;           // the first word: "ld"
    const char *mnemonic;         // "ld.global.L1::no_allocate.f32"
    const char *const *modifiers; // "global", "L1::no_allocate", "f32"
    uint32_t modifier_count;
    uint32_t operand_count;
    PtxOperand *operands;
    unsigned line;
    PtxSpan span;      // from the guard to the semicolon, both included
    const PtxLoc *loc; // the latest .loc, or NULL
} PtxInstruction;

// Zeroed, it is empty. Scopes are flattened: each operand points at its own declaration.
typedef struct PtxBody {
    Arena arena;
    const PtxModule *module;
    const PtxFunction *function;
    LIST(PtxInstruction) instructions;
    LIST(PtxRegister *) registers;
    LIST(PtxVariable *) variables; // .local, .shared and .param; rarely .const and .global
    LIST(PtxLabel *) labels;
    LIST(PtxVariable) declarations; // of registers and ranges, as written, whether mentioned or not
    PtxFlaw flaw;
} PtxBody;

// `function` must have a body. `body` starts zeroed, and is freed by the caller either way.
// `error` may be NULL.
bool ptx_body_parse(const PtxModule *module, const PtxFunction *function, PtxBody *body,
                    Error *error);
void ptx_body_free(PtxBody *body);

bool ptx_has_modifier(const PtxInstruction *instruction, const char *modifier);
// The nth modifier that is a type, counting from 0; PTX_NO_TYPE where there are fewer.
PtxType ptx_instruction_type(const PtxInstruction *instruction, unsigned nth);
// The nth modifier that is a state space; PTX_GENERIC where there are fewer.
PtxSpace ptx_instruction_space(const PtxInstruction *instruction, unsigned nth);
// The N of a .vN modifier; 1 without one.
unsigned ptx_instruction_lanes(const PtxInstruction *instruction);

// The instruction's place in the PTX, and in the source that .loc names (NOWHERE without one). Code
// inlined from a toolkit header is placed at the user's line that called it.
Location ptx_instruction_location(const PtxModule *module, const PtxInstruction *instruction);
Location ptx_source_location(const PtxModule *module, const PtxLoc *loc);
// Whether a source file is the compiler's own, such as a header of the CUDA toolkit.
bool ptx_is_toolkit_file(const char *path);

#endif
