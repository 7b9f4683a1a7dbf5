// Operands between braces, and the vector registers that may stand for them.
#include "ptx/parse/constant.h"
#include "ptx/verify/operand.h"

// The type of one element between braces; PTX_NO_TYPE for a sink or a constant.
static bool find_element_type(const OperandCheck *check, const PtxOperand *element, PtxType *type)
{
    bool is_result = check->pattern.flags & IS_RESULT;
    *type = PTX_NO_TYPE;
    if (!check_operand_signs(check, element))
        return false;
    // A store of 256 bits may leave elements out.
    bool is_widest = check->pattern.lanes * ptx_type_info(check->pattern.type)->bits == 256;
    if (element->kind == PTX_OPERAND_SINK)
        return is_result || (is_widest && check->verifier->instruction->op == PTX_OP_ST) ||
               refuse_operand(check, element, "hold registers");
    if (element->kind == PTX_OPERAND_CONSTANT && !is_result)
        return ptx_constant_is_real(element->constant) || check_constant_range(check, element);
    if (element->kind == PTX_OPERAND_SPECIAL && check->pattern.flags & MUST_BE_DECLARED)
        return refuse_operand(check, element, "hold declared registers");
    OperandCheck part = *check;
    part.pattern.type = PTX_B64; // so that no special register is taken as narrower than it is
    if (check->pattern.flags & IS_LAX)
        part.pattern.flags &= ~(unsigned)IS_RESULT;
    RegisterShape shape = {0};
    if (element->kind == PTX_OPERAND_VARIABLE && !element->variable->is_array && !is_result)
        shape = (RegisterShape){element->variable->type, element->variable->lanes};
    else if (element->kind <= PTX_OPERAND_SPECIAL && !find_register_shape(&part, element, &shape))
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
    elements->type = elements->type && elements->type != type ? untyped_of_width(bits) : type;
    return true;
}

// Beside a .b32 register, ptxas lets a predicate pass for 32 bits.
static bool has_untyped_word(const PtxOperand *vector)
{
    const PtxOperand *ends[] = {vector->items, &vector->items[vector->count - 1]};
    return (ends[0]->kind == PTX_OPERAND_REGISTER && ends[0]->reg->type == PTX_B32) ||
           (ends[1]->kind == PTX_OPERAND_REGISTER && ends[1]->reg->type == PTX_B32);
}

// ptxas gives the braces one type, and checks that rather than each element.
static bool check_elements(const OperandCheck *check, const PtxOperand *vector)
{
    unsigned flags = check->pattern.flags;
    Elements elements = {0};
    for (uint32_t i = 0; i < vector->count; i++) {
        const PtxOperand *element = &vector->items[i];
        PtxType type;
        if (!find_element_type(check, element, &type))
            return false;
        if (pattern_takes_predicate(&check->pattern) && type == PTX_PRED &&
            has_untyped_word(vector))
            continue;
        if (!add_element(&elements, element, type))
            return refuse_operand(check, vector, "hold elements of one size and kind");
        if (i > 0 || !(flags & IS_LAYERED))
            continue;
        if (elements.has_real)
            return refuse_operand(check, element, "start with the layer as an integer");
        elements = (Elements){.type = type ? untyped_of_width(ptx_type_info(type)->bits) : type};
    }
    PtxType type = elements.type;
    if (type == PTX_NO_TYPE)
        return flags & IS_TYPED && is_bits(check->pattern.type) && elements.has_integer
                   ? refuse_operand(check, vector, "hold registers")
                   : check_scalar_operand(check, &vector->items[vector->count - 1]);
    bool is_untyped = is_integer(type) && !(flags & IS_TYPED) &&
                      ptx_type_info(type)->bits == ptx_type_info(check->pattern.type)->bits;
    return check_operand_type(check, vector,
                              is_untyped ? untyped_of_width(ptx_type_info(type)->bits) : type);
}

static bool has_lanes(const OperandCheck *check, uint32_t count)
{
    unsigned lanes = check->pattern.lanes;
    return count == lanes ||
           (check->pattern.flags & MAY_BE_PADDED && count > lanes && (count == 2 || count == 4));
}

static unsigned declared_lanes(const PtxOperand *operand)
{
    const PtxSpecialRegister *special =
        operand->kind == PTX_OPERAND_SPECIAL ? ptx_special_register(operand->name) : NULL;
    return special                                 ? special->lanes
           : operand->kind == PTX_OPERAND_REGISTER ? operand->reg->lanes
                                                   : 1;
}

bool check_value_operand(const OperandCheck *check, const PtxOperand *operand)
{
    unsigned lanes = check->pattern.lanes;
    bool is_vector_register = declared_lanes(operand) > 1 && !operand->selector;
    bool is_vector = is_vector_register || operand->kind == PTX_OPERAND_VECTOR;
    if (!lanes || (check->pattern.flags & MAY_BE_SCALAR && !is_vector))
        return check_scalar_operand(check, operand);
    if (!check_operand_signs(check, operand))
        return false;
    if (is_vector_register || (operand->kind <= PTX_OPERAND_SPECIAL && lanes > 1))
        return check_register_operand(check, operand, lanes);
    if (operand->kind == PTX_OPERAND_VECTOR && has_lanes(check, operand->count))
        return check_elements(check, operand);
    if (operand->kind == PTX_OPERAND_SINK && check->pattern.flags & MAY_BE_SINK)
        return true;
    Verifier *verifier = check->verifier;
    return refuse_operand(
        check, operand,
        verifier->error ? arena_printf(&verifier->arena, "be a vector of %u", lanes) : "");
}
