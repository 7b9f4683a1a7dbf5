// Runs a launch, and sorts out what it printed and how it faulted.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "run/objects.h"
#include "run/reader.h"
#include "run/steps.h"
#include "run/twin.h"
#include "run/vacuity.h"
#include "run/watching.h"

enum { PARAM_ALIGNMENT = 64 };

static bool produce_params(const Storage *storage, const LaunchStep *step, Reader *reader,
                           unsigned char *params, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < step->kernel->param_count; i++)
        ok = storage_produce(storage, step->params[i], &reader->evaluator,
                             params + step->kernel->params[i].offset, error);
    return ok;
}

static bool measure_work(const Expr *expr, Reader *reader, double *amount, Error *error)
{
    Number number = {0};
    if (expr && !evaluate_number(&reader->evaluator, expr, &number, error))
        return false;
    *amount = number.real;
    return true;
}

static bool prepare(const Storage *storage, const Step *step, Launch *launch, unsigned char *params,
                    ReadyLaunch *ready, Error *error)
{
    const LaunchStep *planned = &step->launch;
    Mirrors mirrors = MIRRORS_NONE;
    Reader reader;
    reader_open(&reader, storage, &mirrors);
    *ready = (ReadyLaunch){(size_t)(step - storage->plan->steps.items), planned->label,
                           .launch = launch};
    bool ok = launch_measure(step, &reader.evaluator, launch, error) &&
              produce_params(storage, planned, &reader, params, error) &&
              launch_check_multiples(planned, params, error) &&
              measure_work(planned->bytes, &reader, &ready->bytes, error) &&
              measure_work(planned->flops, &reader, &ready->flops, error);
    launch->program = storage->programs[planned->module];
    launch->params = params;
    reader_close(&reader);
    mirrors_free(&mirrors);
    return ok;
}

static bool echo_printed(const Session *session, size_t from, Error *error)
{
    FILE *echo = session->plan.options->echo;
    const Text *printed = &session->result->printed;
    if (!echo || printed->length == from)
        return true;
    size_t size = printed->length - from;
    return (fwrite(printed->bytes + from, 1, size, echo) == size && fflush(echo) == 0) ||
           UNAVAILABLE(error, NOWHERE, "cannot write what the kernel printed: %s", strerror(errno));
}

static bool same_instruction(const Fault *a, const Fault *b)
{
    const Location *here = &a->site.ptx;
    const Location *there = &b->site.ptx;
    return here->file && there->file && here->line == there->line &&
           string_equals(here->file, there->file) && string_equals(a->summary, b->summary);
}

// A faulty instruction is told once, however many rounds of a [repeat] reach it.
static void record_fault(Result *result, const Step *step, const Fault *fault, size_t earlier)
{
    for (size_t i = 0; i < earlier; i++) {
        LaunchFault *known = &result->faults.items[i];
        if (known->where.line == step->where.line && same_instruction(&known->fault, fault)) {
            known->fault.count += fault->count;
            return;
        }
    }
    *LIST_ADD(&result->arena, &result->faults) =
        (LaunchFault){result_location(result, step->where), *fault, step->launch.must_fault};
    result->fault_unplaced |= !step->launch.must_fault && !fault->site.ptx.line;
}

static void fail_with_fault(Session *session, const Step *step, const Fault *fault)
{
    Text text = {0};
    fault_format(fault, &text);
    describe_round(session, step, &text);
    error_set(&session->result->error, STATUS_FAULT, step->where, "%s", text_string(&text));
    session->result->status = STATUS_FAULT;
    session->has_faulted = true;
    text_free(&text);
}

// In a checked run these are suppressed, so the kernel ran to its end and the next can follow.
static bool is_survivable(FaultKind kind)
{
    return kind == FAULT_OUT_OF_BOUNDS || kind == FAULT_MISALIGNED || kind == FAULT_RACE ||
           kind == FAULT_UNINITIALIZED;
}

// Tells whether the run goes on.
static bool sort_out_faults(Session *session, const Step *step)
{
    Result *result = session->result;
    const Faults *faults = &result->fault_store;
    size_t earlier = result->faults.count;
    bool goes_on = result->checked && !session->storage.device->lost;
    for (size_t i = session->first_fault; i < faults->list.count; i++) {
        record_fault(result, step, &faults->list.items[i], earlier);
        goes_on = goes_on && is_survivable(faults->list.items[i].kind);
    }
    if (step->launch.must_fault)
        return true;
    if (!session->has_faulted)
        fail_with_fault(session, step, &faults->list.items[session->first_fault]);
    return goes_on;
}

static bool send(Session *session, const Storage *storage, const Step *step,
                 const ReadyLaunch *ready, Error *error)
{
    Result *result = session->result;
    Device *device = storage->device;
    const LaunchHook *hook = session->hook;
    bool is_shown = session->mode == MODE_FULL && result->launches >= session->launches_shown;
    unsigned coverage = session->twin_coverage;
    LaunchOutput output = {.printed = &result->printed,
                           .faults = &result->fault_store,
                           .coverage = &coverage,
                           .printf_size = is_shown ? &session->printf_size : NULL};
    if (session->watching && !device->info.is_gpu)
        watching_prepare_launch(session->watching, ready, &output);
    size_t printed = result->printed.length;
    session->first_fault = result->fault_store.list.count;

    double start = clock_now();
    bool ok = hook ? hook->launch(hook->context, ready, &output, error)
              : storage->is_checked
                  ? device->checked_ops->launch(device, ready->launch, &output, error)
                  : device->ops->launch(device, ready->launch, &output, error);
    result->launch_seconds += clock_now() - start;

    // The text and the count are left to the run that follows: the real one, or a new start.
    bool is_repeated = storage->original ? ok || session->printf_size : session->printf_size;
    session->twin_coverage = is_repeated && ok ? coverage : 0;
    if (!is_repeated)
        result->coverage = result->launches++ ? result->coverage & coverage : coverage;

    // A checked launch that then timed out may have found faults too.
    bool has_faults = result->fault_store.list.count > session->first_fault;
    if (has_faults)
        ok = sort_out_faults(session, step) && (ok || error->status == STATUS_FAULT);
    if (is_repeated || !is_shown) {
        text_truncate(&result->printed, printed);
        return ok;
    }
    return echo_printed(session, printed, error) && ok;
}

static bool launch_in(Session *session, const Storage *storage, const Step *step, Error *error)
{
    unsigned char *block = memory_alloc(step->launch.kernel->param_size + PARAM_ALIGNMENT, 1);
    unsigned char *params = block + (-(uintptr_t)block % PARAM_ALIGNMENT);
    Launch launch;
    ReadyLaunch ready;
    LaunchObjects objects = {0};
    bool ok = deadline_check(session->plan.settings.deadline, "launching kernels", error) &&
              prepare(storage, step, &launch, params, &ready, error) &&
              objects_create(storage, &step->launch, params, &objects, error) &&
              send(session, storage, step, &ready, error);
    objects_destroy(storage, &step->launch, params, &objects);
    free(block);
    return ok;
}

bool run_launch(Session *session, const Step *step, Error *error)
{
    const Storage *twin = session->hook ? NULL : twin_of(session);
    if (!twin)
        return launch_in(session, &session->storage, step, error);
    size_t faults = session->result->fault_store.list.count;
    bool ok = launch_in(session, twin, step, error);
    if (session->result->fault_store.list.count == faults)
        return ok && launch_in(session, &session->storage, step, error);
    twin_take_over(session);
    return ok;
}

// Faults of the wrong kind were not what the spec asked for after all.
static void disown_faults(Result *result, unsigned launch_line)
{
    for (size_t i = 0; i < result->faults.count; i++) {
        if (result->faults.items[i].where.line == launch_line)
            result->faults.items[i].expected = false;
    }
}

bool run_expect_error(Session *session, const Step *step, Error *error)
{
    (void)error;
    Verdict *verdict = verdict_start(session, step, "error");
    if (!verdict)
        return true;
    Result *result = session->result;
    const Faults *faults = &result->fault_store;
    bool has_fault = session->first_fault < faults->list.count;
    FaultKind kind = has_fault ? faults->list.items[session->first_fault].kind : FAULT_OTHER;
    for (size_t i = session->first_fault; !step->fault.any_kind && i < faults->list.count; i++) {
        if (faults->list.items[i].kind == step->fault.kind)
            kind = step->fault.kind;
    }
    bool passed = has_fault && (step->fault.any_kind || kind == step->fault.kind);

    Text message = {0};
    if (!passed)
        text_add(&message, "expected a fault");
    if (!passed && !step->fault.any_kind)
        text_printf(&message, " of kind %s", fault_kind_name(step->fault.kind));
    if (has_fault)
        text_printf(&message, "%s %s", passed ? "the launch faulted:" : ", but it was",
                    fault_kind_name(kind));
    else
        text_add(&message, ", but the launch had none");
    if (!has_fault && !result->checked)
        text_add(&message, "\nchecking is off, and many faults show only with it; add --check");
    if (passed)
        vacuity_note_effect(session);
    if (has_fault && !passed)
        disown_faults(result, step->fault.launch_line);
    verdict_finish(session, step, verdict, passed, &message);
    return true;
}
