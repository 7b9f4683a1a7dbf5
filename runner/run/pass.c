#include "run/pass.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/progress.h"

enum { CHUNKS_PER_WORKER = 4, SHORTEST_CHUNK = 64 };

typedef struct PassThread {
    Reader reader;
    uint8_t *selected;
} PassThread;

typedef struct PassProgress {
    const Pass *pass;
    Deadline deadline;
    char label[128];
    uint64_t count;
    size_t chunk_count;
    PassThread *workers;
    Progress *progress;
} PassProgress;

static bool select_elements(const PassProgress *walk, PassThread *worker, Span *span, Error *error)
{
    if (!worker->selected)
        worker->selected = memory_alloc(walk->chunk_count, 1);
    bool ok = evaluate_condition(&worker->reader.evaluator, walk->pass->where, *span,
                                 worker->selected, error);
    span->selected = worker->selected;
    return ok;
}

static bool run_chunk(void *context, unsigned index, uint64_t item, Error *error)
{
    const PassProgress *walk = context;
    const Pass *pass = walk->pass;
    PassThread *worker = &walk->workers[index];
    uint64_t first = item * walk->chunk_count;
    Chunk chunk = {&worker->reader,
                   index,
                   {pass->shape, first, MIN_OF(walk->chunk_count, walk->count - first), NULL}};
    reader_start_chunk(chunk.reader, chunk.span.count);
    bool ok = deadline_check(walk->deadline, walk->label, error) &&
              (!pass->where || select_elements(walk, worker, &chunk.span, error)) &&
              pass->task(pass->context, &chunk, error);
    progress_advance(walk->progress, chunk.span.count);
    return ok;
}

static size_t choose_chunk_count(const Pass *pass, uint64_t count, unsigned workers)
{
    uint64_t most = MIN_OF(CHUNK_BYTES / pass->element_size, count);
    if (workers > 1 && (pass->is_costly || (pass->where && pass->where->is_costly)))
        most = MIN_OF(most, MAX_OF(count / workers / CHUNKS_PER_WORKER, SHORTEST_CHUNK));
    // Even, so that no two chunks share a byte of a packed type.
    return most > 1 && most < count ? most / 2 * 2 : MAX_OF(most, 1);
}

bool pass_run(const Storage *storage, const Pass *pass, Error *error)
{
    PassProgress walk = {pass, storage->plan->settings.deadline, .count = shape_count(pass->shape)};
    if (pass->limit)
        walk.count = MIN_OF(walk.count, pass->limit);
    unsigned workers = 1;
    if (!pass->in_order && walk.count > SHORTEST_CHUNK)
        workers = MIN_OF(parallel_workers(), MOST_PASS_WORKERS);
    walk.chunk_count = choose_chunk_count(pass, walk.count, workers);
    uint64_t chunks = (walk.count + walk.chunk_count - 1) / walk.chunk_count;
    workers = (unsigned)MIN_OF(workers, chunks);

    Mirrors mirrors = MIRRORS_NONE;
    walk.workers = memory_alloc(workers, sizeof *walk.workers);
    for (unsigned i = 0; i < workers; i++)
        reader_open(&walk.workers[i].reader, storage, &mirrors);
    snprintf(walk.label, sizeof walk.label, "%s %s", pass->verb, pass->name);
    walk.progress = chunks > 1 ? progress_start(walk.label, walk.count) : NULL;

    bool ok = parallel_for(chunks, workers, run_chunk, &walk, error);

    progress_finish(walk.progress);
    for (unsigned i = 0; i < workers; i++) {
        reader_close(&walk.workers[i].reader);
        free(walk.workers[i].selected);
    }
    free(walk.workers);
    mirrors_free(&mirrors);
    return ok;
}
