// libcuda, opened at run time, and its errors in this program's terms.
#ifndef PTXRUN_GPU_DRIVER_DRIVER_H
#define PTXRUN_GPU_DRIVER_DRIVER_H

#include "base/error.h"
#include "gpu/driver/abi.h"
#include "gpu/driver/calls.h"

// A call that is newer than the driver is NULL.
typedef struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot take them
#define X(name, suffix, since, parameters) CUresult(*name) parameters;
    DRIVER_CALLS(X)
#undef X
    unsigned version; // 13000 for CUDA 13.0
} Driver;

// One for the process, as the library is. Filled by gpu_probe, and constant from then on.
extern Driver driver;

// "CUDA_ERROR_OUT_OF_MEMORY (out of memory)". Returned by value, for use as `....text`.
typedef struct ResultText {
    char text[256];
} ResultText;
ResultText driver_describe(CUresult result);

// "13.0", likewise.
typedef struct VersionText {
    char text[24];
} VersionText;
VersionText driver_version_text(unsigned version);

// Fails with STATUS_UNAVAILABLE, naming the call, unless the result is a success.
bool driver_check(CUresult result, const char *call, Error *error);

#define DRIVER_CALL(error, name, ...) driver_check(driver.name(__VA_ARGS__), #name, error)

#endif
