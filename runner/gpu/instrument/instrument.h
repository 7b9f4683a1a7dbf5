// Writes checks of memory accesses into a program's PTX, for a device that has none of its own.
//
// Each access gets a quick test in front of it, and the instruction is passed over if it fails:
// - Where the value graph shows which variable the address comes from, the test is against that.
// - Any other is tested against the one buffer that CheckState.windows lists for its gigabyte. If
//   that fails, the runtime searches all buffers, variables and the heap before it gives up.
// A failure is recorded under its site's number, in host memory that outlasts a lost context, and
// findings.h makes faults of those records.
//
// body.c decides what each instruction needs, emit.c writes that, and runtime.c has the functions
// that it calls. Every line keeps its number, and no address is written in, so the text is the same
// in every process and the driver's cache serves.
#ifndef PTXRUN_GPU_INSTRUMENT_INSTRUMENT_H
#define PTXRUN_GPU_INSTRUMENT_INSTRUMENT_H

#include "device/fault.h"
#include "module/program.h"

typedef enum SiteKind { SITE_ACCESS, SITE_FREE, SITE_ASSERT, SITE_TRAP } SiteKind;

// Dynamic shared memory has the size that the launch gives it.
typedef struct SizedVariable {
    const PtxVariable *declared;
    uint64_t size;
    bool is_dynamic;
} SizedVariable;

// A place in the code that can report.
typedef struct CheckSite {
    SiteKind kind;
    FaultSite where;
    PtxType element;
    uint32_t alignment;
    SizedVariable origin; // what the address was traced to; `declared` is NULL for nothing
} CheckSite;

// The device variable `name` holds the address of each of these.
typedef struct AddressTable {
    const char *name;
    LIST(SizedVariable) variables;
} AddressTable;

// An instruction whose accesses are not checked.
typedef struct CheckGap {
    const PtxFunction *function;
    FaultSite where;
} CheckGap;

// How to treat one kernel. Zeroed, it gets checks and as many registers as they take.
typedef struct KernelTreatment {
    bool is_left_out; // it will not be launched, so compiling it should take no time
    unsigned register_limit;
} KernelTreatment;

// Zeroed, it is empty. The program must outlive it.
typedef struct Instrumented {
    Arena arena;
    LIST(ProgramFile) files; // to load in place of the program's
    LIST(CheckSite) sites;
    LIST(AddressTable) tables;
    LIST(SizedVariable) slotted; // what CheckSlot.variable counts in
    uint32_t slot_count;
    LIST(CheckGap) gaps;
    bool uses_heap;
    bool uses_printf;
    const char *opaque_call; // a function of the driver's that may hand out memory; else NULL
} Instrumented;

// The first file that lacks PTX of the code that runs, with 64-bit addresses. NULL where the
// program can be instrumented.
const ProgramFile *instrument_obstacle(const Program *program);

// `kernels` is NULL, or has an entry for each kernel. The caller frees `out` either way.
bool instrument_program(const Program *program, const KernelTreatment *kernels, Instrumented *out,
                        Error *error);
void instrumented_free(Instrumented *instrumented);

// Whether the kernel may come to an access that is not checked. If so, a note tells of each.
bool instrumented_has_gaps(const Instrumented *instrumented, const Kernel *kernel, Notes *notes);

#endif
