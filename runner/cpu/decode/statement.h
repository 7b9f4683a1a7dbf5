// The decoder from the inside: for the files that implement cpu/decode/decoder.h, and for the
// opcodes that need more than it offers.
#ifndef PTXRUN_CPU_DECODE_STATEMENT_H
#define PTXRUN_CPU_DECODE_STATEMENT_H

#include "cpu/decode/draft.h"
#include "cpu/decode/kernel.h"

// Of one statement: each has a bit in a Statement.
enum { MOST_MODIFIERS = 64, MOST_PTX_OPERANDS = 64 };

// A defined function that the kernel can reach.
typedef struct ReachedFunction {
    const ProgramFile *file;
    const PtxFunction *function;
    uint64_t address;
    uint32_t index; // in Code.functions
} ReachedFunction;

// Where a function's variable or parameter is kept.
typedef struct Home {
    enum { HOME_NONE, HOME_WORDS, HOME_FRAME, HOME_REGISTER } kind;
    Register first_word;      // of 32-bit registers with consecutive numbers
    uint32_t offset;          // in the frame
    const PtxRegister *named; // that a .reg parameter is
} Home;

// A result whose register is wider than the instruction's type.
typedef struct Widening {
    Register from;
    Register to;
    PtxType type;
} Widening;

// What holds for one statement.
typedef struct Statement {
    const PtxInstruction *ptx;
    Origin *origin;
    Register guard;
    bool guard_negated;
    uint64_t modifiers_taken;
    uint64_t operands_used;
    bool allows_wide;
    bool allows_selectors;
    bool allows_minus;
    bool zero_extends; // its handlers leave zeros above a narrow result
    bool is_decoded;
    Exit jump; // EXIT_BRANCH or EXIT_SWITCH, if it is one
    unsigned pending_count;
    unsigned widening_count;
} Statement;

struct Decoder {
    // The kernel
    const InstructionSet *set;
    Draft draft;
    Image *image;
    const Kernel *kernel;
    Error *error;
    bool has_failed;
    Map callees;             // by address
    Map shared_numbers;      // by variable
    Map outer_locals;        // likewise
    uint32_t dynamic_shared; // these two count from 1 in Code.shared; 0 until needed
    uint32_t reserved_shared;
    Register carry;
    LIST(Register) transfer; // the words in which arguments and results travel

    // The function
    const ReachedFunction *current;
    const PtxBody *body;
    Register *registers; // the first of each PtxRegister; 0 until it is mentioned
    Home *homes[PTX_OF_PROTOTYPE];
    uint32_t statements;        // in the open segment
    bool is_attempt;            // of the open segment
    const bool *read_registers; // by PtxRegister.index; NULL until needed

    Statement now;
    DraftOperand pending[MOST_OPERANDS];
    Widening widenings[MOST_OPERANDS];
};

// emit.c and statement.c

void statement_start(Decoder *decoder, const PtxInstruction *ptx);
void statement_decode(Decoder *decoder, const PtxInstruction *ptx);
// Fails with the error that a callee has already set.
void reject_with_error(Decoder *decoder);
// `reason` completes "the CPU device does not support ...".
void reject_lacking(Decoder *decoder, const char *format, ...) PRINTF_LIKE(2, 3);

// Takes every modifier that starts with `prefix`, and tells whether there was one.
bool take_prefixed(Decoder *decoder, const char *prefix);
// The N of .vN, or 1.
unsigned take_vector(Decoder *decoder);

void add_operand(Decoder *decoder, DraftOperand operand);
// For a statement that does not end in `emit`: widens its results, and counts it as decoded.
void finish_instruction(Decoder *decoder);
// These leave the pending operands alone, and so can prepare them.
void emit_with(Decoder *decoder, Handler handler, uint32_t mode, const DraftOperand *operands,
               unsigned count);
#define EMIT_WITH(decoder, handler, mode, ...)                                                     \
    emit_with(decoder, handler, mode, (DraftOperand[]){__VA_ARGS__},                               \
              COUNT_OF(((DraftOperand[]){__VA_ARGS__})))

DraftInstruction *last_instruction(Decoder *decoder);
// For the instruction emitted last. `emit` sets that of the opcode, and the others DEPENDS_ON_ALL.
void set_dependence(Decoder *decoder, Dependence dependence);

// Makes the pending operands the control of a segment. The segment is valid until the next one.
Segment *end_segment(Decoder *decoder, Exit exit, Handler handler, uint32_t mode);

Width data_width(PtxType type);
Width register_width(const Decoder *decoder, Register id);
Register new_register(Decoder *decoder, Width width);
Register constant_register(Decoder *decoder, uint64_t bits, Width width);

// operands.c

// The first of those that stand for it: one for each lane of a vector, two for 128 bits.
Register named_register(Decoder *decoder, const PtxRegister *named);

// Marks it as used. NULL, having failed, where there is no such operand.
const PtxOperand *use_operand(Decoder *decoder, unsigned index);
Register source_register(Decoder *decoder, const PtxOperand *operand, PtxType type);
Register result_register(Decoder *decoder, const PtxOperand *operand, PtxType type);
// As add_source_part and add_result_part, but they return the register.
Register source_part(Decoder *decoder, unsigned index, unsigned part, PtxType type);
Register result_part(Decoder *decoder, unsigned index, unsigned part, PtxType type);
// One 64-bit half of a .b128 register.
Register half_register(Decoder *decoder, unsigned index, unsigned half);

// A register of 32 or 64 bits, plus an offset.
typedef struct Address {
    Register base;
    int32_t offset;
} Address;
Address decode_address(Decoder *decoder, unsigned index, PtxSpace space);

// variables.c

// Gives a place to each variable and parameter of the current function.
void assign_homes(Decoder *decoder);
// NULL for a variable of the module, and for a kernel's parameter.
const Home *home_of(const Decoder *decoder, const PtxVariable *variable);
// Its address plus `offset`, in the space that is returned.
Register variable_address(Decoder *decoder, const PtxVariable *variable, int64_t offset,
                          Width width, PtxSpace *space);
// The local address at `offset` in the current function's frame.
Register frame_address(Decoder *decoder, uint64_t offset, Width width);
// The shared address of the memory that the driver reserves for cooperative groups.
Register reserved_shared_address(Decoder *decoder, Width width);

// callees.c

// Lists in the code every function that the kernel can call, and returns them in that order.
const ReachedFunction *const *find_callees(Decoder *decoder);
// NULL where no file defines it.
const ReachedFunction *callee_of(const Decoder *decoder, const PtxFunction *function);

// special.c

// Whether it is a vector, as %tid is.
bool special_has_axes(const char *name);
// `selector` is "x" for %tid.x, or NULL.
Register special_register(Decoder *decoder, const char *name, const char *selector, Width width);

#endif
