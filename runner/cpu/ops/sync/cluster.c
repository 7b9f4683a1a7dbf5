// The instructions of clusters: their barrier, and addresses in the shared memory of other blocks.
#include "cpu/decode/statement.h"
#include "cpu/machine/sync.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"

HANDLER(arrive)
{
    sync_cluster_arrive(warp, instruction, lanes);
}

void decode_cluster_barrier(Decoder *decoder)
{
    decoder->draft.code->has_cluster_barrier = true;
    take_opcode_words(decoder);
    take_consistency(decoder);
    take_modifier(decoder, "aligned");
    if (decoder_op(decoder) == PTX_OP_BARRIER_CLUSTER_ARRIVE) {
        emit(decoder, arrive, 0);
        return;
    }
    end_segment(decoder, EXIT_CLUSTER_WAIT, NULL, 0);
    finish_instruction(decoder);
}

// For these the mode is the width of the address. A generic one keeps its upper half.

HANDLER(map_address)
{
    const LaneU32 *ranks = OPERAND(2);
    FOR_EACH_LANE (lane, lanes) {
        uint64_t address = lane_value(OPERAND(1), instruction->mode, lane);
        set_lane_value(OPERAND(0), instruction->mode, lane,
                       address >> 32 << 32 |
                           shared_address_in(warp->block->grid, (uint32_t)address, ranks[lane]));
    }
}

HANDLER(find_rank)
{
    FOR_EACH_LANE (lane, lanes)
        ((LaneU32 *)OPERAND(0))[lane] =
            shared_address_rank(warp->block->grid, lane_value(OPERAND(1), instruction->mode, lane));
}

void decode_mapa(Decoder *decoder)
{
    take_space(decoder);
    PtxType type = take_type(decoder);
    add_result(decoder, 0, type);
    add_source(decoder, 1, type);
    add_source(decoder, 2, PTX_U32);
    emit(decoder, map_address, data_width(type));
}

void decode_getctarank(Decoder *decoder)
{
    take_space(decoder);
    PtxType type = take_type(decoder);
    add_result(decoder, 0, PTX_U32);
    add_source(decoder, 1, type);
    emit(decoder, find_rank, data_width(type));
}
