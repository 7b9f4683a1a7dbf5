// A program's __constant__ and __device__ variables.
#include <inttypes.h>

#include "module/names.h"
#include "module/store.h"

const Type *store_element_type(const PtxVariable *variable)
{
    static const struct {
        PtxType declared;
        Scalar scalar;
    } SCALARS[] = {
        {PTX_U8, SCALAR_U8},   {PTX_U16, SCALAR_U16},   {PTX_U32, SCALAR_U32},
        {PTX_U64, SCALAR_U64}, {PTX_S8, SCALAR_I8},     {PTX_S16, SCALAR_I16},
        {PTX_S32, SCALAR_I32}, {PTX_S64, SCALAR_I64},   {PTX_F16, SCALAR_F16},
        {PTX_F32, SCALAR_F32}, {PTX_BF16, SCALAR_BF16}, {PTX_F64, SCALAR_F64},
    };
    for (size_t i = 0; i < COUNT_OF(SCALARS); i++) {
        if (SCALARS[i].declared == variable->type)
            return type_of_scalar(SCALARS[i].scalar);
    }
    return NULL;
}

const char *store_declared_type(Arena *arena, const ProgramFile *file, const PtxVariable *variable)
{
    if (!file->ptx)
        return arena_printf(arena, "%" PRIu64 " byte%s", variable->size, plural(variable->size));
    Text text = {0};
    if (variable->lanes > 1)
        text_printf(&text, ".v%u", variable->lanes);
    text_add_char(&text, '.');
    text_add(&text, ptx_type_info(variable->type)->name);
    if (variable->is_unsized)
        text_add(&text, "[]");
    else if (variable->is_array)
        text_printf(&text, "[%" PRIu64 "]", variable->count);
    return text_finish(&text, arena);
}

// By source name: strings, tables and tag objects that compilers and the toolkit's headers add.
static bool is_internal(const char *name)
{
    static const char *const PREFIXES[] = {
        "$",
        "_$",
        "__unnamed_",
        "__cudart_",
        "__const_$_",
        "__PRETTY_FUNCTION__",
        "__func__",
        "__nv_",
        "vtable for ",
        "cuda::",
        "cub::",
        "thrust::",
        "_ZN08NumbaEnv",
        "NumbaEnv::",
        "__conststring__",
        "assertMessage_",
        "assertFile_",
        "assertFunc_",
        "printfFormat_",
    };
    static const char *const NAMES[] = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++) {
        if (string_starts_with(name, PREFIXES[i]))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (string_equals(name, NAMES[i]))
            return true;
    }
    return false;
}

static bool is_symbol(const Program *program, const ProgramFile *file, const PtxVariable *variable)
{
    return (variable->space == PTX_CONST || variable->space == PTX_GLOBAL) &&
           ptx_type_info(variable->type)->kind != PTX_CLASS_OPAQUE &&
           program_link_variable(program, &file, variable) == variable;
}

static void add_symbol(ProgramStore *store, const ProgramFile *file, const PtxVariable *variable)
{
    uint32_t index = (uint32_t)store->program.symbols.count;
    const char *source_name = name_demangle(&store->arena, variable->name).signature;
    // An array of .u8 is as likely to be a struct as one of .b8 is.
    bool is_bytes = variable->is_array && variable->type == PTX_U8;
    *LIST_ADD(&store->arena, &store->program.symbols) = (Symbol){
        .name = variable->name,
        .source_name = source_name,
        .index = index,
        .space = variable->space,
        .declared = store_declared_type(&store->arena, file, variable),
        .type = is_bytes ? NULL : store_element_type(variable),
        .is_array = variable->is_array || variable->lanes > 1,
        .count = variable->count * variable->lanes,
        .size = variable->size,
        .has_initializer = variable->initializer != NULL,
        .is_internal = is_internal(source_name),
        .initializer = variable->initializer,
        .where = {store->units[file->index].interface.path, variable->line, 0},
        .file = file,
        .variable = file->ptx ? variable : NULL,
    };
}

// Once the list has stopped moving.
static void index_symbols(ProgramStore *store)
{
    Map by_name = {0};
    for (size_t i = 0; i < store->program.symbols.count; i++) {
        Symbol *symbol = &store->program.symbols.items[i];
        Unit *unit = &store->units[symbol->file->index];
        unit->symbols[ptx_find_variable(&unit->interface, symbol->name)->index] = symbol;

        Symbol *first = map_get(&by_name, symbol->source_name);
        map_put(&store->symbols_by_name, &store->arena, symbol->source_name, first ? NULL : symbol);
        map_put(&store->symbols_by_name, &store->arena, symbol->name, symbol);
        if (!first) {
            map_put(&by_name, &store->arena, symbol->source_name, symbol);
        } else if (first->file != symbol->file) {
            symbol->twin = first;
            first->twin = first->twin && !symbol->has_initializer ? first->twin : symbol;
        }
    }
}

void store_list_symbols(ProgramStore *store)
{
    const Program *program = &store->program;
    for (size_t i = 0; i < program->files.count; i++) {
        Unit *unit = &store->units[i];
        unit->symbols = ARENA_ARRAY(&store->arena, const Symbol *, unit->interface.variables.count);
        for (size_t j = 0; j < unit->interface.variables.count; j++) {
            const PtxVariable *variable = unit->interface.variables.items[j];
            if (is_symbol(program, &program->files.items[i], variable))
                add_symbol(store, &program->files.items[i], variable);
        }
    }
    index_symbols(store);
}
