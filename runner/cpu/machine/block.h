// The host memory of one block, and running its warps in turn.
#ifndef PTXRUN_CPU_MACHINE_BLOCK_H
#define PTXRUN_CPU_MACHINE_BLOCK_H

#include "cpu/machine/machine.h"

typedef enum BlockState {
    BLOCK_BUSY,
    BLOCK_WAITING, // perhaps for another block: it spins, or has polled memory without ending
    BLOCK_ENDED,   // or stopped by a fault
} BlockState;

// NULL where there is no memory.
Block *block_create(Grid *grid);
void block_free(Block *block);

// About as many statements as take the time of a start, which clears the block's memory.
uint64_t block_start_cost(const Grid *grid);
void block_start(Block *block, uint64_t index);
// Runs for a bounded time.
BlockState block_run(Block *block);

#endif
