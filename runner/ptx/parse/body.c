#include "ptx/parse/body.h"

#include "base/text.h"
#include "ptx/parse/constant.h"
#include "ptx/parse/operand.h"

// What all instructions of one spelling share.
typedef struct Mnemonic {
    const char *text;
    const char *opcode;
    LIST(const char *) modifiers;
    PtxOpcode op;
} Mnemonic;

typedef struct BodyParser {
    PtxBody *body;
    PtxLexer lexer;
    PtxScopes scopes;
    PtxOperandReader operands;
    Text spelling;
    Map mnemonics;
    Map locs; // the latest .loc of each place, which is what inlined_at refers to
    const PtxLoc *loc;
} BodyParser;

static Mnemonic *split_mnemonic(Arena *arena, const char *spelling)
{
    Mnemonic *mnemonic = ARENA_NEW(arena, Mnemonic);
    mnemonic->text = arena_string(arena, spelling);
    char *words = arena_string(arena, spelling);
    mnemonic->opcode = strsep(&words, ".");
    while (words)
        *LIST_ADD(arena, &mnemonic->modifiers) = strsep(&words, ".");
    mnemonic->op = ptx_opcode_find(spelling, strlen(spelling));
    return mnemonic;
}

static const Mnemonic *parse_mnemonic(BodyParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    text_truncate(&parser->spelling, 0);
    do {
        text_append(&parser->spelling, lexer->token.text, lexer->token.length);
        ptx_advance(lexer);
    } while (lexer->token.kind == PTX_TOKEN_DOTTED);

    Mnemonic *mnemonic = map_get(&parser->mnemonics, text_string(&parser->spelling));
    if (!mnemonic) {
        mnemonic = split_mnemonic(&parser->body->arena, text_string(&parser->spelling));
        map_put(&parser->mnemonics, &parser->scopes.arena, mnemonic->text, mnemonic);
    }
    return mnemonic;
}

static bool parse_guard(BodyParser *parser, PtxInstruction *instruction)
{
    PtxLexer *lexer = &parser->lexer;
    instruction->guard_negated = ptx_accept(lexer, '!');
    PtxOperand guard = {.kind = PTX_OPERAND_NAME};
    if (lexer->token.kind == PTX_TOKEN_WORD)
        ptx_scope_resolve(&parser->scopes, &lexer->token, &guard);
    bool is_of_module = guard.kind == PTX_OPERAND_VARIABLE && guard.variable->type == PTX_PRED &&
                        guard.variable->space == PTX_REG;
    if (is_of_module ||
        (guard.kind == PTX_OPERAND_SPECIAL && string_equals(guard.name, "%is_explicit_cluster")))
        return lexer->error &&
               UNAVAILABLE(lexer->error, ptx_token_location(lexer, &lexer->token),
                           "ptxrun reads only a function's own registers as guards; "
                           "copy this one with mov.pred");
    if (guard.kind != PTX_OPERAND_REGISTER || guard.reg->type != PTX_PRED)
        return PTX_EXPECTED(lexer, "a declared .pred register");
    instruction->guard = guard.reg;
    ptx_advance(lexer);
    return true;
}

static bool parse_instruction(BodyParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    uint32_t start = ptx_offset(lexer);
    PtxInstruction instruction = {.line = lexer->token.line, .loc = parser->loc};
    if (ptx_accept(lexer, '@') && !parse_guard(parser, &instruction))
        return false;
    if (lexer->token.kind != PTX_TOKEN_WORD)
        return PTX_EXPECTED(lexer, "an instruction");
    const Mnemonic *mnemonic = parse_mnemonic(parser);
    instruction.op = mnemonic->op;
    instruction.opcode = mnemonic->opcode;
    instruction.mnemonic = mnemonic->text;
    instruction.modifiers = mnemonic->modifiers.items;
    instruction.modifier_count = (uint32_t)mnemonic->modifiers.count;
    if (!ptx_parse_operands(&parser->operands, ptx_operand_syntax(mnemonic->op),
                            &instruction.operands, &instruction.operand_count))
        return false;
    instruction.span = ptx_span_since(lexer, start);
    *LIST_ADD(&parser->body->arena, &parser->body->instructions) = instruction;
    return true;
}

static bool parse_prototype(BodyParser *parser, PtxLabel *label)
{
    PtxLexer *lexer = &parser->lexer;
    Arena *arena = &parser->body->arena;
    PtxFunction *prototype = ARENA_NEW(arena, PtxFunction);
    prototype->name = label->name;
    prototype->line = label->line;
    label->kind = PTX_LABEL_PROTOTYPE;
    label->prototype = prototype;
    if (lexer->token.kind == '(' &&
        !ptx_parse_params(lexer, arena, PTX_OF_PROTOTYPE, &prototype->results))
        return false;
    if (!ptx_accept_text(lexer, "_"))
        return PTX_EXPECTED(lexer, "'_'");
    if (lexer->token.kind == '(' &&
        !ptx_parse_params(lexer, arena, PTX_OF_PROTOTYPE, &prototype->params))
        return false;
    prototype->param_size = ptx_params_size(&prototype->params);
    prototype->no_return = ptx_accept_text(lexer, ".noreturn");
    uint32_t ignored = 0;
    while (ptx_accept_text(lexer, ".abi_preserve") ||
           ptx_accept_text(lexer, ".abi_preserve_control")) {
        if (!ptx_parse_count(lexer, &ignored))
            return false;
    }
    return ptx_expect(lexer, ';');
}

static bool parse_label(BodyParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    ptx_note_reserved_name(lexer);
    PtxLabel *label = ptx_scope_add_label(&parser->scopes, lexer, &lexer->token);
    if (!label)
        return false;
    ptx_advance(lexer);
    ptx_advance(lexer);
    if (ptx_accept_text(lexer, ".callprototype"))
        return parse_prototype(parser, label);
    if (ptx_accept_text(lexer, ".calltargets"))
        label->kind = PTX_LABEL_CALL_TARGETS;
    else if (ptx_accept_text(lexer, ".branchtargets"))
        label->kind = PTX_LABEL_BRANCH_TARGETS;
    else
        return true;
    PtxOperandSyntax syntax =
        label->kind == PTX_LABEL_BRANCH_TARGETS ? PTX_SYNTAX_BRANCH : PTX_SYNTAX_PLAIN;
    return ptx_parse_operands(&parser->operands, syntax, &label->targets, &label->target_count);
}

static PtxLoc *parse_place(BodyParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    PtxLoc *loc = ARENA_NEW(&parser->body->arena, PtxLoc);
    bool parsed = ptx_parse_count(lexer, &loc->file) && ptx_parse_count(lexer, &loc->line) &&
                  ptx_parse_count(lexer, &loc->column);
    return parsed ? loc : NULL;
}

// The bytes of a PtxLoc that say where it is.
enum { PLACE_SIZE = offsetof(PtxLoc, column) + sizeof(uint32_t) };

static bool parse_loc_attribute(BodyParser *parser, PtxLoc *loc)
{
    PtxLexer *lexer = &parser->lexer;
    if (ptx_accept_text(lexer, "function_name")) {
        int64_t offset = 0;
        const char *name = map_get_slice(&parser->body->module->debug_strings, lexer->token.text,
                                         lexer->token.length);
        ptx_advance(lexer);
        if (!ptx_parse_offset(lexer, &offset))
            return false;
        loc->function = name && (uint64_t)offset < strlen(name) ? name + offset : NULL;
        return true;
    }
    if (!ptx_accept_text(lexer, "inlined_at"))
        return PTX_EXPECTED(lexer, "function_name or inlined_at");
    const PtxLoc *call = parse_place(parser);
    if (!call)
        return false;
    const PtxLoc *known = map_get_slice(&parser->locs, (const char *)call, PLACE_SIZE);
    if (!known)
        ptx_flaw(lexer, "inlined_at names a place that no earlier .loc has");
    loc->inlined_at = known ? known : call;
    return true;
}

static bool parse_loc(BodyParser *parser)
{
    PtxLoc *loc = parse_place(parser);
    if (!loc)
        return false;
    while (ptx_accept(&parser->lexer, ',')) {
        if (!parse_loc_attribute(parser, loc))
            return false;
    }
    map_put_slice(&parser->locs, &parser->scopes.arena, (const char *)loc, PLACE_SIZE, loc);
    parser->loc = loc;
    return true;
}

static bool parse_declaration(BodyParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    uint32_t start = ptx_offset(lexer);
    PtxVariable common = {.linkage = ptx_parse_linkage(lexer)};
    if (common.linkage != PTX_PRIVATE)
        ptx_flaw(lexer, "a variable with .extern, .visible or .weak belongs outside the function");
    if (common.linkage == PTX_EXTERN && ptx_token_is(&lexer->token, ".func"))
        return lexer->error && UNAVAILABLE(lexer->error, ptx_token_location(lexer, &lexer->token),
                                           "ptxrun cannot read a function declared within another; "
                                           "move the declaration outside");
    if (!ptx_at_declaration(lexer))
        return PTX_EXPECTED(lexer, "an instruction or a declaration");
    if (!ptx_parse_specifiers(lexer, &common))
        return false;
    common.span.start = start;
    if (ptx_accept(lexer, ';'))
        return true;
    do {
        PtxDeclarator declarator;
        PtxVariable *variable = NULL;
        if (!ptx_parse_declarator(lexer, &common, &declarator) ||
            !ptx_scope_declare(&parser->scopes, lexer, &declarator, &variable))
            return false;
        if (variable && !ptx_parse_initializer(lexer, &parser->body->arena, &declarator, variable))
            return false;
    } while (ptx_accept(lexer, ','));
    return ptx_expect(lexer, ';');
}

static bool parse_directive(BodyParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    if (ptx_accept_text(lexer, ".loc"))
        return parse_loc(parser);
    if (ptx_accept_text(lexer, ".pragma"))
        return ptx_parse_pragma(lexer);
    if (ptx_accept_text(lexer, ".target"))
        return ptx_accept(lexer, PTX_TOKEN_WORD) || PTX_EXPECTED(lexer, "a target such as sm_75");
    if (!ptx_token_is(&lexer->token, ".file"))
        return parse_declaration(parser);
    ptx_skip_line(lexer);
    return true;
}

static bool parse_statement(BodyParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    switch (lexer->token.kind) {
    case '{':
        return ptx_scope_open(&parser->scopes, lexer) && ptx_accept(lexer, '{');
    case '}':
        ptx_scope_close(&parser->scopes);
        return ptx_accept(lexer, '}');
    case ';':
        ptx_flaw(lexer, "this ';' ends no statement");
        return ptx_accept(lexer, ';');
    case PTX_TOKEN_DOTTED:
        return parse_directive(parser);
    default:
        // A dot straight after the word settles it without looking ahead.
        if (lexer->token.kind == PTX_TOKEN_WORD && *lexer->next != '.' && ptx_peek(lexer) == ':')
            return parse_label(parser);
        return parse_instruction(parser);
    }
}

bool ptx_body_parse(const PtxModule *module, const PtxFunction *function, PtxBody *body,
                    Error *error)
{
    body->module = module;
    body->function = function;
    BodyParser parser = {.body = body, .scopes.body = body};
    parser.lexer = ptx_lexer_at(module, function->body.start, function->body_line, error);
    parser.lexer.flaw = &body->flaw;
    parser.operands = (PtxOperandReader){.lexer = &parser.lexer, .scopes = &parser.scopes};
    ptx_scopes_start(&parser.scopes);
    bool parsed = parser.lexer.token.kind == '{' || PTX_EXPECTED(&parser.lexer, "'{'");
    do
        parsed = parsed && parse_statement(&parser);
    while (parsed && parser.scopes.depth > 0);
    text_free(&parser.spelling);
    ptx_scopes_free(&parser.scopes);
    return parsed;
}

void ptx_body_free(PtxBody *body)
{
    arena_free(&body->arena);
    *body = (PtxBody){0};
}
