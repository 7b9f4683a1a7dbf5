// The PTX that goes around one instruction. None of it holds a line break.
#ifndef PTXRUN_GPU_INSTRUMENT_EMIT_H
#define PTXRUN_GPU_INSTRUMENT_EMIT_H

#include "gpu/instrument/instrument.h"
#include "ptx/parse/effect.h"

// The register or variable that an address starts from; NULL for an absolute one.
static inline const PtxOperand *access_base(const PtxAccess *access)
{
    return access->address->count > 0 ? &access->address->items[0] : NULL;
}

typedef struct Emitter {
    Text *out;
    Arena *arena; // for scraps of text
    const PtxModule *module;
    unsigned file;
} Emitter;

// The registers that all of the below use, for the start of a body.
void emit_registers(const Emitter *emitter);

// An instruction with checks stands between these two. `first_site` tells its labels from others.
void emit_opening(const Emitter *emitter, const PtxInstruction *instruction, uint32_t first_site);
void emit_closing(const Emitter *emitter, uint32_t first_site);

// Checks one access against `origin`, or without one against all memory of its space. A bad access
// is recorded, and the instruction passed over with zeros for its result.
void emit_check(const Emitter *emitter, const PtxInstruction *instruction, const PtxAccess *access,
                SizedVariable origin, uint32_t site, uint32_t first_site);

// Records that a thread has come to a site that ends the launch.
void emit_fatal(const Emitter *emitter, uint32_t site);

// Each of these fills a CheckSlot. `number` is for CheckSlot.variable.
void emit_publish_variable(const Emitter *emitter, uint32_t slot, SizedVariable variable,
                           uint32_t number);
void emit_publish_reserved_shared(const Emitter *emitter, uint32_t slot);
void emit_publish_grid_workspace(const Emitter *emitter, uint32_t slot);

#endif
