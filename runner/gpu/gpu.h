// The GPU device: runs kernels through the CUDA Driver API.
#ifndef PTXRUN_GPU_GPU_H
#define PTXRUN_GPU_GPU_H

#include "device/device.h"
#include "gpu/driver/probe.h"

// Any thread may open the device for another. Closing it leaves the context to end with the
// process, which is quicker than destroying it and does not wait for a kernel that overran.
Device *gpu_open(unsigned ordinal, Error *error);
// After a fault, ends the context now, so that another process can have its memory, or a GPU in
// exclusive mode at all. Only `close` may follow.
void gpu_vacate(Device *device);

// Has the driver compile the program into its cache, so that loading it later is quick; with
// `check`, also the copy that checks `kernels`. It opens no context, and leaves any failure for
// `load` to tell.
void gpu_compile_ahead(unsigned ordinal, const Program *program, KernelList kernels, bool check);

#endif
