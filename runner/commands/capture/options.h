// What `ptxrun capture` is asked to do.
#ifndef PTXRUN_COMMANDS_CAPTURE_OPTIONS_H
#define PTXRUN_COMMANDS_CAPTURE_OPTIONS_H

#include "backends/backends.h"

typedef struct OrdinalRange {
    uint64_t first;
    uint64_t last;
} OrdinalRange;

typedef LIST(OrdinalRange) OrdinalRanges;

// A number that is 0 takes its default.
typedef struct CaptureOptions {
    Strings command;
    const char *out_dir;
    bool only_lists;
    Strings kernels; // patterns; none for all
    OrdinalRanges ordinals;
    unsigned count;
    bool takes_repeats;
    uint64_t max_size;   // of the memory that one launch reaches
    uint64_t max_total;  // of all data, where equal files count once
    double max_wait;     // seconds, for the GPU to come to rest
    double timeout;      // seconds, for the program
    bool diverts_stdout; // the program's goes to standard error
    DeviceChoice device; // for the replay
} CaptureOptions;

#endif
