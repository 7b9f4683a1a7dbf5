// Chooses and owns the devices of a process: the one place that knows which back ends exist.
#ifndef PTXRUN_BACKENDS_BACKENDS_H
#define PTXRUN_BACKENDS_BACKENDS_H

#include "device/device.h"

#define DEVICE_VARIABLE "PTXRUN_DEVICE"

typedef enum DeviceNeed { DEVICE_ANY, DEVICE_CPU, DEVICE_GPU } DeviceNeed;

// --device: DEVICE_ANY is `auto`.
typedef struct DeviceChoice {
    DeviceNeed kind;
    int ordinal; // of gpu:N; -1 where none is named
} DeviceChoice;

// `text` is that of --device; NULL falls back on PTXRUN_DEVICE, then on auto.
bool device_choice_parse(const char *text, DeviceChoice *choice, Error *error);

typedef struct Backends Backends;

// Opens nothing yet.
Backends *backends_create(DeviceChoice choice);
// Starts the driver in the background, so that parsing and planning overlap with it.
void backends_warm_up(Backends *backends);
// The device for a spec that needs `need`; it stays open for the next spec. STATUS_SKIP where the
// choice or the machine cannot meet the need. Falling back on the CPU is said in `notes`.
Device *backends_get(Backends *backends, DeviceNeed need, Notes *notes, Error *error);
// See gpu_compile_ahead. It starts the driver, whichever device was chosen.
void backends_compile_ahead(Backends *backends, unsigned ordinal, const Program *program,
                            KernelList kernels, bool check);
// False once a GPU is lost, or would not open: another process might fare better.
bool backends_are_sound(Backends *backends);
// After a fault on the GPU: leaves it to another process. Only backends_free may follow.
void backends_vacate(Backends *backends);
// Takes next to no time: the driver lets go of the GPU when the process ends.
void backends_free(Backends *backends);

// Changes the choice; devices that are open stay so. Unless the choice names a GPU, worker number
// `worker` of several takes the one with that number, modulo the count.
void backends_choose(Backends *backends, DeviceChoice choice, unsigned worker);
// How many GPUs the choice covers: 0 where it means the CPU, or the driver is absent or broken.
unsigned backends_gpu_count(Backends *backends);

typedef struct DeviceList {
    LIST(DeviceInfo) devices; // the GPUs in order, then the CPU
    const char *why_no_gpu;   // NULL where there is one
} DeviceList;

// For `ptxrun devices`; `list` starts zeroed. With a broken driver it fails, but lists the CPU.
bool backends_list(Arena *arena, DeviceList *list, Error *error);

#endif
