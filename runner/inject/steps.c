#include "inject/steps.h"

#include <string.h>

#include "inject/images.h"
#include "inject/memory.h"

static ByteRange find_buffer(void **extra)
{
    ByteRange buffer = {0};
    for (; extra && extra[0]; extra += 2) {
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
            buffer.address = (uintptr_t)extra[1];
        else if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT && extra[1])
            buffer.size = *(const size_t *)extra[1];
    }
    return buffer;
}

// Without the padding between them, which differs between PTX and machine code.
static void pack_params(Text *packed, CUfunction function, void **params, void **extra)
{
    ByteRange buffer = find_buffer(extra);
    size_t offset = 0;
    size_t size = 0;
    for (size_t i = 0; cuda.cuFuncGetParamInfo(function, i, &offset, &size) == CUDA_SUCCESS; i++) {
        size_t end = packed->length + size;
        if (params && params[i])
            text_append(packed, params[i], size);
        else if (offset < buffer.size)
            read_host((ByteRange){buffer.address + offset, MIN_OF(size, buffer.size - offset)},
                      packed);
        while (packed->length < end)
            text_add_char(packed, '\0');
    }
}

void work_set_kernel(Work *work, void *handle, void **params, void **extra)
{
    text_free(&work->params);
    work->function = function_of_handle(handle);
    work->kind = work->function ? STEP_KERNEL : STEP_UNKNOWN;
    work->what = "a kernel that the driver does not describe";
    if (work->function)
        pack_params(&work->params, work->function, params, extra);
}

void work_describe(const Work *work, Text *out)
{
    const char *name = work->kind == STEP_UNKNOWN ? work->what : "";
    const LoadedImage *image = NULL;
    if (work->kind == STEP_KERNEL) {
        cuda.cuFuncGetName(&name, work->function);
        image = image_of_function(work->function);
    }
    StepRecord record = {.kind = work->kind,
                         .image = image ? image->serial : 0,
                         .name_size = (uint32_t)strlen(name),
                         .params_size = (uint32_t)work->params.length,
                         .geometry = work->geometry,
                         .transfer = work->transfer};
    text_append(out, (const char *)&record, sizeof record);
    text_add(out, name);
    text_append(out, text_string(&work->params), work->params.length);
}
