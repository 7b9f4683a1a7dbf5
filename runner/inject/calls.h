// The functions of libcuda that the library calls, in the form of gpu/driver/calls.h, and those
// that it watches. The includer supplies the types.
#ifndef PTXRUN_INJECT_CALLS_H
#define PTXRUN_INJECT_CALLS_H

// clang-format off
#define INJECT_CALLS(X) \
    X(cuGetErrorName,                "",    12000, (CUresult, const char **)) \
    X(cuCtxGetCurrent,               "",    12000, (CUcontext *)) \
    X(cuCtxGetId,                    "",    12000, (CUcontext, unsigned long long *)) \
    X(cuCtxGetDevice,                "",    12000, (CUdevice *)) \
    X(cuCtxGetLimit,                 "",    12000, (size_t *, CUlimit)) \
    X(cuCtxRecordEvent,              "",    12050, (CUcontext, CUevent)) \
    X(cuEventCreate,                 "",    12000, (CUevent *, unsigned)) \
    X(cuEventQuery,                  "",    12000, (CUevent)) \
    X(cuStreamQuery,                 "",    12000, (CUstream)) \
    X(cuDeviceGetAttribute,          "",    12000, (int *, CUdevice_attribute, CUdevice)) \
    X(cuStreamIsCapturing,           "",    12000, (CUstream, CUstreamCaptureStatus *)) \
    X(cuFuncGetModule,               "",    12000, (CUmodule *, CUfunction)) \
    X(cuFuncGetName,                 "",    12030, (const char **, CUfunction)) \
    X(cuFuncGetParamInfo,            "",    12040, (CUfunction, size_t, size_t *, size_t *)) \
    X(cuKernelGetFunction,           "",    12000, (CUfunction *, CUkernel)) \
    X(cuLibraryGetModule,            "",    12000, (CUmodule *, CUlibrary)) \
    X(cuModuleGetGlobal,             "_v2", 12000, (CUdeviceptr *, size_t *, CUmodule, const char *)) \
    X(cuMemGetAddressRange,          "_v2", 12000, (CUdeviceptr *, size_t *, CUdeviceptr)) \
    X(cuPointerGetAttributes,        "",    12000, (unsigned, CUpointer_attribute *, void **, CUdeviceptr)) \
    X(cuMemcpyAsync,                 "",    12000, (CUdeviceptr, CUdeviceptr, size_t, CUstream)) \
    X(cuGraphGetNodes,               "",    12000, (CUgraph, CUgraphNode *, size_t *)) \
    X(cuGraphNodeGetType,            "",    12000, (CUgraphNode, CUgraphNodeType *)) \
    X(cuGraphGetEdges,               "_v2", 12030, (CUgraph, CUgraphNode *, CUgraphNode *, CUgraphEdgeData *, size_t *)) \
    X(cuGraphChildGraphNodeGetGraph, "",    12000, (CUgraphNode, CUgraph *)) \
    X(cuGraphKernelNodeGetParams,    "_v2", 12000, (CUgraphNode, CUDA_KERNEL_NODE_PARAMS *)) \
    X(cuGraphKernelNodeGetAttribute, "",    12000, (CUgraphNode, CUlaunchAttributeID, CUlaunchAttributeValue *)) \
    X(cuGraphMemcpyNodeGetParams,    "",    12000, (CUgraphNode, CUDA_MEMCPY3D *)) \
    X(cuGraphMemsetNodeGetParams,    "",    12000, (CUgraphNode, CUDA_MEMSET_NODE_PARAMS *)) \
    X(cuGraphMemAllocNodeGetParams,  "",    12000, (CUgraphNode, CUDA_MEM_ALLOC_NODE_PARAMS *))

// The call, CUPTI's number for it, and the function in hooks.c that hears of it.
#define WATCHED_CALLS(X) \
    X(cuLaunchKernel,                      307, on_launch) \
    X(cuLaunchKernel_ptsz,                 442, on_launch) \
    X(cuLaunchKernelEx,                    652, on_launch_ex) \
    X(cuLaunchKernelEx_ptsz,               653, on_launch_ex) \
    X(cuLaunchCooperativeKernel,           477, on_launch_cooperative) \
    X(cuLaunchCooperativeKernel_ptsz,      478, on_launch_cooperative) \
    X(cuGraphLaunch,                       514, on_launch_graph) \
    X(cuGraphLaunch_ptsz,                  515, on_launch_graph) \
    X(cuModuleLoad,                         18, on_load_module_file) \
    X(cuModuleLoadData,                     19, on_load_module) \
    X(cuModuleLoadDataEx,                   20, on_load_module) \
    X(cuModuleLoadFatBinary,                21, on_load_module) \
    X(cuModuleUnload,                       22, on_unload) \
    X(cuLibraryLoadData,                   678, on_load_library) \
    X(cuLibraryLoadFromFile,               679, on_load_library_file) \
    X(cuLibraryUnload,                     680, on_unload) \
    X(cuLibraryGetKernel,                  681, on_use_library) \
    X(cuLibraryGetModule,                  682, on_use_library) \
    X(cuTensorMapEncodeTiled,              697, on_encode_tensor_map) \
    X(cuStreamBeginCapture_v2,             539, on_begin_capture) \
    X(cuStreamBeginCapture_v2_ptsz,        540, on_begin_capture) \
    X(cuStreamBeginCaptureToGraph,         720, on_begin_capture) \
    X(cuStreamBeginCaptureToGraph_ptsz,    721, on_begin_capture) \
    X(cuStreamEndCapture,                  497, on_end_capture) \
    X(cuStreamEndCapture_ptsz,             498, on_end_capture) \
    X(cuGraphInstantiate,                  513, on_instantiate) \
    X(cuGraphInstantiate_v2,               578, on_instantiate) \
    X(cuGraphInstantiateWithFlags,         643, on_instantiate) \
    X(cuGraphInstantiateWithParams,        656, on_instantiate) \
    X(cuGraphInstantiateWithParams_ptsz,   657, on_instantiate) \
    X(cuGraphExecDestroy,                  516, on_destroy_graph) \
    X(cuGraphExecUpdate,                   561, on_update_graph) \
    X(cuGraphExecUpdate_v2,                696, on_update_graph) \
    X(cuGraphExecKernelNodeSetParams,      538, on_set_kernel_node) \
    X(cuGraphExecKernelNodeSetParams_v2,   692, on_set_kernel_node) \
    X(cuGraphExecMemcpyNodeSetParams,      562, on_set_memcpy_node) \
    X(cuGraphExecMemsetNodeSetParams,      563, on_set_memset_node) \
    X(cuGraphExecChildGraphNodeSetParams,  586, on_set_other_node) \
    X(cuGraphExecNodeSetParams,            714, on_set_other_node) \
    X(cuGraphNodeSetEnabled,               650, on_enable_node)
// clang-format on

#endif
