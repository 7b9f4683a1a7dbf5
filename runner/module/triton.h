// Triton's kernels, and the metadata file that says how to launch one.
#ifndef PTXRUN_MODULE_TRITON_H
#define PTXRUN_MODULE_TRITON_H

#include "module/store.h"

// Sets the kernel's producer and metadata, if Triton made it.
bool triton_describe(ProgramStore *store, Kernel *kernel, Error *error);
// Adds the names, types and promises in the .ttir file beside it, and finds the hidden parameters
// where there is no metadata.
void triton_complete(const Program *program, Kernel *kernel);

#endif
