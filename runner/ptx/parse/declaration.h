// Declarations of variables and parameters, which read alike in a module and in a body.
#ifndef PTXRUN_PTX_PARSE_DECLARATION_H
#define PTXRUN_PTX_PARSE_DECLARATION_H

#include "ptx/parse/lexer.h"

enum { PTX_MAX_DIMENSIONS = 8 };

// One name of a declaration, with what the words before it said.
typedef struct PtxDeclarator {
    PtxVariable variable; // all but its name, owner, index and the end of its span
    PtxToken name;
    bool is_range; // name<range>
    uint32_t range;
    unsigned rank;
    uint64_t extents[PTX_MAX_DIMENSIONS];
} PtxDeclarator;

// Passes .visible, .extern, .weak or .common if one is there.
PtxLinkage ptx_parse_linkage(PtxLexer *lexer);
// Whether the current token, which follows any linkage, starts a variable's declaration.
bool ptx_at_declaration(const PtxLexer *lexer);

// The words before the first name, after the linkage. Fills `common`, which starts zeroed
// but for its linkage.
bool ptx_parse_specifiers(PtxLexer *lexer, PtxVariable *common);
// Notes a flaw if the current token is a word that nothing can be named.
void ptx_note_reserved_name(const PtxLexer *lexer);
// A name with its range or its dimensions.
bool ptx_parse_declarator(PtxLexer *lexer, const PtxVariable *common, PtxDeclarator *declarator);
// From after .pragma to its semicolon.
bool ptx_parse_pragma(PtxLexer *lexer);
// "(.param .u32 a, ...)". Gives each parameter its offset.
bool ptx_parse_params(PtxLexer *lexer, Arena *arena, PtxOwner owner, PtxParams *params);
// Where the last of them ends.
uint64_t ptx_params_size(const PtxParams *params);

// Reads "= ..." if that follows, and sizes an x[] by it. The names in it are the module's.
bool ptx_parse_initializer(PtxLexer *lexer, Arena *arena, const PtxDeclarator *declarator,
                           PtxVariable *variable);

#endif
