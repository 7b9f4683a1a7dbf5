// Questions about single values and threads, which the CPU device answers while a launch runs. Each
// of these starts zeroed but for what it asks, and may be given to one launch after another.
#ifndef PTXRUN_DEVICE_WATCH_H
#define PTXRUN_DEVICE_WATCH_H

#include "device/fault.h"

// One step in the making of a NaN or an infinity.
typedef struct NonFiniteStep {
    bool is_nan;
    uint64_t launch;      // as StoreWatch.launch was
    FaultSite site;       // without a thread where there were too many to keep
    const char *element;  // if set, the instruction only read the value from there
    const char *operands; // "0, 0"; NULL where they are not known
} NonFiniteStep;

// Which store was the last to reach some bytes of global memory.
typedef struct StoreWatch {
    uint64_t address;
    uint32_t size;
    uint64_t launch;         // the caller's number for the coming launch
    bool follows_non_finite; // from the first launch on

    // Of the latest launch.
    uint64_t stores;
    FaultSite site;

    // Where the bytes' NaN or infinity came from, the first cause last. A NaN that was made from an
    // infinity takes two steps.
    NonFiniteStep steps[2];
    unsigned step_count;

    Arena arena;
    struct Provenance *provenance; // the device's own, which `release` frees
    void (*release)(struct Provenance *provenance);
} StoreWatch;

void store_watch_free(StoreWatch *watch);

// A line that a thread has reached, or an access that it has made there.
typedef struct TraceStep {
    uint64_t launch; // as Trace.launch was
    Location line;
    const char *instruction; // where `line` is one of the PTX; else NULL
    const char *action;      // "load", "store", "atomic", ...; NULL for the line itself
    char element[96];
    char value[160]; // empty where it is not known
} TraceStep;

// Keeps the first and the last steps of one thread, `limit` in all. Its strings last as long as the
// kernels' programs.
typedef struct Trace {
    Dim3 block;
    Dim3 thread;
    uint64_t launch; // the caller's number for the coming launch
    size_t limit;

    Arena arena;
    LIST(TraceStep) kept; // once it is full, the second half is a ring
    uint64_t step_count;  // kept or not
} Trace;

// The place for the next step, zeroed.
TraceStep *trace_add(Trace *trace);
// How many of the kept steps come before those that were left out.
size_t trace_head(const Trace *trace);
// The nth of the kept steps, in the order in which they were taken.
const TraceStep *trace_step(const Trace *trace, size_t nth);

// A __shared__ array of one block, as it is when the block ends.
typedef struct SharedWatch {
    const char *name;
    Dim3 block;

    Arena arena;    // of the latest launch that had the array and the block
    ArrayType type; // as the code accesses it; the element is NULL until there was such a launch
    void *bytes;
    uint64_t unwritten; // of those; 0 where checking is off
    struct SharedWatch *next;
} SharedWatch;

// By its name in the source or in the PTX.
bool shared_variable_is_called(Arena *arena, const PtxVariable *variable, const char *name);

#endif
