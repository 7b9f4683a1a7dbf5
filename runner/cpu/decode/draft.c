// PTX has as many registers as values. Those that live within one segment share slots here, which
// keeps a block's registers in the processor's cache. And since a warp changes to other lanes only
// between segments, they can be written in all lanes, without blending.
#include "cpu/decode/draft.h"

#include "cpu/machine/machine.h"
#include "cpu/machine/special.h"

enum { LARGEST_REGISTER_FILE = 64 << 20 };

typedef struct PresetEntry {
    Preset preset;
    Register id;
} PresetEntry;

// Slots are handed out in rising order.
typedef struct Layout {
    uint64_t end;
    LIST(Slot) unused[WIDTH_COUNT];
} Layout;

Register draft_register(Draft *draft, Width width, uint32_t function)
{
    Register id = (Register)draft->registers.count;
    *LIST_ADD(&draft->arena, &draft->registers) =
        (DraftRegister){.width = width, .function = function, .replacement = id};
    return id;
}

Register draft_pinned_register(Draft *draft, Width width, uint32_t function)
{
    Register id = draft_register(draft, width, function);
    draft->registers.items[id].is_pinned = true;
    return id;
}

Register draft_preset(Draft *draft, Preset preset)
{
    PresetEntry *entry = map_get_slice(&draft->presets, (const char *)&preset, sizeof preset);
    if (entry)
        return entry->id;
    entry = ARENA_NEW(&draft->arena, PresetEntry);
    *entry = (PresetEntry){preset, draft_register(draft, preset.width, NO_FUNCTION)};
    draft->registers.items[entry->id].preset = &entry->preset;
    map_put_slice(&draft->presets, &draft->arena, (const char *)&entry->preset, sizeof preset,
                  entry);
    return entry->id;
}

void draft_start(Draft *draft, Code *code)
{
    draft->code = code;
    draft_preset(draft, (Preset){.value = 1, .width = WIDTH_PREDICATE});
    draft->scratch = draft_pinned_register(draft, WIDTH_PAIR, NO_FUNCTION);
}

static DraftRegister *info_of(const Draft *draft, Register id)
{
    return &draft->registers.items[draft->registers.items[id].replacement];
}

static void count_writes(Draft *draft)
{
    for (size_t i = 0; i < draft->instructions.count; i++) {
        const DraftInstruction *instruction = &draft->instructions.items[i];
        for (uint32_t k = 0; k < instruction->operand_count; k++) {
            if (instruction->operands[k].role & ROLE_RESULT)
                info_of(draft, instruction->operands[k].id)->writes++;
        }
    }
}

// A register that only ever holds a constant, a parameter or an index becomes that preset.
static void drop_copies_of_presets(Draft *draft)
{
    for (size_t i = 0; i < draft->instructions.count; i++) {
        DraftInstruction *copy = &draft->instructions.items[i];
        if (!copy->is_copy || copy->guard != ALWAYS)
            continue;
        DraftRegister *to = &draft->registers.items[copy->operands[0].id];
        const DraftRegister *from = info_of(draft, copy->operands[1].id);
        if (from->preset && to->writes == 1 && !to->is_pinned) {
            to->replacement = from->replacement;
            copy->is_dropped = true;
        }
    }
}

static void note_mention(Draft *draft, uint32_t position, DraftOperand operand)
{
    const DraftInstruction *instruction = &draft->instructions.items[position];
    DraftRegister *info = info_of(draft, operand.id);
    if (!info->is_mentioned) {
        info->is_mentioned = true;
        info->segment = instruction->segment;
        info->starts_unwritten = operand.role != ROLE_RESULT || instruction->guard != ALWAYS;
    }
    // Other lanes may run before any control but a branch takes effect.
    Exit exit = draft->code->segments.items[instruction->segment].exit;
    bool may_wait = instruction->is_control && exit != EXIT_BRANCH;
    info->outlives_segment |= may_wait || info->segment != instruction->segment;
    info->is_read |= (operand.role & ROLE_SOURCE) != 0;
    info->last_use = position;
}

static void note_lifetimes(Draft *draft)
{
    for (uint32_t i = 0; i < draft->instructions.count; i++) {
        const DraftInstruction *instruction = &draft->instructions.items[i];
        if (instruction->is_dropped)
            continue;
        note_mention(draft, i, SOURCE(instruction->guard));
        // Sources first: `add r, r, 1` reads r before it writes it.
        for (uint32_t k = 0; k < instruction->operand_count; k++) {
            if (instruction->operands[k].role & ROLE_SOURCE)
                note_mention(draft, i, instruction->operands[k]);
        }
        for (uint32_t k = 0; k < instruction->operand_count; k++) {
            if (instruction->operands[k].role == ROLE_RESULT)
                note_mention(draft, i, instruction->operands[k]);
        }
    }
}

static bool shares_slot(const DraftRegister *info)
{
    return !info->is_pinned && !info->preset && !info->starts_unwritten && !info->outlives_segment;
}

static bool owns_slot(const DraftRegister *info)
{
    return info->is_pinned || (info->is_mentioned && !shares_slot(info));
}

static Slot reserve(Layout *layout, Width width, uint32_t count)
{
    uint64_t first = width == WIDTH_PREDICATE ? layout->end : align_up(layout->end, 64);
    layout->end = first + (uint64_t)width_bytes(width) * count;
    return (Slot)first;
}

static void note_initial_value(Code *code, const DraftRegister *info)
{
    if (info->preset) {
        Preset preset = *info->preset;
        preset.slot = info->slot;
        bool varies = preset.kind == PRESET_SPECIAL && special_varies((SpecialKind)preset.value);
        Presets *presets = varies ? &code->block_presets : &code->launch_presets;
        *LIST_ADD(&code->arena, presets) = preset;
    } else if (info->starts_unwritten || info->writes != 1) {
        // What an earlier block left there would depend on which host thread ran it.
        uint32_t words = width_bytes(info->width) / 4;
        SlotRange *last =
            code->cleared.count ? &code->cleared.items[code->cleared.count - 1] : NULL;
        if (last && last->first + 4 * last->count == info->slot)
            last->count += words;
        else
            *LIST_ADD(&code->arena, &code->cleared) = (SlotRange){info->slot, words};
    }
}

// The registers of a function lie together, by width, so that recursion can save them.
static void assign_own_slots(Draft *draft, Layout *layout)
{
    Code *code = draft->code;
    for (size_t i = 0; i < draft->registers.count; i++) {
        DraftRegister *info = &draft->registers.items[i];
        if (owns_slot(info) && info->function != NO_FUNCTION)
            info->slot = code->functions.items[info->function].registers[info->width].count++;
    }
    for (size_t i = 0; i < code->functions.count; i++) {
        for (Width width = 0; width < WIDTH_COUNT; width++) {
            SlotRange *range = &code->functions.items[i].registers[width];
            range->first = reserve(layout, width, range->count);
        }
    }
    for (size_t i = 0; i < draft->registers.count; i++) {
        DraftRegister *info = &draft->registers.items[i];
        if (!owns_slot(info))
            continue;
        if (info->function == NO_FUNCTION)
            info->slot = reserve(layout, info->width, 1);
        else
            info->slot = code->functions.items[info->function].registers[info->width].first +
                         info->slot * width_bytes(info->width);
        note_initial_value(code, info);
    }
}

static void take_shared_slot(Layout *layout, DraftRegister *info)
{
    if (!shares_slot(info) || info->slot)
        return;
    size_t *unused = &layout->unused[info->width].count;
    info->slot =
        *unused ? layout->unused[info->width].items[--*unused] : reserve(layout, info->width, 1);
}

static void return_shared_slot(Draft *draft, Layout *layout, DraftRegister *info, uint32_t position)
{
    if (!shares_slot(info) || info->last_use != position)
        return;
    *LIST_ADD(&draft->arena, &layout->unused[info->width]) = info->slot;
    info->last_use = UINT32_MAX;
}

static void assign_shared_slots(Draft *draft, Layout *layout)
{
    for (uint32_t i = 0; i < draft->instructions.count; i++) {
        const DraftInstruction *instruction = &draft->instructions.items[i];
        if (instruction->is_dropped)
            continue;
        for (uint32_t k = 0; k < instruction->operand_count; k++) {
            if (instruction->operands[k].role == ROLE_RESULT)
                take_shared_slot(layout, info_of(draft, instruction->operands[k].id));
        }
        return_shared_slot(draft, layout, info_of(draft, instruction->guard), i);
        for (uint32_t k = 0; k < instruction->operand_count; k++) {
            if (instruction->operands[k].role != ROLE_NUMBER)
                return_shared_slot(draft, layout, info_of(draft, instruction->operands[k].id), i);
        }
    }
}

static Instruction make_instruction(const Draft *draft, const DraftInstruction *from)
{
    Instruction made = {.run = from->run,
                        .guard = info_of(draft, from->guard)->slot,
                        .guard_flip = from->guard_negated ? ALL_LANES : 0,
                        .mode = from->mode,
                        .origin = from->origin};
    Slot *more = NULL;
    if (from->operand_count > INLINE_OPERANDS)
        made.more_operands = more =
            ARENA_ARRAY(&draft->code->arena, Slot, from->operand_count - INLINE_OPERANDS);
    for (uint32_t k = 0; k < from->operand_count; k++) {
        DraftOperand operand = from->operands[k];
        const DraftRegister *info = operand.role == ROLE_NUMBER ? NULL : info_of(draft, operand.id);
        Slot slot = info ? info->slot : operand.id;
        if (k < INLINE_OPERANDS)
            made.operands[k] = slot;
        else if (more)
            more[k - INLINE_OPERANDS] = slot;
        if (k == 0 && info && operand.role == ROLE_RESULT) {
            made.spare = from->guard == ALWAYS && shares_slot(info) ? ALL_LANES : 0;
            from->origin->ignores_result |= !info->is_read;
        }
    }
    return made;
}

static Dataflow make_dataflow(Code *code, const DraftInstruction *from)
{
    uint8_t *roles = ARENA_ARRAY(&code->arena, uint8_t, from->operand_count);
    Dataflow flow = {from->dependence, from->operand_count, .roles = roles};
    for (uint32_t k = 0; k < from->operand_count; k++)
        roles[k] = (uint8_t)from->operands[k].role;
    for (uint32_t k = 0; k < MIN_OF(from->operand_count, 64); k++) {
        flow.sources |= (uint64_t)((from->operands[k].role & ROLE_SOURCE) != 0) << k;
        flow.results |= (uint64_t)((from->operands[k].role & ROLE_RESULT) != 0) << k;
    }
    return flow;
}

static void make_segments(const Draft *draft)
{
    Code *code = draft->code;
    Instruction *next = ARENA_ARRAY(&code->arena, Instruction, draft->instructions.count);
    Dataflow *flows = ARENA_ARRAY(&code->arena, Dataflow, draft->instructions.count);
    const Instruction *first = code->instructions = next;
    code->dataflows = flows;
    for (size_t i = 0; i < draft->instructions.count; i++) {
        const DraftInstruction *from = &draft->instructions.items[i];
        if (from->is_control) {
            Segment *segment = &code->segments.items[from->segment];
            segment->control = make_instruction(draft, from);
            segment->dataflow = make_dataflow(code, from);
            segment->first = first;
            segment->end = first = next;
        } else if (!from->is_dropped) {
            *next++ = make_instruction(draft, from);
            *flows++ = make_dataflow(code, from);
        }
    }
}

static void name_function_slots(const Draft *draft)
{
    for (size_t i = 0; i < draft->code->functions.count; i++) {
        Function *function = &draft->code->functions.items[i];
        const FunctionRegisters *registers = &draft->functions[i];
        function->inside = info_of(draft, registers->inside)->slot;
        function->return_to = info_of(draft, registers->return_to)->slot;
        function->frame = info_of(draft, registers->frame)->slot;
        function->caller_top = info_of(draft, registers->caller_top)->slot;
    }
}

bool draft_finish(Draft *draft, Error *error)
{
    count_writes(draft);
    drop_copies_of_presets(draft);
    note_lifetimes(draft);
    Layout layout = {.end = sizeof(Warp)};
    assign_own_slots(draft, &layout);
    assign_shared_slots(draft, &layout);
    if (layout.end > LARGEST_REGISTER_FILE)
        return UNAVAILABLE(error, NOWHERE,
                           "the kernel needs %s of registers a warp; the CPU device has %s",
                           byte_size(layout.end).text, byte_size(LARGEST_REGISTER_FILE).text);
    make_segments(draft);
    name_function_slots(draft);
    draft->code->scratch = info_of(draft, draft->scratch)->slot;
    draft->code->warp_size = (uint32_t)align_up(layout.end, 64);
    return true;
}
