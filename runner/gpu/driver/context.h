// A GPU's context: opening it, and keeping its limits as a spec asks for them.
#ifndef PTXRUN_GPU_DRIVER_CONTEXT_H
#define PTXRUN_GPU_DRIVER_CONTEXT_H

#include "gpu/driver/state.h"

// `gpu` starts zeroed. `context_close` follows either way.
bool context_open(Gpu *gpu, unsigned ordinal, Error *error);
// Frees the host's side, and leaves the context to end with the process.
void context_close(Gpu *gpu);

// Sets `*is_replaced` if that took a new context, with which all on the GPU is gone.
bool context_configure(Gpu *gpu, const DeviceSettings *settings, bool *is_replaced, Error *error);

#endif
