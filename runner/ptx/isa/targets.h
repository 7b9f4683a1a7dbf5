// The ISA's versions, targets and special registers. A version is 10 * major + minor.
#ifndef PTXRUN_PTX_ISA_TARGETS_H
#define PTXRUN_PTX_ISA_TARGETS_H

#include <stdbool.h>
#include <stddef.h>

// The newest version that the tables of this folder describe.
enum { PTX_ISA_VERSION = 90 };

// Reads "7.8", as the tables write it.
unsigned ptx_version_parse(const char *text);
bool ptx_version_exists(unsigned version);

typedef struct PtxTarget {
    unsigned arch; // 90
    char suffix;   // 'a' for that architecture alone, 'f' for its family, or 0
} PtxTarget;

// Reads "sm_90a" or "compute_90a".
PtxTarget ptx_target_parse(const char *name);
// The first version that has the target; 0 where none has.
unsigned ptx_target_version(PtxTarget target);
// Whether code for `target` may use what was introduced for `wanted`.
bool ptx_target_includes(PtxTarget target, PtxTarget wanted);
// The most static shared memory that a kernel may have, in bytes.
unsigned ptx_target_shared_limit(PtxTarget target);

typedef struct PtxSpecialRegister {
    const char *name;
    unsigned bits;     // 1 for a predicate
    unsigned old_bits; // old code may still read as few as these
    unsigned lanes;    // 4 for those with .x, .y and .z
    unsigned version;
    unsigned arch;
    unsigned numbered; // if not 0, the name is followed by a number below this,
    const char *tail;  // and then by this
} PtxSpecialRegister;

extern const PtxSpecialRegister PTX_SPECIAL_REGISTERS[];
extern const size_t PTX_SPECIAL_REGISTER_COUNT;

// By its name with the %; NULL where there is none.
const PtxSpecialRegister *ptx_special_register(const char *name);

#endif
