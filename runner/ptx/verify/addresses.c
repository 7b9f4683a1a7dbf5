// Operands in square brackets: addresses, and textures, surfaces and tensor maps with coordinates.
#include "base/text.h"
#include "ptx/parse/constant.h"
#include "ptx/verify/operand.h"

// Parameters go one way: a function reads its own and writes its results.
static bool check_param_access(const OperandCheck *check, const PtxVariable *param)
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

static bool check_base(const OperandCheck *check, const PtxOperand *base)
{
    PtxSpace space = check->pattern.space;
    if (!check_declared(check->verifier, base))
        return false;
    unsigned flags = check->pattern.flags;
    PtxSpace home = check->pattern.home;
    if ((flags & MUST_BE_REGISTER && base->kind != PTX_OPERAND_REGISTER) ||
        (flags & MUST_BE_DECLARED && base->kind == PTX_OPERAND_SPECIAL))
        return refuse_operand(check, base, "hold a declared register");
    if (home && base->kind == PTX_OPERAND_VARIABLE && base->variable->space != home)
        return refuse_operand(check, base,
                              home == PTX_SHARED ? "lie in shared memory" : "lie in global memory");
    if (base->kind == PTX_OPERAND_ELEMENT)
        return check_index_register(check, &base->items[1]) && check_base(check, &base->items[0]);
    if (base->kind == PTX_OPERAND_VARIABLE && !is_opaque(base->variable) && !base->selector) {
        PtxSpace own = base->variable->space;
        return check_variable_space(check, base->variable, own != PTX_CONST && own != PTX_PARAM) &&
               (own != PTX_PARAM || check_param_access(check, base->variable));
    }
    if (base->kind > PTX_OPERAND_SPECIAL)
        return refuse_operand(check, base, "hold a register or a variable");
    if (!check_index_register(check, base))
        return false;
    const Words *widths = &check->pattern.values;
    if (!widths->count || (base->kind == PTX_OPERAND_SPECIAL && words_contain_number(widths, 8)))
        return true;
    bool is_special = base->kind == PTX_OPERAND_SPECIAL;
    unsigned bits =
        is_special ? ptx_special_register(base->name)->bits : ptx_type_info(base->reg->type)->bits;
    bool is_full = space == PTX_GENERIC || space == PTX_GLOBAL;
    return words_contain_number(widths, bits) ||
           (!is_full && (bits == 32 || flags & MAY_BE_NARROW)) ||
           REFUSE_ALWAYS(check->verifier, "a %s address has %s bits, but '%s' has %u",
                         ptx_space_name(space), is_full ? "64" : "32 or 64",
                         is_special ? base->name : base->reg->name, bits);
}

bool check_address_operand(const OperandCheck *check, const PtxOperand *address)
{
    const Pattern *pattern = &check->pattern;
    if (pattern->flags & MAY_BE_BARE && address->kind == PTX_OPERAND_REGISTER &&
        address->reg->lanes == 1 && !address->selector &&
        (!pattern->values.count ||
         words_contain_number(&pattern->values, ptx_type_info(address->reg->type)->bits)))
        return check_operand_signs(check, address);
    if (pattern->flags & MAY_BE_ABSOLUTE && address->kind == PTX_OPERAND_CONSTANT &&
        !ptx_constant_is_real(address->constant))
        return true;
    bool is_element = check->verifier->module->text[address->span.start] != '[';
    if (address->kind != PTX_OPERAND_ADDRESS || address->count > 1 ||
        (is_element && !(pattern->flags & MAY_BE_ELEMENT)))
        return check_declared(check->verifier, address) &&
               refuse_operand(check, address, "be an address, such as [r+4]");
    if (address->selector &&
        !(pattern->flags & MAY_BE_UNIFIED && string_equals(address->selector, "unified") &&
          (pattern->space == PTX_GENERIC || pattern->space == PTX_GLOBAL) &&
          require_isa(check->verifier, 0, ".unified", 80, 90)))
        return refuse_operand(check, address, "end with its bracket");
    if (pattern->kind == PATTERN_TMEM) {
        OperandCheck part = {check->verifier,
                             check->index,
                             {.type = PTX_U32, .flags = MUST_BE_REGISTER | MUST_BE_WHOLE}};
        if (pattern->flags & MUST_BE_EXACT)
            part.pattern = (Pattern){.type = PTX_B32, .flags = MUST_BE_EXACT | MUST_BE_REGISTER};
        return address->count ? check_scalar_operand(&part, &address->items[0])
                              : refuse_operand(check, address, "hold a register");
    }
    if (address->count)
        return check_base(check, &address->items[0]);
    return pattern->space == PTX_LOCAL ||
           refuse_operand(check, address, "hold a register or a variable");
}

// A texture, sampler or surface: a variable of that type, or a handle in a register.
static bool check_handle(const OperandCheck *check, const PtxOperand *handle, PtxType type)
{
    if (!check_declared(check->verifier, handle))
        return false;
    if (handle->kind == PTX_OPERAND_VARIABLE &&
        (handle->variable->type == type || handle->variable->space == PTX_TEX))
        return true;
    OperandCheck part = {
        check->verifier, check->index, {.type = PTX_U64, .flags = MUST_BE_REGISTER}};
    return check_scalar_operand(&part, handle) &&
           require_isa(check->verifier, 0, "a texture or surface in a register", 31, 20);
}

// [object], [object, {coordinates}] or [texture, sampler, {coordinates}].
bool check_object_operand(const OperandCheck *check, const PtxOperand *address)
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
           (!has_coordinates || check_value_operand(check, &items[address->count - 1]));
}
