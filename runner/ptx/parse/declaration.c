#include "ptx/parse/declaration.h"

#include "ptx/parse/constant.h"

// No device has this much memory, and sums of such sizes cannot overflow.
static const uint64_t LARGEST_VARIABLE = (uint64_t)1 << 38;

PtxLinkage ptx_parse_linkage(PtxLexer *lexer)
{
    static const char *const NAMES[] = {[PTX_VISIBLE] = ".visible",
                                        [PTX_WEAK] = ".weak",
                                        [PTX_COMMON] = ".common",
                                        [PTX_EXTERN] = ".extern"};
    for (PtxLinkage linkage = PTX_VISIBLE; linkage <= PTX_EXTERN; linkage++) {
        if (ptx_accept_text(lexer, NAMES[linkage]))
            return linkage;
    }
    return PTX_PRIVATE;
}

static PtxSpace token_space(const PtxToken *token)
{
    if (token->kind != PTX_TOKEN_DOTTED)
        return PTX_GENERIC;
    return ptx_space_find_slice(token->text + 1, token->length - 1);
}

static bool at_attribute(const PtxLexer *lexer)
{
    return ptx_token_is(&lexer->token, ".align") || ptx_token_is(&lexer->token, ".attribute");
}

bool ptx_at_declaration(const PtxLexer *lexer)
{
    return token_space(&lexer->token) != PTX_GENERIC || at_attribute(lexer);
}

static bool parse_alignment(PtxLexer *lexer, PtxVariable *common)
{
    PtxToken number = lexer->token;
    uint32_t alignment = 0;
    if (!ptx_parse_count(lexer, &alignment))
        return false;
    if (alignment == 0 || (alignment & (alignment - 1)))
        return PTX_FAIL(lexer, &number, "the alignment %u is not a power of two", alignment);
    // After .ptr it is that of the memory pointed at.
    if (!common->is_pointer)
        common->alignment = alignment;
    return true;
}

// The arguments of .attribute(...), or of a word that is newer than this program.
static bool parse_attributes(PtxLexer *lexer, PtxVariable *common)
{
    if (lexer->token.kind != '(')
        return true;
    PtxLexer inside = *lexer;
    if (!ptx_skip_brackets(lexer))
        return false;
    bool is_known = false;
    for (; ptx_offset(&inside) < lexer->previous_end; ptx_advance(&inside)) {
        bool is_managed = ptx_token_is(&inside.token, ".managed");
        common->is_managed |= is_managed;
        if (inside.token.kind != PTX_TOKEN_DOTTED)
            continue;
        is_known = is_managed || ptx_token_is(&inside.token, ".unified");
        if (!is_known)
            break;
    }
    if (!is_known)
        ptx_flaw(&inside, "an .attribute is .managed or .unified");
    return true;
}

// The order that ptxas wants: .global .align 8 .v2 .u32, or .param .u64 .ptr .global .align 8.
static bool is_in_place(const PtxLexer *lexer, const PtxVariable *common)
{
    const PtxToken *word = &lexer->token;
    bool has_type = common->type != PTX_NO_TYPE;
    if (at_attribute(lexer))
        return has_type ? common->owner == PTX_OF_PARAMS : common->lanes == 1;
    if (ptx_token_is(word, ".ptr"))
        return has_type && common->owner == PTX_OF_PARAMS && !common->is_pointer;
    if (token_space(word) != PTX_GENERIC)
        return token_space(word) >= PTX_GLOBAL && token_space(word) <= PTX_LOCAL &&
               common->is_pointer && !common->pointee_space;
    if (ptx_token_is(word, ".v2") || ptx_token_is(word, ".v4"))
        return !has_type && common->lanes == 1;
    return !has_type && ptx_type_find_slice(word->text + 1, word->length - 1) != PTX_NO_TYPE;
}

static bool parse_specifier(PtxLexer *lexer, PtxVariable *common)
{
    PtxToken word = lexer->token;
    if (!is_in_place(lexer, common))
        ptx_flaw(lexer,
                 "%.*s does not belong here; a declaration reads like .global .align 8 .v2 .u32 x",
                 (int)word.length, word.text);
    ptx_advance(lexer);
    PtxType type = ptx_type_find_slice(word.text + 1, word.length - 1);
    if (type != PTX_NO_TYPE)
        common->type = type;
    else if (ptx_token_is(&word, ".align"))
        return parse_alignment(lexer, common);
    else if (ptx_token_is(&word, ".ptr"))
        common->is_pointer = true;
    else if (ptx_token_is(&word, ".v2") || ptx_token_is(&word, ".v4") || ptx_token_is(&word, ".v8"))
        common->lanes = (unsigned)(word.text[2] - '0');
    else if (common->is_pointer && token_space(&word) != PTX_GENERIC)
        common->pointee_space = token_space(&word);
    else
        return parse_attributes(lexer, common);
    return true;
}

bool ptx_parse_specifiers(PtxLexer *lexer, PtxVariable *common)
{
    common->line = lexer->token.line;
    common->span.start = ptx_offset(lexer);
    common->lanes = 1;
    while (at_attribute(lexer)) {
        if (!parse_specifier(lexer, common))
            return false;
    }
    common->space = token_space(&lexer->token);
    if (common->space == PTX_GENERIC)
        return PTX_EXPECTED(lexer, "a state space such as .param");
    if (memchr(lexer->token.text, ':', lexer->token.length))
        ptx_flaw(lexer, "a declaration names its state space without '::'");
    ptx_advance(lexer);
    bool has_bank = common->space == PTX_CONST && lexer->token.kind == '[';
    if (has_bank && !ptx_skip_brackets(lexer))
        return false;

    PtxLexer last_word = *lexer;
    while (lexer->token.kind == PTX_TOKEN_DOTTED) {
        last_word = *lexer;
        if (!parse_specifier(lexer, common))
            return false;
    }
    if (common->type == PTX_NO_TYPE)
        return PTX_EXPECTED(&last_word, "a type such as .u32");
    common->size = (uint64_t)ptx_type_info(common->type)->size * common->lanes;
    common->alignment = MAX_OF(common->alignment, (uint32_t)common->size);
    common->count = 1;
    return true;
}

static bool parse_dimension(PtxLexer *lexer, PtxDeclarator *declarator)
{
    PtxVariable *variable = &declarator->variable;
    if (declarator->rank == PTX_MAX_DIMENSIONS)
        return PTX_FAIL(lexer, &declarator->name, "an array has at most %d dimensions",
                        PTX_MAX_DIMENSIONS);
    int64_t extent = 0;
    if (lexer->token.kind != ']' &&
        (lexer->token.kind != PTX_TOKEN_NUMBER || ptx_peek(lexer) != ']'))
        ptx_flaw(lexer, "an array's size must be a plain number");
    if (lexer->token.kind != ']' && !ptx_parse_integer(lexer, &extent))
        return false;
    if (extent == 0 && declarator->rank > 0)
        return PTX_FAIL(lexer, &declarator->name, "only the first dimension may be left open");
    variable->is_array = true;
    variable->is_unsized |= extent == 0;
    declarator->extents[declarator->rank++] = (uint64_t)extent;

    uint64_t factor = extent ? (uint64_t)extent : 1;
    if (factor > LARGEST_VARIABLE / variable->size)
        return PTX_FAIL(lexer, &declarator->name, "this array is larger than any device's memory");
    variable->count *= factor;
    variable->size *= factor;
    return ptx_expect(lexer, ']');
}

void ptx_note_reserved_name(const PtxLexer *lexer)
{
    const PtxToken *name = &lexer->token;
    if (ptx_token_is(name, "_") || ptx_token_is(name, "$") || ptx_token_is(name, "WARP_SZ"))
        ptx_flaw(lexer, "%.*s cannot be declared; choose another name", (int)name->length,
                 name->text);
}

bool ptx_parse_declarator(PtxLexer *lexer, const PtxVariable *common, PtxDeclarator *declarator)
{
    *declarator = (PtxDeclarator){.variable = *common, .name = lexer->token};
    if (common->owner != PTX_OF_PROTOTYPE)
        ptx_note_reserved_name(lexer);
    if (!ptx_accept(lexer, PTX_TOKEN_WORD))
        return PTX_EXPECTED(lexer, "a name");
    if (ptx_accept(lexer, '<')) {
        declarator->is_range = true;
        return ptx_parse_count(lexer, &declarator->range) && ptx_expect(lexer, '>');
    }
    while (ptx_accept(lexer, '[')) {
        if (!parse_dimension(lexer, declarator))
            return false;
    }
    if (declarator->variable.is_unsized)
        declarator->variable.count = declarator->variable.size = 0;
    return true;
}

uint64_t ptx_params_size(const PtxParams *params)
{
    const PtxVariable *last = params->count ? &params->items[params->count - 1] : NULL;
    return last ? last->offset + last->size : 0;
}

static bool parse_param(PtxLexer *lexer, Arena *arena, PtxOwner owner, PtxParams *params)
{
    PtxVariable common = {.owner = owner, .index = (uint32_t)params->count};
    PtxDeclarator declarator;
    if (!ptx_parse_specifiers(lexer, &common) || !ptx_parse_declarator(lexer, &common, &declarator))
        return false;
    uint64_t offset = align_up(ptx_params_size(params), common.alignment);

    if (declarator.is_range || declarator.rank > 1)
        ptx_flaw(lexer, "a parameter cannot be a range, nor have more than one dimension");

    PtxVariable *param = LIST_ADD(arena, params);
    *param = declarator.variable;
    param->name = ptx_token_copy(&declarator.name, arena);
    param->offset = offset;
    param->span.end = lexer->previous_end;
    return true;
}

bool ptx_parse_params(PtxLexer *lexer, Arena *arena, PtxOwner owner, PtxParams *params)
{
    if (!ptx_expect(lexer, '('))
        return false;
    if (ptx_accept(lexer, ')'))
        return true;
    do {
        if (!parse_param(lexer, arena, owner, params))
            return false;
    } while (ptx_accept(lexer, ','));
    return ptx_accept(lexer, ')') || PTX_EXPECTED(lexer, "',' or ')'");
}

bool ptx_parse_pragma(PtxLexer *lexer)
{
    do {
        if (!ptx_accept(lexer, PTX_TOKEN_STRING))
            return PTX_EXPECTED(lexer, "a string such as \"nounroll\"");
    } while (ptx_accept(lexer, ','));
    return ptx_expect(lexer, ';');
}
