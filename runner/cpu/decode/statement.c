#include "cpu/decode/statement.h"

#include <stdio.h>
#include <string.h>

#include "cpu/decode/moves.h"

const PtxInstruction *decoder_instruction(const Decoder *decoder)
{
    return decoder->now.ptx;
}

PtxOpcode decoder_op(const Decoder *decoder)
{
    return decoder->now.ptx->op;
}

// NULL where it has been taken.
static const char *modifier_left(const Decoder *decoder, unsigned index)
{
    return decoder->now.modifiers_taken >> index & 1 ? NULL : decoder->now.ptx->modifiers[index];
}

static void mark_taken(Decoder *decoder, unsigned index)
{
    decoder->now.modifiers_taken |= UINT64_C(1) << index;
}

static int find_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (int position = 0; *words; position++) {
        size_t size = strcspn(words, " ");
        if (size == length && memcmp(words, word, size) == 0)
            return position;
        words += size + (words[size] == ' ');
    }
    return -1;
}

int take_choice(Decoder *decoder, const char *names)
{
    for (unsigned i = 0; i < decoder->now.ptx->modifier_count; i++) {
        const char *modifier = modifier_left(decoder, i);
        int position = modifier ? find_word(names, modifier) : -1;
        if (position >= 0) {
            mark_taken(decoder, i);
            return position;
        }
    }
    return -1;
}

bool take_modifier(Decoder *decoder, const char *name)
{
    return take_choice(decoder, name) >= 0;
}

void take_opcode_words(Decoder *decoder)
{
    const char *word = strchr(ptx_opcode_info(decoder_op(decoder))->name, '.');
    while (word) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 1, "."), word + 1);
        take_modifier(decoder, name);
        word = strchr(word + 1, '.');
    }
}

bool take_prefixed(Decoder *decoder, const char *prefix)
{
    bool found = false;
    for (unsigned i = 0; i < decoder->now.ptx->modifier_count; i++) {
        const char *modifier = modifier_left(decoder, i);
        if (modifier && string_starts_with(modifier, prefix)) {
            mark_taken(decoder, i);
            found = true;
        }
    }
    return found;
}

unsigned take_vector(Decoder *decoder)
{
    return 1U << (take_choice(decoder, "v2 v4 v8") + 1);
}

// f32x2 came after sm_90.
static bool is_operand_type(PtxType type)
{
    const PtxTypeInfo *info = ptx_type_info(type);
    if (info->kind == PTX_CLASS_FLOAT)
        return info->bits >= 16 && type != PTX_F32X2;
    return type == PTX_PRED || (info->bits >= 8 && info->kind != PTX_CLASS_OPAQUE);
}

PtxType take_type(Decoder *decoder)
{
    for (unsigned i = 0; i < decoder->now.ptx->modifier_count; i++) {
        const char *modifier = modifier_left(decoder, i);
        PtxType type = modifier ? ptx_type_find(modifier) : PTX_NO_TYPE;
        if (is_operand_type(type)) {
            mark_taken(decoder, i);
            return type;
        }
    }
    return PTX_NO_TYPE;
}

PtxSpace take_space(Decoder *decoder)
{
    // Origin.reaches_cluster tells shared::cluster from the others.
    static const PtxSpace SPACES[] = {PTX_GENERIC, PTX_GLOBAL, PTX_SHARED, PTX_SHARED,
                                      PTX_SHARED,  PTX_LOCAL,  PTX_CONST,  PTX_PARAM};
    return SPACES[1 + take_choice(decoder,
                                  "global shared shared::cta shared::cluster local const param")];
}

static Dependence dependence_of(const PtxInstruction *statement)
{
    switch (statement->op) {
    case PTX_OP_AND:
    case PTX_OP_OR:
    case PTX_OP_LOP3:
    case PTX_OP_BFI:
    case PTX_OP_PRMT:
    case PTX_OP_SHF:
    case PTX_OP_SLCT:
    case PTX_OP_MMA:
    case PTX_OP_WMMA_LOAD:
    case PTX_OP_WMMA_MMA:
    case PTX_OP_WMMA_STORE:
    case PTX_OP_WGMMA_MMA_ASYNC:
        return DEPENDS_ON_SOME;
    case PTX_OP_SELP:
        return DEPENDS_ON_ONE;
    case PTX_OP_ATOM:
    case PTX_OP_RED:
    case PTX_OP_CALL:
        return DEPENDS_VISIBLY;
    case PTX_OP_SHFL:
        return DEPENDS_ON_LANES;
    default:
        return ptx_has_modifier(statement, "and") || ptx_has_modifier(statement, "or")
                   ? DEPENDS_ON_SOME
                   : DEPENDS_ON_ALL;
    }
}

void finish_instruction(Decoder *decoder)
{
    for (unsigned i = 0; i < decoder->now.widening_count; i++) {
        const Widening *widening = &decoder->widenings[i];
        emit_extension(decoder, widening->to, widening->from, widening->type);
    }
    decoder->now.pending_count = decoder->now.widening_count = 0;
    decoder->now.is_decoded = true;
}

void emit(Decoder *decoder, Handler handler, uint32_t mode)
{
    if (!handler)
        reject_unsupported(decoder);
    emit_with(decoder, handler, mode, decoder->pending, decoder->now.pending_count);
    set_dependence(decoder, dependence_of(decoder->now.ptx));
    finish_instruction(decoder);
}

Segment *end_segment(Decoder *decoder, Exit exit, Handler handler, uint32_t mode)
{
    Code *code = decoder->draft.code;
    emit_with(decoder, handler, mode, decoder->pending, decoder->now.pending_count);
    last_instruction(decoder)->is_control = true;
    set_dependence(decoder, exit == EXIT_WARP_SYNC || exit == EXIT_WARPGROUP
                                ? dependence_of(decoder->now.ptx)
                                : DEPENDS_VISIBLY);
    decoder->now.pending_count = 0;
    Segment *segment = LIST_ADD(&code->arena, &code->segments);
    *segment = (Segment){.statements = decoder->statements,
                         .exit = exit,
                         .is_attempt = decoder->is_attempt,
                         .next = (uint32_t)code->segments.count};
    decoder->is_attempt = false;
    decoder->statements = 0;
    return segment;
}

void emit_for_warpgroup(Decoder *decoder, Handler handler, uint32_t mode)
{
    end_segment(decoder, EXIT_WARPGROUP, handler, mode);
    finish_instruction(decoder);
}

void wait_for_warp(Decoder *decoder)
{
    end_segment(decoder, EXIT_ALIGNED, NULL, 0);
}

static bool mentions(const PtxOperand *operand, const PtxRegister *named)
{
    if (operand->kind == PTX_OPERAND_REGISTER)
        return operand->reg == named;
    if (operand->kind != PTX_OPERAND_PAIR && operand->kind != PTX_OPERAND_VECTOR)
        return false;
    for (uint32_t i = 0; i < operand->count; i++) {
        if (mentions(&operand->items[i], named))
            return true;
    }
    return false;
}

static void decode_guard(Decoder *decoder, const PtxInstruction *ptx)
{
    Register guard = named_register(decoder, ptx->guard);
    // The statement may become several instructions, and overwrite its guard in the first.
    if (ptx->operand_count > 0 && mentions(&ptx->operands[0], ptx->guard)) {
        Register copy = new_register(decoder, WIDTH_PREDICATE);
        emit_copy(decoder, copy, guard);
        guard = copy;
    }
    decoder->now.guard = guard;
    decoder->now.guard_negated = ptx->guard_negated;
}

static void describe_effect(Origin *origin)
{
    PtxMemoryEffect effect = ptx_memory_effect(origin->statement);
    origin->order = effect.order;
    origin->scope = effect.scope;
    origin->proxy = effect.proxy;
    origin->is_non_coherent = effect.is_non_coherent;
    for (unsigned i = 0; i < effect.count; i++)
        origin->reaches_cluster |=
            effect.accesses[i].in_cluster || effect.accesses[i].space == PTX_GENERIC;
}

// `ptx` is NULL for what the decoder adds of its own accord.
void statement_start(Decoder *decoder, const PtxInstruction *ptx)
{
    Code *code = decoder->draft.code;
    Origin *origin = ARENA_NEW(&code->arena, Origin);
    *origin = (Origin){decoder->body->module, ptx, .index = (uint32_t)code->origins.count,
                       .function = decoder->current->index};
    if (ptx)
        describe_effect(origin);
    *LIST_ADD(&code->arena, &code->origins) = origin;
    decoder->now = (Statement){.ptx = ptx, .origin = origin};
}

static bool has_modifier_left(const Decoder *decoder)
{
    return decoder->now.modifiers_taken != (UINT64_C(1) << decoder->now.ptx->modifier_count) - 1;
}

void statement_decode(Decoder *decoder, const PtxInstruction *ptx)
{
    statement_start(decoder, ptx);
    decoder->statements++;
    OpcodeDecoder decode = decoder->set->decoders[ptx->op];
    if (!decode || ptx->modifier_count >= MOST_MODIFIERS ||
        ptx->operand_count >= MOST_PTX_OPERANDS) {
        reject_unsupported(decoder);
        return;
    }
    if (ptx->guard)
        decode_guard(decoder, ptx);
    decode(decoder);

    // An unknown modifier may well change the operands, so it explains more than they do.
    if (decoder->has_failed && decoder->error->status == STATUS_INVALID &&
        has_modifier_left(decoder))
        decoder->has_failed = false;
    if (has_modifier_left(decoder) || !decoder->now.is_decoded)
        reject_unsupported(decoder);
    if (decoder->now.operands_used != (UINT64_C(1) << ptx->operand_count) - 1)
        reject_invalid(decoder, "%s has too many operands", ptx->mnemonic);
}
