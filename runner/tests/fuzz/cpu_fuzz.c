// The input is PTX, whose first kernels run on the CPU device, with and without --check. Each
// 8-byte parameter points at a buffer, and every other one is small.
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_KERNELS = 3, BUFFER_WORDS = 4096, THREADS = 40, SHARED_BYTES = 4096, SMALL = 16 };

static const double SECONDS_A_RUN = 0.02;

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_ptx(data, size, most, seed);
}

static bool fill_buffer(Device *device, Region *buffer, Error *error)
{
    static uint32_t words[BUFFER_WORDS];
    for (uint32_t i = 0; i < BUFFER_WORDS; i++)
        words[i] = i % 2 ? 0 : i % SMALL;
    *buffer = (Region){"x", {type_of_scalar(SCALAR_U32), {1, {BUFFER_WORDS}}}, 0};
    return device->ops->allocate(device, buffer, error) &&
           device->ops->write(device, buffer->address, words, sizeof words, error);
}

static void launch_kernel(Device *device, LoadedProgram *loaded, const Kernel *kernel,
                          uint64_t buffer)
{
    static _Alignas(64) unsigned char params[1 << 16];
    if (kernel->param_size > sizeof params)
        return;
    memset(params, 0, kernel->param_size);
    for (const Param *param = kernel->params; param < kernel->params + kernel->param_count;
         param++) {
        uint64_t value = param->size == sizeof buffer ? buffer : SMALL;
        memcpy(params + param->offset, &value, MIN_OF(param->size, sizeof value));
    }
    const uint32_t *required = kernel->bounds.reqntid;
    Launch launch = {
        .program = loaded,
        .kernel = kernel,
        .grid = {2, 1, 1},
        .block = required[0] ? (Dim3){required[0], required[1], required[2]}
                             : (Dim3){kernel->index % 2 ? THREADS : 64, 1, 1},
        .shared = SHARED_BYTES,
        .params = params,
    };
    Text text = {0};
    Faults faults = {0};
    Error error = {0};
    if (!device->ops->launch(device, &launch, &(LaunchOutput){&text, .faults = &faults}, &error)) {
        fuzz_check_error(&error);
        if (error.status == STATUS_FAULT && faults.list.count == 0)
            abort();
    }
    for (size_t i = 0; i < faults.list.count; i++)
        fault_format(&faults.list.items[i], &text);
    faults_free(&faults);
    text_free(&text);
}

static void run_program(const Program *program, bool check)
{
    Error error = {0};
    Device *device = cpu_open(&error);
    DeviceSettings settings = {.check = check, .deadline = deadline_after(SECONDS_A_RUN)};
    Region buffer;
    if (!device || !device->ops->configure(device, &settings, &error) ||
        !fill_buffer(device, &buffer, &error))
        abort();
    LoadedProgram *loaded = device->ops->load(device, program, &error);
    if (loaded) {
        for (size_t i = 0; i < MIN_OF(program->kernels.count, MOST_KERNELS) && !device->lost; i++)
            launch_kernel(device, loaded, &program->kernels.items[i], buffer.address);
        device->ops->unload(device, loaded);
    } else {
        fuzz_check_error(&error);
    }
    device->ops->release(device, &buffer);
    device->ops->close(device);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size, ".ptx");
    Error error;
    const Program *program =
        program_open(&(ProgramRequest){.paths = &path, .path_count = 1}, NULL, NULL, &error);
    if (program) {
        run_program(program, false);
        run_program(program, true);
    }
    program_release(program);
    return 0;
}
