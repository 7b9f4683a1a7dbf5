#include "cpu/decode/flow.h"

#include "base/text.h"

// Only brx.idx can give a statement many edges.
enum { MOST_TABLE_EDGES = 1 << 22 };

typedef struct Node {
    BasicBlock block; // its successors are indices of nodes, until the end
    LIST(struct Node *) predecessors;

    // From the depth-first search.
    uint32_t entered; // counts from 1; 0 where it cannot be reached
    uint32_t last_descendant;
    uint32_t edges_left;
    struct Node *reached_from;

    uint32_t back_edges;    // that lead to it, which make it the header of a loop
    struct Node *loop;      // the header of the innermost loop around it
    struct Node *collapsed; // union-find: towards the outermost header found so far
    struct Node *first_member;
    struct Node *next_member;

    uint32_t position;
    uint32_t latch; // the position of an empty block that ends its loop
} Node;

typedef struct Graph {
    Arena *arena;
    const PtxBody *body;
    Node *nodes;
    uint32_t count;
    uint32_t *node_at; // by statement
    Node **preorder;
    Node **postorder;
    uint32_t reached;
} Graph;

static bool ends_block(const PtxInstruction *statement)
{
    static const char *const OPCODES[] = {"bra", "brx", "ret", "exit", "trap"};
    for (size_t i = 0; i < COUNT_OF(OPCODES); i++) {
        if (string_equals(statement->opcode, OPCODES[i]))
            return true;
    }
    return false;
}

static bool is_label(const PtxOperand *operand, PtxLabelKind kind)
{
    return operand->kind == PTX_OPERAND_LABEL && operand->label->kind == kind;
}

// The operands that name where a statement jumps to. Its decoder refuses any that is not a label.
static uint32_t jump_targets(const PtxInstruction *statement, const PtxOperand **targets)
{
    *targets = statement->operands;
    if (string_equals(statement->opcode, "bra"))
        return statement->operand_count == 1;
    if (!string_equals(statement->opcode, "brx") || statement->operand_count != 2 ||
        !is_label(&statement->operands[1], PTX_LABEL_BRANCH_TARGETS))
        return 0;
    *targets = statement->operands[1].label->targets;
    return statement->operands[1].label->target_count;
}

// Sets `starts[n]` where a block starts at statement n. The end of the body is a block too.
static bool mark_starts(const PtxBody *body, uint32_t *starts, Error *error)
{
    uint64_t table_edges = 0;
    starts[0] = starts[body->instructions.count] = 1;
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *statement = &body->instructions.items[i];
        if (!ends_block(statement))
            continue;
        starts[i + 1] = 1;
        const PtxOperand *targets;
        uint32_t count = jump_targets(statement, &targets);
        if (count > 1 && (table_edges += count) > MOST_TABLE_EDGES)
            return UNAVAILABLE(error, ptx_instruction_location(body->module, statement),
                               "the CPU device takes at most %d brx.idx targets in a function",
                               MOST_TABLE_EDGES);
        for (uint32_t t = 0; t < count; t++) {
            if (is_label(&targets[t], PTX_LABEL_CODE))
                starts[targets[t].label->instruction] = 1;
        }
    }
    return true;
}

static void link_successors(Graph *graph, uint32_t index)
{
    BasicBlock *block = &graph->nodes[index].block;
    const PtxInstruction *last =
        block->end > block->first ? &graph->body->instructions.items[block->end - 1] : NULL;
    const PtxOperand *targets = NULL;
    uint32_t count = last ? jump_targets(last, &targets) : 0;
    block->successor_count = count + 1;
    block->successors = ARENA_ARRAY(graph->arena, uint32_t, count + 1);
    block->successors[0] = last && (last->guard || !ends_block(last)) ? index + 1 : NO_BLOCK;
    for (uint32_t t = 0; t < count; t++)
        block->successors[t + 1] = is_label(&targets[t], PTX_LABEL_CODE)
                                       ? graph->node_at[targets[t].label->instruction]
                                       : NO_BLOCK;
}

static bool split_blocks(Graph *graph, Error *error)
{
    uint32_t statements = (uint32_t)graph->body->instructions.count;
    graph->node_at = ARENA_ARRAY(graph->arena, uint32_t, statements + 1);
    if (!mark_starts(graph->body, graph->node_at, error))
        return false;
    for (uint32_t i = 0; i <= statements; i++) {
        graph->count += graph->node_at[i];
        graph->node_at[i] = graph->count - 1;
    }
    graph->nodes = ARENA_ARRAY(graph->arena, Node, graph->count);
    for (uint32_t i = 0; i <= statements; i++) {
        BasicBlock *block = &graph->nodes[graph->node_at[i]].block;
        if (i == 0 || graph->node_at[i] != graph->node_at[i - 1])
            block->first = i;
        block->end = MIN_OF(i + 1, statements);
    }
    for (uint32_t i = 0; i < graph->count; i++)
        link_successors(graph, i);
    return true;
}

static Node *enter(Graph *graph, Node *next, Node *from)
{
    graph->preorder[graph->reached++] = next;
    next->entered = graph->reached;
    next->edges_left = next->block.successor_count;
    next->reached_from = from;
    return next;
}

// Follows the fall-through edge last, which puts it first in reverse post-order.
static void search(Graph *graph)
{
    graph->preorder = ARENA_ARRAY(graph->arena, Node *, graph->count);
    graph->postorder = ARENA_ARRAY(graph->arena, Node *, graph->count);
    uint32_t finished = 0;
    for (Node *node = enter(graph, &graph->nodes[0], NULL); node;) {
        if (node->edges_left == 0) {
            node->last_descendant = graph->reached;
            graph->postorder[finished++] = node;
            node = node->reached_from;
            continue;
        }
        uint32_t successor = node->block.successors[--node->edges_left];
        if (successor == NO_BLOCK)
            continue;
        Node *next = &graph->nodes[successor];
        *LIST_ADD(graph->arena, &next->predecessors) = node;
        if (!next->entered)
            node = enter(graph, next, node);
    }
}

static bool descends_from(const Node *node, const Node *ancestor)
{
    return node->entered >= ancestor->entered && node->entered <= ancestor->last_descendant;
}

static Node *outermost(Node *node)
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
static void collect_loop(Node *header, Node **pending)
{
    size_t count = 0;
    for (pending[count++] = header; count > 0;) {
        const Node *node = pending[--count];
        for (size_t i = 0; i < node->predecessors.count; i++) {
            Node *member = outermost(node->predecessors.items[i]);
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
static Node *nest_loops(Graph *graph)
{
    Node **pending = ARENA_ARRAY(graph->arena, Node *, graph->count);
    for (uint32_t i = graph->reached; i-- > 0;)
        collect_loop(graph->preorder[i], pending);
    Node *top = NULL;
    for (uint32_t i = 0; i < graph->reached; i++) {
        Node *node = graph->postorder[i];
        Node **first = node->loop ? &node->loop->first_member : &top;
        node->next_member = *first;
        *first = node;
    }
    return top;
}

// Returns how many positions there are.
static uint32_t assign_positions(Node *node)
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
static uint32_t edge_target(const Node *from, const Node *to)
{
    bool goes_back = to->back_edges && to->position <= from->position && from->position < to->latch;
    bool is_natural_end = to->back_edges == 1 && from->position + 1 == to->latch;
    return goes_back && !is_natural_end ? to->latch : to->position;
}

static void list_block(const Graph *graph, Node *node, Flow *flow)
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
    Graph graph = {.arena = arena, .body = body};
    if (!split_blocks(&graph, error))
        return false;
    search(&graph);
    flow->count = assign_positions(nest_loops(&graph));
    flow->blocks = ARENA_ARRAY(arena, BasicBlock, flow->count);
    for (uint32_t i = 0; i < graph.reached; i++)
        list_block(&graph, graph.preorder[i], flow);
    return true;
}
