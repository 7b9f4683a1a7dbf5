// The results of sums that one evaluator has worked out, by the values of their keys.
#ifndef PTXRUN_FORMULA_EVAL_MEMO_H
#define PTXRUN_FORMULA_EVAL_MEMO_H

#include "formula/eval/evaluator.h"

enum { MEMO_PAGE_SIZE = 32 };

// Results whose keys differ only in the low bits of the last. Each mask has a bit for each.
typedef struct MemoPage {
    uint32_t claimed; // it is known, or whoever claimed it is working it out
    uint32_t negative;
    uint64_t bits[MEMO_PAGE_SIZE]; // as in Lanes
} MemoPage;

typedef struct MemoCell {
    MemoPage *page;
    uint32_t index;
} MemoCell;

// Of one sum.
typedef struct Memo {
    Arena arena;
    Map pages; // by the bytes of their keys
    const SumKeys *keys;
    uint64_t results;
    uint64_t terms; // that went into them; the caller counts these
    struct Memo *next;
} Memo;

// Forgets all results first, if they have come to take more memory than they are worth.
Memo *memo_open(Evaluator *evaluator, const SumKeys *keys);

// Finds the cell of each of `count` lanes that `mask` (if not NULL) selects. Sets `is_new` to 1 for
// the lanes that claim theirs, and must fill it, else to 0. Returns how many those are.
size_t memo_claim(Memo *memo, Lanes *const *keys, const uint8_t *mask, size_t count,
                  MemoCell *cells, uint8_t *is_new);

void memo_forget(Memo *memo);

#endif
