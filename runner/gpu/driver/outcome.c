#include "gpu/driver/outcome.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/driver/programs.h"

// Each call of printf takes this much of the driver's buffer, however little it prints.
enum { PRINTF_RECORD = 256 };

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
};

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

// The driver writes a line for each thread:
// FILE:LINE: FUNCTION: block: [0,0,0], thread: [2,0,0] Assertion `CONDITION` failed.
static void describe_assertion(Arena *arena, const char *assertions, Fault *fault)
{
    static const char LEAD[] = "] Assertion `";
    const char *line = arena_slice(arena, assertions, strcspn(assertions, "\n"));
    const char *condition = strstr(line, LEAD);
    fault->detail = condition ? condition + strlen("] ") : line;
    fault->site.source = parse_source(arena, line);
    fault->site.has_thread = parse_index(line, "block: [", &fault->site.block) &&
                             parse_index(line, "thread: [", &fault->site.thread);
    for (const char *at = assertions + strlen(line); (at = strstr(at, LEAD)); at++)
        fault->count++;
}

static bool calls_itself(const PtxFunction *function)
{
    for (size_t i = 0; i < function->uses.count; i++)
        if (function->uses.items[i].function == function)
            return true;
    return function->calls_indirectly;
}

static bool may_recurse(const Kernel *kernel)
{
    const PtxModule *ptx = kernel->file->ptx;
    for (size_t i = 0; ptx && i < ptx->functions.count; i++)
        if (calls_itself(ptx->functions.items[i]))
            return true;
    return false;
}

static const char *stack_hint(const Kernel *kernel, FaultKind kind)
{
    if (kind == FAULT_STACK_OVERFLOW)
        return "\n`stack` in [module] gives each thread more";
    if (kind == FAULT_OUT_OF_BOUNDS && may_recurse(kernel))
        return "\na stack overflow shows the same way; `stack` in [module] gives each thread more";
    return "";
}

bool outcome_report_fault(const Launch *launch, CUresult result, const char *assertions,
                          Faults *faults, Error *error)
{
    const FaultMeaning *meaning = find_meaning(result);
    Arena arena = {0};
    Fault fault = {
        .kind = meaning->kind,
        .summary = meaning->summary,
        .kernel = launch->kernel->source_name,
        .detail = arena_printf(&arena, "the driver reports %s%s", driver_describe(result).text,
                               stack_hint(launch->kernel, meaning->kind)),
        .count = 1,
    };
    if (fault.kind == FAULT_ASSERT && *assertions)
        describe_assertion(&arena, assertions, &fault);
    faults_add(faults, &fault);
    arena_free(&arena);
    return FAIL(error, STATUS_FAULT, NOWHERE, "%s in %s", meaning->summary,
                launch->kernel->source_name);
}

// The fewest bytes that a format without a line break can print: a conversion may give just one.
static size_t shortest_output(const char *format, size_t length)
{
    size_t bytes = 0;
    for (size_t i = 0; i < length; i++, bytes++)
        if (format[i] == '%')
            while (++i < length && strchr("#0- +.*123456789lhz", format[i]))
                continue;
    return MAX_OF(bytes, 1);
}

// The fewest bytes that a call can print without a line break; 0 if every call prints one.
static size_t shortest_unbroken_call(const Program *program)
{
    size_t shortest = SIZE_MAX;
    bool has_formats = false;
    for (size_t i = 0; i < program->symbols.count; i++) {
        const Symbol *symbol = &program->symbols.items[i];
        if (!symbol->is_internal || !symbol->variable || !symbol->variable->initializer)
            continue;
        const PtxInitializer *initializer = symbol->variable->initializer;
        const char *format = (const char *)initializer->bytes;
        size_t length = initializer->size ? strnlen(format, initializer->size) : 0;
        has_formats = true;
        if (length > 0 && !memchr(format, '\n', length))
            shortest = MIN_OF(shortest, shortest_output(format, length));
    }
    return !has_formats ? 1 : shortest == SIZE_MAX ? 0 : shortest;
}

// The driver does not say how many calls it printed, so this gives the most that it can have been.
static uint64_t most_calls(const Program *program, const char *printed, size_t length)
{
    uint64_t lines = 0;
    for (size_t i = 0; i < length; i++)
        lines += printed[i] == '\n';
    size_t shortest = shortest_unbroken_call(program);
    return MAX_OF(lines + (shortest ? (length - lines) / shortest : 0), length / PRINTF_RECORD);
}

// The buffer is a ring that overwrites its oldest records, so a loss leaves a whole buffer's worth.
void outcome_check_printed(const Gpu *gpu, const Launch *launch, const char *printed, size_t length)
{
    size_t size = gpu->asked_limits[CU_LIMIT_PRINTF_FIFO_SIZE];
    if (length == 0 || driver.cuCtxGetLimit(&size, CU_LIMIT_PRINTF_FIFO_SIZE) != CUDA_SUCCESS)
        return;
    uint64_t capacity = size / PRINTF_RECORD;
    if (most_calls(gpu_program_of(launch->program)->program, printed, length) >= capacity)
        notes_add(gpu->settings.notes, NOTE_WARNING, launch->where,
                  "some of what %s printed may have been lost: the GPU's buffer of %s holds "
                  "%" PRIu64 " calls of printf\n"
                  "raise `printf` in [module] to %d bytes for each call of a launch",
                  launch->kernel->source_name, byte_size(size).text, capacity, PRINTF_RECORD);
}
