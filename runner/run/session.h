// One spec on one device, stage by stage. `run_spec` takes the stages once; a benchmark keeps
// several sessions open, and runs their steps again and again.
#ifndef PTXRUN_RUN_SESSION_H
#define PTXRUN_RUN_SESSION_H

#include "plan/files.h"
#include "run/run.h"
#include "run/storage.h"

// A launch that is ready to go.
typedef struct ReadyLaunch {
    size_t step; // its place in the plan
    const char *label;
    const Launch *launch;
    double bytes; // these two are 0 where the spec leaves them out
    double flops;
} ReadyLaunch;

// Takes the place of the device's `launch`.
typedef struct LaunchHook {
    bool (*launch)(void *context, const ReadyLaunch *ready, const LaunchOutput *output,
                   Error *error);
    void *context;
    // If set, it hears of every step, also one that is passed over, and can end the pass by
    // failing.
    bool (*before_step)(void *context, const Step *step, Error *error);
} LaunchHook;

// Which steps a pass over the spec takes.
typedef enum SessionMode {
    MODE_FULL,
    MODE_REPLAY, // only those that change memory
    MODE_PROBE,  // those, and the expectations that may have compared unwritten elements
} SessionMode;

// Starts zeroed, and must not move.
typedef struct Session {
    Plan plan;
    Storage storage;
    Storage twin; // see run/twin.h
    Backends *backends;
    Result *result;
    double start;
    bool arch_refused; // the device that a .cu file was to be compiled for is not there

    SessionMode mode;
    const LaunchHook *hook;
    size_t *verdicts;            // by step: 1 + its place in the result, or 0
    size_t first_fault;          // of the latest launch, in the result's `fault_store`
    bool has_faulted;            // unexpectedly; with checks, further launches still run
    size_t printed_before_table; // how much the kernels had printed by the latest table
    unsigned twin_coverage;      // of its latest launch
    bool has_reported;           // an expectation or an output has run
    uint64_t printf_size;        // a launch has lost text, and asks for this buffer; else 0
    uint64_t launches_shown;     // by an earlier start, so that their text is not shown again
    FileLedger files;
    LIST(struct Golden *) goldens;
    Map goldens_by_identity;
    struct Vacuity *vacuity;                    // NULL in a run/replay.h
    struct Watching *watching;                  // may be NULL
    LIST(struct WrongElement *) wrong_elements; // yet to be explained
} Session;

// These four record a failure in `result`, and return false. `session_close` follows either way.

// The spec, the options and the result must outlive the session.
bool session_plan(Session *session, const Spec *spec, const RunOptions *options, Backends *backends,
                  Result *result);
// Takes a device, loads, allocates and fills.
bool session_start(Session *session);
// Runs the steps with their expectations and outputs, then --print and --save.
bool session_run(Session *session);
// Runs launches, [set], [host] and [repeat] only, each launch through the hook.
bool session_replay(Session *session, const LaunchHook *hook);

void session_close(Session *session);

#endif
