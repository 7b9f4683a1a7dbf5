// Nothing here synchronises: that has no time limit, and would make the driver write out what
// kernels have printed earlier than the program does.
#include "inject/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

// So few addresses are put to the driver without a look at the address space.
enum { FEW_ADDRESSES = 1024, POLL_MICROSECONDS = 50 };

typedef LIST(ByteRange) ByteRanges;

typedef struct ContextEvent {
    unsigned long long context_id; // which, unlike the handle, no later context gets
    CUevent event;
    bool is_overdue;
} ContextEvent;

Settled settled_with(CUresult result)
{
    Settled settled = {.ending = result == CUDA_SUCCESS ? ENDING_DONE : ENDING_FAULT};
    const char *name = NULL;
    cuda.cuGetErrorName(result, &name);
    snprintf(settled.fault, sizeof settled.fault, "%s", name ? name : "an unknown error");
    return settled;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// NULL where there is no context. The events stay, since making one flushes printed text too.
static ContextEvent *find_event(CUcontext context, CUresult *result)
{
    static Arena arena;
    static LIST(ContextEvent) events;
    ContextEvent wanted = {0};
    *result = cuda.cuCtxGetId(context, &wanted.context_id);
    for (size_t i = 0; *result == CUDA_SUCCESS && i < events.count; i++) {
        if (events.items[i].context_id == wanted.context_id)
            return &events.items[i];
    }
    if (*result == CUDA_SUCCESS)
        *result = cuda.cuEventCreate(&wanted.event, CU_EVENT_DISABLE_TIMING);
    if (*result != CUDA_SUCCESS)
        return NULL;
    *LIST_ADD(&arena, &events) = wanted;
    return &events.items[events.count - 1];
}

Settled gpu_settle(double seconds)
{
    CUcontext context = NULL;
    CUresult result = cuda.cuCtxGetCurrent(&context);
    ContextEvent *own = find_event(context, &result);
    if (!own)
        return settled_with(result);
    // Work that has outlasted one wait is not waited for again.
    if (own->is_overdue && cuda.cuEventQuery(own->event) == CUDA_ERROR_NOT_READY)
        return (Settled){.ending = ENDING_STILL_RUNNING};

    double limit = seconds_now() + seconds;
    result = cuda.cuCtxRecordEvent(context, own->event);
    result = result == CUDA_SUCCESS ? cuda.cuEventQuery(own->event) : result;
    while (result == CUDA_ERROR_NOT_READY && seconds_now() < limit) {
        usleep(POLL_MICROSECONDS);
        result = cuda.cuEventQuery(own->event);
    }
    own->is_overdue = result == CUDA_ERROR_NOT_READY;
    return own->is_overdue ? (Settled){.ending = ENDING_STILL_RUNNING} : settled_with(result);
}

static bool find_mapping(uint64_t address, ByteRange *mapping)
{
    CUdeviceptr base = 0;
    size_t size = 0;
    bool found = cuda.cuMemGetAddressRange(&base, &size, address) == CUDA_SUCCESS;
    *mapping = (ByteRange){base, size};
    return found;
}

static bool holds(uint64_t start, uint64_t size, uint64_t address)
{
    return address - start < size;
}

static bool find_allocation(uint64_t address, Allocation *found)
{
    unsigned type = 0;
    unsigned is_managed = 0;
    ByteRange reserved = {0};
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &is_managed, &reserved.address, &reserved.size};
    ByteRange mapping;
    if (!find_mapping(address, &mapping) ||
        cuda.cuPointerGetAttributes(COUNT_OF(values), attributes, values, address) != CUDA_SUCCESS)
        return false;
    // What cuMemMap has put side by side in one reservation is one array to a kernel.
    uint64_t start = mapping.address;
    uint64_t end = mapping.address + mapping.size;
    while (holds(reserved.address, reserved.size, start - 1) && find_mapping(start - 1, &mapping))
        start = mapping.address;
    while (holds(reserved.address, reserved.size, end) && find_mapping(end, &mapping))
        end = mapping.address + mapping.size;
    MemoryKind kind = type == CU_MEMORYTYPE_HOST ? MEMORY_HOST : MEMORY_DEVICE;
    *found = (Allocation){start, end - start, is_managed ? MEMORY_MANAGED : kind};
    return holds(start, end - start, address);
}

// With unified addressing, each allocation has its addresses set aside in the process too. That
// rules out nearly all numbers that merely look like pointers, far more cheaply than the driver.
static ByteRanges read_address_space(Arena *arena)
{
    ByteRanges ranges = {0};
    FILE *file = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t capacity = 0;
    while (file && getline(&line, &capacity, file) > 0) {
        char *dash = NULL;
        uint64_t start = strtoull(line, &dash, 16);
        *LIST_ADD(arena, &ranges) = (ByteRange){start, strtoull(dash + 1, NULL, 16) - start};
    }
    free(line);
    if (file)
        fclose(file);
    return ranges;
}

static int compare_with_range(const void *address, const void *element)
{
    const ByteRange *range = element;
    uint64_t value = *(const uint64_t *)address;
    return value < range->address ? -1 : !holds(range->address, range->size, value);
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void allocations_find(const uint64_t *addresses, size_t count, Text *out)
{
    Arena arena = {0};
    ByteRanges space = count > FEW_ADDRESSES ? read_address_space(&arena) : (ByteRanges){0};
    uint64_t *kept = ARENA_ARRAY(&arena, uint64_t, count);
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!space.count ||
            bsearch(&addresses[i], space.items, space.count, sizeof(ByteRange), compare_with_range))
            kept[kept_count++] = addresses[i];
    }
    qsort(kept, kept_count, sizeof *kept, compare_addresses);
    Allocation last = {0};
    for (size_t i = 0; i < kept_count; i++) {
        bool is_known = holds(last.address, last.size, kept[i]) || (i && kept[i] == kept[i - 1]);
        if (!is_known && find_allocation(kept[i], &last))
            text_append(out, (const char *)&last, sizeof last);
    }
    arena_free(&arena);
}

void read_device(ByteRange range, Text *out)
{
    char *bytes = malloc(range.size);
    if (!bytes)
        return;
    CUresult result =
        cuda.cuMemcpyAsync((uintptr_t)bytes, range.address, range.size, CU_STREAM_PER_THREAD);
    result = result == CUDA_SUCCESS ? CUDA_ERROR_NOT_READY : result;
    while (result == CUDA_ERROR_NOT_READY)
        result = cuda.cuStreamQuery(CU_STREAM_PER_THREAD);
    if (result == CUDA_SUCCESS)
        text_append(out, bytes, range.size);
    free(bytes);
}

bool host_copy(ByteRange range, void *to)
{
    struct iovec own = {to, range.size};
    struct iovec from = {(void *)range.address, range.size}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv(getpid(), &own, 1, &from, 1, 0) == (ssize_t)range.size;
}

void read_host(ByteRange range, Text *out)
{
    char *bytes = malloc(range.size + 1);
    if (bytes && host_copy(range, bytes))
        text_append(out, bytes, range.size);
    free(bytes);
}
