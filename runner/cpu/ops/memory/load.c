// Decodes ld, ldu and st. transfer.c has their handlers.
#include "cpu/ops/memory/load.h"

#include "cpu/machine/access.h"
#include "cpu/machine/warp.h"
#include "cpu/ops/memory/param.h"
#include "cpu/ops/memory/transfer.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"

void emit_frame_word(Decoder *decoder, uint32_t offset, DraftOperand word)
{
    Address address = {frame_address(decoder, 0, WIDTH_WORD), (int32_t)offset};
    emit_transfer(decoder, (LoadStoreForm){PTX_LOCAL, 1, .element_size = 4}, address, &word);
}

// A strong load may be a poll. Its loop waits if both the address and the value that it finds stay
// the same. The mode of these two is the width of their register.

HANDLER(note_polled_address)
{
    uint64_t address = lane_value(OPERAND(0), instruction->mode, lowest_lane(lanes));
    warp_note_poll(warp, instruction->operands[2],
                   address + (uint64_t)(int32_t)instruction->operands[1]);
}

HANDLER(note_polled_value)
{
    warp_note_wait(warp, lane_value(OPERAND(0), instruction->mode, lowest_lane(lanes)));
}

// A device function's parameters that are in memory are in its frame.
static PtxSpace take_transfer_space(Decoder *decoder, unsigned address)
{
    if (take_modifier(decoder, "param::entry"))
        return PTX_PARAM;
    PtxSpace space = take_modifier(decoder, "param::func") ? PTX_PARAM : take_space(decoder);
    bool is_in_frame = space == PTX_PARAM && !decoder->current->function->is_entry &&
                       !direct_param(decoder, address);
    return is_in_frame ? PTX_LOCAL : space;
}

// Fills in the elements and their shape.
static void decode_elements(Decoder *decoder, unsigned index, Role role, LoadStoreForm *transfer,
                            DraftOperand *elements)
{
    unsigned count = take_vector(decoder);
    PtxType type = take_type(decoder);
    allow_wide_registers(decoder);
    if (data_bits(type) < 8 || count * data_bits(type) > 8 * LARGEST_ACCESS ||
        (type == PTX_B128 && count > 1))
        reject_unsupported(decoder);
    if (operand_parts(decoder, index) != count)
        reject_invalid(decoder, "%s needs %u register%s", decoder->now.ptx->mnemonic, count,
                       plural(count));
    transfer->count = (uint8_t)(type == PTX_B128 ? 2 : count);
    transfer->element_size = (uint8_t)(MIN_OF(data_bits(type), 64) / 8);
    for (unsigned i = 0; i < transfer->count; i++) {
        Register id = type == PTX_B128      ? half_register(decoder, index, i)
                      : role == ROLE_RESULT ? result_part(decoder, index, i, type)
                                            : source_part(decoder, index, i, type);
        elements[i] = (DraftOperand){id, role};
    }
}

// A bit for each element of a vector that is `_`.
static unsigned find_sinks(Decoder *decoder, unsigned index)
{
    const PtxOperand *vector = use_operand(decoder, index);
    unsigned sinks = 0;
    for (uint32_t i = 0; vector->kind == PTX_OPERAND_VECTOR && i < vector->count; i++)
        sinks |= (unsigned)(vector->items[i].kind == PTX_OPERAND_SINK) << i;
    return sinks;
}

HANDLER(check_alignment)
{
    LoadStoreForm transfer = transfer_of(instruction);
    Access access = {warp,           instruction,      transfer.space,
                     LARGEST_ACCESS, transfer.is_load, .writes = !transfer.is_load};
    FOR_EACH_LANE (lane, lanes)
        access_is_aligned(&access, lane, lane_value(OPERAND(0), transfer.address_width, lane),
                          LARGEST_ACCESS);
}

// An access of 256 bits leaves out the memory of its sinks, so each other element goes by itself.
static void emit_elements(Decoder *decoder, LoadStoreForm transfer, Address address,
                          const DraftOperand *elements, unsigned sinks)
{
    Register base = new_register(decoder, register_width(decoder, address.base));
    emit_copy(decoder, base, offset_register(decoder, address.base, (uint64_t)address.offset));
    transfer.is_load = elements[0].role == ROLE_RESULT;
    transfer.address_width = register_width(decoder, base) == WIDTH_PAIR ? WIDTH_PAIR : WIDTH_WORD;
    EMIT_WITH(decoder, check_alignment, transfer_mode(transfer), SOURCE(base));
    unsigned count = transfer.count;
    transfer.count = 1;
    for (unsigned i = 0; i < count; i++) {
        if (!(sinks >> i & 1))
            emit_transfer(decoder, transfer, (Address){base, (int32_t)(i * transfer.element_size)},
                          &elements[i]);
    }
}

static void transfer_memory(Decoder *decoder, unsigned index, LoadStoreForm transfer,
                            const DraftOperand *elements, Consistency consistency)
{
    Address address = decode_address(decoder, index, transfer.space);
    emit_release(decoder, consistency);
    bool polls =
        consistency.is_strong && elements[0].role == ROLE_RESULT && transfer.space != PTX_LOCAL;
    if (polls)
        EMIT_WITH(decoder, note_polled_address, register_width(decoder, address.base),
                  SOURCE(address.base), NUMBER(address.offset), NUMBER(transfer.space));
    unsigned sinks = find_sinks(decoder, 1 - index);
    if (sinks && transfer.count * transfer.element_size == LARGEST_ACCESS)
        emit_elements(decoder, transfer, address, elements, sinks);
    else
        emit_transfer(decoder, transfer, address, elements);
    if (polls)
        EMIT_WITH(decoder, note_polled_value, register_width(decoder, elements[0].id),
                  SOURCE(elements[0].id));
    emit_acquire(decoder, consistency);
}

// ld, ldu and st
void decode_transfer(Decoder *decoder)
{
    bool is_load = decoder_op(decoder) != PTX_OP_ST;
    unsigned address = is_load ? 1 : 0;
    Consistency consistency = take_consistency(decoder);
    bool is_ordered = consistency.is_strong;
    // Code from before the memory model signals through accesses that bypass the L1 cache.
    decoder->now.origin->skips_l1 = take_choice(decoder, "cg cv wt") >= 0;
    consistency.is_strong |= decoder->now.origin->skips_l1;
    take_choice(decoder, "ca cs lu wb");
    take_modifier(decoder, "nc");
    take_cache_hints(decoder);

    LoadStoreForm transfer = {.space = (uint8_t)take_transfer_space(decoder, address)};
    transfer.is_indivisible = is_ordered && transfer.space <= PTX_GLOBAL;
    const PtxVariable *param = transfer.space == PTX_PARAM ? direct_param(decoder, address) : NULL;
    decoder->now.zero_extends = !param || !home_of(decoder, param);
    DraftOperand elements[LONGEST_VECTOR] = {0};
    decode_elements(decoder, 1 - address, is_load ? ROLE_RESULT : ROLE_SOURCE, &transfer, elements);
    if (decoder->has_failed)
        return;
    if (param)
        transfer_param(decoder, param, use_operand(decoder, address)->offset, transfer.element_size,
                       transfer.count, elements);
    else
        transfer_memory(decoder, address, transfer, elements, consistency);
    finish_instruction(decoder);
}
