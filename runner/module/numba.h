// Numba's kernels, whose mangled names say how each Python argument was flattened.
#ifndef PTXRUN_MODULE_NUMBA_H
#define PTXRUN_MODULE_NUMBA_H

#include "module/names.h"
#include "module/program.h"

// The parameters of one array, from its first. The extents are followed by strides in bytes.
enum {
    NUMBA_MEMINFO,
    NUMBA_PARENT,
    NUMBA_COUNT,
    NUMBA_ITEM_SIZE,
    NUMBA_DATA,
    NUMBA_EXTENTS,
};

static inline size_t numba_array_params(unsigned rank)
{
    return NUMBA_EXTENTS + 2 * (size_t)rank;
}

bool numba_made(const char *mangled);
// Leaves the parameters as they are unless the signature accounts for all of them.
void numba_describe_params(const SourceName *source, Param *params, size_t count);

#endif
