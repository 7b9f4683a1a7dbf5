// Device printf.
#ifndef PTXRUN_CPU_MACHINE_PRINTF_H
#define PTXRUN_CPU_MACHINE_PRINTF_H

#include "cpu/machine/machine.h"

// A thread inside a function that the driver supplies.
typedef struct Caller {
    Warp *warp;
    const Instruction *instruction;
    unsigned lane;
} Caller;

// Appends up to `limit` bytes of the string at a generic address.
void caller_read_string(const Caller *caller, uint64_t address, size_t limit, Text *out);

// Prints to the block's text, and returns what vprintf does.
int printf_run(const Caller *caller, uint64_t format, uint64_t arguments);

// Fails if the launch printed more than is kept.
bool printf_check_loss(Grid *grid, Error *error);

#endif
