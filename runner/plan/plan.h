// A spec with every name resolved and every type checked, before any device is open.
#ifndef PTXRUN_PLAN_PLAN_H
#define PTXRUN_PLAN_PLAN_H

#include "data/table.h"
#include "plan/cases.h"
#include "plan/keys.h"
#include "plan/listing.h"
#include "value/compare.h"

typedef struct PlannedModule {
    const char *name; // NULL for [module]
    const Section *section;
    Location where;
    ProgramRequest request;
    const Program *program; // once it is open
    Variable **symbols;     // by Symbol.index; NULL for those that the spec does not name
} PlannedModule;

typedef LIST(PlannedModule) PlannedModules;

// One to three integer formulas; none where the key is absent.
typedef struct Extent {
    const Entry *entry;
    const Expr *axes[3];
} Extent;

// A parameter whose value is a texture, surface or tensor map.
typedef struct ObjectParam {
    size_t param;
    const struct PlannedObject *planned;
} ObjectParam;

typedef struct LaunchStep {
    const char *label; // its LABEL, else the kernel's name
    size_t module;
    const Kernel *kernel;
    const Expr *when; // NULL where it always runs
    Extent grid;
    bool grid_counts_threads;
    Extent block; // where absent, `default_block`
    Dim3 default_block;
    Extent cluster; // where absent, `default_cluster`
    Dim3 default_cluster;
    const Expr *shared; // where NULL, `default_shared`
    uint32_t default_shared;
    bool cooperative;
    Contents **params;   // one for each of the kernel's
    uint32_t *multiples; // for each, what Triton was promised that it is a multiple of; may be NULL
    LIST(ObjectParam) objects;
    const Expr *bytes; // these two may be NULL
    const Expr *flops;
    bool must_fault; // an [expect-error] follows
} LaunchStep;

typedef struct SetStep {
    Variable *target;
    Contents *contents;
} SetStep;

typedef struct RepeatStep {
    const char *variable; // NULL where it has none
    const Expr *count;
    size_t end; // the step after its last
} RepeatStep;

typedef struct ExpectStep {
    Variable *subject;
    ArrayType type;   // as which it is read
    Contents *equals; // or
    const Expr *holds;
    const Expr *where;
    Tolerance tolerance;
} ExpectStep;

typedef struct StdoutStep {
    bool contains;
    bool any_order;
    bool is_bare; // unquoted text cannot end in a line break, so it needs none
    LIST(Template) texts;
    FileCall *file; // in place of `texts`
} StdoutStep;

typedef struct ErrorStep {
    bool any_kind;
    FaultKind kind;
    unsigned launch_line;
} ErrorStep;

// An [output], a --print or a --save.
typedef struct OutputStep {
    Table table;
    Contents **columns; // or
    const Variable *whole;
    const struct SharedSelector *shared; // in place of both: see plan/watches.h
    const Expr *where;
    Template path;    // empty for standard output
    const char *root; // that the path may not leave; NULL for one typed as an argument
} OutputStep;

typedef struct Step {
    SectionKind kind;
    Location where;
    unsigned depth;      // how many [repeat]s enclose it
    size_t enclosing;    // the step of the innermost
    bool may_be_vacuous; // an expectation that is meant to check nothing
    union {
        LaunchStep launch;
        SetStep set;
        struct HostStep *host; // see plan/host.h
        RepeatStep repeat;
        ExpectStep expect;
        StdoutStep printed;
        ErrorStep fault;
        struct CountsStep *counts; // see plan/watches.h
        OutputStep output;
    };
} Step;

typedef struct Plan {
    Names names; // first, so that the scope's callbacks can find the rest
    Arena arena;
    const Spec *spec;
    const RunOptions *options;
    TestSettings test;
    DeviceSettings settings;
    PlannedModules modules;
    LIST(Variable *) fills; // in an order in which each reads only earlier ones
    LIST(Step) steps;
    size_t latest_launch;       // among the steps planned so far
    LIST(Step) closing_steps;   // --print and --save
    LIST(Contents *) owned;     // the values of steps
    struct PlannedTrace *trace; // NULL without --trace
} Plan;

// Tells which device the modules are for; see ProgramRequest.
typedef struct TargetQuery {
    Target (*ask)(void *context);
    void *context;
} TargetQuery;

// `plan` starts zeroed and must not move. `plan_free` follows either way. The time limit starts
// here. Struct types go into `type_arena`, since values that are kept may need them after the plan.
bool plan_build(Plan *plan, const Spec *spec, const RunOptions *options, TargetQuery target,
                Arena *type_arena, Notes *notes, Error *error);
void plan_free(Plan *plan);

// Evaluates all that needs no device, and lists the plan in `arena`: --dry-run.
bool plan_rehearse(Plan *plan, Arena *arena, PlanListing *listing, Error *error);

// Refuses an expectation whose `where` holds nowhere.
bool check_selection(const Step *step, bool selects_any, Error *error);
// Ends every message about an expectation that checks nothing.
#define VACUOUS_CURE                                                                               \
    "\nif that is meant, add `vacuous = true` to the expectation, or a condition such as "         \
    "`vacuous = n == 0`"

// Works out a launch's geometry, all but `program` and `params`.
bool launch_measure(const Step *step, Evaluator *evaluator, Launch *launch, Error *error);
// Refuses the bytes of the launch's parameters where one breaks a promise made to Triton.
bool launch_check_multiples(const LaunchStep *step, const unsigned char *params, Error *error);
// What the geometry depends on.
unsigned launch_needs(const LaunchStep *step);

static inline const Variable *variable_of(const Array *array)
{
    return (const Variable *)array;
}

#endif
