// One thread's view of device memory, for formulas. A formula that moves along its arrays is served
// through small windows; only one that jumps about costs a host copy of a whole array.
#ifndef PTXRUN_RUN_READER_H
#define PTXRUN_RUN_READER_H

#include <pthread.h>

#include "run/storage.h"

// What one thread moves at a time: large enough for full PCIe speed, small enough for the cache.
enum { CHUNK_BYTES = 1 << 20 };

// Whole copies of arrays, shared by the readers of one pass. They go stale at the next write.
typedef struct Mirrors {
    pthread_mutex_t lock;
    struct Mirror *first;
    Map by_address;
    Arena arena; // of the map
} Mirrors;

#define MIRRORS_NONE ((Mirrors){.lock = PTHREAD_MUTEX_INITIALIZER})

void mirrors_free(Mirrors *mirrors);

typedef struct HostBlock {
    void *bytes;
    size_t size;
    bool is_staging;
} HostBlock;

typedef struct Reader {
    Evaluator evaluator;
    const Storage *storage;
    Mirrors *mirrors;
    Arena arena;
    LIST(struct ArrayWindow *) windows;
    Map windows_by_address;
    LIST(HostBlock) scratch;
    size_t chunk_count; // elements in the chunk at hand
} Reader;

// The reader must not move until it is closed.
void reader_open(Reader *reader, const Storage *storage, Mirrors *mirrors);
void reader_close(Reader *reader);

// Move elements between an array at `address` and the host, given in the host's bytes. Writing
// starts at an even element, and may change `from`.
bool elements_read(Device *device, const Type *element, uint64_t address, uint64_t offset,
                   uint64_t size, void *to, Error *error);
bool elements_write(Device *device, const Type *element, uint64_t address, uint64_t offset,
                    uint64_t size, void *from, Error *error);

void reader_start_chunk(Reader *reader, size_t count);

// Elements of an array as they are now, valid until the next read or evaluation.
const void *reader_elements(Reader *reader, const Array *array, const Type *element, Span span,
                            Error *error);
// Host memory that is quick to send to the device. Each slot is a block of its own.
void *reader_scratch(Reader *reader, size_t slot, size_t size, Error *error);

#endif
