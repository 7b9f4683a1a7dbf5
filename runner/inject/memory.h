// The program's GPU memory: waiting until it is at rest, finding allocations and reading them.
#ifndef PTXRUN_INJECT_MEMORY_H
#define PTXRUN_INJECT_MEMORY_H

#include "inject/libraries.h"
#include "inject/protocol.h"

Settled settled_with(CUresult result);
// Waits for all work in the current context, but no longer than `seconds`: a kernel may be waiting
// for something that the program has yet to do.
Settled gpu_settle(double seconds);

// Appends each Allocation that holds one of the addresses, once.
void allocations_find(const uint64_t *addresses, size_t count, Text *out);

// Like memcpy, but a bad address fails and does not crash the program.
bool host_copy(ByteRange range, void *to);

// Each appends the bytes, or nothing where they cannot be read.
void read_device(ByteRange range, Text *out);
void read_host(ByteRange range, Text *out);

#endif
