// Fatbins: the same kernels as PTX and as machine code, for several architectures.
#ifndef PTXRUN_MODULE_FATBIN_H
#define PTXRUN_MODULE_FATBIN_H

#include "base/error.h"
#include "base/text.h"

bool fatbin_has_magic(const Text *bytes);

typedef enum FatbinImage {
    FATBIN_CUBIN,
    FATBIN_PTX,
    FATBIN_OTHER_PTX, // the GPU runs machine code that was compiled for another architecture
} FatbinImage;

// Takes out the image that tells most about the code that will run: PTX where there is any, and
// otherwise a cubin. `gpu_arch` is 0 for the CPU device. The caller frees `image` either way.
bool fatbin_unpack(const char *path, const Text *bytes, unsigned gpu_arch, Text *image,
                   FatbinImage *kind, Error *error);
// Takes out the machine code that such a GPU would run. `image` stays empty where there is none.
bool fatbin_unpack_cubin(const char *path, const Text *bytes, unsigned gpu_arch, Text *image,
                         Error *error);

#endif
