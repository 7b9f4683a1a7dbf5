// The vars, types and buffers of a spec. Each is worked out when a formula first asks for it, so
// declarations may stand in any order.
#ifndef PTXRUN_PLAN_NAMES_H
#define PTXRUN_PLAN_NAMES_H

#include "base/map.h"
#include "formula/contents.h"
#include "plan/options.h"
#include "spec/spec.h"

typedef enum Stage { STAGE_NEW, STAGE_UNDER_WAY, STAGE_DONE } Stage;

// Memory on the device that has a name: a buffer, a module's variable, or the bytes that stand for
// a texture or tensor map which a formula mentions.
typedef struct Variable {
    Array array;
    Location where;
    const Entry *entry; // that first fills it; NULL for a symbol that [constants] leaves alone
    Contents contents;  // of that entry
    const Symbol *symbol;
    const struct PlannedObject *object;
    size_t module;
    Stage declared;
    Stage ordered;
    bool is_rewritten; // by a [set] or a [host]
} Variable;

typedef enum NameKind { NAME_VAR, NAME_TYPE, NAME_BUFFER, NAME_COUNTER, NAME_OBJECT } NameKind;

typedef struct Name {
    NameKind kind;
    const char *name;
    const Entry *entry;   // NULL for a counter, and for `seed` where the spec leaves it out
    bool is_swept_only;   // the entry is a line of [sweep], whose first value serves as the default
    const char *override; // from -D
    Stage stage;
    Binding binding; // BINDING_NONE for a counter outside its [repeat]
    const Type *type;
    struct PlannedObject *object;
} Name;

typedef struct Names {
    Scope scope; // first, so that its callbacks can find the rest
    const Spec *spec;
    Map values;
    Map types;
    LIST(Name *) all;
    LIST(Variable *) variables;  // by Array.index
    const Type *tensor_map_type; // made when first needed
    unsigned nesting;
} Names;

// Lists the names without working any out. `names_close` must follow either way.
bool names_open(Names *names, const Spec *spec, const Assignments *defines, Arena *arena,
                Error *error);
void names_close(Names *names);

bool names_resolve(Names *names, Name *name, Error *error);
// Refuses a name that is taken, reserved or no identifier.
Name *names_add(Names *names, NameKind kind, const char *text, Location where, Error *error);
Variable *names_add_variable(Names *names, const char *name, Location where);
// Fails with a suggestion unless `text` names a var.
Name *names_find_var(Names *names, const char *text, Location where, Error *error);

// The values of a line of [sweep], each as it would be typed after -D.
bool names_read_sweep(Names *names, Name *var, const Source *source, Strings *values, Error *error);

// "1000", "2.5" or a text var's text.
const char *binding_text(Arena *arena, const Binding *binding);

const Source *entry_source(Arena *arena, const Entry *entry);

#endif
