// Replays what was captured, and makes each spec say what the replays have shown.
#ifndef PTXRUN_COMMANDS_CAPTURE_REPLAY_H
#define PTXRUN_COMMANDS_CAPTURE_REPLAY_H

#include "commands/capture/options.h"
#include "commands/capture/record.h"

// What goes wrong becomes the state of the records that it concerns.
void replay_records(const CaptureRecords *records, BlobStore *store, DeviceChoice device);

#endif
