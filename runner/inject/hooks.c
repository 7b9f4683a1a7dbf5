// The library that `ptxrun capture` puts into a program. The driver loads what
// CUDA_INJECTION64_PATH names and calls its InitializeInjection, which asks CUPTI for a callback
// before and after each call in WATCHED_CALLS.
//
// Most launches are not wanted, and cost one look into a table of what ptxrun said about the same
// kernel and shape. For a launch that is followed, `lock` stays held from the callback before it to
// the one after it, so that other threads launch nothing between the two copies of its memory.
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "inject/client.h"
#include "inject/graphs.h"
#include "inject/images.h"
#include "inject/interests.h"
#include "inject/memory.h"
#include "inject/tensormaps.h"

// `handle` is a CUfunction, a CUkernel or a CUgraphExec.
typedef struct LaunchCall {
    void *handle;
    Geometry geometry;
    CUstream stream;
    void **params;
    void **extra;
    bool is_graph;
} LaunchCall;

typedef void (*Hook)(const CUpti_CallbackData *call);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t launches; // that count
static unsigned stream_captures;
static Decision latest;
static _Thread_local bool is_following;
static _Thread_local bool is_inside_library; // whose own calls are passed over

static void watch_calls(bool is_watched);

static bool is_capturing(const CUpti_CallbackData *call, CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!stream && strstr(call->functionName, "_ptsz"))
        stream = CU_STREAM_PER_THREAD;
    cuda.cuStreamIsCapturing(stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static Decision offer_launch(const LaunchCall *launch)
{
    Offer offer = {.ordinal = launches + 1,
                   .is_graph = launch->is_graph,
                   .during_stream_capture = stream_captures > 0};
    const Graph *graph = launch->is_graph ? graphs_find(launch->handle) : NULL;
    if (graph)
        return client_offer(offer, graph->steps.items, graph->steps.count);
    Work work = {.geometry = launch->geometry};
    if (launch->is_graph)
        node_set_unknown(&work, "nodes that the program was not seen to instantiate");
    else
        work_set_kernel(&work, launch->handle, launch->params, launch->extra);
    Decision decision = client_offer(offer, &work, 1);
    text_free(&work.params);
    return decision;
}

static void before_launch(const CUpti_CallbackData *call, const LaunchCall *launch)
{
    // In a stream capture nothing runs: the launch becomes a node of a graph.
    if (latest.is_finished || (stream_captures && is_capturing(call, launch->stream)))
        return;
    Interest interest = interest_in(launch->handle, &launch->geometry);
    if (interest == INTEREST_OFFER ||
        (interest == INTEREST_COUNT && launches + 1 == latest.next_ordinal)) {
        latest = offer_launch(launch);
        interest = latest.interest;
        interest_set(launch->handle, &launch->geometry, &latest);
        is_following = latest.follows;
        if (latest.is_finished)
            watch_calls(false);
    }
    launches += interest != INTEREST_NONE;
}

static void after_launch(const CUpti_CallbackData *call)
{
    CUresult result = *(const CUresult *)call->functionReturnValue;
    latest = client_report(result ? settled_with(result) : gpu_settle(latest.patience));
    is_following = false;
    if (latest.is_finished)
        watch_calls(false);
}

static LaunchCall read_launch(const cuLaunchKernel_params *args)
{
    return (LaunchCall){.handle = args->f,
                        .geometry = {.grid = {args->gridDimX, args->gridDimY, args->gridDimZ},
                                     .block = {args->blockDimX, args->blockDimY, args->blockDimZ},
                                     .shared = args->sharedMemBytes},
                        .stream = args->hStream,
                        .params = args->kernelParams};
}

static void on_launch(const CUpti_CallbackData *call)
{
    const cuLaunchKernel_params *args = call->functionParams;
    LaunchCall launch = read_launch(args);
    launch.extra = args->extra;
    before_launch(call, &launch);
}

static void on_launch_cooperative(const CUpti_CallbackData *call)
{
    LaunchCall launch = read_launch(call->functionParams);
    launch.geometry.is_cooperative = true;
    before_launch(call, &launch);
}

static void on_launch_ex(const CUpti_CallbackData *call)
{
    const cuLaunchKernelEx_params *args = call->functionParams;
    const CUlaunchConfig *config = args->config;
    if (!config)
        return;
    LaunchCall launch = {
        .handle = args->f,
        .geometry = {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                     .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                     .shared = config->sharedMemBytes},
        .stream = config->hStream,
        .params = args->kernelParams,
        .extra = args->extra};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch.geometry.is_cooperative = attribute->value.cooperative != 0;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(launch.geometry.cluster, &attribute->value, sizeof launch.geometry.cluster);
    }
    before_launch(call, &launch);
}

static void on_launch_graph(const CUpti_CallbackData *call)
{
    const cuGraphLaunch_params *args = call->functionParams;
    before_launch(call,
                  &(LaunchCall){.handle = args->hGraph, .stream = args->hStream, .is_graph = true});
}

static void on_load_module(const CUpti_CallbackData *call)
{
    const cuModuleLoadData_params *args = call->functionParams;
    images_add(*args->module, false, args->image, false);
    interest_forget_all();
}

static void on_load_module_file(const CUpti_CallbackData *call)
{
    const cuModuleLoadData_params *args = call->functionParams;
    images_add_file(*args->module, false, args->image);
    interest_forget_all();
}

static void on_load_library(const CUpti_CallbackData *call)
{
    const cuLibraryLoadData_params *args = call->functionParams;
    bool is_preserved = false;
    for (unsigned i = 0;
         args->libraryOptions && args->libraryOptionValues && i < args->numLibraryOptions; i++)
        is_preserved |= args->libraryOptions[i] == CU_LIBRARY_BINARY_IS_PRESERVED &&
                        args->libraryOptionValues[i];
    images_add(*args->library, true, args->code, is_preserved);
}

static void on_load_library_file(const CUpti_CallbackData *call)
{
    const cuLibraryLoadData_params *args = call->functionParams;
    images_add_file(*args->library, true, args->code);
}

// The first argument of a call.
static void *handle_of(const CUpti_CallbackData *call)
{
    return *(void *const *)call->functionParams;
}

static void on_unload(const CUpti_CallbackData *call)
{
    images_remove(handle_of(call));
    interest_forget_all();
}

static void on_use_library(const CUpti_CallbackData *call)
{
    images_note_use(((const cuLibraryGetKernel_params *)call->functionParams)->library);
}

static void on_encode_tensor_map(const CUpti_CallbackData *call)
{
    tensor_maps_add(call->functionParams);
}

static bool has_succeeded(const CUpti_CallbackData *call)
{
    return call->callbackSite == CUPTI_API_EXIT &&
           *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS;
}

// It counts from before the call, so that no other thread starts to wait for the GPU meanwhile.
static void on_begin_capture(const CUpti_CallbackData *call)
{
    if (call->callbackSite == CUPTI_API_ENTER)
        stream_captures++;
    else if (!has_succeeded(call))
        stream_captures--;
}

// A call that fails may or may not end the capture, so the stream is asked before and after.
static void on_end_capture(const CUpti_CallbackData *call)
{
    static _Thread_local bool was_capturing;
    bool is_now = is_capturing(call, handle_of(call));
    if (call->callbackSite == CUPTI_API_EXIT && was_capturing && !is_now && stream_captures)
        stream_captures--;
    was_capturing = is_now;
}

static void on_instantiate(const CUpti_CallbackData *call)
{
    const cuGraphInstantiateWithFlags_params *args = call->functionParams;
    graphs_remove(*args->phGraphExec);
    graphs_copy(*args->phGraphExec, args->hGraph);
    interest_forget(*args->phGraphExec);
}

static void on_destroy_graph(const CUpti_CallbackData *call)
{
    graphs_remove(handle_of(call));
}

static void on_update_graph(const CUpti_CallbackData *call)
{
    const cuGraphExecUpdate_v2_params *args = call->functionParams;
    graphs_copy(args->hGraphExec, args->hGraph);
    interest_forget(args->hGraphExec);
}

static void on_set_kernel_node(const CUpti_CallbackData *call)
{
    const cuGraphExecNodeSetParams_params *args = call->functionParams;
    Work *work = graphs_edit_node(args->hGraphExec, args->hNode);
    if (!work)
        return;
    Work before = *work;
    node_set_kernel(work, args->nodeParams);
    if (before.function != work->function ||
        memcmp(&before.geometry, &work->geometry, sizeof(Geometry)) != 0)
        interest_forget(args->hGraphExec);
}

static void on_set_memcpy_node(const CUpti_CallbackData *call)
{
    const cuGraphExecNodeSetParams_params *args = call->functionParams;
    Work *work = graphs_edit_node(args->hGraphExec, args->hNode);
    if (work)
        node_set_memcpy(work, args->nodeParams);
}

static void on_set_memset_node(const CUpti_CallbackData *call)
{
    const cuGraphExecNodeSetParams_params *args = call->functionParams;
    Work *work = graphs_edit_node(args->hGraphExec, args->hNode);
    if (work)
        node_set_memset(work, args->nodeParams);
}

static void on_set_other_node(const CUpti_CallbackData *call)
{
    const cuGraphExecNodeSetParams_params *args = call->functionParams;
    Work *work = graphs_edit_node(args->hGraphExec, args->hNode);
    if (work)
        node_set_unknown(work, "a node that cuGraphExecNodeSetParams has changed");
    interest_forget(args->hGraphExec);
}

static void on_enable_node(const CUpti_CallbackData *call)
{
    const cuGraphNodeSetEnabled_params *args = call->functionParams;
    Work *work = graphs_edit_node(args->hGraphExec, args->hNode);
    if (work)
        work->is_disabled = !args->isEnabled;
    interest_forget(args->hGraphExec);
}

static const Hook HOOKS[] = {
#define X(name, number, hook) [number] = (hook),
    WATCHED_CALLS(X)
#undef X
};

static void watch_calls(bool is_watched)
{
    for (uint32_t number = 0; number < COUNT_OF(HOOKS); number++) {
        if (HOOKS[number])
            cupti_watch(number, is_watched);
    }
}

// Launches are heard of before they happen, stream captures before and after, and the rest once
// they have succeeded.
static bool is_heard(Hook hook, const CUpti_CallbackData *call)
{
    if (hook == on_launch || hook == on_launch_ex || hook == on_launch_cooperative ||
        hook == on_launch_graph)
        return call->callbackSite == CUPTI_API_ENTER || is_following;
    return hook == on_begin_capture || hook == on_end_capture || has_succeeded(call);
}

static void dispatch(void *context, CUpti_CallbackDomain domain, uint32_t number, const void *data)
{
    (void)context;
    const CUpti_CallbackData *call = data;
    if (is_inside_library || domain != CUPTI_CB_DOMAIN_DRIVER_API || number >= COUNT_OF(HOOKS) ||
        !HOOKS[number] || !call->functionParams || !is_heard(HOOKS[number], call))
        return;
    int programs_errno = errno;
    is_inside_library = true;
    if (is_following) {
        after_launch(call);
    } else {
        pthread_mutex_lock(&lock);
        HOOKS[number](call);
    }
    if (!is_following)
        pthread_mutex_unlock(&lock);
    is_inside_library = false;
    errno = programs_errno;
}

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name
__attribute__((visibility("default"))) int InitializeInjection(void)
{
    if (!client_connect())
        return 1;
    Text why_not = {0};
    if (cuda_bind(&why_not) && cupti_subscribe(dispatch, &why_not))
        watch_calls(true);
    client_announce(&why_not);
    text_free(&why_not);
    return 1;
}
