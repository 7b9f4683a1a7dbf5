// Decides what each instruction of a body needs, and has it written.
#include <inttypes.h>
#include <string.h>

#include "gpu/instrument/emit.h"
#include "gpu/instrument/origin.h"
#include "gpu/instrument/rewrite.h"

// The first slots hold what the driver supplies. Those of the running kernel's own shared variables
// follow, and then one for each variable that any kernel may reach.
enum { SLOT_RESERVED_SHARED, SLOT_GRID_WORKSPACE, FIRST_KERNEL_SLOT };

typedef enum Treatment { NEEDS_NOTHING, NEEDS_CHECK, CANNOT_CHECK } Treatment;

typedef struct Walk {
    const Program *program;
    const ProgramFile *file;
    const PtxBody *body;
    Arena arena;
    const Trace *origins;

    // The rest is for rewriting.
    Rewrite *rewrite;
    Emitter emitter;
    const PtxVariable **kept; // for each variable of the body, a copy that outlives it
    Slot *slots;              // likewise
    uint32_t next_kernel_slot;
} Walk;

SizedVariable sized_variable(const Program *program, const ProgramFile *file,
                             const PtxVariable *variable)
{
    const PtxVariable *definition =
        variable->linkage == PTX_PRIVATE || variable->owner != PTX_OF_MODULE
            ? variable
            : program_link_variable(program, &file, variable);
    if (variable->space == PTX_SHARED && (!definition || definition->is_unsized))
        return (SizedVariable){.declared = variable, .is_dynamic = true};
    if (!definition || definition->is_unsized ||
        ptx_type_info(variable->type)->kind == PTX_CLASS_OPAQUE)
        return (SizedVariable){0};
    return (SizedVariable){.declared = variable, .size = definition->size};
}

static bool is_surely_good(const MemoryAccess *access, SizedVariable variable, uint64_t offset)
{
    offset += (uint64_t)access->address->offset;
    return variable.declared && !variable.is_dynamic && !access->count && offset <= variable.size &&
           variable.size - offset >= access->bits / 8 && offset % access->alignment == 0 &&
           variable.declared->alignment >= access->alignment;
}

static Treatment treat(const Walk *walk, const MemoryAccess *access, SizedVariable *origin)
{
    const PtxOperand *base = access_base(access);
    bool is_direct = base && base->kind == PTX_OPERAND_VARIABLE;
    Trace trace = is_direct ? (Trace){base->variable, true, access->space == PTX_GENERIC, 0}
                  : base    ? walk->origins[base->reg->index]
                            : (Trace){0};
    const PtxVariable *variable = trace.variable;
    *origin = (SizedVariable){0};
    if (is_direct && variable->space == PTX_PARAM)
        return NEEDS_NOTHING; // the assembler checks these
    if (variable && (is_direct || !access->in_cluster) &&
        (access->space == PTX_GENERIC || access->space == variable->space))
        *origin = sized_variable(walk->program, walk->file, variable);
    if (trace.is_fixed && trace.is_generic == (access->space == PTX_GENERIC) &&
        is_surely_good(access, *origin, trace.offset))
        return NEEDS_NOTHING;

    PtxSpace space = is_direct ? variable->space : access->space;
    bool can_search = space == PTX_GENERIC || space == PTX_GLOBAL || space == PTX_SHARED;
    return origin->declared || can_search ? NEEDS_CHECK : CANNOT_CHECK;
}

void survey_body(const Program *program, const ProgramFile *file, const PtxBody *body,
                 Survey *survey)
{
    uint32_t shared = 0;
    for (size_t i = 0; i < body->variables.count; i++)
        shared += body->variables.items[i]->space == PTX_SHARED;
    if (body->function->is_entry)
        survey->kernel_shared = MAX_OF(survey->kernel_shared, shared);
    else
        survey->other_shared += shared;
    if (survey->searches_shared)
        return;

    Walk walk = {.program = program, .file = file, .body = body};
    walk.origins = origins_trace(&walk.arena, body);
    for (size_t i = 0; i < body->instructions.count; i++) {
        MemoryUse use = memory_use_of(&body->instructions.items[i]);
        for (const MemoryAccess *access = use.accesses; access < use.accesses + use.count;
             access++) {
            SizedVariable origin;
            survey->searches_shared |= treat(&walk, access, &origin) == NEEDS_CHECK &&
                                       !origin.declared && access->space != PTX_GLOBAL;
        }
    }
    arena_free(&walk.arena);
}

static SizedVariable keep(Walk *walk, SizedVariable variable)
{
    const PtxVariable *declared = variable.declared;
    if (!declared || declared->owner != PTX_OF_BODY)
        return variable;
    if (!walk->kept[declared->index]) {
        Arena *arena = &walk->rewrite->out->arena;
        PtxVariable *copy = arena_copy(arena, declared, sizeof *declared);
        copy->name = arena_string(arena, declared->name);
        copy->initializer = NULL;
        walk->kept[declared->index] = copy;
    }
    variable.declared = walk->kept[declared->index];
    return variable;
}

static CheckSite *add_site(const Walk *walk, SiteKind kind, const PtxInstruction *instruction)
{
    Instrumented *out = walk->rewrite->out;
    CheckSite *site = LIST_ADD(&out->arena, &out->sites);
    site->kind = kind;
    site->where = fault_site(&out->arena, walk->body->module, instruction);
    return site;
}

static uint32_t next_site(const Walk *walk)
{
    return (uint32_t)walk->rewrite->out->sites.count;
}

static void close_instruction(const Walk *walk, const PtxInstruction *instruction, uint32_t first)
{
    edits_insert(&walk->rewrite->edits, instruction->span.start);
    emit_closing(&walk->emitter, first);
    edits_insert(&walk->rewrite->edits, instruction->span.end);
}

static void check_accesses(Walk *walk, const PtxInstruction *instruction)
{
    MemoryUse use = memory_use_of(instruction);
    uint32_t first = next_site(walk);
    bool has_gap = use.is_unknown;
    for (const MemoryAccess *access = use.accesses; access < use.accesses + use.count; access++) {
        SizedVariable origin;
        Treatment treatment = treat(walk, access, &origin);
        has_gap |= treatment == CANNOT_CHECK;
        if (treatment != NEEDS_CHECK)
            continue;
        if (next_site(walk) == first)
            emit_opening(&walk->emitter, instruction, first);
        emit_check(&walk->emitter, &use, access, origin, next_site(walk), first);
        CheckSite *site = add_site(walk, SITE_ACCESS, instruction);
        site->where.access = access->verb;
        site->element = access->element;
        site->alignment = access->alignment;
        site->origin = keep(walk, origin);
    }
    if (next_site(walk) > first)
        close_instruction(walk, instruction, first);
    Instrumented *out = walk->rewrite->out;
    if (has_gap)
        *LIST_ADD(&out->arena, &out->unchecked) =
            fault_site(&out->arena, walk->body->module, instruction);
}

static void place_trap(const Walk *walk, const PtxInstruction *instruction)
{
    uint32_t site = next_site(walk);
    emit_opening(&walk->emitter, instruction, site);
    emit_fatal(&walk->emitter, site);
    add_site(walk, SITE_TRAP, instruction);
    close_instruction(walk, instruction, site);
}

// Sends calls of malloc, free and __assertfail through the runtime.
static void divert_call(const Walk *walk, const PtxInstruction *instruction)
{
    if (instruction->operand_count < 2)
        return;
    const PtxOperand *callee = &instruction->operands[instruction->operand_count - 2];
    const PtxOperand *arguments = callee + 1;
    const ProgramFile *file = walk->file;
    if (callee->kind != PTX_OPERAND_FUNCTION || arguments->kind != PTX_OPERAND_LIST ||
        arguments->count == 0 || program_link_function(walk->program, &file, callee->function))
        return;

    Rewrite *rewrite = walk->rewrite;
    const char *name = callee->function->name;
    bool is_malloc = string_equals(name, "malloc");
    bool is_free = string_equals(name, "free");
    bool is_assert = string_equals(name, "__assertfail");
    if (!is_malloc && !is_free && !is_assert)
        return;
    rewrite->needs.wraps_malloc |= is_malloc;
    rewrite->needs.wraps_free |= is_free;
    rewrite->needs.wraps_assert |= is_assert;
    text_printf(&rewrite->edits.pending, "__ptxrun_%s_%u", name, rewrite->needs.file);
    edits_replace(&rewrite->edits, callee->span);
    if (is_malloc)
        return;
    text_printf(&rewrite->edits.pending, ", %u", next_site(walk));
    edits_insert(&rewrite->edits, arguments->items[arguments->count - 1].span.end);
    // The call itself takes many lines and says nothing.
    add_site(walk, is_free ? SITE_FREE : SITE_ASSERT, instruction)->where.instruction =
        is_free ? "call free" : "call __assertfail";
}

static void publish_variable(Walk *walk, const PtxVariable *variable)
{
    Rewrite *rewrite = walk->rewrite;
    Instrumented *out = rewrite->out;
    bool in_body = variable->owner == PTX_OF_BODY;
    bool is_shared = variable->space == PTX_SHARED;
    // The host learns the addresses of a module's own globals from its AddressTable.
    if (is_shared ? !rewrite->survey->searches_shared : !in_body || variable->space != PTX_GLOBAL)
        return;
    SizedVariable sized = sized_variable(walk->program, walk->file, variable);
    if (!sized.declared)
        return;
    Slot *slot = &(in_body ? walk->slots : rewrite->slots)[variable->index];
    if (slot->number == 0) {
        *LIST_ADD(&out->arena, &out->slotted) = keep(walk, sized);
        slot->number = (uint32_t)out->slotted.count;
        slot->index = in_body && is_shared && walk->body->function->is_entry
                          ? walk->next_kernel_slot++
                          : out->slot_count++;
    }
    emit_publish_variable(&walk->emitter, slot->index, sized, slot->number);
}

// Any pointer to memory that only the kernel knows of starts at one of these operands.
static void publish_addresses(Walk *walk, const PtxInstruction *instruction)
{
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        if (operand->kind == PTX_OPERAND_ELEMENT)
            operand = &operand->items[0];
        if (operand->kind == PTX_OPERAND_VARIABLE)
            publish_variable(walk, operand->variable);
        if (operand->kind != PTX_OPERAND_SPECIAL)
            continue;
        if (string_starts_with(operand->name, "%reserved_smem_offset"))
            emit_publish_reserved_shared(&walk->emitter, SLOT_RESERVED_SHARED);
        if (string_equals(operand->name, "%envreg2"))
            emit_publish_grid_workspace(&walk->emitter, SLOT_GRID_WORKSPACE);
    }
    edits_insert(&walk->rewrite->edits, instruction->span.start);
}

void pad_shared_variable(Rewrite *rewrite, const PtxVariable *variable)
{
    if (variable->space != PTX_SHARED || variable->linkage != PTX_PRIVATE || variable->size == 0)
        return;
    // Only the form that compilers write: one name, one dimension at most, one line.
    const char *text = rewrite->file->ptx->text;
    const char *start = text + variable->span.start;
    const char *suffix = start + strcspn(start, "[;,/\n");
    const char *end = *suffix == '[' ? suffix + 1 + strspn(suffix + 1, "0123456789") : suffix;
    if (*suffix == '[' && *end == ']')
        end++;
    if (*end != ';')
        return;
    uint64_t element_size = variable->size / variable->count;
    text_printf(&rewrite->edits.pending, "[%" PRIu64 "]",
                variable->count + (SHARED_GAP + element_size - 1) / element_size);
    edits_replace(&rewrite->edits, (PtxSpan){(uint32_t)(suffix - text), (uint32_t)(end - text)});
}

uint32_t first_common_slot(const Survey *survey)
{
    return FIRST_KERNEL_SLOT + survey->kernel_shared;
}

void rewrite_body(Rewrite *rewrite, const PtxBody *body, bool pads)
{
    Walk walk = {.program = rewrite->program,
                 .file = rewrite->file,
                 .body = body,
                 .rewrite = rewrite,
                 .next_kernel_slot = FIRST_KERNEL_SLOT};
    walk.origins = origins_trace(&walk.arena, body);
    walk.emitter =
        (Emitter){&rewrite->edits.pending, &walk.arena, body->module, rewrite->needs.file};
    walk.kept = ARENA_ARRAY(&walk.arena, const PtxVariable *, body->variables.count);
    walk.slots = ARENA_ARRAY(&walk.arena, Slot, body->variables.count);

    emit_registers(&walk.emitter);
    edits_insert(&rewrite->edits, body->function->body.start + 1);
    for (size_t i = 0; pads && i < body->variables.count; i++)
        pad_shared_variable(rewrite, body->variables.items[i]);
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *instruction = &body->instructions.items[i];
        publish_addresses(&walk, instruction);
        if (string_equals(instruction->opcode, "call"))
            divert_call(&walk, instruction);
        else if (string_equals(instruction->opcode, "trap"))
            place_trap(&walk, instruction);
        else
            check_accesses(&walk, instruction);
    }
    arena_free(&walk.arena);
}
