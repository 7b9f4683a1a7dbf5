// What a back end offers. Everything above this line of the program works through it alone.
#ifndef PTXRUN_DEVICE_DEVICE_H
#define PTXRUN_DEVICE_DEVICE_H

#include "base/clock.h"
#include "base/notes.h"
#include "device/fault.h"
#include "module/program.h"

typedef struct Device Device;
typedef struct LoadedProgram LoadedProgram;

typedef struct DeviceInfo {
    bool is_gpu;
    char id[16];    // "cpu" or "gpu:0"
    char name[128]; // "NVIDIA H100 80GB HBM3"
    unsigned arch;  // 90 for sm_90
    uint64_t memory;
    unsigned multiprocessors;
    unsigned driver_version; // 13000 for CUDA 13.0; 0 on the CPU
    double peak_bandwidth;   // bytes a second; 0 where unknown
} DeviceInfo;

// Holds until the next `configure`.
typedef struct DeviceSettings {
    bool check;                     // look for faults that the kernel would survive
    bool strict;                    // also warn of races that are harmless in any order
    const Location *accepted_races; // source or PTX lines whose races are not reported
    size_t accepted_race_count;
    uint64_t heap; // these three in bytes; 0 is the default
    uint64_t stack;
    uint64_t printf_size;
    Deadline deadline;
    Notes *notes; // may be NULL
} DeviceSettings;

typedef struct Launch {
    LoadedProgram *program;
    const Kernel *kernel;
    Dim3 grid;
    Dim3 block;
    Dim3 cluster;    // zero for none
    uint32_t shared; // dynamic bytes
    bool cooperative;
    const void *params; // each parameter at its offset; aligned to 64 bytes
    Location where;     // for notes
} Launch;

// What the CPU device counts, per thread.
typedef struct LaunchCounts {
    uint64_t instructions;
    uint64_t global_bytes_read;
    uint64_t global_bytes_written;
    uint64_t shared_bytes_read;
    uint64_t shared_bytes_written;
} LaunchCounts;

// What a checked launch was watched for; a bit for each. Each of the first three may come without
// those above it.
typedef enum Coverage {
    COVERS_BOUNDS = 1 << 0,      // the address of every access
    COVERS_MOST_BOUNDS = 1 << 4, // all but those of a few instructions, such as wgmma
    COVERS_MARGINS = 1 << 1,     // writes that land next to a buffer, as for a cubin
    COVERS_RACES = 1 << 2,
    COVERS_UNWRITTEN = 1 << 3, // the use of values that nothing wrote
} Coverage;

// A launch appends to what these point at.
typedef struct LaunchOutput {
    Text *printed;
    Faults *faults;
    LaunchCounts *counts; // may be NULL, as may those below
    unsigned *coverage;   // gains the Coverage bits of this launch
    // If the device's printf buffer has lost text, the launch fails. This is then set to a larger
    // size to try, unless that would be too much to take unasked. With NULL, a loss is ignored.
    uint64_t *printf_size;

    // For the CPU device alone: see device/profile.h and device/watch.h.
    struct Profile *profile;
    struct Trace *trace;
    struct SharedWatch *shared_arrays;
    struct StoreWatch *store; // not together with those three
} LaunchOutput;

// What a kernel takes from the device, for a given block and dynamic shared size.
typedef struct KernelUsage {
    unsigned registers; // 0 where the device has no such notion
    uint64_t static_shared;
    uint64_t local;
    unsigned max_block;
    double occupancy; // 0 to 1
} KernelUsage;

// One sample of a benchmark.
typedef struct Timing {
    bool cold;    // flush the cache first
    bool no_gate; // a profiler serialises launches, so a gate kernel would only wait
} Timing;

typedef struct Sample {
    double seconds; // a difference of two readings, so noise can take it below 0
    bool throttled;
} Sample;

// Defined in device/object.h: a texture, surface or tensor map over a buffer.
typedef struct DeviceObject DeviceObject;

// Errors come without a location, unless they lie in a module's file.
typedef struct DeviceOps {
    bool (*configure)(Device *device, const DeviceSettings *settings, Error *error);

    // Each load has variables of its own, freshly initialised. `program` must outlive it.
    LoadedProgram *(*load)(Device *device, const Program *program, Error *error);
    void (*unload)(Device *device, LoadedProgram *program);
    // The address that `write` and `read` take, and that a kernel can use as a generic pointer.
    bool (*find_symbol)(Device *device, LoadedProgram *program, const Symbol *symbol,
                        uint64_t *address, Error *error);

    // Sets `region->address`, aligned to 256 bytes. The region must outlive the allocation. Its
    // contents are arbitrary until written.
    bool (*allocate)(Device *device, Region *region, Error *error);
    void (*release)(Device *device, const Region *region);

    // These two may be called from several threads at once, and are done when they return.
    bool (*write)(Device *device, uint64_t to, const void *from, size_t size, Error *error);
    bool (*read)(Device *device, void *to, uint64_t from, size_t size, Error *error);
    bool (*copy)(Device *device, uint64_t to, uint64_t from, uint64_t size, Error *error);
    // Zeros, or with `undefined` 0xFF bytes that checking counts as never written.
    bool (*clear)(Device *device, uint64_t to, uint64_t size, bool undefined, Error *error);
    // Host memory that `write` and `read` move fastest; NULL if there is none left. Thread-safe.
    void *(*allocate_staging)(Device *device, size_t size);
    void (*release_staging)(Device *device, void *staging);

    // Writes the bytes that stand for the object as a parameter into `handle`.
    bool (*create_object)(Device *device, const DeviceObject *object, void *handle, Error *error);
    // Copies its buffer into the array of a texture again.
    bool (*refresh_texture)(Device *device, const DeviceObject *object, const void *handle,
                            Error *error);
    void (*destroy_object)(Device *device, const DeviceObject *object, const void *handle);

    // Runs the kernel to its end. After a fault it fails with STATUS_FAULT, and `output->faults`
    // has gained at least one.
    bool (*launch)(Device *device, const Launch *launch, const LaunchOutput *output, Error *error);
    // The same, timed.
    bool (*time)(Device *device, const Launch *launch, const LaunchOutput *output, Timing timing,
                 Sample *sample, Error *error);
    bool (*usage)(Device *device, const Launch *launch, KernelUsage *usage, Error *error);

    void (*close)(Device *device);
} DeviceOps;

typedef struct KernelList {
    const Kernel *const *items;
    size_t count;
} KernelList;

// For a device that cannot watch a kernel as it runs. It checks a changed copy of the code, on
// buffers with guards around them; run/twin.h says how that stands beside the real run. Each of
// these takes the place of its namesake in DeviceOps, whose other operations serve both.
typedef struct CheckedOps {
    // False for machine code, which is loaded as it is and watched by the guards alone.
    bool (*changes_code)(const Program *program);
    // `kernels` are those that will be launched. `plain` is the same program from DeviceOps.load,
    // whose use of registers the changed code will keep to; it may be NULL.
    LoadedProgram *(*load)(Device *device, const Program *program, KernelList kernels,
                           LoadedProgram *plain, Error *error);
    void (*unload)(Device *device, LoadedProgram *program);
    bool (*allocate)(Device *device, Region *region, Error *error);
    void (*release)(Device *device, const Region *region);
    bool (*launch)(Device *device, const Launch *launch, const LaunchOutput *output, Error *error);
} CheckedOps;

// The first member of each back end's own struct.
struct Device {
    const DeviceOps *ops;
    const CheckedOps *checked_ops; // NULL where `launch` itself checks, as DeviceSettings ask
    DeviceInfo info;
    // A fault or a timeout has left the device unusable in this process. Only `unload`, the
    // releases and `close` may follow, and they free host memory without waiting for the device.
    bool lost;
};

#endif
