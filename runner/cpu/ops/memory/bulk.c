#include "cpu/ops/memory/bulk.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/mbarrier.h"
#include "cpu/machine/warp.h"
#include "cpu/ops/opcodes.h"
#include "cpu/ops/sync/consistency.h"

enum { SWIZZLE_LINE = 128, LARGEST_TILE = LARGEST_SMALL_OBJECT };

typedef struct ByteRun {
    uint8_t *bytes;
    uint32_t offset;
    uint32_t size;
} ByteRun;

struct BulkCopy {
    AsyncWork work;
    BulkLayout layout;
    uint32_t tile_address;
    uint8_t *tile; // the host memory at that address; NULL after a fault
    uint8_t *rows; // the tile before swizzling, once its source has been read
    ByteRun *runs;
    size_t run_count;
    size_t run_capacity;
};

BulkForm bulk_form(const Instruction *instruction)
{
    BulkForm form;
    memcpy(&form, &instruction->mode, sizeof form);
    return form;
}

// A swizzle permutes the 16-byte pieces of each 128-byte line by the line's number. It goes by the
// address, so a tile that is not aligned to the whole pattern starts in the middle of it.
static ptrdiff_t swizzled(const BulkCopy *copy, uint32_t offset)
{
    uint32_t address = copy->tile_address + offset;
    uint32_t mask = copy->layout.swizzle ? copy->layout.swizzle / BULK_UNIT - 1 : 0;
    return (int32_t)((address ^ (address / SWIZZLE_LINE & mask) * BULK_UNIT) - copy->tile_address);
}

static uint32_t tile_size(const BulkLayout *layout)
{
    return layout->rows * layout->pitch;
}

static void exchange_with_tile(BulkCopy *copy, bool writes_tile)
{
    const BulkLayout *layout = &copy->layout;
    for (uint32_t row = 0; row < tile_size(layout); row += layout->pitch) {
        for (uint32_t at = row; at < row + layout->row_size; at += BULK_UNIT) {
            uint8_t *piece = copy->tile + swizzled(copy, at);
            memcpy(writes_tile ? piece : copy->rows + at, writes_tile ? copy->rows + at : piece,
                   BULK_UNIT);
        }
    }
}

static void round_to_tf32(uint8_t *bytes, uint32_t size)
{
    for (uint32_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint32_t bits;
        memcpy(&bits, bytes + at, sizeof bits);
        bool is_nan = (bits & INT32_MAX) > 0x7F800000;
        bits = (is_nan ? INT32_MAX : bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFU;
        memcpy(bytes + at, &bits, sizeof bits);
    }
}

static void complete_load(AsyncWork *work, Lanes lanes)
{
    (void)lanes;
    BulkCopy *copy = (BulkCopy *)work;
    const BulkLayout *layout = &copy->layout;
    if (!copy->tile)
        return;
    if (layout->reduction.type != PTX_NO_TYPE) {
        if (copy->run_count > 0)
            reduce_into(copy->tile, copy->runs[0].bytes, copy->runs[0].size, layout->reduction);
        return;
    }
    uint16_t *rows = memory_alloc(tile_size(layout) + 1, 1);
    copy->rows = (uint8_t *)rows;
    for (uint32_t i = 0; layout->fill && i < tile_size(layout) / sizeof *rows; i++)
        rows[i] = layout->fill;
    for (size_t i = 0; i < copy->run_count; i++) {
        const ByteRun *run = &copy->runs[i];
        memcpy(copy->rows + run->offset, run->bytes, run->size);
        if (layout->rounds_to_tf32)
            round_to_tf32(copy->rows + run->offset, run->size);
    }
    exchange_with_tile(copy, true);
}

static void read_for_store(AsyncWork *work, Lanes lanes)
{
    (void)lanes;
    BulkCopy *copy = (BulkCopy *)work;
    if (!copy->tile)
        return;
    copy->rows = memory_alloc(tile_size(&copy->layout) + 1, 1);
    exchange_with_tile(copy, false);
}

static void complete_store(AsyncWork *work, Lanes lanes)
{
    (void)lanes;
    const BulkCopy *copy = (const BulkCopy *)work;
    for (size_t i = 0; i < copy->run_count; i++) {
        const ByteRun *run = &copy->runs[i];
        reduce_into(run->bytes, copy->rows + run->offset, run->size, copy->layout.reduction);
    }
}

static void release_copy(AsyncWork *work)
{
    free(((BulkCopy *)work)->runs);
    free(((BulkCopy *)work)->rows);
}

static Access copy_access(BulkCopy *copy, PtxSpace space, uint32_t size, bool is_target)
{
    bool reduces = is_target && copy->layout.reduction.type != PTX_NO_TYPE;
    return (Access){copy->work.warp, copy->work.instruction, space, size, !is_target || reduces,
                    is_target,       .work = &copy->work};
}

bool bulk_add_run(BulkCopy *copy, uint64_t address, uint32_t offset, uint32_t size)
{
    assert(offset + size <= tile_size(&copy->layout));
    BulkForm form = bulk_form(copy->work.instruction);
    Access access =
        copy_access(copy, form.is_remote ? PTX_SHARED : PTX_GLOBAL, size, form.is_store);
    unsigned lane = lowest_lane(copy->work.lanes);
    uint8_t *bytes = access_is_aligned(&access, lane, address, BULK_UNIT)
                         ? access_range(&access, lane, address)
                         : NULL;
    if (!bytes)
        return false;
    if (copy->run_count == copy->run_capacity) {
        copy->run_capacity = MAX_OF(2 * copy->run_capacity, copy->layout.rows);
        copy->runs = memory_resize(copy->runs, copy->run_capacity * sizeof(ByteRun));
    }
    copy->runs[copy->run_count++] = (ByteRun){bytes, offset, size};
    return true;
}

// Checks the bytes of the tile that the copy touches. Those are all, unless its rows are narrower
// than the swizzle, or it ends within one.
static uint8_t *locate_tile(BulkCopy *copy, bool is_target)
{
    const BulkLayout *layout = &copy->layout;
    unsigned lane = lowest_lane(copy->work.lanes);
    Access access = copy_access(copy, PTX_SHARED, tile_size(layout), is_target);
    if (!access_is_aligned(&access, lane, copy->tile_address, layout->alignment))
        return NULL;
    if (layout->row_size == layout->pitch && access.size % MAX_OF(layout->swizzle, 1) == 0)
        return access_range(&access, lane, copy->tile_address);
    access.size = BULK_UNIT;
    uint8_t *tile = NULL;
    for (uint32_t row = 0; row < tile_size(layout); row += layout->pitch) {
        for (uint32_t at = row; at < row + layout->row_size; at += BULK_UNIT) {
            ptrdiff_t offset = swizzled(copy, at);
            uint8_t *piece = access_range(&access, lane, copy->tile_address + (uint32_t)offset);
            if (!piece)
                return NULL;
            tile = piece - offset;
        }
    }
    return tile;
}

static BulkCopy *start_copy(Warp *warp, const Instruction *instruction, unsigned lane,
                            const BulkLayout *layout, AsyncKind kind)
{
    BulkCopy *copy = async_issue(warp, instruction, 1U << lane, kind, sizeof *copy,
                                 kind == ASYNC_BULK ? complete_store : complete_load);
    copy->work.read = kind == ASYNC_BULK ? read_for_store : NULL;
    copy->work.release = release_copy;
    copy->layout = *layout;
    copy->tile_address = (uint32_t)((const LaneU64 *)OPERAND(BULK_TILE))[lane];
    return copy;
}

Lanes bulk_distinct_lanes(Warp *warp, const Instruction *instruction, Lanes lanes, unsigned words)
{
    BulkForm form = bulk_form(instruction);
    if (!form.is_store || form.update >= 0)
        return lanes;
    unsigned first = lowest_lane(lanes);
    FOR_EACH_LANE (lane, lanes & (lanes - 1)) {
        bool is_same = true;
        for (unsigned i = BULK_TILE; i <= BULK_OWN_OPERANDS + words; i++) {
            Width width = i == BULK_TILE || i == BULK_OWN_OPERANDS ? WIDTH_PAIR : WIDTH_WORD;
            if (i != BULK_MBARRIER && i != BULK_MULTICAST)
                is_same &=
                    lane_value(OPERAND(i), width, lane) == lane_value(OPERAND(i), width, first);
        }
        lanes &= ~((Lanes)is_same << lane);
    }
    return lanes;
}

void bulk_issue(Warp *warp, const Instruction *instruction, unsigned lane, const BulkLayout *layout,
                BulkRunFinder *add_runs, const void *context)
{
    const Grid *grid = warp->block->grid;
    BulkForm form = bulk_form(instruction);
    // As much as the time that it takes, so that a loop of copies keeps to its slice.
    warp->block->issued += MIN_OF(tile_size(layout), LARGEST_TILE) / SWIZZLE_LINE;
    if (form.is_store) {
        BulkCopy *copy = start_copy(warp, instruction, lane, layout, ASYNC_BULK);
        if ((copy->tile = locate_tile(copy, false)))
            add_runs(copy, context);
        return;
    }
    uint32_t mbarrier = (uint32_t)((const LaneU64 *)OPERAND(BULK_MBARRIER))[lane];
    uint32_t ranks =
        form.multicasts ? (uint16_t)((const LaneU32 *)OPERAND(BULK_MULTICAST))[lane] : 1;
    if (ranks >> grid->cluster_size) {
        report_fatal(warp, instruction, lane, FAULT_OTHER, "invalid copy",
                     "the multicast mask is 0x%04x, and the cluster has %u block%s; see `cluster` "
                     "in [launch]",
                     ranks, grid->cluster_size, plural(grid->cluster_size));
        return;
    }
    FOR_EACH_LANE (rank, ranks) {
        MbarrierUse use = {warp, instruction, .lanes = 1U << lane};
        if (!mbarrier_locate(&use, PTX_SHARED,
                             form.multicasts ? shared_address_in(grid, mbarrier, rank) : mbarrier,
                             true))
            return;
        BulkCopy *copy = start_copy(warp, instruction, lane, layout, ASYNC_TX);
        if (form.multicasts)
            copy->tile_address = shared_address_in(grid, copy->tile_address, rank);
        copy->work.bytes = layout->rows * layout->row_size;
        copy->work.reads_own_block = form.is_remote;
        mbarrier_await(&use, &copy->work, false);
        if (mbarrier_is_beside(&use, lane, copy->tile_address) &&
            (copy->tile = locate_tile(copy, true)))
            add_runs(copy, context);
    }
}

BulkForm take_bulk_form(Decoder *decoder)
{
    take_opcode_words(decoder);
    take_cache_hints(decoder);
    take_choice(decoder, "mbarrier::complete_tx::bytes bulk_group");
    PtxSpace to = take_space(decoder);
    PtxSpace from = take_space(decoder);
    if (to != PTX_SHARED && from != PTX_SHARED)
        reject_unsupported(decoder);
    return (BulkForm){.is_store = to == PTX_GLOBAL,
                      .is_remote = to == from,
                      .multicasts = take_modifier(decoder, "multicast::cluster"),
                      .update = (int8_t)take_choice(decoder, UPDATES)};
}

void add_bulk_operands(Decoder *decoder, BulkForm form, unsigned mbarrier, unsigned multicast)
{
    add_address(decoder, form.is_store, PTX_SHARED);
    if (form.is_store)
        add_operand(decoder, NUMBER(0));
    else
        add_address(decoder, mbarrier, PTX_SHARED);
    if (form.multicasts)
        add_source(decoder, multicast, PTX_B16);
    else
        add_operand(decoder, NUMBER(0));
}

void emit_bulk(Decoder *decoder, Handler handler, BulkForm form)
{
    uint32_t mode;
    memcpy(&mode, &form, sizeof mode);
    emit(decoder, handler, mode);
}

// cp.async.bulk and cp.reduce.async.bulk

enum { RUN_ADDRESS = BULK_OWN_OPERANDS, RUN_SIZE };

static void add_only_run(BulkCopy *copy, const void *address)
{
    bulk_add_run(copy, *(const LaneU64 *)address, 0, copy->layout.row_size);
}

HANDLER(copy_in_bulk)
{
    BulkForm form = bulk_form(instruction);
    FOR_EACH_LANE (lane, bulk_distinct_lanes(warp, instruction, lanes, 1)) {
        uint32_t size = ((const LaneU32 *)OPERAND(RUN_SIZE))[lane];
        if (size % BULK_UNIT != 0) {
            report_fatal(warp, instruction, lane, FAULT_OTHER, "invalid copy",
                         "a bulk copy moves a multiple of %d bytes, not %u", BULK_UNIT, size);
            return;
        }
        if (size == 0)
            continue;
        BulkLayout layout = {1, size, size, .alignment = BULK_UNIT};
        if (form.update >= 0)
            layout.reduction = (Reduction){(Update)form.update, form.type, .flushes = false};
        bulk_issue(warp, instruction, lane, &layout, add_only_run,
                   (const LaneU64 *)OPERAND(RUN_ADDRESS) + lane);
    }
}

void decode_bulk_copy(Decoder *decoder)
{
    BulkForm form = take_bulk_form(decoder);
    take_modifier(decoder, "noftz");
    form.type = (uint8_t)take_type(decoder);
    if (form.update >= 0 && (data_bits(form.type) < 16 || data_bits(form.type) > 64))
        return;
    add_bulk_operands(decoder, form, 3, 4);
    add_address(decoder, !form.is_store, form.is_remote ? PTX_SHARED : PTX_GLOBAL);
    add_source(decoder, 2, PTX_U32);
    emit_bulk(decoder, copy_in_bulk, form);
}

// st.bulk and discard, which fill bytes at once. Their operands are an address and a size, and then
// as numbers the alignment and the byte. The mode is the space.

HANDLER(fill_bytes)
{
    FOR_EACH_LANE (lane, lanes) {
        uint64_t address = ((const LaneU64 *)OPERAND(0))[lane];
        uint32_t size = ((const LaneU32 *)OPERAND(1))[lane];
        Access access = {warp, instruction, instruction->mode, size, .writes = true};
        uint8_t *bytes = access_is_aligned(&access, lane, address, instruction->operands[2])
                             ? access_range(&access, lane, address)
                             : NULL;
        if (bytes)
            memset(bytes, (int)instruction->operands[3], size);
    }
}

static void emit_fill(Decoder *decoder, unsigned alignment, uint8_t byte)
{
    PtxSpace space = take_space(decoder);
    allow_wide_registers(decoder);
    add_address(decoder, 0, space);
    add_source(decoder, 1, PTX_U32);
    add_operand(decoder, NUMBER(alignment));
    add_operand(decoder, NUMBER(byte));
    emit(decoder, fill_bytes, space);
}

void decode_st_bulk(Decoder *decoder)
{
    take_opcode_words(decoder);
    take_modifier(decoder, "weak");
    use_operand(decoder, 2); // always 0
    emit_fill(decoder, 8, 0);
}

// What was there is lost, and reads as an `undef` buffer does.
void decode_discard(Decoder *decoder)
{
    decoder->draft.code->has_discard = true;
    take_modifier(decoder, "L2");
    emit_fill(decoder, 128, 0xFF);
}
