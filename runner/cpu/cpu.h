// The CPU device: interprets PTX, and behaves as an sm_90 does.
#ifndef PTXRUN_CPU_CPU_H
#define PTXRUN_CPU_CPU_H

#include "device/device.h"

Device *cpu_open(Error *error);

// Decodes the kernel and all that it can call. Fails with STATUS_UNAVAILABLE at the line of the
// first instruction that this device lacks, naming it, and with STATUS_INVALID for faulty PTX.
bool cpu_can_run(const Program *program, const Kernel *kernel, Error *error);

#endif
