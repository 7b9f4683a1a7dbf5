// Jumps, the end of a thread, and the block's barriers.
#include "cpu/decode/statement.h"
#include "cpu/machine/findings.h"
#include "cpu/ops/opcodes.h"

static const PtxLabel *use_label(Decoder *decoder, const PtxOperand *operand, PtxLabelKind kind)
{
    if (operand && operand->kind == PTX_OPERAND_LABEL && operand->label->kind == kind)
        return operand->label;
    reject_invalid(decoder, "the target is not a label of this function");
    return NULL;
}

// The basic block's end makes the segment, since it knows where the labels have gone.
void decode_bra(Decoder *decoder)
{
    take_modifier(decoder, "uni");
    use_label(decoder, use_operand(decoder, 0), PTX_LABEL_CODE);
    decoder->now.jump = EXIT_BRANCH;
    decoder->now.is_decoded = true;
}

void decode_brx(Decoder *decoder)
{
    take_modifier(decoder, "uni");
    decoder->now.is_decoded = take_modifier(decoder, "idx");
    add_source(decoder, 0, PTX_U32);
    const PtxLabel *table = use_label(decoder, use_operand(decoder, 1), PTX_LABEL_BRANCH_TARGETS);
    for (uint32_t i = 0; table && i < table->target_count; i++)
        use_label(decoder, &table->targets[i], PTX_LABEL_CODE);
    decoder->now.jump = EXIT_SWITCH;
}

void decode_exit(Decoder *decoder)
{
    end_segment(decoder, EXIT_THREAD, NULL, 0);
    finish_instruction(decoder);
}

HANDLER(trap)
{
    Incident incident = {FAULT_TRAP, "trap", .is_fatal = true};
    const Grid *grid = warp->block->grid;
    if (grid->code->reads_workspace && !grid->launch->cooperative)
        incident.detail = "if the kernel synchronises the grid, it needs `cooperative = true`";
    report(warp, instruction, lowest_lane(lanes), &incident);
}

// trap and brkpt
void decode_trap(Decoder *decoder)
{
    emit(decoder, trap, 0);
}

// These give the result of bar.red, once the barrier has completed.

HANDLER(count_votes)
{
    FOR_EACH_LANE (lane, lanes)
        ((LaneU32 *)OPERAND(BARRIER_RESULT))[lane] = warp->block->completed.votes;
}

HANDLER(all_voted)
{
    const Barrier *barrier = &warp->block->completed;
    blend_predicate(OPERAND(BARRIER_RESULT), -(Lanes)(barrier->votes == barrier->voters), lanes);
}

HANDLER(any_voted)
{
    blend_predicate(OPERAND(BARRIER_RESULT), -(Lanes)(warp->block->completed.votes > 0), lanes);
}

// The barrier's number is operand `first`, and `last` is the last that can be its thread count.
static void add_barrier(Decoder *decoder, unsigned first, unsigned last)
{
    add_source(decoder, first, PTX_U32);
    if (last > first)
        add_source(decoder, first + 1, PTX_U32);
    else
        add_constant(decoder, 0, PTX_U32);
}

static void decode_reduction(Decoder *decoder)
{
    const Handler HANDLERS[] = {count_votes, all_voted, any_voted};
    int operation = take_choice(decoder, "popc and or");
    PtxType type = take_type(decoder);
    if (operation < 0 || type != (operation == 0 ? PTX_U32 : PTX_PRED))
        return;
    unsigned vote = MAX_OF(operand_count(decoder), 3) - 1;
    add_result(decoder, 0, type);
    add_barrier(decoder, 1, vote - 1);
    add_source(decoder, vote, PTX_PRED);
    end_segment(decoder, EXIT_BARRIER, HANDLERS[operation], BARRIER_WAITS);
    finish_instruction(decoder);
}

// bar and barrier
void decode_barrier(Decoder *decoder)
{
    enum { SYNC, ARRIVE, REDUCE };
    bool is_warp = take_modifier(decoder, "warp");
    take_modifier(decoder, "cta");
    take_modifier(decoder, "aligned");
    int action = take_choice(decoder, "sync arrive red");
    if (action == REDUCE) {
        decode_reduction(decoder);
        return;
    }
    if (action < 0 || (is_warp && action != SYNC))
        return;
    add_operand(decoder, NUMBER(0));
    if (is_warp) {
        add_operand(decoder, NUMBER(0));
        add_source(decoder, 0, PTX_B32);
        end_segment(decoder, EXIT_WARP_SYNC, NULL, 0);
    } else {
        add_barrier(decoder, 0, MAX_OF(operand_count(decoder), 1) - 1);
        add_constant(decoder, false, PTX_PRED);
        end_segment(decoder, EXIT_BARRIER, NULL,
                    action == SYNC ? BARRIER_WAITS : BARRIER_ONLY_ARRIVES);
    }
    finish_instruction(decoder);
}
