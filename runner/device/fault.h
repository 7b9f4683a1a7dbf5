// What went wrong inside a kernel, in the same terms on every device.
#ifndef PTXRUN_DEVICE_FAULT_H
#define PTXRUN_DEVICE_FAULT_H

#include "ptx/parse/body.h"
#include "value/type.h"

typedef enum FaultKind {
    FAULT_OUT_OF_BOUNDS,
    FAULT_MISALIGNED,
    FAULT_ASSERT,
    FAULT_TRAP,
    FAULT_RACE,
    FAULT_UNINITIALIZED,
    FAULT_DEADLOCK,
    FAULT_STACK_OVERFLOW,
    FAULT_OTHER,
    FAULT_KIND_COUNT,
} FaultKind;

// "out-of-bounds", ...: as in [expect-error] and JSON.
const char *fault_kind_name(FaultKind kind);

typedef struct Dim3 {
    uint32_t x, y, z;
} Dim3;

// A call on the way to an instruction. One that was inlined has no place in the PTX.
typedef struct FaultCaller {
    Location ptx;
    Location source;
} FaultCaller;

enum { MOST_CALLERS = 8 };

// One thread at one instruction. What a device cannot tell stays zero.
typedef struct FaultSite {
    bool has_thread;
    Dim3 block;
    Dim3 thread;
    const char *access; // "read", "write" or "atomic"; NULL where no memory is involved
    Location ptx;
    Location source;         // from .loc
    const char *instruction; // as written in the PTX
    unsigned caller_count;
    FaultCaller callers[MOST_CALLERS]; // innermost first
} FaultSite;

// A named stretch of device memory: a buffer, a variable, a heap block.
typedef struct Region {
    const char *name;
    ArrayType type; // u8[size] where nothing better is known
    uint64_t address;
} Region;

// The site of an instruction with the calls that it was inlined into, without a thread. Strings are
// the module's, or go into `arena`.
FaultSite fault_site(Arena *arena, const PtxModule *module, const PtxInstruction *instruction);
// Adds the `call` of the outermost function so far, and the calls that it was inlined into.
void fault_site_add_call(FaultSite *site, const PtxModule *module, const PtxInstruction *call);

// A variable of `size` bytes at address 0, under its name in the source. Compilers declare arrays
// as bytes, so those are given the type that they are `accessed_as`, which may be PTX_NO_TYPE.
Region fault_variable_region(Arena *arena, const PtxVariable *variable, uint64_t size,
                             PtxType accessed_as);

// Global addresses below this are taken to come from a null pointer.
enum { NULL_PAGE_SIZE = 4096 };

// The memory that a faulty access touched.
typedef struct FaultTarget {
    const char *space; // "global", "shared", "local", "const" or "param"; NULL for no target
    uint64_t address;
    uint32_t size;
    const char *buffer;      // the nearest region; NULL where none is near
    const char *buffer_type; // "f32[150]"
    int64_t index;           // flat, and perhaps outside
    const char *element;     // "u[-1]"
} FaultTarget;

typedef struct Fault {
    FaultKind kind;
    const char *summary; // "out-of-bounds read"
    const char *kernel;  // by source name
    FaultSite site;
    FaultTarget target;
    bool has_other; // the earlier access of a race
    FaultSite other;
    const char *detail; // further lines, such as an assertion's text or a cure; may be NULL
    uint64_t count;     // how often this instruction did it
} Fault;

// Owns the faults' strings. Zeroed, it is empty.
typedef struct Faults {
    Arena arena;
    LIST(Fault) list;
} Faults;

// Calls `visit` with the address of each of the fault's strings, NULL ones too, in a fixed order.
// A Fault holds no other pointer.
typedef void FaultStringVisitor(void *context, const char **string);
void fault_visit_strings(Fault *fault, FaultStringVisitor *visit, void *context);

// Copies the fault with all its strings.
void faults_add(Faults *faults, const Fault *fault);
void faults_free(Faults *faults);

// Describes an access relative to `region`, which may be NULL. Strings go into `arena`.
FaultTarget fault_target(Arena *arena, const char *space, uint64_t address, uint32_t size,
                         const Region *region);

// "block (0,0,0) thread (1,0,0)"
void fault_format_thread(const FaultSite *site, Text *out);
// `lead`, then "stencil.cu:14 (stencil.ptx:58): ld.global.f32 %f2, [%rd8+-4];" or as much as is
// known, and a line for each caller. Nothing if that is nothing.
void fault_format_place(const FaultSite *site, const char *lead, Text *out);

// The summary line and the lines below it, without the spec's location, indentation or a last
// line break.
void fault_format(const Fault *fault, Text *out);

#endif
