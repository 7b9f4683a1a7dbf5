// Changes to a Bench, as bytes. The worker appends them to its reply, and both sides apply that.
#ifndef PTXRUN_COMMANDS_BENCH_NEWS_H
#define PTXRUN_COMMANDS_BENCH_NEWS_H

#include "commands/bench/state.h"

// Moves the combination on to `phase`, or settles it if the result is not a pass.
void news_add_result(Text *news, const Bench *bench, const Combination *combination, Phase phase,
                     const Result *result);
void news_add_row(Text *news, const Bench *bench, const Row *row);
// `done` is in combinations; `ended` closes the batch.
void news_add_progress(Text *news, double done, bool ended);

// Notes go to `notes`, which may be NULL.
void news_apply(Bench *bench, const Text *news, Notes *notes);

#endif
