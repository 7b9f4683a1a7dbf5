// What the parts of the verifier share.
//
// verify.c checks a module's header, declarations and limits, and then parses each body. The first
// time that a mnemonic is seen, mnemonic.c finds the forms of the ISA table whose modifiers it has,
// and pattern.c works out what operands each of those takes. After that an instruction costs one
// look-up and a comparison with those patterns (operands.c, vectors.c, addresses.c). Calls have no
// pattern: call.c compares them with the callee.
#ifndef PTXRUN_PTX_VERIFY_VERIFIER_H
#define PTXRUN_PTX_VERIFY_VERIFIER_H

#include "ptx/isa/targets.h"
#include "ptx/parse/body.h"
#include "ptx/verify/grammar.h"

// Serves one thread. Only its arena needs freeing.
typedef struct Verifier {
    const PtxModule *module;
    PtxTarget target;
    Arena arena;
    Map mnemonics; // to their Candidates
    const PtxBody *body;
    const PtxInstruction *instruction;
    Error *error;    // NULL while forms are tried in silence
    bool is_certain; // the latest refusal is one that no later ISA would take back
} Verifier;

// For `return ...`. REFUSE is for what the table lacks, and REFUSE_ALWAYS for what is wrong in any
// version of the ISA. The place is that of the current instruction, unless a line is given.
#define REFUSE(verifier, ...) (verifier_refuse(verifier, false, 0, __VA_ARGS__), false)
#define REFUSE_ALWAYS(verifier, ...) (verifier_refuse(verifier, true, 0, __VA_ARGS__), false)
#define REFUSE_AT(verifier, line, ...) (verifier_refuse(verifier, true, line, __VA_ARGS__), false)
void verifier_refuse(Verifier *verifier, bool is_certain, unsigned line, const char *format, ...)
    PRINTF_LIKE(4, 5);

// Whether the latest refusal counts against the module. In one that is newer than the table, only a
// certain refusal does.
bool refusal_stands(const Verifier *verifier);

bool verifier_has_version(const Verifier *verifier, unsigned version);
// Refuses `what` unless the module has at least that version and architecture. Line 0 stands for
// that of the current instruction.
bool require_isa(Verifier *verifier, unsigned line, const char *what, unsigned version,
                 unsigned arch);

// Whether a register declared as `declared` can stand where an instruction wants `wanted`.
bool type_fits(PtxType wanted, PtxType declared, bool may_be_wider);
// Refuses a name that is declared nowhere, or only further down.
bool check_declared(Verifier *verifier, const PtxOperand *operand);

// Refuses a function that is called, or whose address is taken, if no call could pass it a
// parameter.
bool check_callable(Verifier *verifier, const PtxFunction *function);

bool verify_instruction(Verifier *verifier);
bool verify_call(Verifier *verifier);
bool verify_labels(Verifier *verifier);
bool verify_interface(Verifier *verifier);
bool verify_variable(Verifier *verifier, const PtxVariable *variable);
bool verify_params(Verifier *verifier, const PtxFunction *function, const PtxParams *params);
bool verify_limits(Verifier *verifier);

#endif
