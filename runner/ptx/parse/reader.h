// What module.c and function.c share while they read a module's statements.
#ifndef PTXRUN_PTX_PARSE_READER_H
#define PTXRUN_PTX_PARSE_READER_H

#include "ptx/parse/skim.h"

typedef struct PtxReader {
    PtxModule *module;
    PtxLexer lexer;
    PtxSkimmer skimmer;
    uint64_t range_variables;
    bool has_unified_samplers;
    Map file_numbers;
} PtxReader;

bool ptx_fail_twice(const PtxReader *reader, const PtxToken *name, unsigned first_line);
bool ptx_skip_unknown_directive(PtxReader *reader);

bool ptx_at_function(const PtxLexer *lexer);
// From .entry or .func on. `start` is where the statement does, with its linking directive.
bool ptx_parse_function(PtxReader *reader, PtxLinkage linkage, uint32_t start);
// From after .alias on.
bool ptx_parse_alias(PtxReader *reader);

#endif
