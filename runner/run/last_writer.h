// Finds what wrote an element last, by a replay.
#ifndef PTXRUN_RUN_LAST_WRITER_H
#define PTXRUN_RUN_LAST_WRITER_H

#include "device/watch.h"
#include "run/launch_id.h"
#include "run/session.h"

enum { LARGEST_COMPARED = 64 };

typedef struct WriterSearch {
    const Variable *variable;
    uint64_t offset; // in bytes, as is the size
    uint32_t size;
    bool follows_non_finite;
    const Step *until; // the replay stops before it, in the round `counters`; NULL for the end
    uint64_t counters[MAX_NESTING];

    const Step *writer;              // a launch, a [set] or a [host]; NULL for none
    LaunchId launch;                 // these three for a launch
    uint64_t stores;                 // by it
    StoreWatch watch;                // with the site of the last
    Text round;                      // of the writer, as by describe_round
    uint8_t bytes[LARGEST_COMPARED]; // the first of those that the replay ended with
} WriterSearch;

// `writer_search_free` follows either way.
bool writer_search_run(WriterSearch *search, const Session *session, Error *error);
void writer_search_free(WriterSearch *search);

#endif
