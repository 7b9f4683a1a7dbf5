// Finds the functions, orders the blocks of each, decodes them statement by statement, and lays out
// the registers.
#include "cpu/decode/kernel.h"

#include <stdlib.h>

#include "cpu/decode/flow.h"
#include "cpu/decode/statement.h"
#include "ptx/verify/verify.h"

// Where a basic block has ended up.
typedef struct SegmentRange {
    uint32_t first;
    uint32_t last;
} SegmentRange;

static void decode_block(Decoder *decoder, const BasicBlock *block)
{
    for (uint32_t i = block->first; i < block->end && !decoder->has_failed; i++)
        statement_decode(decoder, &decoder->body->instructions.items[i]);
    if (block->end > block->first && decoder->now.jump != EXIT_JUMP) {
        end_segment(decoder, decoder->now.jump, NULL, 0);
        return;
    }
    decoder->now.guard = ALWAYS;
    decoder->now.guard_negated = false;
    if (block->successors[0] != NO_BLOCK)
        end_segment(decoder, EXIT_JUMP, NULL, 0);
    else if (block->end > block->first) // after an unconditional ret, exit or trap
        end_segment(decoder, EXIT_THREAD, NULL, 0);
    else // the end of the body
        decoder->set->leave_function(decoder);
}

static void link_block(Code *code, const BasicBlock *block, const SegmentRange *ranges,
                       Segment *last)
{
    if (block->successors[0] != NO_BLOCK)
        last->next = ranges[block->successors[0]].first;
    if (last->exit == EXIT_BRANCH)
        last->target = ranges[block->successors[1]].first;
    if (last->exit != EXIT_SWITCH)
        return;
    last->target_count = block->successor_count - 1;
    uint32_t *targets = ARENA_ARRAY(&code->arena, uint32_t, last->target_count);
    for (uint32_t i = 0; i < last->target_count; i++)
        targets[i] = ranges[block->successors[i + 1]].first;
    last->targets = targets;
}

static bool decode_blocks(Decoder *decoder, const Flow *flow, Arena *scratch)
{
    Code *code = decoder->draft.code;
    SegmentRange *ranges = ARENA_ARRAY(scratch, SegmentRange, flow->count);
    for (uint32_t i = 0; i < flow->count && !decoder->has_failed; i++) {
        ranges[i].first = (uint32_t)code->segments.count;
        decode_block(decoder, &flow->blocks[i]);
        ranges[i].last = (uint32_t)code->segments.count - 1;
    }
    for (uint32_t i = 0; i < flow->count && !decoder->has_failed; i++)
        link_block(code, &flow->blocks[i], ranges, &code->segments.items[ranges[i].last]);
    return !decoder->has_failed;
}

static void start_function(Decoder *decoder, const ReachedFunction *callee, const PtxBody *body)
{
    Draft *draft = &decoder->draft;
    decoder->current = callee;
    decoder->body = body;
    decoder->registers = ARENA_ARRAY(&draft->arena, Register, body->registers.count);
    decoder->read_registers = NULL;
    statement_start(decoder, NULL);
    assign_homes(decoder);
    Function *function = &draft->code->functions.items[callee->index];
    function->entry = (uint32_t)draft->code->segments.count;
    if (callee->function->is_entry || decoder->has_failed)
        return;
    draft->functions[callee->index] = (FunctionRegisters){
        .inside = draft_pinned_register(draft, WIDTH_PREDICATE, NO_FUNCTION),
        .return_to = draft_pinned_register(draft, WIDTH_WORD, callee->index),
        .frame = draft_pinned_register(draft, WIDTH_WORD, callee->index),
        .caller_top = draft_pinned_register(draft, WIDTH_WORD, callee->index),
    };
    decoder->set->enter_function(decoder);
    // The first block may be the head of a loop.
    end_segment(decoder, EXIT_JUMP, NULL, 0);
}

static bool decode_function(Decoder *decoder, const ReachedFunction *callee)
{
    Code *code = decoder->draft.code;
    PtxBody *body = ARENA_NEW(&code->arena, PtxBody);
    *LIST_ADD(&code->arena, &code->bodies) = body;
    if (!ptx_parse_known_body(callee->file->ptx, callee->function, body, decoder->error))
        return false;
    decoder->set->rewrite(body);
    start_function(decoder, callee, body);
    Arena scratch = {0};
    Flow flow;
    bool ok = !decoder->has_failed && flow_order(body, &scratch, &flow, decoder->error) &&
              decode_blocks(decoder, &flow, &scratch);
    // The PTX has been verified, so whatever the decoder objects to is a form that it lacks.
    if (!ok && decoder->error->status == STATUS_INVALID) {
        decoder->error->status = STATUS_UNAVAILABLE;
        error_prepend(decoder->error, "the CPU device cannot run this, though ptxas takes it: ");
    }
    arena_free(&scratch);
    return ok;
}

static bool decode_functions(Decoder *decoder)
{
    Draft *draft = &decoder->draft;
    const ReachedFunction *const *callees = find_callees(decoder);
    size_t count = draft->code->functions.count;
    draft->functions = ARENA_ARRAY(&draft->arena, FunctionRegisters, count);
    for (size_t i = 0; i < count; i++) {
        if (!decode_function(decoder, callees[i]))
            return false;
        const Function *function = &draft->code->functions.items[i];
        draft->code->frames_size += function->frame_size + function->frame_alignment - 1;
    }
    return true;
}

bool code_decode(const InstructionSet *set, Image *image, const Kernel *kernel, Code *code,
                 Error *error)
{
    if (!kernel->function || !kernel->function->has_body)
        return UNAVAILABLE(error, ((Location){.file = kernel->file->path}),
                           "the CPU device runs PTX, and %s is machine code; give it the .ptx or "
                           ".cu file, or use a GPU",
                           kernel->source_name);
    Decoder decoder = {.set = set, .image = image, .kernel = kernel, .error = error};
    draft_start(&decoder.draft, code);
    bool ok = decode_functions(&decoder) && draft_finish(&decoder.draft, error);
    arena_free(&decoder.draft.arena);
    return ok;
}

void code_free(Code *code)
{
    for (size_t i = 0; i < code->bodies.count; i++)
        ptx_body_free(code->bodies.items[i]);
    arena_free(&code->arena);
    *code = (Code){0};
}
