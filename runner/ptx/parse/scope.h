// The names declared within a body, by nested scope.
#ifndef PTXRUN_PTX_PARSE_SCOPE_H
#define PTXRUN_PTX_PARSE_SCOPE_H

#include "ptx/parse/body.h"
#include "ptx/parse/declaration.h"

// Zeroed but for `body`, it is ready. What is declared goes into the body's lists and arena.
typedef struct PtxScopes {
    PtxBody *body;
    Arena arena;
    size_t depth;
    Map names;
    Map ranges; // %r<N>, by the stem
    Map stems;  // of the single names that end in a number
    Map labels;
    LIST(struct PtxBinding *) bindings; // of the open scopes, innermost last
    LIST(PtxOperand *) waiting;         // names that may be labels further down
    size_t waiting_marks[PTX_MAX_NESTING + 2];
} PtxScopes;

// Opens the scope of the function's parameters.
void ptx_scopes_start(PtxScopes *scopes);
bool ptx_scope_open(PtxScopes *scopes, const PtxLexer *lexer);
// Resolves the waiting names that are labels of this scope.
void ptx_scope_close(PtxScopes *scopes);
void ptx_scopes_free(PtxScopes *scopes);

// Sets `*variable` to the new variable, or to NULL for a register or a range.
bool ptx_scope_declare(PtxScopes *scopes, const PtxLexer *lexer, const PtxDeclarator *declarator,
                       PtxVariable **variable);
PtxLabel *ptx_scope_add_label(PtxScopes *scopes, const PtxLexer *lexer, const PtxToken *name);

// Makes `operand` a register, variable or function; failing that, a special register or a name.
void ptx_scope_resolve(PtxScopes *scopes, const PtxToken *name, PtxOperand *operand);
// Lets each of these operands, which must not move again, become a label if it is a bare name.
void ptx_scope_await_labels(PtxScopes *scopes, PtxOperand *operands, size_t count);

#endif
