// Compares an instruction's operands with the patterns of one form. Where ptxas takes more than the
// ISA promises, so does this: valid PTX is whatever ptxas assembles.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ptx/parse/constant.h"
#include "ptx/verify/operand.h"

static const char *text_of(Verifier *verifier, const PtxOperand *operand)
{
    return ptx_span_text(verifier->module, operand->span, &verifier->arena);
}

// "operand 2 of 'add.u32' MUST, not 'x'".
bool refuse_operand(const OperandCheck *check, const PtxOperand *operand, const char *must)
{
    Verifier *verifier = check->verifier;
    return REFUSE(verifier, "operand %u of '%s' must %s, not '%s'", check->index + 1,
                  verifier->instruction->mnemonic, must,
                  verifier->error ? text_of(verifier, operand) : "");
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

bool pattern_takes_predicate(const Pattern *pattern)
{
    return pattern->flags & IS_LAX && !(pattern->flags & MUST_BE_EXACT) &&
           pattern->type != PTX_F16X2;
}

bool check_operand_type(const OperandCheck *check, const PtxOperand *operand, PtxType type)
{
    Verifier *verifier = check->verifier;
    PtxType wanted = check->pattern.type;
    unsigned flags = check->pattern.flags;
    if ((wanted == PTX_B32 && type == PTX_PRED && pattern_takes_predicate(&check->pattern)) ||
        (wanted == PTX_PRED && type == PTX_F16X2 && !(flags & HAS_FIXED_TYPE)))
        return true;
    bool wants_integer = flags & (HAS_FIXED_TYPE | IS_TYPED) && is_integer(wanted);
    if (flags & MUST_BE_EXACT ? type == wanted
                              : type_fits(wanted, type, flags & MAY_BE_WIDER) &&
                                    !(wants_integer && type == PTX_F16X2))
        return true;
    // No register has a type such as .bf16.
    bool is_held_as_bits = !ptx_type_is_fundamental(wanted);
    verifier_refuse(verifier, false, 0, "operand %u of '%s' must be .%s", check->index + 1,
                    verifier->instruction->mnemonic, ptx_type_info(wanted)->name);
    if (verifier->error && is_held_as_bits)
        error_append(verifier->error, " in a .b%u register", ptx_type_info(wanted)->bits);
    if (verifier->error)
        error_append(verifier->error, ", but '%s' is .%s", text_of(verifier, operand),
                     ptx_type_info(type)->name);
    return false;
}

bool words_contain_number(const Words *numbers, int64_t value)
{
    for (size_t i = 0; i < numbers->count; i++) {
        if (strtoll(numbers->items[i], NULL, 10) == value)
            return true;
    }
    return false;
}

bool check_constant_range(const OperandCheck *check, const PtxOperand *operand)
{
    const Pattern *pattern = &check->pattern;
    Arena *arena = &check->verifier->arena;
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
    if (!count || words_contain_number(&pattern->values, value))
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

static bool check_constant(const OperandCheck *check, const PtxOperand *operand)
{
    PtxType type = check->pattern.type;
    bool is_real = type == PTX_F32 || type == PTX_F64;
    if (type == PTX_B32 && operand->constant.kind == PTX_CONSTANT_F32 &&
        pattern_takes_predicate(&check->pattern) && !(check->pattern.flags & IS_RESULT))
        return true;
    if (check->pattern.flags &
            (IS_RESULT | MUST_BE_REGISTER | MUST_BE_EXACT | SELECTS_HALVES | SELECTS_BYTES) ||
        !(is_real || is_bits(type) || is_integer(type) || type == PTX_PRED))
        return refuse_operand(check, operand, "be a register");
    if (!ptx_constant_is_real(operand->constant))
        return is_real ? refuse_operand(check, operand, "be a real, written as 1.0 or 0f3F800000")
                       : check_constant_range(check, operand);
    if (check->pattern.flags & MUST_BE_FRACTION) {
        uint64_t bits = ptx_constant_bits(operand->constant, PTX_F64);
        double value;
        memcpy(&value, &bits, sizeof value);
        return (value > 0 && value <= 1) ||
               refuse_operand(check, operand, "be above 0 and at most 1");
    }
    PtxType own = operand->constant.kind == PTX_CONSTANT_F32 ? PTX_F32 : PTX_F64;
    return is_real || type_fits(type, own, false) ||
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

static bool check_video_selector(const OperandCheck *check, const PtxOperand *operand)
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

PtxType untyped_of_width(unsigned bits)
{
    return bits == 1    ? PTX_PRED
           : bits == 8  ? PTX_B8
           : bits == 16 ? PTX_B16
           : bits == 32 ? PTX_B32
                        : PTX_B64;
}

bool find_register_shape(const OperandCheck *check, const PtxOperand *operand, RegisterShape *shape)
{
    if (operand->kind == PTX_OPERAND_REGISTER) {
        *shape = (RegisterShape){operand->reg->type, operand->reg->lanes};
    } else {
        const PtxSpecialRegister *special = ptx_special_register(operand->name);
        unsigned wanted = ptx_type_info(check->pattern.type)->bits;
        bool is_old = wanted >= special->old_bits && wanted < special->bits;
        *shape = (RegisterShape){untyped_of_width(is_old ? wanted : special->bits), special->lanes};
        if (check->pattern.flags & IS_RESULT)
            return refuse_operand(check, operand, "be a register that can be written");
        if (!require_isa(check->verifier, 0, operand->name, special->version, special->arch))
            return false;
    }
    if (shape->lanes == 1 || !operand->selector ||
        check->pattern.flags & (SELECTS_PART | SELECTS_HALVES | SELECTS_BYTES | MUST_BE_WHOLE))
        return check_video_selector(check, operand);
    shape->lanes = 1;
    return ptx_selector_lane(operand->selector) >= 0 ||
           refuse_operand(check, operand, "select one of .x, .y, .z and .w");
}

bool check_register_operand(const OperandCheck *check, const PtxOperand *operand, unsigned lanes)
{
    unsigned flags = check->pattern.flags;
    RegisterShape shape;
    if (!find_register_shape(check, operand, &shape))
        return false;
    if (shape.lanes != lanes && !(flags & MAY_BE_PADDED && shape.lanes > lanes))
        return refuse_operand(
            check, operand,
            lanes == 1 ? "be a scalar"
                       : arena_printf(&check->verifier->arena, "be a vector of %u", lanes));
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
    return check_operand_type(check, operand, shape.type);
}

bool check_variable_space(const OperandCheck *check, const PtxVariable *variable,
                          bool may_be_generic)
{
    PtxSpace space = check->pattern.space;
    if (variable->space == space || (space == PTX_GENERIC && may_be_generic))
        return true;
    return REFUSE_ALWAYS(check->verifier, "'%s' takes a %s address, but '%s' is in .%s",
                         check->verifier->instruction->mnemonic, ptx_space_name(space),
                         variable->name, ptx_space_name(variable->space));
}

// The register in [r] or x[r].
bool check_index_register(const OperandCheck *check, const PtxOperand *index)
{
    OperandCheck part = {check->verifier, check->index, {.type = PTX_U64}};
    RegisterShape shape;
    if (index->selector || index->negated || index->minus)
        return refuse_operand(check, index, "hold a plain register");
    return find_register_shape(&part, index, &shape) &&
           ((shape.lanes == 1 && (is_integer(shape.type) || is_bits(shape.type)) &&
             shape.type != PTX_B128) ||
            refuse_operand(check, index, "hold an integer register"));
}

// The address of a variable, an element or a function, used as a value.
static bool check_symbol(const OperandCheck *check, const PtxOperand *operand)
{
    PtxType type = check->pattern.type;
    if (check->pattern.flags & (IS_RESULT | MUST_BE_REGISTER) || operand->selector)
        return refuse_operand(check, operand, "be a register");
    if (operand->kind == PTX_OPERAND_FUNCTION && !operand->function->is_entry &&
        !check_callable(check->verifier, operand->function))
        return false;
    if (operand->kind == PTX_OPERAND_FUNCTION)
        return (!operand->has_offset && ptx_type_is_fundamental(type) &&
                !(check->pattern.flags & (HAS_FIXED_TYPE | SELECTS_HALVES | SELECTS_BYTES))) ||
               refuse_operand(check, operand, "be a register");
    if (operand->kind == PTX_OPERAND_ELEMENT) {
        if (!check_index_register(check, &operand->items[1]))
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
    if (is_opaque(variable) && type != PTX_U64 && type != PTX_B64)
        return refuse_operand(check, operand, "be .u64 to hold a handle");
    if (variable->space == PTX_GLOBAL && ptx_type_info(type)->bits == 32 &&
        check->pattern.flags & MAY_BE_SYMBOL)
        return REFUSE_ALWAYS(check->verifier,
                             "the address of '%s' has 64 bits; take it with mov.u64",
                             variable->name);
    if (variable->space == PTX_PARAM && variable->owner == PTX_OF_BODY)
        return REFUSE_ALWAYS(check->verifier, "'%s' is for a call, and has no address",
                             variable->name);
    return check_variable_space(check, variable, true);
}

bool check_operand_signs(const OperandCheck *check, const PtxOperand *operand)
{
    unsigned flags = check->pattern.flags;
    if (operand->negated && (check->pattern.type != PTX_PRED || flags & IS_RESULT ||
                             operand->has_offset || operand->kind > PTX_OPERAND_SPECIAL))
        return refuse_operand(check, operand, "do without '!'");
    if (operand->minus && !(flags & MAY_BE_MINUS))
        return refuse_operand(check, operand, "do without '-'");
    return check_declared(check->verifier, operand);
}

bool check_scalar_operand(const OperandCheck *check, const PtxOperand *operand)
{
    unsigned flags = check->pattern.flags;
    if (!check_operand_signs(check, operand))
        return false;
    if (operand->kind == PTX_OPERAND_CONSTANT)
        return check_constant(check, operand);
    if (flags & MUST_BE_CONSTANT)
        return refuse_operand(check, operand, "be a constant");
    if (operand->kind == PTX_OPERAND_VARIABLE && operand->variable->space == PTX_REG)
        return operand->selector || check_operand_type(check, operand, operand->variable->type);
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER:
    case PTX_OPERAND_SPECIAL:
        return check_register_operand(check, operand, 1);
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

static bool check_result_pair(const OperandCheck *check, const PtxOperand *operand)
{
    if (operand->kind != PTX_OPERAND_PAIR)
        return check->pattern.flags & MUST_BE_PAIR
                   ? refuse_operand(check, operand, "be two results, as in r|p")
                   : check_value_operand(check, operand);
    OperandCheck second = {
        check->verifier, check->index, {.flags = IS_RESULT | HAS_FIXED_TYPE, .type = PTX_PRED}};
    if (operand->items[0].kind != PTX_OPERAND_SINK)
        second.pattern.flags |= MAY_BE_SINK;
    return check_value_operand(check, &operand->items[0]) &&
           check_scalar_operand(&second, &operand->items[1]);
}

static bool check_label(const OperandCheck *check, const PtxOperand *operand, PtxLabelKind kind)
{
    return check_operand_signs(check, operand) &&
           ((operand->kind == PTX_OPERAND_LABEL && operand->label->kind == kind &&
             !operand->has_offset && !operand->selector) ||
            refuse_operand(check, operand,
                           kind == PTX_LABEL_CODE ? "be a label" : "name a .branchtargets list"));
}

static bool check_operand(const OperandCheck *check, const PtxOperand *operand)
{
    const Pattern *pattern = &check->pattern;
    if (pattern->version &&
        (!(pattern->flags & MAY_BE_PAIR) || operand->kind == PTX_OPERAND_PAIR) &&
        !require_isa(check->verifier, 0, text_of(check->verifier, operand), pattern->version,
                     pattern->arch))
        return false;
    switch (check->pattern.kind) {
    case PATTERN_VALUE:
        return check->pattern.flags & MAY_BE_PAIR ? check_result_pair(check, operand)
                                                  : check_value_operand(check, operand);
    case PATTERN_ADDRESS:
    case PATTERN_TMEM:
        return check_address_operand(check, operand);
    case PATTERN_LABEL:
        return check_label(check, operand, PTX_LABEL_CODE);
    case PATTERN_LABELS:
        return check_label(check, operand, PTX_LABEL_BRANCH_TARGETS);
    case PATTERN_SINK:
        return operand->kind == PTX_OPERAND_SINK || refuse_operand(check, operand, "be _");
    default:
        return check_object_operand(check, operand);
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
        OperandCheck check = {verifier, index, patterns->items[i]};
        if (!check_operand(&check, &instruction->operands[index]))
            break;
        index++;
    }
    return index;
}
