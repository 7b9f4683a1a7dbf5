// A plan's modules and memory on a device.
#ifndef PTXRUN_RUN_STORAGE_H
#define PTXRUN_RUN_STORAGE_H

#include "plan/plan.h"

// Zeroed, it holds nothing.
typedef struct Storage {
    Arena arena;
    Device *device;
    const Plan *plan;
    LoadedProgram **programs; // by module
    uint64_t *addresses;      // by Array.index, as are the next two
    Region *regions;          // of buffers; an address of 0 while not allocated
    Region *old_regions;      // the first contents, where old(...) reads them
    uint64_t counters[MAX_NESTING];
} Storage;

// Loads the modules, allocates the buffers and fills all. `storage_close` follows either way.
bool storage_open(Storage *storage, const Plan *plan, Device *device, Error *error);
void storage_close(Storage *storage);

// Writes a value over a buffer or symbol.
bool storage_write(Storage *storage, const Variable *target, const Contents *contents,
                   Error *error);

// The file that `contents` reads in this round; NULL for other kinds. `storage_close_file` follows.
bool storage_open_file(const Storage *storage, const Contents *contents, DataFile **file,
                       Error *error);
void storage_close_file(const Contents *contents, DataFile *file);

#endif
