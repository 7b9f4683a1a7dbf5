// What the blocks of a launch have to tell: faults, warnings and printed text. Blocks run in any
// order, so all this is gathered first, and then told in the order of the blocks.
#ifndef PTXRUN_CPU_MACHINE_FINDINGS_H
#define PTXRUN_CPU_MACHINE_FINDINGS_H

#include "cpu/machine/machine.h"

// A statement, and the calls by which a thread has reached it.
typedef struct CallPath {
    const Origin *origin;
    const struct CallPath *caller; // NULL in the kernel
} CallPath;

enum { LONGEST_CALL_PATH = MOST_CALLERS + 1 };

// The innermost line of the user's own source on the path; without any, the statement's in the PTX.
Location call_path_line(const CallPath *path);

typedef struct Finding Finding;

typedef struct Incident {
    FaultKind kind;
    const char *summary;
    const char *detail;
    bool is_fatal;        // even when checking; otherwise every fault is
    bool is_warning;      // without a summary, its text is `detail`
    bool is_past;         // the thread has gone on since, so its calls tell nothing
    Location source;      // if better known than from .loc
    const CallPath *path; // likewise, if better known than from the thread's present calls

    // The memory involved, if `access` is set.
    const char *access;
    PtxSpace space;
    uint64_t address;
    unsigned size;
    const Region *region;
    const PtxVariable *variable; // that the region is, if any

    // The earlier access of a race, if `other` is set.
    const CallPath *other;
    const char *other_access;
    uint64_t other_block;
    uint32_t other_thread;
    Finding **finding; // if set, receives what finding_repeat takes, unless the block has stopped
} Incident;

// Each instruction keeps one incident of a kind, that of the lowest block, and counts the rest. So
// does each pair of source lines, for incidents of two accesses.
void report(Warp *warp, const Instruction *instruction, unsigned lane, const Incident *incident);
// Counts further incidents like one that was reported, at little cost.
void finding_repeat(Finding *finding, unsigned count);
// Shorthands, with the format of the detail. A misuse is of the kind `other`, and is not fatal.
void report_fatal(Warp *warp, const Instruction *instruction, unsigned lane, FaultKind kind,
                  const char *summary, const char *format, ...) PRINTF_LIKE(6, 7);
void report_misuse(Warp *warp, const Instruction *instruction, unsigned lane, const char *summary,
                   const char *format, ...) PRINTF_LIKE(5, 6);

// A warning, which does not stop the launch.
void report_warning(Warp *warp, const Instruction *instruction, unsigned lane, const char *text);

void abandon_for_memory(Grid *grid);
void report_out_of_memory(Block *block);

// For a block that was cut short, once no other runs. The first that has a running thread counts.
void note_unfinished(Block *block);

// Takes over what the block has printed.
void keep_printout(Block *block);

// Appends the text and the faults to `output`, and the warnings to the notes. Fails if there is a
// fault.
bool findings_deliver(Grid *grid, const LaunchOutput *output, Error *error);

#endif
