#include "worker/perform.h"

#include <assert.h>
#include <string.h>

#include "base/parallel.h"
#include "worker/backstop.h"
#include "worker/compiling.h"
#include "worker/rerun.h"
#include "worker/sampler.h"

Workbench workbench_create(void)
{
    return (Workbench){backends_create((DeviceChoice){DEVICE_CPU, -1}), program_cache_create()};
}

void workbench_free(Workbench *workbench)
{
    backends_free(workbench->backends);
    program_cache_free(workbench->programs);
    *workbench = (Workbench){0};
}

static void open_device(Backends *backends, JobResult *result)
{
    Result *run = &result->run;
    const Device *device = backends_get(backends, DEVICE_ANY, &run->notes, &run->error);
    run->has_device = device != NULL;
    if (device)
        run->device = device->info;
    else
        run->status = run->error.status;
    result->gpu_count = backends_gpu_count(backends);
}

// One byte more than asked for shows that something is missing.
static void drop_early_printed(Text *printed, size_t most)
{
    if (most == 0 || printed->length <= most + 1)
        return;
    memmove(printed->bytes, printed->bytes + printed->length - (most + 1), most + 1);
    text_truncate(printed, most + 1);
}

static void run(const Job *job, Workbench *workbench, Result *result)
{
    RunOptions options = job->run;
    options.programs = workbench->programs;
    run_spec(job->spec, &options, workbench->backends, result);
    backstop_disarm();
    rerun_explain_fault(job, workbench->backends, result);
    drop_early_printed(&result->printed, job->most_printed);
}

bool jobs_perform(const Jobs *jobs, Workbench *workbench, const JobListener *listener)
{
    const Job *job = jobs->items;
    backends_choose(workbench->backends, job->device, job->worker);
    parallel_limit_workers(job->threads);
    if (job->kind == JOB_TIME)
        return sampler_run(jobs, workbench, listener);

    assert(jobs->count == 1);
    JobResult result = {.number = job->number};
    if (listener->started)
        listener->started(listener->context, job);
    if (job->kind == JOB_OPEN_DEVICE)
        open_device(workbench->backends, &result);
    else if (job->kind == JOB_COMPILE)
        compile_ahead(job, workbench, &result);
    else
        run(job, workbench, &result.run);
    result.is_interrupted = interrupt_signal() && result.run.status == STATUS_TIMEOUT;
    // Any failed call of the driver may have spoilt the context, as an ECC error does.
    bool ends = result.run.device_lost || result.run.status == STATUS_UNAVAILABLE ||
                (job->kind == JOB_OPEN_DEVICE && result.run.status != STATUS_PASS);
    result.ends_worker = ends;
    listener->finished(listener->context, &result);
    result_free(&result.run);
    return !ends;
}
