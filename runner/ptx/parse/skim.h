// A quick pass over a body, to find its end and the module's names within it. It refuses as little
// as it can: what is wrong with an instruction is for a device to say.
#ifndef PTXRUN_PTX_PARSE_SKIM_H
#define PTXRUN_PTX_PARSE_SKIM_H

#include "ptx/parse/lexer.h"

// Serves all the bodies of one module. Zeroed but for `module`, it is ready.
typedef struct PtxSkimmer {
    PtxModule *module;
    Arena arena;
    Map names;
    bool has_percent_names;         // unless so, registers need no look-up
    LIST(struct PtxShadow) shadows; // the module's names that a local declaration hides
} PtxSkimmer;

// Makes a variable or a function of the module known to the bodies that follow.
void ptx_skimmer_add(PtxSkimmer *skimmer, const PtxVariable *variable, const PtxFunction *function);
// From the opening brace to just past the closing one.
bool ptx_skim_body(PtxSkimmer *skimmer, PtxLexer *lexer, PtxFunction *function);
void ptx_skimmer_free(PtxSkimmer *skimmer);

#endif
