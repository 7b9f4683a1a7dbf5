// Compiles, checks and times combinations in worker processes, and keeps what comes of each.
#ifndef PTXRUN_COMMANDS_BENCH_MEASURE_H
#define PTXRUN_COMMANDS_BENCH_MEASURE_H

#include "base/progress.h"
#include "commands/bench/journal.h"
#include "commands/precompile.h"

// So many are timed in turns. More would keep their results from the journal for longer.
enum { BATCH_SIZE = 16 };

// Starts zeroed but for its first three members.
typedef struct Measurer {
    Bench *bench;
    TimingOptions timing;
    Deadline budget; // once it has passed, no further combination is compiled or checked

    Pool *pool;
    HostMemo host_memo;
    Precompiler *precompiler; // these two are NULL under --profile, and without a sweep
    Journal *journal;
    Progress *progress;
    size_t planned; // how many combinations will be tried at most
    double done;    // how many have been, and a share of those under way
    uint64_t shown; // of the progress bar

    // For the jobs at hand.
    JobKind kind;
    Combinations queue;
    bool is_confirming;
    double batch;
    double sampling_ahead; // roughly the seconds that those checked so far will take to time
} Measurer;

// Fails where there is no device. `measurer_close` follows either way.
bool measurer_open(Measurer *measurer, size_t planned, Error *error);
void measurer_close(Measurer *measurer, bool is_finished);

// Gives each of `all` the result that an earlier run has kept for it, if that still holds.
void measurer_resume(Measurer *measurer, const Combinations *all);

// These two fail only where no worker can open the device any more, and end early on an interrupt.

// Gives each its status, and its rows if it passed. Those left when the budget ends stay untried.
bool measurer_try(Measurer *measurer, const Combinations *chosen, Error *error);
// Times those that have passed once more, all in turns.
bool measurer_confirm(Measurer *measurer, const Combinations *leaders, Error *error);

#endif
