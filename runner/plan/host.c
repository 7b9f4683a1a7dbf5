// Plans [host] steps. The values for a C or C++ function are held to its signature, as those for a
// kernel are. Python has none, so there each value keeps its own type.
#include "plan/host.h"

#include <string.h>

#include "base/file.h"
#include "plan/mismatch.h"
#include "plan/planner.h"

typedef struct HostPlanner {
    Plan *plan;
    HostStep *host;
    const Source *source; // of `params`
    Error *error;
} HostPlanner;

bool plan_check_host_allowed(const Spec *spec, const RunOptions *options, Error *error)
{
    for (size_t i = 0; !options->allow_host && i < spec->sections.count; i++) {
        const Section *section = &spec->sections.items[i];
        if (section->kind == SECTION_HOST)
            return INVALID(error, section->where,
                           "[host] runs the code in %s on this machine, with all your rights; if "
                           "you trust it, add --allow-host",
                           section_find(section, "file")->value);
    }
    return true;
}

// Those of the module that compiles the same file, which it presumably needs here too.
static const char *inherited_options(const Plan *plan, const char *path)
{
    for (size_t m = 0; m < plan->modules.count; m++) {
        const ProgramRequest *request = &plan->modules.items[m].request;
        for (size_t i = 0; request->options && i < request->path_count; i++) {
            if (string_equals(request->paths[i], path))
                return request->options;
        }
    }
    return "";
}

static bool open_function(Plan *plan, const Section *section, HostFunction *function, Error *error)
{
    Keys keys = plan_keys(plan, section, error);
    HostSource source = {.folder = plan->spec->folder, .deadline = plan->settings.deadline};
    if (!key_text(keys, "file", &source.path) || !key_text(keys, "function", &source.name))
        return false;
    source.path = path_join(&plan->arena, plan->spec->folder, source.path);
    source.options = inherited_options(plan, source.path);
    const Entry *options = section_find(section, "options");
    if (options && path_has_extension(source.path, ".py"))
        return INVALID(error, options->where, "`options` would do nothing for Python; remove it");
    return key_text(keys, "options", &source.options) &&
           (host_function_open(&plan->arena, &source, plan->settings.notes, function, error) ||
            error_locate(error, section_find(section, "file")->value_where));
}

static bool use_buffer(const HostPlanner *planner, const Array *array, bool may_write,
                       Location where)
{
    HostStep *host = planner->host;
    Variable *variable = planner->plan->names.variables.items[array->index];
    if (!array->type.element)
        return INVALID(planner->error, where,
                       "the module does not tell the type of '%s'; give it one in [constants]",
                       array->name);
    size_t index = 0;
    while (index < host->buffers.count && host->buffers.items[index].variable != variable)
        index++;
    if (index == host->buffers.count)
        LIST_ADD(&planner->plan->arena, &host->buffers)->variable = variable;
    host->buffers.items[index].may_write |= may_write;
    variable->is_rewritten |= may_write;
    return true;
}

static bool use_addresses(const HostPlanner *planner, const Expr *expr, bool may_write)
{
    if (!expr || !(expr->needs & NEEDS_ADDRESS))
        return true;
    bool ok = expr->kind != EXPR_ADDRESS ||
              use_buffer(planner, expr->access.array, may_write, expr_location(expr));
    for (size_t i = 0; ok && i < MAX_OPERANDS; i++)
        ok = use_addresses(planner, expr->operands[i], may_write);
    return ok;
}

static bool use_buffers_of(const HostPlanner *planner, const Contents *contents, bool may_write)
{
    bool ok = true;
    for (size_t i = 0; ok && contents->leaves && i < contents->type.element->leaf_count; i++)
        ok = use_addresses(planner, contents->leaves[i], may_write);
    return ok;
}

// `type` is NULL to leave it to the value.
static Contents *plan_value(const HostPlanner *planner, const Node *node, const Type *type)
{
    Plan *plan = planner->plan;
    Scope *scope = &plan->names.scope;
    Place place = {.type.element = type, .setting.is_param = true};
    Contents *contents = plan_new_contents(plan);
    if (!contents_declare(scope, planner->source, node, place, contents, planner->error))
        return NULL;
    if (contents->type.element)
        return contents_compile(scope, contents, planner->error) &&
                       plan_try_contents(plan, contents, 1, planner->error)
                   ? contents
                   : NULL;
    Compiler compiler = compiler_start(scope, planner->source, place.setting, planner->error);
    const Expr *expr = compile(&compiler, node);
    return expr
               ? plan_value(planner, node,
                            type_of_scalar(expr->gives == NUMBER_INTEGER ? SCALAR_I64 : SCALAR_F64))
               : NULL;
}

static bool find_text(const HostPlanner *planner, const Node *node, const char **text)
{
    Compiler compiler =
        compiler_start(&planner->plan->names.scope, planner->source, (Setting){0}, planner->error);
    return compile_text(&compiler, node, text);
}

static bool is_pointer(const Contents *contents)
{
    return contents->type.element == type_of_scalar(SCALAR_PTR) && contents->type.shape.rank == 0;
}

static bool plan_python_values(const HostPlanner *planner, const Node *list)
{
    for (const Node *node = list->children; node; node = node->next) {
        HostValue *value = LIST_ADD(&planner->plan->arena, &planner->host->values);
        const Node *given = node->kind == NODE_NAMED ? node->children : node;
        value->name = node->kind == NODE_NAMED ? node->name : NULL;
        for (const HostValue *other = planner->host->values.items; other < value; other++) {
            if (value->name && other->name && string_equals(other->name, value->name))
                return INVALID(planner->error, source_location(planner->source, node->start),
                               "'.%s' is given twice; keep one", value->name);
        }
        if (!find_text(planner, given, &value->text))
            return false;
        value->passing = value->text ? PASS_TEXT : PASS_VALUE;
        if (value->text)
            continue;
        value->contents = plan_value(planner, given, NULL);
        if (!value->contents || !use_buffers_of(planner, value->contents, true))
            return false;
        if (value->contents->needs & NEEDS_ADDRESS && !is_pointer(value->contents))
            return INVALID(planner->error, contents_location(value->contents),
                           "Python cannot follow an address within a value; give the buffer as a "
                           "parameter of its own");
    }
    return true;
}

// Returns false.
static bool append_signature(const HostPlanner *planner)
{
    const HostFunction *function = &planner->host->function;
    const SourceFields *params = &function->declaration.params;
    error_append(planner->error, "\n%s(", function->declaration.name);
    for (size_t i = 0; i < params->count; i++)
        error_append(planner->error, "%s%s%s%s", i ? ", " : "",
                     source_type_spelling(&planner->plan->arena, params->items[i].type),
                     params->items[i].name ? " " : "",
                     params->items[i].name ? params->items[i].name : "");
    error_append(planner->error, ")");
    return false;
}

// Whether libffi passes it as a compiler does.
static bool can_be_passed(const SourceType *declared, const Type *type)
{
    for (size_t i = 0; type && i < type->leaf_count; i++) {
        const ScalarInfo *info = scalar_info(type->leaves[i].scalar);
        bool is_narrow_real = info->is_real && info->size < sizeof(float);
        if (info->size > sizeof(uint64_t) ||
            (is_narrow_real &&
             (declared->kind == SOURCE_REAL || type_is_builtin(type) != type_is_scalar(type))))
            return false;
    }
    return type != NULL;
}

// One parameter of a C or C++ function, and what the spec gives for it.
typedef struct NativeParam {
    const SourceType *declared;
    const Type *type; // of the value, or of what it points at; NULL where a spec has no such type
    const char *what; // "parameter 2 of reference is float*"
    const Node *node;
    Location where;
} NativeParam;

static bool check_agreement(const HostPlanner *planner, const NativeParam *param, const char *name,
                            const ArrayType *given)
{
    Text how = {0};
    bool agrees =
        compare_with_declared(given, param->type, &how) != TYPES_DIFFER ||
        INVALID(planner->error, param->where, "%s holds %s, but %s%s%s", name, given->element->name,
                param->what, how.length ? ": " : "", text_string(&how));
    text_free(&how);
    return agrees;
}

static bool check_pointee(const HostPlanner *planner, const NativeParam *param, const Expr *expr)
{
    if (expr->kind == EXPR_CHOICE)
        return check_pointee(planner, param, expr->operands[1]) &&
               check_pointee(planner, param, expr->operands[2]);
    // char is how C spells raw bytes, and a field's address says nothing of its buffer.
    if (expr->kind != EXPR_ADDRESS || !param->type || param->type == type_of_scalar(SCALAR_U8) ||
        (expr->node->kind == NODE_ADDRESS && expr->node->children->kind == NODE_MEMBER))
        return true;
    const Array *array = expr->access.array;
    if (check_agreement(planner, param, array->name, &array->type))
        return true;
    error_append(planner->error,
                 "\ngive a buffer of that type, or pass ptr(%s) if the function is meant to "
                 "reinterpret its bytes",
                 array->name);
    return false;
}

static bool plan_address(const HostPlanner *planner, const NativeParam *param, HostValue *value)
{
    const char *target = param->declared->target->name;
    if (target && strstr(target, "allocator<"))
        return INVALID(planner->error, param->where,
                       "%s, and a buffer cannot stand for a container; call it from a small "
                       "function that takes a pointer and a size",
                       param->what);
    const Contents *contents = value->contents = plan_value(planner, param->node, NULL);
    return contents && use_buffers_of(planner, contents, !param->declared->is_const) &&
           (!contents->leaves || check_pointee(planner, param, contents->leaves[0]));
}

// A number is converted, as in C. A struct of the spec's own must be laid out like the function's.
static bool plan_copy(const HostPlanner *planner, const NativeParam *param, const ArrayType *own,
                      HostValue *value)
{
    bool is_reference = param->declared->kind == SOURCE_POINTER;
    if (is_reference ? !param->type : !can_be_passed(param->declared, param->type))
        return INVALID(planner->error, param->where,
                       "%s, which cannot be passed by value; let the function take a pointer",
                       param->what);
    bool is_struct = own->element && !type_is_scalar(own->element);
    Excerpt excerpt = node_excerpt(planner->source, param->node);
    if (is_struct && !check_agreement(planner, param, excerpt.text, own))
        return false;
    if (is_struct && array_bytes(own) != param->type->size)
        return INVALID(planner->error, param->where, "'%s' has %s, but %s", excerpt.text,
                       byte_size(array_bytes(own)).text, param->what);
    value->passing = is_reference ? PASS_BY_REFERENCE : PASS_VALUE;
    value->contents = plan_value(planner, param->node, is_struct ? NULL : param->type);
    if (!value->contents)
        error_append(planner->error, "\n%s", param->what);
    return value->contents && use_buffers_of(planner, value->contents, true);
}

static bool plan_native_value(const HostPlanner *planner, size_t index, const Node *node)
{
    Plan *plan = planner->plan;
    const HostFunction *function = &planner->host->function;
    const SourceType *declared = function->declaration.params.items[index].type;
    bool takes_address = declared->kind == SOURCE_POINTER;
    NativeParam param = {
        declared, source_element_type(&plan->arena, takes_address ? declared->target : declared),
        arena_printf(&plan->arena, "parameter %zu of %s is %s", index + 1, function->name,
                     source_type_spelling(&plan->arena, declared)),
        node, source_location(planner->source, node->start)};
    Excerpt excerpt = node_excerpt(planner->source, node);
    HostValue *value = LIST_ADD(&plan->arena, &planner->host->values);
    if (!find_text(planner, node, &value->text))
        return false;
    if (value->text) {
        value->passing = PASS_TEXT;
        return (takes_address && declared->target->size == 1) ||
               INVALID(planner->error, param.where, "%s is text, but %s", excerpt.text, param.what);
    }
    Contents *own = plan_new_contents(plan);
    if (!contents_declare(&plan->names.scope, planner->source, node,
                          (Place){.setting.is_param = true}, own, planner->error))
        return false;
    if (is_pointer(own) && takes_address)
        return plan_address(planner, &param, value);
    if (!is_pointer(own) && (!takes_address || (declared->is_reference && declared->is_const)))
        return plan_copy(planner, &param, &own->type, value);
    return INVALID(planner->error, param.where, "'%s' is %s, but %s; check the order of the values",
                   excerpt.text, takes_address ? "no buffer" : "an address", param.what);
}

// The place of a named value among the parameters, or their count.
static size_t find_param(const SourceFields *params, const char *name)
{
    size_t index = 0;
    while (index < params->count &&
           !(params->items[index].name && string_equals(params->items[index].name, name)))
        index++;
    return index;
}

static bool plan_native_values(const HostPlanner *planner, const Node *list)
{
    const HostFunction *function = &planner->host->function;
    const SourceFields *params = &function->declaration.params;
    size_t count = node_child_count(list);
    if (count != params->count)
        return INVALID(planner->error, planner->source->where,
                       "'params' has %zu value%s, but %s takes %zu; give one for each", count,
                       plural(count), function->name, params->count);
    const Node **ordered = ARENA_ARRAY(&planner->plan->arena, const Node *, count);
    size_t position = 0;
    for (const Node *node = list->children; node; node = node->next, position++) {
        Location where = source_location(planner->source, node->start);
        size_t index = node->kind == NODE_NAMED ? find_param(params, node->name) : position;
        if (index == count)
            return INVALID(planner->error, where, "%s has no parameter '%s'", function->name,
                           node->name);
        if (ordered[index])
            return INVALID(planner->error, where,
                           "parameter %zu has a value already; give it one only", index + 1);
        ordered[index] = node->kind == NODE_NAMED ? node->children : node;
    }
    for (size_t i = 0; i < count; i++) {
        if (!plan_native_value(planner, i, ordered[i]))
            return false;
    }
    return true;
}

static bool plan_result(const HostPlanner *planner, const Entry *entry)
{
    Plan *plan = planner->plan;
    HostStep *host = planner->host;
    const SourceType *returned = host->function.declaration.type;
    // Room for a struct must be made, whether or not it is wanted.
    if (!entry)
        return !returned || (returned->kind != SOURCE_STRUCT && returned->kind != SOURCE_UNION) ||
               INVALID(planner->error, NOWHERE, "%s returns a struct; add `result = BUFFER` for it",
                       host->function.name);
    Location where = entry->value_where;
    const char *name = read_name(&plan->names, entry->value, where, planner->error);
    host->result = name ? plan_find_variable(plan, name, where, planner->error) : NULL;
    if (!host->result || !use_buffer(planner, &host->result->array, true, where))
        return false;
    if (!returned)
        return true;
    const ArrayType *given = &host->result->array.type;
    NativeParam param = {returned, source_element_type(&plan->arena, returned),
                         arena_printf(&plan->arena, "%s returns %s", host->function.name,
                                      source_type_spelling(&plan->arena, returned)),
                         .where = where};
    if (returned->kind == SOURCE_POINTER || !can_be_passed(returned, param.type))
        return INVALID(planner->error, where, "%s, which no buffer can take; remove `result`",
                       param.what);
    if (shape_count(&given->shape) != 1 || given->element->size != param.type->size)
        return INVALID(planner->error, where, "%s; declare %s as %s[1]", param.what, name,
                       param.type->name);
    return check_agreement(planner, &param, name, given);
}

bool plan_host(Plan *plan, const Section *section, Step *step, Error *error)
{
    const Entry *entry = section_find(section, "params");
    HostPlanner planner = {
        plan, ARENA_NEW(&plan->arena, HostStep),
        entry_source(&plan->arena,
                     entry ? entry : &(Entry){.value = "", .value_where = section->where}),
        error};
    step->host = planner.host;
    const Node *list = parse_arguments(&plan->arena, planner.source, error);
    if (!list || !open_function(plan, section, &step->host->function, error))
        return false;
    bool has_values = step->host->function.is_python
                          ? plan_python_values(&planner, list)
                          : plan_native_values(&planner, list) || append_signature(&planner);
    return has_values && plan_result(&planner, section_find(section, "result"));
}
