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

enum { SHADOW_GRAIN = 2 };

// What the bytes of a window carry. Host threads share it, by relaxed atomics.
typedef struct CauseShadow {
    uint64_t count;
    PtxType real_type; // of the window's elements, if they are reals
    bool is_used;      // some id may not be 0
    CauseId ids[];     // one for each SHADOW_GRAIN bytes
} CauseShadow;

CauseShadow *cause_shadow_create(const Window *window); // NULL for lack of memory
void cause_shadow_free(CauseShadow *shadow);
void cause_shadow_clear(CauseShadow *shadow);

static inline bool shadow_is_used(const CauseShadow *shadow)
{
    return __atomic_load_n(&shadow->is_used, __ATOMIC_RELAXED);
}

// In the bytes of the window; not empty.
typedef struct ShadowRange {
    CauseShadow *shadow;
    uint64_t offset;
    uint64_t size;
} ShadowRange;

// The first id that is not 0, or 0.
CauseId shadow_range_read(ShadowRange range);
void shadow_range_write(ShadowRange range, CauseId id);

typedef struct Provenance Provenance;

// That of the watch, made on the first call. NULL for lack of memory.
Provenance *provenance_of(StoreWatch *watch);
// The lasting shadow of a global or constant window. NULL for lack of memory.
CauseShadow *provenance_shadow(Provenance *provenance, const Window *window);

// Thread-safe. Once the table is nearly full, all that one statement makes shares one record, which
// `*shared` remembers. 0 where even that has no room.
CauseId provenance_add(Provenance *provenance, const Cause *cause, _Atomic CauseId *shared);
const Cause *provenance_cause(const Provenance *provenance, CauseId id);

// Sets the watch's `steps`.
void provenance_describe(const Provenance *provenance, CauseId id, StoreWatch *watch);

#endif
