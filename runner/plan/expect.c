// Plans the three kinds of expectation.
#include "plan/planner.h"
#include "plan/reach.h"

static const char *const TOLERANCE_KEYS[] = {"atol", "rtol", "ulp", "nan"};

static bool read_tolerance(Keys keys, Tolerance *tolerance)
{
    static const char *const NAN_WORDS[] = {"fail", "equal"};
    size_t nan = 0;
    bool ok = key_amount(keys, "atol", &tolerance->atol) &&
              key_amount(keys, "rtol", &tolerance->rtol) &&
              key_count(keys, "ulp", &tolerance->ulp) &&
              key_word(keys, "nan", NAN_WORDS, COUNT_OF(NAN_WORDS), &nan);
    tolerance->nan_equal = nan == 1;
    return ok;
}

// Whether the value is just the subject's own element, as when old() was forgotten.
static bool is_subject_itself(const Contents *equals, const Array *subject)
{
    const Type *type = equals->type.element;
    for (size_t k = 0; equals->leaves && k < type->leaf_count; k++) {
        const Expr *leaf = equals->leaves[k];
        if (!is_own_element(leaf, subject) || leaf->access.offset != type->leaves[k].offset)
            return false;
    }
    return equals->leaves != NULL;
}

static bool plan_equals(Plan *plan, Keys keys, const Entry *entry, Step *step)
{
    ExpectStep *expect = &step->expect;
    const Tolerance *tolerance = &expect->tolerance;
    if (!read_tolerance(keys, &expect->tolerance))
        return false;
    if (tolerance->rtol >= 1 && !step->may_be_vacuous)
        return INVALID(keys.error, section_find(keys.section, "rtol")->value_where,
                       "with an rtol of %s, 0 passes for any value, so this cannot tell a working "
                       "kernel from an empty one; rtol is a fraction, as in 1e-6, or "
                       "0.05 for 5%%" VACUOUS_CURE,
                       real_format(tolerance->rtol).text);
    Place place = {.is_expected = true,
                   .defers_file = plan->options->update_roots.count > 0,
                   .setting.rounds =
                       tolerance->atol > 0 || tolerance->rtol > 0 || tolerance->ulp > 0};
    expect->equals = plan_value_for(plan, expect->subject, entry, place, keys.error);
    if (!expect->equals)
        return false;
    expect->type = expect->equals->type;
    const Array *subject = &expect->subject->array;
    return !is_subject_itself(expect->equals, subject) ||
           INVALID(keys.error, entry->value_where,
                   "this compares %s with itself, so it would check nothing; write old(%s) for "
                   "what it held at the start",
                   subject->name, subject->name);
}

// Whether a condition is a quantity, true for all but 0, as when 'holds' was written for 'equals'.
static bool is_quantity(const Expr *condition)
{
    const Expr *value = condition->operands[0];
    if (!value || value->node != condition->node)
        return false;
    return value->gives == NUMBER_REAL ||
           (value->kind == EXPR_BINARY && value->op >= OP_ADD && value->op <= OP_MULTIPLY);
}

static bool plan_holds(Keys keys, Step *step)
{
    ExpectStep *expect = &step->expect;
    for (size_t i = 0; i < COUNT_OF(TOLERANCE_KEYS); i++) {
        const Entry *entry = section_find(keys.section, TOLERANCE_KEYS[i]);
        if (entry)
            return INVALID(keys.error, entry->where,
                           "%s applies to 'equals' only; put the tolerance into the condition",
                           entry->key);
    }
    expect->type = expect->subject->array.type;
    if (!expect->type.element)
        return INVALID(keys.error, keys.section->where,
                       "'%s' has no known type; give it a value of a stated type in [constants]",
                       expect->subject->array.name);
    if (!key_condition(keys, "holds", &expect->type.shape, &expect->holds))
        return false;
    if (is_quantity(expect->holds))
        return INVALID(keys.error, expr_location(expect->holds),
                       "this is a number, and would hold wherever it is not 0; compare it with "
                       "something, or write 'equals' for 'holds'");
    return (expect->holds->needs & NEEDS_MEMORY) || step->may_be_vacuous ||
           INVALID(keys.error, expr_location(expect->holds),
                   "this condition reads no buffer, so it checks no result; use %s[i] in "
                   "it" VACUOUS_CURE,
                   expect->subject->array.name);
}

bool plan_expect(Plan *plan, const Section *section, Step *step, Error *error)
{
    ExpectStep *expect = &step->expect;
    Keys keys = plan_keys(plan, section, error);
    const char *name = read_name(&plan->names, section->name, section->where, error);
    expect->subject = name ? plan_find_variable(plan, name, section->where, error) : NULL;
    if (!expect->subject || !key_flag(keys, "vacuous", &step->may_be_vacuous))
        return false;
    const Entry *equals = section_find(section, "equals");
    if (!(equals ? plan_equals(plan, keys, equals, step) : plan_holds(keys, step)))
        return false;
    if (shape_count(&expect->type.shape) == 0 && !step->may_be_vacuous)
        return INVALID(error, section->where,
                       "%s has no elements, so this would check nothing" VACUOUS_CURE, name);
    Shape *shape = arena_copy(&plan->arena, &expect->type.shape, sizeof(Shape));
    return key_condition(keys, "where", shape, &expect->where);
}

bool check_selection(const Step *step, bool selects_any, Error *error)
{
    const ExpectStep *expect = &step->expect;
    return selects_any || step->may_be_vacuous ||
           INVALID(error, expr_location(expect->where),
                   "'where' selects no element of %s, so this would check nothing; loosen "
                   "it" VACUOUS_CURE,
                   expect->subject->array.name);
}

static bool add_text(Plan *plan, TextSpan span, StdoutStep *printed, Error *error)
{
    Template *text = LIST_ADD(&plan->arena, &printed->texts);
    if (!template_compile(&plan->names.scope, span, text, error))
        return false;
    return !printed->contains || text->count > 1 || text->items[0].text[0] ||
           INVALID(error, source_location(span.source, span.start),
                   "any output contains the empty text; write equals = \"\" to expect none");
}

static bool plan_printed_file(Plan *plan, const Source *source, StdoutStep *printed, Error *error)
{
    Compiler compiler = compiler_start(&plan->names.scope, source, (Setting){0}, error);
    const Node *node = parse_value(&plan->arena, source, error);
    if (node && !node_is_file_call(node))
        return REFUSE(&compiler, node, "expected file(\"PATH\") alone; put other text in quotes");
    printed->file = ARENA_NEW(&plan->arena, FileCall);
    if (!node || !compile_file_call(&compiler, node, printed->file))
        return false;
    return !(printed->contains && printed->file->is_golden) ||
           REFUSE(&compiler, node,
                  "a golden file holds all of the text; write 'equals' for 'contains', or "
                  "file(...) for golden(...)");
}

bool plan_expect_stdout(Plan *plan, const Section *section, Step *step, Error *error)
{
    static const char *const ORDERS[] = {"exact", "any"};
    StdoutStep *printed = &step->printed;
    size_t order = 0;
    Keys keys = plan_keys(plan, section, error);
    if (!key_word(keys, "order", ORDERS, COUNT_OF(ORDERS), &order) ||
        !key_flag(keys, "vacuous", &step->may_be_vacuous))
        return false;
    printed->any_order = order == 1;
    printed->contains = section_find(section, "contains") != NULL;
    const Source *source = entry_source(
        &plan->arena, section_find(section, printed->contains ? "contains" : "equals"));
    if (string_starts_with(source->text, "file(") || string_starts_with(source->text, "golden("))
        return plan_printed_file(plan, source, printed, error);

    TextSpans items = span_split(&plan->arena, source, NULL);
    printed->is_bare = items.count == 0;
    for (size_t i = 0; i < items.count; i++)
        printed->is_bare |= !span_is_quoted(items.items[i]);
    if (printed->is_bare)
        return add_text(plan, span_of_source(source), printed, error);
    for (size_t i = 0; i < items.count; i++) {
        if (!add_text(plan, items.items[i], printed, error))
            return false;
    }
    return true;
}

bool plan_expect_error(Plan *plan, const Section *section, Step *step, Error *error)
{
    const char *kinds[FAULT_KIND_COUNT];
    for (FaultKind kind = 0; kind < FAULT_KIND_COUNT; kind++)
        kinds[kind] = fault_kind_name(kind);
    size_t kind = FAULT_KIND_COUNT;
    Keys keys = plan_keys(plan, section, error);
    if (!key_word(keys, "kind", kinds, FAULT_KIND_COUNT, &kind) ||
        !key_flag(keys, "vacuous", &step->may_be_vacuous))
        return false;
    step->fault = (ErrorStep){.any_kind = kind == FAULT_KIND_COUNT, .kind = (FaultKind)kind};

    Step *launch = &plan->steps.items[plan->latest_launch];
    if (launch->depth != step->depth || launch->enclosing != step->enclosing)
        return INVALID(error, section->where,
                       "[expect-error] and the launch on line %u must be inside the same [repeat]; "
                       "move it just below that launch",
                       launch->where.line);
    launch->launch.must_fault = true;
    step->fault.launch_line = launch->where.line;
    return true;
}
