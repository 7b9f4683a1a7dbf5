// A program's kernels, with what the C++ signature adds to the PTX's parameters.
#include <string.h>

#include "module/memo.h"
#include "module/names.h"
#include "module/numba.h"
#include "module/triton.h"

const Type *source_builtin_type(const char *spelling, size_t length)
{
    static const char *const QUALIFIERS[] = {" ", "const", "volatile", "restrict"};
    char name[64];
    if (length >= sizeof name)
        return NULL;
    *(char *)mempcpy(name, spelling, length) = '\0';
    for (size_t i = 0; i < COUNT_OF(QUALIFIERS);) {
        if (!string_ends_with(name, QUALIFIERS[i])) {
            i++;
            continue;
        }
        name[strlen(name) - strlen(QUALIFIERS[i])] = '\0';
        i = 0;
    }
    return type_find_builtin(name);
}

static const Type *find_pointee(const char *spelling, size_t length)
{
    if (length && memchr(spelling, '*', length) && !memchr(spelling, '<', length))
        return type_of_scalar(SCALAR_PTR);
    return source_builtin_type(spelling, length);
}

void param_apply_source_type(Param *param, const char *spelling)
{
    size_t length = strlen(spelling);
    // "float (*) [4]" points at rows; "void (*)(int)" at a function.
    const char *nested = string_ends_with(spelling, ">") ? NULL : strstr(spelling, "(*)");
    bool is_pointer = string_ends_with(spelling, "*") || string_ends_with(spelling, "&");
    param->source_type = spelling;
    if (nested || is_pointer) {
        param->is_pointer = true;
        if (!nested || nested[3] != '(')
            param->pointee =
                find_pointee(spelling, nested ? (size_t)(nested - spelling) : length - 1);
        return;
    }
    const Type *type = source_builtin_type(spelling, length);
    param->value_type = type && type->size == param->size ? type : NULL;
}

bool param_points_at_void(const Param *param)
{
    return param->source_type && (string_equals(param->source_type, "void*") ||
                                  string_equals(param->source_type, "void const*"));
}

bool param_points_at_char(const Param *param)
{
    return param->source_type && string_starts_with(param->source_type, "char") && param->pointee &&
           param->pointee->size == 1;
}

// Machine code declares no types, so the signature stands in as PTX would have declared it.
static const Type *type_from_signature(const Param *param)
{
    if (param->is_pointer && param->size == sizeof(uint64_t))
        return type_of_scalar(SCALAR_U64);
    if (!param->value_type || !type_is_scalar(param->value_type))
        return NULL;
    if (scalar_info(param->value_type->leaves[0].scalar)->is_real)
        return param->value_type;
    static const Scalar UNSIGNED[] = {SCALAR_U8, SCALAR_U16, SCALAR_U32, SCALAR_U64};
    return type_of_scalar(UNSIGNED[__builtin_ctzll(param->size)]);
}

static Param *describe_params(Arena *arena, const ProgramFile *file, const PtxParams *declared)
{
    Param *params = ARENA_ARRAY(arena, Param, declared->count);
    for (size_t i = 0; i < declared->count; i++) {
        const PtxVariable *variable = &declared->items[i];
        bool is_scalar = !variable->is_array && variable->lanes == 1;
        params[i] = (Param){.name = variable->name,
                            .offset = variable->offset,
                            .size = variable->size,
                            .alignment = variable->alignment,
                            .declared = store_declared_type(arena, file, variable),
                            .type = is_scalar ? store_element_type(variable) : NULL,
                            .is_pointer = variable->is_pointer};
    }
    return params;
}

static Kernel describe_kernel(ProgramStore *store, const ProgramFile *file,
                              const PtxFunction *function)
{
    SourceName source = name_demangle(&store->arena, function->name);
    Param *params = describe_params(&store->arena, file, &function->params);
    Kernel kernel = {.name = function->name,
                     .source_name = source.name,
                     .signature = source.signature,
                     .index = (uint32_t)store->program.kernels.count,
                     .params = params,
                     .param_count = function->params.count,
                     .param_size = function->param_size,
                     .bounds = function->bounds,
                     .where = {store->units[file->index].interface.path, function->line, 0},
                     .file = file,
                     .function = file->ptx ? function : NULL};
    if (numba_made(function->name)) {
        kernel.producer = PRODUCER_NUMBA;
        numba_describe_params(&source, params, kernel.param_count);
    } else if (source.params.count == kernel.param_count) {
        for (size_t i = 0; i < kernel.param_count; i++) {
            param_apply_source_type(&params[i], source.params.items[i]);
            if (!file->ptx)
                params[i].type = type_from_signature(&params[i]);
        }
    }
    return kernel;
}

bool store_list_kernels(ProgramStore *store, Error *error)
{
    Program *program = &store->program;
    for (size_t i = 0; i < program->files.count; i++) {
        const PtxModule *module = &store->units[i].interface;
        size_t first = program->kernels.count;
        for (size_t j = 0; j < module->functions.count; j++) {
            const PtxFunction *function = module->functions.items[j];
            const ProgramFile *file = &program->files.items[i];
            if (!function->is_entry || program_link_function(program, &file, function) != function)
                continue;
            Kernel kernel = describe_kernel(store, file, function);
            *LIST_ADD(&store->arena, &program->kernels) = kernel;
        }
        // Triton writes one kernel to a file.
        if (program->kernels.count == first + 1 &&
            !triton_describe(store, &program->kernels.items[first], error))
            return false;
    }
    program->memo = ARENA_NEW(&store->arena, ProgramMemo);
    program->memo->kernels = ARENA_ARRAY(&store->arena, KernelMemo, program->kernels.count);
    store->reaches = ARENA_ARRAY(&store->arena, const KernelReach *, program->kernels.count);
    return true;
}

size_t kernel_next_argument(const Kernel *kernel, size_t param)
{
    const Param *first = &kernel->params[param];
    return param + (first->starts_array ? numba_array_params(first->array_rank) : 1);
}

size_t kernel_argument_count(const Kernel *kernel)
{
    size_t count = 0;
    for (size_t i = 0; i < kernel_visible_params(kernel); i = kernel_next_argument(kernel, i))
        count++;
    return count;
}

void kernel_format_signature(const Kernel *kernel, Text *out)
{
    text_add(out, kernel->signature);
    if (!string_equals(kernel->signature, kernel->source_name))
        return;
    text_add_char(out, '(');
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        text_printf(out, "%s%s%s", i ? ", " : "", param->declared,
                    param->is_pointer ? " .ptr" : "");
    }
    text_add_char(out, ')');
}
