// What the driver's few signs say about a kernel that has ended.
#ifndef PTXRUN_GPU_DRIVER_OUTCOME_H
#define PTXRUN_GPU_DRIVER_OUTCOME_H

#include "gpu/driver/state.h"

// Whether the result is the kernel's doing, rather than the machine's.
bool outcome_is_fault(CUresult result);

// Adds the fault that such a result stands for, and fails with STATUS_FAULT. `assertions` is what
// the driver wrote to standard error.
bool outcome_report_fault(const Launch *launch, CUresult result, const char *assertions,
                          Faults *faults, Error *error);

// Whether some function may, through any calls, call itself.
bool program_may_recurse(const Program *program);

#endif
