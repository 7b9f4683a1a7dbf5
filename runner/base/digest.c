#include "base/digest.h"

// Compiled in, so that there is one library less to load at each start.
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t digest_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}
