// Runs forms on a device.
#ifndef PTXRUN_TESTS_DIFFERENTIAL_RUN_H
#define PTXRUN_TESTS_DIFFERENTIAL_RUN_H

#include "device/device.h"
#include "tests/differential/forms.h"

#define BATCH_PATH "/tmp/differential-XXXXXX.ptx"

// A module of some forms' kernels.
typedef struct Batch {
    const Form *forms;
    size_t count;
    char path[sizeof BATCH_PATH];
    const Program *program;
} Batch;

// The caller closes it either way.
bool batch_open(Batch *batch, const Form *forms, size_t count, Error *error);
void batch_close(Batch *batch);

// A device, its buffers and the results of the latest form.
typedef struct Runner {
    Device *device;
    unsigned cases; // a multiple of FORM_BLOCK
    Region regions[4];
    size_t allocated;
    LoadedProgram *loaded;
    uint64_t *results; // [outputs][cases]
} Runner;

// The caller closes it either way.
bool runner_open(Runner *runner, Device *device, unsigned cases, Error *error);
void runner_close(Runner *runner);

bool runner_load(Runner *runner, const Batch *batch, Error *error);
void runner_unload(Runner *runner);

// Runs form number `index` of the loaded batch on `inputs`, which are [inputs][cases].
bool runner_run(Runner *runner, const Batch *batch, size_t index, const uint64_t *inputs,
                Error *error);

#endif
