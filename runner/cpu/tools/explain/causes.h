// The records of where NaNs and infinities were made, and the shadow of global memory that points
// at them. Both last from one launch to the next.
#ifndef PTXRUN_CPU_TOOLS_EXPLAIN_CAUSES_H
#define PTXRUN_CPU_TOOLS_EXPLAIN_CAUSES_H

#include "cpu/tools/naming.h"
#include "device/watch.h"

// Of two, the later one is the graver.
typedef enum RealClass { REAL_FINITE, REAL_INFINITE, REAL_NAN } RealClass;

// The gravest among the elements of a value; finite for a type that is not real.
RealClass real_class(PtxType type, uint64_t bits);

// A Cause's place in the table; 0 for none.
typedef uint32_t CauseId;

enum { MOST_SHOWN_OPERANDS = 3 };

typedef struct Cause {
    RealClass made;
    CauseId parent; // the infinity from which a NaN was made
    uint64_t launch;
    Footprint maker;
    bool has_thread;
    PtxType operand_type;
    unsigned operand_count;
    uint64_t operands[MOST_SHOWN_OPERANDS];
    // For a value that no instruction made, where it was found; else NULL.
    const Region *region;
    uint64_t offset;
} Cause;

// A shadow has a CauseId for each so many bytes of its window.
enum { SHADOW_GRAIN = 2 };

CauseId *shadow_create(const Window *window); // NULL for lack of memory
void shadow_free(CauseId *shadow, uint64_t window_size);

typedef struct Provenance Provenance;

// That of the watch, made on the first call. NULL for lack of memory.
Provenance *provenance_of(StoreWatch *watch);
// The lasting shadow of a global or constant window. NULL for lack of memory.
CauseId *provenance_shadow(Provenance *provenance, const Window *window);

// Thread-safe. Once the table is nearly full, all that one statement makes shares one record, which
// `*shared` remembers. 0 where even that has no room.
CauseId provenance_add(Provenance *provenance, const Cause *cause, _Atomic CauseId *shared);
const Cause *provenance_cause(const Provenance *provenance, CauseId id);

// Sets the watch's `steps`.
void provenance_describe(const Provenance *provenance, CauseId id, StoreWatch *watch);

#endif
