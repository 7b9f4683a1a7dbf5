// Checked access to device memory, a warp at a time.
#ifndef PTXRUN_CPU_MACHINE_ACCESS_H
#define PTXRUN_CPU_MACHINE_ACCESS_H

#include "cpu/machine/machine.h"

enum { LARGEST_ACCESS = 32 }; // bytes of one lane's load or store

// For each of `lanes`, moves `size` bytes (a power of two up to 32, and the alignment required)
// between `addresses[lane]` in `space` and `data + lane * size`. A bad access is reported as the
// instruction's fault and left out, and a load then gives zeros: the handler just goes on.
void warp_load(Warp *warp, const Instruction *instruction, Lanes lanes, PtxSpace space,
               const LaneU64 *addresses, unsigned size, void *data);
void warp_store(Warp *warp, const Instruction *instruction, Lanes lanes, PtxSpace space,
                const LaneU64 *addresses, unsigned size, const void *data);

// One instruction's access, for handlers that go lane by lane.
typedef struct Access {
    Warp *warp;
    const Instruction *instruction;
    PtxSpace space;
    unsigned size;
    bool reads; // both for an atomic
    bool writes;
    struct AsyncWork *work; // that makes it; NULL where the threads themselves do
    bool is_tensor_map;     // the 128 bytes of one, which a copy reads through the tensormap proxy
} Access;

// Where one lane's access lies.
typedef struct Place {
    PtxSpace space; // never generic
    uint64_t address;
    Window *window;
    uint64_t offset; // in the window's bytes
} Place;

// How the addresses of a warp lie. Blocks 16 threads wide are common, so each half of the warp is
// taken by itself.
enum { HALF_WARP = WARP_SIZE / 2 };
typedef enum AccessPattern {
    PATTERN_SCATTERED,
    PATTERN_CONTIGUOUS, // these two only where all lanes execute
    PATTERN_UNIFORM,
} AccessPattern;

static inline const char *access_name(const Access *access)
{
    return !access->writes ? "read" : access->reads ? "atomic" : "write";
}

// Sets the space, the address in it and the window, which is NULL where there is none, and in the
// shared memory of another block.
static inline void access_resolve(const Access *access, uint64_t address, Place *place)
{
    Block *block = access->warp->block;
    PtxSpace space = access->space;
    // A GPU keeps its constants in global memory, where a pointer from the host finds them.
    if (space == PTX_GENERIC || (space == PTX_GLOBAL && space_of(address) == PTX_CONST))
        space = space_of(address);
    place->space = space;
    place->address = address = space == PTX_GLOBAL ? address : (uint32_t)address;
    if (space == PTX_GLOBAL)
        place->window = windows_find(&block->grid->memory->global, space, address);
    else if (space == PTX_SHARED)
        place->window = windows_find(&block->shared, space, address);
    else if (space == PTX_LOCAL)
        place->window = &access->warp->stack;
    else
        place->window =
            windows_find(space == PTX_CONST ? &block->grid->memory->constant : &block->grid->params,
                         space, address);
}

static inline void access_count(const Access *access, PtxSpace space, unsigned lanes)
{
    uint64_t *bytes = access->warp->block->bytes[space];
    bytes[0] += access->reads ? access->size * lanes : 0;
    bytes[1] += access->writes ? access->size * lanes : 0;
}

// Checks one lane's access, and finds its place. A bad one is reported. The observers are not told.
bool access_locate(const Access *access, unsigned lane, uint64_t address, Place *place);

// Gives the host memory of each lane's access, and returns the lanes that were sound.
Lanes warp_locate(const Access *access, Lanes lanes, const LaneU64 *addresses, uint8_t **bytes);

// The host memory of one lane's access; NULL if it is bad, which has then been reported. `stored`
// is what a plain write is about to put there, or NULL.
uint8_t *access_lane(const Access *access, unsigned lane, uint64_t address, const void *stored);
// The same in two halves, around the bytes' moving, for an access that may be strong.
uint8_t *access_begin(const Access *access, unsigned lane, uint64_t address, const void *stored,
                      Place *place);
void access_end(const Access *access, unsigned lane, const Place *place, bool wrote);

// Likewise for `access->size` bytes of any length and alignment.
uint8_t *access_range(const Access *access, unsigned lane, uint64_t address);
// Reports the access unless the address is a multiple of `alignment`, a power of two.
bool access_is_aligned(const Access *access, unsigned lane, uint64_t address, unsigned alignment);

// The address in the block's shared memory whose low 18 bits are `offset`. Where no variable lies
// there, it is one just outside the nearest.
uint32_t shared_address_at(const Block *block, uint32_t offset);

// Fills in the access and its place, and reports the incident.
struct Incident;
void access_report(const Access *access, unsigned lane, const Place *place,
                   struct Incident *incident);

#endif
