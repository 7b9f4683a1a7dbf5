// cp.async, and the groups of it and of bulk copies.
#include <string.h>

#include "cpu/machine/access.h"
#include "cpu/machine/async.h"
#include "cpu/machine/findings.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"

enum { TARGET, SOURCE_ADDRESS, SOURCE_SIZE, IGNORES_SOURCE };

// The instruction's mode is the size of each lane's target.
typedef struct Copy {
    AsyncWork work;
    uint8_t *targets[WARP_SIZE]; // NULL after a fault
    uint8_t *sources[WARP_SIZE];
    uint8_t sizes[WARP_SIZE]; // of the sources; the rest of a target is filled with zeros
} Copy;

static void complete_copy(AsyncWork *work, Lanes lanes)
{
    const Copy *copy = (const Copy *)work;
    unsigned size = work->instruction->mode;
    FOR_EACH_LANE (lane, lanes) {
        uint8_t *target = copy->targets[lane];
        if (target && copy->sizes[lane] == 16) {
            memcpy(target, copy->sources[lane], 16);
        } else if (target) {
            memset(target, 0, size);
            if (copy->sizes[lane] > 0)
                memcpy(target, copy->sources[lane], copy->sizes[lane]);
        }
    }
}

static void locate_part(Copy *copy, Access access, unsigned lane, uint64_t address, uint32_t size)
{
    if (size > access.size) {
        report_misuse(access.warp, access.instruction, lane, "invalid copy",
                      "it reads %u bytes to write %u", size, access.size);
        return;
    }
    if (size == 0 || !access_is_aligned(&access, lane, address, access.size))
        return;
    access.size = size;
    copy->sources[lane] = access_range(&access, lane, address);
    copy->sizes[lane] = copy->sources[lane] ? (uint8_t)size : 0;
}

HANDLER(start_copy)
{
    Copy *copy = async_issue(warp, instruction, lanes, ASYNC_COPY, sizeof *copy, complete_copy);
    unsigned size = instruction->mode;
    const LaneU32 *sizes = OPERAND(SOURCE_SIZE);
    const LaneU64 *addresses = OPERAND(SOURCE_ADDRESS);
    Access source = {warp, instruction, PTX_GLOBAL, size, .reads = true, .work = &copy->work};
    Lanes whole = 0;
    FOR_EACH_LANE (lane, lanes & ~PREDICATE(IGNORES_SOURCE)) {
        if (sizes[lane] == size)
            whole |= 1U << lane;
        else
            locate_part(copy, source, lane, addresses[lane], sizes[lane]);
    }
    FOR_EACH_LANE (lane, warp_locate(&source, whole, addresses, copy->sources))
        copy->sizes[lane] = (uint8_t)size;
    Access target = {warp, instruction, PTX_SHARED, size, .writes = true, .work = &copy->work};
    warp_locate(&target, lanes, OPERAND(TARGET), copy->targets);
}

void decode_cp_async(Decoder *decoder)
{
    take_opcode_words(decoder);
    take_choice(decoder, "ca cg");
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

// For these two the mode is an AsyncKind.

HANDLER(commit_group)
{
    async_commit(warp, lanes, instruction->mode);
}

// Its operands are numbers: how many groups may stay pending, and whether it has .read.
HANDLER(wait_group)
{
    async_wait(warp, lanes, instruction->mode, instruction->operands[0], instruction->operands[1]);
}

static AsyncKind take_group_kind(Decoder *decoder)
{
    AsyncKind kind = take_modifier(decoder, "bulk") ? ASYNC_BULK : ASYNC_COPY;
    take_opcode_words(decoder);
    return kind;
}

void decode_commit_group(Decoder *decoder)
{
    emit(decoder, commit_group, take_group_kind(decoder));
}

void decode_wait_group(Decoder *decoder)
{
    uint64_t pending;
    if (!operand_literal(decoder, 0, &pending))
        return;
    add_operand(decoder, NUMBER(MIN_OF(pending, UINT32_MAX)));
    add_operand(decoder, NUMBER(take_modifier(decoder, "read")));
    emit(decoder, wait_group, take_group_kind(decoder));
}

void decode_wait_all(Decoder *decoder)
{
    decode_commit_group(decoder);
    EMIT_WITH(decoder, wait_group, ASYNC_COPY, NUMBER(0), NUMBER(false));
}
