// The driver prints a kernel's text to the process's own standard output, and failed assertions to
// its standard error. This takes both aside for the length of a launch.
#ifndef PTXRUN_GPU_DRIVER_CAPTURE_H
#define PTXRUN_GPU_DRIVER_CAPTURE_H

#include "base/error.h"
#include "base/text.h"

typedef struct Diversion {
    int original; // a copy of the descriptor; -1 if it was closed
    int store;
} Diversion;

typedef struct Capture {
    Diversion output;
    Diversion errors;
} Capture;

// No other thread may write to either stream until the capture ends.
bool capture_begin(Capture *capture, Error *error);
// Restores the streams, and appends what was written to each.
bool capture_end(Capture *capture, Text *output, Text *errors, Error *error);

// A kernel that was left running goes on printing, through a thread of the driver. From now on
// `stdout` drops what any thread but the caller writes.
void capture_mute_other_threads(void);

#endif
