// Compares an instruction's operands with the patterns of one form. Where ptxas takes more than the
// ISA promises, so does this: valid PTX is whatever ptxas assembles.
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "ptx/parse/constant.h"
#include "ptx/verify/pattern.h"

// One operand of the current instruction, or a part of it.
typedef struct Check {
    Verifier *verifier;
    uint32_t index;
    Pattern pattern;
} Check;

static const char *text_of(Verifier *verifier, const PtxOperand *operand)
{
    return ptx_span_text(verifier->module, operand->span, &verifier->grammar.arena);
}

// "operand 2 of 'add.u32' MUST, not 'x'".
static bool refuse_operand(const Check *check, const PtxOperand *operand, const char *must)
{
    Verifier *verifier = check->verifier;
    return REFUSE(verifier, "operand %u of '%s' must %s, not '%s'", check->index + 1,
                  verifier->instruction->mnemonic, must,
                  verifier->error ? text_of(verifier, operand) : "");
}

static bool is_integer(PtxType type)
{
    const PtxTypeInfo *info = ptx_type_info(type);
    return (info->kind == PTX_CLASS_SIGNED || info->kind == PTX_CLASS_UNSIGNED) &&
           info->elements == 1;
}

static bool is_bits(PtxType type)
{
    return ptx_type_info(type)->kind == PTX_CLASS_BITS;
}

bool type_fits(PtxType wanted, PtxType declared, bool may_be_wider)
{
    if (wanted == declared)
        return true;
    unsigned wanted_bits = ptx_type_info(wanted)->bits;
    unsigned bits = ptx_type_info(declared)->bits;
    if (wanted == PTX_PRED || (may_be_wider ? bits < wanted_bits : bits != wanted_bits))
        return false;
    if (is_bits(wanted) || is_bits(declared))
        return true;
    if (declared == PTX_F16X2)
        return is_integer(wanted) || wanted == PTX_U16X2 || wanted == PTX_S16X2;
    return is_integer(wanted) && is_integer(declared);
}

static bool check_type(const Check *check, const PtxOperand *operand, PtxType type)
{
    Verifier *verifier = check->verifier;
    PtxType wanted = check->pattern.type;
    unsigned flags = check->pattern.flags;
    bool wants_integer = flags & (HAS_FIXED_TYPE | IS_TYPED) && is_integer(wanted);
    if (flags & MUST_BE_EXACT ? type == wanted
                              : type_fits(wanted, type, flags & MAY_BE_WIDER) &&
                                    !(wants_integer && type == PTX_F16X2))
        return true;
    // No register has a type such as .bf16.
    bool is_held_as_bits = !ptx_type_is_fundamental(wanted);
    refuse(verifier, true, 0, "operand %u of '%s' must be .%s", check->index + 1,
           verifier->instruction->mnemonic, ptx_type_info(wanted)->name);
    if (verifier->error && is_held_as_bits)
        error_append(verifier->error, " in a .b%u register", ptx_type_info(wanted)->bits);
    if (verifier->error)
        error_append(verifier->error, ", but '%s' is .%s", text_of(verifier, operand),
                     ptx_type_info(type)->name);
    return false;
}

static bool refuse_undeclared(Verifier *verifier, const PtxOperand *operand)
{
    // A later ISA may have more special registers, whose names are never just a stem and a number.
    size_t stem = strcspn(operand->name, "0123456789");
    bool may_be_special = operand->kind == PTX_OPERAND_SPECIAL && stem > strlen("%rd");
    refuse(verifier, !may_be_special, 0, "'%s' is not declared", operand->name);
    if (!verifier->error)
        return false;
    const PtxBody *body = verifier->body;
    const PtxParams *params = &body->function->params;
    Suggestion suggestion = {.typed = operand->name};
    for (size_t i = 0; i < PTX_SPECIAL_REGISTER_COUNT; i++) {
        if (may_be_special && !PTX_SPECIAL_REGISTERS[i].numbered)
            suggestion_offer(&suggestion, PTX_SPECIAL_REGISTERS[i].name);
    }
    for (size_t i = 0; i < body->labels.count; i++)
        suggestion_offer(&suggestion, body->labels.items[i]->name);
    for (size_t i = 0; i < body->variables.count; i++)
        suggestion_offer(&suggestion, body->variables.items[i]->name);
    for (size_t i = 0; i < params->count; i++)
        suggestion_offer(&suggestion, params->items[i].name);
    for (size_t i = 0; i < body->module->variables.count; i++)
        suggestion_offer(&suggestion, body->module->variables.items[i]->name);
    for (size_t i = 0; i < body->module->functions.count; i++)
        suggestion_offer(&suggestion, body->module->functions.items[i]->name);
    for (size_t i = 0; i < body->registers.count && !operand->name[stem]; i++)
        suggestion_offer(&suggestion, body->registers.items[i]->name);
    if (suggestion.best && string_equals(suggestion.best, operand->name))
        error_append(verifier->error, " in a scope that reaches this line");
    else
        suggestion_append(&suggestion, verifier->error);
    return false;
}

bool check_declared(Verifier *verifier, const PtxOperand *operand)
{
    const char *name = NULL;
    uint32_t declared_at = 0;
    if (operand->kind == PTX_OPERAND_NAME ||
        (operand->kind == PTX_OPERAND_SPECIAL && !ptx_special_register(operand->name)))
        return refuse_undeclared(verifier, operand);
    if (operand->kind == PTX_OPERAND_VARIABLE) {
        name = operand->variable->name;
        declared_at = operand->variable->declared_at;
    } else if (operand->kind == PTX_OPERAND_FUNCTION) {
        name = operand->function->name;
        declared_at = operand->function->declared_at;
    } else if (operand->kind == PTX_OPERAND_LABEL && operand->label->kind != PTX_LABEL_CODE) {
        name = operand->label->name;
        declared_at = operand->label->declared_at;
    }
    return declared_at <= operand->span.start ||
           REFUSE_ALWAYS(verifier, "'%s' is used before its declaration; declare it further up",
                         name);
}

static bool lists_number(const Words *numbers, int64_t value)
{
    for (size_t i = 0; i < numbers->count; i++) {
        if (strtoll(numbers->items[i], NULL, 10) == value)
            return true;
    }
    return false;
}

static bool check_range(const Check *check, const PtxOperand *operand)
{
    const Pattern *pattern = &check->pattern;
    Arena *arena = &check->verifier->grammar.arena;
    int64_t value = (int64_t)operand->constant.bits;
    if (pattern->flags & WRAPS)
        value = (int32_t)value;
    if (value < pattern->lowest || value > pattern->highest)
        return refuse_operand(
            check, operand,
            pattern->highest == INT64_MAX
                ? arena_printf(arena, "be at least %lld", (long long)pattern->lowest)
                : arena_printf(arena, "be from %lld to %lld", (long long)pattern->lowest,
                               (long long)pattern->highest));
    if (value % pattern->multiple)
        return refuse_operand(check, operand,
                              arena_printf(arena, "be a multiple of %d", (int)pattern->multiple));
    size_t count = pattern->values.count;
    if (!count || lists_number(&pattern->values, value))
        return true;
    const char *must = "be ";
    for (size_t i = 0; i < count; i++)
        must = arena_printf(arena, "%s%s%s", must,
                            !i              ? ""
                            : i + 1 < count ? ", "
                                            : " or ",
                            pattern->values.items[i]);
    return refuse_operand(check, operand, must);
}

static bool check_constant(const Check *check, const PtxOperand *operand)
{
    PtxType type = check->pattern.type;
    bool is_real = type == PTX_F32 || type == PTX_F64;
    if (check->pattern.flags &
            (IS_RESULT | MUST_BE_REGISTER | MUST_BE_EXACT | SELECTS_HALVES | SELECTS_BYTES) ||
        !(is_real || is_bits(type) || is_integer(type) || type == PTX_PRED))
        return refuse_operand(check, operand, "be a register");
    if (!ptx_constant_is_real(operand->constant))
        return is_real ? refuse_operand(check, operand, "be a real, written as 1.0 or 0f3F800000")
                       : check_range(check, operand);
    if (check->pattern.flags & MUST_BE_FRACTION) {
        uint64_t bits = ptx_constant_bits(operand->constant, PTX_F64);
        double value;
        memcpy(&value, &bits, sizeof value);
        return (value > 0 && value <= 1) ||
               refuse_operand(check, operand, "be above 0 and at most 1");
    }
    PtxType own = operand->constant.kind == PTX_CONSTANT_F32 ? PTX_F32 : PTX_F64;
    return is_real || type_fits(type, own, check->pattern.flags & MAY_BE_WIDER) ||
           refuse_operand(check, operand, "be an integer");
}

// Whether the selector is `letter` and then digits up to `highest`; exactly `count` of them, or,
// for a mask, any number in falling order.
static bool is_selector(const char *selector, char letter, char highest, size_t count)
{
    size_t digits = strlen(selector + 1);
    if (selector[0] != letter || !digits || (count && digits != count))
        return false;
    for (size_t i = 1; i <= digits; i++) {
        if (selector[i] < '0' || selector[i] > highest ||
            (!count && i > 1 && selector[i] >= selector[i - 1]))
            return false;
    }
    return true;
}

static bool check_video_selector(const Check *check, const PtxOperand *operand)
{
    const char *selector = operand->selector;
    unsigned flags = check->pattern.flags;
    bool is_mask = flags & IS_RESULT;
    if (!selector)
        return true;
    if (flags & SELECTS_HALVES)
        return is_selector(selector, 'h', is_mask ? '1' : '3', is_mask ? 0 : 2) ||
               refuse_operand(check, operand, "select halves, as .h10 does");
    if (flags & SELECTS_BYTES)
        return is_selector(selector, 'b', is_mask ? '3' : '7', is_mask ? 0 : 4) ||
               refuse_operand(check, operand, "select bytes, as .b3210 does");
    if (!(flags & SELECTS_PART))
        return refuse_operand(check, operand, "be a whole register");
    return is_selector(selector, 'b', '3', 1) || is_selector(selector, 'h', '1', 1) ||
           refuse_operand(check, operand, "select one of .b0 to .b3, .h0 and .h1");
}

// A register, special or not, as the instruction sees it once a selector has picked a lane.
typedef struct Shape {
    PtxType type;
    unsigned lanes;
} Shape;

static PtxType bits_type(unsigned bits)
{
    return bits == 1    ? PTX_PRED
           : bits == 8  ? PTX_B8
           : bits == 16 ? PTX_B16
           : bits == 32 ? PTX_B32
                        : PTX_B64;
}

static bool find_shape(const Check *check, const PtxOperand *operand, Shape *shape)
{
    if (operand->kind == PTX_OPERAND_REGISTER) {
        *shape = (Shape){operand->reg->type, operand->reg->lanes};
    } else {
        const PtxSpecialRegister *special = ptx_special_register(operand->name);
        unsigned wanted = ptx_type_info(check->pattern.type)->bits;
        bool is_old = wanted >= special->old_bits && wanted < special->bits;
        *shape = (Shape){bits_type(is_old ? wanted : special->bits), special->lanes};
        if (check->pattern.flags & IS_RESULT)
            return refuse_operand(check, operand, "be a register that can be written");
        if (!require(check->verifier, 0, operand->name, special->version, special->arch))
            return false;
    }
    if (shape->lanes == 1 || !operand->selector ||
        check->pattern.flags & (SELECTS_PART | SELECTS_HALVES | SELECTS_BYTES))
        return check_video_selector(check, operand);
    shape->lanes = 1;
    return ptx_selector_lane(operand->selector) >= 0 ||
           refuse_operand(check, operand, "select one of .x, .y, .z and .w");
}

static bool check_register(const Check *check, const PtxOperand *operand, unsigned lanes)
{
    unsigned flags = check->pattern.flags;
    Shape shape;
    if (!find_shape(check, operand, &shape))
        return false;
    if (shape.lanes != lanes && !(flags & MAY_BE_PADDED && shape.lanes > lanes))
        return refuse_operand(
            check, operand,
            lanes == 1 ? "be a scalar"
                       : arena_printf(&check->verifier->grammar.arena, "be a vector of %u", lanes));
    if (operand->has_offset) {
        // ptxas takes r+4 for an address, whose width it does not check.
        if (flags & IS_RESULT)
            return refuse_operand(check, operand, "be a register");
        if ((is_integer(shape.type) || is_bits(shape.type)) && is_integer(check->pattern.type))
            return true;
    } else if (operand->kind == PTX_OPERAND_SPECIAL) {
        bool is_float = ptx_type_info(check->pattern.type)->kind == PTX_CLASS_FLOAT;
        if (!(flags & MAY_BE_SPECIAL) || is_float)
            return REFUSE_ALWAYS(check->verifier,
                                 "'%s' cannot read the special register %s; "
                                 "copy it to a register with an integer mov first",
                                 check->verifier->instruction->mnemonic, operand->name);
    }
    return check_type(check, operand, shape.type);
}

static bool check_space(const Check *check, const PtxVariable *variable, bool may_be_generic)
{
    PtxSpace space = check->pattern.space;
    if (variable->space == space || (space == PTX_GENERIC && may_be_generic))
        return true;
    return REFUSE_ALWAYS(check->verifier, "'%s' takes a %s address, but '%s' is in .%s",
                         check->verifier->instruction->mnemonic, ptx_space_name(space),
                         variable->name, ptx_space_name(variable->space));
}

static bool is_opaque(const PtxVariable *variable)
{
    return ptx_type_info(variable->type)->kind == PTX_CLASS_OPAQUE || variable->space == PTX_TEX;
}

// The register in [r] or x[r].
static bool check_index(const Check *check, const PtxOperand *index)
{
    Check part = {check->verifier, check->index, {.type = PTX_U64}};
    Shape shape;
    if (index->selector || index->negated || index->minus)
        return refuse_operand(check, index, "hold a plain register");
    return find_shape(&part, index, &shape) &&
           ((shape.lanes == 1 && (is_integer(shape.type) || is_bits(shape.type)) &&
             shape.type != PTX_B128) ||
            refuse_operand(check, index, "hold an integer register"));
}

// The address of a variable, an element or a function, used as a value.
static bool check_symbol(const Check *check, const PtxOperand *operand)
{
    PtxType type = check->pattern.type;
    if (check->pattern.flags & (IS_RESULT | MUST_BE_REGISTER) || operand->selector)
        return refuse_operand(check, operand, "be a register");
    if (operand->kind == PTX_OPERAND_FUNCTION && !operand->function->is_entry &&
        !check_callable(check->verifier, operand->function))
        return false;
    if (operand->kind == PTX_OPERAND_FUNCTION)
        return (!operand->has_offset && type != PTX_PRED &&
                !(check->pattern.flags & HAS_FIXED_TYPE)) ||
               refuse_operand(check, operand, "be a register");
    if (operand->kind == PTX_OPERAND_ELEMENT) {
        if (!check_index(check, &operand->items[1]))
            return false;
        operand = &operand->items[0];
    }
    const PtxVariable *variable = operand->variable;
    if (!(check->pattern.flags & MAY_BE_SYMBOL) && !operand->has_offset)
        return REFUSE_ALWAYS(check->verifier,
                             "'%s' cannot take the variable '%s'; "
                             "load it with ld, or take its address with mov",
                             check->verifier->instruction->mnemonic, variable->name);
    if (!is_integer(type) && !is_bits(type))
        return refuse_operand(check, operand, "be a register");
    if (is_opaque(variable) && ptx_type_info(type)->bits != 64)
        return refuse_operand(check, operand, "be 64 bits wide to hold a handle");
    if (variable->space == PTX_PARAM && variable->owner == PTX_OF_BODY)
        return REFUSE_ALWAYS(check->verifier, "'%s' is for a call, and has no address",
                             variable->name);
    return check_space(check, variable, true);
}

static bool check_signs(const Check *check, const PtxOperand *operand)
{
    unsigned flags = check->pattern.flags;
    if (operand->negated && (check->pattern.type != PTX_PRED || flags & IS_RESULT ||
                             operand->has_offset || operand->kind > PTX_OPERAND_SPECIAL))
        return refuse_operand(check, operand, "do without '!'");
    if (operand->minus && !(flags & MAY_BE_MINUS))
        return refuse_operand(check, operand, "do without '-'");
    return check_declared(check->verifier, operand);
}

static bool check_scalar(const Check *check, const PtxOperand *operand)
{
    unsigned flags = check->pattern.flags;
    if (!check_signs(check, operand))
        return false;
    if (operand->kind == PTX_OPERAND_CONSTANT)
        return check_constant(check, operand);
    if (flags & MUST_BE_CONSTANT)
        return refuse_operand(check, operand, "be a constant");
    if (operand->kind == PTX_OPERAND_VARIABLE && operand->variable->space == PTX_REG)
        return operand->selector || check_type(check, operand, operand->variable->type);
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER:
    case PTX_OPERAND_SPECIAL:
        return check_register(check, operand, 1);
    case PTX_OPERAND_VARIABLE:
    case PTX_OPERAND_ELEMENT:
    case PTX_OPERAND_FUNCTION:
        return check_symbol(check, operand);
    case PTX_OPERAND_SINK:
        return flags & MAY_BE_SINK || refuse_operand(check, operand, "be a register");
    default:
        return refuse_operand(check, operand,
                              flags & IS_RESULT ? "be a register" : "be a register or a constant");
    }
}

// The type of one element between braces; PTX_NO_TYPE for a sink or a constant.
static bool find_element_type(const Check *check, const PtxOperand *element, PtxType *type)
{
    bool is_result = check->pattern.flags & IS_RESULT;
    *type = PTX_NO_TYPE;
    if (!check_signs(check, element))
        return false;
    // A store of 256 bits may leave elements out.
    bool is_widest = check->pattern.lanes * ptx_type_info(check->pattern.type)->bits == 256;
    if (element->kind == PTX_OPERAND_SINK)
        return is_result || (is_widest && check->verifier->instruction->op == PTX_OP_ST) ||
               refuse_operand(check, element, "hold registers");
    if (element->kind == PTX_OPERAND_CONSTANT && !is_result)
        return ptx_constant_is_real(element->constant) || check_range(check, element);
    if (element->kind == PTX_OPERAND_SPECIAL && check->pattern.flags & MUST_BE_REGISTER)
        return refuse_operand(check, element, "hold declared registers");
    Check part = *check;
    if (check->pattern.flags & IS_LAX)
        part.pattern.flags &= ~(unsigned)IS_RESULT;
    Shape shape = {0};
    if (element->kind == PTX_OPERAND_VARIABLE && !element->variable->is_array && !is_result)
        shape = (Shape){element->variable->type, element->variable->lanes};
    else if (element->kind <= PTX_OPERAND_SPECIAL && !find_shape(&part, element, &shape))
        return false;
    *type = shape.type;
    return (shape.lanes == 1 && !element->has_offset) ||
           refuse_operand(check, element, "hold scalar registers");
}

// What the elements between braces have in common so far.
typedef struct Elements {
    PtxType type;      // the registers' own if they agree, and otherwise untyped bits
    PtxType real_type; // of the latest floating-point register
    bool has_integer;
    bool has_real;
} Elements;

// False where the element does not go with the others. `type` is as for find_element_type.
static bool add_element(Elements *elements, const PtxOperand *element, PtxType type)
{
    bool is_constant = element->kind == PTX_OPERAND_CONSTANT;
    bool is_real = is_constant ? ptx_constant_is_real(element->constant)
                               : ptx_type_info(type)->kind == PTX_CLASS_FLOAT;
    elements->has_real |= is_real;
    elements->has_integer |= is_constant ? !is_real : is_integer(type);
    if (elements->has_integer && elements->has_real)
        return false;
    if (type == PTX_NO_TYPE)
        return true;
    unsigned bits = ptx_type_info(type)->bits;
    if (elements->type && ptx_type_info(elements->type)->bits != bits)
        return false;
    if (is_real && elements->real_type && elements->real_type != type)
        return false;
    elements->real_type = is_real ? type : elements->real_type;
    elements->type = elements->type && elements->type != type ? bits_type(bits) : type;
    return true;
}

static bool has_untyped_word(const PtxOperand *vector)
{
    const PtxOperand *ends[] = {vector->items, &vector->items[vector->count - 1]};
    return (ends[0]->kind == PTX_OPERAND_REGISTER && ends[0]->reg->type == PTX_B32) ||
           (ends[1]->kind == PTX_OPERAND_REGISTER && ends[1]->reg->type == PTX_B32);
}

// ptxas gives the braces one type, and checks that rather than each element.
static bool check_elements(const Check *check, const PtxOperand *vector)
{
    unsigned flags = check->pattern.flags;
    Elements elements = {0};
    for (uint32_t i = 0; i < vector->count; i++) {
        const PtxOperand *element = &vector->items[i];
        PtxType type;
        if (!find_element_type(check, element, &type))
            return false;
        if (flags & IS_LAX && type == PTX_PRED && has_untyped_word(vector))
            continue;
        if (!add_element(&elements, element, type))
            return refuse_operand(check, vector, "hold elements of one size and kind");
        if (i > 0 || !(flags & IS_LAYERED))
            continue;
        if (elements.has_real)
            return refuse_operand(check, element, "start with the layer as an integer");
        elements = (Elements){.type = type ? bits_type(ptx_type_info(type)->bits) : type};
    }
    PtxType type = elements.type;
    if (type == PTX_NO_TYPE)
        return flags & IS_TYPED && is_bits(check->pattern.type) && elements.has_integer
                   ? refuse_operand(check, vector, "hold registers")
                   : check_scalar(check, &vector->items[vector->count - 1]);
    bool is_untyped = is_integer(type) && !(flags & IS_TYPED) &&
                      ptx_type_info(type)->bits == ptx_type_info(check->pattern.type)->bits;
    return check_type(check, vector, is_untyped ? bits_type(ptx_type_info(type)->bits) : type);
}

static bool has_lanes(const Check *check, uint32_t count)
{
    unsigned lanes = check->pattern.lanes;
    return count == lanes ||
           (check->pattern.flags & MAY_BE_PADDED && count > lanes && (count == 2 || count == 4));
}

static bool check_value(const Check *check, const PtxOperand *operand)
{
    unsigned lanes = check->pattern.lanes;
    bool is_vector_register =
        operand->kind == PTX_OPERAND_REGISTER && operand->reg->lanes > 1 && !operand->selector;
    bool is_vector = is_vector_register || operand->kind == PTX_OPERAND_VECTOR;
    if (!lanes || (check->pattern.flags & MAY_BE_SCALAR && !is_vector))
        return check_scalar(check, operand);
    if (!check_signs(check, operand))
        return false;
    if (is_vector_register || (operand->kind <= PTX_OPERAND_SPECIAL && lanes > 1))
        return check_register(check, operand, lanes);
    if (operand->kind == PTX_OPERAND_VECTOR && has_lanes(check, operand->count))
        return check_elements(check, operand);
    if (operand->kind == PTX_OPERAND_SINK && check->pattern.flags & MAY_BE_SINK)
        return true;
    Verifier *verifier = check->verifier;
    return refuse_operand(
        check, operand,
        verifier->error ? arena_printf(&verifier->grammar.arena, "be a vector of %u", lanes) : "");
}

static bool check_result_pair(const Check *check, const PtxOperand *operand)
{
    if (operand->kind != PTX_OPERAND_PAIR)
        return check->pattern.flags & MUST_BE_PAIR
                   ? refuse_operand(check, operand, "be two results, as in r|p")
                   : check_value(check, operand);
    Check second = {check->verifier, check->index, {.flags = IS_RESULT, .type = PTX_PRED}};
    if (operand->items[0].kind != PTX_OPERAND_SINK)
        second.pattern.flags |= MAY_BE_SINK;
    return check_value(check, &operand->items[0]) && check_scalar(&second, &operand->items[1]);
}

// Parameters go one way: a function reads its own and writes its results.
static bool check_param_access(const Check *check, const PtxVariable *param)
{
    const PtxInstruction *instruction = check->verifier->instruction;
    if (instruction->op == PTX_OP_ST && param->owner == PTX_OF_PARAMS)
        return REFUSE_ALWAYS(check->verifier, "the parameter '%s' cannot be written", param->name);
    if (instruction->op == PTX_OP_LD && param->owner == PTX_OF_RESULTS)
        return REFUSE_ALWAYS(check->verifier, "the result '%s' cannot be read", param->name);
    return !instruction->guard || param->owner != PTX_OF_BODY ||
           REFUSE_ALWAYS(check->verifier,
                         "an access to '%s', which is for a call, cannot have a guard",
                         param->name);
}

static bool check_base(const Check *check, const PtxOperand *base)
{
    PtxSpace space = check->pattern.space;
    if (!check_declared(check->verifier, base))
        return false;
    if (check->pattern.flags & MUST_BE_SHARED &&
        (base->kind == PTX_OPERAND_SPECIAL ||
         (base->kind == PTX_OPERAND_VARIABLE && base->variable->space != PTX_SHARED)))
        return refuse_operand(check, base, "lie in shared memory");
    if (check->pattern.flags & MUST_BE_REGISTER && base->kind != PTX_OPERAND_REGISTER)
        return refuse_operand(check, base, "hold a register");
    if (check->pattern.flags & MUST_BE_GLOBAL &&
        (base->kind == PTX_OPERAND_SPECIAL ||
         (base->kind == PTX_OPERAND_VARIABLE && base->variable->space != PTX_GLOBAL)))
        return refuse_operand(check, base, "lie in global memory");
    if (base->kind == PTX_OPERAND_ELEMENT)
        return check_index(check, &base->items[1]) && check_base(check, &base->items[0]);
    if (base->kind == PTX_OPERAND_VARIABLE && !is_opaque(base->variable) && !base->selector) {
        PtxSpace own = base->variable->space;
        return check_space(check, base->variable, own != PTX_CONST && own != PTX_PARAM) &&
               (own != PTX_PARAM || check_param_access(check, base->variable));
    }
    if (base->kind > PTX_OPERAND_SPECIAL)
        return refuse_operand(check, base, "hold a register or a variable");
    if (!check_index(check, base))
        return false;
    const Words *widths = &check->pattern.values;
    if (base->kind != PTX_OPERAND_REGISTER || !widths->count)
        return true;
    unsigned bits = ptx_type_info(base->reg->type)->bits;
    bool is_full = space == PTX_GENERIC || space == PTX_GLOBAL;
    return lists_number(widths, bits) || (bits == 32 && !is_full) ||
           REFUSE_ALWAYS(check->verifier, "a %s address has %s bits, but '%s' has %u",
                         ptx_space_name(space), is_full ? "64" : "32 or 64", base->reg->name, bits);
}

static bool check_address(const Check *check, const PtxOperand *address)
{
    const Pattern *pattern = &check->pattern;
    if (pattern->flags & MAY_BE_BARE && address->kind == PTX_OPERAND_REGISTER &&
        address->reg->lanes == 1 && !address->selector &&
        (!pattern->values.count ||
         lists_number(&pattern->values, ptx_type_info(address->reg->type)->bits)))
        return check_signs(check, address);
    bool is_element = check->verifier->module->text[address->span.start] != '[';
    if (address->kind != PTX_OPERAND_ADDRESS || address->count > 1 ||
        (is_element && !(pattern->flags & MAY_BE_ELEMENT)))
        return check_declared(check->verifier, address) &&
               refuse_operand(check, address, "be an address, such as [r+4]");
    if (address->selector &&
        !(pattern->flags & MAY_BE_UNIFIED && string_equals(address->selector, "unified") &&
          (pattern->space == PTX_GENERIC || pattern->space == PTX_GLOBAL) &&
          require(check->verifier, 0, ".unified", 80, 90)))
        return refuse_operand(check, address, "end with its bracket");
    if (pattern->kind == PATTERN_TMEM) {
        Check part = {check->verifier, check->index, {.type = PTX_U32, .flags = MUST_BE_REGISTER}};
        if (pattern->flags & MUST_BE_EXACT)
            part.pattern = (Pattern){.type = PTX_B32, .flags = MUST_BE_EXACT | MUST_BE_REGISTER};
        return address->count ? check_scalar(&part, &address->items[0])
                              : refuse_operand(check, address, "hold a register");
    }
    if (address->count)
        return check_base(check, &address->items[0]);
    return pattern->space == PTX_LOCAL ||
           refuse_operand(check, address, "hold a register or a variable");
}

// A texture, sampler or surface: a variable of that type, or a handle in a register.
static bool check_handle(const Check *check, const PtxOperand *handle, PtxType type)
{
    if (!check_declared(check->verifier, handle))
        return false;
    if (handle->kind == PTX_OPERAND_VARIABLE &&
        (handle->variable->type == type || handle->variable->space == PTX_TEX))
        return true;
    Check part = {check->verifier, check->index, {.type = PTX_U64, .flags = MUST_BE_REGISTER}};
    return check_scalar(&part, handle) &&
           require(check->verifier, 0, "a texture or surface in a register", 31, 20);
}

// [object], [object, {coordinates}] or [texture, sampler, {coordinates}].
static bool check_object(const Check *check, const PtxOperand *address)
{
    PatternKind kind = check->pattern.kind;
    bool has_coordinates = check->pattern.lanes > 0;
    bool has_sampler = kind == PATTERN_TEXTURE && has_coordinates &&
                       (check->verifier->module->has_independent_samplers || address->count == 3);
    if (address->kind != PTX_OPERAND_ADDRESS || address->selector ||
        address->count != 1U + has_sampler + has_coordinates)
        return refuse_operand(check, address,
                              has_sampler       ? "be [texture, sampler, {coordinates}]"
                              : has_coordinates ? "be [object, {coordinates}]"
                                                : "be [object]");
    const PtxOperand *items = address->items;
    bool is_sampler =
        kind == PATTERN_SAMPLER || (items[0].kind == PTX_OPERAND_VARIABLE && !has_coordinates &&
                                    items[0].variable->type == PTX_SAMPLERREF);
    PtxType type = kind == PATTERN_SURFACE ? PTX_SURFREF : is_sampler ? PTX_SAMPLERREF : PTX_TEXREF;
    if (kind == PATTERN_TENSORMAP ? !check_base(check, items) : !check_handle(check, items, type))
        return false;
    return (!has_sampler || check_handle(check, &items[1], PTX_SAMPLERREF)) &&
           (!has_coordinates || check_value(check, &items[address->count - 1]));
}

static bool check_label(const Check *check, const PtxOperand *operand, PtxLabelKind kind)
{
    return check_signs(check, operand) &&
           ((operand->kind == PTX_OPERAND_LABEL && operand->label->kind == kind &&
             !operand->has_offset && !operand->selector) ||
            refuse_operand(check, operand,
                           kind == PTX_LABEL_CODE ? "be a label" : "name a .branchtargets list"));
}

static bool check_operand(const Check *check, const PtxOperand *operand)
{
    const Pattern *pattern = &check->pattern;
    if (pattern->version &&
        (!(pattern->flags & MAY_BE_PAIR) || operand->kind == PTX_OPERAND_PAIR) &&
        !require(check->verifier, 0, text_of(check->verifier, operand), pattern->version,
                 pattern->arch))
        return false;
    switch (check->pattern.kind) {
    case PATTERN_VALUE:
        return check->pattern.flags & MAY_BE_PAIR ? check_result_pair(check, operand)
                                                  : check_value(check, operand);
    case PATTERN_ADDRESS:
    case PATTERN_TMEM:
        return check_address(check, operand);
    case PATTERN_LABEL:
        return check_label(check, operand, PTX_LABEL_CODE);
    case PATTERN_LABELS:
        return check_label(check, operand, PTX_LABEL_BRANCH_TARGETS);
    case PATTERN_SINK:
        return operand->kind == PTX_OPERAND_SINK || refuse_operand(check, operand, "be _");
    default:
        return check_object(check, operand);
    }
}

uint32_t count_fitting_operands(Verifier *verifier, const Patterns *patterns)
{
    const PtxInstruction *instruction = verifier->instruction;
    size_t left_out = patterns->count - instruction->operand_count;
    size_t optional = 0;
    for (size_t i = 0; left_out && i < patterns->count; i++)
        optional += (patterns->items[i].flags & MAY_BE_ABSENT) != 0;

    // Of the optional operands, it is the last that are left out.
    uint32_t index = 0;
    for (size_t i = 0; i < patterns->count; i++) {
        if (left_out && patterns->items[i].flags & MAY_BE_ABSENT && optional-- <= left_out)
            continue;
        Check check = {verifier, index, patterns->items[i]};
        if (!check_operand(&check, &instruction->operands[index]))
            break;
        index++;
    }
    return index;
}
