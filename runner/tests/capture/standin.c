#include "tests/capture/standin.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "inject/calls.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot take them
#define X(name, suffix, since, parameters) CUresult name parameters __asm__(#name suffix);
INJECT_CALLS(X)
#undef X

enum {
#define X(name, number, hook) ID_##name = (number),
    WATCHED_CALLS(X)
#undef X
        MOST_CALLS = 1024,
    MOST_BLOCKS = 64,
    HEAP_SIZE = 16 << 20,
};

typedef void (*Callback)(void *, CUpti_CallbackDomain, uint32_t, const void *);

typedef struct Block {
    const char *name;
    uintptr_t address;
    size_t size;
} Block;

static Callback callback;
static bool is_enabled[MOST_CALLS];
static _Alignas(256) char heap[HEAP_SIZE];
static size_t heap_used;
static Block blocks[MOST_BLOCKS];
static size_t block_count;
static CUresult state;
static bool is_capturing;
static CUmodule module = (CUmodule)&module;

int cuptiSubscribe(void **subscriber, Callback function, void *context)
{
    *subscriber = context;
    callback = function;
    return 0;
}

int cuptiEnableCallback(uint32_t enable, void *subscriber, CUpti_CallbackDomain domain, uint32_t id)
{
    (void)subscriber, (void)domain;
    is_enabled[id] = enable;
    return 0;
}

static void tell(uint32_t id, CUpti_ApiCallbackSite site, const void *params)
{
    CUresult result = CUDA_SUCCESS;
    CUpti_CallbackData data = {site, "", params, &result, NULL, NULL};
    if (is_enabled[id])
        callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

void standin_start(const char *ptx_path)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *address = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
    int (*initialize)(void) = NULL;
    memcpy((void *)&initialize, (void *)&address, sizeof address);
    if (initialize)
        initialize();
    tell(ID_cuModuleLoad, CUPTI_API_EXIT, &(cuModuleLoadData_params){&module, ptx_path});
}

void standin_add_variable(const char *name, void *address, size_t size)
{
    blocks[block_count++] = (Block){name, (uintptr_t)address, size};
}

void *standin_allocate(size_t size)
{
    char *address = heap + heap_used;
    heap_used += (size + 255) / 256 * 256;
    standin_add_variable("", address, size);
    return address;
}

void standin_launch(CUfunction function, unsigned threads, void **params)
{
    cuLaunchKernel_params call = {function, 1, 1, 1, threads, 1, 1, 0, NULL, params, NULL};
    tell(ID_cuLaunchKernel, CUPTI_API_ENTER, &call);
    if (!is_capturing && state == CUDA_SUCCESS) {
        state = function->ending;
        if (state == CUDA_SUCCESS)
            function->run(params, threads);
    }
    tell(ID_cuLaunchKernel, CUPTI_API_EXIT, &call);
}

static void switch_capture(uint32_t id)
{
    CUstream stream = NULL;
    tell(id, CUPTI_API_ENTER, (void *)&stream);
    is_capturing = !is_capturing;
    tell(id, CUPTI_API_EXIT, (void *)&stream);
}

void standin_begin_capture(void)
{
    switch_capture(ID_cuStreamBeginCapture_v2);
}

void standin_end_capture(void)
{
    switch_capture(ID_cuStreamEndCapture);
}

static void *pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static void run_node(const struct CUgraphNode_st *node)
{
    const CUDA_MEMSET_NODE_PARAMS *fill = &node->fill;
    const CUDA_MEMCPY3D *copy = &node->copy;
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        node->kernel.func->run(node->kernel.kernelParams, node->kernel.blockDimX);
    for (size_t row = 0; row < fill->height; row++)
        memset(pointer(fill->dst + row * fill->pitch), (int)fill->value, fill->width);
    for (size_t row = 0; row < copy->Height; row++)
        memcpy(pointer(copy->dstDevice + row * copy->dstPitch),
               pointer(copy->srcDevice + row * copy->srcPitch), copy->WidthInBytes);
}

void standin_run_graph(CUgraph graph)
{
    CUgraphExec handle = (CUgraphExec)graph;
    tell(ID_cuGraphInstantiateWithFlags, CUPTI_API_EXIT,
         &(cuGraphInstantiateWithFlags_params){&handle, graph});
    tell(ID_cuGraphLaunch, CUPTI_API_ENTER, &(cuGraphLaunch_params){handle, NULL});
    for (size_t i = graph->count; i-- > 0;)
        run_node(&graph->nodes[i]);
    tell(ID_cuGraphLaunch, CUPTI_API_EXIT, &(cuGraphLaunch_params){handle, NULL});
}

// The driver's side. Most of these calls have arguments that a stand-in can do without.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter)

#define ANSWER(call, statement)                                                                    \
    CUresult call                                                                                  \
    {                                                                                              \
        statement;                                                                                 \
        return CUDA_SUCCESS;                                                                       \
    }
#define REFUSE(call) ANSWER(call, return CUDA_ERROR_INVALID_VALUE)

// clang-format off
ANSWER(cuGetErrorName(CUresult result, const char **name), *name = "CUDA_ERROR_ILLEGAL_ADDRESS")
ANSWER(cuCtxGetCurrent(CUcontext *context), *context = NULL)
ANSWER(cuCtxGetDevice(CUdevice *device), *device = 0)
ANSWER(cuCtxGetLimit(size_t *value, CUlimit limit), *value = 0)
ANSWER(cuCtxRecordEvent(CUcontext context, CUevent event), if (is_capturing) abort())
ANSWER(cuEventCreate(CUevent *event, unsigned flags), *event = (CUevent)heap)
ANSWER(cuEventQuery(CUevent event), return state)
ANSWER(cuCtxGetId(CUcontext context, unsigned long long *id), *id = 1)
ANSWER(cuStreamQuery(CUstream stream), )
ANSWER(cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device),
       *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0)
ANSWER(cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status), *status = is_capturing)
ANSWER(cuFuncGetModule(CUmodule *own, CUfunction function), *own = module)
ANSWER(cuFuncGetName(const char **name, CUfunction function), *name = function->name)
ANSWER(cuPointerGetAttributes(unsigned count, CUpointer_attribute *which, void **values, CUdeviceptr address), )
ANSWER(cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream),
       memcpy(pointer(to), pointer(from), size))
ANSWER(cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type), *type = node->type)
ANSWER(cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params), *params = node->kernel)
ANSWER(cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *params), *params = node->copy)
ANSWER(cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *params), *params = node->fill)
REFUSE(cuKernelGetFunction(CUfunction *function, CUkernel kernel))
REFUSE(cuLibraryGetModule(CUmodule *own, CUlibrary library))
REFUSE(cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph))
REFUSE(cuGraphKernelNodeGetAttribute(CUgraphNode node, CUlaunchAttributeID which, CUlaunchAttributeValue *value))
REFUSE(cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *params))
// clang-format on

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    if (index >= STANDIN_MOST_PARAMS || !function->sizes[index])
        return CUDA_ERROR_INVALID_VALUE;
    // Wider parameters come first in these kernels, so there is no padding.
    *offset = 0;
    for (size_t i = 0; i < index; i++)
        *offset += function->sizes[i];
    *size = function->sizes[index];
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule own, const char *name)
{
    for (const Block *block = blocks; block < blocks + block_count; block++) {
        if (strcmp(block->name, name) == 0)
            return cuMemGetAddressRange(address, size, block->address);
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    for (const Block *block = blocks; block < blocks + block_count; block++) {
        *base = block->address;
        *size = block->size;
        if (address - block->address < block->size)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    *count = graph->count;
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = &graph->nodes[i];
    return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *data,
                         size_t *count)
{
    *count = graph->count - 1;
    for (size_t i = 0; from && i < *count; i++) {
        from[i] = &graph->nodes[i + 1];
        to[i] = &graph->nodes[i];
    }
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
