// The pointer search: finds and copies all memory that a launch can reach.
#ifndef PTXRUN_COMMANDS_CAPTURE_SEARCH_H
#define PTXRUN_COMMANDS_CAPTURE_SEARCH_H

#include "commands/capture/dump.h"

// Fills in the areas of a dump whose steps have their kernels.
bool search_memory(Dump *dump, Peer *peer, Store *store, uint64_t max_size, Error *error);

#endif
