// Decides what each instruction of a body needs, and has it written.
#include <inttypes.h>
#include <string.h>

#include "gpu/instrument/emit.h"
#include "gpu/instrument/rewrite.h"
#include "ptx/analysis/graph.h"

// The first slots hold what the driver supplies. Those of the running kernel's own shared variables
// follow, and then one for each variable that any kernel may reach.
enum { SLOT_RESERVED_SHARED, SLOT_GRID_WORKSPACE, FIRST_KERNEL_SLOT };

typedef enum Treatment { NEEDS_NOTHING, NEEDS_CHECK, CANNOT_CHECK } Treatment;

typedef struct BodyWalk {
    const Program *program;
    const ProgramFile *file;
    const PtxBody *body;
    Arena arena;
    PtxGraph graph;
    Map inner_names;    // of what a nested scope may declare
    uint32_t outer_end; // variables that are declared before this place belong to the whole body

    // The rest is for rewriting.
    Rewrite *rewrite;
    Emitter emitter;
    const PtxVariable **kept; // for each variable of the body, a copy that outlives it
    VariableSlot *slots;      // likewise
    uint32_t next_kernel_slot;
} BodyWalk;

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

static void walk_start(BodyWalk *walk)
{
    const PtxBody *body = walk->body;
    ptx_graph_of_body(&walk->graph, body); // without it, every address is searched for
    const char *text = body->module->text;
    uint32_t start = body->function->body.start + 1;
    uint32_t end = body->instructions.count ? body->instructions.items[0].span.start : start;
    const char *brace = memchr(text + start, '{', end - start);
    walk->outer_end = brace ? (uint32_t)(brace - text) : end;

    for (size_t i = 0; i < body->registers.count; i++)
        map_put(&walk->inner_names, &walk->arena, body->registers.items[i]->name, walk);
    for (size_t i = 0; i < body->variables.count; i++)
        if (body->variables.items[i]->span.start >= walk->outer_end)
            map_put(&walk->inner_names, &walk->arena, body->variables.items[i]->name, walk);
}

static void walk_finish(BodyWalk *walk)
{
    ptx_graph_free(&walk->graph);
    arena_free(&walk->arena);
}

// Whether a check anywhere in the body can take the variable's address by its name.
static bool is_nameable(const BodyWalk *walk, const PtxVariable *variable)
{
    if (map_get(&walk->inner_names, variable->name))
        return false;
    if (variable->space == PTX_PARAM)
        return variable->owner == PTX_OF_PARAMS && walk->body->function->is_entry;
    return variable->owner == PTX_OF_MODULE || variable->span.start < walk->outer_end;
}

static bool is_surely_good(const PtxAccess *access, SizedVariable variable, uint64_t offset)
{
    return variable.declared && !variable.is_dynamic && !access->count && offset <= variable.size &&
           variable.size - offset >= access->bits / 8 && offset % access->alignment == 0 &&
           variable.declared->alignment >= access->alignment;
}

// Sets `origin` to the variable that the address was computed from, if any. Variables lie side by
// side, so only that tells a step out of one from a proper access to the next.
static Treatment treat(const BodyWalk *walk, const PtxInstruction *instruction,
                       const PtxAccess *access, SizedVariable *origin)
{
    *origin = (SizedVariable){0};
    if (access->is_opaque)
        return CANNOT_CHECK;
    const PtxOperand *base = access_base(access);
    if (base && base->kind != PTX_OPERAND_REGISTER && base->kind != PTX_OPERAND_VARIABLE)
        return CANNOT_CHECK;
    bool is_direct = base && base->kind == PTX_OPERAND_VARIABLE;
    if (is_direct && base->variable->space == PTX_PARAM)
        return NEEDS_NOTHING; // the assembler checks these

    PtxPointer pointer = ptx_graph_address(
        &walk->graph, (size_t)(instruction - walk->body->instructions.items), access->address);
    const PtxVariable *variable = is_direct ? base->variable : ptx_pointer_variable(&pointer);
    if (variable && (is_direct || (is_nameable(walk, variable) && !access->in_cluster)) &&
        (access->space == PTX_GENERIC || access->space == variable->space))
        *origin = sized_variable(walk->program, walk->file, variable);
    if (pointer.offset.stride == 0 &&
        (is_direct || pointer.is_generic == (access->space == PTX_GENERIC)) &&
        is_surely_good(access, *origin, (uint64_t)pointer.offset.constant))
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

    BodyWalk walk = {.program = program, .file = file, .body = body};
    walk_start(&walk);
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *instruction = &body->instructions.items[i];
        PtxMemoryEffect effect = ptx_memory_effect(instruction);
        for (const PtxAccess *access = effect.accesses; access < effect.accesses + effect.count;
             access++) {
            SizedVariable origin;
            survey->searches_shared |= treat(&walk, instruction, access, &origin) == NEEDS_CHECK &&
                                       !origin.declared && access->space != PTX_GLOBAL;
        }
    }
    walk_finish(&walk);
}

static SizedVariable keep(BodyWalk *walk, SizedVariable variable)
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

static CheckSite *add_site(const BodyWalk *walk, SiteKind kind, const PtxInstruction *instruction)
{
    Instrumented *out = walk->rewrite->out;
    CheckSite *site = LIST_ADD(&out->arena, &out->sites);
    site->kind = kind;
    site->where = fault_site(&out->arena, walk->body->module, instruction);
    return site;
}

static uint32_t next_site(const BodyWalk *walk)
{
    return (uint32_t)walk->rewrite->out->sites.count;
}

static void close_instruction(const BodyWalk *walk, const PtxInstruction *instruction,
                              uint32_t first)
{
    edits_insert(&walk->rewrite->edits, instruction->span.start);
    emit_closing(&walk->emitter, first);
    edits_insert(&walk->rewrite->edits, instruction->span.end);
}

static void check_accesses(BodyWalk *walk, const PtxInstruction *instruction)
{
    PtxMemoryEffect effect = ptx_memory_effect(instruction);
    if (effect.proxy == PTX_PROXY_TEXTURE)
        return; // the hardware keeps these within their texture or surface
    uint32_t first = next_site(walk);
    bool has_gap = false;
    for (const PtxAccess *access = effect.accesses; access < effect.accesses + effect.count;
         access++) {
        SizedVariable origin;
        Treatment treatment = treat(walk, instruction, access, &origin);
        has_gap |= treatment == CANNOT_CHECK;
        if (treatment != NEEDS_CHECK)
            continue;
        if (next_site(walk) == first)
            emit_opening(&walk->emitter, instruction, first);
        emit_check(&walk->emitter, instruction, access, origin, next_site(walk), first);
        CheckSite *site = add_site(walk, SITE_ACCESS, instruction);
        site->where.access = access->kind == PTX_ACCESS_READ    ? "read"
                             : access->kind == PTX_ACCESS_WRITE ? "write"
                                                                : "atomic";
        site->element = ptx_instruction_type(instruction, 0);
        site->alignment = access->alignment;
        site->origin = keep(walk, origin);
    }
    if (next_site(walk) > first)
        close_instruction(walk, instruction, first);
    Instrumented *out = walk->rewrite->out;
    if (has_gap)
        *LIST_ADD(&out->arena, &out->gaps) = (CheckGap){
            walk->body->function, fault_site(&out->arena, walk->body->module, instruction)};
}

static void place_trap(const BodyWalk *walk, const PtxInstruction *instruction)
{
    uint32_t site = next_site(walk);
    emit_opening(&walk->emitter, instruction, site);
    emit_fatal(&walk->emitter, site);
    add_site(walk, SITE_TRAP, instruction);
    close_instruction(walk, instruction, site);
}

// Sends calls of malloc, free, __assertfail and vprintf through the runtime.
static void divert_call(const BodyWalk *walk, const PtxInstruction *instruction)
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
    Wrapped wrapped = runtime_find_wrapped(name);
    if (wrapped == WRAPPED_COUNT)
        return;
    rewrite->needs.wraps[wrapped] = true;
    text_printf(&rewrite->edits.pending, "__ptxrun_%s_%u", name, rewrite->needs.file);
    edits_replace(&rewrite->edits, callee->span);
    if (wrapped == WRAPPED_MALLOC || wrapped == WRAPPED_PRINTF)
        return;
    text_printf(&rewrite->edits.pending, ", %u", next_site(walk));
    edits_insert(&rewrite->edits, arguments->items[arguments->count - 1].span.end);
    bool is_free = wrapped == WRAPPED_FREE;
    // The call itself takes many lines and says nothing.
    add_site(walk, is_free ? SITE_FREE : SITE_ASSERT, instruction)->where.instruction =
        is_free ? "call free" : "call __assertfail";
}

static void publish_variable(BodyWalk *walk, const PtxVariable *variable)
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
    VariableSlot *slot = &(in_body ? walk->slots : rewrite->slots)[variable->index];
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
static void publish_addresses(BodyWalk *walk, const PtxInstruction *instruction)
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
    BodyWalk walk = {.program = rewrite->program,
                     .file = rewrite->file,
                     .body = body,
                     .rewrite = rewrite,
                     .next_kernel_slot = FIRST_KERNEL_SLOT};
    walk_start(&walk);
    walk.emitter =
        (Emitter){&rewrite->edits.pending, &walk.arena, body->module, rewrite->needs.file};
    walk.kept = ARENA_ARRAY(&walk.arena, const PtxVariable *, body->variables.count);
    walk.slots = ARENA_ARRAY(&walk.arena, VariableSlot, body->variables.count);

    emit_registers(&walk.emitter);
    edits_insert(&rewrite->edits, body->function->body.start + 1);
    for (size_t i = 0; pads && i < body->variables.count; i++)
        pad_shared_variable(rewrite, body->variables.items[i]);
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *instruction = &body->instructions.items[i];
        publish_addresses(&walk, instruction);
        if (instruction->op == PTX_OP_CALL)
            divert_call(&walk, instruction);
        else if (instruction->op == PTX_OP_TRAP)
            place_trap(&walk, instruction);
        else
            check_accesses(&walk, instruction);
    }
    walk_finish(&walk);
}
