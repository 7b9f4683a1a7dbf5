// Fatbins: the same kernels as PTX and as machine code, for several architectures.
#ifndef PTXRUN_MODULE_FATBIN_H
#define PTXRUN_MODULE_FATBIN_H

#include "base/error.h"
#include "base/text.h"

bool fatbin_has_magic(const Text *bytes);

// Takes out the image that tells most: PTX where there is any, otherwise a cubin. The caller frees
// `image` either way.
bool fatbin_unpack(const char *path, const Text *bytes, Text *image, bool *is_ptx, Error *error);

#endif
