// The host memory of one block, and running its warps in turn.
#ifndef PTXRUN_CPU_MACHINE_BLOCK_H
#define PTXRUN_CPU_MACHINE_BLOCK_H

#include "cpu/machine/machine.h"

typedef enum BlockState {
    BLOCK_BUSY,
    BLOCK_PARKED,  // all its threads are, so only another block of its cluster can free it
    BLOCK_WAITING, // perhaps for another cluster: it spins, or has polled memory without ending
    BLOCK_ENDED,   // or stopped by a fault
} BlockState;

// NULL where there is no memory.
Block *block_create(Cluster *cluster, unsigned rank);
void block_free(Block *block);

// About as many statements as take the time of a start, which clears the block's memory.
uint64_t block_start_cost(const Grid *grid);
// Gives it its place in the grid, by that of its cluster. A start follows.
void block_place(Block *block);
void block_start(Block *block);
// Runs for a bounded time.
BlockState block_run(Block *block);

#endif
