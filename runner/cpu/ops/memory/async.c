#include "cpu/ops/memory/async.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/machine/access.h"
#include "cpu/machine/findings.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"

enum { LARGEST_COPY = 16, MOST_PENDING = 256 };
enum { TARGET, SOURCE_ADDRESS, SOURCE_SIZE, IGNORES_SOURCE };

typedef struct Copy {
    struct Copy *next;
    const Instruction *instruction; // its mode is the size
    Lanes lanes;                    // that have yet to write
    uint32_t groups[WARP_SIZE];
    LaneU64 targets[WARP_SIZE];
    uint8_t data[WARP_SIZE * LARGEST_COPY];
} Copy;

typedef struct CopyQueue {
    Copy *oldest;
    Copy **end;
    unsigned count;
    uint32_t committed[WARP_SIZE]; // groups
} CopyQueue;

static CopyQueue *queue_of(Warp *warp)
{
    if (!warp->copies) {
        warp->copies = memory_alloc(1, sizeof *warp->copies);
        warp->copies->end = &warp->copies->oldest;
    }
    return warp->copies;
}

// Writes the given lanes of the copy at `link`. Returns the link to the next copy.
static Copy **write_copy(Warp *warp, Copy **link, Lanes lanes)
{
    Copy *copy = *link;
    warp_store(warp, copy->instruction, copy->lanes & lanes, PTX_SHARED, copy->targets,
               copy->instruction->mode, copy->data);
    copy->lanes &= ~lanes;
    if (copy->lanes)
        return &copy->next;
    *link = copy->next;
    if (!*link)
        warp->copies->end = link;
    warp->copies->count--;
    free(copy);
    return link;
}

void async_complete(Warp *warp, Lanes lanes)
{
    for (Copy **link = &queue_of(warp)->oldest; *link;)
        link = write_copy(warp, link, lanes);
}

void async_free(Warp *warp)
{
    for (Copy *copy = warp->copies ? warp->copies->oldest : NULL, *next; copy; copy = next) {
        next = copy->next;
        free(copy);
    }
    free(warp->copies);
    warp->copies = NULL;
}

// The rest of the target is filled with zeros.
static void read_partly(Warp *warp, const Instruction *instruction, unsigned lane, uint8_t *to)
{
    uint64_t address = ((const LaneU64 *)OPERAND(SOURCE_ADDRESS))[lane];
    uint32_t size = ((const LaneU32 *)OPERAND(SOURCE_SIZE))[lane];
    if (size > instruction->mode) {
        report_misuse(warp, instruction, lane, "invalid copy", "it reads %u bytes to write %u",
                      size, instruction->mode);
        return;
    }
    // Each piece is as large as can be, so its alignment is that of the whole.
    for (unsigned done = 0; done < size;) {
        Access access = {warp, instruction, PTX_GLOBAL, 1U << (31 - __builtin_clz(size - done)),
                         .reads = true};
        const uint8_t *from = access_lane(&access, lane, address + done, NULL);
        if (!from)
            return;
        memcpy(to + done, from, access.size);
        done += access.size;
    }
}

HANDLER(start_copy)
{
    CopyQueue *queue = queue_of(warp);
    if (queue->count == MOST_PENDING)
        write_copy(warp, &queue->oldest, ALL_LANES);
    Copy *copy = *queue->end = memory_alloc(1, sizeof *copy);
    queue->end = &copy->next;
    queue->count++;
    copy->instruction = instruction;
    copy->lanes = lanes;
    memcpy(copy->groups, queue->committed, sizeof copy->groups);
    memcpy(copy->targets, OPERAND(TARGET), sizeof copy->targets);

    unsigned size = instruction->mode;
    const LaneU32 *sizes = OPERAND(SOURCE_SIZE);
    Lanes whole = 0;
    FOR_EACH_LANE (lane, lanes & ~PREDICATE(IGNORES_SOURCE)) {
        if (sizes[lane] == size)
            whole |= 1U << lane;
        else
            read_partly(warp, instruction, lane, copy->data + lane * size);
    }
    warp_load(warp, instruction, whole, PTX_GLOBAL, OPERAND(SOURCE_ADDRESS), size, copy->data);
}

HANDLER(commit_group)
{
    (void)instruction;
    CopyQueue *queue = queue_of(warp);
    FOR_EACH_LANE (lane, lanes)
        queue->committed[lane]++;
}

// The mode is how many of the latest groups may stay pending.
HANDLER(wait_group)
{
    CopyQueue *queue = queue_of(warp);
    for (Copy **link = &queue->oldest; *link;) {
        Lanes due = 0;
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            due |= (Lanes)(queue->committed[lane] - (*link)->groups[lane] > instruction->mode)
                   << lane;
        link = write_copy(warp, link, due & lanes);
    }
}

static void decode_copy(Decoder *decoder)
{
    bool has_policy = take_cache_hints(decoder);
    uint64_t size = 0;
    PtxSpace to = take_space(decoder);
    PtxSpace from = take_space(decoder);
    if (to != PTX_SHARED || from != PTX_GLOBAL)
        return;
    if (!operand_literal(decoder, 2, &size) || (size != 4 && size != 8 && size != 16))
        reject_invalid(decoder, "cp.async copies 4, 8 or 16 bytes");
    add_address(decoder, 0, PTX_SHARED);
    add_address(decoder, 1, PTX_GLOBAL);
    const PtxOperand *limit =
        operand_count(decoder) > 3U + has_policy ? use_operand(decoder, 3) : NULL;
    bool is_flag = limit && limit->kind == PTX_OPERAND_REGISTER && limit->reg->type == PTX_PRED;
    if (limit && !is_flag)
        add_source(decoder, 3, PTX_U32);
    else
        add_constant(decoder, size, PTX_U32);
    if (is_flag)
        add_source(decoder, 3, PTX_PRED);
    else
        add_constant(decoder, false, PTX_PRED);
    emit(decoder, start_copy, (uint32_t)size);
}

void decode_cp(Decoder *decoder)
{
    uint64_t pending = 0;
    if (!take_modifier(decoder, "async") || ptx_has_modifier(decoder->now.ptx, "bulk"))
        return;
    if (take_choice(decoder, "ca cg") >= 0) {
        decode_copy(decoder);
    } else if (take_modifier(decoder, "mbarrier")) {
        decode_async_arrive(decoder);
    } else if (take_modifier(decoder, "commit_group")) {
        emit(decoder, commit_group, 0);
    } else if (take_modifier(decoder, "wait_all")) {
        emit(decoder, commit_group, 0);
        emit(decoder, wait_group, 0);
    } else if (take_modifier(decoder, "wait_group") && operand_literal(decoder, 0, &pending)) {
        emit(decoder, wait_group, (uint32_t)pending);
    }
}
