// st.async and red.async: a write to the shared memory of a block of the cluster, which counts its
// bytes on an mbarrier there.
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/ops/memory/atomic.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"
#include "cpu/ops/sync/mbarrier.h"

enum { TARGET, MBARRIER, FIRST_ELEMENT };
enum { LARGEST_WRITE = 16 };

// What the mode holds.
typedef struct RemoteForm {
    uint8_t space;
    uint8_t type;
    uint8_t count; // of elements
    int8_t update; // negative for st.async
} RemoteForm;

typedef struct RemoteWrite {
    AsyncWork work;
    Reduction reduction;
    unsigned size;
    uint8_t *targets[WARP_SIZE]; // NULL after a fault
    uint8_t values[WARP_SIZE][LARGEST_WRITE];
} RemoteWrite;

static void complete_write(AsyncWork *work, Lanes lanes)
{
    const RemoteWrite *write = (const RemoteWrite *)work;
    FOR_EACH_LANE (lane, lanes) {
        if (write->targets[lane])
            reduce_into(write->targets[lane], write->values[lane], write->size, write->reduction);
    }
}

HANDLER(start_write)
{
    RemoteForm form;
    memcpy(&form, &instruction->mode, sizeof form);
    unsigned step = data_bits(form.type) / 8;
    const LaneU64 *addresses = OPERAND(TARGET);
    for (MbarrierUse use = {warp, .instruction = instruction};
         mbarrier_take_use(&use, &lanes, form.space, OPERAND(MBARRIER), true);) {
        RemoteWrite *write =
            async_issue(warp, instruction, use.lanes, ASYNC_TX, sizeof *write, complete_write);
        write->size = step * form.count;
        if (form.update >= 0)
            write->reduction = (Reduction){(Update)form.update, .type = form.type};
        write->work.bytes = write->size * lane_count(use.lanes);
        mbarrier_await(&use, &write->work, false);
        Access access = {warp, instruction,         form.space, write->size, form.update >= 0,
                         true, .work = &write->work};
        FOR_EACH_LANE (lane, use.lanes) {
            for (unsigned i = 0; i < form.count; i++) {
                uint64_t value =
                    lane_value(OPERAND(FIRST_ELEMENT + i), data_width(form.type), lane);
                memcpy(write->values[lane] + i * step, &value, step);
            }
            if (mbarrier_is_beside(&use, lane, addresses[lane]))
                write->targets[lane] = access_lane(&access, lane, addresses[lane], NULL);
        }
    }
}

void decode_remote_write(Decoder *decoder)
{
    take_opcode_words(decoder);
    take_consistency(decoder);
    PtxSpace space = take_space(decoder);
    take_modifier(decoder, "mbarrier::complete_tx::bytes");
    int update = take_choice(decoder, UPDATES);
    unsigned count = take_vector(decoder);
    PtxType type = take_type(decoder);
    // The forms without an mbarrier came after sm_90.
    if (operand_count(decoder) != 3 || data_bits(type) < 32 ||
        count * data_bits(type) > 8 * LARGEST_WRITE)
        return;
    add_address(decoder, 0, space);
    add_address(decoder, 2, space);
    for (unsigned i = 0; i < count; i++)
        add_source_part(decoder, 1, i, type);
    RemoteForm form = {(uint8_t)space, (uint8_t)type, (uint8_t)count, (int8_t)update};
    uint32_t mode;
    memcpy(&mode, &form, sizeof mode);
    emit(decoder, start_write, mode);
}
