// What ptxrun does when a process of the program offers a launch, or tells how one ended.
#ifndef PTXRUN_COMMANDS_CAPTURE_INTAKE_H
#define PTXRUN_COMMANDS_CAPTURE_INTAKE_H

#include "commands/capture/capture.h"

typedef struct Process {
    Peer peer;
    CaptureRecord *running; // the launch that it is following
    Decision latest;
} Process;

// Each of these two ends with a decision for the process.
void intake_offer(Capture *capture, Process *process, const OfferedLaunch *launch);
void intake_outcome(Capture *capture, Process *process, Settled outcome);

// Makes or updates the record's folder. A failure becomes its state.
void intake_publish(Capture *capture, CaptureRecord *record);

#endif
