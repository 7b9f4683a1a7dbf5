// Refuses the PTX that ptxas refuses, with no toolkit. docs/ptx.md lists the differences.
#ifndef PTXRUN_PTX_VERIFY_VERIFY_H
#define PTXRUN_PTX_VERIFY_VERIFY_H

#include "ptx/parse/body.h"

// Checks the whole module, and fails with STATUS_INVALID at a fault. In a module newer than the ISA
// table, what a later ISA could have made valid is let through.
bool ptx_verify(const PtxModule *module, Error *error);

// For checking a module one kernel at a time. It keeps what it has looked up in the ISA table.
typedef struct Verifier PtxVerifier;
PtxVerifier *ptx_verifier_create(const PtxModule *module);
void ptx_verifier_free(PtxVerifier *verifier);

// Checks only the bodies of `kernel` and of the functions that it names, directly or not.
bool ptx_verify_kernel(PtxVerifier *verifier, const PtxFunction *kernel, Error *error);

// Parses a function of a verified module, in order to run it. What ptx_verify let through for
// being newer than the table fails here, with STATUS_UNAVAILABLE. `body` is as for ptx_body_parse.
bool ptx_parse_known_body(const PtxModule *module, const PtxFunction *function, PtxBody *body,
                          Error *error);

#endif
