#include "tests/differential/run.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/outfile.h"

enum { INPUTS, OUTPUTS, SCRATCH, TEXELS };

bool batch_open(Batch *batch, const Form *forms, size_t count, Error *error)
{
    *batch = (Batch){.forms = forms, .count = count, .path = BATCH_PATH};
    int file = mkstemps(batch->path, sizeof ".ptx" - 1);
    if (file < 0)
        return UNAVAILABLE(error, NOWHERE, "cannot create %s", batch->path);
    close(file);
    Text ptx = {0};
    forms_write_module(forms, count, &ptx);
    const char *paths[] = {batch->path};
    if (outfile_save(NULL, batch->path, ptx.bytes, ptx.length, error))
        batch->program =
            program_open(&(ProgramRequest){.paths = paths, .path_count = 1}, NULL, NULL, error);
    text_free(&ptx);
    return batch->program != NULL;
}

void batch_close(Batch *batch)
{
    program_release(batch->program);
    unlink(batch->path);
}

bool runner_open(Runner *runner, Device *device, unsigned cases, Error *error)
{
    static const char *const NAMES[] = {"inputs", "outputs", "scratch", "texels"};
    *runner = (Runner){.device = device, .cases = cases};
    size_t values = (size_t)FORM_MAX_OPERANDS * cases;
    runner->results = memory_alloc(values, sizeof(uint64_t));
    if (!device->ops->configure(device, &(DeviceSettings){0}, error))
        return false;
    for (; runner->allocated < COUNT_OF(NAMES); runner->allocated++) {
        Region *region = &runner->regions[runner->allocated];
        *region = (Region){.name = NAMES[runner->allocated],
                           .type = {type_of_scalar(SCALAR_U64), {1, {values}}}};
        if (!device->ops->allocate(device, region, error))
            return false;
    }
    return true;
}

void runner_close(Runner *runner)
{
    while (runner->allocated)
        runner->device->ops->release(runner->device, &runner->regions[--runner->allocated]);
    free(runner->results);
}

bool runner_load(Runner *runner, const Batch *batch, Error *error)
{
    runner->loaded = runner->device->ops->load(runner->device, batch->program, error);
    return runner->loaded != NULL;
}

void runner_unload(Runner *runner)
{
    if (runner->loaded)
        runner->device->ops->unload(runner->device, runner->loaded);
    runner->loaded = NULL;
}

static bool launch(Runner *runner, const Kernel *kernel, uint64_t handle, Error *error)
{
    _Alignas(64) uint64_t params[COUNT_OF(runner->regions)];
    for (size_t i = 0; i < COUNT_OF(params); i++)
        params[i] = i == TEXELS ? handle : runner->regions[i].address;
    Launch request = {.program = runner->loaded,
                      .kernel = kernel,
                      .grid = {runner->cases / FORM_BLOCK, 1, 1},
                      .block = {FORM_BLOCK, 1, 1},
                      .params = params};
    Text printed = {0};
    Faults faults = {0};
    LaunchOutput output = {.printed = &printed, .faults = &faults};
    bool ok = runner->device->ops->launch(runner->device, &request, &output, error);
    text_free(&printed);
    faults_free(&faults);
    return ok;
}

// The channels are drawn like the cases of an input, so their style changes as they go.
static bool write_texels(Device *device, const FormObject *object, uint64_t address, Error *error)
{
    size_t total = array_bytes(&object->buffer.type);
    size_t size = scalar_info(object->buffer.type.element->leaves[0].scalar)->size;
    uint8_t *bytes = memory_alloc(total, 1);
    for (unsigned i = 0; i < total / size; i++)
        memcpy(bytes + i * size,
               &(uint64_t){operand_value(object->channel, 0, FORM_MAX_OPERANDS, i)}, size);
    bool ok = device->ops->write(device, address, bytes, total, error);
    free(bytes);
    return ok;
}

static bool launch_with_object(Runner *runner, const Form *form, const Kernel *kernel, Error *error)
{
    Device *device = runner->device;
    Region buffer = form->object->buffer;
    DeviceObject object = form->object->object;
    buffer.address = runner->regions[TEXELS].address;
    object.buffer = &buffer;
    uint64_t handle;
    if (!write_texels(device, form->object, buffer.address, error) ||
        !device->ops->create_object(device, &object, &handle, error))
        return false;
    bool ok = launch(runner, kernel, handle, error);
    device->ops->destroy_object(device, &object, &handle);
    if (!ok || !form->stores)
        return ok;
    size_t row = runner->cases * sizeof(uint64_t);
    assert(array_bytes(&buffer.type) <= row);
    return device->ops->copy(device,
                             runner->regions[OUTPUTS].address + (form->outputs.count - 1) * row,
                             buffer.address, array_bytes(&buffer.type), error);
}

bool runner_run(Runner *runner, const Batch *batch, size_t index, const uint64_t *inputs,
                Error *error)
{
    Device *device = runner->device;
    const Form *form = &batch->forms[index];
    const Kernel *kernel = &batch->program->kernels.items[index];
    size_t row = runner->cases * sizeof(uint64_t);
    uint64_t outputs = runner->regions[OUTPUTS].address;
    return device->ops->write(device, runner->regions[INPUTS].address, inputs,
                              form->inputs.count * row, error) &&
           device->ops->clear(device, outputs, form->outputs.count * row, false, error) &&
           (form->object ? launch_with_object(runner, form, kernel, error)
                         : launch(runner, kernel, 0, error)) &&
           device->ops->read(device, runner->results, outputs, form->outputs.count * row, error);
}
