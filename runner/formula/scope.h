// What the names in a formula mean. The planner answers, working each out when it is first asked.
#ifndef PTXRUN_FORMULA_SCOPE_H
#define PTXRUN_FORMULA_SCOPE_H

#include "base/notes.h"
#include "formula/eval/evaluator.h"

typedef enum BindingKind {
    BINDING_NONE,
    BINDING_NUMBER,
    BINDING_TEXT,
    BINDING_COUNTER,
    BINDING_ARRAY,
} BindingKind;

typedef struct Binding {
    BindingKind kind;
    Number number;
    TypeHint hint;
    const char *text;
    unsigned counter; // its depth
    Array *array;
} Binding;

typedef struct Scope Scope;

// An unknown name is no error here: the binding stays BINDING_NONE, or the type NULL.
struct Scope {
    bool (*find)(Scope *scope, const char *name, Binding *binding, Error *error);
    // Asked last, so that a module's variables hide nothing.
    bool (*find_symbol)(Scope *scope, const char *name, Binding *binding, Error *error);
    bool (*find_type)(Scope *scope, const char *name, const Type **type, Error *error);
    void (*offer_names)(Scope *scope, Suggestion *suggestion);
    void (*offer_types)(Scope *scope, Suggestion *suggestion);

    Arena *arena;
    Arena *type_arena; // for struct types, which a result's values may need after the plan
    Notes *notes;
    const char *folder;  // what paths are relative to
    bool stdin_taken;    // it can be read only once
    Evaluator evaluator; // for what is known while planning
    uint64_t sum_count;  // compiled so far
    unsigned depth;      // of recursion, through all the formulas being compiled
};

// Whether `name` is i, i0, null, true or the like, which no var or buffer may be called.
bool name_is_reserved(const char *name);

#endif
