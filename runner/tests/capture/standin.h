// A stand-in for libcuda and CUPTI together, for a program that is to be captured without a GPU.
// Its memory is the host's, and a kernel is a C function. It loads the library that
// CUDA_INJECTION64_PATH names, and calls it back as CUPTI does.
#ifndef PTXRUN_TESTS_CAPTURE_STANDIN_H
#define PTXRUN_TESTS_CAPTURE_STANDIN_H

#include "inject/abi.h"

enum { STANDIN_MOST_PARAMS = 4, STANDIN_MOST_NODES = 8 };

struct CUfunc_st {
    const char *name;
    size_t sizes[STANDIN_MOST_PARAMS]; // of its parameters
    void (*run)(void **params, unsigned threads);
    CUresult ending; // with CUDA_ERROR_NOT_READY it has none
};

struct CUgraphNode_st {
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUDA_MEMCPY3D copy;
};

// The nodes run from the last to the first, so that only the edges tell their order.
struct CUgraph_st {
    size_t count;
    struct CUgraphNode_st nodes[STANDIN_MOST_NODES];
};

void standin_start(const char *ptx_path);
// Zeroed. Allocations lie side by side at multiples of 256 bytes.
void *standin_allocate(size_t size);
void standin_add_variable(const char *name, void *address, size_t size);
void standin_launch(CUfunction function, unsigned threads, void **params);
// Between the two, launches do not run.
void standin_begin_capture(void);
void standin_end_capture(void);
void standin_run_graph(CUgraph graph);

#endif
