// What `ptxrun inspect` finds out beyond the Program itself, and its two views.
#ifndef PTXRUN_COMMANDS_INSPECT_INSPECTION_H
#define PTXRUN_COMMANDS_INSPECT_INSPECTION_H

#include <jansson.h>

#include "device/device.h"

typedef enum CpuVerdict { CPU_NOT_ASKED, CPU_RUNS, CPU_REFUSES } CpuVerdict;

typedef struct KernelFacts {
    const Kernel *kernel;
    const KernelReach *reach;
    CpuVerdict cpu;
    const char *refusal;
    Location refusal_where;

    bool has_usage;
    KernelUsage usage;
    uint32_t usage_block; // the threads that the occupancy is for
    bool has_stack;       // otherwise all its local memory is spills
} KernelFacts;

typedef struct SymbolUser {
    const Kernel *kernel;
    unsigned how; // PTX_USE_ADDRESS only where neither a read nor a write was seen
} SymbolUser;

typedef LIST(SymbolUser) SymbolUsers;

// Zeroed, it is empty.
typedef struct Inspection {
    Arena arena;
    const Program *program;
    LIST(KernelFacts) kernels;
    SymbolUsers *users;    // for each symbol
    const DeviceInfo *gpu; // NULL where none was asked
} Inspection;

// Of all kernels where `only` is NULL. Then, unless `is_thorough`, only the first kernels of a
// large module have their instructions read.
void inspection_gather(const Program *program, const Kernel *only, bool is_thorough,
                       Inspection *inspection);
// Has the GPU compile the program, to learn what each kernel takes.
bool inspection_ask_gpu(Inspection *inspection, Device *gpu, Notes *notes, Error *error);
void inspection_free(Inspection *inspection);

// "ptx", "cubin", "fatbin" or "cu".
const char *inspection_file_kind(const ProgramFile *file);

// With `shows_all`, mangled names and the compiler's own symbols too.
void inspection_format(const Inspection *inspection, bool shows_all, Text *out);
// Adds `files`, `kernels`, `symbols` and `unresolved`.
void inspection_put_json(const Inspection *inspection, json_t *record);

#endif
