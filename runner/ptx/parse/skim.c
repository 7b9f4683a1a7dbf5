#include "ptx/parse/skim.h"

#include "ptx/parse/operand.h"

typedef struct SkimmedName {
    const PtxVariable *variable;
    const PtxFunction *function;
    const PtxFunction *last_user;
    size_t use; // its place in the last user's list
    size_t hidden;
} SkimmedName;

typedef struct PtxShadow {
    SkimmedName *name;
    size_t depth;
} Shadow;

typedef struct Skim {
    PtxSkimmer *skimmer;
    PtxLexer *lexer;
    PtxFunction *function;
    size_t depth;
} Skim;

void ptx_skimmer_add(PtxSkimmer *skimmer, const PtxVariable *variable, const PtxFunction *function)
{
    SkimmedName *name = ARENA_NEW(&skimmer->arena, SkimmedName);
    name->variable = variable;
    name->function = function;
    const char *text = variable ? variable->name : function->name;
    skimmer->has_percent_names |= text[0] == '%';
    map_put(&skimmer->names, &skimmer->arena, text, name);
}

void ptx_skimmer_free(PtxSkimmer *skimmer)
{
    arena_free(&skimmer->arena);
}

static SkimmedName *find_name(const Skim *skim, const char *text, size_t length)
{
    if (text[0] == '%' && !skim->skimmer->has_percent_names)
        return NULL;
    SkimmedName *name = map_get_slice(&skim->skimmer->names, text, length);
    return name && !name->hidden ? name : NULL;
}

static void hide(Skim *skim, const char *text, size_t length)
{
    SkimmedName *name = find_name(skim, text, length);
    if (name) {
        name->hidden++;
        *LIST_ADD(&skim->skimmer->arena, &skim->skimmer->shadows) = (Shadow){name, skim->depth};
    }
}

static void close_scope(Skim *skim)
{
    PtxSkimmer *skimmer = skim->skimmer;
    while (skimmer->shadows.count &&
           skimmer->shadows.items[skimmer->shadows.count - 1].depth == skim->depth)
        skimmer->shadows.items[--skimmer->shadows.count].name->hidden--;
    skim->depth--;
}

static void add_use(Skim *skim, SkimmedName *name, unsigned how)
{
    PtxFunction *function = skim->function;
    if (name->last_user != function) {
        name->last_user = function;
        name->use = function->uses.count;
        *LIST_ADD(&skim->skimmer->module->arena, &function->uses) =
            (PtxUse){name->variable, name->function, 0, skim->lexer->token.line};
    }
    function->uses.items[name->use].how |= how;
}

static unsigned use_of(PtxAccessKind access)
{
    if (access == PTX_ACCESS_READ || access == PTX_ACCESS_NONE)
        return PTX_USE_READ;
    return access == PTX_ACCESS_WRITE ? PTX_USE_WRITE : PTX_USE_READ | PTX_USE_WRITE;
}

// What is open around an operand.
typedef struct OperandBrackets {
    int square;
    int round;
    int curly;
} OperandBrackets;

// False where the token ends the statement.
static bool track_brackets(OperandBrackets *open, int kind)
{
    if (kind == ';' || kind == PTX_TOKEN_END || (kind == '}' && open->curly == 0))
        return false;
    open->square += (kind == '[') - (kind == ']');
    open->round += (kind == '(') - (kind == ')');
    open->curly += (kind == '{') - (kind == '}');
    return true;
}

// `first` starts the statement: an opcode, or a directive whose initialiser may take addresses.
static void skim_operands(Skim *skim, const PtxToken *first)
{
    PtxLexer *lexer = skim->lexer;
    while (lexer->token.kind == PTX_TOKEN_DOTTED)
        ptx_advance(lexer);
    size_t mnemonic_length = (size_t)(lexer->module->text + lexer->previous_end - first->text);
    bool wants_callee = ptx_token_is(first, ptx_opcode_info(PTX_OP_CALL)->name);
    unsigned addresses = 0; // those that have been closed
    for (OperandBrackets open = {0}; track_brackets(&open, lexer->token.kind); ptx_advance(lexer)) {
        addresses += lexer->token.kind == ']' && open.square == 0;
        if (lexer->token.kind != PTX_TOKEN_WORD)
            continue;
        SkimmedName *name = find_name(skim, lexer->token.text, lexer->token.length);
        unsigned how = PTX_USE_ADDRESS;
        if (wants_callee && open.round == 0) {
            wants_callee = false;
            how = PTX_USE_CALL;
            skim->function->calls_indirectly |= !name || !name->function;
        }
        if (!name)
            continue;
        // Few statements get this far, so the opcode is looked up only now.
        bool is_instruction = first->kind == PTX_TOKEN_WORD;
        PtxOpcode opcode =
            is_instruction ? ptx_opcode_find(first->text, mnemonic_length) : PTX_OP_UNKNOWN;
        PtxOperandSyntax syntax = is_instruction ? ptx_operand_syntax(opcode) : PTX_SYNTAX_ADDRESS;
        if (syntax == PTX_SYNTAX_BRANCH)
            continue;
        bool is_accessed = open.square || (syntax != PTX_SYNTAX_ADDRESS && ptx_peek(lexer) == '[');
        add_use(skim, name, is_accessed ? use_of(ptx_opcode_access(opcode, addresses)) : how);
    }
}

static void count_shared(PtxFunction *function, const PtxDeclarator *declarator)
{
    const PtxVariable *variable = &declarator->variable;
    function->declares_dynamic_shared |= variable->is_unsized;
    uint64_t copies = declarator->is_range ? declarator->range : 1;
    function->shared_size =
        align_up(function->shared_size, variable->alignment) + variable->size * copies;
}

// Stops at the first thing that it cannot read.
static void skim_declaration(Skim *skim)
{
    PtxLexer *lexer = skim->lexer;
    // These errors are dropped, and finding the column of each could take quadratic time.
    Error *error = lexer->error;
    PtxFlaw *flaw = lexer->flaw;
    lexer->error = NULL;
    lexer->flaw = NULL;
    PtxVariable common = {0};
    PtxDeclarator declarator;
    bool more = ptx_parse_specifiers(lexer, &common);
    while (more && ptx_parse_declarator(lexer, &common, &declarator)) {
        if (!declarator.is_range)
            hide(skim, declarator.name.text, declarator.name.length);
        if (common.space == PTX_SHARED)
            count_shared(skim->function, &declarator);
        if (common.space == PTX_CONST)
            skim->function->const_size += declarator.variable.size;
        more = ptx_accept(lexer, ',');
    }
    lexer->error = error;
    lexer->flaw = flaw;
}

// It has no semicolon, and may share its line with an instruction.
static void skip_loc(PtxLexer *lexer)
{
    for (;;) {
        while (lexer->token.kind == PTX_TOKEN_NUMBER || lexer->token.kind == '+')
            ptx_advance(lexer);
        if (!ptx_accept(lexer, ','))
            return;
        if (ptx_accept_text(lexer, "function_name") || ptx_peek(lexer) == PTX_TOKEN_NUMBER)
            ptx_advance(lexer);
    }
}

static void skim_directive(Skim *skim)
{
    PtxLexer *lexer = skim->lexer;
    PtxToken first = lexer->token;
    if (ptx_accept_text(lexer, ".loc")) {
        skip_loc(lexer);
    } else if (ptx_token_is(&first, ".file")) {
        ptx_skip_line(lexer);
    } else {
        ptx_parse_linkage(lexer);
        if (ptx_at_declaration(lexer))
            skim_declaration(skim);
        skim_operands(skim, &first);
    }
}

static void skim_statement(Skim *skim)
{
    PtxLexer *lexer = skim->lexer;
    PtxToken first = lexer->token;
    if (first.kind == PTX_TOKEN_DOTTED) {
        skim_directive(skim);
        return;
    }
    ptx_advance(lexer);
    if (first.kind == '{') {
        skim->depth++;
    } else if (first.kind == '}') {
        close_scope(skim);
    } else if (first.kind == '@') {
        ptx_accept(lexer, '!');
        ptx_accept(lexer, PTX_TOKEN_WORD);
    } else if (first.kind == PTX_TOKEN_WORD && !ptx_accept(lexer, ':')) {
        skim_operands(skim, &first);
    }
}

static void hide_params(Skim *skim, const PtxParams *params)
{
    for (size_t i = 0; i < params->count; i++)
        hide(skim, params->items[i].name, strlen(params->items[i].name));
}

bool ptx_skim_body(PtxSkimmer *skimmer, PtxLexer *lexer, PtxFunction *function)
{
    Skim skim = {skimmer, lexer, function, 1};
    PtxToken opening = lexer->token;
    uint32_t start = ptx_offset(lexer);
    hide_params(&skim, &function->params);
    hide_params(&skim, &function->results);
    for (ptx_advance(lexer); skim.depth > 0; skim_statement(&skim)) {
        if (lexer->token.kind == PTX_TOKEN_END)
            return PTX_FAIL(lexer, &opening,
                            "the body of '%s' never ends; is the file cut short, or a '}' missing?",
                            function->name);
    }
    function->has_body = true;
    function->body = ptx_span_since(lexer, start);
    function->body_line = opening.line;
    return true;
}
