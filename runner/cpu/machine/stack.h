// Calls and returns, and the threads' stacks.
#ifndef PTXRUN_CPU_MACHINE_STACK_H
#define PTXRUN_CPU_MACHINE_STACK_H

#include "cpu/machine/machine.h"

// Bytes that each thread gets. `setting` is the limit for recursion and alloca; 0 is the default.
uint32_t stack_size_for(const Code *code, uint64_t setting);

// Leaves each lane with just the kernel's frame.
void stack_reset(Warp *warp);
void stack_free(Warp *warp);

// Takes `size` bytes of a lane's stack and gives their local address; 0 after a stack overflow.
uint32_t stack_push(Warp *warp, const Instruction *instruction, unsigned lane, uint64_t size,
                    uint32_t alignment);

// For the segments that end in a call, and in a return.
void stack_call(Warp *warp, const Segment *segment, Lanes lanes);
void stack_return(Warp *warp, const Segment *segment, Lanes lanes);

#endif
