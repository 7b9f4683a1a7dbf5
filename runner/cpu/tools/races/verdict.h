// Grades a pair of accesses, and says what is missing between them.
#ifndef PTXRUN_CPU_TOOLS_RACES_VERDICT_H
#define PTXRUN_CPU_TOOLS_RACES_VERDICT_H

#include "cpu/tools/races/state.h"

// Two accesses to one byte, of which one writes.
typedef struct Conflict {
    const AccessCheck *check; // the later
    const Record *earlier;
    Traits earlier_traits;
    uint64_t offset; // of the byte in its window
    unsigned lane;
    unsigned earlier_lane;
    Lanes lanes; // all those of the later access that have such a conflict
    Relation relation;
    bool is_same_value;   // either order leaves, and reads, the same
    bool is_agreed;       // the write is one of several of that value, and the read follows one
    bool is_flag;         // the byte is polled
    bool has_rival_lanes; // several lanes of the later access have the byte
} Conflict;

void verdict_judge(const Conflict *conflict);
// Reports the reads of Triton's warps that have turned out to matter.
void verdict_end_block(BlockRaces *block);
// The lanes of a record may come after the exit of the block whose memory they access.
void verdict_exit(BlockRaces *block, Window *window, uint64_t line_offset, const Record *record,
                  Traits traits, Lanes lanes);

#endif
