// What bulk copies and tensor copies share.
//
// Each moves bytes between a tile in shared memory and runs of bytes elsewhere. A plain bulk copy
// has one run, and a tensor copy one or more for each row of its box. The runs are found, and
// checked, when the copy is issued.
#ifndef PTXRUN_CPU_OPS_MEMORY_BULK_H
#define PTXRUN_CPU_OPS_MEMORY_BULK_H

#include "cpu/machine/access.h"
#include "cpu/machine/async.h"
#include "cpu/ops/memory/atomic.h"

// Addresses and sizes are multiples of this, and swizzles move pieces of this size.
enum { BULK_UNIT = 16 };

// The first operands of such an instruction.
enum { BULK_TILE, BULK_MBARRIER, BULK_MULTICAST, BULK_OWN_OPERANDS };

// What its mode holds.
typedef struct BulkForm {
    bool is_store : 1;  // from the tile to global memory, in a bulk group
    bool is_remote : 1; // to the tile from the block's own shared memory
    bool multicasts : 1;
    bool is_im2col : 1;
    uint8_t rank;  // of the tensor
    int8_t update; // negative unless it reduces
    uint8_t type;  // of a reduction that has no tensor map
} BulkForm;

BulkForm bulk_form(const Instruction *instruction);

// How the tile is laid out, and what is done to the elements on their way.
typedef struct BulkLayout {
    uint32_t rows;
    uint32_t row_size; // bytes
    uint32_t pitch;    // from row to row
    uint32_t swizzle;  // 32, 64 or 128 bytes; 0 for none
    uint32_t alignment;
    uint16_t fill; // repeated, for a load's bytes that no run covers
    bool rounds_to_tf32;
    Reduction reduction;
} BulkLayout;

typedef struct BulkCopy BulkCopy;

// Adds `size` bytes at `address`, which go with those at `offset` of the tile before swizzling.
// Offsets must rise. Returns false after a fault.
bool bulk_add_run(BulkCopy *copy, uint64_t address, uint32_t offset, uint32_t size);

// Leaves out the lanes whose plain store only repeats that of the first. CUTLASS has a whole warp
// issue each of its stores. The instruction's own operands are an address and then `words` of 32
// bits.
Lanes bulk_distinct_lanes(Warp *warp, const Instruction *instruction, Lanes lanes, unsigned words);

// Issues one lane's copy: for a multicast, one to each block, for which `add_runs` is called anew.
typedef void BulkRunFinder(BulkCopy *copy, const void *context);
void bulk_issue(Warp *warp, const Instruction *instruction, unsigned lane, const BulkLayout *layout,
                BulkRunFinder *add_runs, const void *context);

// Decoding. The first takes the modifiers, and the second adds the first operands, given where the
// mbarrier and the multicast mask stand. The last emits.
BulkForm take_bulk_form(Decoder *decoder);
void add_bulk_operands(Decoder *decoder, BulkForm form, unsigned mbarrier, unsigned multicast);
void emit_bulk(Decoder *decoder, Handler handler, BulkForm form);

#endif
