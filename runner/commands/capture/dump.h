// One captured launch: its steps, and the memory that they can reach, before and after.
#ifndef PTXRUN_COMMANDS_CAPTURE_DUMP_H
#define PTXRUN_COMMANDS_CAPTURE_DUMP_H

#include "commands/capture/code.h"

// Each is a buffer of the spec, or a line of its [constants].
enum { MOST_AREAS = 4096, POINTER_SIZE = 8 };

typedef enum AreaKind {
    AREA_ALLOCATION,
    AREA_SYMBOL,
    AREA_GRAPH_MEMORY, // which does not exist before the graph runs
    AREA_PAGEABLE,     // that a graph copies from or to
} AreaKind;

// What the replays have shown of an area's contents after the launch.
typedef enum Repeatability {
    REPEATS_EXACTLY,
    REPEATS_UNSEEN, // the change is one that `equals` cannot see, as from 0 to -0
    REPEATS_NEARLY, // within `tolerance`
    REPEATS_NEVER,
} Repeatability;

// An allocation or a variable.
typedef struct Area {
    AreaKind kind;
    MemoryKind memory;
    uint64_t address;
    uint64_t size;
    const char *wanted_name; // after what led to it
    const Symbol *symbol;
    size_t module; // of the symbol

    const Type *element; // a scalar, where all that the kernels say of it agrees; else NULL
    bool has_mixed_types;
    bool is_entered_midway; // some pointer leads past its start
    bool may_hold_pointers; // so it is searched for them
    bool is_pointed_at;     // a variable too may be
    bool was_searched;
    bool holds_pointers;     // before or after
    bool is_as_loaded;       // a variable that holds what its module starts it with
    const PtxMemoryUse *use; // by the first kernel that reaches it; NULL where unknown

    const Blob *before; // NULL for AREA_GRAPH_MEMORY
    const Blob *after;  // NULL while it is unknown
    Repeatability repeatability;
    double tolerance;
    size_t index; // in Dump.areas
} Area;

typedef LIST(Area *) Areas;

// A pointer or a tensor map among a kernel's parameters.
typedef struct ParamLink {
    size_t offset;
    Area *area;
    const Area *ended;          // another area, of which it may be the end; usually NULL
    const TensorMapRecord *map; // where a [tensormap] can stand for the whole parameter
} ParamLink;

typedef struct DumpStep {
    OfferedStep offered;
    size_t module;
    const Kernel *kernel;
    unsigned char *params; // each at its Param.offset
    LIST(ParamLink) links;
} DumpStep;

typedef struct Dump {
    Arena arena;
    Offer offer;
    DumpStep *steps;
    LIST(const CapturedCode *) modules;
    Areas areas; // in the order in which they were found
    // Both by address. An allocation may have variables inside.
    Areas symbols;
    Areas allocations;
    bool has_opaque_tensor_map; // which only a GPU can read
    Settled outcome;
} Dump;

// Fills a zeroed dump from a launch that `peer` is holding back. The caller frees its arena
// either way. A failure says why the launch cannot be captured.
bool dump_take(Dump *dump, const OfferedLaunch *launch, Peer *peer, CodeCache *code,
               uint64_t max_size, Error *error);
// Once the launch has ended well.
bool dump_finish(Dump *dump, Peer *peer, BlobStore *store, Error *error);

// The area that holds the address, or else the one that ends there; NULL for neither.
Area *dump_locate(const Dump *dump, uint64_t address);
Area *dump_add_area(Dump *dump, Area area);

// Whether its own PTX has an instruction that starts with one of these, which end with NULL.
bool kernel_has_opcode(const Kernel *kernel, const char *const *opcodes);

// Allocators hand out nothing below 4 GiB, or above what five levels of page tables can map.
static inline bool may_be_address(uint64_t word)
{
    return word >= 1ULL << 32 && word < 1ULL << 57;
}

// The area that a word of memory points into; NULL where it is a number.
static inline Area *word_target(const Dump *dump, uint64_t word)
{
    return may_be_address(word) ? dump_locate(dump, word) : NULL;
}

static inline bool area_holds(const Area *area, uint64_t address)
{
    return address - area->address < area->size;
}

// Caching allocators take memory from the driver in whole mebibytes.
static inline bool area_may_be_pool(const Area *area)
{
    return area->kind == AREA_ALLOCATION && area->size % (1 << 20) == 0;
}

static inline bool area_has_changed(const Area *area)
{
    return area->after && area->after != area->before;
}

// From the first byte of the first row to the last of the last.
static inline uint64_t transfer_span(const Transfer *transfer, uint64_t pitch)
{
    return (transfer->rows - 1) * pitch + transfer->width;
}

#endif
