#include "ptx/parse/declaration.h"

#include "base/text.h"
#include "ptx/parse/constant.h"

typedef struct Filler {
    PtxLexer *lexer;
    Arena *arena;
    const PtxDeclarator *declarator;
    const PtxVariable *variable;
    PtxInitializer *initializer;
    Text bytes;
    const PtxTypeInfo *type; // of an element
    unsigned rank;           // how deep braces nest: the dimensions, and one more for a vector
} Filler;

// `place` has its offset, size and shift.
static bool parse_address(Filler *filler, PtxRelocation place)
{
    PtxLexer *lexer = filler->lexer;
    place.generic = ptx_token_is(&lexer->token, "generic") && ptx_peek(lexer) == '(';
    if (place.generic) {
        ptx_advance(lexer);
        ptx_advance(lexer);
    }
    PtxToken name = lexer->token;
    if (!ptx_accept(lexer, PTX_TOKEN_WORD))
        return PTX_EXPECTED(lexer, "a name");
    place.variable = map_get_slice(&lexer->module->variables_by_name, name.text, name.length);
    place.function = map_get_slice(&lexer->module->functions_by_name, name.text, name.length);
    if (!place.variable && !place.function)
        return PTX_FAIL(lexer, &name, "'%.*s' is not declared above this initialiser",
                        (int)name.length, name.text);
    if (!ptx_parse_offset(lexer, &place.addend) || (place.generic && !ptx_expect(lexer, ')')) ||
        !ptx_parse_offset(lexer, &place.addend))
        return false;
    *LIST_ADD(filler->arena, &filler->initializer->relocations) = place;
    return true;
}

// 0xFF00(x), from the parenthesis on: one byte of an address or an integer.
static bool parse_masked(Filler *filler, uint64_t mask, uint64_t *bits)
{
    PtxLexer *lexer = filler->lexer;
    unsigned shift = mask ? (unsigned)__builtin_ctzll(mask) : 0;
    if (shift % 8 || mask >> shift != 0xFF)
        return PTX_FAIL(lexer, &lexer->token, "a mask must select one byte, as 0xFF00 does");
    ptx_advance(lexer);
    if (lexer->module->version < (ptx_at_name(lexer) ? 71U : 72U))
        ptx_flaw(lexer, "a mask needs .version 7.1 or later, and 7.2 around a number");
    PtxType type = filler->variable->type;
    if (type != PTX_U8 && type != PTX_U32 && type != PTX_U64)
        ptx_flaw(lexer, "'%s' must be .u8, .u32 or .u64 to hold a masked value",
                 filler->variable->name);
    int64_t integer = 0;
    PtxRelocation place = {.offset = filler->bytes.length, .size = 1, .shift = shift};
    if (ptx_at_name(lexer) ? !parse_address(filler, place) : !ptx_parse_integer(lexer, &integer))
        return false;
    *bits = ((uint64_t)integer & mask) >> shift;
    return ptx_expect(lexer, ')');
}

static bool parse_bits(Filler *filler, uint64_t *bits)
{
    PtxLexer *lexer = filler->lexer;
    const PtxVariable *variable = filler->variable;
    const PtxTypeInfo *type = filler->type;
    if (ptx_at_name(lexer)) {
        if (variable->type != PTX_U32 && variable->type != PTX_U64)
            ptx_flaw(lexer, "'%s' is .%s, and an address needs .u64", variable->name, type->name);
        return parse_address(
            filler, (PtxRelocation){.offset = filler->bytes.length, .size = MIN_OF(type->size, 8)});
    }
    PtxConstant constant;
    if (!ptx_parse_constant(lexer, &constant))
        return false;
    if (lexer->token.kind == '(')
        return parse_masked(filler, constant.bits, bits);
    bool is_real = ptx_constant_is_real(constant);
    if (type->kind != PTX_CLASS_BITS && is_real != (type->kind == PTX_CLASS_FLOAT))
        ptx_flaw(lexer, "'%s' is .%s, so its initial values must be %s", variable->name, type->name,
                 is_real ? "integers" : "reals, such as 1.0");
    // ptxas stores the bits of 0f... as they are, even in a wider element.
    bool is_converted = is_real ? constant.kind != PTX_CONSTANT_F32 : type->kind == PTX_CLASS_FLOAT;
    *bits = is_converted ? ptx_constant_bits(constant, variable->type) : constant.bits;
    return true;
}

static bool parse_element(Filler *filler)
{
    const PtxVariable *variable = filler->variable;
    if (!variable->is_unsized && filler->bytes.length == variable->size)
        return PTX_FAIL(filler->lexer, &filler->lexer->token,
                        "more initial values than '%s' has elements", variable->name);
    uint64_t bits[2] = {0, 0};
    if (!parse_bits(filler, &bits[0]))
        return false;
    // nvcc writes every table as bytes, and there may be millions.
    if (filler->type->size == 1)
        text_add_char(&filler->bytes, (char)bits[0]);
    else
        text_append(&filler->bytes, (const char *)bits, filler->type->size);
    return true;
}

// As in ptxas, inner braces only group: a short row is not padded, and the next follows at once.
static bool parse_values(Filler *filler, unsigned depth)
{
    PtxLexer *lexer = filler->lexer;
    if (depth > 0 && depth < filler->rank && lexer->token.kind != '{')
        ptx_flaw(lexer, "each row of '%s' needs braces of its own", filler->variable->name);
    if (depth == filler->rank || (depth > 0 && lexer->token.kind != '{'))
        return parse_element(filler);
    if (!ptx_expect(lexer, '{'))
        return false;
    uint64_t count = 0;
    for (bool more = lexer->token.kind != '}'; more; more = ptx_accept(lexer, ','), count++) {
        if (!parse_values(filler, depth + 1))
            return false;
    }
    bool is_vector = depth == filler->declarator->rank;
    uint64_t extent = is_vector ? filler->variable->lanes : filler->declarator->extents[depth];
    if (is_vector ? count != extent : extent && count > extent)
        ptx_flaw(lexer, "these braces hold %llu values, where '%s' has %llu",
                 (unsigned long long)count, filler->variable->name, (unsigned long long)extent);
    return ptx_accept(lexer, '}') || PTX_EXPECTED(lexer, "',' or '}'");
}

static void size_by_contents(const PtxDeclarator *declarator, PtxVariable *variable, size_t size)
{
    uint64_t element = (uint64_t)ptx_type_info(variable->type)->size * variable->lanes;
    uint64_t row = element;
    for (unsigned i = 1; i < declarator->rank; i++)
        row *= declarator->extents[i];
    variable->size = align_up(size, row);
    variable->count = variable->size / element;
    variable->is_unsized = false;
}

bool ptx_parse_initializer(PtxLexer *lexer, Arena *arena, const PtxDeclarator *declarator,
                           PtxVariable *variable)
{
    if (!ptx_accept(lexer, '='))
        return true;
    const PtxTypeInfo *type = ptx_type_info(variable->type);
    if (type->kind == PTX_CLASS_OPAQUE && ptx_peek(lexer) != PTX_TOKEN_WORD)
        ptx_flaw(lexer, "the initial value of a .%s reads like { width = 4 }", type->name);
    if (type->kind == PTX_CLASS_OPAQUE)
        return lexer->token.kind == '{' ? ptx_skip_brackets(lexer) : PTX_EXPECTED(lexer, "'{'");

    Filler filler = {.lexer = lexer,
                     .arena = arena,
                     .declarator = declarator,
                     .variable = variable,
                     .initializer = ARENA_NEW(arena, PtxInitializer),
                     .type = type,
                     .rank = declarator->rank + (variable->lanes > 1)};
    bool parsed = parse_values(&filler, 0);
    filler.initializer->size = filler.bytes.length;
    filler.initializer->bytes = (const uint8_t *)text_finish(&filler.bytes, arena);
    variable->initializer = filler.initializer;
    if (variable->is_unsized && !filler.initializer->size)
        ptx_flaw(lexer, "'%s' has neither a size nor a value", variable->name);
    if (variable->is_unsized)
        size_by_contents(declarator, variable, filler.initializer->size);
    return parsed;
}
