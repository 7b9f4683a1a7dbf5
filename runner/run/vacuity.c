#include "run/vacuity.h"

#include <inttypes.h>

#include "plan/reach.h"
#include "run/steps.h"

// Tried alone first, since a costly formula would otherwise be worked out twice.
enum { FIRST_ELEMENTS = 256 };

// What an array held when the spec last wrote it.
typedef struct ArrayStart {
    bool is_needed;           // by some expectation
    const Contents *contents; // NULL for a module's initial value, and where it is unknown
    Region copy;              // where `contents` cannot be worked out again
    uint64_t launches;        // that had run by then
    bool is_derived;          // a later step has put a function of launches' results in its place
} ArrayStart;

typedef struct StepRecord {
    ExpectReads reads;
    uint64_t last_launch;  // a launch's latest number, from 1
    const char *complaint; // an expectation's, should the spec show no effect
    bool is_suspect;       // of having compared unwritten elements
    uint64_t unwritten;    // how many, by the second run
} StepRecord;

typedef struct Vacuity {
    const ArrayReach *reach; // by Array.index, as is the next
    ArrayStart *starts;
    StepRecord *steps;
    uint64_t launches;
    bool shows_effect; // or need not
    bool has_suspects;
} Vacuity;

static StepRecord *record_of(const Session *session, const Step *step)
{
    return &session->vacuity->steps[step - session->plan.steps.items];
}

static bool can_be_made_again(const Contents *contents)
{
    return contents && !(contents->needs & (NEEDS_MEMORY | NEEDS_COUNTER)) &&
           !contents->is_costly && (contents->kind != CONTENTS_FILE || contents->file);
}

static bool launches_may_write(const ArrayReach *reach)
{
    return reach->has_any_writer || reach->writers.count > 0;
}

// Where this is false the array still holds its start, which then needs no copy. For a subject the
// analysis of the code is not relied on, as a mistake there would fail a sound spec.
static bool may_change(const Vacuity *vacuity, const Array *array)
{
    const ArrayReach *reach = &vacuity->reach[array->index];
    return launches_may_write(reach) || variable_of(array)->is_rewritten ||
           (reach->is_reachable && reach->has_expectation);
}

static bool start_array(Session *session, const Array *array, const Contents *contents,
                        bool is_first, Error *error)
{
    Vacuity *vacuity = session->vacuity;
    ArrayStart *start = &vacuity->starts[array->index];
    start->contents = contents;
    start->is_derived = false;
    start->launches = vacuity->launches;
    bool is_at_hand = can_be_made_again(contents) || !may_change(vacuity, array) ||
                      (is_first && array->needs_old);
    return !start->is_needed || is_at_hand || array_bytes(&array->type) == 0 ||
           storage_snapshot(&session->storage, array, &start->copy, error);
}

bool vacuity_open(Session *session, Error *error)
{
    Plan *plan = &session->plan;
    Vacuity *vacuity = session->vacuity = ARENA_NEW(&plan->arena, Vacuity);
    vacuity->reach = reach_of_launches(plan, &plan->arena);
    vacuity->starts = ARENA_ARRAY(&plan->arena, ArrayStart, plan->names.variables.count);
    vacuity->steps = ARENA_ARRAY(&plan->arena, StepRecord, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        vacuity->shows_effect |= step->may_be_vacuous;
        if (step->kind != SECTION_EXPECT || step->may_be_vacuous)
            continue;
        ExpectReads reads = vacuity->steps[i].reads =
            reach_of_expectation(&step->expect, &plan->arena);
        vacuity->starts[step->expect.subject->array.index].is_needed = true;
        for (size_t k = 0; k < reads.current.count; k++)
            vacuity->starts[reads.current.items[k]->index].is_needed = true;
    }
    for (size_t i = 0; i < plan->names.variables.count; i++) {
        const Variable *variable = plan->names.variables.items[i];
        if (!start_array(session, &variable->array, variable->entry ? &variable->contents : NULL,
                         true, error))
            return error_locate(error, variable->where);
    }
    return true;
}

void vacuity_close(Session *session)
{
    for (size_t i = 0; session->vacuity && i < session->plan.names.variables.count; i++)
        storage_release(&session->storage, &session->vacuity->starts[i].copy);
}

// Whether a value may rest on what a launch wrote, as `total = sum(t, 0, n, y[t])` does.
static bool rests_on_results(const Vacuity *vacuity, const Contents *contents)
{
    if (!contents)
        return vacuity->launches > 0;
    for (size_t i = 0; i < contents->reads.count; i++) {
        size_t index = contents->reads.items[i]->index;
        const ArrayStart *start = &vacuity->starts[index];
        if (start->is_derived ||
            (launches_may_write(&vacuity->reach[index]) && vacuity->launches > start->launches))
            return true;
    }
    return false;
}

bool vacuity_note_write(Session *session, const Variable *target, const Contents *contents,
                        Error *error)
{
    Vacuity *vacuity = session->vacuity;
    if (session->mode != MODE_FULL)
        return true;
    if (!rests_on_results(vacuity, contents))
        return start_array(session, &target->array, contents, false, error);
    vacuity->starts[target->array.index].is_derived = true;
    return true;
}

void vacuity_note_launch(Session *session, const Step *step)
{
    record_of(session, step)->last_launch = ++session->vacuity->launches;
}

void vacuity_note_effect(Session *session)
{
    session->vacuity->shows_effect = true;
}

// Whether the expectation would pass too if `array` held what it started with. An error in the
// formula, such as an index out of range, counts as not passing.
static bool passes_with_start(Session *session, const Check *passed, const Array *array,
                              bool *passes, double *largest_expected, Error *error)
{
    const ArrayStart *start = &session->vacuity->starts[array->index];
    Check check = {.expect = passed->expect,
                   .expected_at = passed->expected_at,
                   .limit = FIRST_ELEMENTS,
                   .stops_at_difference = true,
                   .measures_expected = largest_expected != NULL};
    if (may_change(session->vacuity, array))
        check.stand_in =
            (StandIn){array, can_be_made_again(start->contents) ? start->contents : NULL,
                      start->copy.address ? start->copy.address
                                          : session->storage.old_regions[array->index].address};
    CheckResult found;
    bool ok = check_run(&session->storage, &check, &found, error);
    check.limit = 0;
    if (ok && shape_count(&check.expect->type.shape) > FIRST_ELEMENTS)
        ok = check_run(&session->storage, &check, &found, error);
    *passes = ok && found.comparison.compared > 0;
    if (largest_expected)
        *largest_expected = found.largest_expected;
    return ok || error->status == STATUS_FAIL || error->status == STATUS_INVALID;
}

// Whether the array started with data for a kernel, rather than with filler for it to replace.
static bool is_input(const Vacuity *vacuity, const Array *array)
{
    const Contents *contents = vacuity->starts[array->index].contents;
    if (!contents)
        return !variable_of(array)->symbol || variable_of(array)->symbol->has_initializer;
    if (contents->kind == CONTENTS_ZERO || contents->kind == CONTENTS_UNDEF)
        return false;
    bool is_uniform =
        contents->kind == CONTENTS_FORMULA && !(contents->needs & (NEEDS_INDEX | NEEDS_MEMORY));
    return !is_uniform || vacuity->reach[array->index].is_read;
}

static bool is_writer(const ArrayReach *reach, size_t step)
{
    size_t low = 0;
    for (size_t high = reach->writers.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (reach->writers.items[middle] < step)
            low = middle + 1;
        else
            high = middle;
    }
    return reach->has_any_writer ||
           (low < reach->writers.count && reach->writers.items[low] == step);
}

// Whether only launches that work on `subject` can have changed `input`. Any other that did is a
// reference kernel, or an earlier stage. Where the code does not show which of several launches
// wrote what, as in a ping-pong between two buffers, nothing is claimed.
static bool changed_with_subject(const Vacuity *vacuity, const Array *input, const Array *subject)
{
    const ArrayReach *reach = &vacuity->reach[input->index];
    uint64_t before = vacuity->starts[input->index].launches;
    bool is_sole_launch = vacuity->launches == before + 1;
    if (reach->has_any_writer)
        return is_sole_launch;
    size_t count = 0;
    for (size_t i = 0; i < reach->writers.count; i++) {
        size_t step = reach->writers.items[i];
        if (vacuity->steps[step].last_launch <= before)
            continue;
        if (++count > 1 || !is_writer(&vacuity->reach[subject->index], step))
            return false;
    }
    return count == 1 && (is_sole_launch || reach->is_written);
}

static bool find_overwritten_input(Session *session, const Step *step, const Check *check,
                                   const Array **overwritten, Error *error)
{
    const Vacuity *vacuity = session->vacuity;
    const ExpectReads *reads = &record_of(session, step)->reads;
    const Array *subject = &step->expect.subject->array;
    for (size_t i = 0; !*overwritten && i < reads->current.count; i++) {
        const Array *array = reads->current.items[i];
        if (vacuity->reach[array->index].has_expectation ||
            vacuity->starts[array->index].is_derived || array_list_has(&reads->old, array) ||
            !is_input(vacuity, array) || !changed_with_subject(vacuity, array, subject))
            continue;
        bool passes = false;
        if (!passes_with_start(session, check, array, &passes, NULL, error))
            return false;
        *overwritten = passes ? NULL : array;
    }
    return true;
}

static const char *complain(Arena *arena, const ExpectStep *expect, const ArrayReach *reach,
                            double largest_expected)
{
    const char *name = expect->subject->array.name;
    Text text = {0};
    text_printf(&text,
                "%s: this cannot tell a working kernel from an empty one: it would also pass with "
                "what %s held before the launch\n",
                name, name);
    if (!reach->is_reachable)
        text_printf(&text, "no launch is given %s; check params", name);
    else if (expect->holds)
        text_printf(
            &text,
            "start %s with contents that break the condition, or check its values with 'equals'",
            name);
    else if (largest_expected == 0)
        text_printf(&text,
                    "every expected value is 0; give the inputs other values, or start %s as undef",
                    name);
    else if (expect->tolerance.atol >= largest_expected)
        text_printf(&text,
                    "atol is %g, and the largest expected value only %g; lower atol, or use rtol",
                    expect->tolerance.atol, largest_expected);
    else
        text_printf(&text,
                    "tighten the tolerance, start %s with other contents, or also check a buffer "
                    "that the launch changes",
                    name);
    text_add(&text, VACUOUS_CURE);
    return text_finish(&text, arena);
}

static bool seek_effect(Session *session, const Step *step, const Check *check, Error *error)
{
    Vacuity *vacuity = session->vacuity;
    StepRecord *record = record_of(session, step);
    const Array *subject = &step->expect.subject->array;
    const ArrayReach *reach = &vacuity->reach[subject->index];
    bool passes = false;
    double largest_expected = 0;
    if (!passes_with_start(session, check, subject, &passes, &largest_expected, error))
        return false;
    // In `[expect want] equals = y`, or an input compared with its round trip, the result is on
    // the other side.
    bool is_reversed = !reach->is_reachable || (is_input(vacuity, subject) && !reach->is_written);
    for (size_t i = 0; passes && is_reversed && i < record->reads.current.count; i++) {
        const Array *array = record->reads.current.items[i];
        if (array != subject && may_change(vacuity, array) &&
            !passes_with_start(session, check, array, &passes, NULL, error))
            return false;
    }
    vacuity->shows_effect = !passes;
    if (passes && !record->complaint)
        record->complaint = complain(&session->plan.arena, &step->expect, reach, largest_expected);
    return true;
}

static bool starts_undef(const Vacuity *vacuity, const Array *array)
{
    const Contents *contents = vacuity->starts[array->index].contents;
    return contents && contents->kind == CONTENTS_UNDEF;
}

bool vacuity_compares_undef(const Session *session, const Step *step)
{
    const Array *subject = &step->expect.subject->array;
    const ArrayList *reads = &record_of(session, step)->reads.current;
    for (size_t i = 0; starts_undef(session->vacuity, subject) && i < reads->count; i++) {
        if (reads->items[i] != subject && starts_undef(session->vacuity, reads->items[i]))
            return true;
    }
    return false;
}

bool vacuity_examine(Session *session, const Step *step, const Check *check,
                     const CheckResult *found, bool *passed, Text *message, Error *error)
{
    Vacuity *vacuity = session->vacuity;
    if (step->may_be_vacuous)
        return true;
    record_of(session, step)->is_suspect |= found->has_undef_bits;
    vacuity->has_suspects |= found->has_undef_bits;

    const Array *input = NULL;
    if (!find_overwritten_input(session, step, check, &input, error))
        return false;
    if (!input)
        return vacuity->shows_effect || seek_effect(session, step, check, error);
    *passed = false;
    text_truncate(message, 0);
    text_printf(message,
                "%s: this passes only because the launch overwrote %s, an input on which the "
                "formula rests\n"
                "write old(%s[i]) for what it held before; if %s is a result too, give it an "
                "[expect %s] of its own" VACUOUS_CURE,
                step->expect.subject->array.name, input->name, input->name, input->name,
                input->name);
    return true;
}

bool vacuity_has_suspects(const Session *session)
{
    return session->vacuity->has_suspects;
}

bool vacuity_wants_probe(const Session *session, const Step *step)
{
    const StepRecord *record = record_of(session, step);
    return record->is_suspect && record->unwritten == 0;
}

bool vacuity_probe(Session *session, const Step *step, Error *error)
{
    CheckResult found;
    bool ok = check_run(&session->storage, &(Check){.expect = &step->expect}, &found, error);
    record_of(session, step)->unwritten = found.comparison.different;
    return ok;
}

bool vacuity_conclude(Session *session, Error *error)
{
    for (size_t i = 0; i < session->plan.steps.count; i++) {
        const Step *step = &session->plan.steps.items[i];
        const StepRecord *record = record_of(session, step);
        bool expects = step->kind == SECTION_EXPECT || step->kind == SECTION_EXPECT_STDOUT ||
                       step->kind == SECTION_EXPECT_ERROR;
        if (step->kind == SECTION_EXPECT_COUNTS && !session->verdicts[i])
            return INVALID(error, step->where,
                           "this was never checked, as its launch never ran; see to the launch's "
                           "`when`, or the count of the [repeat]");
        if (expects && !session->verdicts[i] && !step->may_be_vacuous)
            return INVALID(error, step->where,
                           "this was never checked, as the [repeat] around it has no rounds; raise "
                           "its count" VACUOUS_CURE);
        if (record->unwritten > 0)
            verdict_overturn(session, step,
                             arena_printf(&session->plan.arena,
                                          "%s: %" PRIu64
                                          " of the compared elements %s never written, and passed "
                                          "only because both sides were still undef\n"
                                          "check the grid sizes and the order of params, or leave "
                                          "those elements out with 'where'",
                                          step->expect.subject->array.name, record->unwritten,
                                          record->unwritten == 1 ? "was" : "were"));
        else if (record->complaint && !session->vacuity->shows_effect)
            verdict_overturn(session, step, record->complaint);
    }
    return true;
}
