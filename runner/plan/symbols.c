// Plans the spec's use of a module's variables: [constants], and symbols named elsewhere.
#include <inttypes.h>
#include <string.h>

#include "plan/planner.h"

// Values of the place's size, to show how a type is stated.
static const char *example_values(const Node *node, uint64_t size)
{
    static const char *const SCALARS[] = {[1] = "u8(7) or true",
                                          [2] = "f16(1.5) or i16(7)",
                                          [4] = "f32(1.5) or i32(7)",
                                          [8] = "f64(1.5) or i64(7)"};
    if (node->kind == NODE_BRACES)
        return "float4{...} or a struct from [types]";
    if (node->kind != NODE_LIST && size < COUNT_OF(SCALARS) && SCALARS[size])
        return SCALARS[size];
    return "f32[4, 4]: CONTENTS or float4{...}";
}

static bool refuse_untyped(const Contents *contents, const DeclaredPlace *place, Error *error)
{
    return INVALID(error, contents_location(contents),
                   "%s is declared %s, which does not tell what its bytes mean; state the value's "
                   "type, as in %s",
                   place->what, place->declared, example_values(contents->node, place->size));
}

// PTX has no type for the narrow floats, so compilers pass them as integers.
static bool same_kind(const Type *value, const Type *declared)
{
    const ScalarInfo *wanted = scalar_info(declared->leaves[0].scalar);
    for (size_t i = 0; i < value->leaf_count; i++) {
        const ScalarInfo *given = scalar_info(value->leaves[i].scalar);
        if (wanted->is_real ? given != wanted : given->is_real && given->size >= sizeof(float))
            return false;
    }
    return true;
}

bool plan_check_fit(Plan *plan, const Contents *contents, const DeclaredPlace *place, Error *error)
{
    const ArrayType *type = &contents->type;
    if (!type->element)
        return refuse_untyped(contents, place, error);
    uint64_t size = array_bytes(type);
    if (size == place->size && (!place->type || same_kind(type->element, place->type)))
        return true;

    bool is_address = type->element == type_of_scalar(SCALAR_PTR) && type->shape.rank == 0;
    bool both_scalar = place->type && place->type->size == place->size && type->shape.rank == 0;
    const char *name = contents->node->kind == NODE_NAME ? contents->node->name : NULL;
    error_set(error, STATUS_INVALID, contents_location(contents),
              "'%s' is %s of %" PRIu64 " byte%s, but %s is %s of %" PRIu64 " byte%s",
              node_excerpt(contents->source, contents->node).text,
              is_address ? "an address" : type_phrase(&plan->arena, *type), size, plural(size),
              place->what, place->declared, place->size, plural(place->size));
    if (is_address && place->size <= sizeof(uint64_t))
        error_append(error, "; give a number here, or check the order of the values");
    else if (name && place->size == sizeof(uint64_t) && type->shape.rank)
        error_append(error, "; write &%s for its address", name);
    else if (name && both_scalar)
        error_append(error, "; convert it, as in %s(%s)", place->type->name, name);
    else if (both_scalar)
        error_append(error, "; leave the type out, and the value becomes %s", place->type->name);
    else
        error_append(error, "; give a value of that %s", place->type ? "type and size" : "size");
    return false;
}

static ArrayType declared_type(const Symbol *symbol)
{
    ArrayType type = {.element = symbol->type};
    if (symbol->type && symbol->is_array)
        type.shape = (Shape){1, {symbol->count}};
    return type;
}

// The first value that shows a type or a sign tells how later formulas read the symbol.
static bool declare_value(Plan *plan, Variable *target, const Entry *entry, Place place,
                          Contents *contents, Error *error)
{
    const Symbol *symbol = target->symbol;
    const Source *source = entry_source(&plan->arena, entry);
    const Node *node = parse_value(&plan->arena, source, error);
    place.type = target->array.type;
    place.is_declared = symbol && (!place.type.element || place.type.element == symbol->type ||
                                   place.type.shape.rank == 0);
    if (!node || !contents_declare(&plan->names.scope, source, node, place, contents, error))
        return false;
    if (!symbol)
        return true;
    DeclaredPlace declared = {arena_printf(&plan->arena, "'%s'", symbol->source_name),
                              symbol->declared, symbol->type, symbol->size};
    if (!plan_check_fit(plan, contents, &declared, error)) {
        if (!symbol->type)
            plan_append_layout(symbol_layout(plan->modules.items[target->module].program, symbol),
                               error);
        return false;
    }
    bool has_ptx_type = target->array.type.element == symbol->type && !target->contents.states_type;
    if (place.setting.is_first_fill || target->array.is_sign_unknown ||
        (has_ptx_type && contents->type.element != symbol->type))
        target->array.type = contents->type;
    // A constant keeps what it is given, but a kernel replaces a sentinel by a number of any sign.
    if (contents->states_type ||
        (contents->shows_sign && (!contents->is_sentinel || symbol->space == PTX_CONST)))
        target->array.is_sign_unknown = false;
    return true;
}

Contents *plan_value_for(Plan *plan, Variable *target, const Entry *entry, Place place,
                         Error *error)
{
    Contents *contents = plan_new_contents(plan);
    bool ok = declare_value(plan, target, entry, place, contents, error) &&
              contents_compile(&plan->names.scope, contents, error);
    return ok ? contents : NULL;
}

static bool declare_constant(Plan *plan, Variable *variable, Error *error)
{
    if (!variable->entry || variable->declared == STAGE_DONE)
        return true;
    if (variable->declared == STAGE_UNDER_WAY)
        return INVALID(error, variable->where,
                       "'%s' is set from itself; define a var of that name, or break the circle",
                       variable->array.name);
    variable->declared = STAGE_UNDER_WAY;
    Place place = {.setting = {.fills = variable->array.name, .is_first_fill = true}};
    if (!declare_value(plan, variable, variable->entry, place, &variable->contents, error))
        return false;
    variable->declared = STAGE_DONE;
    return true;
}

static Variable *use_symbol(Plan *plan, size_t index, const char *name, Location where,
                            Error *error)
{
    PlannedModule *module = &plan->modules.items[index];
    const Symbol *symbol = program_find_symbol(module->program, name, error);
    if (!symbol) {
        error_locate(error, where);
        return NULL;
    }
    Variable **variable = &module->symbols[symbol->index];
    if (!*variable) {
        *variable = names_add_variable(&plan->names, symbol->source_name, where);
        (*variable)->symbol = symbol;
        (*variable)->module = index;
        (*variable)->array.type = declared_type(symbol);
        (*variable)->array.is_sign_unknown = symbol->type && !symbol->is_array &&
                                             type_is_scalar(symbol->type) &&
                                             scalar_is_unsigned(symbol->type->leaves[0].scalar);
    }
    return *variable;
}

// Sets `*index` to the count of modules where none has the symbol.
static bool find_owner(Plan *plan, const char *name, Location where, size_t *index, Error *error)
{
    *index = plan->modules.count;
    for (size_t i = 0; i < plan->modules.count; i++) {
        if (!program_has_symbol(plan->modules.items[i].program, name))
            continue;
        if (*index < plan->modules.count)
            return INVALID(error, where,
                           "more than one module has a '%s'; set it in [constants MODULE], or name "
                           "it as MODULE::%s",
                           name, name);
        *index = i;
    }
    return true;
}

// Takes MODULE:: off a name that no module has as it stands.
static bool locate_symbol(Plan *plan, const char **name, Location where, size_t *index,
                          Error *error)
{
    if (!find_owner(plan, *name, where, index, error))
        return false;
    for (size_t i = 0; *index == plan->modules.count && i < plan->modules.count; i++) {
        const char *module = plan->modules.items[i].name;
        if (module && string_starts_with(*name, module) &&
            string_starts_with(*name + strlen(module), "::")) {
            *name += strlen(module) + strlen("::");
            *index = i;
        }
    }
    return true;
}

bool plan_find_symbol(Scope *scope, const char *name, Binding *binding, Error *error)
{
    Plan *plan = (Plan *)scope;
    size_t index = 0;
    if (!locate_symbol(plan, &name, NOWHERE, &index, error))
        return false;
    if (index == plan->modules.count)
        return true;
    Variable *variable = use_symbol(plan, index, name, NOWHERE, error);
    if (!variable || !declare_constant(plan, variable, error))
        return false;
    *binding = (Binding){.kind = BINDING_ARRAY, .array = &variable->array};
    return true;
}

static Variable *refuse_unknown(Plan *plan, const char *text, const Name *name, Location where,
                                Error *error)
{
    Suggestion suggestion = {.typed = text};
    for (size_t i = 0; i < plan->names.variables.count; i++)
        suggestion_offer(&suggestion, plan->names.variables.items[i]->array.name);
    for (size_t m = 0; m < plan->modules.count; m++) {
        const Program *program = plan->modules.items[m].program;
        for (size_t i = 0; i < program->symbols.count; i++)
            suggestion_offer(&suggestion, program->symbols.items[i].source_name);
    }
    error_set(error, STATUS_INVALID, where, "'%s' is %s a buffer or a symbol of the module", text,
              name ? "a var, not" : "not");
    if (strchr(text, '['))
        error_append(error, "; name the whole, and pick elements with 'where' or with "
                            "i == 0 ? VALUE : x[i]");
    else if (strchr(text, ','))
        error_append(error, "; name one at a time");
    else if (!suggestion_append(&suggestion, error))
        error_append(error, "; declare it in [buffers]");
    return NULL;
}

Variable *plan_find_variable(Plan *plan, const char *text, Location where, Error *error)
{
    const Name *name = map_get(&plan->names.values, text);
    if (name && name->kind == NAME_BUFFER)
        return plan->names.variables.items[name->binding.array->index];
    size_t index = 0;
    if (!locate_symbol(plan, &text, where, &index, error))
        return NULL;
    if (index == plan->modules.count)
        return refuse_unknown(plan, text, name, where, error);
    return use_symbol(plan, index, text, where, error);
}

static bool find_constant_owner(Plan *plan, const Section *section, const char **name,
                                Location where, size_t *index, Error *error)
{
    if (section->name) {
        const char *module = read_name(&plan->names, section->name, section->where, error);
        return module && plan_find_module(plan, module, section->where, index, error);
    }
    if (!locate_symbol(plan, name, where, index, error))
        return false;
    // With none that has it, the lookup in the default module lists what there is.
    return *index < plan->modules.count || plan_find_module(plan, NULL, where, index, error);
}

static bool list_constant(Plan *plan, const Section *section, const Entry *entry, Error *error)
{
    const char *text = read_name(&plan->names, entry->key, entry->where, error);
    size_t index = 0;
    if (!text || !find_constant_owner(plan, section, &text, entry->where, &index, error))
        return false;
    Variable *variable = use_symbol(plan, index, text, entry->where, error);
    if (!variable)
        return false;
    const Name *name = map_get(&plan->names.values, text);
    if (name && name->kind == NAME_BUFFER)
        return INVALID(error, entry->where,
                       "'%s' names both a symbol and the buffer on line %u; rename the buffer",
                       text, name->entry->where.line);
    if (variable->entry)
        return INVALID(error, entry->where, "'%s' is already set on line %u; keep one of the two",
                       variable->array.name, variable->entry->where.line);
    variable->entry = entry;
    return true;
}

bool plan_constants(Plan *plan, Error *error)
{
    for (size_t s = 0; s < plan->spec->sections.count; s++) {
        const Section *section = &plan->spec->sections.items[s];
        for (size_t i = 0; section->kind == SECTION_CONSTANTS && i < section->entries.count; i++) {
            if (!list_constant(plan, section, &section->entries.items[i], error))
                return false;
        }
    }
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        if (!declare_constant(plan, plan->names.variables.items[i], error))
            return false;
    }
    return true;
}
