// What ptxrun has said about further launches of each kernel and shape, so that the launches that
// it does not want cost no message. Not thread-safe.
#ifndef PTXRUN_INJECT_INTERESTS_H
#define PTXRUN_INJECT_INTERESTS_H

#include "inject/protocol.h"

// `handle` is a CUfunction, a CUkernel or a CUgraphExec. INTEREST_OFFER where nothing is known.
Interest interest_in(const void *handle, const Geometry *geometry);
void interest_set(const void *handle, const Geometry *geometry, const Decision *decision);

// For when a handle, or any handle, may come to mean something else.
void interest_forget(const void *handle);
void interest_forget_all(void);

#endif
