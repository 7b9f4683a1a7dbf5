#include "worker/compiling.h"

#include <inttypes.h>

#include "plan/plan.h"

static Target give_target(void *target)
{
    return *(Target *)target;
}

// 0 unless every module has opened.
static uint64_t digest_of_code(const Plan *plan)
{
    Text digests = {0};
    bool is_whole = plan->modules.count > 0;
    for (size_t i = 0; i < plan->modules.count; i++) {
        const Program *program = plan->modules.items[i].program;
        is_whole &= program != NULL;
        for (size_t k = 0; program && k < program->files.count; k++) {
            const ProgramFile *file = &program->files.items[k];
            text_printf(&digests, "%" PRIx64 " ", hash_bytes(file->bytes, file->size));
        }
    }
    uint64_t digest = is_whole ? hash_bytes(digests.bytes, digests.length) | 1 : 0;
    text_free(&digests);
    return digest;
}

static void fill_driver_cache(Plan *plan, size_t module, unsigned gpu, Backends *backends)
{
    LIST(const Kernel *) launched = {0};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == SECTION_LAUNCH && step->launch.module == module)
            *LIST_ADD(&plan->arena, &launched) = step->launch.kernel;
    }
    backends_compile_ahead(backends, gpu, plan->modules.items[module].program,
                           (KernelList){launched.items, launched.count}, plan->settings.check);
}

// All of the plan is built, since checking the parameters may compile a source a second time.
void compile_ahead(const Job *job, Workbench *workbench, JobResult *result)
{
    RunOptions options = job->run;
    options.programs = workbench->programs;
    Target target = job->target;
    Plan plan = {0};
    Notes unheard = {0};
    Error error;
    bool is_planned = plan_build(&plan, job->spec, &options, (TargetQuery){give_target, &target},
                                 &result->run.arena, &unheard, &error);
    result->code_digest = digest_of_code(&plan);
    if (!is_planned && !result->code_digest)
        job_fail(job, &error, result);
    for (size_t i = 0; is_planned && job->caching_gpu >= 0 && i < plan.modules.count; i++)
        fill_driver_cache(&plan, i, (unsigned)job->caching_gpu, workbench->backends);
    plan_free(&plan);
    notes_free(&unheard);
}
