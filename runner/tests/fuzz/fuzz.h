// What the fuzz targets share. Each NAME_fuzz.c defines the one function that libFuzzer calls, or
// that replay.c calls in its place. They run from the root of the repository.
#ifndef PTXRUN_TESTS_FUZZ_FUZZ_H
#define PTXRUN_TESTS_FUZZ_FUZZ_H

#include "data/datafile.h"
#include "run/run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The path of a file that holds these bytes until the next call.
const char *fuzz_file(const uint8_t *data, size_t size, const char *extension);

// Aborts unless the error is one that a user could be shown.
void fuzz_check_error(const Error *error);

// Parses and runs a spec that lies in specs/, on the CPU device, and formats the result both ways.
Status fuzz_run_spec(const char *text, size_t size, RunOptions options);

// Reads a data file with its own type and shape, and as each of several others.
void fuzz_read_data(const uint8_t *data, size_t size, const char *extension);

// Replaces a word of PTX by one of its kind, or copies a line, so that most of the text still
// parses.
size_t fuzz_mutate_ptx(uint8_t *data, size_t size, size_t most, unsigned seed);

#endif
