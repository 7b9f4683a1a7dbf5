#include "commands/precompile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/outfile.h"
#include "base/parallel.h"
#include "plan/files.h"
#include "plan/planner.h"

// Fewer programs compile in the time that helpers take to start. Each helper may take some 300 MB.
enum { FEWEST_FOR_HELPERS = 4, MOST_HELPERS = 64 };

struct Precompiler {
    Pool *runner;
    Pool *helpers;
    const DeviceInfo *device;
    Arena arena;
    Map programs; // by program_key
};

// A set of modules, and the jobs of the queue at hand that use it.
typedef struct SharedProgram {
    uint64_t digest; // 0 until it has compiled
    LIST(size_t) users;
} SharedProgram;

typedef struct Round {
    Precompiler *precompiler;
    const JobQueue *queue;
    LIST(SharedProgram *) pending;
    int caching_gpu;
} Round;

Precompiler *precompiler_create(Pool *runner, const DeviceInfo *device)
{
    Precompiler *precompiler = memory_alloc(1, sizeof *precompiler);
    PoolOptions helpers = {
        MIN_OF(parallel_workers(), MOST_HELPERS), {DEVICE_CPU, -1}, .is_cold = true};
    *precompiler = (Precompiler){runner, pool_create(&helpers), .device = device};
    return precompiler;
}

void precompiler_free(Precompiler *precompiler)
{
    if (!precompiler)
        return;
    pool_free(precompiler->helpers);
    arena_free(&precompiler->arena);
    free(precompiler);
}

static bool add_module_key(Keys keys, Text *key)
{
    Arena *arena = keys.names->scope.arena;
    const char *folder = keys.names->spec->folder;
    Strings paths = {0};
    const char *options = NULL;
    const char *compiler = "";
    uint64_t maxregs = 0;
    if (!plan_module_paths(keys, &paths) || !key_text(keys, "options", &options) ||
        !key_text(keys, "compiler", &compiler) || !key_count(keys, "maxregs", &maxregs))
        return false;
    for (size_t i = 0; i < paths.count; i++) {
        const char *identity = outfile_identity(arena, path_join(arena, folder, paths.items[i]));
        text_printf(key, "%s\n", identity ? identity : "");
    }
    text_printf(key, "%s %" PRIu64 "\n%s\n%s\n", compiler, maxregs, options ? options : "",
                options ? folder : "");
    return true;
}

// A template's instance is compiled only if it is named; any other kernel is there anyway.
static bool add_instance_key(Keys keys, bool has_source, Text *key)
{
    const char *kernel = "";
    bool ok = !has_source || key_text(keys, "kernel", &kernel);
    if (strchr(kernel, '<'))
        text_printf(key, "%s\n", kernel);
    return ok;
}

static bool has_source(Names *names, Error *error)
{
    bool found = false;
    for (size_t i = 0; i < names->spec->sections.count; i++) {
        Keys keys = {names, &names->spec->sections.items[i], error};
        Strings paths = {0};
        if (keys.section->kind == SECTION_MODULE)
            plan_module_paths(keys, &paths);
        for (size_t k = 0; k < paths.count; k++)
            found |= path_is_source(paths.items[k]);
    }
    return found;
}

static bool suits(const TestSettings *test, const DeviceInfo *device)
{
    return test->device != (device->is_gpu ? DEVICE_CPU : DEVICE_GPU) &&
           (test->arch_is_exact ? device->arch == test->arch : device->arch >= test->arch);
}

// A text that is the same for jobs that compile the same. False for a job that will not get as far
// as that on this device.
static bool program_key(const Job *job, const Spec *spec, const DeviceInfo *device, Text *key)
{
    Arena arena = {0};
    Error error;
    Names names;
    TestSettings test;
    bool ok = names_open(&names, spec, &job->run.defines, &arena, &error);
    names.scope.evaluator.environment.deadline = deadline_after(job->run.timeout);
    ok = ok && plan_test_settings(&names, spec, &test, &error) && suits(&test, device);
    bool compiles = ok && has_source(&names, &error);
    for (size_t i = 0; ok && i < spec->sections.count; i++) {
        Keys keys = {&names, &spec->sections.items[i], &error};
        if (keys.section->kind == SECTION_MODULE)
            ok = add_module_key(keys, key);
        else if (keys.section->kind == SECTION_LAUNCH)
            ok = add_instance_key(keys, compiles, key);
    }
    names_close(&names);
    arena_free(&arena);
    return ok;
}

// Planning would take what a pipe holds away from the run.
static bool reads_a_pipe(const Job *job, const Spec *spec)
{
    Arena arena = {0};
    FileUses uses = {0};
    files_list(spec, &job->run, &arena, &uses);
    bool found = false;
    for (size_t i = 0; i < uses.count; i++) {
        struct stat status;
        found |= uses.items[i].role != ROLE_SPEC && !uses.items[i].is_written &&
                 stat(uses.items[i].path, &status) == 0 && !S_ISREG(status.st_mode);
    }
    arena_free(&arena);
    return found;
}

static void enter_job(Round *round, size_t number, const Job *job, const Spec *spec)
{
    Precompiler *precompiler = round->precompiler;
    Arena *arena = &precompiler->arena;
    Text key = {0};
    bool runs = program_key(job, spec, precompiler->device, &key);
    SharedProgram *program = runs ? map_get(&precompiler->programs, text_string(&key)) : NULL;
    if (runs && !program && !reads_a_pipe(job, spec)) {
        program = ARENA_NEW(arena, SharedProgram);
        map_put(&precompiler->programs, arena, arena_string(arena, text_string(&key)), program);
    }
    text_free(&key);
    if (program && program->digest && round->queue->finished) {
        JobResult known = {.number = number, .code_digest = program->digest};
        round->queue->finished(round->queue->context, &known);
    } else if (program && !program->digest) {
        if (program->users.count == 0)
            *LIST_ADD(arena, &round->pending) = program;
        *LIST_ADD(arena, &program->users) = number;
    }
}

// A job's spec may be its path and text alone.
static void enter_jobs(Round *round)
{
    const Spec *original = NULL;
    Spec parsed = {0};
    bool is_parsed = false;
    for (size_t number = 0; number < round->queue->count; number++) {
        Job job = {0};
        Error ignored;
        round->queue->describe(round->queue->context, number, &job);
        if (job.spec != original) {
            original = job.spec;
            spec_free(&parsed);
            is_parsed = spec_parse(original->path, original->text, strlen(original->text), &parsed,
                                   &ignored);
        }
        if (is_parsed)
            enter_job(round, number, &job, &parsed);
    }
    spec_free(&parsed);
}

static void describe_job(void *context, size_t number, Job *job)
{
    const Round *round = context;
    round->queue->describe(round->queue->context, round->pending.items[number]->users.items[0],
                           job);
    job->kind = JOB_COMPILE;
    job->compiles_for = *round->precompiler->device;
    job->caching_gpu = round->caching_gpu;
}

// A failure is that of the first user only, as it may lie in what that one's vars make of the rest.
static bool take_result(void *context, JobResult *result)
{
    const Round *round = context;
    const JobQueue *queue = round->queue;
    SharedProgram *program = round->pending.items[result->number];
    program->digest = result->code_digest;
    bool goes_on = true;
    for (size_t i = 0; queue->finished && i < (program->digest ? program->users.count : 1); i++) {
        result->number = program->users.items[i];
        goes_on &= queue->finished(queue->context, result);
    }
    return goes_on;
}

void precompile(Precompiler *precompiler, const JobQueue *queue)
{
    Round round = {precompiler, queue, .caching_gpu = -1};
    enter_jobs(&round);
    bool has_helpers = round.pending.count >= FEWEST_FOR_HELPERS && parallel_workers() > 1;
    DeviceChoice device;
    Error ignored; // the run will compile what is left, and report what goes wrong
    if (has_helpers && device_choice_parse(precompiler->device->id, &device, &ignored))
        round.caching_gpu = device.ordinal;
    if (round.pending.count > 0 && (has_helpers || queue->finished))
        pool_run(has_helpers ? precompiler->helpers : precompiler->runner,
                 &(JobQueue){round.pending.count, &round, describe_job, .finished = take_result},
                 &ignored);
    for (size_t i = 0; i < round.pending.count; i++)
        round.pending.items[i]->users.count = 0;
}
