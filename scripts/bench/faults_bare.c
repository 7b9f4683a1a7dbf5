// Launches one kernel through the Driver API, with each buffer in an allocation of its exact size.
// Usage: faults_bare FILE.ptx KERNEL GRID BLOCK_X BLOCK_Y SHARED PARAM...
// A PARAM is `value:NUMBER` (its bits), `file:PATH` (a buffer) or `undef:BYTES` (an unwritten one).
#include <string.h>

#include "bare.h"

enum { FIRST_PARAM = 7, MOST_PARAMS = 16, LARGEST_FILE = 1 << 20 };

static unsigned long long number(const char *text)
{
    return strtoull(text, NULL, 10);
}

static unsigned long long make_param(const char *word)
{
    static char bytes[LARGEST_FILE];
    const char *rest = word + strcspn(word, ":") + 1;
    CUdeviceptr address = 0;
    if (word[0] == 'v')
        return number(rest);
    if (word[0] == 'u') {
        CHECK(cuMemAlloc(&address, number(rest)));
        return address;
    }
    FILE *file = fopen(rest, "rb");
    if (!file)
        exit(2);
    address = upload(bytes, fread(bytes, 1, sizeof bytes, file));
    fclose(file);
    return address;
}

int main(int argc, char **argv)
{
    if (argc < FIRST_PARAM || argc > FIRST_PARAM + MOST_PARAMS)
        return 2;
    CUfunction kernel = load_kernel(argv[1], argv[2]);
    unsigned long long values[MOST_PARAMS];
    void *params[MOST_PARAMS];
    for (int i = 0; i < argc - FIRST_PARAM; i++) {
        values[i] = make_param(argv[FIRST_PARAM + i]);
        params[i] = &values[i];
    }
    CHECK(cuLaunchKernel(kernel, (unsigned)number(argv[3]), 1, 1, (unsigned)number(argv[4]),
                         (unsigned)number(argv[5]), 1, (unsigned)number(argv[6]), NULL, params,
                         NULL));
    CUresult result = cuCtxSynchronize();
    const char *name = "?";
    cuGetErrorName(result, &name);
    printf("driver: %s\n", name);
    return 0;
}
