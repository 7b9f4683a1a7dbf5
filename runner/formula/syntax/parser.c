// Recursive descent over a value. A function returns NULL once it has filled in the error.
#include <string.h>

#include "base/text.h"
#include "formula/syntax/lexer.h"
#include "value/type.h"

typedef struct Parser {
    Arena *arena;
    const Source *source;
    Error *error;
    Token token;
    uint32_t previous_end;
    unsigned nesting;  // open brackets and branches
    unsigned operands; // operators that wait for their right side
    bool takes_names;  // a value at the top may be `.name = value`
} Parser;

static Node *parse_choice(Parser *parser);
static Node *parse_filled(Parser *parser);
static Node *parse_argument(Parser *parser);
static Node *parse_binary(Parser *parser, unsigned lowest);

static Location here(const Parser *parser)
{
    return source_location(parser->source, parser->token.start);
}

static bool advance(Parser *parser)
{
    parser->previous_end = parser->token.end;
    return token_read(parser->source, parser->token.end, &parser->token, parser->error);
}

static bool at_mark(const Parser *parser, char mark)
{
    return parser->token.kind == TOKEN_MARK && parser->token.mark == mark;
}

static bool at_word(const Parser *parser, const char *word)
{
    const Token *token = &parser->token;
    return token->kind == TOKEN_NAME && token->end - token->start == strlen(word) &&
           string_starts_with(parser->source->text + token->start, word);
}

// What a habit from C or Python may have meant here; "" if nothing.
static const char *guess_habit(const Parser *parser)
{
    const char *text = parser->source->text;
    const char *before = text + parser->previous_end;
    if (at_word(parser, "and") || at_word(parser, "or") || at_word(parser, "if") ||
        (parser->previous_end >= strlen("not") && string_starts_with(before - 3, "not ")))
        return "; formulas use C's &&, ||, ! and ?:";
    if (parser->previous_end > 0 && string_starts_with(before - 1, "/*"))
        return "; a comment starts at ; or #";
    if (at_mark(parser, '=') && parser->takes_names)
        return "; a parameter's name starts with a dot, as in .out = y, and == compares";
    if (at_mark(parser, '='))
        return "; write == to compare, and ':' before an array's contents";
    if (at_mark(parser, ':') && parser->nesting > 0)
        return "; there are no slices: select elements with 'where' or ?:";
    return "";
}

static Node *unexpected(Parser *parser, const char *wanted)
{
    const Token *token = &parser->token;
    if (token->kind == TOKEN_END)
        error_set(parser->error, STATUS_INVALID, here(parser),
                  "expected %s, found the end of the value", wanted);
    else
        error_set(parser->error, STATUS_INVALID, here(parser), "expected %s, found '%.*s'", wanted,
                  (int)MIN_OF(token->end - token->start, 40), parser->source->text + token->start);
    error_append(parser->error, "%s", guess_habit(parser));
    return NULL;
}

static Node *refuse(Parser *parser, const char *message)
{
    error_set(parser->error, STATUS_INVALID, here(parser), "%s", message);
    return NULL;
}

static bool expect_mark(Parser *parser, char mark, const char *wanted)
{
    return at_mark(parser, mark) ? advance(parser) : unexpected(parser, wanted) != NULL;
}

static Node *start_node(Parser *parser, NodeKind kind, Node *first_child)
{
    Node *node = ARENA_NEW(parser->arena, Node);
    node->kind = (uint8_t)kind;
    node->start = first_child ? first_child->start : parser->token.start;
    node->children = first_child;
    return node;
}

static Node *finish_node(Parser *parser, Node *node)
{
    node->end = parser->previous_end;
    for (const Node *child = node->children; child; child = child->next)
        node->height = (uint16_t)MAX_OF(node->height, child->height + 1);
    if (node->height <= MAX_HEIGHT)
        return node;
    error_set(parser->error, STATUS_INVALID, here(parser),
              "this formula chains more than %d operations; group them with brackets", MAX_HEIGHT);
    return NULL;
}

// Values between commas, up to `closer` (0 for the end of the text), linked from `*tail`.
static bool parse_sequence(Parser *parser, Node **tail, char closer)
{
    while (closer ? !at_mark(parser, closer) : parser->token.kind != TOKEN_END) {
        *tail = !closer         ? parse_argument(parser)
                : closer == '}' ? parse_filled(parser)
                                : parse_choice(parser);
        if (!*tail)
            return false;
        tail = &(*tail)->next;
        if (!at_mark(parser, ','))
            break;
        if (!advance(parser))
            return false;
    }
    char wanted[] = "',' or ' '";
    wanted[sizeof wanted - 3] = closer;
    return !closer || expect_mark(parser, closer, wanted);
}

// The parser stands at the opening bracket.
static Node *parse_bracketed(Parser *parser, Node *node, char closer)
{
    Node **tail = node->children ? &node->children->next : &node->children;
    if (!advance(parser) || !parse_sequence(parser, tail, closer))
        return NULL;
    return finish_node(parser, node);
}

static const char *take_word(Parser *parser)
{
    const char *text = parser->source->text + parser->token.start;
    size_t length = parser->token.end - parser->token.start;
    const char *word = text[0] == '$' ? arena_slice(parser->arena, text + 2, length - 3)
                                      : arena_slice(parser->arena, text, length);
    return advance(parser) ? word : NULL;
}

static bool at_integer_word(const Parser *parser)
{
    static const char *const WORDS[] = {"unsigned", "signed", "long",    "short",
                                        "int",      "char",   "__int128"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (at_word(parser, WORDS[i]))
            return true;
    }
    return false;
}

// Takes `unsigned long long` as one name.
static Node *parse_name(Parser *parser)
{
    enum { MOST_WORDS = 4 };
    Node *node = start_node(parser, NODE_NAME, NULL);
    bool may_continue = at_integer_word(parser);
    node->name = take_word(parser);
    for (int words = 1; node->name && may_continue && words < MOST_WORDS && at_integer_word(parser);
         words++) {
        const char *word = take_word(parser);
        node->name = word ? arena_printf(parser->arena, "%s %s", node->name, word) : NULL;
    }
    return node->name ? finish_node(parser, node) : NULL;
}

static Node *parse_named(Parser *parser)
{
    Node *node = parse_name(parser);
    if (!node || !(at_mark(parser, '(') || at_mark(parser, '{')))
        return node;
    node->kind = at_mark(parser, '(') ? NODE_CALL : NODE_BRACES;
    return parse_bracketed(parser, node, node->kind == NODE_CALL ? ')' : '}');
}

static Node *parse_literal(Parser *parser, NodeKind kind)
{
    Node *node = start_node(parser, kind, NULL);
    if (kind == NODE_INTEGER)
        node->integer = (uint64_t)parser->token.integer;
    else if (kind == NODE_WIDE)
        node->wide = arena_copy(parser->arena, &parser->token.integer, sizeof *node->wide);
    else
        node->real = parser->token.real;
    return advance(parser) ? finish_node(parser, node) : NULL;
}

static Node *parse_group(Parser *parser)
{
    uint32_t start = parser->token.start;
    Node *node = advance(parser) ? parse_choice(parser) : NULL;
    if (node && at_mark(parser, ','))
        return refuse(parser, "there are no tuples; a list goes in [ ], a vector in { }, and "
                              "params, grid and block need no brackets");
    if (!node || !expect_mark(parser, ')', "')'"))
        return NULL;
    bool value_follows = parser->token.kind != TOKEN_END && parser->token.op == OP_NONE &&
                         (parser->token.kind != TOKEN_MARK || at_mark(parser, '('));
    if (node->kind == NODE_NAME && type_find_builtin(node->name) && value_follows)
        return refuse(parser, "a cast is written as a call, as in float(i)");
    node->parenthesized = true;
    // The span of a text is its contents, so it must not grow.
    if (node->kind != NODE_TEXT) {
        node->start = start;
        node->end = parser->previous_end;
    }
    return node;
}

static Node *parse_primary(Parser *parser)
{
    switch (parser->token.kind) {
    case TOKEN_INTEGER:
        return parse_literal(parser, parser->token.integer > UINT64_MAX ? NODE_WIDE : NODE_INTEGER);
    case TOKEN_REAL:
        return parse_literal(parser, NODE_REAL);
    case TOKEN_FLOAT:
        return parse_literal(parser, NODE_FLOAT);
    case TOKEN_TEXT:
        return parse_literal(parser, NODE_TEXT);
    case TOKEN_NAME:
        return parse_named(parser);
    default:
        break;
    }
    if (at_mark(parser, '('))
        return parse_group(parser);
    if (at_mark(parser, '['))
        return parse_bracketed(parser, start_node(parser, NODE_LIST, NULL), ']');
    if (at_mark(parser, '{'))
        return parse_bracketed(parser, start_node(parser, NODE_BRACES, NULL), '}');
    return unexpected(parser, "a value");
}

static Node *parse_member_name(Parser *parser, Node *node)
{
    if (parser->token.kind != TOKEN_NAME)
        return unexpected(parser, "a field's name");
    node->name = take_word(parser);
    return node->name ? finish_node(parser, node) : NULL;
}

static Node *parse_postfix(Parser *parser)
{
    Node *node = parse_primary(parser);
    while (node && (at_mark(parser, '[') || at_mark(parser, '.'))) {
        if (at_mark(parser, '['))
            node = parse_bracketed(parser, start_node(parser, NODE_INDEX, node), ']');
        else if (advance(parser))
            node = parse_member_name(parser, start_node(parser, NODE_MEMBER, node));
        else
            return NULL;
    }
    if (node && node->kind == NODE_MEMBER && at_mark(parser, '('))
        return refuse(parser, "a function has no prefix and is no method; write sin(x) or len(x)");
    return node;
}

static Node *parse_unary(Parser *parser)
{
    Operator op = parser->token.op;
    if (op != OP_ADD && op != OP_SUBTRACT && op != OP_NOT && op != OP_INVERT && op != OP_BIT_AND)
        return parse_postfix(parser);

    Node *node = start_node(parser, op == OP_BIT_AND ? NODE_ADDRESS : NODE_UNARY, NULL);
    node->op = (uint8_t)op;
    // As in mathematics, -2**2 is -(2**2).
    if (advance(parser))
        node->children = parse_binary(parser, operator_info(OP_POWER)->precedence);
    return node->children ? finish_node(parser, node) : NULL;
}

static bool check_not_chained(Parser *parser, const Node *left, Operator op)
{
    if (!operator_compares(op) || left->kind != NODE_BINARY || left->parenthesized ||
        operator_info(left->op)->precedence != operator_info(op)->precedence)
        return true;
    return INVALID(parser->error, here(parser),
                   "comparisons do not chain; join them with &&, as in 0 < i && i < n");
}

static Node *parse_operands(Parser *parser, unsigned lowest)
{
    Node *left = parse_unary(parser);
    while (left && operator_info(parser->token.op)->precedence >= lowest) {
        Operator op = parser->token.op;
        if (!check_not_chained(parser, left, op) || !advance(parser))
            return NULL;
        unsigned precedence = operator_info(op)->precedence;
        left->next = parse_binary(parser, op == OP_POWER ? precedence : precedence + 1);
        if (!left->next)
            return NULL;
        Node *node = start_node(parser, NODE_BINARY, left);
        node->op = (uint8_t)op;
        left = finish_node(parser, node);
    }
    return left;
}

static Node *too_deep(Parser *parser)
{
    error_set(parser->error, STATUS_INVALID, here(parser),
              "this value is nested more than %d deep; split it with [vars]", MAX_NESTING);
    return NULL;
}

// Operators of at least the precedence `lowest`.
static Node *parse_binary(Parser *parser, unsigned lowest)
{
    if (parser->operands > MAX_HEIGHT)
        return too_deep(parser);
    parser->operands++;
    Node *node = parse_operands(parser, lowest);
    parser->operands--;
    return node;
}

static Node *parse_branches(Parser *parser, Node *condition)
{
    condition->next = advance(parser) ? parse_choice(parser) : NULL;
    if (!condition->next || !expect_mark(parser, ':', "the ':' of '?:'"))
        return NULL;
    condition->next->next = parse_choice(parser);
    if (!condition->next->next)
        return NULL;
    return finish_node(parser, start_node(parser, NODE_CHOICE, condition));
}

static Node *parse_choice(Parser *parser)
{
    if (parser->nesting > MAX_NESTING)
        return too_deep(parser);
    parser->nesting++;
    Node *node = parse_binary(parser, 1);
    if (node && at_mark(parser, '?'))
        node = parse_branches(parser, node);
    parser->nesting--;
    return node;
}

static Node *parse_filled(Parser *parser)
{
    Node *type = parse_choice(parser);
    if (!type || !at_mark(parser, ':'))
        return type;
    type->next = advance(parser) ? parse_choice(parser) : NULL;
    return type->next ? finish_node(parser, start_node(parser, NODE_FILLED, type)) : NULL;
}

static Node *parse_argument(Parser *parser)
{
    if (!parser->takes_names || !at_mark(parser, '.'))
        return parse_filled(parser);
    Node *node = start_node(parser, NODE_NAMED, NULL);
    if (!advance(parser))
        return NULL;
    if (parser->token.kind != TOKEN_NAME)
        return unexpected(parser, "a parameter's name, as in .out = y");
    node->name = take_word(parser);
    if (node->name && expect_mark(parser, '=', "'=' and a value, as in .out = y"))
        node->children = parse_filled(parser);
    return node->children ? finish_node(parser, node) : NULL;
}

static Node *parse_list(Parser *parser)
{
    Node *list = start_node(parser, NODE_LIST, NULL);
    return parse_sequence(parser, &list->children, 0) ? finish_node(parser, list) : NULL;
}

static Node *parse_argument_list(Parser *parser)
{
    parser->takes_names = true;
    return parse_list(parser);
}

// Puts the operand of each alignas(...) here at the front of `*alignments`.
static bool parse_alignments(Parser *parser, Node **alignments)
{
    while (at_word(parser, "alignas") || at_word(parser, "__align__")) {
        Node *operand = advance(parser) && expect_mark(parser, '(', "'(', as in alignas(16)")
                            ? parse_choice(parser)
                            : NULL;
        if (!operand || !expect_mark(parser, ')', "')'"))
            return false;
        operand->next = *alignments;
        *alignments = operand;
    }
    return true;
}

// `f32 pos[3]`, `alignas(16) f64 m[2][2]` or `float *next`.
static Node *parse_field(Parser *parser, Node *alignments)
{
    if (!parse_alignments(parser, &alignments))
        return NULL;
    if (parser->token.kind != TOKEN_NAME)
        return unexpected(parser, "a field's type");
    Node *type = parse_name(parser);
    if (type && !parse_alignments(parser, &alignments))
        return NULL;
    if (type)
        type->children = alignments;
    while (type && (parser->token.op == OP_MULTIPLY || parser->token.op == OP_POWER)) {
        type->name = "ptr";
        if (!advance(parser))
            return NULL;
    }
    if (type && parser->token.kind != TOKEN_NAME)
        return refuse(parser, "each field is a type and then a name, as in { f32 x, f32 y }");
    Node *field = type ? parse_member_name(parser, start_node(parser, NODE_MEMBER, type)) : NULL;
    for (Node *last = type; field && at_mark(parser, '[');) {
        if (!advance(parser) || !parse_sequence(parser, &last->next, ']'))
            return NULL;
        if (!last->next)
            return unexpected(parser, "a length between the [] before it");
        while (last->next)
            last = last->next;
    }
    return field ? finish_node(parser, field) : NULL;
}

static Node *parse_struct(Parser *parser)
{
    // To align a struct is to align its first field.
    Node *alignments = NULL;
    if (!parse_alignments(parser, &alignments))
        return NULL;
    if (!alignments && parser->token.kind == TOKEN_NAME)
        return parse_name(parser);
    Node *node = start_node(parser, NODE_BRACES, NULL);
    if (!expect_mark(parser, '{', "fields in braces, as in { f32 pos[3], f64 mass }"))
        return NULL;
    for (Node **tail = &node->children; !at_mark(parser, '}'); tail = &(*tail)->next) {
        *tail = parse_field(parser, node->children ? NULL : alignments);
        if (!*tail)
            return NULL;
        if (!at_mark(parser, ',') && !at_mark(parser, ';'))
            break;
        if (!advance(parser))
            return NULL;
    }
    return expect_mark(parser, '}', "',' or '}'") ? finish_node(parser, node) : NULL;
}

static Node *parse_whole(Arena *arena, const Source *source, Node *(*rule)(Parser *), Error *error)
{
    Parser parser = {.arena = arena, .source = source, .error = error};
    Node *node = advance(&parser) ? rule(&parser) : NULL;
    if (!node || parser.token.kind == TOKEN_END)
        return node;
    unexpected(&parser,
               rule == parse_list || parser.takes_names ? "an operator or ','" : "an operator");
    if (at_mark(&parser, ','))
        error_append(error, "; a list goes in [ ], and a decimal point is '.'");
    if (at_mark(&parser, ';'))
        error_append(error, "; a value needs no ';', and a comment needs a space before it");
    return NULL;
}

Node *parse_value(Arena *arena, const Source *source, Error *error)
{
    return parse_whole(arena, source, parse_filled, error);
}

Node *parse_values(Arena *arena, const Source *source, Error *error)
{
    return parse_whole(arena, source, parse_list, error);
}

Node *parse_arguments(Arena *arena, const Source *source, Error *error)
{
    return parse_whole(arena, source, parse_argument_list, error);
}

Node *parse_type_definition(Arena *arena, const Source *source, Error *error)
{
    return parse_whole(arena, source, parse_struct, error);
}
