// The record of one run. Text, JSON and JUnit are views of it.
#ifndef PTXRUN_RUN_RESULT_H
#define PTXRUN_RUN_RESULT_H

#include "device/device.h"
#include "plan/listing.h"

typedef struct ShownDifference {
    uint64_t index;      // flat
    const char *element; // "y[3]", "v[1, 2].x"
    const char *got;
    const char *want; // NULL for `holds`
} ShownDifference;

// One [expect ...] section. Inside a [repeat] it is recorded once: its first failure, if any.
typedef struct Verdict {
    const char *subject; // a buffer or symbol, "stdout" or "error"
    Location where;
    bool passed;
    const char *message; // the whole explanation, in an Error's style; one line if it passed
    uint64_t compared;
    uint64_t different;
    double largest_error;
    LIST(ShownDifference) differences;
} Verdict;

// A fault that no [expect-error] asked for, or with `expected` one that it did.
typedef struct LaunchFault {
    Location where; // of the [launch]
    Fault fault;
    bool expected;
} LaunchFault;

// The contents of a --print, where they are kept rather than printed.
typedef struct KeptValue {
    const char *name;
    ArrayType type;
    void *elements;
} KeptValue;

// Starts zeroed, but for the notes' listener. Owns everything that it points at.
typedef struct Result {
    Arena arena;
    Status status;
    Error error; // why, unless the status is STATUS_PASS: the first failure, fault or refusal
    bool has_device;
    DeviceInfo device;
    bool device_lost;    // this process can run nothing more on it
    bool checked;        // checking was on
    unsigned coverage;   // the Coverage bits that all its launches had
    bool fault_unplaced; // a fault lacks its instruction, which a checked rerun could supply
    bool read_stdin;     // ... unless the input cannot be read again
    Notes notes;
    Text printed; // by the kernels
    Text tables;  // of [output], where they are kept rather than printed
    LIST(Verdict) verdicts;
    Faults fault_store; // owns the strings of `faults`
    LIST(LaunchFault) faults;
    LIST(KeptValue) values;
    LIST(const char *) written; // by [output] and --save
    LIST(const char *) updated; // by --update
    PlanListing plan;
    struct Observed *observed; // by --counts and --trace: see run/observed.h; may be NULL
    uint64_t launches;
    double launch_seconds; // wall time inside launches
    double seconds;
} Result;

void result_free(Result *result);

// The same place, in strings that the result owns.
Location result_location(Result *result, Location where);

#endif
