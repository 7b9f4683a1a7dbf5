// Goes through the planned steps in order, knowing what each buffer and symbol holds by then, and
// refuses the mistakes that the driver lets pass: a symbol that is read before anything has set
// it, one that is set to no effect, and memory of the wrong type.
#include <inttypes.h>
#include <string.h>

#include "plan/host.h"
#include "plan/planner.h"

typedef struct SymbolState {
    bool has_value;   // by now, from the spec or perhaps from a kernel
    bool is_ever_set; // by the spec
    bool is_used;     // some kernel mentions it
} SymbolState;

typedef struct Auditor {
    Plan *plan;
    const Contents **current; // by Array.index; NULL while the spec has given none
    SymbolState **symbols;    // for each module
    Error *error;
} Auditor;

static SymbolState *state_of(const Auditor *auditor, const Variable *variable)
{
    return &auditor->symbols[variable->module][variable->symbol->index];
}

// The access that goes through a pointer held in `memory`; NULL where none surely does.
static const PtxElementUse *find_dereference(const PtxMemoryUse *memory)
{
    for (size_t i = 0; memory && i < memory->elements.count; i++) {
        const PtxMemoryUse *target = memory->elements.items[i]->target;
        for (size_t k = 0; target && k < target->elements.count; k++) {
            const PtxElementUse *access = target->elements.items[k];
            if (!access->is_vague && access->size)
                return access;
        }
    }
    return NULL;
}

// The one type that the code takes the symbol's elements for, or else bytes.
static const Type *type_by_code(const Symbol *symbol, const PtxMemoryUse *memory)
{
    const Type *type = NULL;
    for (size_t i = 0; memory && i < memory->elements.count; i++) {
        const PtxElementUse *access = memory->elements.items[i];
        const Type *own = access->target && access->target->elements.count
                              ? type_of_scalar(SCALAR_PTR)
                              : ptx_element_type(access);
        type = !type || type == own ? own : type_of_scalar(SCALAR_U8);
        if (type->size == 1)
            break;
    }
    return type && symbol->size % type->size == 0 ? type : type_of_scalar(SCALAR_U8);
}

// A value that the symbol takes as it is. `types` gains the lines that it needs in [types].
static const char *value_to_paste(Arena *arena, const Program *program, const Symbol *symbol,
                                  const PtxMemoryUse *memory, Text *types)
{
    if (find_dereference(memory) && symbol->size == sizeof(uint64_t))
        return "&BUFFER";
    if (symbol->type)
        return "0";
    const Type *type = symbol_layout(program, symbol);
    type = type ? type : type_by_code(symbol, memory);
    return arena_printf(
        arena, "%s[%" PRIu64 "]: %s", layout_format(type, "\n  ", arena, &(Map){0}, types),
        symbol->size / type->size, type == type_of_scalar(SCALAR_PTR) ? "&BUFFER" : "0");
}

static bool refuse_unset(const Auditor *auditor, const Step *step, const Symbol *symbol,
                         const PtxMemoryUse *memory)
{
    const PlannedModule *module = &auditor->plan->modules.items[step->launch.module];
    const char *kernel = step->launch.kernel->source_name;
    const char *name = symbol->source_name;
    const char *key = strpbrk(name, " (<[") ? symbol->name : name;
    Error *error = auditor->error;
    if (symbol->twin)
        return INVALID(error, step->where,
                       "%s reads its file's own copy of '%s', which nothing can set, so it is 0; "
                       "to share one between files, compile them with -rdc=true",
                       kernel, name);
    if (symbol->space == PTX_CONST)
        error_set(error, STATUS_INVALID, step->where,
                  "%s reads the constant '%s', which is never set before this launch, so it is 0",
                  kernel, name);
    else
        error_set(error, STATUS_INVALID, step->where,
                  "%s reads a pointer from '%s', which is never set before this launch, so it is "
                  "null",
                  kernel, name);
    Text types = {0};
    const char *value =
        value_to_paste(&auditor->plan->arena, module->program, symbol, memory, &types);
    error_append(error, "\ngive it a value, even if %s is meant:%s%s\n  [constants%s%s]\n  %s = %s",
                 find_dereference(memory) ? "null" : "0", types.length ? "\n  [types]" : "",
                 text_string(&types), module->name ? " " : "", module->name ? module->name : "",
                 key, value);
    text_free(&types);
    return false;
}

static bool check_reads(const Auditor *auditor, const Step *step)
{
    const Program *program = auditor->plan->modules.items[step->launch.module].program;
    const Kernel *kernel = step->launch.kernel;
    const KernelReach *reach = kernel_reach(program, kernel);
    for (size_t i = 0; i < reach->symbols.count; i++) {
        const SymbolUse *use = &reach->symbols.items[i];
        const Symbol *symbol = use->symbol;
        SymbolState *state = &auditor->symbols[step->launch.module][symbol->index];
        state->is_used = true;
        // A launch with a `when` may sit out the rounds before a [set] below it.
        if (state->has_value || (step->launch.when && state->is_ever_set) ||
            symbol->has_initializer || symbol->is_internal)
            continue;
        const PtxUsage *usage = kernel_memory_usage(program, kernel);
        const PtxMemoryUse *memory = usage ? ptx_variable_use(usage, symbol->variable) : NULL;
        bool is_wrong = false;
        if (symbol->space == PTX_CONST)
            is_wrong = !memory || memory->is_read || memory->escapes || !usage->is_complete;
        else if (kernel_symbol_use(program, kernel, use) & (PTX_USE_WRITE | PTX_USE_ADDRESS))
            state->has_value = true;
        else
            is_wrong = find_dereference(memory);
        if (is_wrong && symbol->size && !symbol_has_source_initializer(program, symbol))
            return refuse_unset(auditor, step, symbol, memory);
        state->has_value |= is_wrong;
    }
    return true;
}

// Whether other values of the spec's vars could give other code.
static bool may_vary(const Plan *plan, const PlannedModule *module)
{
    bool is_swept = plan->options->defines.count > 0;
    bool has_var = false;
    for (size_t i = 0; i < plan->spec->sections.count; i++) {
        const Section *section = &plan->spec->sections.items[i];
        is_swept |= section->kind == SECTION_SWEEP;
        const Entry *kernel =
            section->kind == SECTION_LAUNCH ? section_find(section, "kernel") : NULL;
        has_var |= kernel && module->program->files.items[0].is_compiled &&
                   (strstr(kernel->value, "${") || section_find(section, "when"));
    }
    for (size_t i = 0; i < module->section->entries.count; i++)
        has_var |= strstr(module->section->entries.items[i].value, "${") != NULL;
    return is_swept && has_var;
}

// Takes in the kernels that are not launched too, since a sweep may launch them.
static void mark_all_uses(const Program *program, SymbolState *states)
{
    for (size_t k = 0; k < program->kernels.count; k++) {
        const KernelReach *reach = kernel_reach(program, &program->kernels.items[k]);
        for (size_t i = 0; i < reach->symbols.count; i++)
            states[reach->symbols.items[i].symbol->index].is_used = true;
    }
    // Nothing tells what machine code reads.
    for (size_t f = 0; f < program->files.count; f++) {
        for (size_t i = 0; !program->files.items[f].ptx && i < program->symbols.count; i++)
            states[i].is_used = true;
    }
}

static bool check_effect(const Auditor *auditor, const Variable *variable, Location where,
                         bool *has_all_uses)
{
    const PlannedModule *module = &auditor->plan->modules.items[variable->module];
    const SymbolState *state = state_of(auditor, variable);
    if (!state->is_used && !has_all_uses[variable->module]) {
        mark_all_uses(module->program, auditor->symbols[variable->module]);
        has_all_uses[variable->module] = true;
    }
    const Symbol *symbol = variable->symbol;
    if (state->is_used || (!symbol->has_initializer && may_vary(auditor->plan, module)))
        return true;
    error_set(auditor->error, STATUS_INVALID, where,
              "no kernel of the module reads '%s', so setting it has no effect; remove this line",
              symbol->source_name);
    if (symbol->has_initializer)
        error_append(auditor->error,
                     "\nif the source reads it, the compiler has folded its initialiser into the "
                     "code; declare it without `const`");
    return false;
}

static bool check_effects(const Auditor *auditor)
{
    Plan *plan = auditor->plan;
    bool *has_all_uses = ARENA_ARRAY(&plan->arena, bool, plan->modules.count);
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        const Variable *variable = plan->names.variables.items[i];
        if (variable->symbol && variable->entry &&
            !check_effect(auditor, variable, variable->entry->where, has_all_uses))
            return false;
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == SECTION_SET && step->set.target->symbol &&
            !check_effect(auditor, step->set.target, step->where, has_all_uses))
            return false;
    }
    return true;
}

// A kernel that is given a symbol's address may read it or write it under any name.
static void note_address(const Auditor *auditor, const Expr *expr)
{
    if (!expr || !(expr->needs & NEEDS_ADDRESS))
        return;
    const Variable *variable = expr->kind == EXPR_ADDRESS ? variable_of(expr->access.array) : NULL;
    if (variable && variable->symbol) {
        state_of(auditor, variable)->is_used = true;
        state_of(auditor, variable)->has_value |= variable->symbol->space != PTX_CONST;
    }
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        note_address(auditor, expr->operands[i]);
}

static void note_addresses(const Auditor *auditor, const Contents *contents)
{
    for (size_t k = 0; contents->needs & NEEDS_ADDRESS && k < contents->type.element->leaf_count;
         k++) {
        note_address(auditor, contents->leaves ? contents->leaves[k] : NULL);
        for (size_t i = 0; i < contents->late_items.count; i++)
            note_address(auditor, contents->late_items.items[i].leaves[k]);
    }
}

static void note_contents(const Auditor *auditor, const Variable *variable,
                          const Contents *contents)
{
    auditor->current[variable->array.index] = contents;
    note_addresses(auditor, contents);
    if (variable->symbol)
        state_of(auditor, variable)->has_value = true;
}

bool plan_audit(Plan *plan, Error *error)
{
    Arena *arena = &plan->arena;
    Auditor auditor = {plan, ARENA_ARRAY(arena, const Contents *, plan->names.variables.count),
                       ARENA_ARRAY(arena, SymbolState *, plan->modules.count), error};
    for (size_t i = 0; i < plan->modules.count; i++)
        auditor.symbols[i] =
            ARENA_ARRAY(arena, SymbolState, plan->modules.items[i].program->symbols.count);
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        const Variable *variable = plan->names.variables.items[i];
        if (variable->entry)
            note_contents(&auditor, variable, &variable->contents);
        if (variable->symbol)
            state_of(&auditor, variable)->is_ever_set = variable->is_rewritten;
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == SECTION_SET)
            note_contents(&auditor, step->set.target, step->set.contents);
        for (size_t k = 0; step->kind == SECTION_HOST && k < step->host->buffers.count; k++) {
            const HostBufferUse *use = &step->host->buffers.items[k];
            if (use->variable->symbol)
                state_of(&auditor, use->variable)->has_value |= use->may_write;
        }
        if (step->kind != SECTION_LAUNCH)
            continue;
        for (size_t p = 0; p < step->launch.kernel->param_count; p++)
            note_addresses(&auditor, step->launch.params[p]);
        if (!check_reads(&auditor, step) || !plan_check_types(plan, step, auditor.current, error))
            return false;
    }
    return check_effects(&auditor);
}
