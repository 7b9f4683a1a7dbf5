#include "gpu/driver/outcome.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/driver/programs.h"

typedef struct FaultMeaning {
    CUresult result;
    FaultKind kind;
    const char *summary;
} FaultMeaning;

static const FaultMeaning MEANINGS[] = {
    {CUDA_ERROR_ILLEGAL_ADDRESS, FAULT_OUT_OF_BOUNDS, "out-of-bounds access"},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, FAULT_OUT_OF_BOUNDS, "access to the wrong memory space"},
    {CUDA_ERROR_MISALIGNED_ADDRESS, FAULT_MISALIGNED, "misaligned access"},
    {CUDA_ERROR_ASSERT, FAULT_ASSERT, "failed assertion"},
    {CUDA_ERROR_LAUNCH_FAILED, FAULT_TRAP, "trap"},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, FAULT_STACK_OVERFLOW, "stack overflow"},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, FAULT_OTHER, "illegal instruction"},
    {CUDA_ERROR_INVALID_PC, FAULT_OTHER, "jump to an invalid address"},
    {CUDA_ERROR_TENSOR_MEMORY_LEAK, FAULT_OTHER, "exit with tensor memory still allocated"},
};

// The driver writes a line for each thread:
// FILE:LINE: FUNCTION: block: [0,0,0], thread: [2,0,0] Assertion `CONDITION` failed.
static const char ASSERTION_LEAD[] = "] Assertion `";

static const FaultMeaning *find_meaning(CUresult result)
{
    for (size_t i = 0; i < COUNT_OF(MEANINGS); i++)
        if (MEANINGS[i].result == result)
            return &MEANINGS[i];
    return NULL;
}

bool outcome_is_fault(CUresult result)
{
    return find_meaning(result) != NULL;
}

CUresult outcome_result(CUresult reported, const char *assertions)
{
    bool is_assertion = reported == CUDA_ERROR_LAUNCH_FAILED && strstr(assertions, ASSERTION_LEAD);
    return is_assertion ? CUDA_ERROR_ASSERT : reported;
}

// Reads the "[1,0,0]" that follows `label`.
static bool parse_index(const char *line, const char *label, Dim3 *index)
{
    const char *at = strstr(line, label);
    if (!at)
        return false;
    at += strlen(label);
    uint32_t *axes[] = {&index->x, &index->y, &index->z};
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        char *end = NULL;
        *axes[i] = (uint32_t)strtoul(at, &end, 10);
        if (end == at || !*end)
            return false;
        at = end + 1;
    }
    return true;
}

// Reads the "FILE:LINE: " that a line starts with.
static Location parse_source(Arena *arena, const char *line)
{
    for (const char *colon = line; (colon = strchr(colon, ':')); colon++) {
        char *end = NULL;
        unsigned long number = strtoul(colon + 1, &end, 10);
        if (end > colon + 1 && *end == ':')
            return (Location){arena_slice(arena, line, (size_t)(colon - line)), (unsigned)number,
                              0};
    }
    return NOWHERE;
}

static void describe_assertion(Arena *arena, const char *assertions, Fault *fault)
{
    const char *line = arena_slice(arena, assertions, strcspn(assertions, "\n"));
    const char *condition = strstr(line, ASSERTION_LEAD);
    fault->detail = condition ? condition + strlen("] ") : line;
    fault->site.source = parse_source(arena, line);
    fault->site.has_thread = parse_index(line, "block: [", &fault->site.block) &&
                             parse_index(line, "thread: [", &fault->site.thread);
    for (const char *at = assertions + strlen(line); (at = strstr(at, ASSERTION_LEAD)); at++)
        fault->count++;
}

// Functions that nothing calls are taken away until none is left, or only cycles are.
static bool has_call_cycle(const PtxModule *ptx)
{
    size_t count = ptx->functions.count;
    size_t *callers = memory_alloc(count + 1, sizeof *callers);
    size_t *uncalled = memory_alloc(count + 1, sizeof *uncalled);
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        const PtxFunction *function = ptx->functions.items[i];
        for (size_t k = 0; k < function->uses.count; k++)
            if (function->uses.items[k].how & PTX_USE_CALL && function->uses.items[k].function)
                callers[function->uses.items[k].function->index]++;
    }
    for (size_t i = 0; i < count; i++)
        if (callers[i] == 0)
            uncalled[taken++] = i;
    for (size_t i = 0; i < taken; i++) {
        const PtxFunction *function = ptx->functions.items[uncalled[i]];
        for (size_t k = 0; k < function->uses.count; k++) {
            const PtxUse *use = &function->uses.items[k];
            if (use->how & PTX_USE_CALL && use->function && --callers[use->function->index] == 0)
                uncalled[taken++] = use->function->index;
        }
    }
    free(callers);
    free(uncalled);
    return taken < count;
}

bool program_may_recurse(const Program *program)
{
    for (size_t i = 0; i < program->files.count; i++) {
        const PtxModule *ptx = program->files.items[i].ptx;
        if (ptx && has_call_cycle(ptx))
            return true;
        // Calls through a pointer, or from a function into another file, cannot be followed here.
        for (size_t k = 0; ptx && k < ptx->functions.count; k++) {
            const PtxFunction *function = ptx->functions.items[k];
            if (function->calls_indirectly ||
                (program->files.count > 1 && !function->is_entry && function->uses.count > 0))
                return true;
        }
    }
    return false;
}

// The driver gives the same error for each of these as for a wrong index.
static void add_hints(const Launch *launch, FaultKind kind, Text *detail)
{
    const Program *program = gpu_program_of(launch->program)->program;
    if (kind == FAULT_STACK_OVERFLOW)
        text_add(detail, "\n`stack` in [module] gives each thread more");
    if (kind == FAULT_OUT_OF_BOUNDS && program_may_recurse(program))
        text_add(
            detail,
            "\na stack overflow shows the same way; `stack` in [module] gives each thread more");
    if (kind == FAULT_OUT_OF_BOUNDS && kernel_reach(program, launch->kernel)->uses_malloc)
        text_add(detail,
                 "\nmalloc gives null once the heap is full; `heap` in [module] enlarges it");
}

bool outcome_report_fault(const Launch *launch, CUresult result, const char *assertions,
                          Faults *faults, Error *error)
{
    const FaultMeaning *meaning = find_meaning(result);
    Arena arena = {0};
    Text detail = {0};
    text_printf(&detail, "the driver reports %s", driver_describe(result).text);
    add_hints(launch, meaning->kind, &detail);
    Fault fault = {
        .kind = meaning->kind,
        .summary = meaning->summary,
        .kernel = launch->kernel->source_name,
        .detail = text_finish(&detail, &arena),
        .count = 1,
    };
    if (fault.kind == FAULT_ASSERT && *assertions)
        describe_assertion(&arena, assertions, &fault);
    faults_add(faults, &fault);
    arena_free(&arena);
    return FAIL(error, STATUS_FAULT, NOWHERE, "%s in %s", meaning->summary,
                launch->kernel->source_name);
}
