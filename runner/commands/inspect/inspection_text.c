// An inspection for people.
#include <inttypes.h>

#include "commands/inspect/inspection.h"
#include "device/limits.h"

enum { MOST_USERS_LISTED = 6 };

static void add_file(const ProgramFile *file, Text *out)
{
    text_printf(out, "%s: ", file->path);
    if (file->kind == FILE_FATBIN)
        text_add(out, "fatbin with ");
    if (!file->ptx) {
        text_printf(out, "machine code for sm_%u\n", file->arch);
        return;
    }
    text_printf(out, "%sPTX ISA %u.%u for %s, %u-bit addresses\n",
                file->is_compiled ? "compiled to " : "", file->ptx->version / 10,
                file->ptx->version % 10, file->ptx->target, file->ptx->address_size);
}

static void add_params(const Kernel *kernel, Text *out)
{
    size_t shown = kernel_visible_params(kernel);
    if (kernel->param_count)
        text_add(out, "  param  offset  size  type\n");
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        const char *meaning = i >= shown           ? "Triton's scratch memory, passed for you"
                              : param->source_type ? param->source_type
                              : param->is_pointer  ? "a pointer"
                                                   : "";
        bool has_more = meaning[0] || param->source_name;
        text_printf(out, "  %5zu  %6zu  %4zu  %-*s%s%s", i + 1, param->offset, param->size,
                    has_more ? 9 : 0, param->declared, has_more ? "  " : "", meaning);
        if (param->source_name)
            text_printf(out, "%s.%s", meaning[0] ? "  " : "", param->source_name);
        text_add_char(out, '\n');
    }
}

static void add_bound(const char *label, const char *lead, const uint32_t extents[3], Text *out)
{
    if (extents[0])
        text_printf(out, "  %s: %s %s\n", label, lead,
                    dim3_format((Dim3){extents[0], extents[1], extents[2]}).text);
}

static void add_bounds(const PtxBounds *bounds, Text *out)
{
    add_bound("block", "exactly", bounds->reqntid, out);
    add_bound("block", "at most", bounds->maxntid, out);
    add_bound("cluster", "exactly", bounds->cluster, out);
    if (bounds->maxclusterrank)
        text_printf(out, "  cluster: at most %u blocks\n", bounds->maxclusterrank);
    if (bounds->minnctapersm)
        text_printf(out, "  blocks a multiprocessor: at least %u\n", bounds->minnctapersm);
    if (bounds->maxnreg)
        text_printf(out, "  registers: at most %u\n", bounds->maxnreg);
}

static void add_needs(const Kernel *kernel, const KernelReach *reach, Text *out)
{
    text_printf(out, "  shared memory: %s static", byte_size(reach->static_shared).text);
    if (kernel->triton)
        text_printf(out, ", %s dynamic\n", byte_size(kernel->triton->shared).text);
    else if (!kernel->function)
        text_add(out, "; machine code does not tell of dynamic\n");
    else
        text_add(out, reach->uses_dynamic_shared ? ", and dynamic\n" : ", no dynamic\n");
    if (kernel->function && (reach->uses_printf || reach->uses_assert || reach->uses_malloc))
        text_printf(out, "  calls:%s%s%s\n", reach->uses_printf ? " printf" : "",
                    reach->uses_assert ? " assert" : "", reach->uses_malloc ? " malloc" : "");
    if (kernel->triton)
        text_printf(out, "  made by Triton, with metadata in %s\n", kernel->triton->path);
    else if (kernel->producer == PRODUCER_TRITON)
        text_add(out, "  made by Triton; its metadata (.json) is not beside it\n");
    else if (kernel->producer == PRODUCER_NUMBA)
        text_add(out, "  made by Numba: one buffer in `params` stands for an array's parameters\n");
}

static void add_cpu(const KernelFacts *facts, Text *out)
{
    text_add(out, "  cpu: ");
    if (facts->cpu != CPU_REFUSES) {
        text_add(out, facts->cpu == CPU_RUNS ? "can run it\n"
                                             : "not checked in so large a module; -v checks all\n");
        return;
    }
    text_add(out, "cannot run it: ");
    if (facts->refusal_where.line)
        text_printf(out, "%s:%u: ", facts->refusal_where.file, facts->refusal_where.line);
    text_printf(out, "%s\n", facts->refusal);
}

static void add_usage(const DeviceInfo *gpu, const KernelFacts *facts, Text *out)
{
    const KernelUsage *usage = &facts->usage;
    text_printf(out, "  %s: %u registers, ", gpu->id, usage->registers);
    if (usage->local)
        text_printf(out, "%s of %s", byte_size(usage->local).text,
                    facts->has_stack ? "stack and spills" : "spills");
    else
        text_add(out, "no spills");
    text_printf(out, ", %.0f%% occupancy with blocks of %u, blocks of up to %u\n",
                100 * usage->occupancy, facts->usage_block, usage->max_block);
}

static void add_kernel(const Inspection *inspection, const KernelFacts *facts, bool shows_all,
                       Text *out)
{
    const Kernel *kernel = facts->kernel;
    text_printf(out, "\nkernel %s\n", kernel->signature);
    if (shows_all && !string_equals(kernel->name, kernel->signature))
        text_printf(out, "  mangled: %s\n", kernel->name);
    add_params(kernel, out);
    add_bounds(&kernel->bounds, out);
    add_needs(kernel, facts->reach, out);
    add_cpu(facts, out);
    if (facts->has_usage)
        add_usage(inspection->gpu, facts, out);
}

static void add_users(const SymbolUsers *users, unsigned how, const char *label, Text *out)
{
    size_t count = 0;
    for (size_t i = 0; i < users->count; i++) {
        if (users->items[i].how & how && count++ < MOST_USERS_LISTED)
            text_printf(out, "%s%s", count == 1 ? label : ", ",
                        users->items[i].kernel->source_name);
    }
    if (count > MOST_USERS_LISTED)
        text_printf(out, " and %zu more", count - MOST_USERS_LISTED);
    if (count)
        text_add_char(out, '\n');
}

static void add_symbol(const Symbol *symbol, const SymbolUsers *users, bool shows_all, Text *out)
{
    text_printf(out, "\nsymbol %s\n  %s, %" PRIu64 " byte%s", symbol->source_name,
                symbol->space == PTX_CONST ? "__constant__" : "__device__", symbol->size,
                plural(symbol->size));
    if (symbol->variable)
        text_printf(out, ", %s, %s", symbol->declared,
                    symbol->has_initializer ? "initialised" : "no initialiser");
    text_add_char(out, '\n');
    if (shows_all && !string_equals(symbol->name, symbol->source_name))
        text_printf(out, "  mangled: %s\n", symbol->name);
    if (symbol->twin)
        text_printf(out, "  private to %s; %s has another copy\n", symbol->file->path,
                    symbol->twin->file->path);
    add_users(users, PTX_USE_READ, "  read by ", out);
    add_users(users, PTX_USE_WRITE, "  written by ", out);
    add_users(users, PTX_USE_ADDRESS, "  address taken by ", out);
    if (symbol->variable && !users->count)
        text_add(out, "  used by no kernel\n");
}

void inspection_format(const Inspection *inspection, bool shows_all, Text *out)
{
    const Program *program = inspection->program;
    for (size_t i = 0; i < program->files.count; i++)
        add_file(&program->files.items[i], out);
    if (inspection->gpu)
        text_printf(out, "%s: %s, sm_%u\n", inspection->gpu->id, inspection->gpu->name,
                    inspection->gpu->arch);
    if (!program->kernels.count)
        text_add(out, "\nno kernels\n");
    for (size_t i = 0; i < inspection->kernels.count; i++)
        add_kernel(inspection, &inspection->kernels.items[i], shows_all, out);
    for (size_t i = 0; i < program->symbols.count; i++) {
        if (shows_all || !program->symbols.items[i].is_internal)
            add_symbol(&program->symbols.items[i], &inspection->users[i], shows_all, out);
    }
    for (size_t i = 0; i < program->unresolved.count; i++) {
        const Unresolved *missing = &program->unresolved.items[i];
        text_printf(out, "%sunresolved extern %s %s%s\n", i ? "" : "\n",
                    missing->is_function ? "function" : "variable", missing->source_name,
                    string_starts_with(missing->name, "__nv_") ? " (of libdevice)" : "");
    }
}
