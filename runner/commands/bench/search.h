// Chooses which combinations to try under a budget, from the costs of those tried so far.
#ifndef PTXRUN_COMMANDS_BENCH_SEARCH_H
#define PTXRUN_COMMANDS_BENCH_SEARCH_H

#include "plan/cases.h"

typedef struct Search Search;

// Points are known by their place in `cases`, which are those that `where` allows. The same seed
// and the same order of costs give the same choices. The first `random_start` are drawn at random.
Search *search_create(const Cases *cases, uint64_t seed, size_t random_start);
void search_free(Search *search);

// Fills `points` with up to `most` that have not been proposed or reported, and returns how many.
size_t search_propose(Search *search, size_t *points, size_t most);
// Lower is better; INFINITY is for a failure. The point need not have been proposed.
void search_report(Search *search, size_t point, double cost);

#endif
