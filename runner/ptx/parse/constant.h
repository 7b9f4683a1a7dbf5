// PTX's constant expressions.
#ifndef PTXRUN_PTX_PARSE_CONSTANT_H
#define PTXRUN_PTX_PARSE_CONSTANT_H

#include "ptx/parse/body.h"
#include "ptx/parse/lexer.h"

bool ptx_parse_constant(PtxLexer *lexer, PtxConstant *value);
bool ptx_parse_integer(PtxLexer *lexer, int64_t *value);
// A plain number that fits 32 bits, as directives take.
bool ptx_parse_count(PtxLexer *lexer, uint32_t *value);
// What may follow a name: "+4", "+-4", "-2*8". Adds it to `*offset`.
bool ptx_parse_offset(PtxLexer *lexer, int64_t *offset);

static inline bool ptx_constant_is_real(PtxConstant constant)
{
    return constant.kind == PTX_CONSTANT_F32 || constant.kind == PTX_CONSTANT_F64;
}

#endif
