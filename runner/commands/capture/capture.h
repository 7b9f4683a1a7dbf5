// `ptxrun capture`: runs a program, and writes the launches that are chosen as specs.
#ifndef PTXRUN_COMMANDS_CAPTURE_CAPTURE_H
#define PTXRUN_COMMANDS_CAPTURE_CAPTURE_H

#include "commands/capture/options.h"
#include "commands/capture/record.h"

// Starts zeroed.
typedef struct Capture {
    Arena arena;
    CaptureOptions options; // with the defaults filled in
    BlobStore store;
    CodeCache code;
    CaptureRecords records;
    Map by_shape; // the record of each distinct kernel and shape
    unsigned taken;
    unsigned processes;    // that used CUDA
    uint64_t passed_over;  // distinct launches that the flags ruled out
    const char *why_blind; // why a process could not be watched; NULL if all could

    int wait_status; // the program's
    bool timed_out;
} Capture;

// Fails only where the program was not started. The caller frees `capture` either way.
bool capture_run(const CaptureOptions *options, Capture *capture, Error *error);
void capture_free(Capture *capture);

#endif
