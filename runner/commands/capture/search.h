// The pointer search: finds and copies all memory that a launch can reach.
#ifndef PTXRUN_COMMANDS_CAPTURE_SEARCH_H
#define PTXRUN_COMMANDS_CAPTURE_SEARCH_H

#include "commands/capture/dump.h"

// Fills in the areas of a dump whose steps have their kernels.
bool search_memory(Dump *dump, Peer *peer, BlobStore *store, uint64_t max_size, Error *error);

// Whether some access in the code may touch those bytes. False where `use` is NULL.
bool memory_use_reaches(const PtxMemoryUse *use, uint64_t offset, uint64_t size);

#endif
