#include <inttypes.h>

#include "run/expect_origin.h"
#include "run/golden.h"
#include "run/reader.h"
#include "run/steps.h"
#include "run/twin.h"
#include "run/vacuity.h"
#include "run/watching.h"

static Device *take_device(Session *session, Error *error)
{
    const TestSettings *test = &session->plan.test;
    Result *result = session->result;
    Device *device = backends_get(session->backends, test->device, &result->notes, error);
    if (!device) {
        if (error->status == STATUS_SKIP)
            error_locate(error, test->where);
        return NULL;
    }
    result->has_device = true;
    result->device = device->info;
    if (test->arch_is_exact ? device->info.arch == test->arch : device->info.arch >= test->arch)
        return device;
    error_set(error, STATUS_SKIP, test->where, "needs sm_%u%s, but %s is sm_%u", test->arch,
              test->arch_is_exact ? " exactly" : " or later", device->info.name, device->info.arch);
    return NULL;
}

static Target ask_target(void *context)
{
    Session *session = context;
    const Device *device = take_device(session, &session->result->error);
    session->arch_refused = !device;
    return device ? (Target){device->info.arch, device->info.is_gpu} : (Target){0};
}

// The first fault stays the result, whatever follows from it.
static bool record_failure(Session *session, const Error *error)
{
    if (!session->has_faulted) {
        session->result->error = *error;
        session->result->status = error->status;
    }
    return false;
}

static bool enter_files(Session *session, Error *error)
{
    Plan *plan = &session->plan;
    FileUses uses = {0};
    files_list(plan->spec, plan->options, &plan->arena, &uses);
    files_list_indirect(plan, &uses);
    for (size_t i = 0; i < uses.count; i++) {
        if (!ledger_add(&session->files, &uses.items[i], error))
            return false;
    }
    return true;
}

// --strict: the first warning is the failure.
static bool check_warnings(const Session *session, Error *error)
{
    const Notes *notes = &session->result->notes;
    for (size_t i = 0; session->plan.options->strict && i < notes->list.count; i++) {
        const Note *note = &notes->list.items[i];
        if (note->level == NOTE_WARNING)
            return FAIL(error, STATUS_FAIL, note->where,
                        "--strict takes a warning for a failure: %s", note->message);
    }
    return true;
}

bool session_plan(Session *session, const Spec *spec, const RunOptions *options, Backends *backends,
                  Result *result)
{
    session->backends = backends;
    session->result = result;
    session->start = clock_now();
    Error error;
    TargetQuery target = {options->dry_run ? NULL : ask_target, session};
    bool ok =
        plan_build(&session->plan, spec, options, target, &result->arena, &result->notes, &error);
    result->checked = session->plan.settings.check;
    result->read_stdin = session->plan.names.scope.stdin_taken && !spec->from_stdin;
    ok = ok && enter_files(session, &error);
    if (ok && options->dry_run)
        ok = plan_rehearse(&session->plan, &result->arena, &result->plan, &error) &&
             check_warnings(session, &error);
    if (ok)
        return true;

    // What fails only for want of the device that [test] asks for is a skip.
    bool may_be_skipped =
        !options->dry_run && (error.status == STATUS_UNAVAILABLE || session->arch_refused);
    if (may_be_skipped && !take_device(session, &result->error) &&
        result->error.status == STATUS_SKIP)
        error = result->error;
    return record_failure(session, &error);
}

static bool open_storage(Session *session, Device *device, Error *error)
{
    return device->ops->configure(device, &session->plan.settings, error) &&
           twin_open_storage(session, device, error) && vacuity_open(session, error);
}

static void close_storage(Session *session)
{
    vacuity_close(session);
    twin_close(session);
    storage_close(&session->storage);
}

bool session_start(Session *session)
{
    Error error;
    Plan *plan = &session->plan;
    Device *device = take_device(session, &error);
    session->verdicts = ARENA_ARRAY(&plan->arena, size_t, plan->steps.count);
    if (device && open_storage(session, device, &error))
        return true;
    session->result->device_lost = device && device->lost;
    return record_failure(session, &error);
}

void describe_round(const Session *session, const Step *step, Text *out)
{
    if (step->depth == 0)
        return;
    const Step *repeat = &session->plan.steps.items[step->enclosing];
    const char *name = repeat->repeat.variable;
    describe_round(session, repeat, out);
    text_printf(out, "%s%s%s %" PRIu64, repeat->depth ? ", " : "\nin [repeat] at ",
                name ? name : "round", name ? " =" : "", session->storage.counters[repeat->depth]);
}

static bool run_steps(Session *session, size_t first, size_t end, Error *error);

static bool evaluate_now(Session *session, const Expr *expr, Number *number, Error *error)
{
    Mirrors mirrors = MIRRORS_NONE;
    Reader reader;
    reader_open(&reader, &session->storage, &mirrors);
    bool ok = evaluate_number(&reader.evaluator, expr, number, error);
    reader_close(&reader);
    mirrors_free(&mirrors);
    return ok;
}

static bool run_launch_if_due(Session *session, const Step *step, Error *error)
{
    Number is_due = {.integer = 1};
    if (step->launch.when && !evaluate_now(session, step->launch.when, &is_due, error))
        return false;
    if (is_due.integer == 0)
        return true;
    if (session->vacuity)
        vacuity_note_launch(session, step);
    return run_launch(session, step, error);
}

static bool run_repeat(Session *session, size_t index, Error *error)
{
    const Step *step = &session->plan.steps.items[index];
    Number count = {0};
    bool ok = evaluate_now(session, step->repeat.count, &count, error);
    if (ok && count.integer < 0)
        return INVALID(error, expr_location(step->repeat.count),
                       "count is %s, but it cannot be negative", number_format(count).text);

    for (uint64_t round = 0; ok && round < count.integer; round++) {
        session->storage.counters[step->depth] = round;
        ok = deadline_check(session->plan.settings.deadline, "repeating", error) &&
             run_steps(session, index + 1, step->repeat.end, error);
    }
    return ok;
}

// Whether the step changes memory, rather than tells of it.
static bool drives(const Step *step)
{
    return step->kind == SECTION_LAUNCH || step->kind == SECTION_SET ||
           step->kind == SECTION_HOST || step->kind == SECTION_REPEAT;
}

static bool is_passed_over(const Session *session, const Step *step)
{
    if (session->mode == MODE_PROBE && vacuity_wants_probe(session, step))
        return false;
    if (session->mode != MODE_FULL || session->has_faulted)
        return !drives(step);
    return step->kind == SECTION_OUTPUT && !step->output.whole &&
           session->plan.options->skip_outputs;
}

static bool run_step(Session *session, const Step *step, Error *error)
{
    const LaunchHook *hook = session->hook;
    if (hook && hook->before_step && !hook->before_step(hook->context, step, error))
        return false;
    if (is_passed_over(session, step))
        return true;
    session->has_reported |= !drives(step);
    if (step->kind == SECTION_EXPECT_STDOUT)
        return run_expect_stdout(session, step, error);
    if (step->kind == SECTION_EXPECT_ERROR)
        return run_expect_error(session, step, error);
    if (step->kind == SECTION_EXPECT_COUNTS)
        return run_expect_counts(session, step, error);
    if (step->kind == SECTION_OUTPUT && step->output.shared)
        return run_shared_print(session, &step->output, error);
    if (session->storage.device->lost)
        return UNAVAILABLE(
            error, step->where,
            "after a fault the GPU can do nothing more in this process; end the spec "
            "with its [expect-error], or use --device cpu");
    switch (step->kind) {
    case SECTION_LAUNCH:
        return run_launch_if_due(session, step, error);
    case SECTION_SET:
        return vacuity_note_reads(session, step, error) &&
               storage_write(&session->storage, step->set.target, step->set.contents, error) &&
               twin_follow_write(session, step->set.target, step->set.contents, error) &&
               vacuity_note_write(session, step->set.target, step->set.contents, error);
    case SECTION_HOST:
        return vacuity_note_reads(session, step, error) && run_host(session, step, error);
    case SECTION_REPEAT:
        return run_repeat(session, (size_t)(step - session->plan.steps.items), error);
    case SECTION_EXPECT:
        return session->mode == MODE_PROBE ? vacuity_probe(session, step, error)
                                           : run_expect(session, step, error);
    default:
        return run_output(session, step, error);
    }
}

static bool explain_failure(const Session *session, const Step *step, Error *error)
{
    Text round = {0};
    if (step->kind != SECTION_REPEAT)
        describe_round(session, step, &round);
    error_append(error, "%s", text_string(&round));
    text_free(&round);
    return error_locate(error, step->where);
}

static bool run_steps(Session *session, size_t first, size_t end, Error *error)
{
    for (size_t i = first; i < end;) {
        const Step *step = &session->plan.steps.items[i];
        if (!run_step(session, step, error))
            return explain_failure(session, step, error);
        i = step->kind == SECTION_REPEAT ? step->repeat.end : i + 1;
    }
    return true;
}

// Runs the steps once more, on memory of their own in which `undef` is other bytes. An expectation
// that then fails had passed only because two unwritten elements held the same filler.
static bool probe_unwritten(Session *session, Error *error)
{
    Storage first = session->storage;
    Result *result = session->result;
    Result scratch = {.checked = result->checked};
    session->storage = (Storage){.varies_undef = true, .is_checked = first.is_checked};
    session->result = &scratch;
    session->mode = MODE_PROBE;
    bool ok = storage_open(&session->storage, &session->plan, first.device, error) &&
              run_steps(session, 0, session->plan.steps.count, error);
    storage_close(&session->storage);
    result_free(&scratch);
    session->storage = first;
    session->result = result;
    session->mode = MODE_FULL;
    session->has_faulted = false;
    if (!ok)
        error_prepend(
            error, "in a second run, to see whether elements that look unwritten were written: ");
    return ok;
}

// What can be judged only once every step has run and passed.
static bool conclude(Session *session, Error *error)
{
    const Result *result = session->result;
    if (vacuity_has_suspects(session) && !session->storage.device->lost &&
        !probe_unwritten(session, error))
        return false;
    if (!vacuity_conclude(session, error))
        return false;
    return result->status != STATUS_PASS ||
           (check_warnings(session, error) && goldens_commit(session, error));
}

static bool finish_run(Session *session, bool ok, const Error *error)
{
    session->result->device_lost = session->storage.device->lost;
    return ok ? session->result->status == STATUS_PASS : record_failure(session, error);
}

// A GPU's printf buffer can grow only in a new context. So after a launch has lost text, the spec
// starts again with a larger one, provided that nothing but the kernels' text has been reported.
static bool run_all_steps(Session *session, Error *error)
{
    Result *result = session->result;
    Device *device = session->storage.device;
    while (!run_steps(session, 0, session->plan.steps.count, error)) {
        if (!session->printf_size || session->has_reported || result->faults.count > 0)
            return false;
        session->plan.settings.printf_size = session->printf_size;
        session->printf_size = 0;
        session->launches_shown = MAX_OF(session->launches_shown, result->launches);
        result->launches = 0;
        close_storage(session);
        session->storage = (Storage){.device = device};
        session->vacuity = NULL;
        if (!open_storage(session, device, error))
            return false;
    }
    return true;
}

bool session_run(Session *session)
{
    Error error;
    const Plan *plan = &session->plan;
    bool ok = watching_open(session, &error) && run_all_steps(session, &error);
    twin_close(session);
    for (size_t i = 0; ok && i < plan->closing_steps.count; i++)
        ok = run_step(session, &plan->closing_steps.items[i], &error);
    ok = ok && watching_check_trace(session, &error);
    watching_close(session);
    origin_explain_failures(session);
    if (ok && session->result->status == STATUS_PASS)
        ok = conclude(session, &error);
    return finish_run(session, ok, &error);
}

bool session_replay(Session *session, const LaunchHook *hook)
{
    Error error;
    session->mode = MODE_REPLAY;
    session->hook = hook;
    bool ok = run_steps(session, 0, session->plan.steps.count, &error);
    session->hook = NULL;
    session->mode = MODE_FULL;
    return finish_run(session, ok, &error);
}

void session_close(Session *session)
{
    goldens_close(session);
    close_storage(session);
    Error error; // releasing may have warned too
    if (session->result->status == STATUS_PASS && !check_warnings(session, &error))
        record_failure(session, &error);
    ledger_free(&session->files);
    plan_free(&session->plan);
    session->result->seconds = clock_now() - session->start;
}

void run_spec(const Spec *spec, const RunOptions *options, Backends *backends, Result *result)
{
    Session session = {0};
    if (session_plan(&session, spec, options, backends, result) && !options->dry_run &&
        session_start(&session))
        session_run(&session);
    session_close(&session);
}
