// Turns the operands of a statement into registers of the draft. Literals, special registers and
// the addresses of variables become registers too, so that a handler has only one kind to read.
#include "cpu/decode/moves.h"
#include "cpu/decode/statement.h"

static unsigned named_bits(const PtxRegister *named)
{
    return ptx_type_info(named->type)->bits;
}

static Width named_width(const PtxRegister *named)
{
    return named->type == PTX_PRED  ? WIDTH_PREDICATE
           : named_bits(named) > 32 ? WIDTH_PAIR
                                    : WIDTH_WORD;
}

Register named_register(Decoder *decoder, const PtxRegister *named)
{
    Register *first = &decoder->registers[named->index];
    if (!*first) {
        *first = new_register(decoder, named_width(named));
        unsigned count = named->lanes * (named_bits(named) > 64 ? 2 : 1);
        for (unsigned i = 1; i < count; i++)
            new_register(decoder, named_width(named));
    }
    return *first;
}

unsigned operand_count(const Decoder *decoder)
{
    return decoder->now.ptx->operand_count;
}

const PtxOperand *use_operand(Decoder *decoder, unsigned index)
{
    if (index >= operand_count(decoder)) {
        reject_invalid(decoder, "%s has too few operands", decoder->now.ptx->mnemonic);
        return NULL;
    }
    decoder->now.operands_used |= UINT64_C(1) << index;
    return &decoder->now.ptx->operands[index];
}

static unsigned count_parts(const PtxOperand *operand);

static unsigned count_parts_of_items(const PtxOperand *operand)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < operand->count; i++)
        count += count_parts(&operand->items[i]);
    return count;
}

static unsigned count_parts(const PtxOperand *operand)
{
    if (operand->kind == PTX_OPERAND_REGISTER && !operand->selector)
        return operand->reg->lanes;
    if (operand->kind == PTX_OPERAND_SPECIAL && !operand->selector)
        return special_has_axes(operand->name) ? 4 : 1;
    if (operand->kind == PTX_OPERAND_PAIR)
        return count_parts_of_items(operand);
    return operand->kind == PTX_OPERAND_VECTOR ? operand->count : 1;
}

unsigned operand_parts(const Decoder *decoder, unsigned index)
{
    return index < operand_count(decoder) ? count_parts(&decoder->now.ptx->operands[index]) : 1;
}

unsigned address_parts(const Decoder *decoder, unsigned index)
{
    const PtxOperand *operands = decoder->now.ptx->operands;
    bool is_address = index < operand_count(decoder) && operands[index].kind == PTX_OPERAND_ADDRESS;
    return is_address ? count_parts_of_items(&operands[index]) : 0;
}

bool operand_literal(Decoder *decoder, unsigned index, uint64_t *value)
{
    if (index >= operand_count(decoder))
        return false;
    const PtxOperand *operand = &decoder->now.ptx->operands[index];
    if (operand->kind != PTX_OPERAND_CONSTANT || operand->constant.kind > PTX_CONSTANT_UNSIGNED)
        return false;
    *value = use_operand(decoder, index)->constant.bits;
    return true;
}

const char *take_selector(Decoder *decoder, unsigned index)
{
    decoder->now.allows_selectors = true;
    const PtxOperand *operand = use_operand(decoder, index);
    if (!operand || operand->kind != PTX_OPERAND_REGISTER || !operand->selector)
        return NULL;
    return ptx_selector_lane(operand->selector) < 0 ? operand->selector : NULL;
}

bool take_minus(Decoder *decoder, unsigned index)
{
    decoder->now.allows_minus = true;
    const PtxOperand *operand = use_operand(decoder, index);
    return operand && operand->minus;
}

// Stands in for an operand that was refused, so that decoding can go on harmlessly.
static Register refuse(Decoder *decoder, const PtxOperand *operand, PtxType type, const char *why)
{
    if (operand && !decoder->has_failed)
        reject_invalid(decoder, "'%.100s' %s",
                       ptx_span_text(decoder->body->module, operand->span, &decoder->draft.arena),
                       why);
    return new_register(decoder, data_width(type));
}

// Whether a register can serve as an operand of `type`, at its own width.
static bool select_register(Decoder *decoder, const PtxOperand *operand, PtxType type, Register *id)
{
    const PtxRegister *named = operand->reg;
    int lane = operand->selector ? ptx_selector_lane(operand->selector) : 0;
    if (lane < 0 && decoder->now.allows_selectors)
        lane = 0;
    if (lane < 0 || (operand->minus && !decoder->now.allows_minus)) {
        reject_unsupported(decoder);
        return false;
    }
    unsigned bits = named_bits(named);
    bool is_one_value = operand->selector ? (unsigned)lane < named->lanes : named->lanes == 1;
    bool has_size =
        named_width(named) == data_width(type) || (decoder->now.allows_wide && type != PTX_PRED);
    if (!is_one_value || !has_size || bits < data_bits(type) || bits > 64) {
        refuse(decoder, operand, type, "is not a register of the size that the instruction needs");
        return false;
    }
    *id = named_register(decoder, named) + (Register)lane;
    return true;
}

static Register register_source(Decoder *decoder, const PtxOperand *operand, PtxType type)
{
    Register id;
    if (!select_register(decoder, operand, type, &id))
        return new_register(decoder, data_width(type));
    if (type != PTX_PRED && !operand->negated) {
        id = offset_register(decoder, id, (uint64_t)operand->offset);
        return resize_register(decoder, id, data_width(type));
    }
    if (type != PTX_PRED || operand->offset)
        return refuse(decoder, operand, type, "mixes a predicate and a number");
    if (!operand->negated)
        return id;
    Register negation = new_register(decoder, WIDTH_PREDICATE);
    EMIT_WITH(decoder, copy_handler(WIDTH_PREDICATE), ALL_LANES, RESULT(negation), SOURCE(id));
    return negation;
}

static uint64_t constant_bits(PtxConstant constant, PtxType type)
{
    bool is_word = data_bits(type) != 64 && scalar_class(type) != PTX_CLASS_FLOAT;
    return ptx_constant_bits(constant, is_word ? PTX_B32 : type);
}

// PTX before ISA 3.0 could declare a register outside any function.
static void refuse_outer_register(Decoder *decoder, const PtxOperand *operand)
{
    if (operand->kind == PTX_OPERAND_VARIABLE && operand->variable->space == PTX_REG)
        reject_lacking(decoder, "a register at module scope, such as %s", operand->variable->name);
}

static Register address_source(Decoder *decoder, const PtxOperand *operand, PtxType type)
{
    refuse_outer_register(decoder, operand);
    Width width = data_width(type);
    PtxSpace space;
    if (data_bits(type) < 32)
        return refuse(decoder, operand, type, "is an address, which needs 32 or 64 bits");
    Register address = variable_address(decoder, operand->variable, operand->offset, width, &space);
    if (operand->generic && width == WIDTH_PAIR)
        return offset_register(decoder, address, generic_address(space, 0));
    return address;
}

// x[r+3], given the address of x. As in ptxas, the distance is worked out in 32 unsigned bits.
static Register element_address(Decoder *decoder, const PtxOperand *element, Register array)
{
    const PtxOperand *index = &element->items[1];
    unsigned bits = named_bits(index->reg);
    if (bits < 32)
        reject_lacking(decoder, "an array index of fewer than 32 bits");
    Register distance = source_register(decoder, index, bits > 32 ? PTX_B64 : PTX_B32);
    distance = resize_register(decoder, distance, WIDTH_WORD);
    for (uint32_t size = ptx_element_size(element->items[0].variable); size > 1; size /= 2)
        distance = add_registers(decoder, distance, distance);
    distance = offset_register(decoder, distance, (uint64_t)element->offset);
    return add_registers(decoder, array,
                         resize_register(decoder, distance, register_width(decoder, array)));
}

static Register function_source(Decoder *decoder, const PtxOperand *operand, PtxType type)
{
    const ProgramFile *file = decoder->current->file;
    const PtxFunction *function =
        program_link_function(decoder->image->program, &file, operand->function);
    if (!function)
        reject_lacking(decoder, "a pointer to %s", operand->function->name);
    return constant_register(decoder, function ? function_address(file, function) : 0,
                             data_width(type));
}

Register source_register(Decoder *decoder, const PtxOperand *operand, PtxType type)
{
    if (type == PTX_NO_TYPE || type == PTX_B128)
        reject_unsupported(decoder);
    if (!operand || decoder->has_failed)
        return new_register(decoder, data_width(type));
    switch (operand->kind) {
    case PTX_OPERAND_REGISTER:
        return register_source(decoder, operand, type);
    case PTX_OPERAND_CONSTANT:
        return constant_register(decoder, constant_bits(operand->constant, type), data_width(type));
    case PTX_OPERAND_SPECIAL:
        return special_register(decoder, operand->name, operand->selector, data_width(type));
    case PTX_OPERAND_VARIABLE:
        return address_source(decoder, operand, type);
    case PTX_OPERAND_ELEMENT:
        return element_address(decoder, operand, address_source(decoder, operand->items, type));
    case PTX_OPERAND_FUNCTION:
        return function_source(decoder, operand, type);
    case PTX_OPERAND_SINK:
        return constant_register(decoder, 0, data_width(type));
    case PTX_OPERAND_NAME:
        return refuse(decoder, operand, type, "is not declared");
    default:
        return refuse(decoder, operand, type, "is not a register or a constant");
    }
}

static bool needs_widening(const Decoder *decoder, const PtxRegister *named, PtxType type)
{
    if (named_width(named) != data_width(type))
        return true;
    return named_bits(named) > data_bits(type) &&
           (scalar_class(type) == PTX_CLASS_SIGNED || !decoder->now.zero_extends);
}

Register result_register(Decoder *decoder, const PtxOperand *operand, PtxType type)
{
    if (type == PTX_NO_TYPE || type == PTX_B128)
        reject_unsupported(decoder);
    if (!operand || decoder->has_failed || operand->kind == PTX_OPERAND_SINK)
        return new_register(decoder, data_width(type));
    if (operand->kind == PTX_OPERAND_NAME || operand->kind == PTX_OPERAND_SPECIAL)
        return refuse(decoder, operand, type, "is not a declared register");
    refuse_outer_register(decoder, operand);
    if (operand->kind != PTX_OPERAND_REGISTER || operand->negated || operand->offset)
        return refuse(decoder, operand, type, "cannot be written");
    Register id;
    if (!select_register(decoder, operand, type, &id))
        return new_register(decoder, data_width(type));
    if (!needs_widening(decoder, operand->reg, type))
        return id;
    if (decoder->now.widening_count == MOST_OPERANDS)
        return refuse(decoder, operand, type, "is one result too many");
    Register narrow = new_register(decoder, data_width(type));
    decoder->widenings[decoder->now.widening_count++] = (Widening){narrow, id, type};
    return narrow;
}

// `storage` holds a part that the text does not spell out: one lane of a vector register. NULL
// where there is no such part.
static const PtxOperand *find_part(const PtxOperand *operand, unsigned part, PtxOperand *storage)
{
    static const char *const SELECTORS[] = {"x", "y", "z", "w"};
    if (operand->kind == PTX_OPERAND_PAIR || operand->kind == PTX_OPERAND_ADDRESS) {
        for (uint32_t i = 0; i < operand->count; part -= count_parts(&operand->items[i++])) {
            if (part < count_parts(&operand->items[i]))
                return find_part(&operand->items[i], part, storage);
        }
        return NULL;
    }
    unsigned parts = count_parts(operand);
    if (part >= parts)
        return NULL;
    if (operand->kind == PTX_OPERAND_VECTOR)
        return &operand->items[part];
    if (parts == 1)
        return operand;
    if (part >= COUNT_OF(SELECTORS))
        return NULL;
    *storage = *operand;
    storage->selector = SELECTORS[part];
    return storage;
}

static const PtxOperand *use_part(Decoder *decoder, unsigned index, unsigned part,
                                  PtxOperand *storage)
{
    const PtxOperand *operand = use_operand(decoder, index);
    if (!operand || (operand->kind == PTX_OPERAND_ADDRESS && part == 0))
        return operand;
    const PtxOperand *found = find_part(operand, part, storage);
    if (!found)
        refuse(decoder, operand, PTX_B32, "has too few registers");
    return found;
}

void add_address_part(Decoder *decoder, unsigned index, unsigned part, PtxType type)
{
    PtxOperand storage;
    const PtxOperand *address = use_operand(decoder, index);
    const PtxOperand *found = address ? find_part(address, part, &storage) : NULL;
    if (!found)
        refuse(decoder, address, type, "has too few registers");
    add_operand(decoder, SOURCE(source_register(decoder, found, type)));
}

Register source_part(Decoder *decoder, unsigned index, unsigned part, PtxType type)
{
    PtxOperand storage;
    return source_register(decoder, use_part(decoder, index, part, &storage), type);
}

Register result_part(Decoder *decoder, unsigned index, unsigned part, PtxType type)
{
    PtxOperand storage;
    return result_register(decoder, use_part(decoder, index, part, &storage), type);
}

void add_source_part(Decoder *decoder, unsigned index, unsigned part, PtxType type)
{
    add_operand(decoder, SOURCE(source_part(decoder, index, part, type)));
}

void add_result_part(Decoder *decoder, unsigned index, unsigned part, PtxType type)
{
    add_operand(decoder, RESULT(result_part(decoder, index, part, type)));
}

static void expect_one_part(Decoder *decoder, unsigned index)
{
    if (operand_parts(decoder, index) != 1)
        refuse(decoder, use_operand(decoder, index), PTX_B32, "should be a single value");
}

void add_source(Decoder *decoder, unsigned index, PtxType type)
{
    expect_one_part(decoder, index);
    add_source_part(decoder, index, 0, type);
}

void add_result(Decoder *decoder, unsigned index, PtxType type)
{
    expect_one_part(decoder, index);
    add_result_part(decoder, index, 0, type);
}

Register half_register(Decoder *decoder, unsigned index, unsigned half)
{
    const PtxOperand *operand = use_operand(decoder, index);
    bool is_wide =
        operand && operand->kind == PTX_OPERAND_REGISTER && operand->reg->type == PTX_B128;
    return is_wide ? named_register(decoder, operand->reg) + half
                   : refuse(decoder, operand, PTX_B64, "is not a .b128 register");
}

void allow_wide_registers(Decoder *decoder)
{
    decoder->now.allows_wide = true;
}

void add_constant(Decoder *decoder, uint64_t bits, PtxType type)
{
    add_operand(decoder, SOURCE(constant_register(decoder, bits, data_width(type))));
}

void add_carry(Decoder *decoder)
{
    if (!decoder->carry)
        decoder->carry = draft_pinned_register(&decoder->draft, WIDTH_WORD, NO_FUNCTION);
    add_operand(decoder, (DraftOperand){decoder->carry, ROLE_BOTH});
}

Temporary add_temporary_result(Decoder *decoder, PtxType type)
{
    Register id = new_register(decoder, data_width(type));
    add_operand(decoder, RESULT(id));
    return (Temporary){id};
}

void add_temporary_source(Decoder *decoder, Temporary temporary)
{
    add_operand(decoder, SOURCE(temporary.id));
}

static Register variable_base(Decoder *decoder, const PtxOperand *operand, PtxSpace space)
{
    PtxSpace own;
    bool is_small = space > PTX_GLOBAL && operand->variable->space != PTX_GLOBAL;
    Register base =
        variable_address(decoder, operand->variable, 0, is_small ? WIDTH_WORD : WIDTH_PAIR, &own);
    if (space == PTX_GENERIC)
        return offset_register(decoder, base, generic_address(own, 0));
    if (space != own)
        reject_invalid(decoder, "%s is in %s memory, not %s", operand->variable->name,
                       ptx_space_name(own), ptx_space_name(space));
    return base;
}

static Register address_base(Decoder *decoder, const PtxOperand *address, PtxSpace space)
{
    if (address->count == 0)
        return constant_register(decoder, 0, WIDTH_PAIR);
    const PtxOperand *base = &address->items[0];
    if (base->kind == PTX_OPERAND_VARIABLE)
        return variable_base(decoder, base, space);
    if (base->kind == PTX_OPERAND_ELEMENT)
        return element_address(decoder, base, variable_base(decoder, base->items, space));
    bool is_narrow = base->kind == PTX_OPERAND_REGISTER && named_bits(base->reg) <= 32;
    return source_register(decoder, base, is_narrow ? PTX_B32 : PTX_B64);
}

Address decode_address(Decoder *decoder, unsigned index, PtxSpace space)
{
    const PtxOperand *operand = use_operand(decoder, index);
    if (operand && operand->kind == PTX_OPERAND_VARIABLE &&
        operand->offset == (int32_t)operand->offset)
        return (Address){variable_base(decoder, operand, space), (int32_t)operand->offset};
    if (!operand || operand->kind != PTX_OPERAND_ADDRESS)
        return (Address){.base = refuse(decoder, operand, PTX_B64, "is not an address")};
    Register base = address_base(decoder, operand, space);
    if (operand->offset == (int32_t)operand->offset)
        return (Address){base, (int32_t)operand->offset};
    return (Address){.base = offset_register(decoder, base, (uint64_t)operand->offset)};
}

void add_address(Decoder *decoder, unsigned index, PtxSpace space)
{
    Address address = decode_address(decoder, index, space);
    Register sum = offset_register(decoder, address.base, (uint64_t)(int64_t)address.offset);
    add_operand(decoder, SOURCE(resize_register(decoder, sum, WIDTH_PAIR)));
}
