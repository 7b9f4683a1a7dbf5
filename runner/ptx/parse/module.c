#include "ptx/parse/module.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "ptx/parse/constant.h"
#include "ptx/parse/declaration.h"
#include "ptx/parse/skim.h"

// A few bytes of x<N> stand for N variables, so their number needs a limit of its own.
enum { MOST_RANGE_VARIABLES = 1 << 16, LONGEST_RANGE_NAME = 256 };
enum { FIRST_ABI_ONLY_VERSION = 30 };

typedef struct Reader {
    PtxModule *module;
    PtxLexer lexer;
    PtxSkimmer skimmer;
    uint64_t range_variables;
    bool has_unified_samplers;
    Map file_numbers;
} Reader;

static bool parse_version(Reader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    if (!ptx_accept_text(lexer, ".version"))
        return PTX_EXPECTED(lexer, ".version, with which PTX begins");
    PtxToken number = lexer->token;
    char *point = NULL;
    unsigned long major = number.kind == PTX_TOKEN_NUMBER ? strtoul(number.text, &point, 10) : 0;
    if (major == 0 || major > 999 || point[0] != '.' || point[1] < '0' || point[1] > '9')
        return PTX_EXPECTED(lexer, "a version such as 8.0");
    unsigned long minor = strtoul(point + 1, NULL, 10);
    reader->module->version = (unsigned)(10 * major + MIN_OF(minor, 9));
    reader->module->version_line = number.line;
    uint32_t start = ptx_offset(lexer);
    ptx_advance(lexer);
    reader->module->version_span = ptx_span_since(lexer, start);
    return true;
}

static void note_target_option(Reader *reader, const PtxToken *word)
{
    enum { FIRST_WITH_F64 = 13 };
    PtxModule *module = reader->module;
    if (ptx_token_is(word, "debug"))
        module->is_debug = true;
    else if (ptx_token_is(word, "texmode_independent"))
        module->has_independent_samplers = true;
    else if (ptx_token_is(word, "texmode_unified"))
        reader->has_unified_samplers = true;
    else if (!ptx_token_is(word, "map_f64_to_f32") || module->arch >= FIRST_WITH_F64)
        ptx_flaw(&reader->lexer, ".target has no option '%.*s' here", (int)word->length,
                 word->text);
    if (module->has_independent_samplers && reader->has_unified_samplers)
        ptx_flaw(&reader->lexer, ".target can have only one texmode");
}

// After .target.
static bool parse_target(Reader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    PtxModule *module = reader->module;
    do {
        PtxToken word = lexer->token;
        uint32_t start = ptx_offset(lexer);
        if (!ptx_accept(lexer, PTX_TOKEN_WORD))
            return PTX_EXPECTED(lexer, "a target such as sm_75");
        if (string_starts_with(word.text, "sm_") || string_starts_with(word.text, "compute_")) {
            module->target = ptx_token_copy(&word, &module->arena);
            unsigned long arch = strtoul(strchr(module->target, '_') + 1, NULL, 10);
            module->arch = (unsigned)MIN_OF(arch, 9999);
            module->target_span = ptx_span_since(lexer, start);
            module->target_line = word.line;
        } else {
            note_target_option(reader, &word);
        }
    } while (ptx_accept(lexer, ','));
    return module->target || PTX_EXPECTED(lexer, "a target such as sm_75");
}

static bool parse_address_size(Reader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    if (!ptx_token_is(&lexer->token, "32") && !ptx_token_is(&lexer->token, "64"))
        return PTX_EXPECTED(lexer, "an address size of 32 or 64");
    reader->module->has_address_size = true;
    return ptx_parse_count(lexer, &reader->module->address_size);
}

static bool parse_header(Reader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    reader->module->address_size = 32;
    if (!parse_version(reader))
        return false;
    if (!ptx_token_is(&lexer->token, ".target"))
        return PTX_EXPECTED(lexer, ".target");
    while (ptx_accept_text(lexer, ".target")) {
        if (!parse_target(reader))
            return false;
    }
    if (ptx_accept_text(lexer, ".address_size") && !parse_address_size(reader))
        return false;
    reader->module->header_end = lexer->previous_end;
    return true;
}

static bool fail_twice(const Reader *reader, const PtxToken *name, unsigned first_line)
{
    return PTX_FAIL(&reader->lexer, name, "'%.*s' is defined twice; the first is at line %u",
                    (int)name->length, name->text, first_line);
}

static bool check_new_variable(const Reader *reader, const PtxDeclarator *declarator,
                               const char *name)
{
    const PtxFunction *function = ptx_find_function(reader->module, name);
    const PtxVariable *known = ptx_find_variable(reader->module, name);
    if (function)
        return fail_twice(reader, &declarator->name, function->line);
    const PtxVariable *fresh = &declarator->variable;
    if (known && (known->space != fresh->space || known->type != fresh->type ||
                  (known->size != fresh->size && !known->is_unsized && !fresh->is_unsized) ||
                  (known->linkage == PTX_EXTERN && fresh->linkage == PTX_PRIVATE)))
        ptx_flaw(&reader->lexer, "'%s' differs from its declaration at line %u", name, known->line);
    return !known || known->linkage == PTX_EXTERN || declarator->variable.linkage == PTX_EXTERN ||
           fail_twice(reader, &declarator->name, known->line);
}

// A definition takes the place of an earlier .extern, so that what refers to that stays right. A
// later .extern is listed nowhere.
static PtxVariable *add_variable(Reader *reader, const PtxDeclarator *declarator, const char *name)
{
    if (!check_new_variable(reader, declarator, name))
        return NULL;
    PtxModule *module = reader->module;
    PtxVariable *known = map_get(&module->variables_by_name, name);
    uint32_t index = known ? known->index : (uint32_t)module->variables.count;
    uint32_t declared_at = known ? known->declared_at : declarator->variable.span.start;
    bool replaces = known && declarator->variable.linkage != PTX_EXTERN;
    PtxVariable *variable = replaces ? known : ARENA_NEW(&module->arena, PtxVariable);
    *variable = declarator->variable;
    variable->name = name;
    variable->index = index;
    variable->declared_at = declared_at;
    variable->span.end = reader->lexer.previous_end;
    if (!known) {
        *LIST_ADD(&module->arena, &module->variables) = variable;
        map_put(&module->variables_by_name, &module->arena, name, variable);
        ptx_skimmer_add(&reader->skimmer, variable, NULL);
    }
    return variable;
}

static bool add_range(Reader *reader, const PtxDeclarator *declarator)
{
    const PtxToken *stem = &declarator->name;
    reader->range_variables += declarator->range;
    if (reader->range_variables > MOST_RANGE_VARIABLES || stem->length > LONGEST_RANGE_NAME)
        return PTX_FAIL(&reader->lexer, stem,
                        "ranges outside functions are limited to %d names of %d characters",
                        MOST_RANGE_VARIABLES, LONGEST_RANGE_NAME);
    for (uint32_t i = 0; i < declarator->range; i++) {
        char *name =
            arena_printf(&reader->module->arena, "%.*s%u", (int)stem->length, stem->text, i);
        if (!add_variable(reader, declarator, name))
            return false;
    }
    return true;
}

static bool parse_variable(Reader *reader, const PtxVariable *common)
{
    PtxLexer *lexer = &reader->lexer;
    Arena *arena = &reader->module->arena;
    PtxDeclarator declarator;
    if (!ptx_parse_declarator(lexer, common, &declarator))
        return false;
    if (declarator.is_range)
        return add_range(reader, &declarator);
    PtxVariable *variable =
        add_variable(reader, &declarator, ptx_token_copy(&declarator.name, arena));
    if (!variable || !ptx_parse_initializer(lexer, arena, &declarator, variable))
        return false;
    variable->span.end = lexer->token.kind == ';' ? ptx_offset(lexer) + 1 : lexer->previous_end;
    return true;
}

static bool parse_variables(Reader *reader, PtxLinkage linkage, uint32_t start)
{
    PtxVariable common = {.linkage = linkage};
    if (!ptx_parse_specifiers(&reader->lexer, &common))
        return false;
    common.span.start = start;
    if (common.space == PTX_LOCAL || common.space == PTX_REG)
        reader->module->uses_abi &= reader->module->version >= FIRST_ABI_ONLY_VERSION;
    do {
        if (!parse_variable(reader, &common))
            return false;
    } while (ptx_accept(&reader->lexer, ','));
    return ptx_expect(&reader->lexer, ';');
}

static void skip_arguments(PtxLexer *lexer)
{
    while (lexer->token.kind == PTX_TOKEN_NUMBER || lexer->token.kind == PTX_TOKEN_STRING ||
           lexer->token.kind == PTX_TOKEN_WORD || lexer->token.kind == ',')
        ptx_advance(lexer);
}

static bool skip_unknown_directive(Reader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    PtxModule *module = reader->module;
    ptx_flaw(lexer, "PTX has no directive %.*s", (int)lexer->token.length, lexer->token.text);
    if (!module->unknown_directive) {
        module->unknown_directive = ptx_token_copy(&lexer->token, &module->arena);
        module->unknown_directive_line = lexer->token.line;
    }
    ptx_advance(lexer);
    skip_arguments(lexer);
    return lexer->token.kind != '(' || ptx_skip_brackets(lexer);
}

static bool parse_bound(PtxLexer *lexer, uint32_t *bound)
{
    if (ptx_token_is(&lexer->token, "0"))
        ptx_flaw(lexer, "this directive takes numbers above 0");
    return ptx_parse_count(lexer, bound);
}

static bool parse_extents(PtxLexer *lexer, uint32_t extents[3])
{
    extents[1] = extents[2] = 1;
    int axis = 0;
    do {
        if (!parse_bound(lexer, &extents[axis++]))
            return false;
    } while (axis < 3 && ptx_accept(lexer, ','));
    return true;
}

static bool parse_function_directive(Reader *reader, PtxFunction *function)
{
    PtxLexer *lexer = &reader->lexer;
    PtxBounds *bounds = &function->bounds;
    uint32_t ignored = 0;
    const struct {
        const char *name;
        uint32_t *extents;
        uint32_t *number;
        bool *flag;
        bool is_for_func; // rather than for a kernel
    } directives[] = {
        {".reqntid", .extents = bounds->reqntid},
        {".maxntid", .extents = bounds->maxntid},
        {".reqnctapercluster", .extents = bounds->cluster},
        {".minnctapersm", .number = &bounds->minnctapersm},
        {".maxnctapersm", .number = &bounds->minnctapersm}, // its name before ISA 2.0
        {".maxnreg", .number = &bounds->maxnreg},
        {".maxclusterrank", .number = &bounds->maxclusterrank},
        {".abi_preserve", .number = &ignored, .is_for_func = true},
        {".abi_preserve_control", .number = &ignored, .is_for_func = true},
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
            return parse_extents(lexer, directives[i].extents);
        if (directives[i].number)
            return directives[i].is_for_func ? ptx_parse_count(lexer, directives[i].number)
                                             : parse_bound(lexer, directives[i].number);
        *directives[i].flag = true;
        return true;
    }
    if (!ptx_accept_text(lexer, ".pragma"))
        return skip_unknown_directive(reader);
    skip_arguments(lexer);
    return ptx_expect(lexer, ';');
}

static bool at_function(const PtxLexer *lexer)
{
    return ptx_token_is(&lexer->token, ".entry") || ptx_token_is(&lexer->token, ".func");
}

// Whether a new statement starts here. A prototype before one needs no semicolon.
static bool at_statement(const PtxLexer *lexer)
{
    PtxLexer ahead = *lexer;
    return lexer->token.kind == PTX_TOKEN_END || ptx_parse_linkage(&ahead) != PTX_PRIVATE ||
           at_function(lexer) || ptx_at_declaration(lexer) ||
           ptx_token_is(&lexer->token, ".file") || ptx_token_is(&lexer->token, ".section") ||
           ptx_token_is(&lexer->token, ".alias");
}

// From after .entry or .func to the body or semicolon.
static bool parse_function_head(Reader *reader, PtxFunction *function, PtxToken *name)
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

    uint32_t start = lexer->token.kind == '(' ? ptx_offset(lexer) : lexer->previous_end;
    if (lexer->token.kind == '(' &&
        !ptx_parse_params(lexer, arena, PTX_OF_PARAMS, &function->params))
        return false;
    function->param_list = ptx_span_since(lexer, start);
    function->param_size = ptx_params_size(&function->params);
    while (lexer->token.kind == PTX_TOKEN_DOTTED && !at_statement(lexer)) {
        if (!parse_function_directive(reader, function))
            return false;
    }
    return true;
}

static PtxFunction *add_function(Reader *reader, const PtxFunction *head)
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

static void note_redeclaration(const Reader *reader, const PtxFunction *known,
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

static bool parse_function(Reader *reader, PtxLinkage linkage, uint32_t start)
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
        return fail_twice(reader, &name, variable->line);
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
        return fail_twice(reader, &name, function->line);

    head.index = function->index;
    head.declared_at = function->declared_at;
    *function = head;
    if (!ptx_skim_body(&reader->skimmer, lexer, function))
        return false;
    function->span.end = function->body.end;
    return true;
}

static bool parse_function_name(Reader *reader, PtxFunction **function)
{
    PtxLexer *lexer = &reader->lexer;
    *function =
        map_get_slice(&reader->module->functions_by_name, lexer->token.text, lexer->token.length);
    return (*function && ptx_accept(lexer, PTX_TOKEN_WORD)) ||
           PTX_EXPECTED(lexer, "the name of a function declared above");
}

static bool parse_alias(Reader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    PtxToken name = lexer->token;
    PtxFunction *alias = NULL;
    PtxFunction *original = NULL;
    if (!parse_function_name(reader, &alias) || !ptx_expect(lexer, ',') ||
        !parse_function_name(reader, &original))
        return false;
    if (alias->has_body || alias->alias_of)
        return fail_twice(reader, &name, alias->line);
    alias->alias_of = original;
    return ptx_expect(lexer, ';');
}

static bool parse_file(Reader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    PtxModule *module = reader->module;
    uint32_t number = 0;
    if (!ptx_parse_count(lexer, &number))
        return false;
    if (map_get_slice(&reader->file_numbers, (const char *)&number, sizeof number))
        ptx_flaw(lexer, "there is a .file %u already", number);
    map_put_slice(&reader->file_numbers, &module->arena,
                  arena_copy(&module->arena, &number, sizeof number), sizeof number, module);
    const char *path = NULL;
    // clang may give the folder and the name as two strings.
    for (int part = 0; part < 2 && lexer->token.kind == PTX_TOKEN_STRING; part++) {
        char *text = arena_slice(&module->arena, lexer->token.text + 1, lexer->token.length - 2);
        path = path && text[0] != '/' ? arena_printf(&module->arena, "%s/%s", path, text) : text;
        ptx_advance(lexer);
    }
    if (!path)
        return PTX_EXPECTED(lexer, "a file name in quotes");
    *LIST_ADD(&module->arena, &module->files) = (PtxSourceFile){number, path};
    skip_arguments(lexer);
    return true;
}

// Reads each "label: .b8 102,111,111,0" of a section, and passes over whatever else it holds.
static void read_debug_strings(PtxModule *module, PtxLexer lexer)
{
    Text string = {0};
    lexer.error = NULL;
    lexer.flaw = NULL;
    while (lexer.token.kind != '}' && lexer.token.kind != PTX_TOKEN_END) {
        PtxToken label = lexer.token;
        ptx_advance(&lexer);
        if (label.kind != PTX_TOKEN_WORD || !ptx_accept(&lexer, ':'))
            continue;
        uint32_t byte = 0;
        while ((ptx_accept_text(&lexer, ".b8") || ptx_accept(&lexer, ',')) &&
               ptx_parse_count(&lexer, &byte) && byte)
            text_add_char(&string, (char)byte);
        map_put_slice(&module->debug_strings, &module->arena, label.text, label.length,
                      text_finish(&string, &module->arena));
    }
}

static bool parse_section(Reader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    reader->module->has_debug_info |= ptx_token_is(&lexer->token, ".debug_info");
    bool holds_strings = ptx_token_is(&lexer->token, ".debug_str");
    ptx_advance(lexer);
    if (lexer->token.kind != '{')
        return PTX_EXPECTED(lexer, "'{'");
    if (holds_strings)
        read_debug_strings(reader->module, *lexer);
    return ptx_skip_brackets(lexer);
}

static bool skip_annotation(Reader *reader)
{
    skip_arguments(&reader->lexer);
    return true;
}

static bool skip_pragma(Reader *reader)
{
    skip_arguments(&reader->lexer);
    if (!ptx_accept(&reader->lexer, ';'))
        ptx_flaw(&reader->lexer, "the .pragma before this needs a ';'");
    return true;
}

static bool parse_statement(Reader *reader)
{
    static const struct {
        const char *name;
        bool (*parse)(Reader *reader);
    } DIRECTIVES[] = {
        {".file", parse_file},    {".section", parse_section}, {".alias", parse_alias},
        {".pragma", skip_pragma}, {".loc", skip_annotation},   {".target", skip_annotation},
    };
    PtxLexer *lexer = &reader->lexer;
    uint32_t start = ptx_offset(lexer);
    PtxLinkage linkage = ptx_parse_linkage(lexer);
    if (at_function(lexer))
        return parse_function(reader, linkage, start);
    if (ptx_at_declaration(lexer))
        return parse_variables(reader, linkage, start);
    if (linkage != PTX_PRIVATE)
        return PTX_EXPECTED(lexer, ".entry, .func or a state space");
    for (size_t i = 0; i < COUNT_OF(DIRECTIVES); i++) {
        if (ptx_accept_text(lexer, DIRECTIVES[i].name))
            return DIRECTIVES[i].parse(reader);
    }
    if (ptx_token_is(&lexer->token, ".version"))
        return PTX_FAIL(lexer, &lexer->token,
                        "a second .version; PTX files cannot be joined, so list each under `file`");
    if (lexer->token.kind == PTX_TOKEN_DOTTED)
        return skip_unknown_directive(reader) &&
               (lexer->token.kind != '{' || ptx_skip_brackets(lexer));
    ptx_flaw(lexer, "this ';' ends no statement");
    return ptx_accept(lexer, ';') || PTX_EXPECTED(lexer, "a directive such as .entry");
}

static int compare_files(const void *left, const void *right)
{
    uint32_t a = ((const PtxSourceFile *)left)->number;
    uint32_t b = ((const PtxSourceFile *)right)->number;
    return (a > b) - (a < b);
}

static bool check_aliases(const PtxModule *module, Error *error)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *alias = module->functions.items[i];
        if (alias->alias_of && !alias->alias_of->has_body)
            return INVALID(error, ((Location){module->path, alias->line, 0}),
                           "'%s' is an alias of '%s', which this file does not define", alias->name,
                           alias->alias_of->name);
    }
    return true;
}

bool ptx_module_parse(const char *path, const char *text, size_t size, PtxModule *module,
                      Error *error)
{
    module->path = arena_string(&module->arena, path);
    module->text = text;
    module->size = size;
    if (size > PTX_MAX_SIZE)
        return INVALID(error, ((Location){path, 0, 0}), "the PTX is larger than the limit of %s",
                       byte_size(PTX_MAX_SIZE).text);
    Reader reader = {.module = module, .lexer = ptx_lexer_at(module, 0, 1, error)};
    reader.lexer.flaw = &module->flaw;
    reader.skimmer.module = module;
    module->uses_abi = true;
    bool parsed = parse_header(&reader);
    while (parsed && reader.lexer.token.kind != PTX_TOKEN_END)
        parsed = parse_statement(&reader);
    ptx_skimmer_free(&reader.skimmer);
    if (module->files.count)
        qsort(module->files.items, module->files.count, sizeof(PtxSourceFile), compare_files);
    return parsed && check_aliases(module, error);
}

void ptx_module_free(PtxModule *module)
{
    arena_free(&module->arena);
}

const PtxFunction *ptx_find_function(const PtxModule *module, const char *name)
{
    return map_get(&module->functions_by_name, name);
}

const PtxVariable *ptx_find_variable(const PtxModule *module, const char *name)
{
    return map_get(&module->variables_by_name, name);
}

const char *ptx_source_file(const PtxModule *module, uint32_t number)
{
    if (!module->files.count)
        return NULL;
    PtxSourceFile key = {.number = number};
    const PtxSourceFile *file =
        bsearch(&key, module->files.items, module->files.count, sizeof key, compare_files);
    return file ? file->path : NULL;
}
