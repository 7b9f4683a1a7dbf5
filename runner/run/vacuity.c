#include "run/vacuity.h"

#include <inttypes.h>

#include "plan/host.h"
#include "plan/reach.h"
#include "run/steps.h"

// Tried alone first, since a costly formula would otherwise be worked out twice.
enum { FIRST_ELEMENTS = 256 };

// What a [set] or a [host] step found in the arrays that it reads.
typedef struct Origin {
    bool has_results;         // some launch had changed one
    const Array *overwritten; // one such that had started as an input
    uint64_t launches;        // that had run by then
} Origin;

// What an array held when the spec last wrote it.
typedef struct ArrayStart {
    bool is_needed; // by some step
    size_t expectations;
    const Contents *contents; // NULL for a module's initial value, and where it is unknown
    Region copy;              // where `contents` cannot be worked out again
    uint64_t launches;        // that had run by then
    Origin derived;           // of a function of launches' results that has taken its place
} ArrayStart;

typedef struct StepRecord {
    ExpectReads reads;     // also of a [set] or a [host] that may follow a launch
    uint64_t last_launch;  // a launch's latest number, from 1
    const char *complaint; // an expectation's, should the spec show no effect
    bool is_loose;         // ... which stands even where another is marked as vacuous
    bool is_suspect;       // of having compared unwritten elements
    uint64_t unwritten;    // how many, by the second run
} StepRecord;

typedef struct Vacuity {
    const ArrayReach *reach; // by Array.index, as is the next
    ArrayStart *starts;
    StepRecord *steps;
    uint64_t launches;
    Origin origin; // of the step that is running
    bool shows_effect;
    bool has_marked; // some expectation has `vacuous`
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
    start->derived = (Origin){0};
    start->launches = vacuity->launches;
    bool is_at_hand = can_be_made_again(contents) || !may_change(vacuity, array) ||
                      (is_first && array->needs_old);
    return !start->is_needed || is_at_hand || array_bytes(&array->type) == 0 ||
           storage_snapshot(&session->storage, array, &start->copy, error);
}

static ArrayList sources_of(const Step *step, Arena *arena)
{
    ArrayList sources = step->kind == SECTION_SET ? step->set.contents->reads : (ArrayList){0};
    for (size_t i = 0; step->kind == SECTION_HOST && i < step->host->buffers.count; i++)
        *LIST_ADD(arena, &sources) = &step->host->buffers.items[i].variable->array;
    for (size_t i = 0; step->kind == SECTION_HOST && i < step->host->values.count; i++) {
        const Contents *value = step->host->values.items[i].contents;
        for (size_t k = 0; value && k < value->reads.count; k++)
            *LIST_ADD(arena, &sources) = value->reads.items[k];
    }
    return sources;
}

bool vacuity_open(Session *session, Error *error)
{
    Plan *plan = &session->plan;
    Vacuity *vacuity = session->vacuity = ARENA_NEW(&plan->arena, Vacuity);
    vacuity->reach = reach_of_launches(plan, &plan->arena);
    vacuity->starts = ARENA_ARRAY(&plan->arena, ArrayStart, plan->names.variables.count);
    vacuity->steps = ARENA_ARRAY(&plan->arena, StepRecord, plan->steps.count);
    bool follows_launch = false;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        ExpectReads *reads = &vacuity->steps[i].reads;
        vacuity->has_marked |= step->may_be_vacuous;
        follows_launch |= step->kind == SECTION_LAUNCH;
        if (step->kind == SECTION_EXPECT) {
            *reads = reach_of_expectation(&step->expect, &plan->arena);
            vacuity->starts[step->expect.subject->array.index].is_needed = true;
            vacuity->starts[step->expect.subject->array.index].expectations++;
        } else if (follows_launch || step->depth > 0) {
            reads->current = sources_of(step, &plan->arena);
        }
        for (size_t k = 0; k < reads->current.count; k++)
            vacuity->starts[reads->current.items[k]->index].is_needed = true;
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

bool vacuity_note_write(Session *session, const Variable *target, const Contents *contents,
                        Error *error)
{
    Vacuity *vacuity = session->vacuity;
    if (session->mode != MODE_FULL)
        return true;
    if (!vacuity->origin.has_results)
        return start_array(session, &target->array, contents, false, error);
    vacuity->starts[target->array.index].derived = vacuity->origin;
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

static bool has_changed(Session *session, const Array *array, bool *changed, Error *error)
{
    const Vacuity *vacuity = session->vacuity;
    *changed = false;
    if (!launches_may_write(&vacuity->reach[array->index]) || array_bytes(&array->type) == 0 ||
        vacuity->launches == vacuity->starts[array->index].launches)
        return true;
    ExpectStep itself = {.subject = session->plan.names.variables.items[array->index],
                         .type = array->type,
                         .equals = &(Contents){0},
                         .tolerance.nan_equal = true};
    Check check = {.expect = &itself, .expected_at = session->storage.addresses[array->index]};
    bool is_same = false;
    bool ok = passes_with_start(session, &check, array, &is_same, NULL, error);
    *changed = !is_same;
    return ok;
}

bool vacuity_note_reads(Session *session, const Step *step, Error *error)
{
    if (session->mode != MODE_FULL)
        return true;
    Vacuity *vacuity = session->vacuity;
    const ArrayList *sources = &record_of(session, step)->reads.current;
    Origin origin = {.launches = vacuity->launches};
    for (size_t i = 0; i < sources->count; i++) {
        const Array *array = sources->items[i];
        const ArrayStart *start = &vacuity->starts[array->index];
        bool changed = start->derived.has_results;
        if (!changed && !has_changed(session, array, &changed, error))
            return false;
        origin.has_results |= changed;
        if (changed && !start->derived.has_results && is_input(vacuity, array) &&
            (!origin.overwritten || start->expectations == 0))
            origin.overwritten = array;
    }
    vacuity->origin = origin;
    // A function may fill a buffer with the zeros that it already holds, which shows as no change.
    for (size_t i = 0; step->kind == SECTION_HOST && i < step->host->buffers.count; i++) {
        const HostBufferUse *use = &step->host->buffers.items[i];
        const Array *array = &use->variable->array;
        if (origin.has_results && use->may_write && !vacuity->reach[array->index].is_reachable &&
            !is_input(vacuity, array))
            vacuity->starts[array->index].derived = origin;
    }
    return true;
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

// An input that has an expectation is a result too, unless that is the one in question.
static bool is_unchecked(const Vacuity *vacuity, const Array *input, const Array *subject)
{
    return vacuity->starts[input->index].expectations <= (input == subject);
}

static bool find_overwritten_input(Session *session, const Step *step, const Check *check,
                                   const Array **overwritten, Error *error)
{
    const Vacuity *vacuity = session->vacuity;
    const ExpectReads *reads = &record_of(session, step)->reads;
    const Array *subject = &step->expect.subject->array;
    for (size_t i = 0; !*overwritten && i < reads->current.count; i++) {
        const Array *array = reads->current.items[i];
        if (!is_unchecked(vacuity, array, subject) ||
            (array == subject && !reads->computes_with_itself) ||
            vacuity->starts[array->index].derived.has_results ||
            array_list_has(&reads->old, array) || !is_input(vacuity, array) ||
            !changed_with_subject(vacuity, array, subject))
            continue;
        bool passes = false;
        if (!passes_with_start(session, check, array, &passes, NULL, error))
            return false;
        *overwritten = passes ? NULL : array;
    }
    return true;
}

// Whether `reference` was made, after the latest launch, from an input which that launch had
// overwritten on its way to `result`.
static bool is_spoilt(const Vacuity *vacuity, const Array *reference, const Array *result,
                      const Array *subject)
{
    const Origin *origin = &vacuity->starts[reference->index].derived;
    return origin->overwritten && origin->launches == vacuity->launches &&
           !vacuity->starts[result->index].derived.has_results &&
           is_unchecked(vacuity, origin->overwritten, subject) &&
           changed_with_subject(vacuity, origin->overwritten, result);
}

// It may stand on either side of the comparison.
static const Array *find_spoilt_reference(const Session *session, const Step *step)
{
    const ExpectReads *reads = &record_of(session, step)->reads;
    const Array *subject = &step->expect.subject->array;
    for (size_t i = 0; reads->old.count == 0 && i < reads->current.count; i++) {
        const Array *array = reads->current.items[i];
        if (is_spoilt(session->vacuity, array, subject, subject))
            return array;
        if (is_spoilt(session->vacuity, subject, array, subject))
            return subject;
    }
    return NULL;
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
    bool is_derived = vacuity->starts[subject->index].derived.has_results;
    double largest_expected = 0; // measured only where it is used below, as that takes time
    if (!passes_with_start(session, check, subject, &passes,
                           is_derived || !step->may_be_vacuous ? &largest_expected : NULL, error))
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
    // An error that a later step has worked out from the results is rightly 0, as it was at first.
    bool is_residual = is_derived && !reach->is_reachable && largest_expected == 0;
    vacuity->shows_effect = !passes || is_residual;
    if (!vacuity->shows_effect && !record->complaint && !step->may_be_vacuous) {
        record->complaint = complain(&session->plan.arena, &step->expect, reach, largest_expected);
        record->is_loose = reach->is_written && largest_expected > 0 &&
                           step->expect.tolerance.atol >= largest_expected;
    }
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

// `reference` is NULL where the expectation's own formula reads the input.
static void explain_overwritten(const Array *subject, const Array *input, const Array *reference,
                                Text *message)
{
    if (reference)
        text_printf(message,
                    "%s: %s was made from %s after the launch had overwritten that input\n"
                    "move the step that makes %s above the launch",
                    subject->name, reference->name, input->name, reference->name);
    else
        text_printf(message,
                    "%s: this passes only because the launch overwrote %s, an input on which the "
                    "formula rests\nwrite old(%s[i]) for what it held before",
                    subject->name, input->name, input->name);
    if (input != subject)
        text_printf(message, "; if %s is a result too, give it an [expect %s] of its own",
                    input->name, input->name);
    else if (!reference)
        text_add(message, ", or 'holds' for a property of the result");
    text_add(message, VACUOUS_CURE);
}

bool vacuity_examine(Session *session, const Step *step, const Check *check,
                     const CheckResult *found, bool *passed, Text *message, Error *error)
{
    Vacuity *vacuity = session->vacuity;
    const Array *input = NULL;
    const Array *reference = NULL;
    if (!step->may_be_vacuous) {
        record_of(session, step)->is_suspect |= found->has_undef_bits;
        vacuity->has_suspects |= found->has_undef_bits;
        if ((reference = find_spoilt_reference(session, step)))
            input = vacuity->starts[reference->index].derived.overwritten;
        else if (!find_overwritten_input(session, step, check, &input, error))
            return false;
    }
    if (!input)
        return vacuity->shows_effect || seek_effect(session, step, check, error);
    *passed = false;
    text_truncate(message, 0);
    explain_overwritten(&step->expect.subject->array, input, reference, message);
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
        else if (record->complaint && !session->vacuity->shows_effect &&
                 (record->is_loose || !session->vacuity->has_marked))
            verdict_overturn(session, step, record->complaint);
    }
    return true;
}
