#include "worker/compiling.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/outfile.h"
#include "compile/cache.h"
#include "plan/plan.h"

enum { PUTS_PER_SWEEP = 256 }; // of old markers, on average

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
            text_printf(&digests, "%" PRIx64 " ", digest_bytes(file->bytes, file->size));
        }
    }
    uint64_t digest = is_whole ? digest_bytes(digests.bytes, digests.length) | 1 : 0;
    text_free(&digests);
    return digest;
}

// Asking the driver what it has cached would take starting it. So an empty file in ptxrun's own
// cache marks what it was given. If it has dropped that since, the run compiles it after all.
static const char *marker_path(Plan *plan, const Job *job, uint64_t digest)
{
    Arena *arena = &plan->arena;
    const char *folder = getenv("CUDA_CACHE_PATH");
    const char *home = getenv("HOME");
    struct stat cache = {0};
    stat(folder ? folder : path_join(arena, home ? home : "/", ".nv/ComputeCache"), &cache);
    Text key = {0};
    cache_key_add_file(&key, "/proc/self/exe");
    text_printf(&key, "%" PRIx64 " %u %u %d %ju", digest, job->compiles_for.arch,
                job->compiles_for.driver_version, plan->settings.check, (uintmax_t)cache.st_ino);
    for (size_t i = 0; i < plan->modules.count; i++)
        text_printf(&key, " %u", plan->modules.items[i].program->maxregs);
    return cache_entry_path(arena, "driver", text_finish(&key, arena));
}

static void fill_driver_cache(Plan *plan, const Job *job, uint64_t digest, Backends *backends)
{
    const char *marker = marker_path(plan, job, digest);
    if (marker && utimensat(AT_FDCWD, marker, NULL, 0) == 0)
        return;
    for (size_t module = 0; module < plan->modules.count; module++) {
        LIST(const Kernel *) launched = {0};
        for (size_t i = 0; i < plan->steps.count; i++) {
            const Step *step = &plan->steps.items[i];
            if (step->kind == SECTION_LAUNCH && step->launch.module == module)
                *LIST_ADD(&plan->arena, &launched) = step->launch.kernel;
        }
        backends_compile_ahead(backends, (unsigned)job->caching_gpu,
                               plan->modules.items[module].program,
                               (KernelList){launched.items, launched.count}, plan->settings.check);
    }
    // The driver may only now have made its folder.
    marker = marker_path(plan, job, digest);
    Error ignored;
    if (marker && outfile_save(NULL, marker, "", 0, &ignored) && digest % PUTS_PER_SWEEP == 1)
        cache_remove_unused(path_folder(&plan->arena, marker));
}

// All of the plan is built, since checking the parameters may compile a source a second time.
void compile_ahead(const Job *job, Workbench *workbench, JobResult *result)
{
    RunOptions options = job->run;
    options.programs = workbench->programs;
    Target target = {job->compiles_for.arch, job->compiles_for.is_gpu};
    Plan plan = {0};
    Notes unheard = {0};
    Error error;
    bool is_planned = plan_build(&plan, job->spec, &options, (TargetQuery){give_target, &target},
                                 &result->run.arena, &unheard, &error);
    result->code_digest = digest_of_code(&plan);
    if (!is_planned && !result->code_digest)
        job_fail(job, &error, result);
    if (is_planned && result->code_digest && job->caching_gpu >= 0)
        fill_driver_cache(&plan, job, result->code_digest, workbench->backends);
    plan_free(&plan);
    notes_free(&unheard);
}
