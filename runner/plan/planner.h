// What the parts of planning share.
#ifndef PTXRUN_PLAN_PLANNER_H
#define PTXRUN_PLAN_PLANNER_H

#include "plan/plan.h"

static inline Keys plan_keys(Plan *plan, const Section *section, Error *error)
{
    return (Keys){&plan->names, section, error};
}

// [test], which also `cases_expand` reads.
bool plan_test_settings(Names *names, const Spec *spec, TestSettings *test, Error *error);

bool plan_modules(Plan *plan, TargetQuery target, Error *error);
// Refuses or warns of each -D that does nothing.
bool plan_check_macros(Plan *plan, const PlannedModule *module, Error *error);
// The paths of a [module], as they are written.
bool plan_module_paths(Keys keys, Strings *paths);
// `name` may be NULL where there is one module.
bool plan_find_module(Plan *plan, const char *name, Location where, size_t *index, Error *error);

// The values of `kernels("PATTERN")` or `kernels("PATTERN", "MODULE")` in [sweep].
bool plan_match_kernels(Names *names, const char *pattern, const char *module, Strings *kernels,
                        Error *error);

bool plan_constants(Plan *plan, Error *error);
// A buffer, else a symbol of any module.
Variable *plan_find_variable(Plan *plan, const char *text, Location where, Error *error);
// The Scope's `find_symbol`.
bool plan_find_symbol(Scope *scope, const char *name, Binding *binding, Error *error);
// A value for a buffer or symbol, declared and compiled.
Contents *plan_value_for(Plan *plan, Variable *target, const Entry *entry, Place place,
                         Error *error);

// A place that PTX declares: a parameter or a symbol.
typedef struct DeclaredPlace {
    const char *what;     // "parameter 2 of saxpy"
    const char *declared; // ".f32"
    const Type *type;     // NULL where it is untyped
    uint64_t size;
} DeclaredPlace;

// Refuses a value with no type where one is needed, or with another size or kind.
bool plan_check_fit(Plan *plan, const Contents *contents, const DeclaredPlace *place, Error *error);
// Adds the lines for [types] that declare a struct of the source's. Nothing for any other, or NULL.
void plan_append_layout(const Type *layout, Error *error);

// Zeroed, and closed with the plan.
Contents *plan_new_contents(Plan *plan);
// Evaluates up to `most` elements of a value that needs no device, for its errors alone.
bool plan_try_contents(Plan *plan, const Contents *contents, uint64_t most, Error *error);

bool plan_steps(Plan *plan, Error *error);
// Whether a [launch] has a `when` that vars alone make false. Such a launch is not planned at all.
bool launch_is_left_out(Keys keys, bool *is_left_out);
bool plan_launch(Plan *plan, const Section *section, Step *step, Error *error);
bool plan_params(Plan *plan, const Section *section, Step *step, Error *error);

typedef struct ParamValue {
    const Source *source;
    const Node *node;
} ParamValue;

// One for each of the kernel's parameters, from the `list` of those that the spec gives.
const ParamValue *plan_spread_params(Plan *plan, const Step *step, const Source *source,
                                     const Node *list, Error *error);

bool plan_host(Plan *plan, const Section *section, Step *step, Error *error);

bool plan_expect(Plan *plan, const Section *section, Step *step, Error *error);
bool plan_expect_stdout(Plan *plan, const Section *section, Step *step, Error *error);
bool plan_expect_error(Plan *plan, const Section *section, Step *step, Error *error);
bool plan_output(Plan *plan, const Section *section, Step *step, Error *error);
bool plan_closing_steps(Plan *plan, Error *error);

// Refuses symbols that are read but not set, or set but not read, and memory of the wrong type.
bool plan_audit(Plan *plan, Error *error);
// The last of those, for one launch. `current` has the latest value of each array, or NULL.
bool plan_check_types(const Plan *plan, const Step *step, const Contents *const *current,
                      Error *error);
// Fills in `multiples`, and checks the values that are known by now.
bool plan_multiples(Plan *plan, LaunchStep *launch, Error *error);

#endif
