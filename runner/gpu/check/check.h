// --check on the GPU: where the rest of the back end hands over to it.
#ifndef PTXRUN_GPU_CHECK_CHECK_H
#define PTXRUN_GPU_CHECK_CHECK_H

#include "gpu/driver/state.h"

// What it holds on the GPU ends with the context. Freeing NULL does nothing.
typedef struct Checker Checker;
void checker_free(Checker *checker);

typedef struct CheckedProgram CheckedProgram;
CheckedProgram *check_load(Gpu *gpu, const Program *program, CUmodule *module, Error *error);
// Leaves the module to the caller. Does nothing for NULL.
void check_unload(Gpu *gpu, CheckedProgram *program);

bool check_allocate(Gpu *gpu, Region *region, Error *error);
// False where the region did not come from check_allocate.
bool check_release(Gpu *gpu, const Region *region);

// These two stand around each launch of a checked program. `ending` is the fault that the driver
// reported, or NULL. The second fails with STATUS_FAULT if it has added any fault.
bool check_prepare(Gpu *gpu, const CheckedProgram *program, Error *error);
bool check_collect(Gpu *gpu, const CheckedProgram *program, const Launch *launch,
                   const Fault *ending, Faults *faults, Error *error);

#endif
