// Plans [output], --print and --save: all three write columns.
#include "plan/files.h"
#include "plan/planner.h"
#include "plan/watches.h"

// Finds the shape that the columns run over: that of the first array named bare, or else of the
// first that is indexed by position.
typedef struct ShapeSearch {
    Compiler *compiler;
    const Array *bare;
    const Array *indexed;
} ShapeSearch;

static bool mentions_index(const Node *node)
{
    if (node->kind == NODE_NAME)
        return node->name[0] == 'i' && name_is_reserved(node->name);
    for (const Node *child = node->children; child; child = child->next) {
        if (mentions_index(child))
            return true;
    }
    return false;
}

static bool takes_names(const Node *node)
{
    return node->kind == NODE_ADDRESS ||
           (node->kind == NODE_CALL &&
            (string_equals(node->name, "len") || string_equals(node->name, "sizeof")));
}

static bool search_shape(ShapeSearch *search, const Node *node)
{
    const Node *rest = takes_names(node) ? NULL : node->children;
    Array *array = NULL;
    if (!compile_find_array(search->compiler, node->kind == NODE_INDEX ? rest : node, &array))
        return false;
    if (array && node->kind == NODE_INDEX) {
        rest = node->children->next;
        if (!search->indexed && mentions_index(node))
            search->indexed = array;
    } else if (array && (!search->bare || search->bare->type.shape.rank == 0)) {
        search->bare = array;
    }
    for (; rest; rest = rest->next) {
        if (!search_shape(search, rest))
            return false;
    }
    return true;
}

static bool find_shape(Compiler *compiler, const Node *list, Shape *shape)
{
    ShapeSearch search = {.compiler = compiler};
    if (!search_shape(&search, list))
        return false;
    bool prefers_bare = search.bare && (search.bare->type.shape.rank > 0 || !search.indexed);
    const Array *array = prefers_bare ? search.bare : search.indexed;
    *shape = array ? array->type.shape : (Shape){0};
    return true;
}

static const Type *column_type(Compiler *compiler, const Node *node)
{
    static const Scalar WIDEST[] = {
        [NUMBER_INTEGER] = SCALAR_I64, [NUMBER_REAL] = SCALAR_F64, [NUMBER_ADDRESS] = SCALAR_PTR};
    const Type *type = NULL;
    if (node->kind == NODE_BRACES && node->name)
        return compile_type(compiler, node);
    if (!compile_element_type(compiler, node, &type) || type)
        return type;
    const Expr *expr = compile(compiler, node);
    if (!expr)
        return NULL;
    return expr->hint.insists ? expr->hint.type : type_of_scalar(WIDEST[expr->gives]);
}

static bool plan_columns(Plan *plan, const Source *source, const Node *list, OutputStep *output,
                         Error *error)
{
    Compiler compiler = compiler_start(&plan->names.scope, source, (Setting){0}, error);
    Table *table = &output->table;
    if (!list->children)
        return REFUSE(&compiler, list, "name at least one buffer or formula");
    if (!find_shape(&compiler, list, &table->shape))
        return false;
    compiler.setting.shape = table->shape.rank > 0 ? &table->shape : NULL;

    Column *columns = ARENA_ARRAY(&plan->arena, Column, node_child_count(list));
    output->columns = ARENA_ARRAY(&plan->arena, Contents *, node_child_count(list));
    table->columns = columns;
    for (const Node *node = list->children; node; node = node->next, table->column_count++) {
        Column *column = &columns[table->column_count];
        column->name =
            arena_slice(&plan->arena, source->text + node->start, node->end - node->start);
        column->type = column_type(&compiler, node);
        Contents *contents = output->columns[table->column_count] = plan_new_contents(plan);
        Place place = {.type = {column->type, table->shape}};
        if (!column->type ||
            !contents_declare(&plan->names.scope, source, node, place, contents, error) ||
            !contents_compile(&plan->names.scope, contents, error))
            return false;
    }
    return true;
}

static bool plan_file(Plan *plan, const Entry *entry, OutputStep *output, Error *error)
{
    const Source *source = entry_source(&plan->arena, entry);
    if (!template_compile(&plan->names.scope, span_of_source(source), &output->path, error))
        return false;
    output->root = plan->options->out_dir ? plan->options->out_dir : ".";
    const char *path = template_render(&output->path, NULL, &plan->arena);
    return (table_find_format(path, NULL, &output->table.format, error) &&
            outfile_check_path(output->root, path, error)) ||
           error_locate(error, entry->value_where);
}

bool plan_output(Plan *plan, const Section *section, Step *step, Error *error)
{
    OutputStep *output = &step->output;
    const Source *source = entry_source(&plan->arena, section_find(section, "values"));
    const Node *list = parse_values(&plan->arena, source, error);
    const Entry *file = section_find(section, "file");
    output->table.format = TABLE_TEXT;
    if (!list || !plan_columns(plan, source, list, output, error) ||
        (file && !plan_file(plan, file, output, error)))
        return false;
    const Shape *shape = &output->columns[0]->type.shape;
    if (!key_condition(plan_keys(plan, section, error), "where", shape, &output->where))
        return false;
    if (output->where && output->table.format == TABLE_PNG)
        return INVALID(error, section_find(section, "where")->where,
                       "a picture needs every pixel; drop 'where', and blank the others with a "
                       "formula such as `i0 < 8 ? x : nan`");
    Table rows = output->table;
    if (output->where)
        rows.shape = (Shape){1, {shape_count(shape)}};
    return table_check(&rows, error);
}

static OutputStep *add_closing_step(Plan *plan, const char *name, Error *error)
{
    Variable *variable = plan_find_variable(plan, name, NOWHERE, error);
    if (!variable)
        return NULL;
    if (!variable->array.type.element) {
        notes_add(plan->settings.notes, NOTE_INFO, NOWHERE,
                  "'%s' has no known type, so it is shown as bytes", name);
        variable->array.type =
            (ArrayType){type_of_scalar(SCALAR_U8), {1, {variable->symbol->size}}};
    }
    const Type *declared =
        variable->array.is_sign_unknown
            ? symbol_source_integer(plan->modules.items[variable->module].program, variable->symbol)
            : NULL;
    if (declared) {
        variable->array.type.element = declared;
        variable->array.is_sign_unknown = false;
    }
    Step *step = LIST_ADD(&plan->arena, &plan->closing_steps);
    Column column = {name, variable->array.type.element};
    step->kind = SECTION_OUTPUT;
    step->output.whole = variable;
    step->output.table = (Table){.format = TABLE_LINES,
                                 .columns = arena_copy(&plan->arena, &column, sizeof column),
                                 .column_count = 1,
                                 .shape = variable->array.type.shape};
    return &step->output;
}

static bool plan_save(Plan *plan, const Assignment *save, Error *error)
{
    OutputStep *output = add_closing_step(plan, save->name, error);
    if (!output)
        return false;
    const char *format = NULL;
    const char *path = save_path(&plan->arena, save->value, &format);
    LIST_ADD(&plan->arena, &output->path)->text = path;
    return table_find_format(path, format, &output->table.format, error) &&
           table_check(&output->table, error);
}

bool plan_closing_steps(Plan *plan, Error *error)
{
    const RunOptions *options = plan->options;
    for (size_t i = 0; i < options->prints.count; i++) {
        if (!add_closing_step(plan, options->prints.items[i], error) &&
            !plan_shared_print(plan, options->prints.items[i], error)) {
            error_prepend(error, "--print: ");
            return false;
        }
    }
    for (size_t i = 0; i < options->saves.count; i++) {
        if (!plan_save(plan, &options->saves.items[i], error)) {
            error_prepend(error, "--save: ");
            return false;
        }
    }
    return plan_trace(plan, error);
}
