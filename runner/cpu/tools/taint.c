#include "cpu/tools/taint.h"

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

typedef struct Taint {
    Arena arena;
    Mark *marks;                  // by slot, in words
    Suspect **suspects;           // by origin
    Lanes loaded[LONGEST_VECTOR]; // by the instruction under way, for each of its results
    Mark stored;                  // likewise
} Taint;

Dependence taint_dependence_of(const PtxInstruction *statement)
{
    static const struct {
        const char *opcode;
        Dependence dependence;
    } TABLE[] = {
        {"and", DEPENDS_ON_SOME},  {"or", DEPENDS_ON_SOME},    {"lop3", DEPENDS_ON_SOME},
        {"bfi", DEPENDS_ON_SOME},  {"prmt", DEPENDS_ON_SOME},  {"shf", DEPENDS_ON_SOME},
        {"slct", DEPENDS_ON_SOME}, {"mma", DEPENDS_ON_SOME},   {"wmma", DEPENDS_ON_SOME},
        {"selp", DEPENDS_ON_ONE},  {"atom", DEPENDS_VISIBLY},  {"red", DEPENDS_VISIBLY},
        {"call", DEPENDS_VISIBLY}, {"shfl", DEPENDS_ON_LANES},
    };
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        if (string_equals(statement->opcode, TABLE[i].opcode))
            return TABLE[i].dependence;
    }
    bool combines = ptx_has_modifier(statement, "and") || ptx_has_modifier(statement, "or");
    return combines ? DEPENDS_ON_SOME : DEPENDS_ON_ALL;
}

void taint_free(Warp *warp)
{
    if (!warp->taint)
        return;
    arena_free(&warp->taint->arena);
    free(warp->taint);
    warp->taint = NULL;
}

static Taint *taint_of(Warp *warp)
{
    if (!warp->taint) {
        const Code *code = warp->block->grid->code;
        Taint *taint = warp->taint = memory_alloc(1, sizeof *taint);
        taint->marks = ARENA_ARRAY(&taint->arena, Mark, code->warp_size / 4);
        taint->suspects = ARENA_ARRAY(&taint->arena, Suspect *, code->origins.count);
    }
    return warp->taint;
}

static const Dataflow *dataflow_of(const Warp *warp, const Instruction *instruction)
{
    const Code *code = warp->block->grid->code;
    return &code->dataflows[instruction - code->instructions];
}

static Suspect *suspect_of(const Access *access)
{
    Taint *taint = taint_of(access->warp);
    Suspect **suspect = &taint->suspects[access->instruction->origin->index];
    if (!*suspect)
        *suspect = ARENA_NEW(&taint->arena, Suspect);
    (*suspect)->access = *access;
    return *suspect;
}

static void add_suspect(const Access *access, unsigned lane, const Place *place)
{
    Suspect *suspect = suspect_of(access);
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

bool taint_note_read(const Access *access, unsigned lane, const Place *place)
{
    unsigned count = element_count(access);
    if (count == 0)
        return false;
    add_suspect(access, lane, place);
    for (unsigned i = 0; i < count; i++)
        access->warp->taint->loaded[i] |= 1U << lane;
    return true;
}

void taint_note_elements(const Access *access, unsigned lane, const Place *place)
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
        add_suspect(&element, lane, &part);
        access->warp->taint->loaded[i] |= 1U << lane;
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

static void report_use(Warp *warp, const Instruction *user, Mark mark)
{
    if (!mark.lanes)
        return;
    const Suspect *suspect = warp->taint->suspects[mark.origin];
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
            report(warp, suspect->access.instruction, reader, &incident);
    }
}

Lanes taint_stored(const Warp *warp)
{
    return warp->taint ? warp->taint->stored.lanes : 0;
}

void taint_report_store(const Access *access, unsigned lane)
{
    report_use(access->warp, access->instruction,
               (Mark){1U << lane, access->warp->taint->stored.origin});
}

static Mark *mark_at(Warp *warp, const void *operand)
{
    return &warp->taint->marks[((const char *)operand - (const char *)warp) / 4];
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
static Mark combine(Warp *warp, const Instruction *instruction, uint64_t operands, bool in_every)
{
    Mark all = {in_every && operands ? ALL_LANES : 0, 0};
    for (; operands; operands &= operands - 1) {
        Mark mark = *mark_at(warp, OPERAND((unsigned)__builtin_ctzll(operands)));
        all = in_every ? within(mark, all.lanes) : either(all, mark);
    }
    return all;
}

static void set_mark(Mark *to, Mark mark, Lanes lanes)
{
    *to = either(within(mark, lanes), within(*to, ~lanes));
}

static void mark_results(Warp *warp, const Instruction *instruction, uint64_t results, Mark mark,
                         Lanes lanes)
{
    for (; results; results &= results - 1)
        set_mark(mark_at(warp, OPERAND((unsigned)__builtin_ctzll(results))), mark, lanes);
}

static void mark_loaded(Warp *warp, const Instruction *instruction, uint64_t results, Lanes lanes)
{
    for (Lanes *loaded = warp->taint->loaded; results; results &= results - 1, *loaded++ = 0)
        mark_results(warp, instruction, results & -results,
                     (Mark){*loaded, instruction->origin->index}, lanes);
}

static Mark select_mark(Warp *warp, const Instruction *instruction)
{
    Lanes chosen = PREDICATE(3);
    return either(*mark_at(warp, OPERAND(3)), either(within(*mark_at(warp, OPERAND(1)), chosen),
                                                     within(*mark_at(warp, OPERAND(2)), ~chosen)));
}

// Before the instruction runs: reports the uses that it makes, and gives the mark of its results.
static Mark follow(Warp *warp, const Instruction *instruction, const Dataflow *flow, Lanes lanes)
{
    enum { ADDRESS = 1 << 1 };
    switch (flow->dependence) {
    case DEPENDS_ON_ALL:
    case DEPENDS_ON_SOME:
        return combine(warp, instruction, flow->sources, flow->dependence == DEPENDS_ON_SOME);
    case DEPENDS_ON_ONE:
        return select_mark(warp, instruction);
    case DEPENDS_ON_MEMORY:
        report_use(warp, instruction, within(combine(warp, instruction, ADDRESS, false), lanes));
        warp->taint->stored =
            within(combine(warp, instruction, flow->sources & ~(uint64_t)ADDRESS, true), lanes);
        return (Mark){0};
    default:
        report_use(warp, instruction,
                   within(combine(warp, instruction, flow->sources, false), lanes));
        return (Mark){0};
    }
}

static void run_instruction(Warp *warp, const Instruction *instruction, Lanes lanes)
{
    const Dataflow *flow = dataflow_of(warp, instruction);
    Mark mark = warp->taint ? follow(warp, instruction, flow, lanes) : (Mark){0};
    instruction->run(warp, instruction, lanes);
    Taint *taint = warp->taint;
    if (!taint)
        return;
    if (flow->dependence == DEPENDS_ON_MEMORY)
        mark_loaded(warp, instruction, flow->results, lanes);
    else
        mark_results(warp, instruction, flow->results, mark, lanes);
    taint->stored.lanes = 0;
}

static void check_guard(Warp *warp, const Instruction *instruction, Lanes lanes)
{
    if (warp->taint)
        report_use(warp, instruction,
                   within(*mark_at(warp, slot_at(warp, instruction->guard)), lanes));
}

void taint_run_segment(Warp *warp, const Segment *segment, Lanes lanes)
{
    for (const Instruction *at = segment->first; at != segment->end; at++) {
        if (warp->taint && dataflow_of(warp, at)->dependence >= DEPENDS_ON_MEMORY)
            check_guard(warp, at, lanes);
        Lanes executing = warp_guarded(warp, at, lanes);
        if (executing)
            run_instruction(warp, at, executing);
    }
    const Instruction *control = &segment->control;
    check_guard(warp, control, lanes);
    if (!warp->taint || segment->dataflow.dependence == DEPENDS_ON_LANES)
        return;
    lanes = warp_guarded(warp, control, lanes);
    mark_results(warp, control, segment->dataflow.results,
                 follow(warp, control, &segment->dataflow, lanes), lanes);
}

void taint_shuffle(Warp *warp, const Instruction *instruction, Lanes lanes, const int32_t *sources,
                   Lanes strays)
{
    if (strays)
        suspect_of(&(Access){warp, instruction, .size = 0})->lanes |= strays;
    Mark from = *mark_at(warp, OPERAND(SYNC_VALUE)), to = {0, from.origin};
    FOR_EACH_LANE (lane, lanes)
        to.lanes |= (from.lanes >> sources[lane] & 1) << lane;
    to = either(within(to, ~strays), (Mark){strays, instruction->origin->index});
    set_mark(mark_at(warp, OPERAND(SYNC_RESULT)), to, lanes);
    set_mark(mark_at(warp, OPERAND(SYNC_PREDICATE)), (Mark){0}, lanes);
}

void taint_forget(Warp *warp, const Function *function, Lanes lanes)
{
    for (Width width = 0; width < WIDTH_COUNT; width++) {
        SlotRange range = function->registers[width];
        for (uint32_t i = 0; i < range.count; i++)
            mark_at(warp, slot_at(warp, range.first + i * width_bytes(width)))->lanes &= ~lanes;
    }
}
