// What a capture has seen of each launch that was chosen, and what became of it.
#ifndef PTXRUN_COMMANDS_CAPTURE_RECORD_H
#define PTXRUN_COMMANDS_CAPTURE_RECORD_H

#include "commands/capture/writer.h"

typedef enum CaptureState {
    CAPTURE_LISTED,
    CAPTURE_SAME,
    CAPTURE_VARIES,
    CAPTURE_FLAGGED, // it gives the same results, but the checks find a fault in it
    CAPTURE_DIFFERS,
    CAPTURE_FAULTED,
    CAPTURE_UNFINISHED,
    CAPTURE_UNVERIFIED,
    CAPTURE_REFUSED, // it has no folder
    CAPTURE_STATE_COUNT,
} CaptureState;

typedef struct CaptureStateWords {
    const char *name;    // in JSON, and in the list
    const char *counted; // after a number, in the closing line
    const char *remark;  // in the spec, before the reason
} CaptureStateWords;

extern const CaptureStateWords CAPTURE_STATES[CAPTURE_STATE_COUNT];

typedef struct CaptureRecord {
    uint64_t ordinal;
    int process;
    const char *kernel; // as in the source; for a graph, its first
    unsigned kernel_count;
    bool is_graph;
    Geometry geometry;
    uint64_t repeats; // launches of this kernel and shape, where they are counted
    CaptureState state;
    const char *reason; // NULL where the state says it all
    const char *folder; // NULL until it is published
    bool needs_gpu;
    bool is_worth_retrying; // it was refused for a passing cause
    Dump dump;
    SpecStyle style;
    unsigned trial; // the Doubt whose other reading is being tried, or 0
    unsigned tried;
    double started;
    double seconds;
} CaptureRecord;

typedef LIST(CaptureRecord *) CaptureRecords;

// The spec as the record now stands. `spec` starts zeroed, and is freed by the caller either way.
bool record_write(CaptureRecord *record, BlobStore *store, WrittenSpec *spec, Error *error);
// Makes its folder, or brings that up to date.
bool record_publish(CaptureRecord *record, BlobStore *store, Error *error);
// The reason is copied, up to the end of its first line. It may be NULL.
void record_set_state(CaptureRecord *record, CaptureState state, const char *reason);

#endif
