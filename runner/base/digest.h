// Tells whether the contents of a file or a buffer are still what they were.
#ifndef PTXRUN_BASE_DIGEST_H
#define PTXRUN_BASE_DIGEST_H

#include <stddef.h>
#include <stdint.h>

// XXH3. It is no defence against bytes that were made to collide.
uint64_t digest_bytes(const void *bytes, size_t size);

#endif
