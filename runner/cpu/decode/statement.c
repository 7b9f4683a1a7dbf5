#include "cpu/decode/statement.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cpu/opcodes.h"
#include "cpu/ops/memory/move.h"
#include "cpu/tools/taint.h"

typedef struct Opcode {
    const char *name;
    void (*decode)(Decoder *decoder);
} Opcode;

static const Opcode OPCODE_TABLE[] = {
#define X(name, decode) {name, decode},
    OPCODES(X)
#undef X
};

unsigned data_bits(PtxType type)
{
    return ptx_type_info(type)->bits;
}

bool is_pair_type(PtxType type)
{
    return ptx_type_info(type)->elements == 2;
}

PtxClass scalar_class(PtxType type)
{
    return is_pair_type(type) ? PTX_CLASS_NONE : ptx_type_info(type)->kind;
}

const char *decoder_opcode(const Decoder *decoder)
{
    return decoder->now.ptx->opcode;
}

unsigned decoder_target(const Decoder *decoder)
{
    return decoder->body->module->arch;
}

static Location statement_location(const Decoder *decoder)
{
    if (decoder->now.ptx)
        return ptx_instruction_location(decoder->body->module, decoder->now.ptx);
    return (Location){decoder->body->module->path, decoder->body->function->line, 0};
}

void reject_with_error(Decoder *decoder)
{
    decoder->has_failed = true;
    error_locate(decoder->error, statement_location(decoder));
}

static void reject(Decoder *decoder, Status status, const char *format, va_list arguments)
{
    if (decoder->has_failed)
        return;
    decoder->has_failed = true;
    char reason[512];
    vsnprintf(reason, sizeof reason, format, arguments);
    if (status == STATUS_UNAVAILABLE)
        error_set(decoder->error, status, statement_location(decoder),
                  "the CPU device does not support %s; %s needs a GPU", reason,
                  decoder->kernel->source_name);
    else
        error_set(decoder->error, status, statement_location(decoder), "%s", reason);
    if (decoder->now.ptx)
        error_append(
            decoder->error, "\n%.300s",
            ptx_span_text(decoder->body->module, decoder->now.ptx->span, &decoder->draft.arena));
}

void reject_invalid(Decoder *decoder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    reject(decoder, STATUS_INVALID, format, arguments);
    va_end(arguments);
}

void reject_lacking(Decoder *decoder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    reject(decoder, STATUS_UNAVAILABLE, format, arguments);
    va_end(arguments);
}

void reject_unsupported(Decoder *decoder)
{
    reject_lacking(decoder, "%s", decoder->now.ptx->mnemonic);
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
    // Without clusters, a cluster's shared memory is the block's own.
    static const PtxSpace SPACES[] = {PTX_GENERIC, PTX_GLOBAL, PTX_SHARED, PTX_SHARED,
                                      PTX_SHARED,  PTX_LOCAL,  PTX_CONST,  PTX_PARAM};
    return SPACES[1 + take_choice(decoder,
                                  "global shared shared::cta shared::cluster local const param")];
}

void add_operand(Decoder *decoder, DraftOperand operand)
{
    if (decoder->now.pending_count == MOST_OPERANDS)
        reject_invalid(decoder, "too many operands");
    else
        decoder->pending[decoder->now.pending_count++] = operand;
}

static DraftInstruction *append(Decoder *decoder, Handler handler, uint32_t mode,
                                const DraftOperand *operands, unsigned count)
{
    Draft *draft = &decoder->draft;
    DraftInstruction *instruction = LIST_ADD(&draft->arena, &draft->instructions);
    *instruction = (DraftInstruction){
        .run = handler,
        .mode = mode,
        .origin = decoder->now.origin,
        .guard = decoder->now.guard,
        .guard_negated = decoder->now.guard_negated,
        .segment = (uint32_t)draft->code->segments.count,
        .operand_count = count,
        .operands = count ? arena_copy(&draft->arena, operands, count * sizeof *operands) : NULL,
    };
    return instruction;
}

void emit_with(Decoder *decoder, Handler handler, uint32_t mode, const DraftOperand *operands,
               unsigned count)
{
    append(decoder, handler, mode, operands, count);
}

void set_dependence(Decoder *decoder, Dependence dependence)
{
    decoder->draft.instructions.items[decoder->draft.instructions.count - 1].dependence =
        dependence;
}

void emit_copy(Decoder *decoder, Register to, Register from)
{
    DraftOperand operands[] = {RESULT(to), SOURCE(from)};
    append(decoder, copy_handler(register_width(decoder, to)), 0, operands, 2)->is_copy = true;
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
    append(decoder, handler, mode, decoder->pending, decoder->now.pending_count);
    set_dependence(decoder, taint_dependence_of(decoder->now.ptx));
    finish_instruction(decoder);
}

Segment *end_segment(Decoder *decoder, Exit exit, Handler handler, uint32_t mode)
{
    Code *code = decoder->draft.code;
    append(decoder, handler, mode, decoder->pending, decoder->now.pending_count)->is_control = true;
    set_dependence(decoder, exit == EXIT_WARP_SYNC ? taint_dependence_of(decoder->now.ptx)
                                                   : DEPENDS_VISIBLY);
    decoder->now.pending_count = 0;
    Segment *segment = LIST_ADD(&code->arena, &code->segments);
    *segment = (Segment){
        .statements = decoder->statements, .exit = exit, .next = (uint32_t)code->segments.count};
    decoder->statements = 0;
    return segment;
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

static const Opcode *find_opcode(Decoder *decoder, const char *name)
{
    if (decoder->opcodes.count == 0) {
        for (size_t i = 0; i < COUNT_OF(OPCODE_TABLE); i++)
            map_put(&decoder->opcodes, &decoder->draft.arena, OPCODE_TABLE[i].name,
                    (void *)&OPCODE_TABLE[i]);
    }
    return map_get(&decoder->opcodes, name);
}

static bool has_modifier_left(const Decoder *decoder)
{
    return decoder->now.modifiers_taken != (UINT64_C(1) << decoder->now.ptx->modifier_count) - 1;
}

void statement_decode(Decoder *decoder, const PtxInstruction *ptx)
{
    statement_start(decoder, ptx);
    decoder->statements++;
    const Opcode *opcode = find_opcode(decoder, ptx->opcode);
    if (!opcode || ptx->modifier_count >= MOST_MODIFIERS ||
        ptx->operand_count >= MOST_PTX_OPERANDS) {
        reject_unsupported(decoder);
        return;
    }
    if (ptx->guard)
        decode_guard(decoder, ptx);
    opcode->decode(decoder);

    // An unknown modifier may well change the operands, so it explains more than they do.
    if (decoder->has_failed && decoder->error->status == STATUS_INVALID &&
        has_modifier_left(decoder))
        decoder->has_failed = false;
    if (has_modifier_left(decoder) || !decoder->now.is_decoded)
        reject_unsupported(decoder);
    if (decoder->now.operands_used != (UINT64_C(1) << ptx->operand_count) - 1)
        reject_invalid(decoder, "%s has too many operands", ptx->mnemonic);
}
