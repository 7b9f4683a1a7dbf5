// What the blocks of a launch have to tell: faults, hints and printed text. Blocks run in any
// order, so all this is gathered first, and then told in the order of the blocks.
#ifndef PTXRUN_CPU_MACHINE_FINDINGS_H
#define PTXRUN_CPU_MACHINE_FINDINGS_H

#include "cpu/machine/machine.h"

typedef struct Incident {
    FaultKind kind;
    const char *summary;
    const char *detail;
    bool is_fatal;   // under --check too; without it, every fault is
    bool is_hint;    // a warning, whose text is `detail`
    bool is_past;    // the thread has gone on since, so its calls tell nothing
    Location source; // if better known than from .loc

    // The memory involved, if `access` is set.
    const char *access;
    PtxSpace space;
    uint64_t address;
    unsigned size;
    const Region *region;
    const PtxVariable *variable; // that the region is, if any

    // The earlier access of a race, if `other` is set.
    const Origin *other;
    const char *other_access;
    uint64_t other_block;
    uint32_t other_thread;
} Incident;

// Each instruction keeps one incident of a kind, that of the lowest block, and counts the rest.
void report(Warp *warp, const Instruction *instruction, unsigned lane, const Incident *incident);
// Shorthands, with the format of the detail. A misuse is of the kind `other`, and is not fatal.
void report_fatal(Warp *warp, const Instruction *instruction, unsigned lane, FaultKind kind,
                  const char *summary, const char *format, ...) PRINTF_LIKE(6, 7);
void report_misuse(Warp *warp, const Instruction *instruction, unsigned lane, const char *summary,
                   const char *format, ...) PRINTF_LIKE(5, 6);

// A warning, which does not stop the launch.
void report_hint(Warp *warp, const Instruction *instruction, unsigned lane, const char *text);

void abandon_for_memory(Grid *grid);
void report_out_of_memory(Block *block);

// For a block that was cut short, once no other runs. The first that has a running thread counts.
void note_unfinished(Block *block);

// Takes over what the block has printed.
void keep_printout(Block *block);

// Appends the text and the faults to `output`, and the hints to the notes. Fails if there is a
// fault.
bool findings_deliver(Grid *grid, const LaunchOutput *output, Error *error);

#endif
