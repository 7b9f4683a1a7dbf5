// The calls that have work to do. Each refuses what the real driver was seen to refuse.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/standin/calls.h"

// Most calls ignore most of their parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

enum { MEMORY = 1 << 30, HEADER = 256, PRINTF_RECORD = 256, INVALID_CONTEXT = 201 };

static const size_t DEFAULT_LIMITS[] = {1024, 8650752, 8 << 20};

static struct {
    size_t limits[3];
    bool has_launched;
    bool is_running;
    int allowed_shared;
} context;

static _Thread_local bool has_context;
static char *link_log;
static char handle; // what every handle points at, but for these two kinds of function
static char gate;
static char helper;

#define HANDLE(Type) ((Type)(void *)&handle)

CUresult cuGetErrorName(CUresult result, const char **name)
{
    static _Thread_local char text[32];
    snprintf(text, sizeof text, "STANDIN_ERROR_%d", (int)result);
    *name = text;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **meaning)
{
    *meaning = "as scripted";
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER();
    *version = (int)standin_setting("STANDIN_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    ENTER();
    standin_trace("connections %ld", standin_setting("CUDA_DEVICE_MAX_CONNECTIONS", 8));
    return standin_setting("STANDIN_GPUS", 1) > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER();
    *count = (int)standin_setting("STANDIN_GPUS", 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER();
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    ENTER();
    snprintf(name, (size_t)size, "Stand-in %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device)
{
    ENTER();
    snprintf(id, (size_t)size, "none");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    ENTER();
    long arch = standin_setting("STANDIN_ARCH", 90);
    const long values[] = {
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 4,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1000000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 256,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 1 << 20,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = arch / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = arch % 10,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] =
            standin_setting("STANDIN_SHARED", 232448),
        [CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH] = arch >= 90,
    };
    *value = attribute < sizeof values / sizeof values[0] ? (int)values[attribute] : 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *size, CUdevice device)
{
    ENTER();
    *size = MEMORY;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *retained, CUdevice device)
{
    ENTER();
    standin_trace("context on %d", device);
    if (device == standin_setting("STANDIN_BROKEN", -1))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    memset(&context, 0, sizeof context);
    memcpy(context.limits, DEFAULT_LIMITS, sizeof DEFAULT_LIMITS);
    *retained = HANDLE(CUcontext);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext current)
{
    ENTER();
    has_context = current != NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER();
    *value = context.limits[limit];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER();
    if (value > MEMORY || (context.has_launched && limit != CU_LIMIT_STACK_SIZE))
        return CUDA_ERROR_INVALID_VALUE;
    context.limits[limit] = value;
    return CUDA_SUCCESS;
}

static unsigned line_of(const char *text, const char *place)
{
    unsigned line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static CUresult refuse(CUresult result, char *log, const char *text, const char *place,
                       const char *message)
{
    if (log)
        sprintf(log,
                "ptxas application ptx input, line %u; error   : %s\n"
                "ptxas fatal   : Ptx assembly aborted due to errors",
                line_of(text, place), message);
    return result;
}

// Machine code starts with a magic number that holds a NUL, and so passes.
static CUresult compile(const char *text, char *log)
{
    const char *version = strstr(text, ".version ");
    const char *target = strstr(text, ".target sm_");
    const char *bogus = strstr(text, "bogus");
    if (!version || !target)
        return CUDA_SUCCESS;
    long newest = standin_setting("STANDIN_PTX", 90);
    if ((long)(10 * strtod(version + strlen(".version "), NULL) + 0.5) > newest) {
        char message[80];
        sprintf(message, "Unsupported .version; current version is '%ld.%ld'", newest / 10,
                newest % 10);
        return refuse(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, log, text, version, message);
    }
    if (strtol(target + strlen(".target sm_"), NULL, 10) > standin_setting("STANDIN_ARCH", 90))
        return CUDA_ERROR_INVALID_PTX;
    if (bogus)
        return refuse(CUDA_ERROR_INVALID_PTX, log, text, bogus, "Not a name of any instruction");
    return CUDA_SUCCESS;
}

static char *read_options(unsigned count, const CUjit_option *options, void **values)
{
    char *log = NULL;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log = values[i];
        if (options[i] == CU_JIT_MAX_REGISTERS)
            standin_trace("maxregs %zu", (size_t)values[i]);
    }
    return log;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    ENTER();
    static char text[1 << 20];
    FILE *file = fopen(path, "r");
    if (!file)
        return CUDA_ERROR_NOT_FOUND;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    *module = HANDLE(CUmodule);
    return compile(text, NULL);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    ENTER();
    *module = HANDLE(CUmodule);
    return compile(image, read_options(count, options, values));
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *options,
                           void **values, unsigned count, CUlibraryOption *library_options,
                           void **library_values, unsigned library_count)
{
    ENTER();
    *library = HANDLE(CUlibrary);
    return compile(code, read_options(count, options, values));
}

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *link)
{
    ENTER();
    link_log = read_options(count, options, values);
    *link = HANDLE(CUlinkState);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *options, void **values)
{
    ENTER();
    return compile(data, link_log);
}

CUresult cuLinkComplete(CUlinkState link, void **image, size_t *size)
{
    CUresult result = standin_enter(__func__);
    if (result != CUDA_SUCCESS)
        sprintf(link_log, "error   : Undefined reference to 'helper'");
    *image = &handle;
    *size = 1;
    return result;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER();
    // The timer's own kernels are told apart, as they neither print nor fault.
    bool is_helper = strncmp(name, "ptxrun_", strlen("ptxrun_")) == 0;
    void *kind = strcmp(name, "ptxrun_gate") == 0 ? &gate : is_helper ? &helper : &handle;
    *function = kind;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    ENTER();
    long registers = standin_setting("STANDIN_REGISTERS", 32);
    long threads = 65536 / registers / 32 * 32;
    *value = 0;
    if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS)
        *value = (int)registers;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = threads < 1024 ? (int)threads : 1024;
    if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *value = (int)standin_setting("STANDIN_STATIC", 0);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    ENTER();
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        context.allowed_shared = value;
    return CUDA_SUCCESS;
}

// 0 past the last parameter.
static size_t param_size(size_t index)
{
    char *sizes = getenv("STANDIN_PARAMS");
    size_t size = 0;
    for (size_t i = 0; sizes && i <= index; i++)
        size = strtoul(sizes + (*sizes == ','), &sizes, 10);
    return size;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    ENTER();
    *offset = 0;
    *size = param_size(index);
    return *size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared)
{
    ENTER();
    *blocks = 1024 / threads;
    return CUDA_SUCCESS;
}

// Mapped rather than taken from malloc, since ptxrun leaves device memory to the process's end.
static CUresult allocate(CUdeviceptr *address, size_t size)
{
    char *block =
        mmap(NULL, HEADER + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(block, &size, sizeof size);
    *address = (uintptr_t)(block + HEADER);
    return CUDA_SUCCESS;
}

static void *host(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    ENTER();
    bool is_of_checks = strncmp(name, "__ptxrun_", strlen("__ptxrun_")) == 0;
    *size = is_of_checks ? 1 << 20 : (size_t)standin_setting("STANDIN_SYMBOL", 4);
    return allocate(address, *size);
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    ENTER();
    *available = MEMORY / 2;
    *total = MEMORY;
    return CUDA_SUCCESS;
}

// Counts memory against STANDIN_FREE. None is given back.
static bool has_room(size_t size)
{
    static size_t taken;
    long limit = standin_setting("STANDIN_FREE", 0);
    if (size > MEMORY / 2 || (limit && taken + size > (size_t)limit))
        return false;
    taken += size;
    return true;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    ENTER();
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    return has_room(size) ? allocate(address, size) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address)
{
    ENTER();
    size_t *block = host(address - HEADER);
    munmap(block, HEADER + *block);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *page, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags flags)
{
    ENTER();
    *page = 2 << 20;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                             CUdeviceptr wanted, unsigned long long flags)
{
    ENTER();
    void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    *address = (uintptr_t)start;
    return start == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
    ENTER();
    return munmap(host(address), size) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                        size_t count)
{
    ENTER();
    bool fits = has_room(size) && mprotect(host(address), size, PROT_READ | PROT_WRITE) == 0;
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemHostAlloc(void **bytes, size_t size, unsigned flags)
{
    ENTER();
    CUdeviceptr address = 0;
    CUresult result = allocate(&address, size);
    *bytes = host(address);
    return result;
}

static CUresult copy(void *to, const void *from, size_t size)
{
    if (!has_context)
        return (CUresult)INVALID_CONTEXT;
    memcpy(to, from, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    ENTER();
    return copy(host(to), from, size);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER();
    return copy(to, host(from), size);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    ENTER();
    return copy(host(to), host(from), size);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream)
{
    ENTER();
    memset(host(to), value, size);
    return CUDA_SUCCESS;
}

static void trace_params(void **params)
{
    for (size_t i = 0; param_size(i) > 0; i++) {
        uint64_t value = 0;
        memcpy(&value, params[i], param_size(i) < sizeof value ? param_size(i) : sizeof value);
        standin_trace("param %zu 0x%llx", i, (unsigned long long)value);
    }
}

static CUresult launch(CUfunction function, unsigned blocks, unsigned shared, void **params)
{
    // A gate that is waited for gives up, and says so in the second of its flags.
    if ((void *)function == &gate && standin_setting("STANDIN_BLOCKING", 0))
        ((uint32_t *)host(*(CUdeviceptr *)params[0]))[1] = 1;
    if (function != HANDLE(CUfunction))
        return CUDA_SUCCESS;
    if (shared + standin_setting("STANDIN_STATIC", 0) > 48 << 10 &&
        shared > (unsigned)context.allowed_shared)
        return CUDA_ERROR_INVALID_VALUE;
    trace_params(params);
    standin_spend(blocks);
    context.has_launched = true;
    size_t stack = (size_t)standin_setting("STANDIN_STACK", 0);
    if (stack > context.limits[CU_LIMIT_STACK_SIZE])
        context.limits[CU_LIMIT_STACK_SIZE] = stack;
    context.is_running = true;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **params, void **extra)
{
    ENTER();
    return launch(function, grid_x, shared, params);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **params,
                          void **extra)
{
    ENTER();
    return launch(function, config->gridDimX, config->sharedMemBytes, params);
}

static CUresult kernel_result(void)
{
    return context.is_running ? (CUresult)standin_setting("STANDIN_RESULT", 0) : CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
    return kernel_result();
}

// The newest lines that the buffer holds.
static void print_lines(void)
{
    long lines = standin_setting("STANDIN_PRINT", 0);
    long capacity = (long)context.limits[CU_LIMIT_PRINTF_FIFO_SIZE] / PRINTF_RECORD;
    for (long i = lines > capacity ? lines - capacity : 0; i < lines; i++)
        printf("line %ld\n", i);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER();
    if (!context.is_running)
        return CUDA_SUCCESS;
    CUresult result = kernel_result();
    if (result == CUDA_ERROR_NOT_READY)
        abort(); // the real call would never return
    print_lines();
    bool asserts = standin_setting("STANDIN_ASSERTS", result == CUDA_ERROR_ASSERT);
    for (int thread = 2; asserts && thread < 5; thread++)
        fprintf(stderr,
                "k.cu:10: void ns::k(int): block: [1,0,0], thread: [%d,0,0] Assertion `i < n` "
                "failed.\n",
                thread);
    context.is_running = result != CUDA_SUCCESS;
    return result;
}

// NOLINTEND(misc-unused-parameters)
