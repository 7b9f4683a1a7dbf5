// Goes over the elements of an array in chunks, on all cores, in bounded host memory.
#ifndef PTXRUN_RUN_PASS_H
#define PTXRUN_RUN_PASS_H

#include "run/reader.h"

// More threads than this gain no bandwidth, and each costs pinned memory.
enum { MOST_PASS_WORKERS = 32 };

typedef struct Chunk {
    Reader *reader;
    unsigned worker;
    Span span; // with `selected` set where the pass has a `where`
} Chunk;

typedef struct Pass {
    const char *verb; // "filling"
    const char *name;
    const Shape *shape;
    size_t element_size; // of what the task holds for each element
    const Expr *where;   // may be NULL
    uint64_t limit;      // if not 0, only this many elements from the start
    bool is_costly;      // even a small array is worth sharing out
    bool in_order;       // one chunk after the other, on one thread
    bool (*task)(void *context, const Chunk *chunk, Error *error);
    void *context;
} Pass;

bool pass_run(const Storage *storage, const Pass *pass, Error *error);

#endif
