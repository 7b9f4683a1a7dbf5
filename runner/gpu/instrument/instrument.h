// Writes checks of memory accesses into a program's PTX, for a device that has none of its own.
// Every line keeps its number, and no address is written in, so the driver's cache still serves.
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

// Zeroed, it is empty. The program must outlive it.
typedef struct Instrumented {
    Arena arena;
    LIST(ProgramFile) files; // to load in place of the program's
    LIST(CheckSite) sites;
    LIST(AddressTable) tables;
    LIST(SizedVariable) slotted; // what CheckSlot.variable counts in
    uint32_t slot_count;
    LIST(FaultSite) unchecked;
    bool uses_heap;
    const char *opaque_call; // a function of the driver's that may hand out memory; else NULL
} Instrumented;

// The first file that has no PTX with 64-bit addresses; NULL where the program can be instrumented.
const ProgramFile *instrument_obstacle(const Program *program);

// `register_limits` may be NULL; otherwise it has an entry for each kernel, 0 for no limit. The
// caller frees `out` either way.
bool instrument_program(const Program *program, const unsigned *register_limits, Instrumented *out,
                        Error *error);
void instrumented_free(Instrumented *instrumented);

// Tells of what the checks cannot see.
void instrumented_note_gaps(const Instrumented *instrumented, Notes *notes);

#endif
