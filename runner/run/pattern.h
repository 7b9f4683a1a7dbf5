// Whether the wrong elements of an array form a pattern: a tail, a row, every nth. It is worked out
// from a summary of fixed size, so the elements may come in any order and from several threads.
#ifndef PTXRUN_RUN_PATTERN_H
#define PTXRUN_RUN_PATTERN_H

#include "value/type.h"

// The fewest numbers first, first + step, ..., last that hold a set of numbers.
typedef struct Progression {
    uint64_t first;
    uint64_t last;
    uint64_t step; // 0 for a single number
} Progression;

enum { LONGEST_PERIOD = 1024 }; // the largest block

// Starts zeroed but for the shape.
typedef struct IndexSummary {
    const Shape *shape;
    uint64_t count;
    Progression flat;
    Progression axes[MAX_RANK];
    uint64_t residues[LONGEST_PERIOD / 64]; // a bit for each index modulo LONGEST_PERIOD

    // For a matrix.
    uint64_t on_border;
    uint64_t on_diagonal;
    uint64_t in_top_row;
    uint64_t in_left_column;
    uint64_t sum; // of the flat indices, modulo 2^64
} IndexSummary;

// `summary` is an IndexSummary. No index may come twice.
void index_summary_add(void *summary, uint64_t index);
void index_summary_merge(IndexSummary *total, const IndexSummary *part);

// Appends a line break and a line, if there is a pattern.
void index_summary_describe(const IndexSummary *summary, Text *out);

#endif
