#include "plan/names.h"

#include "plan/definitions.h"
#include "plan/objects.h"

const Source *entry_source(Arena *arena, const Entry *entry)
{
    Source source = {entry->value, entry->value_where};
    return arena_copy(arena, &source, sizeof source);
}

const char *binding_text(Arena *arena, const Binding *binding)
{
    return binding->text ? binding->text : arena_string(arena, number_format(binding->number).text);
}

static Location name_location(const Name *name)
{
    return name->entry ? name->entry->where : NOWHERE;
}

bool names_resolve(Names *names, Name *name, Error *error)
{
    if (name->stage == STAGE_DONE)
        return true;
    if (name->stage == STAGE_UNDER_WAY)
        return INVALID(error, name_location(name),
                       "'%s' is defined in terms of itself; break the circle", name->name);
    if (names->nesting >= MAX_NESTING)
        return INVALID(error, name_location(name),
                       "definitions depend on later ones more than %d deep; put each above those "
                       "that use it",
                       MAX_NESTING);
    name->stage = STAGE_UNDER_WAY;
    names->nesting++;
    bool ok = name->kind == NAME_VAR    ? define_var(names, name, error)
              : name->kind == NAME_TYPE ? define_type(names, name, error)
                                        : define_buffer(names, name, error);
    names->nesting--;
    name->stage = ok ? STAGE_DONE : STAGE_NEW;
    return ok || error_locate(error, name_location(name));
}

static bool find(Scope *scope, const char *text, Binding *binding, Error *error)
{
    Names *names = (Names *)scope;
    Name *name = map_get(&names->values, text);
    if (name && !names_resolve(names, name, error))
        return false;
    if (name && name->kind == NAME_OBJECT && !plan_store_object(names, name, error))
        return false;
    *binding = name ? name->binding : (Binding){0};
    return true;
}

static bool find_no_symbol(Scope *scope, const char *text, Binding *binding, Error *error)
{
    (void)scope, (void)text, (void)binding, (void)error;
    return true;
}

static bool find_type(Scope *scope, const char *text, const Type **type, Error *error)
{
    Names *names = (Names *)scope;
    Name *name = map_get(&names->types, text);
    if (name && !names_resolve(names, name, error))
        return false;
    *type = name ? name->type : type_find_builtin(text);
    if (!*type)
        *type = plan_find_object_type(names, text);
    return true;
}

static void offer_kind(const Names *names, NameKind kind, Suggestion *suggestion)
{
    for (size_t i = 0; i < names->all.count; i++) {
        if (names->all.items[i]->kind == kind)
            suggestion_offer(suggestion, names->all.items[i]->name);
    }
}

static void offer_names(Scope *scope, Suggestion *suggestion)
{
    offer_kind((Names *)scope, NAME_VAR, suggestion);
    offer_kind((Names *)scope, NAME_BUFFER, suggestion);
    offer_kind((Names *)scope, NAME_OBJECT, suggestion);
}

static void offer_types(Scope *scope, Suggestion *suggestion)
{
    offer_kind((Names *)scope, NAME_TYPE, suggestion);
    type_offer_builtins(suggestion);
}

static bool check_new_name(NameKind kind, const char *text, const Name *taken, Location where,
                           Error *error)
{
    if (!is_plain_name(text))
        return INVALID(error, where,
                       "'%.60s' cannot be a name; use letters, digits and _, with no digit first",
                       text);
    if (kind == NAME_TYPE && type_find_builtin(text))
        return INVALID(error, where, "'%s' is a built-in type; choose another name", text);
    if (name_is_reserved(text))
        return INVALID(error, where, "formulas use '%s' %s; choose another name", text,
                       text[0] == 'i' ? "as an element's index" : "as a value");
    if (!taken || (taken->kind == NAME_COUNTER && taken->binding.kind == BINDING_NONE))
        return true;
    if (!taken->entry)
        return INVALID(error, where, "'%s' is in use as %s; choose another name", text,
                       taken->kind == NAME_COUNTER ? "the variable of an outer [repeat]" : "a var");
    return INVALID(error, where, "'%s' is already defined on line %u; choose another name", text,
                   taken->entry->where.line);
}

Name *names_add(Names *names, NameKind kind, const char *text, Location where, Error *error)
{
    Arena *arena = names->scope.arena;
    Map *map = kind == NAME_TYPE ? &names->types : &names->values;
    if (!check_new_name(kind, text, map_get(map, text), where, error))
        return NULL;
    Name *name = ARENA_NEW(arena, Name);
    name->kind = kind;
    name->name = text;
    map_put(map, arena, text, name);
    *LIST_ADD(arena, &names->all) = name;
    return name;
}

Variable *names_add_variable(Names *names, const char *name, Location where)
{
    Variable *variable = ARENA_NEW(names->scope.arena, Variable);
    variable->array = (Array){.name = name, .index = names->variables.count};
    variable->where = where;
    *LIST_ADD(names->scope.arena, &names->variables) = variable;
    return variable;
}

Name *names_find_var(Names *names, const char *text, Location where, Error *error)
{
    Name *name = map_get(&names->values, text);
    if (name && name->kind == NAME_VAR)
        return name;
    Suggestion suggestion = {.typed = text};
    offer_kind(names, NAME_VAR, &suggestion);
    error_set(error, STATUS_INVALID, where, "'%s' is %s", text,
              name ? "not a var" : "no var of this spec");
    if (name || !suggestion_append(&suggestion, error))
        error_append(error, "; only names in [vars] can be set from outside");
    return NULL;
}

static bool add_section(Names *names, const Section *section, NameKind kind, Error *error)
{
    for (size_t i = 0; i < section->entries.count; i++) {
        const Entry *entry = &section->entries.items[i];
        bool is_sweep = section->kind == SECTION_SWEEP;
        if (is_sweep && (string_equals(entry->key, "where") || map_get(&names->values, entry->key)))
            continue;
        Name *name = names_add(names, kind, entry->key, entry->where, error);
        if (!name)
            return false;
        name->entry = entry;
        name->is_swept_only = is_sweep;
    }
    return true;
}

static bool add_sections(Names *names, const Spec *spec, SectionKind section, NameKind kind,
                         Error *error)
{
    for (size_t i = 0; i < spec->sections.count; i++) {
        if (spec->sections.items[i].kind == section &&
            !add_section(names, &spec->sections.items[i], kind, error))
            return false;
    }
    return true;
}

static bool apply_defines(Names *names, const Spec *spec, const Assignments *defines, Error *error)
{
    for (size_t i = 0; i < defines->count; i++) {
        const Assignment *define = &defines->items[i];
        Name *name = names_find_var(names, define->name, (Location){.file = spec->path}, error);
        if (!name) {
            error_prepend(error, "-D %s=%s: ", define->name, define->value);
            return false;
        }
        name->override = define->value;
    }
    return true;
}

bool names_open(Names *names, const Spec *spec, const Assignments *defines, Arena *arena,
                Error *error)
{
    *names = (Names){.scope = {.find = find,
                               .find_symbol = find_no_symbol,
                               .find_type = find_type,
                               .offer_names = offer_names,
                               .offer_types = offer_types,
                               .arena = arena,
                               .type_arena = arena,
                               .folder = spec->folder,
                               .stdin_taken = spec->from_stdin},
                     .spec = spec};
    return add_sections(names, spec, SECTION_VARS, NAME_VAR, error) &&
           add_sections(names, spec, SECTION_TYPES, NAME_TYPE, error) &&
           add_sections(names, spec, SECTION_BUFFERS, NAME_BUFFER, error) &&
           add_sections(names, spec, SECTION_SWEEP, NAME_VAR, error) &&
           (map_get(&names->values, "seed") ||
            names_add(names, NAME_VAR, "seed", NOWHERE, error)) &&
           apply_defines(names, spec, defines, error);
}

void names_close(Names *names)
{
    for (size_t i = 0; i < names->variables.count; i++)
        contents_close(&names->variables.items[i]->contents);
    evaluator_free(&names->scope.evaluator);
}
