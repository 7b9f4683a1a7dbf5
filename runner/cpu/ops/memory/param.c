#include "cpu/ops/memory/param.h"

#include "cpu/decode/moves.h"

static void load_kernel_param(Decoder *decoder, Register to, uint64_t offset, unsigned size)
{
    Preset preset = {offset, PRESET_PARAM, size, .width = register_width(decoder, to)};
    emit_copy(decoder, to, draft_preset(&decoder->draft, preset));
}

static void load_from_words(Decoder *decoder, Register to, Register word, unsigned shift,
                            unsigned size)
{
    if (size == 8)
        emit_pairing(decoder, to, word, word + 1);
    else
        emit_field(decoder, to, word, shift);
}

static void store_to_words(Decoder *decoder, Register word, Register from, unsigned shift,
                           unsigned size)
{
    if (size < 4)
        emit_insertion(decoder, word, word, from, shift, 8 * size);
    else
        emit_field(decoder, word, from, 0);
    if (size == 8)
        emit_field(decoder, word + 1, from, 32);
}

const PtxVariable *direct_param(Decoder *decoder, unsigned index)
{
    const PtxOperand *address = use_operand(decoder, index);
    if (!address || address->kind != PTX_OPERAND_ADDRESS || address->count != 1 ||
        address->items[0].kind != PTX_OPERAND_VARIABLE)
        return NULL;
    const PtxVariable *variable = address->items[0].variable;
    const Home *home = home_of(decoder, variable);
    return variable->space == PTX_PARAM && (!home || home->kind == HOME_WORDS) ? variable : NULL;
}

// A kernel may read from one parameter on into the next; ptxas lets it.
void transfer_param(Decoder *decoder, const PtxVariable *variable, int64_t start, unsigned size,
                    unsigned count, const DraftOperand *elements)
{
    const Home *home = home_of(decoder, variable);
    uint64_t offset = (uint64_t)start + (home ? 0 : variable->offset);
    uint64_t limit = home ? align_up(variable->size, 4) : decoder->kernel->param_size;
    bool is_load = elements[0].role == ROLE_RESULT;
    if (variable->is_unsized)
        reject_lacking(decoder, "a parameter of no fixed size, such as %s", variable->name);
    if (offset > limit || limit - offset < size * count || (home && offset % MIN_OF(size, 4)))
        reject_invalid(decoder, "the access lies outside %s, or is misaligned", variable->name);
    if (!home && (!is_load || variable->owner != PTX_OF_PARAMS))
        reject_invalid(decoder, "%s cannot be accessed this way", variable->name);
    for (unsigned i = 0; i < count && !decoder->has_failed; i++, offset += size) {
        Register word = home ? home->first_word + (Register)(offset / 4) : 0;
        if (!home)
            load_kernel_param(decoder, elements[i].id, offset, size);
        else if (is_load)
            load_from_words(decoder, elements[i].id, word, offset % 4 * 8, size);
        else
            store_to_words(decoder, word, elements[i].id, offset % 4 * 8, size);
    }
}
