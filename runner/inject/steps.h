// What one launch does: a kernel, or the nodes of a graph in an order in which they may run.
#ifndef PTXRUN_INJECT_STEPS_H
#define PTXRUN_INJECT_STEPS_H

#include "inject/libraries.h"
#include "inject/protocol.h"

typedef struct Work {
    StepKind kind;
    const char *what; // for STEP_UNKNOWN: "a conditional node"
    CUgraphNode node;
    bool is_disabled;
    CUfunction function;
    Text params; // one after the other, without padding
    Geometry geometry;
    Transfer transfer;
} Work;

// `handle` is a CUfunction or a CUkernel; the arguments are in `params` or in `extra`.
void work_set_kernel(Work *work, void *handle, void **params, void **extra);
// Appends the step as PACKET_OFFER has it.
void work_describe(const Work *work, Text *out);

#endif
