#include "ptx/parse/operand.h"

#include "ptx/parse/constant.h"

static bool parse_operand(PtxOperandReader *reader, unsigned depth, PtxOperand *operand);

static Arena *body_arena(const PtxOperandReader *reader)
{
    return &reader->scopes->body->arena;
}

static void push(PtxOperandReader *reader, const PtxOperand *item)
{
    *LIST_ADD(&reader->scopes->arena, &reader->stack) = *item;
}

// Moves what was pushed since `mark` into `group`.
static void pop_into(PtxOperandReader *reader, size_t mark, PtxOperand *group)
{
    group->count = (uint32_t)(reader->stack.count - mark);
    group->items = group->count ? arena_copy(body_arena(reader), &reader->stack.items[mark],
                                             group->count * sizeof(PtxOperand))
                                : NULL;
    reader->stack.count = mark;
}

// L<3> among branch targets stands for L0, L1, L2. Reads from the count on.
static bool push_labels(PtxOperandReader *reader, PtxOperand stem)
{
    PtxLexer *lexer = reader->lexer;
    PtxToken at = lexer->token;
    uint32_t count = 0;
    if (!ptx_parse_count(lexer, &count) || !ptx_expect(lexer, '>'))
        return false;
    // Each must be defined, as "L0:" at the least. This keeps memory in step with the text.
    PtxSpan body = reader->scopes->body->function->body;
    reader->range_bytes += (uint64_t)count * (strlen(stem.name) + strlen("0:"));
    if (reader->range_bytes > body.end - body.start)
        return PTX_FAIL(lexer, &at, "%s<%u> names more labels than the function has", stem.name,
                        count);
    for (uint32_t i = 0; i < count; i++) {
        PtxOperand label = stem;
        label.name = arena_printf(body_arena(reader), "%s%u", stem.name, i);
        push(reader, &label);
    }
    return true;
}

static bool parse_items(PtxOperandReader *reader, unsigned depth, char closing, PtxOperand *group)
{
    PtxLexer *lexer = reader->lexer;
    size_t mark = reader->stack.count;
    for (bool more = lexer->token.kind != closing; more; more = ptx_accept(lexer, ',')) {
        PtxOperand item;
        if (!parse_operand(reader, depth + 1, &item))
            return false;
        bool is_label = reader->syntax == PTX_SYNTAX_BRANCH && item.kind == PTX_OPERAND_NAME;
        if (!is_label || !ptx_accept(lexer, '<'))
            push(reader, &item);
        else if (!push_labels(reader, item))
            return false;
    }
    pop_into(reader, mark, group);
    char expected[] = "',' or '?'";
    *strchr(expected, '?') = closing;
    return ptx_accept(lexer, closing) || PTX_EXPECTED(lexer, expected);
}

static void parse_selector(PtxOperandReader *reader, PtxOperand *operand)
{
    const PtxToken *token = &reader->lexer->token;
    if (token->kind == PTX_TOKEN_DOTTED) {
        operand->selector = arena_slice(body_arena(reader), token->text + 1, token->length - 1);
        ptx_advance(reader->lexer);
    }
}

static bool parse_address(PtxOperandReader *reader, unsigned depth, PtxOperand *address)
{
    PtxLexer *lexer = reader->lexer;
    if (lexer->token.kind == ']')
        return PTX_EXPECTED(lexer, "an address");
    address->kind = PTX_OPERAND_ADDRESS;
    PtxOperandSyntax syntax = reader->syntax;
    reader->syntax = PTX_SYNTAX_ADDRESS;
    reader->open_addresses++;
    bool parsed = parse_items(reader, depth, ']', address);
    reader->open_addresses--;
    reader->syntax = syntax;
    if (!parsed || !address->items)
        return false;
    PtxOperand *base = &address->items[0];
    address->offset = base->offset;
    base->offset = 0;
    base->has_offset = false;
    if (base->kind == PTX_OPERAND_CONSTANT && address->count == 1) {
        address->offset = (int64_t)base->constant.bits;
        address->count = 0;
        address->items = NULL;
    }
    parse_selector(reader, address);
    return true;
}

// The register of x[r+3]. `operand` turns from the variable into the element.
static bool parse_index_register(PtxOperandReader *reader, PtxOperand *operand)
{
    PtxLexer *lexer = reader->lexer;
    uint32_t start = ptx_offset(lexer);
    PtxOperand items[2] = {*operand};
    ptx_scope_resolve(reader->scopes, &lexer->token, &items[1]);
    if (items[1].kind != PTX_OPERAND_REGISTER)
        return PTX_EXPECTED(lexer, "a number or a declared register");
    ptx_advance(lexer);
    items[1].span = ptx_span_since(lexer, start);
    *operand = (PtxOperand){.kind = PTX_OPERAND_ELEMENT, .count = 2, .span = items[0].span};
    operand->items = arena_copy(body_arena(reader), items, sizeof items);
    return true;
}

// x[3] or x[r+3], from the index on.
static bool parse_element(PtxOperandReader *reader, PtxOperand *operand)
{
    PtxLexer *lexer = reader->lexer;
    uint64_t size = ptx_element_size(operand->variable);
    int64_t index = 0;
    if (!operand->variable->is_array)
        ptx_flaw(lexer, "'%s' is not an array", operand->variable->name);
    if (reader->open_addresses)
        ptx_flaw(lexer, "x[i] is an address already, and takes no brackets around it");
    bool parsed = ptx_at_name(lexer)
                      ? parse_index_register(reader, operand) && ptx_parse_offset(lexer, &index)
                      : ptx_parse_integer(lexer, &index);
    if (!parsed || !ptx_expect(lexer, ']'))
        return false;
    int64_t offset = (int64_t)((uint64_t)index * size);
    if (reader->syntax == PTX_SYNTAX_ADDRESS) {
        operand->offset = offset;
        return true;
    }
    PtxOperand *base = arena_copy(body_arena(reader), operand, sizeof *operand);
    *operand = (PtxOperand){.kind = PTX_OPERAND_ADDRESS, .count = 1, .items = base};
    (base->kind == PTX_OPERAND_ELEMENT ? base : operand)->offset = offset;
    return true;
}

// Whether a branch's target, at `offset` in the text, is taken for something of the module's.
static bool names_the_module(const PtxOperandReader *reader, const char *name, uint32_t offset)
{
    const PtxVariable *variable = ptx_find_variable(reader->lexer->module, name);
    const PtxFunction *function = ptx_find_function(reader->lexer->module, name);
    return ((variable && variable->declared_at < offset) ||
            (function && function->declared_at < offset)) &&
           !map_get(&reader->scopes->labels, name);
}

static bool parse_name(PtxOperandReader *reader, PtxOperand *operand)
{
    PtxLexer *lexer = reader->lexer;
    PtxToken name = lexer->token;
    uint32_t start = ptx_offset(lexer);
    if (!ptx_accept(lexer, PTX_TOKEN_WORD))
        return PTX_EXPECTED(lexer, "a name");
    operand->span = ptx_span_since(lexer, start);
    if (ptx_token_is(&name, "_")) {
        operand->kind = PTX_OPERAND_SINK;
    } else if (reader->syntax == PTX_SYNTAX_BRANCH) {
        operand->kind = PTX_OPERAND_NAME;
        operand->name = ptx_token_copy(&name, body_arena(reader));
        if (names_the_module(reader, operand->name, start))
            ptx_flaw(lexer,
                     "up to the label, '%s' names a variable or a function; rename the label",
                     operand->name);
    } else {
        ptx_scope_resolve(reader->scopes, &name, operand);
    }
    parse_selector(reader, operand);
    if (operand->kind == PTX_OPERAND_VARIABLE && ptx_accept(lexer, '['))
        return parse_element(reader, operand);
    operand->has_offset = lexer->token.kind == '+' || lexer->token.kind == '-';
    if (operand->has_offset && operand->selector)
        ptx_flaw(lexer, "an offset cannot follow .%s", operand->selector);
    return ptx_parse_offset(lexer, &operand->offset);
}

static bool parse_generic(PtxOperandReader *reader, PtxOperand *operand)
{
    PtxLexer *lexer = reader->lexer;
    ptx_advance(lexer);
    operand->generic = true;
    ptx_flaw(lexer, "generic() is for initial values; an instruction converts with cvta");
    return ptx_expect(lexer, '(') && parse_name(reader, operand) && ptx_expect(lexer, ')') &&
           ptx_parse_offset(lexer, &operand->offset);
}

// Passes the sign of !p or -r, but not that of a constant.
static void parse_sign(PtxLexer *lexer, PtxOperand *operand)
{
    int sign = lexer->token.kind;
    if (sign != '!' && sign != '-')
        return;
    PtxLexer ahead = *lexer;
    ptx_advance(&ahead);
    if (ptx_at_name(&ahead)) {
        *lexer = ahead;
        operand->negated = sign == '!';
        operand->minus = sign == '-';
    }
}

static bool parse_form(PtxOperandReader *reader, unsigned depth, PtxOperand *operand)
{
    PtxLexer *lexer = reader->lexer;
    parse_sign(lexer, operand);
    if (ptx_token_is(&lexer->token, "generic") && ptx_peek(lexer) == '(')
        return parse_generic(reader, operand);
    if (ptx_at_name(lexer))
        return parse_name(reader, operand);
    if (ptx_accept(lexer, '['))
        return parse_address(reader, depth, operand);
    if (ptx_accept(lexer, '{')) {
        operand->kind = PTX_OPERAND_VECTOR;
        return parse_items(reader, depth, '}', operand);
    }
    if (reader->syntax == PTX_SYNTAX_CALL && ptx_accept(lexer, '(')) {
        operand->kind = PTX_OPERAND_LIST;
        return parse_items(reader, depth, ')', operand);
    }
    if (lexer->token.kind == ',' || lexer->token.kind == ';')
        return PTX_EXPECTED(lexer, "an operand");
    operand->kind = PTX_OPERAND_CONSTANT;
    return ptx_parse_constant(lexer, &operand->constant);
}

static bool parse_single(PtxOperandReader *reader, unsigned depth, PtxOperand *operand)
{
    uint32_t start = ptx_offset(reader->lexer);
    *operand = (PtxOperand){0};
    if (!ptx_check_nesting(reader->lexer, depth) || !parse_form(reader, depth, operand))
        return false;
    operand->span = ptx_span_since(reader->lexer, start);
    return true;
}

static bool parse_operand(PtxOperandReader *reader, unsigned depth, PtxOperand *operand)
{
    if (!parse_single(reader, depth, operand))
        return false;
    if (!ptx_accept(reader->lexer, '|'))
        return true;
    PtxOperand *items = ARENA_ARRAY(body_arena(reader), PtxOperand, 2);
    items[0] = *operand;
    if (!parse_single(reader, depth, &items[1]))
        return false;
    *operand = (PtxOperand){.kind = PTX_OPERAND_PAIR, .count = 2, .items = items};
    operand->span = (PtxSpan){items[0].span.start, items[1].span.end};
    return true;
}

bool ptx_parse_operands(PtxOperandReader *reader, PtxOperandSyntax syntax, PtxOperand **operands,
                        uint32_t *count)
{
    PtxOperand all = {0};
    reader->syntax = syntax;
    if (!parse_items(reader, 0, ';', &all))
        return false;
    *operands = all.items;
    *count = all.count;
    ptx_scope_await_labels(reader->scopes, all.items, all.count);
    return true;
}

PtxOperandSyntax ptx_operand_syntax(PtxOpcode opcode)
{
    switch (opcode) {
    case PTX_OP_CALL:
        return PTX_SYNTAX_CALL;
    case PTX_OP_BRA:
        return PTX_SYNTAX_BRANCH;
    case PTX_OP_MOV:
    case PTX_OP_CVTA:
        return PTX_SYNTAX_ADDRESS;
    default:
        return PTX_SYNTAX_PLAIN;
    }
}
