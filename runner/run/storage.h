// A plan's modules and memory on a device.
#ifndef PTXRUN_RUN_STORAGE_H
#define PTXRUN_RUN_STORAGE_H

#include "plan/plan.h"

// Other contents for one array, which readers see in its place: made again from `contents`, or else
// kept at `address`.
typedef struct StandIn {
    const Array *array; // NULL for none
    const Contents *contents;
    uint64_t address;
} StandIn;

// Zeroed, it holds nothing.
typedef struct Storage {
    Arena arena;
    Device *device;
    const Plan *plan;
    LoadedProgram **programs; // by module
    uint64_t *addresses;      // by Array.index, as are the next two
    Region *regions;          // of buffers; an address of 0 while not allocated
    Region *old_regions;      // the first contents, where old(...) reads them
    struct StoredObjects *objects;
    uint64_t counters[MAX_NESTING];
    StandIn stand_in;
    bool varies_undef; // each `undef` array gets a byte of its own in place of 0xFF
    bool is_checked;   // its programs and buffers are those of the device's CheckedOps
    // Of a twin (run/twin.h): the storage whose arena and `old_regions` it shares. It is not
    // filled.
    struct Storage *original;
} Storage;

// Loads the modules, allocates the buffers and fills all. `storage_close` follows either way.
bool storage_open(Storage *storage, const Plan *plan, Device *device, Error *error);
void storage_close(Storage *storage);

// Copies an array as it is now into `copy`, which starts zeroed and may be used again for the same
// array. `storage_release` follows either way.
bool storage_snapshot(Storage *storage, const Array *array, Region *copy, Error *error);
void storage_release(Storage *storage, Region *region);

// Writes a value over a buffer or symbol.
bool storage_write(Storage *storage, const Variable *target, const Contents *contents,
                   Error *error);

// Works out a small value, such as a parameter, into host memory.
bool storage_produce(const Storage *storage, const Contents *contents, Evaluator *evaluator,
                     void *out, Error *error);

// The file that `contents` reads in this round; NULL for other kinds. `storage_close_file` follows.
bool storage_open_file(const Storage *storage, const Contents *contents, DataFile **file,
                       Error *error);
void storage_close_file(const Contents *contents, DataFile *file);

#endif
