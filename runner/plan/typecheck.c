// Refuses a buffer, a struct or a symbol whose type is not the one that a kernel takes it for.
//
// The source's declaration decides where there is one, unless the code is seen to compute with the
// spec's type after all. Otherwise the code decides. Pointers are followed from a parameter or a
// symbol into the buffers that they point at, and on through the pointers in those.
#include <string.h>

#include "base/file.h"
#include "plan/mismatch.h"
#include "plan/planner.h"

enum { DEEPEST_POINTER = 3, MOST_FOLLOWED = 256 };

typedef struct TypeChecker {
    const Step *step;
    const Kernel *kernel;
    const Contents *const *current; // by Array.index
    Arena arena;
    size_t followed;
    Error *error;
} TypeChecker;

// Some memory of the spec's, and what the kernel has to say about it.
typedef struct Subject {
    const Contents *contents;
    const ArrayType *type;
    const char *name;     // of a buffer or symbol; NULL for a value in `params`
    const Expr *address;  // that leads to it, or NULL
    const Type *declared; // by the source; may be NULL
    const char *claim;    // "parameter 2 of saxpy is float*"
    bool takes_bytes;     // the source says char*
    CodeQuestion question;
} Subject;

static bool check_subject(TypeChecker *checker, Subject subject, unsigned depth);

// The "[n]" of `f64[n]: rand()`, so that a pasted line still follows its vars; NULL for none.
static const char *written_shape(Arena *arena, const Contents *contents)
{
    const Node *head = contents->node;
    head = head && head->kind == NODE_FILLED ? head->children : head;
    if (!head || head == contents->body || head->kind != NODE_INDEX)
        return NULL;
    return strchr(arena_slice(arena, contents->source->text + head->start, head->end - head->start),
                  '[');
}

static void append_pasted_line(TypeChecker *checker, const Subject *subject, const Type *wanted)
{
    enum { LONGEST_PASTED = 200 };
    const Contents *contents = subject->contents;
    const Node *body = contents->body;
    bool is_symbol = !subject->address;
    ArrayType type = {wanted, subject->type->shape};
    bool is_resized = is_symbol && wanted->size != subject->type->element->size;
    if (is_resized)
        type.shape = (Shape){1, {array_bytes(subject->type) / wanted->size}};
    Text line = {0};
    const char *shape = is_resized ? NULL : written_shape(&checker->arena, contents);
    if (shape)
        text_printf(&line, "%s%s", wanted->name, shape);
    else
        array_format_type(&type, &line);
    if (body && body->end - body->start <= LONGEST_PASTED)
        text_printf(&line, ": %.*s", (int)(body->end - body->start),
                    contents->source->text + body->start);
    else if (body)
        text_add(&line, ": ...");
    error_append(checker->error, "\ndeclare it as:  %s = %s", subject->name, text_string(&line));
    text_free(&line);
}

void plan_append_layout(const Type *layout, Error *error)
{
    if (!layout || type_is_builtin(layout))
        return;
    Arena arena = {0};
    Text lines = {0};
    layout_format(layout, "\n  ", &arena, &(Map){0}, &lines);
    error_append(error, "\nthe source's layout, for [types], is:%s", text_finish(&lines, &arena));
    arena_free(&arena);
}

// `wanted` may be NULL. Returns false.
static bool append_cure(TypeChecker *checker, const Subject *subject, const Type *wanted)
{
    Error *error = checker->error;
    const Type *given = subject->type->element;
    bool is_vector = type_is_builtin(given) && !type_is_scalar(given);
    if (wanted && string_starts_with(wanted->name, "__nv_fp4x")) {
        error_append(error, "; make it e2m1, whose length counts numbers and not bytes");
    } else if (wanted && !type_is_builtin(wanted)) {
        plan_append_layout(wanted, error);
    } else if (wanted && type_is_scalar(wanted) && !subject->declared && is_vector) {
        error_append(error, "; make it a vector of %s", wanted->name);
    } else if (wanted && subject->name) {
        append_pasted_line(checker, subject, wanted);
    } else if (wanted) {
        error_append(error, "; make it %s", wanted->name);
    } else if (is_vector) {
        error_append(error, "\ngive it the kernel's element type, which has that size");
    } else {
        error_append(error, "\ngive %s the fields and the alignas(...) of the kernel's struct",
                     given->name);
    }
    if (subject->address)
        error_append(error, "\nif the kernel is meant to reinterpret its bytes, pass ptr(%s)",
                     node_excerpt(subject->address->source, subject->address->node).text);
    else
        error_append(error, "\nif the kernel is meant to reinterpret the bytes, give them as u8");
    return false;
}

static void start_message(TypeChecker *checker, const Subject *subject)
{
    Location where =
        subject->address ? expr_location(subject->address) : contents_location(subject->contents);
    const char *type = subject->type->element->name;
    if (subject->name)
        error_set(checker->error, STATUS_INVALID, where, "%s holds %s, but ", subject->name, type);
    else
        error_set(checker->error, STATUS_INVALID, where, "'%s' is of type %s, but ",
                  node_excerpt(subject->contents->source, subject->contents->node).text, type);
}

static bool check_type(TypeChecker *checker, const Subject *subject)
{
    if (subject->takes_bytes && subject->type->element == type_of_scalar(SCALAR_I8))
        return true;
    Text by_source = {0};
    Text by_code = {0};
    Agreement agreement = subject->declared
                              ? compare_with_declared(subject->type, subject->declared, &by_source)
                              : TYPES_UNDECIDED;
    CodeEvidence code = {0};
    if (agreement != TYPES_AGREE && subject->question.use)
        code = compare_with_code(subject->question, &by_code);
    const char *source_detail = text_finish(&by_source, &checker->arena);
    const char *code_detail = text_finish(&by_code, &checker->arena);

    bool is_overruled = code.confirms && !code.against && type_is_uniform(subject->type->element) &&
                        !source_detail[0];
    if (agreement == TYPES_DIFFER && !is_overruled) {
        start_message(checker, subject);
        error_append(checker->error, "%s%s%s", subject->claim, source_detail[0] ? ": " : "",
                     source_detail);
        return append_cure(checker, subject, subject->declared);
    }
    if (!code.against)
        return true;
    start_message(checker, subject);
    error_append(checker->error, "%s %s (%s:%u)", checker->kernel->source_name, code_detail,
                 path_name(code.against->where.file), code.against->where.line);
    return append_cure(checker, subject, code.wanted);
}

// `target` has what is known of the memory that `expr` points at, if it is a plain address. Both
// ptr(x) and arithmetic on an address say that the spec deals in bytes.
static bool check_address(TypeChecker *checker, const Expr *expr, Subject target, unsigned depth)
{
    if (expr->kind == EXPR_CHOICE)
        return check_address(checker, expr->operands[1], target, depth) &&
               check_address(checker, expr->operands[2], target, depth);
    if (expr->kind != EXPR_ADDRESS)
        return true;
    const Array *array = expr->access.array;
    const Node *place = expr->node->kind == NODE_ADDRESS ? expr->node->children : expr->node;
    bool is_whole = place->kind == NODE_NAME ||
                    (place->kind == NODE_INDEX && place->children->kind == NODE_NAME);
    target.contents = checker->current[array->index];
    target.type = &array->type;
    target.name = array->name;
    target.address = expr;
    return !target.contents || !array->type.element || !is_whole ||
           check_subject(checker, target, depth);
}

static bool check_pointers(TypeChecker *checker, const Subject *holder, Expr *const *leaves,
                           uint64_t start, unsigned depth)
{
    const Type *type = holder->contents->type.element;
    for (size_t i = 0; i < type->leaf_count && checker->followed < MOST_FOLLOWED; i++) {
        if (!(leaves[i]->needs & NEEDS_ADDRESS))
            continue;
        checker->followed++;
        PtxMemoryUse use =
            ptx_pointee_use(holder->question.use, start + type->leaves[i].offset, &checker->arena);
        if (!check_address(checker, leaves[i], (Subject){.question.use = &use}, depth + 1))
            return false;
    }
    return true;
}

static bool check_subject(TypeChecker *checker, Subject subject, unsigned depth)
{
    const Contents *contents = subject.contents;
    subject.question.given = subject.type;
    if (!check_type(checker, &subject))
        return false;
    if (!subject.question.use || !(contents->needs & NEEDS_ADDRESS) || depth == DEEPEST_POINTER)
        return true;
    if (contents->leaves && !check_pointers(checker, &subject, contents->leaves, 0, depth))
        return false;
    for (size_t i = 0; i < MIN_OF(contents->late_items.count, MOST_FOLLOWED); i++) {
        const LateItem *item = &contents->late_items.items[i];
        if (!check_pointers(checker, &subject, item->leaves,
                            item->index * contents->type.element->size, depth))
            return false;
    }
    return true;
}

static bool check_param(TypeChecker *checker, const PtxUsage *usage, size_t index)
{
    const Kernel *kernel = checker->kernel;
    const Param *param = &kernel->params[index];
    const Contents *contents = checker->step->launch.params[index];
    Subject subject = {.declared = param->layout,
                       .question.use = usage ? usage->params[index] : NULL};
    if (param->source_type)
        subject.claim = arena_printf(&checker->arena, "parameter %zu of %s is %s", index + 1,
                                     kernel->source_name, param->source_type);
    checker->followed = 0;
    bool is_address = contents->type.element == type_of_scalar(SCALAR_PTR) && contents->leaves &&
                      contents->type.shape.rank == 0;
    if (is_address) {
        PtxMemoryUse use =
            usage ? ptx_pointee_use(usage->params[index], 0, &checker->arena) : (PtxMemoryUse){0};
        // Numba's arrays have been checked as a whole.
        subject.takes_bytes = param_points_at_char(param);
        subject.declared = !param->is_pointer || !subject.claim || subject.takes_bytes ? NULL
                           : param->pointee ? param->pointee
                                            : param->layout;
        subject.question = (CodeQuestion){.use = &use, .may_be_words = param_points_at_void(param)};
        return kernel->producer == PRODUCER_NUMBA ||
               check_address(checker, contents->leaves[0], subject, 0);
    }
    // params.c has held a number to the type that the source or the PTX gives it.
    if (param->value_type || param->is_pointer || (param->type && param->size >= sizeof(float)))
        return true;
    subject.contents = contents;
    subject.type = &contents->type;
    subject.question.alignment = param->alignment;
    return check_subject(checker, subject, 0);
}

static bool check_symbol(TypeChecker *checker, const PlannedModule *module, const PtxUsage *usage,
                         const Symbol *symbol)
{
    const Variable *variable = module->symbols[symbol->index];
    const Contents *contents = variable ? checker->current[variable->array.index] : NULL;
    if (!contents)
        return true;
    Subject subject = {.contents = contents, .type = &contents->type, .name = symbol->source_name};
    subject.question.use = usage ? ptx_variable_use(usage, symbol->variable) : NULL;
    if (symbol->type && symbol->type->size >= sizeof(float)) {
        subject.declared = contents->type.element; // symbols.c has held it to the PTX's type
    } else if (!symbol->type && (subject.declared = symbol_layout(module->program, symbol))) {
        subject.claim =
            arena_printf(&checker->arena, "the source declares it as %s", subject.declared->name);
    }
    checker->followed = 0;
    return check_subject(checker, subject, 0);
}

bool plan_check_types(const Plan *plan, const Step *step, const Contents *const *current,
                      Error *error)
{
    const PlannedModule *module = &plan->modules.items[step->launch.module];
    const Kernel *kernel = step->launch.kernel;
    const PtxUsage *usage = kernel_memory_usage(module->program, kernel);
    const KernelReach *reach = kernel_reach(module->program, kernel);
    TypeChecker checker = {.step = step, .kernel = kernel, .current = current, .error = error};
    bool ok = true;
    for (size_t i = 0; ok && i < kernel->param_count; i++)
        ok = check_param(&checker, usage, i);
    for (size_t i = 0; ok && i < reach->symbols.count; i++)
        ok = check_symbol(&checker, module, usage, reach->symbols.items[i].symbol);
    arena_free(&checker.arena);
    return ok;
}
