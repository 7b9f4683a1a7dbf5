#include "ptx/parse/scope.h"

#include <stdio.h>

enum { MOST_INDEX_DIGITS = 10 };

// What a name stands for: one of the two.
typedef struct Meaning {
    const PtxRegister *reg;
    const PtxVariable *variable;
} Meaning;

typedef struct PtxBinding {
    Map *map;
    const char *name;
    size_t length;
    size_t depth;
    unsigned line;
    struct PtxBinding *hidden;
    Meaning meaning; // for a register, made on its first mention
    const PtxLabel *label;
    const PtxVariable *pattern; // what a register, or each member of a range, is like
    uint32_t range;
    Map members;
} ScopedName;

// Splits a name such as %r12 into the length of its stem, which it returns, and its number. The
// number is UINT64_MAX where there is none.
static size_t split_member(const char *name, size_t length, uint64_t *index)
{
    size_t stem = length;
    while (stem > 1 && name[stem - 1] >= '0' && name[stem - 1] <= '9')
        stem--;
    *index = stem < length && length - stem <= MOST_INDEX_DIGITS ? 0 : UINT64_MAX;
    for (size_t i = stem; i < length && *index != UINT64_MAX; i++)
        *index = 10 * *index + (uint64_t)(name[i] - '0');
    return stem;
}

// The innermost range that has the name as a member.
static ScopedName *find_range(const PtxScopes *scopes, const PtxToken *name)
{
    uint64_t index = 0;
    size_t stem = split_member(name->text, name->length, &index);
    ScopedName *range =
        index == UINT64_MAX ? NULL : map_get_slice(&scopes->ranges, name->text, stem);
    while (range && index >= range->range)
        range = range->hidden;
    return range;
}

static ScopedName *bind(PtxScopes *scopes, Map *map, const char *name, size_t length)
{
    ScopedName *binding = ARENA_NEW(&scopes->arena, ScopedName);
    *binding = (ScopedName){.map = map, .name = name, .length = length, .depth = scopes->depth};
    binding->hidden = map_get_slice(map, name, length);
    map_put_slice(map, &scopes->arena, name, length, binding);
    *LIST_ADD(&scopes->arena, &scopes->bindings) = binding;
    return binding;
}

static ScopedName *bind_once(PtxScopes *scopes, Map *map, const PtxLexer *lexer,
                             const PtxToken *name)
{
    ScopedName *binding = bind(scopes, map, name->text, name->length);
    binding->line = name->line;
    if (!binding->hidden || binding->hidden->depth != scopes->depth)
        return binding;
    (void)PTX_FAIL(lexer, name, "'%.*s' is declared twice in one scope; the first is at line %u",
                   (int)name->length, name->text, binding->hidden->line);
    return NULL;
}

static PtxRegister *add_register(PtxBody *body, const PtxVariable *pattern, const char *name)
{
    PtxRegister *reg = ARENA_NEW(&body->arena, PtxRegister);
    *reg =
        (PtxRegister){name, pattern->type, pattern->lanes, (uint32_t)body->registers.count, NULL};
    *LIST_ADD(&body->arena, &body->registers) = reg;
    return reg;
}

static PtxVariable *add_variable(PtxBody *body, const PtxVariable *pattern, const char *name)
{
    PtxVariable *variable = arena_copy(&body->arena, pattern, sizeof *pattern);
    variable->name = name;
    variable->index = (uint32_t)body->variables.count;
    *LIST_ADD(&body->arena, &body->variables) = variable;
    return variable;
}

static void bind_params(PtxScopes *scopes, const PtxParams *params)
{
    for (size_t i = 0; i < params->count; i++) {
        const PtxVariable *param = &params->items[i];
        ScopedName *binding = bind(scopes, &scopes->names, param->name, strlen(param->name));
        PtxFlaw *flaw = &scopes->body->flaw;
        if (binding->hidden && !flaw->line) {
            flaw->line = param->line;
            snprintf(flaw->message, sizeof flaw->message, "two parameters are named '%s'",
                     param->name);
        }
        if (param->space == PTX_REG) {
            PtxRegister *reg = add_register(scopes->body, param, param->name);
            reg->param = param;
            binding->meaning.reg = reg;
        } else {
            binding->meaning.variable = param;
        }
    }
}

void ptx_scopes_start(PtxScopes *scopes)
{
    bind_params(scopes, &scopes->body->function->results);
    bind_params(scopes, &scopes->body->function->params);
}

bool ptx_scope_open(PtxScopes *scopes, const PtxLexer *lexer)
{
    if (!ptx_check_nesting(lexer, scopes->depth))
        return false;
    scopes->waiting_marks[++scopes->depth] = scopes->waiting.count;
    return true;
}

static void resolve_labels(PtxScopes *scopes)
{
    size_t kept = scopes->waiting_marks[scopes->depth];
    for (size_t i = kept; i < scopes->waiting.count; i++) {
        PtxOperand *operand = scopes->waiting.items[i];
        const ScopedName *binding = map_get(&scopes->labels, operand->name);
        if (binding && binding->depth == scopes->depth) {
            operand->kind = PTX_OPERAND_LABEL;
            operand->label = binding->label;
        } else {
            scopes->waiting.items[kept++] = operand;
        }
    }
    scopes->waiting.count = kept;
}

void ptx_scope_close(PtxScopes *scopes)
{
    resolve_labels(scopes);
    while (scopes->bindings.count) {
        ScopedName *last = scopes->bindings.items[scopes->bindings.count - 1];
        if (last->depth != scopes->depth)
            break;
        map_put_slice(last->map, &scopes->arena, last->name, last->length, last->hidden);
        scopes->bindings.count--;
    }
    scopes->depth--;
}

void ptx_scopes_free(PtxScopes *scopes)
{
    arena_free(&scopes->arena);
}

// Parameters count as names of the body's outermost scope.
static bool is_of_this_scope(const PtxScopes *scopes, const ScopedName *binding)
{
    return binding && MAX_OF(binding->depth, 1) == scopes->depth;
}

// Variables, labels and the members of ranges share one name space.
static void note_clash(PtxScopes *scopes, const PtxLexer *lexer, const PtxToken *name)
{
    if (is_of_this_scope(scopes, map_get_slice(&scopes->names, name->text, name->length)) ||
        is_of_this_scope(scopes, map_get_slice(&scopes->labels, name->text, name->length)) ||
        is_of_this_scope(scopes, find_range(scopes, name)))
        ptx_flaw(lexer, "'%.*s' is declared twice in one scope", (int)name->length, name->text);

    // For a range that follows, it is enough to know the lowest number that each stem has.
    uint64_t index = 0;
    size_t stem = split_member(name->text, name->length, &index);
    if (index > UINT32_MAX)
        return;
    ScopedName *lowest = map_get_slice(&scopes->stems, name->text, stem);
    if (!is_of_this_scope(scopes, lowest) || index < lowest->range)
        bind(scopes, &scopes->stems, name->text, stem)->range = (uint32_t)index;
}

static void note_range_clash(const PtxScopes *scopes, const PtxLexer *lexer,
                             const PtxDeclarator *range)
{
    const ScopedName *lowest = map_get_slice(&scopes->stems, range->name.text, range->name.length);
    if (is_of_this_scope(scopes, lowest) && lowest->range < range->range)
        ptx_flaw(lexer, "'%.*s%u' is declared twice in one scope", (int)range->name.length,
                 range->name.text, lowest->range);
}

bool ptx_scope_declare(PtxScopes *scopes, const PtxLexer *lexer, const PtxDeclarator *declarator,
                       PtxVariable **variable)
{
    *variable = NULL;
    if (declarator->is_range)
        note_range_clash(scopes, lexer, declarator);
    else
        note_clash(scopes, lexer, &declarator->name);
    Map *map = declarator->is_range ? &scopes->ranges : &scopes->names;
    ScopedName *binding = bind_once(scopes, map, lexer, &declarator->name);
    if (!binding)
        return false;
    PtxVariable pattern = declarator->variable;
    pattern.span.end = lexer->previous_end;
    pattern.name = ptx_token_copy(&declarator->name, &scopes->body->arena);
    pattern.owner = PTX_OF_BODY;
    if (declarator->is_range || pattern.space == PTX_REG) {
        binding->pattern = arena_copy(&scopes->arena, &pattern, sizeof pattern);
        binding->range = declarator->range;
        *LIST_ADD(&scopes->body->arena, &scopes->body->declarations) = pattern;
    } else {
        *variable = add_variable(scopes->body, &pattern, pattern.name);
        binding->meaning.variable = *variable;
    }
    return true;
}

PtxLabel *ptx_scope_add_label(PtxScopes *scopes, const PtxLexer *lexer, const PtxToken *name)
{
    note_clash(scopes, lexer, name);
    ScopedName *binding = bind_once(scopes, &scopes->labels, lexer, name);
    if (!binding)
        return NULL;
    PtxBody *body = scopes->body;
    PtxLabel *label = ARENA_NEW(&body->arena, PtxLabel);
    label->name = ptx_token_copy(name, &body->arena);
    label->index = (uint32_t)body->labels.count;
    label->instruction = (uint32_t)body->instructions.count;
    label->line = name->line;
    label->declared_at = ptx_offset(lexer);
    *LIST_ADD(&body->arena, &body->labels) = label;
    binding->label = label;
    return label;
}

static Meaning *member_of(PtxScopes *scopes, ScopedName *range, const PtxToken *name)
{
    // By its number, since r01 is r1.
    uint64_t index = 0;
    split_member(name->text, name->length, &index);
    Meaning *member = map_get_slice(&range->members, (const char *)&index, sizeof index);
    if (!member) {
        member = ARENA_NEW(&scopes->arena, Meaning);
        map_put_slice(&range->members, &scopes->arena,
                      arena_copy(&scopes->arena, &index, sizeof index), sizeof index, member);
    }
    return member;
}

static Meaning find_local(PtxScopes *scopes, const PtxToken *name)
{
    ScopedName *binding = map_get_slice(&scopes->names, name->text, name->length);
    ScopedName *range = find_range(scopes, name);
    if (range && (!binding || range->depth > binding->depth))
        binding = range;
    if (!binding)
        return (Meaning){0};
    Meaning *meaning = binding == range ? member_of(scopes, range, name) : &binding->meaning;
    if (!meaning->reg && !meaning->variable) {
        PtxBody *body = scopes->body;
        const char *copy = ptx_token_copy(name, &body->arena);
        if (binding->pattern->space == PTX_REG)
            meaning->reg = add_register(body, binding->pattern, copy);
        else
            meaning->variable = add_variable(body, binding->pattern, copy);
    }
    return *meaning;
}

void ptx_scope_resolve(PtxScopes *scopes, const PtxToken *name, PtxOperand *operand)
{
    const PtxModule *module = scopes->body->module;
    Meaning meaning = find_local(scopes, name);
    if (meaning.reg) {
        operand->kind = PTX_OPERAND_REGISTER;
        operand->reg = meaning.reg;
        return;
    }
    // A label further up hides what the module has by that name.
    bool is_hidden = !meaning.variable && map_get_slice(&scopes->labels, name->text, name->length);
    operand->kind = PTX_OPERAND_VARIABLE;
    operand->variable = meaning.variable;
    if (!operand->variable)
        operand->variable = map_get_slice(&module->variables_by_name, name->text, name->length);
    if (operand->variable && !is_hidden)
        return;
    operand->kind = PTX_OPERAND_FUNCTION;
    operand->function = map_get_slice(&module->functions_by_name, name->text, name->length);
    if (operand->function && !is_hidden)
        return;
    operand->kind = name->text[0] == '%' ? PTX_OPERAND_SPECIAL : PTX_OPERAND_NAME;
    operand->name = ptx_token_copy(name, &scopes->body->arena);
}

void ptx_scope_await_labels(PtxScopes *scopes, PtxOperand *operands, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        PtxOperand *operand = &operands[i];
        if (operand->kind == PTX_OPERAND_NAME ||
            (operand->kind == PTX_OPERAND_SPECIAL && !operand->selector))
            *LIST_ADD(&scopes->arena, &scopes->waiting) = operand;
    }
}
