// The bottom of the decoder: failing, making registers, and appending instructions to the draft.
#include <stdarg.h>
#include <stdio.h>

#include "cpu/decode/statement.h"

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

Width data_width(PtxType type)
{
    return type == PTX_PRED ? WIDTH_PREDICATE : data_bits(type) > 32 ? WIDTH_PAIR : WIDTH_WORD;
}

Width register_width(const Decoder *decoder, Register id)
{
    return decoder->draft.registers.items[id].width;
}

Register new_register(Decoder *decoder, Width width)
{
    return draft_register(&decoder->draft, width, decoder->current->index);
}

Register constant_register(Decoder *decoder, uint64_t bits, Width width)
{
    uint64_t value = width == WIDTH_PAIR ? bits : width == WIDTH_WORD ? (uint32_t)bits : bits != 0;
    return draft_preset(&decoder->draft, (Preset){.value = value, .width = width});
}

void emit_with(Decoder *decoder, Handler handler, uint32_t mode, const DraftOperand *operands,
               unsigned count)
{
    Draft *draft = &decoder->draft;
    *LIST_ADD(&draft->arena, &draft->instructions) = (DraftInstruction){
        .run = handler,
        .mode = mode,
        .origin = decoder->now.origin,
        .guard = decoder->now.guard,
        .guard_negated = decoder->now.guard_negated,
        .segment = (uint32_t)draft->code->segments.count,
        .operand_count = count,
        .operands = count ? arena_copy(&draft->arena, operands, count * sizeof *operands) : NULL,
    };
}

DraftInstruction *last_instruction(Decoder *decoder)
{
    return &decoder->draft.instructions.items[decoder->draft.instructions.count - 1];
}

void set_dependence(Decoder *decoder, Dependence dependence)
{
    last_instruction(decoder)->dependence = dependence;
}

void add_operand(Decoder *decoder, DraftOperand operand)
{
    if (decoder->now.pending_count == MOST_OPERANDS)
        reject_invalid(decoder, "too many operands");
    else
        decoder->pending[decoder->now.pending_count++] = operand;
}
