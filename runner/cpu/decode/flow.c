// A depth-first search gives reverse post-order. Loops are then found innermost first, as in
// Tarjan's "Testing flow graph reducibility", and the blocks of each are kept together, with an
// empty latch after them at which the lanes of one round gather.
#include "cpu/decode/flow.h"

typedef struct LoopNode {
    BasicBlock block; // its successors are indices of nodes, until the end
    LIST(struct LoopNode *) predecessors;

    // From the depth-first search.
    uint32_t entered; // counts from 1; 0 where it cannot be reached
    uint32_t last_descendant;
    uint32_t edges_left;
    struct LoopNode *reached_from;

    uint32_t back_edges;        // that lead to it, which make it the header of a loop
    struct LoopNode *loop;      // the header of the innermost loop around it
    struct LoopNode *collapsed; // union-find: towards the outermost header found so far
    struct LoopNode *first_member;
    struct LoopNode *next_member;

    uint32_t position;
    uint32_t latch; // the position of an empty block that ends its loop
} LoopNode;

typedef struct LoopGraph {
    Arena *arena;
    LoopNode *nodes;
    uint32_t count;
    LoopNode **preorder;
    LoopNode **postorder;
    uint32_t reached;
} LoopGraph;

static LoopNode *enter(LoopGraph *graph, LoopNode *next, LoopNode *from)
{
    graph->preorder[graph->reached++] = next;
    next->entered = graph->reached;
    next->edges_left = next->block.successor_count;
    next->reached_from = from;
    return next;
}

// Follows the fall-through edge last, which puts it first in reverse post-order.
static void search(LoopGraph *graph)
{
    graph->preorder = ARENA_ARRAY(graph->arena, LoopNode *, graph->count);
    graph->postorder = ARENA_ARRAY(graph->arena, LoopNode *, graph->count);
    uint32_t finished = 0;
    for (LoopNode *node = enter(graph, &graph->nodes[0], NULL); node;) {
        if (node->edges_left == 0) {
            node->last_descendant = graph->reached;
            graph->postorder[finished++] = node;
            node = node->reached_from;
            continue;
        }
        uint32_t successor = node->block.successors[--node->edges_left];
        if (successor == NO_BLOCK)
            continue;
        LoopNode *next = &graph->nodes[successor];
        *LIST_ADD(graph->arena, &next->predecessors) = node;
        if (!next->entered)
            node = enter(graph, next, node);
    }
}

static bool descends_from(const LoopNode *node, const LoopNode *ancestor)
{
    return node->entered >= ancestor->entered && node->entered <= ancestor->last_descendant;
}

static LoopNode *outermost(LoopNode *node)
{
    while (node->collapsed) {
        if (node->collapsed->collapsed)
            node->collapsed = node->collapsed->collapsed;
        node = node->collapsed;
    }
    return node;
}

// Tarjan's walk against the edges, from the header's back edges up to the header. An edge that
// enters a loop from the side is left out, which costs only convergence.
static void collect_loop(LoopNode *header, LoopNode **pending)
{
    size_t count = 0;
    for (pending[count++] = header; count > 0;) {
        const LoopNode *node = pending[--count];
        for (size_t i = 0; i < node->predecessors.count; i++) {
            LoopNode *member = outermost(node->predecessors.items[i]);
            if (!descends_from(member, header))
                continue;
            header->back_edges += node == header;
            if (member == header)
                continue;
            member->loop = member->collapsed = header;
            pending[count++] = member;
        }
    }
}

// Returns the first of the blocks outside any loop. Each list is in reverse post-order.
static LoopNode *nest_loops(LoopGraph *graph)
{
    LoopNode **pending = ARENA_ARRAY(graph->arena, LoopNode *, graph->count);
    for (uint32_t i = graph->reached; i-- > 0;)
        collect_loop(graph->preorder[i], pending);
    LoopNode *top = NULL;
    for (uint32_t i = 0; i < graph->reached; i++) {
        LoopNode *node = graph->postorder[i];
        LoopNode **first = node->loop ? &node->loop->first_member : &top;
        node->next_member = *first;
        *first = node;
    }
    return top;
}

// Returns how many positions there are.
static uint32_t assign_positions(LoopNode *node)
{
    uint32_t count = 0;
    while (node) {
        node->position = count++;
        if (node->first_member) {
            node = node->first_member;
            continue;
        }
        for (; node; node = node->loop) {
            if (node->back_edges)
                node->latch = count++;
            if (node->next_member)
                break;
        }
        node = node ? node->next_member : NULL;
    }
    return count;
}

// Lanes that start the next round early, by `continue`, wait for the others at the latch.
static uint32_t edge_target(const LoopNode *from, const LoopNode *to)
{
    bool goes_back = to->back_edges && to->position <= from->position && from->position < to->latch;
    bool is_natural_end = to->back_edges == 1 && from->position + 1 == to->latch;
    return goes_back && !is_natural_end ? to->latch : to->position;
}

static void list_block(const LoopGraph *graph, LoopNode *node, Flow *flow)
{
    for (uint32_t i = 0; i < node->block.successor_count; i++) {
        uint32_t *successor = &node->block.successors[i];
        if (*successor != NO_BLOCK)
            *successor = edge_target(node, &graph->nodes[*successor]);
    }
    flow->blocks[node->position] = node->block;
    if (node->back_edges)
        flow->blocks[node->latch] =
            (BasicBlock){.successors = &node->position, .successor_count = 1};
}

bool flow_order(const PtxBody *body, Arena *arena, Flow *flow, Error *error)
{
    PtxCfg cfg;
    if (!ptx_cfg_build(body, arena, &cfg, error))
        return false;
    LoopGraph graph = {arena, ARENA_ARRAY(arena, LoopNode, cfg.count), .count = cfg.count};
    for (uint32_t i = 0; i < cfg.count; i++) {
        const PtxBlock *block = &cfg.blocks[i];
        graph.nodes[i].block =
            (BasicBlock){block->first, block->end, block->successors, block->successor_count};
    }
    search(&graph);
    flow->count = assign_positions(nest_loops(&graph));
    flow->blocks = ARENA_ARRAY(arena, BasicBlock, flow->count);
    for (uint32_t i = 0; i < graph.reached; i++)
        list_block(&graph, graph.preorder[i], flow);
    return true;
}
