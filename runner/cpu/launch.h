// One launch, from checking its limits to telling what came of it.
#ifndef PTXRUN_CPU_LAUNCH_H
#define PTXRUN_CPU_LAUNCH_H

#include "cpu/machine/code.h"
#include "cpu/machine/heap.h"
#include "device/device.h"

// What launches share.
typedef struct Machine {
    DeviceSettings settings;
    Memory memory;
    Heap *heap; // NULL until a kernel needs it
} Machine;

bool launch_run(Machine *machine, const Code *code, const Launch *launch,
                const LaunchOutput *output, Error *error);

#endif
