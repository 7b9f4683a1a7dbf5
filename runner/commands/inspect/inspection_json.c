// An inspection for programs. A field that does not apply, or is not known, is null.
#include <stdio.h>

#include "commands/inspect/inspection.h"
#include "report/json.h"

static json_t *count_or_null(uint64_t count)
{
    return count ? json_from_count(count) : json_null();
}

static json_t *extents_or_null(const uint32_t extents[3])
{
    return extents[0] ? json_pack("[III]", (json_int_t)extents[0], (json_int_t)extents[1],
                                  (json_int_t)extents[2])
                      : json_null();
}

static json_t *named(const char *source_name, const char *mangled, Location where)
{
    json_t *object = json_object();
    json_put(object, "name", json_from_text(source_name));
    json_put(object, "mangled", json_from_text(mangled));
    json_put_location(object, where);
    return object;
}

static json_t *describe_file(const ProgramFile *file)
{
    char version[32];
    char target[32];
    unsigned number = file->ptx ? file->ptx->version : 0;
    snprintf(version, sizeof version, "%u.%u", number / 10, number % 10);
    snprintf(target, sizeof target, "sm_%u", file->arch);
    json_t *object = json_object();
    json_put(object, "path", json_from_text(file->path));
    json_put(object, "kind", json_from_text(inspection_file_kind(file)));
    json_put(object, "version", json_from_text(file->ptx ? version : NULL));
    json_put(object, "target", json_from_text(file->ptx ? file->ptx->target : target));
    return object;
}

static json_t *describe_params(const Kernel *kernel)
{
    json_t *params = json_array();
    size_t shown = kernel_visible_params(kernel);
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        json_t *object = json_object();
        json_put(object, "name", json_from_text(param->source_name));
        json_put(object, "type", json_from_text(kernel->function ? param->declared : NULL));
        json_put(object, "source_type", json_from_text(param->source_type));
        json_put(object, "size", json_from_count(param->size));
        json_put(object, "offset", json_from_count(param->offset));
        json_put(object, "pointer", json_boolean(param->is_pointer));
        json_put(object, "hidden", json_boolean(i >= shown));
        json_array_append_new(params, object);
    }
    return params;
}

static json_t *describe_bounds(const PtxBounds *bounds)
{
    json_t *object = json_object();
    json_put(object, "block", extents_or_null(bounds->reqntid));
    json_put(object, "max_block", extents_or_null(bounds->maxntid));
    json_put(object, "cluster", extents_or_null(bounds->cluster));
    json_put(object, "max_cluster", count_or_null(bounds->maxclusterrank));
    json_put(object, "min_blocks", count_or_null(bounds->minnctapersm));
    json_put(object, "max_registers", count_or_null(bounds->maxnreg));
    return object;
}

static json_t *describe_shared(const Kernel *kernel, const KernelReach *reach)
{
    json_t *object = json_object();
    json_put(object, "static", json_from_count(reach->static_shared));
    json_put(object, "dynamic",
             kernel->function ? json_boolean(reach->uses_dynamic_shared) : json_null());
    json_put(object, "dynamic_size",
             kernel->triton ? json_from_count(kernel->triton->shared) : json_null());
    return object;
}

static json_t *describe_cpu(const KernelFacts *facts)
{
    json_t *object = json_object();
    json_put(object, "runs",
             facts->cpu == CPU_NOT_ASKED ? json_null() : json_boolean(facts->cpu == CPU_RUNS));
    json_put(object, "reason", json_from_text(facts->refusal));
    json_put_location(object, facts->refusal_where);
    return object;
}

static json_t *describe_usage(const KernelFacts *facts)
{
    if (!facts->has_usage)
        return json_null();
    const KernelUsage *usage = &facts->usage;
    json_t *object = json_object();
    json_put(object, "registers", json_from_count(usage->registers));
    json_put(object, "local", json_from_count(usage->local));
    json_put(object, "spills",
             facts->has_stack && usage->local ? json_null() : json_from_count(usage->local));
    json_put(object, "max_block", json_from_count(usage->max_block));
    json_put(object, "block", json_from_count(facts->usage_block));
    json_put(object, "occupancy", json_from_real(usage->occupancy));
    return object;
}

static json_t *describe_kernel(const KernelFacts *facts)
{
    static const char *const PRODUCERS[] = {
        [PRODUCER_TRITON] = "triton", [PRODUCER_NUMBA] = "numba"};
    const Kernel *kernel = facts->kernel;
    json_t *object = named(kernel->source_name, kernel->name, kernel->where);
    json_put(object, "signature", json_from_text(kernel->signature));
    json_put(object, "producer", json_from_text(PRODUCERS[kernel->producer]));
    json_put(object, "params", describe_params(kernel));
    json_put(object, "bounds", describe_bounds(&kernel->bounds));
    json_put(object, "shared", describe_shared(kernel, facts->reach));
    json_put(object, "cpu", describe_cpu(facts));
    json_put(object, "gpu", describe_usage(facts));
    return object;
}

static json_t *list_users(const Symbol *symbol, const SymbolUsers *users, unsigned how)
{
    if (!symbol->variable)
        return json_null();
    json_t *names = json_array();
    for (size_t i = 0; i < users->count; i++) {
        if (users->items[i].how & how)
            json_array_append_new(names, json_from_text(users->items[i].kernel->source_name));
    }
    return names;
}

static json_t *describe_symbol(const Symbol *symbol, const SymbolUsers *users)
{
    json_t *object = named(symbol->source_name, symbol->name, symbol->where);
    json_put(object, "space", json_from_text(ptx_space_name(symbol->space)));
    json_put(object, "type", json_from_text(symbol->variable ? symbol->declared : NULL));
    json_put(object, "size", json_from_count(symbol->size));
    json_put(object, "initialized",
             symbol->variable ? json_boolean(symbol->has_initializer) : json_null());
    json_put(object, "read_by", list_users(symbol, users, PTX_USE_READ));
    json_put(object, "written_by", list_users(symbol, users, PTX_USE_WRITE));
    json_put(object, "address_taken_by", list_users(symbol, users, PTX_USE_ADDRESS));
    return object;
}

static json_t *describe_unresolved(const Unresolved *missing)
{
    json_t *object = named(missing->source_name, missing->name, missing->where);
    json_put(object, "kind", json_from_text(missing->is_function ? "function" : "variable"));
    return object;
}

static json_t *put_array(json_t *record, const char *key)
{
    json_t *array = json_array();
    json_put(record, key, array);
    return array;
}

void inspection_put_json(const Inspection *inspection, json_t *record)
{
    const Program *program = inspection->program;
    json_t *files = put_array(record, "files");
    for (size_t i = 0; i < program->files.count; i++)
        json_array_append_new(files, describe_file(&program->files.items[i]));
    json_t *kernels = put_array(record, "kernels");
    for (size_t i = 0; i < inspection->kernels.count; i++)
        json_array_append_new(kernels, describe_kernel(&inspection->kernels.items[i]));
    json_t *symbols = put_array(record, "symbols");
    for (size_t i = 0; i < program->symbols.count; i++) {
        if (!program->symbols.items[i].is_internal)
            json_array_append_new(
                symbols, describe_symbol(&program->symbols.items[i], &inspection->users[i]));
    }
    json_t *unresolved = put_array(record, "unresolved");
    for (size_t i = 0; i < program->unresolved.count; i++)
        json_array_append_new(unresolved, describe_unresolved(&program->unresolved.items[i]));
}
