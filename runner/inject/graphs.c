#include "inject/graphs.h"

#include "base/map.h"

enum { EDGE_DATA_SIZE = 8 };

typedef struct GraphNode {
    CUgraphNode handle;
    size_t waits_for;
    LIST(struct GraphNode *) successors;
} GraphNode;

static Arena arena;
static LIST(Graph) graphs;

void node_set_unknown(Work *work, const char *what)
{
    work->kind = STEP_UNKNOWN;
    work->what = what;
}

void node_set_kernel(Work *work, const CUDA_KERNEL_NODE_PARAMS *params)
{
    Geometry *geometry = &work->geometry;
    *geometry = (Geometry){{params->gridDimX, params->gridDimY, params->gridDimZ},
                           {params->blockDimX, params->blockDimY, params->blockDimZ},
                           {geometry->cluster[0], geometry->cluster[1], geometry->cluster[2]},
                           params->sharedMemBytes,
                           geometry->is_cooperative};
    work_set_kernel(work, params->func ? (void *)params->func : (void *)params->kern,
                    params->kernelParams, params->extra);
}

void node_set_memcpy(Work *work, const CUDA_MEMCPY3D *params)
{
    if (params->srcMemoryType == CU_MEMORYTYPE_ARRAY ||
        params->dstMemoryType == CU_MEMORYTYPE_ARRAY || params->Depth > 1) {
        node_set_unknown(work, "a copy of a CUDA array or in three dimensions");
        return;
    }
    bool from_host = (int)params->srcMemoryType == CU_MEMORYTYPE_HOST;
    bool to_host = (int)params->dstMemoryType == CU_MEMORYTYPE_HOST;
    work->kind = STEP_MEMCPY;
    work->transfer = (Transfer){
        .to = (to_host ? (uintptr_t)params->dstHost : params->dstDevice) + params->dstXInBytes +
              (params->dstZ * params->dstHeight + params->dstY) * params->dstPitch,
        .to_pitch = params->dstPitch,
        .from = (from_host ? (uintptr_t)params->srcHost : params->srcDevice) + params->srcXInBytes +
                (params->srcZ * params->srcHeight + params->srcY) * params->srcPitch,
        .from_pitch = params->srcPitch,
        .width = params->WidthInBytes,
        .rows = MAX_OF(params->Height, 1)};
}

void node_set_memset(Work *work, const CUDA_MEMSET_NODE_PARAMS *params)
{
    work->kind = STEP_MEMSET;
    work->transfer = (Transfer){.to = params->dst,
                                .to_pitch = params->pitch,
                                .width = params->width * params->elementSize,
                                .rows = MAX_OF(params->height, 1),
                                .pattern = params->value};
    if (params->elementSize == 1)
        work->transfer.pattern = (params->value & UINT8_MAX) * 0x01010101U;
    else if (params->elementSize == 2)
        work->transfer.pattern = (params->value & UINT16_MAX) * 0x00010001U;
}

static void read_kernel(Work *work)
{
    CUDA_KERNEL_NODE_PARAMS params = {0};
    CUlaunchAttributeValue cluster = {0};
    CUlaunchAttributeValue cooperative = {0};
    if (cuda.cuGraphKernelNodeGetParams(work->node, &params) != CUDA_SUCCESS)
        return;
    cuda.cuGraphKernelNodeGetAttribute(work->node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &cluster);
    cuda.cuGraphKernelNodeGetAttribute(work->node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative);
    work->geometry =
        (Geometry){.cluster = {cluster.clusterDim.x, cluster.clusterDim.y, cluster.clusterDim.z},
                   .is_cooperative = cooperative.cooperative != 0};
    node_set_kernel(work, &params);
}

static void read_node(Work *work, CUgraphNodeType type)
{
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUDA_MEM_ALLOC_NODE_PARAMS allocation;
    node_set_unknown(work, type == CU_GRAPH_NODE_TYPE_CONDITIONAL
                               ? "a conditional node"
                               : "a node that is no kernel, copy, memset, allocation or event");
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        read_kernel(work);
    } else if (type == CU_GRAPH_NODE_TYPE_HOST) {
        work->kind = STEP_HOST;
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY &&
               cuda.cuGraphMemcpyNodeGetParams(work->node, &copy) == CUDA_SUCCESS) {
        node_set_memcpy(work, &copy);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMSET &&
               cuda.cuGraphMemsetNodeGetParams(work->node, &fill) == CUDA_SUCCESS) {
        node_set_memset(work, &fill);
    } else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
               cuda.cuGraphMemAllocNodeGetParams(work->node, &allocation) == CUDA_SUCCESS) {
        work->kind = STEP_ALLOCATE;
        work->transfer = (Transfer){.to = allocation.dptr, .width = allocation.bytesize, .rows = 1};
    }
}

static void add_nodes(Graph *graph, CUgraph from);

static void add_node(Graph *graph, CUgraphNode node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUgraph child = NULL;
    cuda.cuGraphNodeGetType(node, &type);
    if (type == CU_GRAPH_NODE_TYPE_EMPTY || type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
        type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        return;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
        cuda.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS) {
        add_nodes(graph, child);
        return;
    }
    Work *work = LIST_ADD(&graph->arena, &graph->steps);
    work->node = node;
    read_node(work, type);
}

static GraphNode *link_nodes(Arena *scratch, CUgraph from, const CUgraphNode *handles, size_t count)
{
    GraphNode *nodes = ARENA_ARRAY(scratch, GraphNode, count);
    Map by_handle = {0};
    for (size_t i = 0; i < count; i++) {
        nodes[i].handle = handles[i];
        map_put_slice(&by_handle, scratch, (const char *)&handles[i], sizeof(void *), &nodes[i]);
    }
    size_t edges = 0;
    cuda.cuGraphGetEdges(from, NULL, NULL, NULL, &edges);
    CUgraphNode *tails = ARENA_ARRAY(scratch, CUgraphNode, edges);
    CUgraphNode *heads = ARENA_ARRAY(scratch, CUgraphNode, edges);
    if (edges)
        cuda.cuGraphGetEdges(from, tails, heads, arena_alloc(scratch, edges, EDGE_DATA_SIZE),
                             &edges);
    for (size_t i = 0; i < edges; i++) {
        GraphNode *tail = map_get_slice(&by_handle, (const char *)&tails[i], sizeof(void *));
        GraphNode *head = map_get_slice(&by_handle, (const char *)&heads[i], sizeof(void *));
        if (tail && head) {
            *LIST_ADD(scratch, &tail->successors) = head;
            head->waits_for++;
        }
    }
    return nodes;
}

// Kahn's topological sort.
static void add_nodes(Graph *graph, CUgraph from)
{
    Arena scratch = {0};
    size_t count = 0;
    cuda.cuGraphGetNodes(from, NULL, &count);
    CUgraphNode *handles = ARENA_ARRAY(&scratch, CUgraphNode, count);
    if (count)
        cuda.cuGraphGetNodes(from, handles, &count);
    GraphNode *nodes = link_nodes(&scratch, from, handles, count);
    LIST(GraphNode *) ready = {0};
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].waits_for == 0)
            *LIST_ADD(&scratch, &ready) = &nodes[i];
    }
    for (size_t i = 0; i < ready.count; i++) {
        const GraphNode *node = ready.items[i];
        add_node(graph, node->handle);
        for (size_t next = 0; next < node->successors.count; next++) {
            if (--node->successors.items[next]->waits_for == 0)
                *LIST_ADD(&scratch, &ready) = node->successors.items[next];
        }
    }
    arena_free(&scratch);
}

Graph *graphs_find(CUgraphExec handle)
{
    for (size_t i = 0; i < graphs.count; i++) {
        if (graphs.items[i].handle == handle)
            return &graphs.items[i];
    }
    return NULL;
}

Work *graphs_edit_node(CUgraphExec handle, CUgraphNode node)
{
    Graph *graph = graphs_find(handle);
    for (size_t i = 0; graph && i < graph->steps.count; i++) {
        if (graph->steps.items[i].node == node)
            return &graph->steps.items[i];
    }
    if (graph)
        node_set_unknown(LIST_ADD(&graph->arena, &graph->steps),
                         "a child graph that was changed after instantiation");
    return NULL;
}

void graphs_remove(CUgraphExec handle)
{
    Graph *graph = graphs_find(handle);
    if (!graph)
        return;
    for (size_t i = 0; i < graph->steps.count; i++)
        text_free(&graph->steps.items[i].params);
    arena_free(&graph->arena);
    *graph = graphs.items[--graphs.count];
}

void graphs_copy(CUgraphExec handle, CUgraph from)
{
    Graph graph = {.handle = handle};
    add_nodes(&graph, from);
    // After an update, nodes still go by the handles of the first graph, and stay disabled.
    const Graph *old = graphs_find(handle);
    for (size_t i = 0; old && i < MIN_OF(old->steps.count, graph.steps.count); i++) {
        graph.steps.items[i].node = old->steps.items[i].node;
        graph.steps.items[i].is_disabled = old->steps.items[i].is_disabled;
    }
    graphs_remove(handle);
    *LIST_ADD(&arena, &graphs) = graph;
}
