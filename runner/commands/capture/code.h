// The files that hold a captured kernel, out of the image that the program loaded.
#ifndef PTXRUN_COMMANDS_CAPTURE_CODE_H
#define PTXRUN_COMMANDS_CAPTURE_CODE_H

#include "commands/capture/peer.h"
#include "commands/capture/store.h"
#include "module/program.h"

typedef enum CodeFile { CODE_PTX, CODE_CUBIN, CODE_METADATA, CODE_IR, CODE_FILE_COUNT } CodeFile;

// ".ptx", ".cubin", and Triton's ".json" and ".ttir".
extern const char *const CODE_EXTENSIONS[CODE_FILE_COUNT];

typedef struct CapturedCode {
    const Blob *files[CODE_FILE_COUNT]; // NULL for those that there are not
    const Program *program;             // of the PTX if there is any
} CapturedCode;

// All the code of one capture. Zeroed but for `store`, it is empty.
typedef struct CodeCache {
    BlobStore *store;
    Arena arena;
    Map by_image;
    LIST(CapturedCode *) all;
} CodeCache;

// The image of a step that `peer` is offering. Equal images are the same blob.
const Blob *code_fetch_image(CodeCache *cache, Peer *peer, const OfferedLaunch *launch,
                             uint32_t step, Error *error);
// Lives as long as the cache.
const CapturedCode *code_open(CodeCache *cache, Peer *peer, const OfferedLaunch *launch,
                              uint32_t step, Error *error);
void code_cache_free(CodeCache *cache);

#endif
