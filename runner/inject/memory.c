#include "inject/memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

// So few addresses are put to the driver without a look at the address space.
enum { FEW_ADDRESSES = 1024, NANOSECONDS = 1000000000 };

typedef LIST(ByteRange) ByteRanges;

// cuCtxSynchronize has no time limit, so another thread calls it.
static struct {
    pthread_t thread;
    bool is_running;
    CUcontext context;
    CUresult result;
} waiter;

Settled settled_with(CUresult result)
{
    Settled settled = {.ending = result == CUDA_SUCCESS ? ENDING_DONE : ENDING_FAULT};
    const char *name = NULL;
    cuda.cuGetErrorName(result, &name);
    snprintf(settled.fault, sizeof settled.fault, "%s", name ? name : "an unknown error");
    return settled;
}

static void *wait_for_context(void *unused)
{
    is_inside_library = true;
    cuda.cuCtxSetCurrent(waiter.context);
    waiter.result = cuda.cuCtxSynchronize();
    return unused;
}

static bool start_waiter(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    cuda.cuCtxGetCurrent(&waiter.context);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    waiter.is_running = pthread_create(&waiter.thread, NULL, wait_for_context, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return waiter.is_running;
}

static bool join_waiter(double seconds)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    int64_t nanoseconds = limit.tv_nsec + (int64_t)(seconds * NANOSECONDS);
    limit.tv_sec += nanoseconds / NANOSECONDS;
    limit.tv_nsec = nanoseconds % NANOSECONDS;
    waiter.is_running = pthread_timedjoin_np(waiter.thread, NULL, &limit) != 0;
    return !waiter.is_running;
}

Settled gpu_settle(double seconds)
{
    // Work that has outlasted one wait is not waited for again.
    if ((waiter.is_running && !join_waiter(0)) || !start_waiter() || !join_waiter(seconds))
        return (Settled){.ending = ENDING_STILL_RUNNING};
    return settled_with(waiter.result);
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
    if (bytes && cuda.cuMemcpy((uintptr_t)bytes, range.address, range.size) == CUDA_SUCCESS)
        text_append(out, bytes, range.size);
    free(bytes);
}

// Not by memcpy, which would crash the program on an address that it has since freed.
void read_host(ByteRange range, Text *out)
{
    struct iovec to = {malloc(range.size), range.size};
    struct iovec from = {(void *)range.address, range.size}; // NOLINT(performance-no-int-to-ptr)
    if (to.iov_base && process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)range.size)
        text_append(out, to.iov_base, range.size);
    free(to.iov_base);
}
