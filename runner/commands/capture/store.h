// The files of a capture.
//
// Everything is first written to a hidden folder inside the output folder. There, contents that
// are equal make one file, a blob, and a case's files are hard links to blobs: so each case is
// complete in itself, and equal data takes its space once. A case is put together in hiding too,
// and appears by one rename, under a name that nothing had.
#ifndef PTXRUN_COMMANDS_CAPTURE_STORE_H
#define PTXRUN_COMMANDS_CAPTURE_STORE_H

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

typedef struct Blob {
    const char *path;
    uint64_t size;
    uint64_t hash;
    bool is_periodic;  // the same 8 bytes over and over, or shorter than that
    struct Blob *next; // of the same hash
} Blob;

typedef struct CaseFile {
    const char *name;
    const Blob *blob;
} CaseFile;

typedef LIST(CaseFile) CaseFiles;

typedef struct BlobStore {
    Arena arena;
    const char *out_dir;
    const char *hidden;
    int lock;
    uint64_t limit;
    uint64_t stored; // bytes in all blobs
    unsigned names;  // given out in `hidden`
    Map blobs;       // by hash
} BlobStore;

// Makes `out_dir` if it is missing. `store` starts zeroed, and is closed either way.
bool store_open(BlobStore *store, const char *out_dir, uint64_t limit, Error *error);
// Removes all that was not published.
void store_close(BlobStore *store);

// Equal contents give the same blob.
const Blob *store_put(BlobStore *store, const void *bytes, uint64_t size, Error *error);
// A new hidden folder of links to these files. NULL on an error.
const char *store_assemble(BlobStore *store, const CaseFiles *files, Error *error);

// Makes a folder of the files and the spec, called `name` or as nearly that as is free, and sets
// `*folder`. If `*folder` is set already, adds the files that are new and replaces its spec.
bool store_publish(BlobStore *store, const char *name, const CaseFiles *files, const Text *spec,
                   const char **folder, Error *error);
// Removes a folder that this store has published.
void store_withdraw(BlobStore *store, const char *folder);
// Where its spec is.
const char *case_spec_path(Arena *arena, const char *folder);

// The contents, which the caller frees; NULL on an error.
unsigned char *blob_read(const Blob *blob, Error *error);

#endif
