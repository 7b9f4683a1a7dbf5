#include "ptx/parse/module.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "ptx/isa/targets.h"
#include "ptx/parse/constant.h"
#include "ptx/parse/declaration.h"
#include "ptx/parse/reader.h"

// A few bytes of x<N> stand for N variables, so their number needs a limit of its own.
enum { MOST_RANGE_VARIABLES = 1 << 16, LONGEST_RANGE_NAME = 256 };
enum { FIRST_ABI_ONLY_VERSION = 30 };

static bool parse_version(PtxReader *reader)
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
    reader->module->version = (unsigned)(10 * major + MIN_OF(minor, 99));
    reader->module->version_line = number.line;
    uint32_t start = ptx_offset(lexer);
    ptx_advance(lexer);
    reader->module->version_span = ptx_span_since(lexer, start);
    return true;
}

static void note_target_option(PtxReader *reader, const PtxToken *word)
{
    enum { FIRST_WITH_F64 = 13 };
    PtxModule *module = reader->module;
    if (!module->target)
        ptx_flaw(&reader->lexer, ".target must start with an architecture, such as sm_75");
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
static bool parse_target(PtxReader *reader)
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

static bool parse_address_size(PtxReader *reader)
{
    PtxLexer *lexer = &reader->lexer;
    if (!ptx_token_is(&lexer->token, "32") && !ptx_token_is(&lexer->token, "64"))
        return PTX_EXPECTED(lexer, "an address size of 32 or 64");
    reader->module->has_address_size = true;
    return ptx_parse_count(lexer, &reader->module->address_size);
}

static bool parse_header(PtxReader *reader)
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

bool ptx_fail_twice(const PtxReader *reader, const PtxToken *name, unsigned first_line)
{
    return PTX_FAIL(&reader->lexer, name, "'%.*s' is defined twice; the first is at line %u",
                    (int)name->length, name->text, first_line);
}

static bool check_new_variable(const PtxReader *reader, const PtxDeclarator *declarator,
                               const char *name)
{
    const PtxFunction *function = ptx_find_function(reader->module, name);
    const PtxVariable *known = ptx_find_variable(reader->module, name);
    if (function)
        return ptx_fail_twice(reader, &declarator->name, function->line);
    const PtxVariable *fresh = &declarator->variable;
    if (known &&
        (known->space == PTX_REG || known->space == PTX_PARAM || known->type != fresh->type ||
         (known->size != fresh->size && !known->is_unsized && !fresh->is_unsized) ||
         (known->linkage == PTX_EXTERN && fresh->linkage == PTX_PRIVATE)))
        ptx_flaw(&reader->lexer, "'%s' differs from its declaration at line %u", name, known->line);
    return !known || known->linkage == PTX_EXTERN || declarator->variable.linkage == PTX_EXTERN ||
           ptx_fail_twice(reader, &declarator->name, known->line);
}

// A definition takes the place of an earlier .extern, so that what refers to that stays right. A
// later .extern is listed nowhere.
static PtxVariable *add_variable(PtxReader *reader, const PtxDeclarator *declarator,
                                 const char *name)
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

static bool add_range(PtxReader *reader, const PtxDeclarator *declarator)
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

static bool parse_variable(PtxReader *reader, const PtxVariable *common)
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

static bool parse_variables(PtxReader *reader, PtxLinkage linkage, uint32_t start)
{
    PtxVariable common = {.linkage = linkage};
    if (!ptx_parse_specifiers(&reader->lexer, &common))
        return false;
    common.span.start = start;
    if (ptx_accept(&reader->lexer, ';'))
        return true;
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

bool ptx_skip_unknown_directive(PtxReader *reader)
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

static bool parse_file(PtxReader *reader)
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

static bool parse_section(PtxReader *reader)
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

static bool skip_annotation(PtxReader *reader)
{
    skip_arguments(&reader->lexer);
    return true;
}

static bool parse_pragma(PtxReader *reader)
{
    return ptx_parse_pragma(&reader->lexer);
}

static bool parse_statement(PtxReader *reader)
{
    static const struct {
        const char *name;
        bool (*parse)(PtxReader *reader);
    } DIRECTIVES[] = {
        {".file", parse_file},     {".section", parse_section}, {".alias", ptx_parse_alias},
        {".pragma", parse_pragma}, {".loc", skip_annotation},   {".target", skip_annotation},
    };
    PtxLexer *lexer = &reader->lexer;
    uint32_t start = ptx_offset(lexer);
    PtxLinkage linkage = ptx_parse_linkage(lexer);
    if (ptx_at_function(lexer))
        return ptx_parse_function(reader, linkage, start);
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
        return ptx_skip_unknown_directive(reader) &&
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

void ptx_blame_version(const PtxModule *module, Error *error)
{
    error->status = STATUS_UNAVAILABLE;
    error_prepend(error, "ptxrun knows PTX up to .version %u.%u, by which ", PTX_ISA_VERSION / 10,
                  PTX_ISA_VERSION % 10);
    error_append(error, "\nThe module has .version %u.%u, which may allow this.",
                 module->version / 10, module->version % 10);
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
    PtxReader reader = {.module = module, .lexer = ptx_lexer_at(module, 0, 1, error)};
    reader.lexer.flaw = &module->flaw;
    reader.skimmer.module = module;
    module->uses_abi = true;
    bool parsed = parse_header(&reader);
    while (parsed && reader.lexer.token.kind != PTX_TOKEN_END)
        parsed = parse_statement(&reader);
    ptx_skimmer_free(&reader.skimmer);
    if (module->files.count)
        qsort(module->files.items, module->files.count, sizeof(PtxSourceFile), compare_files);
    if (!parsed && module->version > PTX_ISA_VERSION)
        ptx_blame_version(module, error);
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
