// The PTX functions that checked code calls, and the memory through which they speak to the host.
#ifndef PTXRUN_GPU_INSTRUMENT_RUNTIME_H
#define PTXRUN_GPU_INSTRUMENT_RUNTIME_H

#include "base/text.h"
#include "ptx/parse/module.h"

// The variable that holds a CheckState, one for the program.
#define CHECK_STATE_NAME "__ptxrun_state"

enum {
    CHECK_WINDOW_COUNT = 256,
    CHECK_WINDOW_SHIFT = 30,
    // Above these bits, a shared address names a block of the cluster.
    CHECK_SHARED_BITS = 24,
    CHECK_HEAP_GRANULE_BITS = 4,
    CHECK_HEAP_GRANULE = 1 << CHECK_HEAP_GRANULE_BITS,
    CHECK_HEAP_CLASSES = 64,
    CHECK_HEAP_SHARDS = 64,
    CHECK_THREAD_BITS = 10,
    CHECK_PIECE_BITS = 16,
    CHECK_PIECES_PER_VALUE = 64 / CHECK_PIECE_BITS,
};

// Set in the start of a CheckSlot that lies in shared memory.
#define CHECK_SHARED_TAG ((uint64_t)1 << 63)
// The rank of the first thread of a grid. Each later one's is one less.
#define CHECK_FIRST_RANK (UINT64_MAX >> CHECK_PIECE_BITS)

typedef struct CheckExtent {
    uint64_t start;
    uint64_t size;
} CheckExtent;

// A buffer or a module's variable. No other memory lies in `around`, which holds `extent`.
typedef struct CheckRegion {
    CheckExtent around;
    CheckExtent extent;
} CheckRegion;

// Memory whose address only the running kernel knows, and enters here when it takes that address.
typedef struct CheckSlot {
    uint64_t start;
    uint32_t size;
    uint32_t variable; // counting from 1; 0 for memory of the driver's
} CheckSlot;

// Written by the host before each launch.
typedef struct CheckState {
    uint64_t regions;        // CheckRegion[region_count], by rising address
    uint64_t reports;        // CheckReports, in host memory so that it outlasts the context
    uint64_t tallies;        // a CheckTally for each site
    uint64_t heap;           // CheckHeap, or 0
    CheckExtent heap_blocks; // the memory that malloc hands out
    uint64_t heap_quota;     // it gives null rather than have more bytes in use
    uint64_t printf_calls;   // counted by the kernel
    uint64_t printf_quota;   // later calls print nothing
    uint32_t region_count;
    uint32_t slot_count;
    uint32_t is_lenient; // memory exists that is not listed, so an unknown address may be good
    uint32_t unused[3];
    // A buffer for each gigabyte of addresses, wrapping around, which spares most accesses a
    // search.
    CheckExtent windows[CHECK_WINDOW_COUNT];
    CheckSlot slots[];
} CheckState;

// Checked code has a heap of its own, so that the real run finds the driver's as it would without
// checks. A block's size is a power of two, whose exponent is its class. Its first granule is a
// header, which holds the number of the next free block's granule and the size that was asked for.
//
// Starts zeroed.
typedef struct CheckHeap {
    uint64_t used;   // the bytes of `heap_blocks` that have ever been handed out
    uint64_t in_use; // the bytes asked for and not yet freed
    uint64_t has_given_null;
    // Stacks of free blocks, several for each class so that few threads contend for one. Each has a
    // granule's number, and above it a count of changes against the ABA problem.
    uint64_t free_lists[CHECK_HEAP_CLASSES][CHECK_HEAP_SHARDS];
    uint8_t live_bytes[]; // at the start of each granule
} CheckHeap;

// Until so much has been handed out no block is reused, which lets a use after free be seen.
enum { CHECK_HEAP_FRESH_BYTES = 64 << 20 };

typedef struct CheckTally {
    uint64_t count;
    uint64_t best_rank;
} CheckTally;

typedef enum CheckValue {
    CHECK_ADDRESS,
    CHECK_BASE,
    CHECK_SIZE_AND_SPACE,
    CHECK_VALUES
} CheckValue;

// Each word holds a piece of a value below the rank of its thread, and is written by an atomic
// maximum. So all end as those of the lowest thread, with no lock and in any order of execution.
typedef struct CheckReport {
    uint64_t pieces[CHECK_VALUES][CHECK_PIECES_PER_VALUE];
} CheckReport;

typedef struct CheckReports {
    uint32_t any;
    uint32_t fatal_site; // counting from 1: one of those that ended the launch
    CheckReport sites[];
} CheckReports;

// The driver's functions whose calls go to the runtime instead.
typedef enum Wrapped {
    WRAPPED_MALLOC,
    WRAPPED_FREE,
    WRAPPED_ASSERT,
    WRAPPED_PRINTF,
    WRAPPED_COUNT
} Wrapped;
// WRAPPED_COUNT for any other name.
Wrapped runtime_find_wrapped(const char *name);

// Which functions a file needs. They are private to it, and carry its number in their names.
typedef struct RuntimeNeeds {
    unsigned file;
    unsigned version;
    unsigned arch;
    bool wraps[WRAPPED_COUNT];
} RuntimeNeeds;

// Declares the state and, all on one line, these functions:
//   __ptxrun_record_N(site, address, base, size, space)
//   bad = __ptxrun_check_N(site, address, size, alignment - 1, space), which records if bad
//   __ptxrun_fatal_N(site), to call before the launch is ended
//   __ptxrun_malloc_N(size), __ptxrun_free_N(block, site), __ptxrun___assertfail_N(..., site)
//   __ptxrun_vprintf_N(format, arguments)
void runtime_declare(const RuntimeNeeds *needs, uint32_t slot_count, Text *out);
void runtime_define(const RuntimeNeeds *needs, Text *out);

#endif
