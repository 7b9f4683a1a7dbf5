// What one warp's request costs on a GPU, from its addresses alone.
#ifndef PTXRUN_CPU_TOOLS_COUNTS_REQUEST_H
#define PTXRUN_CPU_TOOLS_COUNTS_REQUEST_H

#include "cpu/machine/instruction.h"
#include "device/profile.h"

enum { SECTOR_SIZE = 32, BANK_COUNT = 32, BANK_WIDTH = 4, BANK_ROW = BANK_COUNT * BANK_WIDTH };

typedef struct Request {
    Traffic traffic;
    Lanes lanes;
    unsigned size; // bytes of each lane: a power of two, to which the addresses are aligned
    bool may_pair; // an ld.shared, which serves twice the lanes at once if they come in equal pairs
    // From any address that is a multiple of BANK_ROW. Arbitrary in the other lanes.
    int32_t offsets[WARP_SIZE];
} Request;

// In sectors of global memory, wavefronts of shared memory, or lanes of an atomic.
typedef struct RequestCost {
    uint32_t cost;
    uint32_t excess;
} RequestCost;

RequestCost request_cost(const Request *request);

// Sets the layout, the stride and the run.
void request_describe(const Request *request, Waste *waste);

#endif
