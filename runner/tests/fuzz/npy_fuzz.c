// The input is a .npy file.
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_data(data, size, ".npy");
    return 0;
}
