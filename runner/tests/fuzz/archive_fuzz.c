// The input is a .npz or .safetensors file.
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_data(data, size, size > 0 && data[0] == 'P' ? ".npz" : ".safetensors");
    return 0;
}
