// The memory of a session as it was first filled, so that every sample starts from the same data.
#ifndef PTXRUN_WORKER_TIMING_SNAPSHOT_H
#define PTXRUN_WORKER_TIMING_SNAPSHOT_H

#include "run/storage.h"

typedef struct SavedRegion {
    uint64_t original;
    Region copy;
} SavedRegion;

// Zeroed, it holds nothing.
typedef struct Snapshot {
    Arena arena;
    Storage *storage;
    LIST(SavedRegion *) saved;
    bool refills; // the buffers have no copies, and are filled anew
} Snapshot;

// Copies the buffers and the modules' variables on the device. With `may_refill`, buffers too large
// for that are no error. `snapshot_free` follows either way.
bool snapshot_take(Snapshot *snapshot, Storage *storage, bool may_refill, Error *error);
bool snapshot_restore(const Snapshot *snapshot, Error *error);
void snapshot_free(Snapshot *snapshot);

#endif
