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

typedef enum SnapshotKind {
    SNAPSHOT_WHOLE,   // copies of the buffers and of the modules' variables
    SNAPSHOT_FITTING, // the same, but buffers that are too large for that are filled anew
    // Buffers are filled anew, and only the variables that the spec names are copied. So what a
    // kernel has hidden in the others stays, and shows when its result is checked after --hot.
    SNAPSHOT_NAMED,
} SnapshotKind;

// `snapshot_free` follows either way.
bool snapshot_take(Snapshot *snapshot, Storage *storage, SnapshotKind kind, Error *error);
bool snapshot_restore(const Snapshot *snapshot, Error *error);
void snapshot_free(Snapshot *snapshot);

#endif
