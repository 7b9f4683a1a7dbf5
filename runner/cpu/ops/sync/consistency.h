// The modifiers that memory instructions share, and what they mean on the host.
#ifndef PTXRUN_CPU_OPS_SYNC_CONSISTENCY_H
#define PTXRUN_CPU_OPS_SYNC_CONSISTENCY_H

#include "cpu/decode/statement.h"

typedef struct Consistency {
    bool is_strong; // volatile, or with any of these semantics but .weak
    bool acquires;
    bool releases;
    bool is_block_scope;
} Consistency;

Consistency take_consistency(Decoder *decoder);

// Hints change no result. Returns whether the last operand is a cache policy, which is then used.
bool take_cache_hints(Decoder *decoder);

// Around the instruction itself.
void emit_release(Decoder *decoder, Consistency consistency);
void emit_acquire(Decoder *decoder, Consistency consistency);

#endif
