#include "cpu/tools/unwritten/taint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cpu/machine/findings.h"
#include "cpu/machine/warp.h"

// A load, and where it last read unwritten memory; or a shfl that has read from outside its mask.
typedef struct Suspect {
    Access access; // of no size for a shfl
    Lanes lanes;
    Place places[WARP_SIZE];
} Suspect;

// The state of a register. Of several suspects it keeps one.
typedef struct Mark {
    Lanes lanes;
    uint32_t origin; // of the suspect
} Mark;

struct Taint {
    Arena arena;
    Warp *warp;
    Mark *marks;                  // by slot, in words
    Suspect **suspects;           // by origin
    Lanes loaded[LONGEST_VECTOR]; // by the instruction under way, for each of its results
    Mark stored;                  // likewise
    Mark computed;                // likewise
};

Taint *taint_create(Warp *warp)
{
    const Code *code = warp->block->grid->code;
    Taint *taint = memory_alloc(1, sizeof *taint);
    taint->warp = warp;
    taint->marks = ARENA_ARRAY(&taint->arena, Mark, code->warp_size / 4);
    taint->suspects = ARENA_ARRAY(&taint->arena, Suspect *, code->origins.count);
    return taint;
}

void taint_free(Taint *taint)
{
    if (taint)
        arena_free(&taint->arena);
    free(taint);
}

static const Dataflow *dataflow_of(const Warp *warp, const Instruction *instruction)
{
    const Code *code = warp->block->grid->code;
    return &code->dataflows[instruction - code->instructions];
}

static Suspect *suspect_of(Taint *taint, const Access *access)
{
    Suspect **suspect = &taint->suspects[access->instruction->origin->index];
    if (!*suspect)
        *suspect = ARENA_NEW(&taint->arena, Suspect);
    (*suspect)->access = *access;
    return *suspect;
}

static void add_suspect(Taint *taint, const Access *access, unsigned lane, const Place *place)
{
    Suspect *suspect = suspect_of(taint, access);
    suspect->lanes |= 1U << lane;
    suspect->places[lane] = *place;
}

// How many registers the instruction loads; 0 if it is not a load.
static unsigned element_count(const Access *access)
{
    const Dataflow *flow = dataflow_of(access->warp, access->instruction);
    return flow->dependence == DEPENDS_ON_MEMORY ? (unsigned)__builtin_popcountll(flow->results)
                                                 : 0;
}

bool taint_note_read(Taint *taint, const Access *access, unsigned lane, const Place *place)
{
    unsigned count = element_count(access);
    if (count == 0)
        return false;
    add_suspect(taint, access, lane, place);
    for (unsigned i = 0; i < count; i++)
        taint->loaded[i] |= 1U << lane;
    return true;
}

void taint_note_elements(Taint *taint, const Access *access, unsigned lane, const Place *place)
{
    unsigned count = element_count(access);
    // Narrower ones are mostly a struct's padding, which compilers copy as vectors of bytes.
    if (count < 2 || access->size / count < 4)
        return;
    Access element = *access;
    element.size /= count;
    for (unsigned i = count; i-- > 0;) {
        Place part = *place;
        part.address += (uint64_t)i * element.size;
        part.offset += (uint64_t)i * element.size;
        if (memchr(part.window->unwritten + part.offset, 0, element.size))
            continue;
        add_suspect(taint, &element, lane, &part);
        taint->loaded[i] |= 1U << lane;
    }
}

static void describe_use(const Origin *user, const char *cause, char *text, size_t size)
{
    const PtxInstruction *statement = user->statement;
    Location source = statement ? ptx_source_location(user->module, statement->loc) : NOWHERE;
    if (source.file && source.line > 0)
        snprintf(text, size, "%s, and %.100s:%u (line %u of the PTX) uses the value", cause,
                 path_name(source.file), source.line, statement->line);
    else
        snprintf(text, size, "%s, and line %u uses the value", cause,
                 statement ? statement->line : 0);
}

static void report_use(Taint *taint, const Instruction *user, Mark mark)
{
    if (!mark.lanes)
        return;
    const Suspect *suspect = taint->suspects[mark.origin];
    bool is_load = suspect->access.size > 0;
    char detail[256];
    describe_use(user->origin,
                 is_load ? "nothing has written there"
                         : "it reads from a lane that is not in its mask",
                 detail, sizeof detail);
    FOR_EACH_LANE (lane, mark.lanes) {
        unsigned reader = suspect->lanes >> lane & 1 ? lane : lowest_lane(suspect->lanes);
        Incident incident = {is_load ? FAULT_UNINITIALIZED : FAULT_OTHER,
                             is_load ? "read of uninitialized memory" : "wrong mask", detail,
                             .is_past = true};
        if (is_load)
            access_report(&suspect->access, reader, &suspect->places[reader], &incident);
        else
            report(taint->warp, suspect->access.instruction, reader, &incident);
    }
}

Lanes taint_stored(const Taint *taint)
{
    return taint ? taint->stored.lanes : 0;
}

void taint_report_store(Taint *taint, const Access *access, unsigned lane)
{
    report_use(taint, access->instruction, (Mark){1U << lane, taint->stored.origin});
}

static Mark *mark_at(Taint *taint, const void *operand)
{
    return &taint->marks[((const char *)operand - (const char *)taint->warp) / 4];
}

static Mark *operand_mark(Taint *taint, const Instruction *instruction, unsigned operand)
{
    return mark_at(taint, operand_at(taint->warp, instruction, operand));
}

static Mark within(Mark mark, Lanes lanes)
{
    return (Mark){mark.lanes & lanes, mark.origin};
}

static Mark either(Mark a, Mark b)
{
    return (Mark){a.lanes | b.lanes, a.lanes ? a.origin : b.origin};
}

// Over the operands whose bits are set: the lanes marked in any of them, or in every one.
static Mark combine(Taint *taint, const Instruction *instruction, uint64_t operands, bool in_every)
{
    Mark all = {in_every && operands ? ALL_LANES : 0, 0};
    for (; operands; operands &= operands - 1) {
        Mark mark = *operand_mark(taint, instruction, (unsigned)__builtin_ctzll(operands));
        all = in_every ? within(mark, all.lanes) : either(all, mark);
    }
    return all;
}

static void set_mark(Mark *to, Mark mark, Lanes lanes)
{
    *to = either(within(mark, lanes), within(*to, ~lanes));
}

static void mark_results(Taint *taint, const Instruction *instruction, uint64_t results, Mark mark,
                         Lanes lanes)
{
    for (; results; results &= results - 1)
        set_mark(operand_mark(taint, instruction, (unsigned)__builtin_ctzll(results)), mark, lanes);
}

static void mark_loaded(Taint *taint, const Instruction *instruction, uint64_t results, Lanes lanes)
{
    for (Lanes *loaded = taint->loaded; results; results &= results - 1, *loaded++ = 0)
        mark_results(taint, instruction, results & -results,
                     (Mark){*loaded, instruction->origin->index}, lanes);
}

static Mark select_mark(Taint *taint, const Instruction *instruction)
{
    Lanes chosen = *(const LaneU32 *)operand_at(taint->warp, instruction, 3);
    return either(*operand_mark(taint, instruction, 3),
                  either(within(*operand_mark(taint, instruction, 1), chosen),
                         within(*operand_mark(taint, instruction, 2), ~chosen)));
}

// Before the instruction runs: reports the uses that it makes, and gives the mark of its results.
static Mark follow(Taint *taint, const Instruction *instruction, const Dataflow *flow, Lanes lanes)
{
    enum { ADDRESS = 1 << 1 };
    switch (flow->dependence) {
    case DEPENDS_ON_ALL:
    case DEPENDS_ON_SOME:
        return combine(taint, instruction, flow->sources, flow->dependence == DEPENDS_ON_SOME);
    case DEPENDS_ON_ONE:
        return select_mark(taint, instruction);
    case DEPENDS_ON_MEMORY:
        report_use(taint, instruction, within(combine(taint, instruction, ADDRESS, false), lanes));
        taint->stored =
            within(combine(taint, instruction, flow->sources & ~(uint64_t)ADDRESS, true), lanes);
        return (Mark){0};
    default:
        report_use(taint, instruction,
                   within(combine(taint, instruction, flow->sources, false), lanes));
        return (Mark){0};
    }
}

static void check_guard(Taint *taint, const Instruction *instruction, Lanes lanes)
{
    report_use(taint, instruction,
               within(*mark_at(taint, slot_at(taint->warp, instruction->guard)), lanes));
}

void taint_before_instruction(Taint *taint, const Instruction *instruction, Lanes lanes,
                              Lanes executing)
{
    const Dataflow *flow = dataflow_of(taint->warp, instruction);
    if (flow->dependence >= DEPENDS_ON_MEMORY)
        check_guard(taint, instruction, lanes);
    if (executing)
        taint->computed = follow(taint, instruction, flow, executing);
}

void taint_after_instruction(Taint *taint, const Instruction *instruction, Lanes executing)
{
    const Dataflow *flow = dataflow_of(taint->warp, instruction);
    if (flow->dependence == DEPENDS_ON_MEMORY)
        mark_loaded(taint, instruction, flow->results, executing);
    else
        mark_results(taint, instruction, flow->results, taint->computed, executing);
    taint->stored.lanes = 0;
}

void taint_before_control(Taint *taint, const Segment *segment, Lanes lanes)
{
    const Instruction *control = &segment->control;
    check_guard(taint, control, lanes);
    if (segment->dataflow.dependence == DEPENDS_ON_LANES)
        return;
    lanes = warp_guarded(taint->warp, control, lanes);
    mark_results(taint, control, segment->dataflow.results,
                 follow(taint, control, &segment->dataflow, lanes), lanes);
}

void taint_shuffle(Taint *taint, const Instruction *instruction, Lanes lanes,
                   const int32_t *sources, Lanes strays)
{
    if (strays)
        suspect_of(taint, &(Access){taint->warp, instruction, .size = 0})->lanes |= strays;
    Mark from = *operand_mark(taint, instruction, SYNC_VALUE), to = {0, from.origin};
    FOR_EACH_LANE (lane, lanes)
        to.lanes |= (from.lanes >> sources[lane] & 1) << lane;
    to = either(within(to, ~strays), (Mark){strays, instruction->origin->index});
    set_mark(operand_mark(taint, instruction, SYNC_RESULT), to, lanes);
    set_mark(operand_mark(taint, instruction, SYNC_PREDICATE), (Mark){0}, lanes);
}

void taint_forget(Taint *taint, const Function *function, Lanes lanes)
{
    for (Width width = 0; width < WIDTH_COUNT; width++) {
        SlotRange range = function->registers[width];
        for (uint32_t i = 0; i < range.count; i++)
            mark_at(taint, slot_at(taint->warp, range.first + i * width_bytes(width)))->lanes &=
                ~lanes;
    }
}
