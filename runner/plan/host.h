// A planned [host] step.
#ifndef PTXRUN_PLAN_HOST_H
#define PTXRUN_PLAN_HOST_H

#include "host/call.h"
#include "plan/plan.h"

typedef struct HostBufferUse {
    Variable *variable;
    bool may_write;
} HostBufferUse;

typedef struct HostValue {
    const char *name; // of a keyword argument of Python
    Passing passing;
    const char *text; // for PASS_TEXT, in place of the next
    const Contents *contents;
} HostValue;

typedef struct HostStep {
    HostFunction function;
    LIST(HostValue) values;      // in the order of the function's parameters
    LIST(HostBufferUse) buffers; // that those point into, each once
    const Variable *result;      // one of them, or NULL
    bool is_for_checks_only;     // a replay has found that no launch depends on it
} HostStep;

// Refuses a spec with a [host], unless --allow-host is given.
bool plan_check_host_allowed(const Spec *spec, const RunOptions *options, Error *error);

#endif
