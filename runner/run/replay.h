// Runs a spec's launches once more, on a CPU device and memory of their own. That is how a failed
// run is explained without a passing one paying for it, and how a run on a GPU gets its counts.
#ifndef PTXRUN_RUN_REPLAY_H
#define PTXRUN_RUN_REPLAY_H

#include "run/session.h"

// Must not move.
typedef struct Replay {
    Session session; // a second one, which shares the first's plan
    Result result;   // which nothing reports
    Device *device;
} Replay;

// Loads and fills, as the first session did. `replay_close` follows either way.
bool replay_open(Replay *replay, const Session *first, bool checks, Error *error);
bool replay_run(Replay *replay, const LaunchHook *hook, Error *error);
void replay_close(Replay *replay);

#endif
