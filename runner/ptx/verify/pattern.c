#include "ptx/verify/pattern.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ptx/parse/effect.h"

static const struct {
    const char *word;
    PatternKind kind;
    unsigned flags;
} KEYWORDS[] = {
    {"[]", PATTERN_ADDRESS, 0},
    {"[tmem]", PATTERN_TMEM, 0},
    {"[texture]", PATTERN_TEXTURE, 0},
    {"[sampler]", PATTERN_SAMPLER, 0},
    {"[surface]", PATTERN_SURFACE, 0},
    {"[tensormap]", PATTERN_TENSORMAP, 0},
    {"label", PATTERN_LABEL, 0},
    {"labels", PATTERN_LABELS, 0},
    {"call", PATTERN_CALL, 0},
    {"_", PATTERN_SINK, 0},
    {"optional", .flags = MAY_BE_ABSENT},
    {"const", .flags = MUST_BE_CONSTANT},
    {"reg", .flags = MUST_BE_REGISTER},
    {"sink", .flags = MAY_BE_SINK},
    {"|pred", .flags = MAY_BE_PAIR | MUST_BE_PAIR},
    {"|pred?", .flags = MAY_BE_PAIR},
    {"symbol", .flags = MAY_BE_SYMBOL},
    {"special", .flags = MAY_BE_SPECIAL},
    {"unified", .flags = MAY_BE_UNIFIED},
    {"narrow", .flags = MAY_BE_NARROW},
    {"absolute", .flags = MAY_BE_ABSOLUTE},
    {"whole", .flags = MUST_BE_WHOLE},
    {"exact", .flags = MUST_BE_EXACT},
    {"fraction", .flags = MUST_BE_FRACTION},
    {"untyped", .flags = IS_UNTYPED},
    {"element", .flags = MAY_BE_ELEMENT},
    {"bare", .flags = MAY_BE_BARE},
    {"lax", .flags = IS_LAX},
    {"wraps", .flags = WRAPS},
    {"declared", .flags = MUST_BE_DECLARED},
    {"typed", .flags = IS_TYPED},
    {"scalar", .flags = MAY_BE_SCALAR},
    {"padded", .flags = MAY_BE_PADDED},
    {"minus", .flags = MAY_BE_MINUS},
    {"part", .flags = SELECTS_PART},
    {"halves", .flags = SELECTS_HALVES},
    {"bytes", .flags = SELECTS_BYTES},
};

// The scalar type of that class and width.
static PtxType type_of_width(PtxClass kind, unsigned bits)
{
    for (PtxType type = PTX_NO_TYPE; type < PTX_TYPE_COUNT; type++) {
        const PtxTypeInfo *info = ptx_type_info(type);
        if (info->kind == kind && info->bits == bits && info->elements == 1)
            return type;
    }
    return PTX_NO_TYPE;
}

// T, 2T, T/2, T* or T+, and the same of U, V and W. Gives the type that the letter stands for.
static PtxType read_type_variable(const PtxInstruction *instruction, const char *word,
                                  Pattern *pattern)
{
    const char *letter = strpbrk(word, "TUVW");
    PtxType type = ptx_instruction_type(instruction, (unsigned)(*letter - 'T'));
    const PtxTypeInfo *info = ptx_type_info(type);
    pattern->type = type;
    if (word[0] == '2')
        pattern->type = type_of_width(info->kind, 2 * info->bits);
    else if (letter[1] == '/')
        pattern->type = type_of_width(info->kind, info->bits / (unsigned)(letter[2] - '0'));
    else if (letter[1] == '*' && type != PTX_F32 && type != PTX_S32 && type != PTX_F64)
        pattern->type = type == PTX_F16 ? PTX_F16X2 : PTX_B32;
    else if (letter[1] == '+')
        pattern->flags |= MAY_BE_WIDER;
    assert(pattern->type != PTX_NO_TYPE);
    return type;
}

// How many registers of each thread hold the matrix A, B or C.
static unsigned fragment_size(const PtxInstruction *instruction, char matrix, PtxType element)
{
    enum { M, N, K, WARPGROUP_ROWS = 64, WARPGROUP_SIZE = 128 };
    uint32_t shape[3] = {0};
    ptx_instruction_shape(instruction, shape);
    unsigned elements = shape[matrix == 'B' ? K : M] * shape[matrix == 'A' ? K : N];
    unsigned threads = shape[M] == WARPGROUP_ROWS ? WARPGROUP_SIZE : WARP_SIZE;
    unsigned bits = ptx_type_info(element)->bits;
    return elements * bits / threads / MAX_OF(bits, 32);
}

static unsigned texture_vector_size(const PtxInstruction *instruction, char letter)
{
    static const struct {
        const char *geometry;
        unsigned coordinates, offsets;
    } SIZES[] = {{"1d", 1, 1},   {"2d", 2, 2},    {"3d", 4, 4},   {"a1d", 2, 1},  {"a2d", 4, 2},
                 {"cube", 4, 4}, {"acube", 4, 4}, {"2dms", 4, 2}, {"a2dms", 4, 2}};
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        if (ptx_has_modifier(instruction, SIZES[i].geometry))
            return letter == 'g' ? SIZES[i].coordinates : SIZES[i].offsets;
    }
    return 0;
}

// The N of a modifier .xN or .Nd.
static unsigned modifier_number(const PtxInstruction *instruction, char letter)
{
    for (uint32_t i = 0; i < instruction->modifier_count; i++) {
        const char *word = instruction->modifiers[i];
        if (letter == 'x' && word[0] == 'x' && isdigit((unsigned char)word[1]))
            return (unsigned)strtoul(word + 1, NULL, 10);
        if (letter == 'd' && isdigit((unsigned char)word[0]) && word[1] == 'd')
            return (unsigned)(word[0] - '0');
    }
    return 0;
}

// `count` is what follows the brace.
static unsigned read_lanes(const PtxInstruction *instruction, const char *count, PtxType element)
{
    char letter = count[0];
    if (isdigit((unsigned char)letter))
        return (unsigned)strtoul(count, NULL, 10);
    unsigned lanes = strchr("vw", letter)    ? ptx_instruction_lanes(instruction)
                     : strchr("ABC", letter) ? fragment_size(instruction, letter, element)
                     : strchr("go", letter)  ? texture_vector_size(instruction, letter)
                                             : modifier_number(instruction, letter);
    if (count[1] == '}')
        return lanes;
    unsigned number = (unsigned)(count[2] - '0');
    return count[1] == '*' ? lanes * number : count[1] == '/' ? lanes / number : lanes - number;
}

static void read_limit(Arena *arena, const char *word, Pattern *pattern)
{
    const char *dots = strstr(word, "..");
    if (word[0] == '*') {
        pattern->multiple = strtol(word + 1, NULL, 10);
    } else if (dots) {
        pattern->lowest = strtol(word, NULL, 10);
        pattern->highest = dots[2] ? strtol(dots + 2, NULL, 10) : INT64_MAX;
    } else {
        assert(word[0] == '-' || isdigit((unsigned char)word[0]));
        pattern->values = grammar_split(arena, word, "|");
    }
}

static bool read_keyword(const char *word, Pattern *pattern)
{
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++) {
        if (string_equals(word, KEYWORDS[i].word)) {
            pattern->kind = MAX_OF(pattern->kind, KEYWORDS[i].kind);
            pattern->flags |= KEYWORDS[i].flags;
            return true;
        }
    }
    return false;
}

static bool has_any_modifier(const PtxInstruction *instruction, Words modifiers)
{
    for (size_t i = 0; i < modifiers.count; i++) {
        if (ptx_has_modifier(instruction, modifiers.items[i]))
            return true;
    }
    return false;
}

// `count` is what follows the brace, and `element` the type that a fragment packs.
static void read_vector(Verifier *verifier, const char *count, PtxType element, Pattern *pattern)
{
    const PtxInstruction *instruction = verifier->instruction;
    pattern->lanes = read_lanes(instruction, count, element);
    if (count[0] == 'g') {
        pattern->flags |= MAY_BE_PADDED;
        if (has_any_modifier(instruction, grammar_split(&verifier->arena, "<layered>", "|")))
            pattern->flags |= IS_LAYERED;
    }
    if (pattern->lanes == 1 && count[0] == 'w')
        pattern->lanes = 0;
    if (pattern->lanes == 1 && strchr("vg", count[0]))
        pattern->flags |= MAY_BE_SCALAR;
}

// False where the operand does not go with the instruction's modifiers.
static bool read_pattern(Verifier *verifier, const char *text, Pattern *pattern)
{
    const PtxInstruction *instruction = verifier->instruction;
    Arena *arena = &verifier->arena;
    Words words = grammar_split(arena, text, " ");
    const char *count = NULL;
    PtxType element = PTX_NO_TYPE;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (string_equals(word, "if")) {
            if (!has_any_modifier(instruction, grammar_split(arena, words.items[++i], "|")))
                return false;
        } else if (string_equals(word, "since")) {
            pattern->version = ptx_version_parse(words.items[++i]);
            pattern->arch = ptx_target_parse(words.items[++i]).arch;
        } else if (word[0] == '{') {
            count = word + 1;
        } else if (ptx_type_find(word) != PTX_NO_TYPE) {
            pattern->type = ptx_type_find(word);
            pattern->flags |= HAS_FIXED_TYPE;
        } else if (string_equals(word, "shared") || string_equals(word, "global")) {
            pattern->home = ptx_space_find(word);
            pattern->flags |= MUST_BE_DECLARED;
        } else if (strpbrk(word, "TUVW")) {
            element = read_type_variable(instruction, word, pattern);
        } else if (!read_keyword(word, pattern)) {
            read_limit(arena, word, pattern);
        }
    }
    if (pattern->flags & IS_UNTYPED && !ptx_type_is_fundamental(pattern->type))
        pattern->type = type_of_width(PTX_CLASS_BITS, ptx_type_info(pattern->type)->bits);
    if (count)
        read_vector(verifier, count, element, pattern);
    return true;
}

static bool is_matrix_opcode(PtxOpcode opcode)
{
    return opcode == PTX_OP_MMA || opcode == PTX_OP_WGMMA_MMA_ASYNC || opcode == PTX_OP_WMMA_LOAD ||
           opcode == PTX_OP_WMMA_MMA || opcode == PTX_OP_WMMA_STORE;
}

Patterns patterns_of(Verifier *verifier, const Form *form)
{
    const PtxInstruction *instruction = verifier->instruction;
    Patterns patterns = {0};
    unsigned addresses = 0;
    Words operands = grammar_split(&verifier->arena, form->operands, ",");
    for (size_t i = 0; i < operands.count; i++) {
        Pattern pattern = {.lowest = INT64_MIN, .highest = INT64_MAX, .multiple = 1};
        if (!read_pattern(verifier, operands.items[i], &pattern))
            continue;
        if (i < ptx_opcode_info(instruction->op)->results)
            pattern.flags |= IS_RESULT;
        if (is_matrix_opcode(instruction->op))
            pattern.flags |= instruction->op == PTX_OP_WMMA_LOAD ? IS_TYPED : IS_TYPED | IS_LAX;
        if (pattern.flags & MAY_BE_SYMBOL)
            pattern.space = ptx_instruction_space(instruction, 0);
        if (pattern.kind == PATTERN_ADDRESS || pattern.kind == PATTERN_TENSORMAP)
            pattern.space = ptx_address_space(instruction, addresses++);
        *LIST_ADD(&verifier->arena, &patterns) = pattern;
    }
    return patterns;
}
