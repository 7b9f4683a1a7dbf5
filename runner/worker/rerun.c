#include "worker/rerun.h"

#include "worker/pool.h"

// With a bad access suppressed, a kernel may never end. So even without a time limit, the rerun
// gets only this long, plus a multiple of what the first run took.
static const double LEAST_SECONDS = 30;
static const double TIMES_FIRST_RUN = 50;

typedef struct Rerun {
    Job job;
    Result *first;
} Rerun;

static void describe_job(void *rerun, size_t number, Job *job)
{
    (void)number;
    *job = ((Rerun *)rerun)->job;
}

static void note_unexplained(Result *result, const char *why)
{
    notes_add(&result->notes, NOTE_INFO, NOWHERE,
              "running the spec again with checks did not place the fault: %s", why);
}

static bool places_a_fault(const Result *result)
{
    for (size_t i = 0; i < result->faults.count; i++) {
        const LaunchFault *fault = &result->faults.items[i];
        if (!fault->expected && (fault->fault.site.ptx.line || fault->fault.target.space))
            return true;
    }
    return false;
}

static void adopt_faults(Result *first, const Result *second)
{
    Faults *store = &first->fault_store;
    first->faults.count = 0;
    for (size_t i = 0; i < second->faults.count; i++) {
        const LaunchFault *fault = &second->faults.items[i];
        faults_add(store, &fault->fault);
        *LIST_ADD(&first->arena, &first->faults) =
            (LaunchFault){result_location(first, fault->where),
                          store->list.items[store->list.count - 1], fault->expected};
    }
    first->error = second->error;
    first->error.status = STATUS_FAULT;
    first->fault_unplaced = false;
    notes_add(&first->notes, NOTE_INFO, NOWHERE,
              "the GPU faulted, so the spec was run again with checks; --no-rerun prevents that");
}

static bool take_result(void *rerun, JobResult *result)
{
    Result *first = ((Rerun *)rerun)->first;
    const Result *second = &result->run;
    if (places_a_fault(second))
        adopt_faults(first, second);
    else if (second->status == STATUS_FAULT)
        note_unexplained(first, "no check saw it; `--check` names what is not checked, and "
                                "`--device cpu` sees more");
    else if (second->status == STATUS_PASS || second->status == STATUS_FAIL)
        note_unexplained(first, "it did not happen again");
    else
        note_unexplained(first, second->error.message);
    return true;
}

void rerun_explain_fault(const Job *job, Backends *backends, Result *result)
{
    if (!job->explains_faults || result->status != STATUS_FAULT || !result->fault_unplaced ||
        result->checked || !result->device.is_gpu)
        return;
    double seconds = job->run.timeout > 0 ? job->run.timeout - result->seconds
                                          : LEAST_SECONDS + TIMES_FIRST_RUN * result->seconds;
    if (result->read_stdin || seconds <= 0) {
        notes_add(&result->notes, NOTE_INFO, NOWHERE,
                  "%s, so the spec is not run again to place the fault; --check does that",
                  result->read_stdin ? "standard input has been read" : "no time is left");
        return;
    }

    RunOptions checked = {
        .defines = job->run.defines, .timeout = seconds, .check = true, .skip_outputs = true};
    Rerun rerun = {{JOB_RUN, job->spec, checked, .most_printed = 1}, result};
    // A warm worker might wait for a benchmark, which waits for this process.
    PoolOptions options = {.workers = 1, .is_cold = true};
    Error error;
    device_choice_parse(result->device.id, &options.device, &error);
    backends_vacate(backends);
    Pool *pool = pool_create(&options);
    if (!pool_run(pool, &(JobQueue){1, &rerun, describe_job, .finished = take_result}, &error))
        note_unexplained(result, error.message);
    pool_free(pool);
}
