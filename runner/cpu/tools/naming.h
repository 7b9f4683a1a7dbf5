// The user's words for what an observer sees: a thread's place, an array, an element.
#ifndef PTXRUN_CPU_TOOLS_NAMING_H
#define PTXRUN_CPU_TOOLS_NAMING_H

#include "cpu/machine/access.h"

// The statement's line in the source, or without line information in the PTX.
Location origin_line(const Origin *origin);

// A statement may have become several instructions. The code ends with one that has no origin.
static inline bool ends_statement(const Instruction *instruction)
{
    return instruction[1].origin != instruction->origin;
}

// A thread at a statement. It is cheap to take, and lasts as long as the code.
typedef struct Footprint {
    const Origin *path[4]; // the statement, then the calls that led there, then NULL
    Dim3 block;
    Dim3 thread;
} Footprint;

Footprint footprint_of(Warp *warp, const Origin *origin, unsigned lane);
FaultSite footprint_site(Arena *arena, const Footprint *footprint);

// Whether the warp is in that block and has that thread, and if so as which lane.
bool warp_has_thread(const Warp *warp, Dim3 block, Dim3 thread, unsigned *lane);

static inline bool block_is_at(const Block *block, Dim3 position)
{
    return block->position.x == position.x && block->position.y == position.y &&
           block->position.z == position.z;
}

// The type of the elements that the statement moves, as far as it tells.
PtxType origin_data_type(const Origin *origin);

// The buffer or variable in a window. An untyped variable gets the type that `origin` gives it.
Region region_of_window(Arena *arena, const Window *window, const Origin *origin);

#endif
