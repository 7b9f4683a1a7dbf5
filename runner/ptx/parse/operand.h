// The operands of one instruction or directive.
#ifndef PTXRUN_PTX_PARSE_OPERAND_H
#define PTXRUN_PTX_PARSE_OPERAND_H

#include "ptx/parse/scope.h"

// What little the reading of operands depends on their opcode.
typedef enum PtxOperandSyntax {
    PTX_SYNTAX_PLAIN,
    PTX_SYNTAX_CALL,    // a parenthesis opens a list, not an expression
    PTX_SYNTAX_BRANCH,  // a name is a label, whatever else has that name
    PTX_SYNTAX_ADDRESS, // x[3] is the element's address; elsewhere it means [x+12]
} PtxOperandSyntax;

PtxOperandSyntax ptx_operand_syntax(PtxOpcode opcode);

typedef struct PtxOperandReader {
    PtxLexer *lexer;
    PtxScopes *scopes;
    PtxOperandSyntax syntax;
    unsigned open_addresses;
    LIST(PtxOperand) stack; // the items of the lists that are open, in the scopes' arena
    uint64_t range_bytes;   // the least text that the labels of all L<N> so far must take
} PtxOperandReader;

// Reads a list that ends in a semicolon, and passes that.
bool ptx_parse_operands(PtxOperandReader *reader, PtxOperandSyntax syntax, PtxOperand **operands,
                        uint32_t *count);

#endif
