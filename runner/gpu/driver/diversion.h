// The driver prints a kernel's text to the process's own standard output, and failed assertions to
// its standard error. This takes both aside for the length of a launch.
#ifndef PTXRUN_GPU_DRIVER_DIVERSION_H
#define PTXRUN_GPU_DRIVER_DIVERSION_H

#include "base/error.h"
#include "base/text.h"

typedef struct DivertedStream {
    int original; // a copy of the descriptor; -1 if it was closed
    int store;
} DivertedStream;

typedef struct Diversion {
    DivertedStream output;
    DivertedStream errors;
} Diversion;

// No other thread may write to either stream until the diversion ends.
bool diversion_begin(Diversion *diversion, Error *error);
// Restores the streams, and appends what was written to each.
bool diversion_end(Diversion *diversion, Text *output, Text *errors, Error *error);

// A kernel that was left running goes on printing, through a thread of the driver. From now on
// `stdout` drops what any thread but the caller writes.
void diversion_mute_other_threads(void);

#endif
