// What each executable graph will do. The driver cannot be asked, and a program may destroy a graph
// once it is instantiated, so the nodes are copied then and kept up to date. Not thread-safe.
#ifndef PTXRUN_INJECT_GRAPHS_H
#define PTXRUN_INJECT_GRAPHS_H

#include "inject/steps.h"

typedef struct Graph {
    CUgraphExec handle;
    Arena arena;
    LIST(Work) steps;
} Graph;

// For a new executable graph, and for one that is updated from another graph.
void graphs_copy(CUgraphExec handle, CUgraph from);
void graphs_remove(CUgraphExec handle);
// NULL where there is none. Valid until the next change.
Graph *graphs_find(CUgraphExec handle);
// The step to change for a node. NULL for one that is not known, which makes the graph unknown too.
Work *graphs_edit_node(CUgraphExec handle, CUgraphNode node);

void node_set_kernel(Work *work, const CUDA_KERNEL_NODE_PARAMS *params);
void node_set_memcpy(Work *work, const CUDA_MEMCPY3D *params);
void node_set_memset(Work *work, const CUDA_MEMSET_NODE_PARAMS *params);
void node_set_unknown(Work *work, const char *what);

#endif
