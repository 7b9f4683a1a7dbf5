// call, ret and alloca. Arguments and results travel in a row of 32-bit registers that all
// functions share, each value starting a word. So a call need not know what it calls, and a
// signature that does not match gives wrong values but touches nothing else.
#include "cpu/ops/control/call.h"

#include "cpu/decode/moves.h"
#include "cpu/machine/findings.h"
#include "cpu/machine/stack.h"
#include "cpu/ops/control/runtime.h"
#include "cpu/ops/memory/load.h"
#include "cpu/ops/opcodes.h"

enum { MOST_TRANSFER_WORDS = 1 << 17 };

// A pass over the values of one call or return.
typedef struct CallValues {
    Decoder *decoder;
    bool is_sending;
    uint32_t next_word;
} CallValues;

static Register transfer_word(Decoder *decoder, uint32_t index)
{
    Draft *draft = &decoder->draft;
    if (index >= MOST_TRANSFER_WORDS) {
        reject_lacking(decoder, "calls with more than %d bytes of arguments",
                       4 * MOST_TRANSFER_WORDS);
        index = 0;
    }
    while (decoder->transfer.count <= index) {
        Register word = draft_pinned_register(draft, WIDTH_WORD, NO_FUNCTION);
        *LIST_ADD(&draft->arena, &decoder->transfer) = word;
    }
    return decoder->transfer.items[index];
}

// Predicates travel as 0 or 1.
HANDLER(predicate_to_word)
{
    Lanes from = PREDICATE(1);
    SET_RESULT(LaneU32, from >> lane & 1);
}

HANDLER(word_to_predicate)
{
    const LaneU32 *from = OPERAND(1);
    SET_PREDICATE(from[lane] != 0);
}

static void pass_register(CallValues *passing, Register id)
{
    Decoder *decoder = passing->decoder;
    Width width = register_width(decoder, id);
    Register low = transfer_word(decoder, passing->next_word++);
    Register high = width == WIDTH_PAIR ? transfer_word(decoder, passing->next_word++) : 0;
    if (width == WIDTH_PREDICATE && passing->is_sending) {
        EMIT_WITH(decoder, predicate_to_word, 0, RESULT(low), SOURCE(id));
    } else if (width == WIDTH_PREDICATE) {
        EMIT_WITH(decoder, word_to_predicate, 0, RESULT(id), SOURCE(low));
    } else if (width == WIDTH_WORD) {
        emit_copy(decoder, passing->is_sending ? low : id, passing->is_sending ? id : low);
    } else if (passing->is_sending) {
        emit_field(decoder, low, id, 0);
        emit_field(decoder, high, id, 32);
    } else {
        emit_pairing(decoder, id, low, high);
    }
}

static void pass_named_register(CallValues *passing, const PtxRegister *named)
{
    Register first = named_register(passing->decoder, named);
    unsigned count = named->lanes * (named->type == PTX_B128 ? 2 : 1);
    for (unsigned i = 0; i < count; i++)
        pass_register(passing, first + i);
}

static void pass_variable(CallValues *passing, const PtxVariable *variable)
{
    Decoder *decoder = passing->decoder;
    const Home *home = variable->space == PTX_PARAM ? home_of(decoder, variable) : NULL;
    if (!home) {
        reject_lacking(decoder, "passing %s to or from a function", variable->name);
        return;
    }
    for (uint32_t offset = 0; offset < variable->size && !decoder->has_failed; offset += 4) {
        if (home->kind == HOME_WORDS) {
            pass_register(passing, home->first_word + offset / 4);
            continue;
        }
        Register word = transfer_word(decoder, passing->next_word++);
        emit_frame_word(decoder, home->offset + offset,
                        passing->is_sending ? RESULT(word) : SOURCE(word));
    }
}

// The current function's own parameters or results.
static void pass_declared(Decoder *decoder, const PtxParams *declared, bool is_sending)
{
    CallValues passing = {decoder, is_sending, 0};
    for (size_t i = 0; i < declared->count && !decoder->has_failed; i++) {
        const PtxVariable *variable = &declared->items[i];
        const Home *home = home_of(decoder, variable);
        if (home && home->kind == HOME_REGISTER)
            pass_named_register(&passing, home->named);
        else
            pass_variable(&passing, variable);
    }
}

void receive_arguments(Decoder *decoder)
{
    pass_declared(decoder, &decoder->current->function->params, false);
}

void emit_return(Decoder *decoder)
{
    if (decoder->current->function->is_entry) {
        end_segment(decoder, EXIT_THREAD, NULL, 0);
        return;
    }
    pass_declared(decoder, &decoder->current->function->results, true);
    end_segment(decoder, EXIT_RETURN, NULL, 0)->target = decoder->current->index;
}

void decode_ret(Decoder *decoder)
{
    take_modifier(decoder, "uni");
    emit_return(decoder);
    finish_instruction(decoder);
}

static PtxType declared_type(const PtxVariable *declared)
{
    switch (declared->type) {
    case PTX_PRED:
        return PTX_PRED;
    case PTX_F32:
        return PTX_F32;
    case PTX_F64:
        return PTX_F64;
    default:
        return declared->size > 4 ? PTX_B64 : PTX_B32;
    }
}

// One side of a call. `list` may be NULL, and so may `declared` where no signature is known.
static void pass_list(Decoder *decoder, const PtxOperand *list, const PtxParams *declared,
                      bool is_sending)
{
    uint32_t count = list ? list->count : 0;
    if (declared && count != declared->count && (is_sending || count > 0)) {
        reject_invalid(decoder, "the call has %u %s%s, and the function %zu", count,
                       is_sending ? "argument" : "result", plural(count), declared->count);
        return;
    }
    CallValues passing = {decoder, is_sending, 0};
    for (uint32_t i = 0; i < count; i++) {
        const PtxOperand *value = &list->items[i];
        PtxType type = declared ? declared_type(&declared->items[i]) : PTX_B32;
        if (value->kind == PTX_OPERAND_VARIABLE && value->variable->space == PTX_PARAM)
            pass_variable(&passing, value->variable);
        else if (value->kind == PTX_OPERAND_REGISTER && !value->selector && !value->negated)
            pass_named_register(&passing, value->reg);
        else
            pass_register(&passing, is_sending ? source_register(decoder, value, type)
                                               : result_register(decoder, value, type));
    }
}

static void emit_runtime_call(Decoder *decoder, const PtxFunction *function)
{
    const RuntimeFunction *supplied = runtime_find(function->name);
    if (!supplied) {
        reject_lacking(decoder, "calls of %s", function->name);
        return;
    }
    decoder->draft.code->uses_heap |= supplied->uses_heap;
    for (unsigned i = 0; i < supplied->words; i++)
        add_operand(decoder, (DraftOperand){transfer_word(decoder, i), ROLE_BOTH});
    emit(decoder, supplied->run, 0);
}

static void emit_call(Decoder *decoder, const PtxOperand *target)
{
    const PtxFunction *function = target->kind == PTX_OPERAND_FUNCTION ? target->function : NULL;
    if (!function) {
        add_operand(decoder, SOURCE(source_register(decoder, target, PTX_B64)));
        end_segment(decoder, EXIT_CALL_POINTER, NULL, 0);
    } else if (callee_of(decoder, function)) {
        end_segment(decoder, EXIT_CALL, NULL, 0)->target = callee_of(decoder, function)->index;
    } else {
        emit_runtime_call(decoder, function);
        return;
    }
    decoder->draft.code->stack_grows = true;
}

// The operand at `*index` if it is a list in parentheses, stepping past it.
static const PtxOperand *use_list(Decoder *decoder, unsigned *index)
{
    if (*index >= operand_count(decoder) ||
        decoder->now.ptx->operands[*index].kind != PTX_OPERAND_LIST)
        return NULL;
    return use_operand(decoder, (*index)++);
}

static const PtxFunction *signature_of(const PtxOperand *target, const PtxOperand *prototype)
{
    if (target->kind == PTX_OPERAND_FUNCTION)
        return target->function;
    return prototype && prototype->kind == PTX_OPERAND_LABEL ? prototype->label->prototype : NULL;
}

// call (results), target, (arguments), prototype
void decode_call(Decoder *decoder)
{
    take_modifier(decoder, "uni");
    unsigned index = 0;
    const PtxOperand *results = use_list(decoder, &index);
    const PtxOperand *target = use_operand(decoder, index++);
    const PtxOperand *arguments = use_list(decoder, &index);
    if (!target)
        return;
    const PtxFunction *signature =
        signature_of(target, index < operand_count(decoder) ? use_operand(decoder, index) : NULL);
    pass_list(decoder, arguments, signature ? &signature->params : NULL, true);
    emit_call(decoder, target);
    pass_list(decoder, results, signature ? &signature->results : NULL, false);
    finish_instruction(decoder);
}

// The stack. For these the mode is the width of the operands.

HANDLER(allocate_on_stack)
{
    FOR_EACH_LANE (lane, lanes) {
        uint64_t size = lane_value(OPERAND(1), instruction->mode, lane);
        set_lane_value(OPERAND(0), instruction->mode, lane,
                       stack_push(warp, instruction, lane, size, instruction->operands[2]));
    }
}

HANDLER(save_stack)
{
    FOR_EACH_LANE (lane, lanes)
        set_lane_value(OPERAND(0), instruction->mode, lane, STACK_BASE + warp->stack_top[lane]);
}

HANDLER(restore_stack)
{
    FOR_EACH_LANE (lane, lanes) {
        uint64_t top = lane_value(OPERAND(0), instruction->mode, lane) - STACK_BASE;
        if (top <= warp->stack_top[lane])
            warp->stack_top[lane] = (uint32_t)top;
        else
            report_misuse(warp, instruction, lane, "invalid stack pointer",
                          "stackrestore needs a value from an earlier stacksave");
    }
}

static PtxType take_pointer_type(Decoder *decoder)
{
    PtxType type = take_type(decoder);
    decoder->draft.code->stack_grows = true;
    return type == PTX_U32 || type == PTX_U64 ? type : PTX_NO_TYPE;
}

void decode_alloca(Decoder *decoder)
{
    enum { LARGEST_ALIGNMENT = 1 << 23 };
    PtxType type = take_pointer_type(decoder);
    uint64_t alignment = 8;
    operand_literal(decoder, 2, &alignment);
    if (alignment == 0 || alignment > LARGEST_ALIGNMENT || alignment & (alignment - 1))
        reject_invalid(decoder, "the alignment must be a power of two, up to 2^23");
    add_result(decoder, 0, type);
    add_source(decoder, 1, type);
    add_operand(decoder, NUMBER(MAX_OF(alignment, 8)));
    emit(decoder, allocate_on_stack, data_width(type));
}

void decode_stacksave(Decoder *decoder)
{
    PtxType type = take_pointer_type(decoder);
    add_result(decoder, 0, type);
    emit(decoder, save_stack, data_width(type));
}

void decode_stackrestore(Decoder *decoder)
{
    PtxType type = take_pointer_type(decoder);
    add_source(decoder, 0, type);
    emit(decoder, restore_stack, data_width(type));
}
