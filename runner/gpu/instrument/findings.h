// The host's side of a checked launch: the state that it starts from, and the faults that it left.
#ifndef PTXRUN_GPU_INSTRUMENT_FINDINGS_H
#define PTXRUN_GPU_INSTRUMENT_FINDINGS_H

#include "device/device.h"
#include "gpu/instrument/instrument.h"
#include "gpu/instrument/runtime.h"

// A buffer, or a variable of a loaded module.
typedef struct KnownMemory {
    CheckRegion place;
    const Region *buffer; // one of these two
    SizedVariable variable;
} KnownMemory;

// Sorts by address, as all below need.
void known_memory_sort(KnownMemory *known, size_t count);

size_t check_state_size(const Instrumented *code);
size_t check_reports_size(const Instrumented *code);
// Fills in the windows of a zeroed state.
void check_windows_fill(CheckExtent *windows, const KnownMemory *known, size_t count);

// What a launch has left behind. The last three are NULL where the device was lost with them.
typedef struct Aftermath {
    const Instrumented *code;
    const Launch *launch;
    const KnownMemory *known;
    size_t known_count;
    CheckExtent heap_blocks;
    const CheckReports *reports;
    const CheckState *state;
    const CheckTally *tallies;
    const CheckHeap *heap; // without its granules; also NULL where there is none
} Aftermath;

// Adds a fault for each site that has reported, in the order of the text. `ending` is the fault
// that ended the launch, or NULL; it comes last, with its place if a site can give one.
void findings_collect(const Aftermath *aftermath, const Fault *ending, Faults *faults);

#endif
