// One load or store of a scalar or a vector, by each lane of a warp.
#ifndef PTXRUN_CPU_OPS_MEMORY_TRANSFER_H
#define PTXRUN_CPU_OPS_MEMORY_TRANSFER_H

#include <string.h>

#include "cpu/decode/moves.h"

// What the mode holds.
typedef struct LoadStoreForm {
    uint8_t space;
    uint8_t count;        // of elements
    uint8_t element_size; // bytes
    uint8_t address_width : 2;
    bool is_load : 1;
    bool is_indivisible : 1;
} LoadStoreForm;

static inline LoadStoreForm transfer_of(const Instruction *instruction)
{
    LoadStoreForm transfer;
    memcpy(&transfer, &instruction->mode, sizeof transfer);
    return transfer;
}

static inline uint32_t transfer_mode(LoadStoreForm transfer)
{
    uint32_t mode;
    memcpy(&mode, &transfer, sizeof mode);
    return mode;
}

// Picks the handler. The role of the elements tells a load from a store, so `is_load` and
// `address_width` need not be set.
void emit_transfer(Decoder *decoder, LoadStoreForm transfer, Address address,
                   const DraftOperand *elements);

#endif
