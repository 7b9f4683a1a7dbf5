// What the driver's few signs say about a kernel that has ended.
#ifndef PTXRUN_GPU_DRIVER_OUTCOME_H
#define PTXRUN_GPU_DRIVER_OUTCOME_H

#include "gpu/driver/state.h"

// Whether the result is the kernel's doing, rather than the machine's.
bool outcome_is_fault(CUresult result);

// On a busy GPU the driver may print a failed assertion and then report a plain trap. This gives
// the result that it meant. `assertions` is what it wrote to standard error.
CUresult outcome_result(CUresult reported, const char *assertions);

// Adds the fault that such a result stands for, and fails with STATUS_FAULT.
bool outcome_report_fault(const Launch *launch, CUresult result, const char *assertions,
                          Faults *faults, Error *error);

// Whether some function may, through any calls, call itself.
bool program_may_recurse(const Program *program);

#endif
