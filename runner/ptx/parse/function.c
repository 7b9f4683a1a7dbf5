// A function's head, its performance directives, and .alias. The body is only skimmed.
#include "ptx/parse/constant.h"
#include "ptx/parse/declaration.h"
#include "ptx/parse/reader.h"

static bool parse_bound(PtxLexer *lexer, bool may_be_zero, uint32_t *bound)
{
    if (!may_be_zero && ptx_token_is(&lexer->token, "0"))
        ptx_flaw(lexer, "this directive takes numbers above 0");
    return ptx_parse_count(lexer, bound);
}

static bool parse_extents(PtxLexer *lexer, bool may_be_zero, uint32_t extents[3])
{
    extents[1] = extents[2] = 1;
    int axis = 0;
    do {
        if (!parse_bound(lexer, may_be_zero, &extents[axis++]))
            return false;
    } while (axis < 3 && ptx_accept(lexer, ','));
    return true;
}

static bool parse_function_directive(PtxReader *reader, PtxFunction *function)
{
    PtxLexer *lexer = &reader->lexer;
    PtxBounds *bounds = &function->bounds;
    uint32_t ignored = 0;
    const struct {
        const char *name;
        uint32_t *extents;
        uint32_t *number;
        bool *flag;
        bool may_be_zero;
        bool is_for_func; // rather than for a kernel
    } directives[] = {
        {".reqntid", .extents = bounds->reqntid},
        {".maxntid", .extents = bounds->maxntid},
        {".reqnctapercluster", .extents = bounds->cluster, .may_be_zero = true},
        {".minnctapersm", .number = &bounds->minnctapersm},
        {".maxnctapersm", .number = &bounds->minnctapersm}, // its name before ISA 2.0
        {".maxnreg", .number = &bounds->maxnreg},
        {".maxclusterrank", .number = &bounds->maxclusterrank, .may_be_zero = true},
        {".abi_preserve", .number = &ignored, .may_be_zero = true, .is_for_func = true},
        {".abi_preserve_control", .number = &ignored, .may_be_zero = true, .is_for_func = true},
        {".explicitcluster", .flag = &bounds->explicit_cluster},
        {".blocksareclusters", .flag = &bounds->blocks_are_clusters},
        {".noreturn", .flag = &function->no_return, .is_for_func = true},
    };
    if (ptx_token_is(&lexer->token, ".maxnctapersm") && reader->module->version > 20)
        ptx_flaw(lexer, ".maxnctapersm ended with .version 2.0; write .minnctapersm");
    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        if (!ptx_token_is(&lexer->token, directives[i].name))
            continue;
        if (directives[i].is_for_func == function->is_entry)
            ptx_flaw(lexer, "%s is for %s", directives[i].name,
                     function->is_entry ? "a .func" : "a kernel");
        ptx_advance(lexer);
        if (directives[i].extents)
            return parse_extents(lexer, directives[i].may_be_zero, directives[i].extents);
        if (directives[i].number)
            return parse_bound(lexer, directives[i].may_be_zero, directives[i].number);
        *directives[i].flag = true;
        return true;
    }
    return ptx_accept_text(lexer, ".pragma") ? ptx_parse_pragma(lexer)
                                             : ptx_skip_unknown_directive(reader);
}

bool ptx_at_function(const PtxLexer *lexer)
{
    return ptx_token_is(&lexer->token, ".entry") || ptx_token_is(&lexer->token, ".func");
}

// Whether a new statement starts here. A prototype before one needs no semicolon.
static bool at_statement(const PtxLexer *lexer)
{
    PtxLexer ahead = *lexer;
    return lexer->token.kind == PTX_TOKEN_END || ptx_parse_linkage(&ahead) != PTX_PRIVATE ||
           ptx_at_function(lexer) || ptx_at_declaration(lexer) ||
           ptx_token_is(&lexer->token, ".file") || ptx_token_is(&lexer->token, ".section") ||
           ptx_token_is(&lexer->token, ".alias");
}

// From after .entry or .func to the body or semicolon.
static bool parse_function_head(PtxReader *reader, PtxFunction *function, PtxToken *name)
{
    PtxLexer *lexer = &reader->lexer;
    Arena *arena = &reader->module->arena;
    if (ptx_accept_text(lexer, ".attribute") && lexer->token.kind == '(' &&
        !ptx_skip_brackets(lexer))
        return false;
    if (!function->is_entry && lexer->token.kind == '(' &&
        !ptx_parse_params(lexer, arena, PTX_OF_RESULTS, &function->results))
        return false;
    *name = lexer->token;
    if (!ptx_accept(lexer, PTX_TOKEN_WORD))
        return PTX_EXPECTED(lexer, "the function's name");
    function->name = ptx_token_copy(name, arena);

    if (lexer->token.kind == '(' &&
        !ptx_parse_params(lexer, arena, PTX_OF_PARAMS, &function->params))
        return false;
    function->param_size = ptx_params_size(&function->params);
    while (lexer->token.kind == PTX_TOKEN_DOTTED && !at_statement(lexer)) {
        if (!parse_function_directive(reader, function))
            return false;
    }
    return true;
}

static PtxFunction *add_function(PtxReader *reader, const PtxFunction *head)
{
    PtxModule *module = reader->module;
    PtxFunction *function = arena_copy(&module->arena, head, sizeof *head);
    function->index = (uint32_t)module->functions.count;
    *LIST_ADD(&module->arena, &module->functions) = function;
    map_put(&module->functions_by_name, &module->arena, function->name, function);
    ptx_skimmer_add(&reader->skimmer, NULL, function);
    return function;
}

static bool same_params(const PtxParams *a, const PtxParams *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        const PtxVariable *x = &a->items[i];
        const PtxVariable *y = &b->items[i];
        if (x->space != y->space || x->type != y->type || x->size != y->size ||
            x->is_array != y->is_array || x->alignment != y->alignment)
            return false;
    }
    return a->count == b->count;
}

bool ptx_same_prototype(const PtxFunction *a, const PtxFunction *b)
{
    return a->is_entry == b->is_entry && a->no_return == b->no_return &&
           same_params(&a->params, &b->params) && same_params(&a->results, &b->results);
}

static void note_redeclaration(const PtxReader *reader, const PtxFunction *known,
                               const PtxFunction *head)
{
    bool keeps_linkage = head->linkage == known->linkage ||
                         (head->linkage == PTX_PRIVATE && known->linkage != PTX_EXTERN);
    if (known->has_body)
        ptx_flaw(&reader->lexer, "'%s' is declared again after its definition", head->name);
    else if (!keeps_linkage || !ptx_same_prototype(known, head))
        ptx_flaw(&reader->lexer, "'%s' differs from its declaration at line %u", head->name,
                 known->line);
}

bool ptx_parse_function(PtxReader *reader, PtxLinkage linkage, uint32_t start)
{
    PtxLexer *lexer = &reader->lexer;
    PtxFunction head = {.is_entry = ptx_token_is(&lexer->token, ".entry"),
                        .linkage = linkage,
                        .line = lexer->token.line,
                        .declared_at = start};
    PtxToken name;
    ptx_advance(lexer);
    if (!parse_function_head(reader, &head, &name))
        return false;
    head.span = ptx_span_since(lexer, start);
    const PtxVariable *variable = ptx_find_variable(reader->module, head.name);
    if (variable)
        return ptx_fail_twice(reader, &name, variable->line);
    PtxFunction *function = map_get(&reader->module->functions_by_name, head.name);
    if (function)
        note_redeclaration(reader, function, &head);
    else
        function = add_function(reader, &head);
    if (linkage == PTX_COMMON)
        ptx_flaw(lexer, "a function cannot be .common");
    reader->module->uses_abi &= head.results.count <= 1;
    if (lexer->token.kind != '{')
        return ptx_accept(lexer, ';') || at_statement(lexer) || PTX_EXPECTED(lexer, "'{' or ';'");
    if (function->has_body || function->alias_of)
        return ptx_fail_twice(reader, &name, function->line);

    head.index = function->index;
    head.declared_at = function->declared_at;
    *function = head;
    if (!ptx_skim_body(&reader->skimmer, lexer, function))
        return false;
    function->span.end = function->body.end;
    return true;
}

static bool parse_function_name(PtxReader *reader, PtxFunction **function)
{
    PtxLexer *lexer = &reader->lexer;
    *function =
        map_get_slice(&reader->module->functions_by_name, lexer->token.text, lexer->token.length);
    return (*function && ptx_accept(lexer, PTX_TOKEN_WORD)) ||
           PTX_EXPECTED(lexer, "the name of a function declared above");
}

bool ptx_parse_alias(PtxReader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    PtxToken name = lexer->token;
    PtxFunction *alias = NULL;
    PtxFunction *original = NULL;
    if (!parse_function_name(reader, &alias) || !ptx_expect(lexer, ',') ||
        !parse_function_name(reader, &original))
        return false;
    if (alias->has_body || alias->alias_of)
        return ptx_fail_twice(reader, &name, alias->line);
    alias->alias_of = original;
    return ptx_expect(lexer, ';');
}
