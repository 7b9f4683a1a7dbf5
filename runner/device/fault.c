#include "device/fault.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "module/names.h"

static const char *const KIND_NAMES[FAULT_KIND_COUNT] = {
    [FAULT_OUT_OF_BOUNDS] = "out-of-bounds",
    [FAULT_MISALIGNED] = "misaligned",
    [FAULT_ASSERT] = "assert",
    [FAULT_TRAP] = "trap",
    [FAULT_RACE] = "race",
    [FAULT_UNINITIALIZED] = "uninitialized",
    [FAULT_DEADLOCK] = "deadlock",
    [FAULT_STACK_OVERFLOW] = "stack-overflow",
    [FAULT_OTHER] = "other",
};

const char *fault_kind_name(FaultKind kind)
{
    return KIND_NAMES[kind];
}

static void visit_site(FaultSite *site, FaultStringVisitor *visit, void *context)
{
    visit(context, &site->access);
    visit(context, &site->ptx.file);
    visit(context, &site->source.file);
    visit(context, &site->instruction);
    for (unsigned i = 0; i < site->caller_count; i++) {
        visit(context, &site->callers[i].ptx.file);
        visit(context, &site->callers[i].source.file);
    }
}

void fault_visit_strings(Fault *fault, FaultStringVisitor *visit, void *context)
{
    visit(context, &fault->summary);
    visit(context, &fault->kernel);
    visit(context, &fault->detail);
    visit_site(&fault->site, visit, context);
    visit_site(&fault->other, visit, context);
    visit(context, &fault->target.space);
    visit(context, &fault->target.buffer);
    visit(context, &fault->target.buffer_type);
    visit(context, &fault->target.element);
}

static void keep_string(void *arena, const char **string)
{
    if (*string)
        *string = arena_string(arena, *string);
}

void faults_add(Faults *faults, const Fault *fault)
{
    Arena *arena = &faults->arena;
    Fault copy = *fault;
    fault_visit_strings(&copy, keep_string, arena);
    copy.count = MAX_OF(copy.count, 1);
    *LIST_ADD(arena, &faults->list) = copy;
}

void faults_free(Faults *faults)
{
    arena_free(&faults->arena);
    *faults = (Faults){0};
}

static void add_caller(FaultSite *site, FaultCaller caller)
{
    if (site->caller_count < MOST_CALLERS)
        site->callers[site->caller_count++] = caller;
}

// The user's places in the chain after the first, which is the one that ptx_source_location gives.
static void add_inlined_callers(FaultSite *site, const PtxModule *module, const PtxLoc *loc)
{
    bool is_first = true;
    for (; loc && site->caller_count < MOST_CALLERS; loc = loc->inlined_at) {
        Location place = {ptx_source_file(module, loc->file), loc->line, loc->column};
        if (!place.file || !place.line || ptx_is_toolkit_file(place.file))
            continue;
        if (!is_first)
            add_caller(site, (FaultCaller){.source = place});
        is_first = false;
    }
}

FaultSite fault_site(Arena *arena, const PtxModule *module, const PtxInstruction *instruction)
{
    FaultSite site = {
        .ptx = ptx_instruction_location(module, instruction),
        .source = ptx_source_location(module, instruction->loc),
        .instruction = ptx_span_text(module, instruction->span, arena),
    };
    add_inlined_callers(&site, module, instruction->loc);
    return site;
}

void fault_site_add_call(FaultSite *site, const PtxModule *module, const PtxInstruction *call)
{
    add_caller(site, (FaultCaller){ptx_instruction_location(module, call),
                                   ptx_source_location(module, call->loc)});
    add_inlined_callers(site, module, call->loc);
}

// NULL where a spec has no such type.
static const Type *type_of_ptx(Arena *arena, PtxType type)
{
    const PtxTypeInfo *info = ptx_type_info(type);
    if (info->kind == PTX_CLASS_SIGNED)
        return type_find_builtin(arena_printf(arena, "i%u", info->bits));
    if (info->kind == PTX_CLASS_BITS)
        return type_find_builtin(arena_printf(arena, "u%u", info->bits));
    return type == PTX_NO_TYPE ? NULL : type_find_builtin(info->name);
}

static const char *variable_name(Arena *arena, const PtxVariable *variable)
{
    if (string_starts_with(variable->name, "__local_depot"))
        return "stack"; // all of a function's local variables together
    const char *name = name_demangle(arena, variable->name).name;
    if (!string_starts_with(variable->name, "_ZZ"))
        return name;
    // Declared within a function, whose signature would only be in the way.
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

Region fault_variable_region(Arena *arena, const PtxVariable *variable, uint64_t size,
                             PtxType accessed_as)
{
    const Type *type = type_of_ptx(arena, variable->type == PTX_B8 ? accessed_as : variable->type);
    if (!type || size % type->size != 0)
        type = type_of_scalar(SCALAR_U8);
    return (Region){.name = variable_name(arena, variable),
                    .type = {type, {1, {size / type->size}}}};
}

FaultTarget fault_target(Arena *arena, const char *space, uint64_t address, uint32_t size,
                         const Region *region)
{
    FaultTarget target = {.space = space, .address = address, .size = size};
    if (!region)
        return target;

    int64_t offset = (int64_t)(address - region->address);
    int64_t element_size = (int64_t)MAX_OF(region->type.element->size, 1);
    int64_t within = (offset % element_size + element_size) % element_size;
    target.buffer = region->name;
    target.index = offset / element_size - (offset % element_size < 0);
    if (type_is_packed(region->type.element))
        target.index *= 2;

    Text text = {0};
    array_format_type(&region->type, &text);
    target.buffer_type = text_finish(&text, arena);

    text = (Text){0};
    text_add(&text, region->name);
    shape_format_index(&region->type.shape, target.index, &text);
    if (within != 0)
        text_printf(&text, " + %" PRId64 " byte%s", within, plural((uint64_t)within));
    target.element = text_finish(&text, arena);
    return target;
}

void fault_format_thread(const FaultSite *site, Text *out)
{
    text_printf(out, "block (%u,%u,%u) thread (%u,%u,%u)", site->block.x, site->block.y,
                site->block.z, site->thread.x, site->thread.y, site->thread.z);
}

static void format_target(const FaultTarget *target, Text *out)
{
    if (!target->space)
        return;
    text_add_char(out, '\n');
    if (target->size > 0)
        text_printf(out, "%u byte%s ", target->size, plural(target->size));
    if (target->buffer) {
        text_printf(out, "at %s; %s is %s", target->element, target->buffer, target->buffer_type);
        if (!string_equals(target->space, "global"))
            text_printf(out, " in %s memory", target->space);
        return;
    }
    // Small offsets are ordinary in the other spaces, which start at zero.
    text_printf(out, "at %s address 0x%" PRIx64, target->space, target->address);
    if (string_equals(target->space, "global"))
        text_add(out, target->address < NULL_PAGE_SIZE ? ", through a null pointer"
                                                       : ", which is near no buffer");
}

static bool is_known(Location location)
{
    return location.file && location.line > 0;
}

static void format_lines(Location source, Location ptx, Text *out)
{
    if (is_known(source))
        text_printf(out, "%s:%u", path_name(source.file), source.line);
    if (is_known(ptx))
        text_printf(out, is_known(source) ? " (%s:%u)" : "%s:%u", path_name(ptx.file), ptx.line);
}

void fault_format_place(const FaultSite *site, const char *lead, Text *out)
{
    bool has_lines = is_known(site->source) || is_known(site->ptx);
    if (!has_lines && !site->instruction)
        return;
    text_add(out, lead);
    format_lines(site->source, site->ptx, out);
    if (site->instruction)
        text_printf(out, "%s%s", has_lines ? ": " : "", site->instruction);
    for (unsigned i = 0; i < site->caller_count; i++) {
        text_add(out, "\n  called from ");
        format_lines(site->callers[i].source, site->callers[i].ptx, out);
    }
}

static void format_other(const FaultSite *other, Text *out)
{
    text_printf(out, "\nconflicts with an earlier %s", other->access ? other->access : "access");
    if (other->has_thread) {
        text_add(out, " by ");
        fault_format_thread(other, out);
    }
    fault_format_place(other, "\n", out);
}

void fault_format(const Fault *fault, Text *out)
{
    text_add(out, fault->summary ? fault->summary : fault_kind_name(fault->kind));
    if (fault->kernel)
        text_printf(out, " in %s", fault->kernel);
    if (fault->site.has_thread) {
        text_add(out, ", ");
        fault_format_thread(&fault->site, out);
    }
    if (fault->count > 1)
        text_printf(out, ", %" PRIu64 " times in all", fault->count);
    format_target(&fault->target, out);
    fault_format_place(&fault->site, "\n", out);
    if (fault->has_other)
        format_other(&fault->other, out);
    if (fault->detail && *fault->detail)
        text_printf(out, "\n%s", fault->detail);
}
